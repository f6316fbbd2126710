"""The paper's monomial features."""

from typing import Self

import numpy as np

from forelearn.embeddings.base import Embedding
from forelearn.embeddings.scaled import low_and_span
from forelearn.rows import Array
from forelearn.settings import Count, settings


@settings
class Monomial(Embedding):
    """u, u^2, ..., u^degree, where u is time min-max scaled on the past.

    Parameters
    ----------
    degree : int, default 4
        The highest power.
    """

    degree: Count = 4

    def fit(self, X: Array, y: Array, t: Array) -> Self:
        self.start_, self.span_ = low_and_span(t)
        return self

    def transform(self, X: Array, t: Array) -> Array:
        u = (t - self.start_) / self.span_
        return np.hstack([X, np.vander(u, self.degree + 1, increasing=True)[:, 1:]])
