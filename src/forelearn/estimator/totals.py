"""Totals of a forecast's rows, over series and spans of time."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from forelearn.embeddings.calendar import DAY, MONTH
from forelearn.errors import InputError, option
from forelearn.estimator.ahead import as_column
from forelearn.estimator.frozen import FrozenRegressor
from forelearn.estimator.future import Future
from forelearn.estimator.panel import series_columns
from forelearn.rows import Array
from forelearn.tables.columns import listed
from forelearn.tables.times import Times, duration, in_months

PATHS = (400, 2000)
"""The width of a 90 % interval from so many paths has a standard error of 4 %, and of 2 %."""
USUAL_DRAWS, MOST_DRAWS = 10_000_000, 1_000_000_000


def totals_of(
    future: Future, columns: list[Any], by: Any, every: Any
) -> tuple[pd.DataFrame, Array, Array | None]:
    """Return the totals' times and groups, each row's total, and which totals are partial."""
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
    which, when = np.divmod(np.arange(len(groups) * len(starts.wall)), len(starts.wall))
    keys = groups.iloc[which].reset_index(drop=True)
    keys.insert(0, starts.name, as_column(starts[when], future.labelled))
    total = (group.to_numpy()[:, None] * len(starts.wall) + span).ravel()
    return keys, total, None if partial is None else partial[when]


def _spans(future: Future, every: Any) -> tuple[Times, Array, Array]:
    """Return the spans' starts, each time's span, and whether a span lacks some of its times."""
    times, following = future.times, future.following
    length = duration(every, times.dated, option("every"))
    months = length / MONTH if times.dated and in_months(every) else 0
    if not length or abs(months - round(months)) > 1e-6:
        raise InputError(f"{option('every', every)} must be above zero, and months must be whole.")
    # A day is a day of the calendar, however long daylight saving makes it.
    on_wall = length >= DAY or not times.zone
    t = np.concatenate([each.wall if on_wall else each.elapsed for each in (following, times)])
    if months:
        number = (t // 1).astype("datetime64[s]").astype("datetime64[M]").astype(int) // round(
            months
        )
    else:
        number = np.floor((t - t[2]) / length + 1e-6).astype(int)
    numbers, span = np.unique(number[2:], return_inverse=True)
    if months:
        start = (numbers * round(months)).astype("datetime64[M]").astype("datetime64[s]")
        start = start.astype(float)
    else:
        start = t[2] + numbers * length
    if times.zone:
        offset = None if on_wall else 0 * start
        starts = Times(times.name, start, True, offset).in_zone(times.zone)
    else:
        starts = replace(times[np.zeros(len(start), int)], wall=start)
    return starts, span, np.isin(numbers, number[:2])


def quantiles_of(
    model: FrozenRegressor, features: pd.DataFrame, times: Times, total: Array, levels: Array
) -> Array:
    """Return the totals' quantiles over joint paths, as (levels, totals)."""
    if len(total) == total.max() + 1:
        return model.quantiles_parsed(features, times, levels)[np.argsort(total)].T
    if len(total) * PATHS[0] > MOST_DRAWS:
        raise InputError(
            f"Totals are limited to {MOST_DRAWS // PATHS[0]:,} rows. Shorten {option('horizon')}."
        )
    n = int(np.clip(USUAL_DRAWS // len(total), *PATHS))
    quantiles, waiting = np.zeros((len(levels), total.max() + 1)), np.bincount(total)
    open_totals, sums = np.zeros(0, int), np.zeros((0, n))
    for rows, draws in model.draws("A total", features, times, n, np.random.default_rng(0)):
        # Only the totals that still wait for rows are held in memory.
        added = pd.DataFrame(np.vstack([sums, draws])).groupby(np.append(open_totals, total[rows]))
        np.subtract.at(waiting, total[rows], 1)
        open_totals, sums = (summed := added.sum()).index.to_numpy(), summed.to_numpy()
        done = waiting[open_totals] == 0
        quantiles[:, open_totals[done]] = np.quantile(sums[done], levels, 1, method="inverted_cdf")
        open_totals, sums = open_totals[~done], sums[~done]
    return quantiles
