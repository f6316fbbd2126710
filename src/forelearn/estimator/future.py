"""The rows of a forecast."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from forelearn.errors import InputError
from forelearn.estimator.ahead import Schedule
from forelearn.estimator.frozen import Frozen
from forelearn.rows import Array
from forelearn.tables.times import Times

Known = tuple[pd.DataFrame, Times]


@dataclass
class Future:
    """Each series has a row at each of the times."""

    times: Times
    following: Times
    """The time before the first of them, and the one after the last."""
    series: pd.DataFrame
    """The columns that have one value in each series."""
    labelled: bool

    @classmethod
    def of(cls, model: Frozen, horizon: Any) -> Future:
        schedule, clock = model.schedule_, model.clock_
        if schedule is None:
            raise InputError("This model does not know the pace of its rows. Fit it again.")
        series = model.panel_.table if model.panel_ else pd.DataFrame(index=[0])
        for name, values in model.static_.items():
            series[name] = values
        t = _around(schedule, len(schedule.after(horizon, clock.dated, len(series))))
        if clock.wall and clock.zone and schedule.round_the_clock:
            # Such rows go on through the hour that daylight saving repeats, and skip no other.
            t = t - clock.times(t[:1], "").offset
            clock = replace(clock, wall=False)
        time = model.time_columns
        times = clock.times(t, time[0] if len(time) == 1 else "time")
        return cls(times[1:-1], times[np.array([0, -1])], series, labelled=not clock.wall)

    def rows(self) -> Known:
        series, step = np.divmod(np.arange(len(self.series) * len(self)), len(self))
        return self.series.iloc[series].reset_index(drop=True), self.times[step]

    def __len__(self) -> int:
        return len(self.times.wall)


def _around(schedule: Schedule, count: int) -> Array:
    return np.append(schedule.last, schedule.first(count + 1))
