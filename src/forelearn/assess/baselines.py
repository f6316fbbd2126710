"""The simple rules that a model must beat. They cannot be saved."""

import numpy as np
import pandas as pd

from forelearn.assess.models import Models
from forelearn.embeddings.calendar import DAY, HOUR, WEEK
from forelearn.rows import Array
from forelearn.tables.times import Times

ROWS_OF_PRIOR = 1.0


def last_label(models: Models, known: int, rows: slice, delay: float, constant: Array) -> Array:
    """Repeat the series' newest label that has arrived. It keeps learning after `known`."""
    t, series = models.table.times.elapsed, models.series
    arrived = pd.DataFrame({"t": t + delay, "series": series, "row": np.arange(len(t))})
    asked = pd.DataFrame({"t": t[rows], "series": series[rows]})
    row = pd.merge_asof(asked, arrived, on="t", by="series", allow_exact_matches=delay > 0)["row"]
    found = row.notna().to_numpy()
    totals = _targets(models, known, row.fillna(0).to_numpy(int)) * found[:, None]
    return _averaged(totals, found.astype(float), constant)


def repeated(
    models: Models, known: Array, rows: Array, constant: Array, seasonal: bool = True
) -> Array | None:
    """Repeat each series' last day, week or year, if there is such a season, or else its last time.

    `known` says, for each of the rows, how many of the table's had their labels.
    """
    times, n = models.table.times, len(models.table)
    season = _season(times, known.min()) if seasonal else (times.elapsed, np.zeros(n, int))
    if season is None:
        return None
    place = pd.factorize(models.series * (season[1].max() + 1) + season[1])[0]
    order = np.argsort(place, kind="stable")
    last = np.searchsorted(place[order] * n + order, place[rows] * n + known) - 1
    # A cell is the rows of one place in one cycle.
    new = (np.diff(place[order], prepend=-1) != 0) | (
        np.diff(season[0][order], prepend=np.nan) != 0
    )
    first = np.maximum.accumulate(np.arange(n) * new)[last]
    targets = pd.DataFrame(_targets(models, known.min(), order))
    found = (last >= 0) & (place[order][last] == place[rows])
    totals = targets.groupby(new.cumsum()).cumsum().to_numpy()[last]
    return _averaged(totals * found[:, None], (last % n - first + 1) * found, constant)


def _season(times: Times, known: int) -> tuple[Array, Array] | None:
    """Return each row's cycle, and its place in it."""
    past = np.unique(times.wall[:known])
    if not times.dated or len(past) < 2:
        return None
    step = np.median(np.diff(past))
    if step > 300 * DAY or np.ptp(past) < DAY:
        return None
    if step > 27 * DAY:
        return np.divmod(times.wall.astype("datetime64[s]").astype("datetime64[M]").astype(int), 12)
    season = 52 * WEEK if step > 6 * DAY else WEEK if np.ptp(past) > 3 * WEEK else DAY
    cycle, phase = np.divmod(times.wall, season)
    return cycle, (phase // max(step, HOUR / 4)).astype(int)


def _targets(models: Models, known: int, rows: Array) -> Array:
    truth = models.truth(known)[rows, None]
    return (truth == np.arange(len(models.classes))) * 1.0 if models.table.classify else truth


def _averaged(totals: Array, counts: Array, constant: Array) -> Array:
    """A few labels make poor probabilities, so the constant's are added to them."""
    if constant.ndim > 1:
        return (totals + ROWS_OF_PRIOR * constant) / (counts[:, None] + ROWS_OF_PRIOR)
    return np.where(counts > 0, totals[:, 0] / np.maximum(counts, 1), constant)
