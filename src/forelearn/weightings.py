"""Weights w(lag) on the steps after a cutoff or, mirrored, on the rows before it."""

from abc import ABC, abstractmethod
from typing import Annotated

import numpy as np
from pydantic import Field

from forelearn.rows import Array
from forelearn.settings import Positive, settings


class Weighting(ABC):
    @abstractmethod
    def __call__(self, lag: Array) -> Array:
        """Return non-negative, non-increasing weights, up to a factor. Callers normalise them."""


@settings
class Uniform(Weighting):
    def __call__(self, lag: Array) -> Array:
        return np.ones(len(lag))


@settings
class Discounted(Weighting):
    gamma: Annotated[float, Field(gt=0, le=1)] = 0.99

    def __call__(self, lag: Array) -> Array:
        # Counting from the nearest lag keeps a long gap from rounding every weight to zero.
        return self.gamma ** (lag - np.min(lag)) if len(lag) else np.ones(0)


@settings
class Window(Weighting):
    length: Positive = 100

    def __call__(self, lag: Array) -> Array:
        return (lag < self.length).astype(np.float64)
