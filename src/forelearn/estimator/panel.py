"""The columns that name each series."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from forelearn.errors import InputError, option
from forelearn.rows import Array
from forelearn.tables.columns import factorized, near_matches, refuse_cells, tidied


def series_columns(series: Any) -> list[Any]:
    return [] if series is None else list(series) if isinstance(series, list | tuple) else [series]


@dataclass
class Panel:
    column: Any
    """Or a list of several."""
    labels: list[Any]
    """As the user wrote them, in the order of their numbers. Several columns give tuples."""
    grouping: tuple[int, ...] = ()
    """The places of the columns whose values each stand for several series, as a region does."""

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
        counts = [len(set(each)) for each in zip(*panel._known, strict=True)]
        return replace(
            panel, grouping=tuple(k for k, n in enumerate(counts) if 1 < n <= len(panel.labels) / 2)
        )

    @property
    def groups(self) -> tuple[tuple[int, ...], ...]:
        """Each series' groups, and last a new one's, numbered as they first came."""
        numbers = [
            pd.factorize(np.array([key[k] for key in self._known]))[0] for k in self.grouping
        ]
        return tuple(zip(*([*each.tolist(), -1] for each in numbers), strict=True))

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
        first, keys, _ = self._distinct(features)
        new = sorted(
            (key, row) for key, row in zip(keys, first, strict=True) if key not in self._known
        )
        if not new:
            return self
        chosen = features[self.columns].iloc[[row for _, row in new]]
        rows = zip(*(column.tolist() for _, column in chosen.items()), strict=True)
        return replace(self, labels=self.labels + [row if row[1:] else row[0] for row in rows])

    def numbers(self, features: pd.DataFrame) -> Array:
        """Return each row's series, or -1 for one that the past did not hold."""
        _, keys, which = self._distinct(features)
        return np.array([self._known.get(key, -1) for key in keys], dtype=int)[which]

    def name(self, number: int) -> str:
        label = self.labels[number]
        return " / ".join(map(str, label)) if len(self.columns) > 1 else str(label)

    @cached_property
    def _known(self) -> dict[tuple[str, ...], int]:
        rows = self.labels if len(self.columns) > 1 else [[label] for label in self.labels]
        return {tuple(map(tidied, row)): number for number, row in enumerate(rows)}

    def _distinct(self, features: pd.DataFrame) -> tuple[Array, list[tuple[str, ...]], Array]:
        """Return each series' first row and its names as text, and each row's series."""
        texts, which = [], np.zeros(len(features), dtype=int)
        for name in self.columns:
            codes, written = factorized(column := features[name])
            values, same = np.unique(np.array(written, dtype=object), return_inverse=True)
            texts.append(values[codes := same[codes]])
            refuse_cells(column, codes == 0, "is missing. Every row needs the name of its series.")
            _, first, which = np.unique(which * len(values) + codes, True, True)
        return first, list(zip(*(each[first] for each in texts), strict=True)), which
