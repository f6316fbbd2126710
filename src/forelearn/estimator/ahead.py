"""The rows that come after the past, for a forecast that makes its own."""

import datetime
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from forelearn.embeddings.calendar import DAY, HOUR, MONTH, WEEK
from forelearn.errors import InputError, option
from forelearn.rows import Array
from forelearn.tables.times import LATEST, Times, duration
from forelearn.terms.timeline import Timeline, dates_of, days_from_month_ends

MOST_ROWS = 5_000_000
LATEST_GAPS, LATEST_WEEKS = 20, 26
MONTH_END = 31


@dataclass
class Schedule:
    """When rows come: at their latest pace, but not at times of the week that seldom had any."""

    last: float
    step: float
    months: int
    """The step in whole months, or 0."""
    month_end: bool
    slots: Array
    """The steps of the week that have rows, counted from the last row; none if all do."""
    days: tuple[int, ...] = ()
    """The days since a month's first, if rows come on a few of those."""

    @classmethod
    def of(cls, t: Array, dated: bool) -> Self:
        times, nothing = np.unique(t).astype(float), np.zeros(0, dtype=int)
        last = float(times[-1])
        if dated and (days := _days_of_month(times)):
            return cls(last, MONTH / len(days), 0, False, nothing, days)
        times = _at_latest_pace(times)
        timeline = Timeline.fit(times, dated)
        # Seconds since 1970 are exact to a quarter of a microsecond, an error that steps add up.
        step = (round(timeline.tick, 6) if dated else 0) or timeline.tick
        if timeline.monthly:
            since, until = days_from_month_ends(dates_of(times))
            return cls(last, step, round(step / MONTH), bool(until.max() < since.min()), nothing)
        steps, per_week = (times - last) / step, WEEK / step
        regular = np.mean(np.abs(steps - steps.round()) < 0.1) > 0.9
        if not (dated and regular and per_week % 1 == 0 and timeline.span > 2 * WEEK):
            return cls(last, step, 0, False, nothing)
        week, slot = np.divmod(steps.round().astype(int) - 1, int(per_week))
        weeks = np.unique(week)[1:][-LATEST_WEEKS:]  # The first may be only part of one.
        slots, counts = np.unique(
            (slot[np.isin(week, weeks)] + 1) % int(per_week), False, False, True
        )
        # Where the times that do occur are often missed too, the gaps are chance.
        usual = np.median(counts) > 0.8 * len(weeks) and step < WEEK
        return cls(last, step, 0, False, slots[counts > len(weeks) / 4] if usual else nothing)

    def moved_to(self, last: float) -> Self:
        """Return the schedule after a later row."""
        last = max(last, self.last)
        steps = round((last - self.last) / self.step)
        slots = (self.slots - steps) % round(WEEK / self.step) if len(self.slots) else self.slots
        return replace(self, last=last, slots=slots)

    @property
    def round_the_clock(self) -> bool:
        return self.step <= HOUR and len(self.slots) * self.step in (0, WEEK)

    def after(self, horizon: Any, dated: bool, series: int) -> Array:
        """Return the times within a length of time, or so many of them."""
        counted = isinstance(horizon, Integral) or (dated and str(horizon).strip().isdigit())
        reach = np.inf if counted else duration(horizon, dated, option("horizon"))
        slack = 0.5 if self.months or self.days else 1e-6
        count = int(horizon) if counted else int(min(reach / self.step + slack, 1e18))
        if count < 1:
            raise InputError(f"{option('horizon', horizon)} does not reach the next row.")
        if count * series > MOST_ROWS:
            raise InputError(f"{option('horizon', horizon)} makes over {MOST_ROWS:,} rows.")
        t = self.first(count)
        if len(self.slots):
            t = t[t <= self.last + reach + self.step / 2]
        if not len(t):
            raise InputError(f"{option('horizon', horizon)} does not reach the next row.")
        if dated and t[-1] >= LATEST:
            raise InputError(f"{option('horizon', horizon)} goes beyond the year 2999.")
        return t

    def first(self, count: int) -> Array:
        steps = np.arange(1, count + 1)
        if self.days:
            months, day = np.divmod(np.arange(count + len(self.days)), len(self.days))
            t = self._in_months(months, np.array(self.days)[day])
            return t[t > self.last][:count]
        if self.months:
            since = days_from_month_ends(dates_of(np.array([self.last])))[0]
            return self._in_months(steps * self.months, MONTH_END if self.month_end else since)
        if len(self.slots):
            per_week = round(WEEK / self.step)
            weeks, slot = np.divmod(steps - 1, len(self.slots))
            steps = weeks * per_week + np.sort((self.slots - 1) % per_week + 1)[slot]
        return self.last + steps * self.step

    def _in_months(self, months: Array, since: Array | int) -> Array:
        day = dates_of(np.array([self.last]))
        first = day.astype("datetime64[M]") + months.astype("timedelta64[M]")
        first = first.astype(day.dtype)
        days = first.astype(int) + np.minimum(since, days_from_month_ends(first)[1])
        return days * DAY + self.last % DAY


def _at_latest_pace(times: Array) -> Array:
    """Return the times since the pace that most of the latest gaps keep began."""
    gaps = np.diff(times)
    if len(gaps) < 2 * LATEST_GAPS:
        return times
    same = np.isclose(gaps, np.median(gaps[-LATEST_GAPS:]), rtol=0.11)
    if same[-LATEST_GAPS:].mean() < 0.75 or same.mean() > 0.5:
        return times
    return times[np.append(0, np.cumsum(same - 0.5)).argmin() :]


def _days_of_month(times: Array) -> tuple[int, ...]:
    """Return the days on which rows come, if those are the same two to four in every month."""
    since, until = days_from_month_ends(dates := dates_of(times[-2 * LATEST_GAPS :]))
    months = np.ptp(dates.astype("datetime64[M]").astype(int))
    days = np.unique(np.where(until == 0, MONTH_END, since))
    steady = len(np.unique(dates)) == len(dates) > 0.8 * months * len(days)
    few = 2 <= len(days) <= 4 and months >= 3 and len(dates) > 1.5 * (months + 1)
    return tuple(days.tolist()) if few and steady else ()


def as_column(times: Times, labelled: bool = False) -> Any:
    """Return times as a user would hold them: numbers, or datetimes in their zone.

    If they have no zone and are to be `labelled`, they get their one UTC offset.
    """
    if not times.dated:
        return times.wall if (times.wall % 1).any() else times.wall.astype(np.int64)
    zone: Any = times.zone
    if labelled and not zone and times.offset is not None:
        zone = datetime.timezone(datetime.timedelta(seconds=times.offset[0]))
    whole, part = np.divmod(times.elapsed if zone else times.wall, 1)
    micro = whole.astype(np.int64) * 1_000_000 + (part * 1e6).round().astype(np.int64)
    stamps = pd.DatetimeIndex(micro.astype("datetime64[us]"))
    return stamps.tz_localize("UTC").tz_convert(zone) if zone else stamps
