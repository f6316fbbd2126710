"""The fitted terms of many classes. Each effect has a column for each class."""

from dataclasses import dataclass

import numpy as np

from forelearn.decision_trees import DecisionTrees
from forelearn.embeddings.auto.finding import Finding
from forelearn.glm import softmax
from forelearn.learners.base import Model
from forelearn.rows import Array
from forelearn.terms.base import add_up
from forelearn.terms.likeness import Likeness
from forelearn.terms.model import Layout, in_parts, sureness
from forelearn.terms.shapes import Shape
from forelearn.terms.timeline import Points
from forelearn.terms.trees import tree_inputs


@dataclass
class JointSum:
    shares: Array
    """Of the classes in the past, towards which doubt draws their chances."""
    intercept: Array
    shapes: list[Shape]
    periods: list[float]
    calendar: bool
    axes: Array
    """The trees see the shapes' sum along these, in whole numbers."""
    likeness: Likeness | None = None
    """Its answers are log odds as they stand."""
    trees: DecisionTrees | None = None

    def effects(self, points: Points) -> dict[str, Array]:
        level = {"level": np.tile(self.intercept, (len(points), 1))}
        alike = {Likeness.name: self.likeness.answers(points)} if self.likeness else {}
        effects = add_up([level, *(shape.effects(points) for shape in self.shapes), alike])
        if self.trees:
            inputs = self.inputs(points, np.asarray(sum(effects.values())))
            effects["interactions"] = self.trees.total(inputs)
        return effects

    def inputs(self, points: Points, odds: Array) -> Array:
        return tree_inputs(points, odds @ self.axes.T, self.periods, self.calendar)


@dataclass
class JointLabels(Model):
    layout: Layout
    finding_: Finding
    sum: JointSum
    seen: list[int]
    n_classes: int

    def predict(self, X: Array, t: Array) -> Array:
        return in_parts(self._probabilities, self.layout.points(X, t))

    def _probabilities(self, points: Points) -> Array:
        chances = np.zeros((len(points), self.n_classes))
        doubt = sum((shape.doubt(points) for shape in self.sum.shapes), np.zeros(len(points)))
        usual, odds = np.log(self.sum.shares), sum(self.sum.effects(points).values())
        chances[:, self.seen] = softmax(usual + (odds - usual) * sureness(doubt)[:, None])
        return chances

    def components(self, X: Array, t: Array) -> dict[int, dict[str, Array]]:
        """Return each class's terms, as log odds."""
        effects = self.sum.effects(self.layout.points(X, t))
        return {
            label: {name: effect[:, place] for name, effect in effects.items()}
            for place, label in enumerate(self.seen)
        }
