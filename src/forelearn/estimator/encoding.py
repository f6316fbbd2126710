"""Features as a matrix of floats, with categories learned from the past."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype

from forelearn.embeddings.categories import MAX_ONE_HOT, indicators
from forelearn.rows import Array
from forelearn.tables.columns import as_text, refuse_cells
from forelearn.tables.times import read_times
from forelearn.tables.values import MAX_FLOAT32

NUMERIC = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
TEMPORAL = {"datetime64", "datetime", "date", "timedelta64", "timedelta", "period"}
EPSILON = float(np.finfo(np.float32).eps)
MAX_ROUNDING = 1e-3
"""The largest rounding error allowed in float32, as a fraction of a column's spread."""


@dataclass
class Encoding:
    """Numeric columns pass through. A categorical one becomes one-hot columns and a rank."""

    names: list[Any]
    categories: list[list[str] | None]
    """In order of falling frequency; None for a numeric column."""
    indicators: int = MAX_ONE_HOT
    """How many of a column's most frequent categories are one-hot encoded."""
    tells_blanks: bool = False
    """Whether a rank is NaN if missing and -1 if unseen. Otherwise both rank last."""
    origins: Array | None = None
    """Subtracted from the columns. It is 0 unless float32 would lose a column's differences."""

    @classmethod
    def fit(cls, features: pd.DataFrame, indicators: int = MAX_ONE_HOT) -> Self:
        """With no indicators, a categorical column becomes its frequency rank alone."""
        categories = [_categories(column) for _, column in features.items()]
        return cls(features.columns.tolist(), categories, indicators, tells_blanks=not indicators)

    def with_origins(self, features: pd.DataFrame) -> Self:
        origins = np.array([_origin(column) for column in self.transform(features).T])
        return replace(self, origins=origins) if origins.any() else self

    def with_categories(self, features: pd.DataFrame) -> Self:
        """Rank these rows' unseen categories after the known ones."""
        categories = []
        for name, known in zip(self.names, self.categories, strict=True):
            if known:
                seen = {"", *known}
                known = known + [c for c in as_text(features[name]).unique() if c not in seen]
            categories.append(known)
        return replace(self, categories=categories)

    @property
    def ranked(self) -> tuple[int, ...]:
        """The matrix's columns of ranks, if there are no one-hot columns."""
        if self.indicators:
            return ()
        nonempty = [categories for categories in self.categories if categories != []]
        return tuple(i for i, categories in enumerate(nonempty) if categories)

    @property
    def width(self) -> int:
        return sum(self._widths())

    @property
    def sources(self) -> list[Any]:
        """The feature from which each column of the matrix comes."""
        return [name for name, n in zip(self.names, self._widths(), strict=True) for _ in range(n)]

    @property
    def coded(self) -> tuple[int, ...]:
        """The matrix's columns that encode categories."""
        categorical = [categories is not None for categories in self.categories]
        return tuple(np.flatnonzero(np.repeat(categorical, self._widths())).tolist())

    def numbers(self, features: pd.DataFrame, names: list[Any]) -> Array:
        """Return these numeric features, without subtracting the origins."""
        return np.hstack([_numbers(features[name]) for name in names])

    def primitives(self, column: pd.Series) -> list[float | str | None]:
        """Return a feature's values as Python primitives, which `transform` encodes alike."""
        if self.categories[self.names.index(column.name)] is not None:
            return [text or None for text in as_text(column).tolist()]
        return [None if np.isnan(x) else x for x in _numbers(column)[:, 0].tolist()]

    def _widths(self) -> list[int]:
        return [1 if c is None else min(len(c), self.indicators + 1) for c in self.categories]

    def transform(self, features: pd.DataFrame) -> Array:
        if not self.names:
            return np.empty((len(features), 0))
        widths = self._widths()
        X, starts = np.empty((len(features), sum(widths))), np.cumsum(widths) - widths
        positions = features.columns.get_indexer(pd.Index(self.names, tupleize_cols=False))
        # Numeric columns are converted together, since pandas is slow column by column. The final
        # False is for position -1, a missing column.
        numeric = np.array([*(dtype.kind in "biuf" for dtype in features.dtypes.tolist()), False])
        in_bulk = numeric[positions] & np.array([c is None for c in self.categories], dtype=bool)
        if in_bulk.any():
            numbers = features.take(positions[in_bulk], axis=1).to_numpy(float, na_value=np.nan)
            X[:, starts[in_bulk]] = numbers
            # A column with an invalid value goes through `_numbers`, which reports its row.
            in_bulk[in_bulk] = ~(np.abs(numbers) > MAX_FLOAT32).any(axis=0)
        for j in np.flatnonzero(~in_bulk):
            column, categories = features[self.names[j]], self.categories[j]
            if categories is None:
                block = _numbers(column)
            else:
                block = self._encoded(as_text(column), categories)
            X[:, starts[j] : starts[j] + widths[j]] = block
        if self.origins is not None:
            X -= self.origins
        return X

    def _encoded(self, text: pd.Series, categories: list[str]) -> Array:
        rank = pd.Index(categories, dtype="string[pyarrow]").get_indexer(text)
        if self.tells_blanks and categories:
            return np.where((text == "").to_numpy(bool), np.nan, rank)[:, None]
        return indicators(rank, len(categories), self.indicators)


def _origin(values: Array) -> float:
    """Return the median if float32 would lose the column's variation, and otherwise 0."""
    rounding = np.abs(values - values.astype(np.float32))
    if not (rounding > 0).any():
        return 0.0
    # Medians of distinct values are robust to a code such as -999, and to a frequent value.
    distinct = np.unique(values[~np.isnan(values)])
    median = distinct[len(distinct) // 2]
    spread = np.median(np.abs(distinct - median))
    return float(median) if 0 < MAX_ROUNDING * spread < EPSILON * abs(median) else 0.0


def _categories(column: pd.Series) -> list[str] | None:
    if is_numeric_dtype(column) or infer_dtype(column.dropna()) in NUMERIC | TEMPORAL:
        return None
    counts = as_text(column).value_counts().drop("", errors="ignore").sort_index()
    return counts.sort_values(ascending=False, kind="stable").index.tolist()


def _numbers(column: pd.Series) -> Array:
    present = column.notna().to_numpy()
    values, numbers = column[present], np.full(len(column), np.nan)
    if infer_dtype(values) in TEMPORAL:
        numbers[present] = read_times(values.to_frame()).elapsed
    else:
        numbers[present] = pd.to_numeric(values, errors="coerce").astype(float)
    refuse_cells(column, present & np.isnan(numbers), "is not a number, as it was in fit.")
    refuse_cells(column, np.abs(numbers) > MAX_FLOAT32, "is infinite or too large.")
    return numbers[:, None]
