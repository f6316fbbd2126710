"""Forward validation of any estimator."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from sklearn.base import clone, is_classifier
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length, column_or_1d

from forelearn.errors import InputError
from forelearn.estimator.clock import Clock, time_columns
from forelearn.estimator.inputs import as_frame, take_rows
from forelearn.risk import losses, step_means, weighted_risk
from forelearn.rows import Array
from forelearn.tables.columns import refuse_cells
from forelearn.tables.times import Times, duration, read_times
from forelearn.weightings import Uniform, Weighting


class TimeSplit(BaseCrossValidator):
    """Forward splits that cut between timestamps, never inside one, whatever the rows' order.

    The distinct timestamps are cut into `n_splits + 1` equal blocks. Each one but the first is a
    test set, and its training set is every row more than `gap` before it.

    Parameters
    ----------
    n_splits : int, default 5
        The number of test sets.
    time : str, int or list, default "t"
        The time's column in `X`, by name or position.
    gap : number, str or timedelta, default 0
        The time to leave between training and test, such as `"36h"`.
    time_format : str, optional
        How to read times, as for the estimators.

    Examples
    --------
    >>> [(a.tolist(), b.tolist()) for a, b in TimeSplit(2, time=0).split([[3], [1], [2], [2]])]
    [([1], [2, 3]), ([1, 2, 3], [0])]
    """

    def __init__(
        self, n_splits: int = 5, *, time: Any = "t", gap: Any = 0, time_format: str | None = None
    ) -> None:
        if not isinstance(n_splits, int | np.integer) or n_splits < 1:
            raise InputError(f"n_splits must be a whole number from 1, not {n_splits!r}.")
        self.n_splits = n_splits
        self.time = time
        self.gap = gap
        self.time_format = time_format

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        times = _times(X, self.time, self.time_format)
        t, gap = times.elapsed, duration(self.gap, times.dated, "gap")
        distinct = np.unique(t)
        if len(distinct) <= self.n_splits:
            raise InputError(
                f"Column {times.name!r} has {len(distinct)} different times, "
                f"too few for {self.n_splits} splits."
            )
        for block in np.array_split(distinct, self.n_splits + 1)[1:]:
            train = np.flatnonzero(t < block[0] - gap)
            if not len(train):
                raise InputError(f"gap={self.gap!r} leaves the first split no rows to train on.")
            yield train, np.flatnonzero((t >= block[0]) & (t <= block[-1]))


def prospective_risk(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cutoff: Any = None,
    time: Any = None,
    weighting: Weighting | None = None,
    step: Any = None,
) -> float:
    """Return the mean 0-1 loss or squared error within each time, averaged over the future.

    With a `cutoff`, a clone of the estimator is fitted on the rows before it and scored on the
    rest. Without one, the estimator must be fitted, and all the rows are its future.

    Parameters
    ----------
    estimator : scikit-learn estimator
        Any classifier or regressor.
    X, y : DataFrame or array
        The rows and their targets.
    cutoff : number, str or datetime, optional
        The first time of the future.
    time : str, int or array, optional
        A column of `X`, or the times themselves; by default the estimator's `time`, or `"t"`.
    weighting : Weighting, optional
        How much each lag counts; by default all equally.
    step : number, str or timedelta, optional
        The unit of the weighting's lags: by default 1 for numbers, and one hour for dates.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> prospective_risk(DummyRegressor(), [[0], [1], [1], [2]], [0, 1, 3, 3], time=0, cutoff=1)
    7.0
    """
    time = getattr(estimator, "time", "t") if time is None else time
    times = _times(
        X, time, getattr(estimator, "time_format", None), getattr(estimator, "time_zone", None)
    )
    y, t = column_or_1d(y), times.elapsed
    check_consistent_length(X, y, t)
    refuse_cells(pd.Series(y, name="y"), pd.isna(y), "is missing: leave such rows out.")
    start = t.min() if cutoff is None else _parse_cutoff(cutoff, times)
    order = np.argsort(t, kind="stable")
    past, future = np.split(order, [np.searchsorted(t[order], start)])
    if cutoff is not None:
        if not len(past) or not len(future):
            raise InputError(f"cutoff={cutoff!r} needs rows of {times.name!r} on both its sides.")
        estimator = clone(estimator).fit(take_rows(X, past), y[past])
    predicted = np.ravel(estimator.predict(take_rows(X, future)))
    classify = is_classifier(estimator)
    loss = losses(predicted, y[future] if classify else y[future].astype(float), classify)
    unit = duration(("1h" if times.dated else 1) if step is None else step, times.dated, "step")
    if not unit:
        raise InputError("step must be more than zero.")
    steps, step_loss = step_means(loss, t[future])
    return weighted_risk((steps - start) / unit, step_loss, 0, weighting or Uniform())


def _times(X: Any, time: Any, form: str | None, zone: str | None = None) -> Times:
    if is_list_like(time) and not isinstance(time, list | tuple):
        return read_times(pd.Series(time, name="time").to_frame(), form, zone)
    frame = as_frame(X)
    return read_times(frame[time_columns(frame, time)], form, zone)


def _parse_cutoff(cutoff: Any, times: Times) -> float:
    form = None if isinstance(cutoff, str) else times.form  # As text, a cutoff is in ISO format.
    parsed = read_times(pd.DataFrame({"cutoff": [cutoff]}), form)
    return float(Clock.of(times, wall=False).read(parsed)[0])
