"""The target's latest values in the largest series, which charts show."""

from typing import Any

import numpy as np
import pandas as pd

from forelearn.rows import Array
from forelearn.tables.reader import LabelledTable

MAX_SERIES_SHOWN, MAX_TIMES_SHOWN = 4, 300


def focus_values(table: LabelledTable, focus: Any) -> Array:
    """Return the target, or the indicator of the class `focus`."""
    labels = table.labels(len(table))
    return (labels == focus if table.classify else labels).astype(float)


def largest_series(table: LabelledTable, values: Array) -> dict[str | None, Array]:
    """Return which rows are in each of the few series that charts show."""
    if not table.reading.series:
        return {None: np.ones(len(table), dtype=bool)}
    names = table.series_names.to_numpy()
    sizes = pd.Series(np.abs(values)).groupby(names).sum()
    return {name: names == name for name in sizes.nlargest(MAX_SERIES_SHOWN).index}


def latest_values(table: LabelledTable, focus: Any) -> list[dict[str, Any]]:
    y, t, result = focus_values(table, focus), table.times.wall, []
    for name, rows in largest_series(table, y).items():
        means = pd.Series(y[rows]).groupby(t[rows]).mean().iloc[-MAX_TIMES_SHOWN:]
        result.append({"series": name, "t": means.index.tolist(), "y": means.tolist()})
    return result
