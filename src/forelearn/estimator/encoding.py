"""Features as a matrix of floats, with categories learned from the past."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype

from forelearn.rows import Array
from forelearn.tables.columns import as_text, refuse_cells
from forelearn.tables.times import read_times
from forelearn.tables.values import LARGEST

MOST_INDICATORS = 16
NUMERIC = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
TEMPORAL = {"datetime64", "datetime", "date", "timedelta64", "timedelta", "period"}


@dataclass
class Encoding:
    """Numbers stay as they are. Text gets an indicator for each of its commonest categories and,
    if it has more, their rank by frequency, so that trees can still tell the rare ones apart.
    """

    names: list[Any]
    categories: list[list[str] | None]
    """Commonest first; None for a column of numbers."""

    @classmethod
    def fit(cls, features: pd.DataFrame) -> Self:
        return cls(features.columns.tolist(), [_categories(c) for _, c in features.items()])

    @property
    def width(self) -> int:
        return sum(1 if c is None else min(len(c), MOST_INDICATORS + 1) for c in self.categories)

    def transform(self, features: pd.DataFrame) -> Array:
        X = np.empty((len(features), self.width))
        start = 0
        for name, categories in zip(self.names, self.categories, strict=True):
            column = features[name]
            block = _numbers(column) if categories is None else _indicators(column, categories)
            X[:, start : start + block.shape[1]] = block
            start += block.shape[1]
        return X


def _categories(column: pd.Series) -> list[str] | None:
    if is_numeric_dtype(column) or infer_dtype(column.dropna()) in NUMERIC | TEMPORAL:
        return None
    counts = as_text(column).value_counts().drop("", errors="ignore").sort_index()
    return counts.sort_values(ascending=False, kind="stable").index.tolist()


def _indicators(column: pd.Series, categories: list[str]) -> Array:
    """A missing or unseen category sets no indicator, and ranks after all the others."""
    rank = pd.Index(categories, dtype="string[pyarrow]").get_indexer(as_text(column))[:, None]
    indicators = rank == np.arange(min(len(categories), MOST_INDICATORS))
    if len(categories) <= MOST_INDICATORS:
        return indicators
    return np.hstack([indicators, np.where(rank < 0, len(categories), rank)])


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
