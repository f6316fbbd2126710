"""Features as a matrix of floats, with categories learned from the past."""

from dataclasses import dataclass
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


@dataclass
class Encoding:
    """Numbers stay as they are, and text becomes `indicators`."""

    names: list[Any]
    categories: list[list[str] | None]
    """Commonest first; None for a column of numbers."""
    indicators: int = MOST_INDICATORS

    @classmethod
    def fit(cls, features: pd.DataFrame, indicators: int = MOST_INDICATORS) -> Self:
        """With no indicators, a text column becomes one column of ranks."""
        categories = [_categories(column) for _, column in features.items()]
        return cls(features.columns.tolist(), categories, indicators)

    @property
    def ranked(self) -> tuple[int, ...]:
        """The columns of ranks, if those are all that text becomes."""
        kept = [each for each in self.categories if each != []]
        return () if self.indicators else tuple(i for i, each in enumerate(kept) if each)

    @property
    def width(self) -> int:
        return sum(self._widths())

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
                rank = pd.Index(categories, dtype="string[pyarrow]").get_indexer(as_text(column))
                block = indicators(rank, len(categories), self.indicators)
            X[:, starts[each] : starts[each] + widths[each]] = block
        return X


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
