"""The paper's Fourier features."""

from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from forelearn.embeddings.base import Embedding
from forelearn.rows import Array
from forelearn.settings import Positive, settings


def waves(t: Array, periods: ArrayLike) -> Array:
    """Return the sine at each period, then the cosines."""
    lengths = np.asarray(periods, dtype=np.float64)
    times, row = np.unique(np.asarray(t, dtype=np.float64), return_inverse=True)
    # Reduce modulo the period first: trees would split on the rounding noise in sin(pi t).
    angle = np.mod(times[:, None], lengths) * (2 * np.pi / lengths)
    return np.hstack([np.sin(angle), np.cos(angle)]).round(12)[row]


@settings
class Fourier(Embedding):
    """sin(pi t / i) and cos(pi t / i) for i = 1 to size / 2.

    Parameters
    ----------
    size : int, default 50
        The number of features, which is even.
    unit : float, default 1
        The length in which t is counted.
    """

    learns: ClassVar[bool] = False
    size: Annotated[int, Field(ge=2, multiple_of=2)] = 50
    unit: Positive = 1.0

    def transform(self, X: Array, t: Array) -> Array:
        return np.hstack([X, waves(t, self.unit * np.arange(2, self.size + 1, 2))])
