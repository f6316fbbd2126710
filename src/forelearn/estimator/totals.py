"""Totals of a forecast's rows, over series and spans of time."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.sparse import csr_array

from forelearn.embeddings.calendar import DAY, MONTH
from forelearn.errors import InputError, option
from forelearn.estimator.frozen import FrozenRegressor
from forelearn.estimator.future import Future
from forelearn.estimator.panel import series_columns
from forelearn.estimator.schedule import as_column
from forelearn.rows import Array
from forelearn.tables.columns import listed
from forelearn.tables.times import Times, duration, in_months

MIN_PATHS, MAX_PATHS = 400, 2000
"""These give a 90 % interval's width a Monte Carlo standard error of 4 % and 2 %."""
TARGET_DRAWS, MAX_DRAWS = 10_000_000, 1_000_000_000


def assign_totals(
    future: Future, columns: list[Any], by: Any, every: Any
) -> tuple[dict[Any, Any], Array, Array | None]:
    """Return the totals' key columns, the index of each row's total, and which are partial."""
    kept = columns if by is None else list(dict.fromkeys(series_columns(by)))
    if unknown := [name for name in kept if name not in columns]:
        raise InputError(
            f"{option('by')} lists columns that name the series, which are "
            f"{listed(columns) or 'none'}, unlike {listed(unknown)}."
        )
    series = future.series[kept]
    group = series.groupby(kept, sort=False).ngroup() if kept else pd.Series(0, series.index)
    groups = series[~group.duplicated()]
    starts, span, partial = future.times, np.arange(len(future)), None
    if every is not None:
        starts, span, partial = _spans(future, every)
    group_index, span_index = np.divmod(np.arange(len(groups) * len(starts.wall)), len(starts.wall))
    keys = {starts.name: as_column(starts[span_index], future.with_offset)}
    keys |= groups.iloc[group_index].reset_index(drop=True).items()
    total = (group.to_numpy()[:, None] * len(starts.wall) + span).ravel()
    return keys, total, None if partial is None else partial[span_index]


def _spans(future: Future, every: Any) -> tuple[Times, Array, Array]:
    """Return the spans' starts, each time's span, and whether a span lacks some of its times."""
    times = future.times
    length = duration(every, times.dated, option("every"))
    months = length / MONTH if times.dated and in_months(every) else 0
    if not length or abs(months - round(months)) > 1e-6:
        raise InputError(f"{option('every', every)} must be above zero, and months must be whole.")
    # A day is a calendar day, however long daylight saving makes it.
    on_wall = length >= DAY or not times.zone
    t, adjacent = (x.wall if on_wall else x.elapsed for x in (times, future.adjacent))

    def span_number(when: Array) -> Array:
        if months:
            month = (when // 1).astype("datetime64[s]").astype("datetime64[M]").astype(int)
            return month // round(months)
        return np.floor((when - t[0]) / length + 1e-6).astype(int)

    numbers, span = np.unique(span_number(t), return_inverse=True)
    if months:
        first_month = (numbers * round(months)).astype("datetime64[M]")
        start = first_month.astype("datetime64[s]").astype(float)
    else:
        start = t[0] + numbers * length
    if times.zone:
        offset = None if on_wall else np.zeros_like(start)
        starts = Times(times.name, start, True, offset).in_zone(times.zone)
    else:
        starts = replace(times[np.zeros(len(start), int)], wall=start)
    return starts, span, np.isin(numbers, span_number(adjacent))


def total_quantiles(
    model: FrozenRegressor, features: pd.DataFrame, times: Times, total: Array, levels: Array
) -> Array:
    """Return the totals' quantiles over joint paths, as (levels, totals)."""
    if len(total) == total.max() + 1:  # Each total is a single row.
        return model.quantiles_parsed(features, times, levels)[np.argsort(total)].T
    if len(total) * MIN_PATHS > MAX_DRAWS:
        raise InputError(
            f"Totals are limited to {MAX_DRAWS // MIN_PATHS:,} rows. Shorten {option('horizon')}."
        )
    n = int(np.clip(TARGET_DRAWS // len(total), MIN_PATHS, MAX_PATHS))
    quantiles, rows_left = np.zeros((len(levels), total.max() + 1)), np.bincount(total)
    # Only the totals that are still incomplete are held in memory.
    sums: dict[int, Array] = {}
    for rows, draws in model.draws("A total", features, times, n, np.random.default_rng(0)):
        touched, inverse, counts = np.unique(total[rows], return_inverse=True, return_counts=True)
        membership = csr_array((np.ones(len(rows)), (inverse, np.arange(len(rows)))))
        for index, batch_sum in zip(touched.tolist(), membership @ draws, strict=True):
            sums[index] = sums.get(index, 0) + batch_sum
        rows_left[touched] -= counts
        if len(complete := touched[rows_left[touched] == 0]):
            paths = [sums.pop(index) for index in complete.tolist()]
            quantiles[:, complete] = np.quantile(paths, levels, axis=1, method="inverted_cdf")
    return quantiles
