"""Features as a matrix of floats, with categories learned from the past."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype

from forelearn.embeddings.categories import MOST_INDICATORS, indicators
from forelearn.rows import Array
from forelearn.tables.columns import as_text, refuse_cells
from forelearn.tables.times import read_times
from forelearn.tables.values import LARGEST

NUMERIC = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
TEMPORAL = {"datetime64", "datetime", "date", "timedelta64", "timedelta", "period"}
EPSILON = float(np.finfo(np.float32).eps)
MOST_ROUNDING = 1e-3
"""The share of a column's spread that it may lose when learners get it as float32."""


@dataclass
class Encoding:
    """Numbers stay as they are, and text becomes `indicators`."""

    names: list[Any]
    categories: list[list[str] | None]
    """Commonest first; None for a column of numbers."""
    indicators: int = MOST_INDICATORS
    tells_blanks: bool = False
    """Whether a rank is NaN for a blank and -1 for an unseen category. If not, both rank last."""
    origins: Array | None = None
    """Subtracted from the columns. It is 0 unless float32 would lose a column's differences."""

    @classmethod
    def fit(cls, features: pd.DataFrame, indicators: int = MOST_INDICATORS) -> Self:
        """With no indicators, a text column becomes one column of ranks."""
        categories = [_categories(column) for _, column in features.items()]
        return cls(features.columns.tolist(), categories, indicators, tells_blanks=not indicators)

    def with_origins(self, features: pd.DataFrame) -> Self:
        origins = np.array([_origin(column) for column in self.transform(features).T])
        return replace(self, origins=origins) if origins.any() else self

    def with_categories(self, features: pd.DataFrame) -> Self:
        """Rank these rows' unseen categories after the known ones."""
        categories = [
            known
            and known + [each for each in as_text(features[name]).unique() if each not in seen]
            for name, known in zip(self.names, self.categories, strict=True)
            for seen in [{"", *(known or [])}]
        ]
        return replace(self, categories=categories)

    @property
    def ranked(self) -> tuple[int, ...]:
        """The columns of ranks, if those are all that text becomes."""
        kept = [each for each in self.categories if each != []]
        return () if self.indicators else tuple(i for i, each in enumerate(kept) if each)

    @property
    def width(self) -> int:
        return sum(self._widths())

    @property
    def sources(self) -> list[Any]:
        """The name behind each column of the matrix."""
        return [name for name, n in zip(self.names, self._widths(), strict=True) for _ in range(n)]

    @property
    def coded(self) -> tuple[int, ...]:
        """The matrix's columns that stand for text."""
        text = [each is not None for each in self.categories]
        return tuple(np.flatnonzero(np.repeat(text, self._widths())).tolist())

    def numbers(self, features: pd.DataFrame, names: list[Any]) -> Array:
        """Return these columns of numbers as they are."""
        return np.hstack([_numbers(features[name]) for name in names])

    def plain(self, column: pd.Series) -> list[float | str | None]:
        """Return a feature's cells as plain data, which `transform` takes for the same."""
        if self.categories[self.names.index(column.name)] is not None:
            return [text or None for text in as_text(column).tolist()]
        return [None if np.isnan(each) else each for each in _numbers(column)[:, 0].tolist()]

    def _widths(self) -> list[int]:
        return [1 if c is None else min(len(c), self.indicators + 1) for c in self.categories]

    def transform(self, features: pd.DataFrame) -> Array:
        widths = self._widths()
        X, starts = np.empty((len(features), sum(widths))), np.cumsum(widths) - widths
        places = features.columns.get_indexer(pd.Index(self.names, tupleize_cols=False))
        # Column by column, pandas would take far longer over a wide row than the model does.
        real = np.array([*(dtype.kind in "biuf" for dtype in features.dtypes.tolist()), False])
        plain = real[places] & np.array([each is None for each in self.categories], dtype=bool)
        if plain.any():
            numbers = features.take(places[plain], axis=1).to_numpy(float, na_value=np.nan)
            X[:, starts[plain]] = numbers
            plain[plain] = ~(np.abs(numbers) > LARGEST).any(axis=0)
        for each in np.flatnonzero(~plain):
            column, categories = features[self.names[each]], self.categories[each]
            if categories is None:
                block = _numbers(column)
            else:
                block = self._encoded(as_text(column), categories)
            X[:, starts[each] : starts[each] + widths[each]] = block
        if self.origins is not None:
            X -= self.origins
        return X

    def _encoded(self, text: pd.Series, categories: list[str]) -> Array:
        rank = pd.Index(categories, dtype="string[pyarrow]").get_indexer(text)
        if self.tells_blanks and categories:
            return np.where((text == "").to_numpy(bool), np.nan, rank)[:, None]
        return indicators(rank, len(categories), self.indicators)


def _origin(values: Array) -> float:
    """Return the middle value if rounding to float32 would blur the column, and otherwise 0."""
    rounding = np.abs(values - values.astype(np.float32))
    if not (rounding > 0).any():
        return 0.0
    # Medians of distinct values are moved neither by a code such as -999 nor by a common value.
    distinct = np.unique(values[~np.isnan(values)])
    middle = distinct[len(distinct) // 2]
    spread = np.median(np.abs(distinct - middle))
    return float(middle) if 0 < MOST_ROUNDING * spread < EPSILON * abs(middle) else 0.0


def _categories(column: pd.Series) -> list[str] | None:
    if is_numeric_dtype(column) or infer_dtype(column.dropna()) in NUMERIC | TEMPORAL:
        return None
    counts = as_text(column).value_counts().drop("", errors="ignore").sort_index()
    return counts.sort_values(ascending=False, kind="stable").index.tolist()


def _numbers(column: pd.Series) -> Array:
    known = column.notna().to_numpy()
    filled, numbers = column[known], np.full(len(column), np.nan)
    if infer_dtype(filled) in TEMPORAL:
        numbers[known] = read_times(filled.to_frame()).elapsed
    else:
        numbers[known] = pd.to_numeric(filled, errors="coerce").astype(float)
    refuse_cells(column, known & np.isnan(numbers), "is not a number, as it was in fit.")
    refuse_cells(column, np.abs(numbers) > LARGEST, "is infinite or too large.")
    return numbers[:, None]
