"""The Lightning module of the compiled loops."""

from pytorch_lightning import LightningModule

from forelearn.learners.base import Past
from forelearn.learners.course import Course, Recipe
from forelearn.learners.kernel.workspace import Workspace
from forelearn.learners.lightning import run_trainer
from forelearn.rows import Array

# Lightning spends about as long on a batch as a small model spends on ten epochs.
COURSES_PER_BATCH = 50


def train(recipe: Recipe, courses: list[Course]) -> dict[Past, Array]:
    """Run courses that share layer sizes and a batch size; return each past's parameters."""
    module = CompiledPerceptrons(recipe, courses)
    run_trainer(module, range(0, len(courses), COURSES_PER_BATCH))
    return module.trained


class CompiledPerceptrons(LightningModule):
    def __init__(self, recipe: Recipe, courses: list[Course]) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.recipe, self.courses = recipe, courses
        self.workspace = Workspace(recipe.sizes(courses[0].past), courses[0].batch_size)
        self.trained: dict[Past, Array] = {}

    def configure_optimizers(self) -> None:
        """The loops take SGD's steps themselves."""

    def training_step(self, first: int) -> None:
        for course in self.courses[first : first + COURSES_PER_BATCH]:
            self.trained.update(self.workspace.train(self.recipe, course))
