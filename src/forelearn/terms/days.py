"""Special days: holidays that are given, and days that stand out year after year."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from forelearn.embeddings.calendar import DAY
from forelearn.errors import InputError, option
from forelearn.rows import Array
from forelearn.terms.shapes import Shape, marks
from forelearn.terms.timeline import Points, dates_of

YEARS_AHEAD = 50
MOST_DAYS = 24
NEIGHBOURS = 21
EASTER_REACH = 64


def holiday_table(holidays: str | Sequence[date] | None, t: Array) -> tuple[Array, Array]:
    """Return the holidays as sorted days since 1970, and a number for each one's name."""
    if not isinstance(holidays, str):
        days = np.unique(np.array(holidays or [], dtype="datetime64[D]")).astype(int)
        return days, np.zeros(len(days), dtype=int)
    first, last = dates_of(t[[0, -1]]).astype("datetime64[Y]").astype(int) + 1970
    return _official(holidays, int(first), int(last) + YEARS_AHEAD)


@cache
def _official(place: str, first: int, last: int) -> tuple[Array, Array]:
    from holidays import country_holidays

    country, _, region = place.strip().upper().partition("-")
    try:
        named = country_holidays(country, region or None, range(first, last + 1), language="en_US")
    except NotImplementedError:
        raise InputError(
            f"{option('holidays')} must be a country's code, such as US, or a region's, such as "
            f"ES-MD, that the holidays package knows; it is {place!r}."
        ) from None
    days = sorted(named)
    # A holiday that is moved off a weekend keeps its name, with a remark in brackets.
    kinds = np.unique([named[day].partition(" (")[0] for day in days], return_inverse=True)[1]
    return np.array(days, dtype="datetime64[D]").astype(int), kinds


@dataclass
class Holidays(Shape):
    name: ClassVar[str] = "holidays"

    def blocks(self, points: Points) -> Iterator[csr_array]:
        (since, kind), workday = points.nearest_holiday, points.weekday < 5
        kinds = points.timeline.holiday_kinds.max() + 1
        yield marks(since, 1, workday)
        yield marks(kind, kinds, (since == 0) & workday)
        yield marks(kind, kinds, since == 0)
        yield marks(since + 3, 7)
        yield marks(2 * kind + (since > 0), 2 * kinds, (np.abs(since) == 1) & workday)


def yearly_names(points: Points) -> Array:
    """Return four numbers for each row, one for each way in which a day can recur.

    They stand for the date, the month's n-th such weekday, its last one, and the days since Easter.
    """
    from dateutil.easter import easter

    (since, until), slot = points.day_of_month, 7 * points.month + points.weekday
    years, which = np.unique(points.dates.astype("datetime64[Y]"), return_inverse=True)
    easters = np.array([easter(year + 1970) for year in years.astype(int)], dtype="datetime64[D]")
    moving = (points.dates - easters[which]).astype(int)
    return np.column_stack(
        [
            31 * points.month + since,
            1000 + 5 * slot + since // 7,
            np.where(until < 7, 2000 + slot, -1),
            np.where(np.abs(moving) < EASTER_REACH, 3000 + moving, -1),
        ]
    )


@dataclass
class SpecialDays(Shape):
    name: ClassVar[str] = "holidays"
    days: Array
    """Among the `yearly_names`."""

    def blocks(self, points: Points) -> Iterator[csr_array]:
        on = (yearly_names(points)[:, :, None] == self.days).any(axis=1)
        yield csr_array(on, dtype=float)
        yield csr_array(on & (points.weekday < 5)[:, None], dtype=float)


def special_days(points: Points, z: Array) -> Array:
    """Return the days that have stood out in the same direction at least twice."""
    from scipy.ndimage import median_filter

    _, first, which = np.unique(points.t // DAY, return_index=True, return_inverse=True)
    days, left = points[first], np.bincount(which, z) / np.bincount(which)
    for _ in range(2):
        for weekday in np.unique(days.weekday):
            left[days.weekday == weekday] -= np.median(left[days.weekday == weekday])
        left -= median_filter(left, NEIGHBOURS, mode="mirror")
    left[days.nearest_holiday[0] == 0] = 0
    noise, names = np.quantile(np.abs(left), 0.9) / 1.645 + 1e-300, yearly_names(days)
    row, name = np.nonzero(names >= 0)[0], names[names >= 0]
    count = np.bincount(name)
    found: list[int] = []
    while len(found) < MOST_DAYS:
        # Clipping keeps one wild day from speaking for its date.
        sums = np.bincount(name, np.clip(left[row] / noise, -4, 4))
        gain = sums**2 / np.maximum(count, 2)
        if gain.max() < 2 * np.log(np.count_nonzero(count)) + 6:
            break
        found.append(int(gain.argmax()))
        left[row[name == found[-1]]] = 0
    return np.array(found, dtype=int)
