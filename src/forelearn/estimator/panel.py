"""The columns that name each series."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from forelearn.errors import InputError, option
from forelearn.rows import Array
from forelearn.tables.columns import as_text, near_matches, refuse_cells

SEPARATOR = "\x1f"


def series_columns(series: Any) -> list[Any]:
    return [] if series is None else list(series) if isinstance(series, list | tuple) else [series]


@dataclass
class Panel:
    column: Any
    """Or a list of several."""
    labels: list[Any]
    """As the user wrote them, in the order of their numbers. Several columns give tuples."""

    @classmethod
    def fit(cls, features: pd.DataFrame, series: Any) -> Self:
        columns = series_columns(series)
        for column in columns or [series]:
            if not pd.api.types.is_hashable(column) or column not in features.columns:
                raise InputError(
                    f"{option('series', column)} must name a column, other than the time. "
                    f"{near_matches(column, features.columns)}"
                )
        columns = list(dict.fromkeys(columns))
        return cls(columns if len(columns) > 1 else columns[0], []).with_series(features)

    @property
    def columns(self) -> list[Any]:
        return series_columns(self.column)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each series."""
        rows = self.labels if len(self.columns) > 1 else [[label] for label in self.labels]
        return pd.DataFrame(rows, columns=self.columns, dtype=object).infer_objects()

    def with_series(self, features: pd.DataFrame) -> Self:
        """Return a panel in which these rows' new series follow the known ones."""
        new = features.loc[self.numbers(features) < 0, self.columns].reset_index(drop=True)
        if not len(new):
            return self
        first = new.iloc[self._names(new).drop_duplicates().sort_values().index]
        rows = zip(*(column.tolist() for _, column in first.items()), strict=True)
        return replace(self, labels=self.labels + [row if row[1:] else row[0] for row in rows])

    def numbers(self, features: pd.DataFrame) -> Array:
        """Return each row's series, or -1 for one that the past did not hold."""
        names = self._names(features)
        if not self.labels:
            return np.full(len(names), -1)
        return pd.Index(self._names(self.table)).get_indexer(names)

    def name(self, number: int) -> str:
        label = self.labels[number]
        return " / ".join(map(str, label)) if len(self.columns) > 1 else str(label)

    def _names(self, features: pd.DataFrame) -> pd.Series:
        first, *others = (_written(features[column]) for column in self.columns)
        for other in others:
            first = first + SEPARATOR + other
        return first


def _written(column: pd.Series) -> pd.Series:
    names = as_text(column)
    refuse_cells(column, names == "", "is missing. Every row needs the name of its series.")
    return names
