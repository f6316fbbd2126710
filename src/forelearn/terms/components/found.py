"""Bases for what the search proposes: periods that no calendar knows, and rules that change."""

from dataclasses import dataclass

import numpy as np

from forelearn.embeddings.auto.basis import Basis as FeatureBasis
from forelearn.embeddings.auto.pattern import Cycle, Pattern
from forelearn.embeddings.auto.ticks import Ticks
from forelearn.rows import Array
from forelearn.terms.components.base import Basis
from forelearn.terms.timeline import Points


@dataclass
class FoundCycle(Basis):
    ticks: Ticks
    cycle: Cycle

    @property
    def length(self) -> float:
        return self.cycle.period * self.ticks.length

    def __call__(self, points: Points) -> Array:
        return self.cycle.shapes(self.ticks.count(points.t))


@dataclass
class ChangingRule(Basis):
    """Products g(x) f(t), through which features act differently at different times."""

    features: FeatureBasis
    ticks: Ticks
    pattern: Pattern
    of_x: Array
    of_t: Array
    weights: Array
    """From the products to the basis functions."""

    def factors(self, points: Points) -> tuple[Array, Array]:
        shapes = self.pattern.shapes(self.ticks.count(points.t))
        return self.features(points.X)[:, self.of_x], shapes[:, self.of_t]

    def __call__(self, points: Points) -> Array:
        return np.multiply(*self.factors(points)) @ self.weights
