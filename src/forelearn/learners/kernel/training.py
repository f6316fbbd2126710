"""The Lightning module of the compiled loops."""

from pytorch_lightning import LightningModule

from forelearn.learners.base import Past
from forelearn.learners.kernel.workspace import Workspace
from forelearn.learners.lightning import run_trainer
from forelearn.learners.training_run import Hyperparameters, TrainingRun
from forelearn.rows import Array

# Lightning spends about as long on a batch as a small model spends on ten epochs.
RUNS_PER_BATCH = 50


def train(settings: Hyperparameters, runs: list[TrainingRun]) -> dict[Past, Array]:
    """Train models that share layer sizes and a batch size; return each past's parameters."""
    module = CompiledPerceptrons(settings, runs)
    run_trainer(module, range(0, len(runs), RUNS_PER_BATCH))
    return module.trained


class CompiledPerceptrons(LightningModule):
    def __init__(self, settings: Hyperparameters, runs: list[TrainingRun]) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.settings, self.runs = settings, runs
        self.workspace = Workspace(settings.sizes(runs[0].past), runs[0].batch_size)
        self.trained: dict[Past, Array] = {}

    def configure_optimizers(self) -> None:
        """The loops take SGD's steps themselves."""

    def training_step(self, first: int) -> None:
        for run in self.runs[first : first + RUNS_PER_BATCH]:
            self.trained.update(self.workspace.train(self.settings, run))
