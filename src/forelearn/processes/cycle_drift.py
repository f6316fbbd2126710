"""A cycle on top of a drift."""

import numpy as np

from forelearn.processes.distributions import Law
from forelearn.processes.linear import Linear
from forelearn.rows import Array
from forelearn.settings import Positive, settings


@settings
class CycleWithDrift(Linear):
    """`Linear`, with the labels flipped in the second half of each period.

    Parameters
    ----------
    period : float, default 30
    """

    period: Positive = 30

    def emit(self, task: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        X, y = super().emit(task, rng)
        return X, y ^ self._flipped(task)

    def law(self) -> Law:
        law = super().law()
        return law._replace(label=law.label ^ self._flipped(np.arange(self.steps))[:, None])

    def _flipped(self, step: Array) -> Array:
        return step % self.period >= self.period / 2
