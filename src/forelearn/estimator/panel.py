"""Panel data: the columns that identify each series."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from forelearn.errors import InputError, option
from forelearn.rows import Array
from forelearn.tables.columns import factorize_text, near_matches, normalise_cell, refuse_cells


def series_columns(series: Any) -> list[Any]:
    if series is None:
        return []
    return list(series) if isinstance(series, list | tuple) else [series]


@dataclass
class Panel:
    column: Any
    """The name of the identifying column, or a list of several."""
    labels: list[Any]
    """Each series' original identifier, by series number. Several columns give tuples."""
    grouping: tuple[int, ...] = ()
    """The indices of the columns that group the series, as a region does."""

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
        panel = cls(columns if len(columns) > 1 else columns[0], []).with_series(features)
        n_levels = [len(set(values)) for values in zip(*panel._number_of, strict=True)]
        grouping = tuple(k for k, n in enumerate(n_levels) if 1 < n <= len(panel.labels) / 2)
        return replace(panel, grouping=grouping)

    @property
    def groups(self) -> tuple[tuple[int, ...], ...]:
        """Each series' group codes, in order of appearance, and finally -1 for a new series."""
        numbers = [
            pd.factorize(np.array([key[k] for key in self._number_of]))[0] for k in self.grouping
        ]
        return tuple(zip(*([*codes.tolist(), -1] for codes in numbers), strict=True))

    @property
    def columns(self) -> list[Any]:
        return series_columns(self.column)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each series."""
        return pd.DataFrame(self._label_rows, columns=self.columns, dtype=object).infer_objects()

    def with_series(self, features: pd.DataFrame) -> Self:
        """Return a panel in which these rows' new series follow the known ones."""
        first, keys, _ = self._distinct(features)
        new = sorted(
            (key, row) for key, row in zip(keys, first, strict=True) if key not in self._number_of
        )
        if not new:
            return self
        chosen = features[self.columns].iloc[[row for _, row in new]]
        rows = zip(*(column.tolist() for _, column in chosen.items()), strict=True)
        return replace(self, labels=self.labels + [row if len(row) > 1 else row[0] for row in rows])

    def numbers(self, features: pd.DataFrame) -> Array:
        """Return each row's series, or -1 for one that the past did not hold."""
        _, keys, series_of_row = self._distinct(features)
        return np.array([self._number_of.get(key, -1) for key in keys], dtype=int)[series_of_row]

    def name(self, number: int) -> str:
        label = self.labels[number]
        return " / ".join(map(str, label)) if len(self.columns) > 1 else str(label)

    @property
    def _label_rows(self) -> list[Any]:
        return self.labels if len(self.columns) > 1 else [[label] for label in self.labels]

    @cached_property
    def _number_of(self) -> dict[tuple[str, ...], int]:
        return {
            tuple(map(normalise_cell, row)): number for number, row in enumerate(self._label_rows)
        }

    def _distinct(self, features: pd.DataFrame) -> tuple[Array, list[tuple[str, ...]], Array]:
        """Return each series' first row and its names as text, and each row's series."""
        texts, series_of_row = [], np.zeros(len(features), dtype=int)
        for name in self.columns:
            column = features[name]
            codes, spellings = factorize_text(column)
            values, merged = np.unique(np.array(spellings, dtype=object), return_inverse=True)
            codes = merged[codes]  # The empty text sorts first, so its code is 0.
            texts.append(values[codes])
            refuse_cells(column, codes == 0, "is missing. Every row needs the name of its series.")
            combined = series_of_row * len(values) + codes
            _, first, series_of_row = np.unique(combined, return_index=True, return_inverse=True)
        return first, list(zip(*(text[first] for text in texts), strict=True)), series_of_row
