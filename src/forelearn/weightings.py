"""Weights w(lag) on the steps after a cutoff or, mirrored, on the rows before it."""

from abc import ABC, abstractmethod
from typing import Annotated

import numpy as np
from pydantic import Field

from forelearn.rows import Array
from forelearn.settings import Positive, settings


class Weighting(ABC):
    """How much each step counts, by its distance from the cutoff. A subclass gives `__call__`."""

    @abstractmethod
    def __call__(self, lag: Array) -> Array:
        """Return non-negative, non-increasing weights, up to a factor. Callers normalise them."""


@settings
class Uniform(Weighting):
    """Every step counts the same."""

    def __call__(self, lag: Array) -> Array:
        return np.ones(len(lag))


@settings
class Discounted(Weighting):
    """Each step counts a fixed share of the one before.

    Parameters
    ----------
    gamma : float, default 0.99
        That share, above 0 and at most 1.

    Examples
    --------
    >>> import numpy as np
    >>> from forelearn.weightings import Discounted
    >>> Discounted(gamma=0.5)(np.arange(3))
    array([1.  , 0.5 , 0.25])
    """

    gamma: Annotated[float, Field(gt=0, le=1)] = 0.99

    def __call__(self, lag: Array) -> Array:
        # Counting from the nearest lag keeps a long gap from rounding every weight to zero.
        return self.gamma ** (lag - np.min(lag)) if len(lag) else np.ones(0)


@settings
class Window(Weighting):
    """The nearest steps count the same, and the rest not at all.

    Parameters
    ----------
    length : float, default 100
        How many steps count.
    """

    length: Positive = 100

    def __call__(self, lag: Array) -> Array:
        return (lag < self.length).astype(np.float64)
