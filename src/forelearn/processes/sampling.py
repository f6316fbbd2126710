"""How many rows each time step yields."""

from abc import ABC, abstractmethod

import numpy as np

from forelearn.rows import Array
from forelearn.settings import Count, Positive, settings


class Sampling(ABC):
    """How many rows each time step yields: `rows_per_step`, on average."""

    rows_per_step: float

    @abstractmethod
    def counts(self, steps: int, rng: np.random.Generator) -> Array:
        """Return the number of rows at each step."""


@settings
class Homogeneous(Sampling):
    """The same number of rows at every step.

    Parameters
    ----------
    rows_per_step : int, default 1
    """

    rows_per_step: Count = 1

    def counts(self, steps: int, rng: np.random.Generator) -> Array:
        return np.full(steps, self.rows_per_step)


@settings
class Poisson(Sampling):
    """A Poisson number of rows at each step, so that some steps have none.

    Parameters
    ----------
    rows_per_step : float, default 1
        The mean.
    """

    rows_per_step: Positive = 1.0

    def counts(self, steps: int, rng: np.random.Generator) -> Array:
        return rng.poisson(self.rows_per_step, steps)
