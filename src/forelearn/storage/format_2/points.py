"""Where rows lie in time and on the calendar."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from forelearn.rows import Array

DAY = 86_400.0
YEAR = 365.2425 * DAY
Effects = dict[str, Array]


@dataclass
class Timeline:
    dated: bool
    monthly: bool
    start: float
    end: float
    tick: float
    holidays: Array
    holiday_kinds: Array

    @property
    def span(self) -> float:
        return self.end - self.start + self.tick


@dataclass
class Points:
    X: Array
    t: Array
    series: Array
    """From 0, and -1 for a series that the past did not hold."""
    timeline: Timeline

    def __post_init__(self) -> None:
        # The time since the end of the past, as a multiple of its length.
        self.horizon = (self.t - self.timeline.end) / self.timeline.span
        days = (self.t // DAY).astype(np.int64)
        self.dates, self.weekday = days.astype("datetime64[D]"), (days + 3) % 7
        self.since_holiday, self.holiday_kind = np.full(len(days), 30), np.zeros_like(days)
        if len(holidays := self.timeline.holidays):
            nearest = np.searchsorted((holidays[1:] + holidays[:-1]) / 2, days)
            self.since_holiday = np.clip(days - holidays[nearest], -30, 30)
            self.holiday_kind = self.timeline.holiday_kinds[nearest]
        self.day_off = (self.weekday > 4) | (self.since_holiday == 0)

    def in_month(self) -> tuple[Array, Array]:
        """Return the days since the month's first day, and until its last."""
        month = self.dates.astype("datetime64[M]")
        following = month + np.timedelta64(1, "M")
        return (self.dates - month).astype(int), (following - self.dates).astype(int) - 1

    def in_batches(self, function: Callable[[Points], Array], size: int = 20_000) -> Array:
        batches = (slice(start, start + size) for start in range(0, max(len(self.t), 1), size))
        parts = (replace(self, X=self.X[b], t=self.t[b], series=self.series[b]) for b in batches)
        return np.concatenate([function(part) for part in parts])


@dataclass
class Layout:
    timeline: Timeline
    series: Array | None
    timed: bool
    slopes: Array
    origin: float = 0.0

    def points(self, X: Array, t: Array) -> Points:
        series, t = np.zeros(len(t), dtype=int), np.asarray(t, dtype=float)
        if self.series is not None:
            X, series = X[:, :-1], positions(self.series, X[:, -1])
        if not self.timed:
            t = np.full(len(t), self.timeline.end)
        elif self.timeline.monthly:
            months = (t // DAY).astype(np.int64).astype("datetime64[D]").astype("datetime64[M]")
            t = (months.astype(int) + 0.5) * (YEAR / 12)
        if self.slopes.any():
            X = X - np.outer(t - self.origin, self.slopes)
        return Points(X, t, series, self.timeline)


class Term:
    def effects(self, points: Points) -> Effects:
        raise NotImplementedError

    def variance(self, points: Points) -> Array:
        """Return its contribution to each row's predictive variance."""
        return np.zeros(len(points.t))


def positions(known: Array, values: Array) -> Array:
    """Return each value's position among the sorted `known` ones, or -1."""
    index = np.searchsorted(known, values).clip(max=len(known) - 1)
    return np.where(known[index] == values, index, -1)


def by_name(effects: Iterable[Effects]) -> Effects:
    sums: Effects = {}
    for term in effects:
        for name, effect in term.items():
            sums[name] = sums.get(name, 0) + effect
    return sums


def variance_of(terms: Iterable[Term], points: Points) -> Array:
    return sum((term.variance(points) for term in terms), np.zeros(len(points.t)))
