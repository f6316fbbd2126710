"""Processes in which the task decides whether y = [x > 0] or y = [x < 0]."""

import numpy as np

from forelearn.processes.base import Simulated
from forelearn.processes.distributions import Law
from forelearn.rows import Array
from forelearn.settings import Positive, settings


@settings
class Iid(Simulated):
    """Scenario 1: x is uniform on [-2, -1] and [1, 2], and y = [x > 0] at all times."""

    def schedule(self) -> Array:
        """Return 1 at the steps where the labels are flipped, and 0 elsewhere."""
        return np.zeros(self.steps, dtype=int)

    def tasks(self, rng: np.random.Generator) -> Array:
        return self.schedule()

    def emit(self, task: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        positive = rng.integers(2, size=len(task))
        x = (2 * positive - 1) * rng.uniform(1, 2, len(task))
        return x[:, None], positive ^ task

    def law(self) -> Law:
        positive = np.arange(2)
        return Law(positive, positive ^ self.schedule()[:, None], np.array(0.5))


@settings
class Periodic(Iid):
    """Scenario 2: the labels are flipped in the second half of each period.

    Parameters
    ----------
    period : float, default 20
        In steps, whole or not. The other parameters are `Simulated`'s.

    Examples
    --------
    >>> from forelearn.processes import Homogeneous, Periodic
    >>> process = Periodic(period=4, steps=8)
    >>> rows = process.rows(Homogeneous(), seed=0)
    >>> (rows.y != (rows.X[:, 0] > 0)).astype(int)
    array([0, 0, 1, 1, 0, 0, 1, 1])
    >>> process.chance()
    0.5
    """

    period: Positive = 20

    def schedule(self) -> Array:
        return (np.arange(self.steps) % self.period >= self.period / 2).astype(int)
