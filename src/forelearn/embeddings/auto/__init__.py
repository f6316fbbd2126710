"""The embedding that is learned from the past. docs/auto.md explains the method."""

from typing import Self

from forelearn.embeddings.auto.finding import Finding
from forelearn.embeddings.base import Embedding
from forelearn.rows import Array
from forelearn.settings import settings
from forelearn.threads import one_blas_thread
lazy from forelearn.embeddings.auto.history import find_pattern


@settings
class Auto(Embedding):
    """Finds cycles and trends in the past. If there are none, it leaves X as it is.

    After `fit`, `periods_` lists the periods in use, and `finding_` has their p-values.

    Parameters
    ----------
    clock : bool, default False
        Whether t is seconds on a wall clock, which makes the day, week and year likelier.
    """

    clock: bool = False

    def fit(self, X: Array, y: Array, t: Array) -> Self:
        with one_blas_thread():
            self.features_ = find_pattern(X, y, t, self.clock, len(t))
        return self

    @property
    def finding_(self) -> Finding:
        return self.features_.finding_

    @property
    def periods_(self) -> list[float]:
        return self.features_.periods_

    def transform(self, X: Array, t: Array) -> Array:
        return self.features_.transform(X, t)
