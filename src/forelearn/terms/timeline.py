"""Where rows lie in time and on the calendar."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from forelearn.embeddings.calendar import DAY, FIRST_WEEKDAY, MONTH
from forelearn.embeddings.flow.motions import Motion
from forelearn.rows import Array
from forelearn.terms.holidays import Holidays


def dates_of(t: Array) -> Array:
    return (t // DAY).astype(np.int64).astype("datetime64[D]")


def days_from_month_ends(dates: Array) -> tuple[Array, Array]:
    """Return the days since the month's first day, and until its last."""
    month = dates.astype("datetime64[M]")
    return (dates - month).astype(int), (month + np.timedelta64(1, "M") - dates).astype(int) - 1


@dataclass
class Timeline:
    dated: bool
    monthly: bool
    """Whether rows stand for months, quarters or years, which then all have the same length."""
    start: float
    end: float
    tick: float
    """The usual gap between two times."""
    updated: float = 0.0
    """How far beyond `end` later rows have moved the model."""

    @classmethod
    def fit(cls, t: Array, dated: bool) -> Self:
        times = np.unique(t).astype(float)
        monthly = dated and _are_months(times)
        times = _mid_month(times) if monthly else times
        gaps = np.sort(np.diff(times)) if len(times) > 1 else np.ones(1)
        tick = gaps[(len(gaps) - 1) // 2]
        if len(times) > 1:
            # Where rows have become more frequent, the latest pace is the future's.
            tick = min(tick, np.diff(times[-len(times) // 10 - 12 :]).max())
        return cls(dated, monthly, float(times[0]), float(times[-1]), float(tick))

    @property
    def span(self) -> float:
        return self.end - self.start + self.tick

    @property
    def has_days(self) -> bool:
        return self.dated and self.tick < 6 * DAY

    def position(self, t: Array) -> Array:
        return _mid_month(t) if self.monthly else np.asarray(t, dtype=float)


def _are_months(times: Array) -> bool:
    dates = dates_of(times)
    if len(dates) < 3 or not np.diff(dates.astype("datetime64[M]")).astype(int).all():
        return False
    # The first or last working day moves a little from month to month.
    return min(np.ptp(days) for days in days_from_month_ends(dates)) <= 4


def _mid_month(t: Array) -> Array:
    return (dates_of(t).astype("datetime64[M]").astype(int) + 0.5) * MONTH


@dataclass(frozen=True, eq=False)
class Points:
    """The rows at which components are evaluated."""

    X: Array
    t: Array
    """Positions on the timeline."""
    series: Array
    """From 0, and -1 for a series that the past did not hold."""
    timeline: Timeline
    holidays: Holidays
    given: tuple[Array, Array] | None = None
    """X and t as they came, if a motion was undone."""
    groups: Array | None = None
    """The series' group in each grouping, such as its region."""

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, index: slice | Array) -> Self:
        given = self.given and (self.given[0][index], self.given[1][index])
        X, t, series = self.X[index], self.t[index], self.series[index]
        groups = None if self.groups is None else self.groups[index]
        return replace(self, X=X, t=t, series=series, given=given, groups=groups)

    def less_series_means(self, values: Array) -> Array:
        counts = np.bincount(self.series).clip(min=1)
        return values - (np.bincount(self.series, values) / counts)[self.series]

    @cached_property
    def dates(self) -> Array:
        return dates_of(self.t)

    @cached_property
    def days(self) -> Array:
        return self.dates.astype(int)

    @cached_property
    def month(self) -> Array:
        """January is 0."""
        return self.dates.astype("datetime64[M]").astype(int) % 12

    @cached_property
    def weekday(self) -> Array:
        return (self.days + FIRST_WEEKDAY) % 7

    @cached_property
    def day_of_month(self) -> tuple[Array, Array]:
        return days_from_month_ends(self.dates)

    @cached_property
    def weekend(self) -> Array:
        return self.holidays.weekend(self.days)

    @cached_property
    def day_off(self) -> Array:
        return self.weekend | np.isin(self.days, self.holidays.days)


@dataclass
class Layout:
    """From a learner's inputs to points."""

    timeline: Timeline
    holidays: Holidays
    series: Array | None
    """The numbers of the series in the past, if the last column holds such numbers."""
    timed: bool
    slopes: Array
    """How fast each feature slides, which is taken out of it."""
    origin: float = 0.0
    """The time at which nothing is taken out."""
    motion: Motion | None = None
    groups: Array | None = None
    """A row of `Points.groups` for each series' number, and last for a new series."""

    def points(self, X: Array, t: Array) -> Points:
        series = np.zeros(len(t), dtype=int)
        groups = None if self.groups is None else self.groups[X[:, -1].astype(int)]
        if self.series is not None:
            order = np.argsort(self.series)
            X, series = X[:, :-1], np.append(order, -1)[positions(self.series[order], X[:, -1])]
        position = self.timeline.position(t) if self.timed else np.full(len(t), self.timeline.end)
        if self.slopes.any():
            X = X - np.outer(position - self.origin, self.slopes)
        points = Points(X, position, series, self.timeline, self.holidays, groups=groups)
        return replace(points, X=self.motion.undo(X, t), given=(X, t)) if self.motion else points

    def stopped(self, points: Points) -> Points:
        """Return the points as they would be, had the motion stopped at the end of the past."""
        if not (self.motion and points.given):
            return points
        X, t = points.given
        return replace(points, X=self.motion.undo(X, np.full(len(t), self.motion.end)))

    def draws(self, points: Points) -> Iterator[Points]:
        """Yield the points under other motions that the past allows."""
        if self.motion and points.given:
            for draw in range(1, self.motion.draws):
                yield replace(points, X=self.motion.undo(*points.given, draw))


def positions(known: Array, values: Array) -> Array:
    """Return each value's position among the sorted known ones, or -1. NaN equals NaN."""
    place = np.searchsorted(known, values).clip(max=len(known) - 1)
    same = (known[place] == values) | (np.isnan(known[place]) & np.isnan(values))
    return np.where(same, place, -1)
