"""Bases on the calendar: weekdays, days of the month, holidays and days that recur each year."""

from dataclasses import dataclass

import numpy as np

from forelearn.embeddings.calendar import MONTH
from forelearn.rows import Array
from forelearn.terms.components.base import Basis
from forelearn.terms.timeline import Points


@dataclass
class Weekdays(Basis):
    def __call__(self, points: Points) -> Array:
        return np.eye(7)[points.weekday] - 1 / 7


@dataclass
class Months(Basis):
    def __call__(self, points: Points) -> Array:
        return np.eye(12)[points.month] - 1 / 12


@dataclass
class DayOff(Basis):
    """A weekend or a holiday, less a weekend's usual share."""

    def __call__(self, points: Points) -> Array:
        return points.day_off[:, None] - 2 / 7


@dataclass
class Weekend(Basis):
    def __call__(self, points: Points) -> Array:
        return points.weekend[:, None] - 2 / 7


@dataclass
class Workday(Basis):
    def __call__(self, points: Points) -> Array:
        return ~points.weekend[:, None] * 1.0


@dataclass
class DayOfMonth(Basis):
    days: Array
    """0 is a month's first day, and -1 its last."""

    def __call__(self, points: Points) -> Array:
        since, until = points.day_of_month
        return ((since[:, None] == self.days) | (-1 - until[:, None] == self.days)) * 1.0


@dataclass
class Events(Basis):
    """How many holidays fall in each window around a row's day, or around its months."""

    windows: Array
    """The first and the last day of each, counted from the row's."""
    by_kind: bool

    def __call__(self, points: Points) -> Array:
        days, kinds = points.holidays.days, points.holidays.kinds
        first = last = points.days
        if points.timeline.monthly:
            months = round(points.timeline.tick / MONTH)
            start = points.dates.astype("datetime64[M]").astype(int) // months * months
            first, last = np.array([start, start + months], "datetime64[M]").astype("datetime64[D]")
            first, last = first.astype(int), last.astype(int) - 1
        each = np.eye(kinds.max() + 1)[kinds] if self.by_kind else np.ones((len(days), 1))
        before = np.vstack([0 * each[0], each.cumsum(axis=0)])
        return np.hstack(
            [
                before[np.searchsorted(days, last + end, "right")]
                - before[np.searchsorted(days, first + start)]
                for start, end in self.windows
            ]
        )


@dataclass
class Anniversaries(Basis):
    days: Array
    """Among the `yearly_names`."""

    def __call__(self, points: Points) -> Array:
        return (yearly_names(points)[:, :, None] == self.days).any(axis=1) * 1.0


def yearly_names(points: Points) -> Array:
    """Return four numbers for each row, one for each way in which a day can recur.

    They stand for the date, the month's n-th such weekday, its last one, and the days since Easter.
    """
    from dateutil.easter import easter

    since, until = points.day_of_month
    slot = 7 * points.month + points.weekday
    years, which = np.unique(points.dates.astype("datetime64[Y]"), return_inverse=True)
    easters = np.array([easter(year + 1970) for year in years.astype(int)], dtype="datetime64[D]")
    moving = (points.dates - easters[which]).astype(int)
    return np.column_stack(
        [
            31 * points.month + since,
            1000 + 5 * slot + since // 7,
            np.where(until < 7, 2000 + slot, -1),
            np.where(np.abs(moving) < 64, 3000 + moving, -1),
        ]
    )
