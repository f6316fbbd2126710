"""The rows that come after the past, for a forecast that makes its own."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from forelearn.embeddings.calendar import DAY, HOUR, MONTH, WEEK
from forelearn.errors import InputError, option
from forelearn.rows import Array
from forelearn.tables.times import Times, duration
from forelearn.terms.timeline import Timeline, dates_of, days_from_month_ends

MOST_ROWS = 5_000_000


@dataclass
class Schedule:
    """When rows come: at a steady pace, but not at times of the week that the past never had."""

    last: float
    step: float
    months: int
    """The step in whole months, or 0."""
    month_end: bool
    slots: Array
    """The steps of the week that have rows, counted from the last row; none if all do."""

    @classmethod
    def of(cls, t: Array, dated: bool) -> Self:
        times, nothing = np.unique(t).astype(float), np.zeros(0, dtype=int)
        timeline = Timeline.fit(times, dated)
        last, step = float(times[-1]), timeline.tick
        if timeline.monthly:
            since, until = days_from_month_ends(dates_of(times))
            return cls(last, step, round(step / MONTH), bool(until.max() < since.min()), nothing)
        steps, per_week = (times - last) / step, WEEK / step
        regular = np.mean(np.abs(steps - steps.round()) < 0.1) > 0.9
        if not (dated and regular and per_week % 1 == 0 and timeline.span > 2 * WEEK):
            return cls(last, step, 0, False, nothing)
        slots, counts = np.unique(steps.round().astype(int) % int(per_week), return_counts=True)
        # Where the times that do occur are often missed too, the gaps are chance.
        usual = np.median(counts) > 0.8 * (timeline.span // WEEK)
        return cls(last, step, 0, False, slots if usual else nothing)

    @property
    def round_the_clock(self) -> bool:
        return self.step <= HOUR and len(self.slots) * self.step in (0, WEEK)

    def after(self, horizon: Any, dated: bool, series: int) -> Array:
        """Return the times within a length of time, or so many of them."""
        counted = isinstance(horizon, Integral) or (dated and str(horizon).strip().isdigit())
        reach = np.inf if counted else duration(horizon, dated, option("horizon"))
        count = int(horizon) if counted else int(reach / self.step + (0.5 if self.months else 1e-6))
        if count < 1:
            raise InputError(f"{option('horizon', horizon)} does not reach the next row.")
        if count * series > MOST_ROWS:
            raise InputError(f"{option('horizon', horizon)} makes over {MOST_ROWS:,} rows.")
        steps = np.arange(1, count + 1)
        if self.months:
            return self._months_after(steps * self.months)
        if len(self.slots):
            per_week = round(WEEK / self.step)
            weeks, slot = np.divmod(steps, len(self.slots))
            steps = weeks * per_week + self.slots[slot]
            steps = steps if counted else steps[steps <= count]
        return self.last + steps * self.step

    def _months_after(self, months: Array) -> Array:
        day = dates_of(np.array([self.last]))
        first = day.astype("datetime64[M]") + months.astype("timedelta64[M]")
        since = 31 if self.month_end else days_from_month_ends(day)[0]
        first = first.astype(day.dtype)
        days = first.astype(int) + np.minimum(since, days_from_month_ends(first)[1])
        return days * DAY + self.last % DAY


def as_column(times: Times) -> Any:
    """Return times as a user would hold them: numbers, or datetimes in their zone."""
    if not times.dated:
        return times.wall if (times.wall % 1).any() else times.wall.astype(np.int64)
    micro = (times.elapsed if times.zone else times.wall) * 1e6
    stamps = pd.DatetimeIndex(micro.round().astype(np.int64).astype("datetime64[us]"))
    return stamps.tz_localize("UTC").tz_convert(times.zone) if times.zone else stamps
