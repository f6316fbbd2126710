"""Periods that the user knows."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from forelearn.embeddings.base import Embedding
from forelearn.embeddings.fourier import waves
from forelearn.rows import Array
from forelearn.settings import Positive, settings


@settings
class Periods(Embedding):
    """The sine and cosine of each period.

    Parameters
    ----------
    periods : tuple of float
        In the units of t.
    """

    learns: ClassVar[bool] = False
    periods: Annotated[tuple[Positive, ...], Field(min_length=1)]

    @property
    def periods_(self) -> list[float]:
        return list(self.periods)

    def transform(self, X: Array, t: Array) -> Array:
        return np.hstack([X, waves(t, self.periods)])
