"""How many rows each time step yields."""

from abc import ABC, abstractmethod

import numpy as np

from forelearn.rows import Array
from forelearn.settings import Count, Positive, settings


class Sampling(ABC):
    rows_per_step: float

    @abstractmethod
    def counts(self, steps: int, rng: np.random.Generator) -> Array: ...


@settings
class Homogeneous(Sampling):
    rows_per_step: Count = 1

    def counts(self, steps: int, rng: np.random.Generator) -> Array:
        return np.full(steps, self.rows_per_step)


@settings
class Poisson(Sampling):
    rows_per_step: Positive = 1.0

    def counts(self, steps: int, rng: np.random.Generator) -> Array:
        return rng.poisson(self.rows_per_step, steps)
