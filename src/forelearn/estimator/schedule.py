"""The sampling frequency of the past, from which a forecast generates future times."""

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

MAX_ROWS = 5_000_000
RECENT_GAPS, RECENT_WEEKS = 20, 26
"""How much of the end of the past decides the frequency, and the weekly pattern."""
MONTH_END = 31
ALL_SLOTS = np.zeros(0, dtype=int)


@dataclass
class Schedule:
    """When rows occur: at the latest frequency, except at times of the week that seldom had any."""

    last: float
    step: float
    months: int
    """The step in whole months, or 0."""
    month_end: bool
    slots: Array
    """The steps of the week that have rows, counted from the last row; none if all do."""
    days: tuple[int, ...] = ()
    """The days of the month, from 0, if rows occur on a few fixed ones."""

    @classmethod
    def of(cls, t: Array, dated: bool) -> Self:
        times = np.unique(t).astype(float)
        last = float(times[-1])
        if dated and (days := _days_of_month(times)):
            return cls(last, MONTH / len(days), 0, False, ALL_SLOTS, days)
        times = _at_latest_frequency(times)
        timeline = Timeline.fit(times, dated)
        # Seconds since 1970 are exact to a quarter of a microsecond, an error that accumulates.
        step = (round(timeline.tick, 6) or timeline.tick) if dated else timeline.tick
        if timeline.monthly:
            since_start, until_end = days_from_month_ends(dates_of(times))
            month_end = bool(until_end.max() < since_start.min())
            return cls(last, step, round(step / MONTH), month_end, ALL_SLOTS)
        weekly = dated and step < WEEK and timeline.span > 2 * WEEK
        return cls(last, step, 0, False, _weekly_slots(times, step) if weekly else ALL_SLOTS)

    def moved_to(self, last: float) -> Self:
        """Return the schedule that continues from a later row."""
        last = max(last, self.last)
        steps = round((last - self.last) / self.step)
        slots = (self.slots - steps) % round(WEEK / self.step) if len(self.slots) else self.slots
        return replace(self, last=last, slots=slots)

    @property
    def around_the_clock(self) -> bool:
        """Whether rows occur at least hourly, throughout the week."""
        return self.step <= HOUR and len(self.slots) * self.step in (0, WEEK)

    def within(self, horizon: Any, dated: bool, n_series: int) -> Array:
        """Return the future times within `horizon`, which is a duration or a number of steps."""
        is_count = isinstance(horizon, Integral) or (dated and str(horizon).strip().isdigit())
        length = np.inf if is_count else duration(horizon, dated, option("horizon"))
        tolerance = 0.5 if self.months or self.days else 1e-6
        count = int(horizon) if is_count else int(min(length / self.step + tolerance, 1e18))
        if count < 1:
            raise InputError(f"{option('horizon', horizon)} does not reach the next row.")
        if count * n_series > MAX_ROWS:
            raise InputError(f"{option('horizon', horizon)} makes over {MAX_ROWS:,} rows.")
        t = self.next_times(count)
        if len(self.slots):
            t = t[t <= self.last + length + self.step / 2]
        if not len(t):
            raise InputError(f"{option('horizon', horizon)} does not reach the next row.")
        if dated and t[-1] >= LATEST:
            raise InputError(f"{option('horizon', horizon)} goes beyond the year 2999.")
        return t

    def next_times(self, count: int) -> Array:
        steps = np.arange(1, count + 1)
        if self.days:
            months, day = np.divmod(np.arange(count + len(self.days)), len(self.days))
            t = self._in_months(months, np.array(self.days)[day])
            return t[t > self.last][:count]
        if self.months:
            day_of_month = days_from_month_ends(dates_of(np.array([self.last])))[0]
            return self._in_months(
                steps * self.months, MONTH_END if self.month_end else day_of_month
            )
        if len(self.slots):
            per_week = round(WEEK / self.step)
            weeks, slot = np.divmod(steps - 1, len(self.slots))
            steps = weeks * per_week + np.sort((self.slots - 1) % per_week + 1)[slot]
        return self.last + steps * self.step

    def _in_months(self, months: Array, day_of_month: Array | int) -> Array:
        """Return this day of each of these months after the last row's, or else its last day."""
        day = dates_of(np.array([self.last]))
        first = day.astype("datetime64[M]") + months.astype("timedelta64[M]")
        first = first.astype(day.dtype)
        days = first.astype(int) + np.minimum(day_of_month, days_from_month_ends(first)[1])
        return days * DAY + self.last % DAY


def _weekly_slots(times: Array, step: float) -> Array:
    """Return `Schedule.slots`, such as the business hours."""
    steps, per_week = (times - times[-1]) / step, WEEK / step
    on_grid = np.mean(np.abs(steps - steps.round()) < 0.1) > 0.9
    if not on_grid or per_week % 1:
        return ALL_SLOTS
    week, slot = np.divmod(steps.round().astype(int) - 1, int(per_week))
    weeks = np.unique(week)[1:][-RECENT_WEEKS:]  # The first week may be incomplete.
    slots, counts = np.unique((slot[np.isin(week, weeks)] + 1) % int(per_week), return_counts=True)
    # If even the typical slot is often empty, rows are missing at random.
    systematic = np.median(counts) > 0.8 * len(weeks)
    return slots[counts > len(weeks) / 4] if systematic else ALL_SLOTS


def _at_latest_frequency(times: Array) -> Array:
    """Return the times since the last change of frequency, located by a CUSUM."""
    gaps = np.diff(times)
    if len(gaps) < 2 * RECENT_GAPS:
        return times
    same_gap = np.isclose(gaps, np.median(gaps[-RECENT_GAPS:]), rtol=0.11)
    if same_gap[-RECENT_GAPS:].mean() < 0.75 or same_gap.mean() > 0.5:
        return times
    return times[np.append(0, np.cumsum(same_gap - 0.5)).argmin() :]


def _days_of_month(times: Array) -> tuple[int, ...]:
    """Return the days of the month that have rows, if they are the same two to four each month."""
    dates = dates_of(times[-2 * RECENT_GAPS :])
    since_start, until_end = days_from_month_ends(dates)
    months = np.ptp(dates.astype("datetime64[M]").astype(int))
    days = np.unique(np.where(until_end == 0, MONTH_END, since_start))
    complete = len(np.unique(dates)) == len(dates) > 0.8 * months * len(days)
    few = 2 <= len(days) <= 4 and months >= 3 and len(dates) > 1.5 * (months + 1)
    return tuple(days.tolist()) if few and complete else ()


def as_column(times: Times, with_offset: bool = False) -> Any:
    """Return times as a table's column: numbers, or datetimes in their zone.

    With `with_offset`, times that have a UTC offset but no zone keep that offset.
    """
    if not times.dated:
        return times.wall if (times.wall % 1).any() else times.wall.astype(np.int64)
    zone: Any = times.zone
    if with_offset and not zone and times.offset is not None:
        zone = datetime.timezone(datetime.timedelta(seconds=times.offset[0]))
    seconds, fraction = np.divmod(times.elapsed if zone else times.wall, 1)
    micro = seconds.astype(np.int64) * 1_000_000 + (fraction * 1e6).round().astype(np.int64)
    timestamps = pd.DatetimeIndex(micro.astype("datetime64[us]"))
    return timestamps.tz_localize("UTC").tz_convert(zone) if zone else timestamps
