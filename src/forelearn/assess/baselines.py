"""The naive and seasonal naive forecasts, which a model must beat. They cannot be saved."""

import numpy as np
import pandas as pd

from forelearn.assess.models import Models
from forelearn.embeddings.calendar import DAY, HOUR, WEEK
from forelearn.rows import Array
from forelearn.tables.times import Times

PSEUDOCOUNT = 1.0


def last_label(models: Models, n_train: int, rows: slice, delay: float, constant: Array) -> Array:
    """Predict the series' newest label that has arrived, even if it came after the cutoff."""
    t, series = models.table.times.elapsed, models.series
    arrivals = pd.DataFrame({"t": t + delay, "series": series, "row": np.arange(len(t))})
    queries = pd.DataFrame({"t": t[rows], "series": series[rows]})
    row = pd.merge_asof(queries, arrivals, on="t", by="series", allow_exact_matches=delay > 0).row
    found = row.notna().to_numpy()
    totals = _target_matrix(models, n_train, row.fillna(0).to_numpy(int))
    return _smoothed_mean(np.where(found[:, None], totals, 0), found.astype(float), constant)


def naive_forecast(
    models: Models, n_train: Array, rows: Array, constant: Array, seasonal: bool = True
) -> Array | None:
    """Predict each series' mean at the same phase of the last season, or else at its last time.

    `n_train` says, for each of the rows, how many of the table's had their labels. The result is
    None if it is to be `seasonal` and the times suggest no season.
    """
    times, n = models.table.times, len(models.table)
    season = _season(times, n_train.min()) if seasonal else (times.elapsed, np.zeros(n, int))
    if season is None:
        return None
    cycle, phase = season
    # A slot is one phase of one series. Sort by slot and then by time, and find by bisection the
    # last labelled row in each test row's slot.
    slot = pd.factorize(models.series * (phase.max() + 1) + phase)[0]
    order = np.argsort(slot, kind="stable")
    last = np.searchsorted(slot[order] * n + order, slot[rows] * n + n_train) - 1
    found = (last >= 0) & (slot[order][last] == slot[rows])
    # Average the rows up to that one which share its slot and its cycle.
    starts_group = np.diff(slot[order], prepend=-1) != 0
    starts_group |= np.diff(cycle[order], prepend=np.nan) != 0
    targets = pd.DataFrame(_target_matrix(models, n_train.min(), order))
    groups = targets.groupby(starts_group.cumsum())
    totals, counts = groups.cumsum().to_numpy()[last], groups.cumcount().to_numpy()[last] + 1
    return _smoothed_mean(np.where(found[:, None], totals, 0), np.where(found, counts, 0), constant)


def _season(times: Times, n_train: int) -> tuple[Array, Array] | None:
    """Return each row's cycle and phase in the day, week or year that suits the time step."""
    past = np.unique(times.wall[:n_train])
    if not times.dated or len(past) < 2:
        return None
    step = np.median(np.diff(past))
    if step > 300 * DAY or np.ptp(past) < DAY:
        return None
    if step > 27 * DAY:
        return np.divmod(times.wall.astype("datetime64[s]").astype("datetime64[M]").astype(int), 12)
    period = 52 * WEEK if step > 6 * DAY else WEEK if np.ptp(past) > 3 * WEEK else DAY
    cycle, phase = np.divmod(times.wall, period)
    return cycle, (phase // max(step, HOUR / 4)).astype(int)


def _target_matrix(models: Models, n_train: int, rows: Array) -> Array:
    """Return the rows' targets as one column, or one-hot for classes."""
    y = models.targets(n_train)[rows, None]
    return (y == np.arange(len(models.classes))).astype(float) if models.table.classify else y


def _smoothed_mean(totals: Array, counts: Array, constant: Array) -> Array:
    """Shrink class frequencies towards the constant model, which also serves where no row is."""
    if constant.ndim > 1:
        return (totals + PSEUDOCOUNT * constant) / (counts[:, None] + PSEUDOCOUNT)
    return np.where(counts > 0, totals[:, 0] / np.maximum(counts, 1), constant)
