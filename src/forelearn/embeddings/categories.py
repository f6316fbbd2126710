"""The one encoding of categories, for estimators and for tables in a study."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forelearn.embeddings.base import Embedding
from forelearn.rows import Array

MAX_ONE_HOT = 16


def indicators(rank: Array, categories: int, limit: int) -> Array:
    """Return a one-hot column for each of the `limit` commonest categories and, if there are more,
    their rank by frequency, so that trees can still tell the rare ones apart.

    A missing or unseen category has rank -1. Its one-hot columns are 0, and it ranks last.
    """
    columns = rank[:, None] == np.arange(min(categories, limit))
    if categories <= limit:
        return columns
    return np.column_stack([columns, np.where(rank < 0, categories, rank)])


@dataclass
class Categories(Embedding):
    """Another embedding, on inputs whose category codes are one-hot encoded."""

    inner: Embedding
    columns: tuple[int, ...]

    def fit(self, X: Array, y: Array, t: Array) -> Self:
        self.commonest_ = {column: _commonest_first(X[:, column]) for column in self.columns}
        widths = np.ones(X.shape[1], dtype=int)
        for column, codes in self.commonest_.items():
            widths[column] = min(len(codes), MAX_ONE_HOT + 1)
        categorical = np.isin(range(len(widths)), self.columns)
        coded = np.flatnonzero(np.repeat(categorical, widths))
        self.inner = self.inner.for_inputs((), tuple(coded.tolist()))
        self.inner.fit(self._encoded(X), y, t)
        return self

    def transform(self, X: Array, t: Array) -> Array:
        return self.inner.transform(self._encoded(X), t)

    def _encoded(self, X: Array) -> Array:
        blocks = list(X.T)
        for column, codes in self.commonest_.items():
            ranks = {code: rank for rank, code in enumerate(codes)}
            rank = np.array([ranks.get(code, -1) for code in X[:, column].tolist()], dtype=int)
            blocks[column] = indicators(rank, len(codes), MAX_ONE_HOT)
        return np.column_stack(blocks).astype(float)


def _commonest_first(column: Array) -> list[float]:
    codes, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    return codes[np.argsort(-counts, kind="stable")].tolist()
