"""The rows of a forecast: each series at each future time."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from forelearn.errors import InputError
from forelearn.estimator.frozen import Frozen
from forelearn.tables.times import Times

ParsedRows = tuple[pd.DataFrame, Times]
"""Features and times."""


@dataclass
class Future:
    times: Times
    adjacent: Times
    """The time before the first of `times`, and the one after the last."""
    series: pd.DataFrame
    """A row for each series, with its identifiers and its static features."""
    with_offset: bool
    """Whether times are written with their UTC offset."""

    @classmethod
    def of(cls, model: Frozen, horizon: Any) -> Future:
        schedule, clock = model.schedule_, model.clock_
        if schedule is None:
            raise InputError("This model does not know the frequency of its rows. Fit it again.")
        series = model.panel_.table if model.panel_ else pd.DataFrame(index=[0])
        for name, values in model.static_.items():
            series[name] = values
        steps = len(schedule.within(horizon, clock.dated, len(series)))
        t = np.append(schedule.last, schedule.next_times(steps + 1))
        if clock.wall and clock.zone and schedule.around_the_clock:
            # These rows are evenly spaced in elapsed time, even when the clocks change.
            t = t - clock.times(t[:1], "").offset
            clock = replace(clock, wall=False)
        time = model.time_columns
        times = clock.times(t, time[0] if len(time) == 1 else "time")
        return cls(times[1:-1], times[np.array([0, -1])], series, with_offset=not clock.wall)

    def rows(self) -> ParsedRows:
        series, step = np.divmod(np.arange(len(self.series) * len(self)), len(self))
        return self.series.iloc[series].reset_index(drop=True), self.times[step]

    def __len__(self) -> int:
        return len(self.times.wall)
