"""Scenario 2 with infinitely many tasks: both classes drift along x."""

import numpy as np

from forelearn.processes.base import Simulated
from forelearn.processes.distributions import Law
from forelearn.rows import Array
from forelearn.settings import Count, settings

STEPS_PER_UNIT = 10
LEFT_EDGES = np.array([10, -11])


@settings
class Linear(Simulated):
    """Class 0 is uniform on 0.1 t + [10, 11], and class 1 on 0.1 t - [10, 11].

    It has `Simulated`'s parameters, with 500 `steps` and `scale_inputs` by default.
    """

    steps: Count = 500
    scale_inputs: bool = True

    def tasks(self, rng: np.random.Generator) -> Array:
        return np.arange(self.steps)

    def emit(self, task: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        y = rng.integers(2, size=len(task))
        x = task / STEPS_PER_UNIT + LEFT_EDGES[y] + rng.random(len(task))
        return x[:, None], y

    def law(self) -> Law:
        # A cell is as wide as one step's drift, so each class covers a whole number of them.
        label, part = np.divmod(np.arange(2 * STEPS_PER_UNIT), STEPS_PER_UNIT)
        first_cell = (LEFT_EDGES[label] - LEFT_EDGES.min()) * STEPS_PER_UNIT + part
        return Law(first_cell + np.arange(self.steps)[:, None], label, np.array(1 / len(label)))
