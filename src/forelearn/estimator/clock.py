"""Converting times to the numeric t that a model takes: wall-clock time or elapsed time.

Human cycles follow the wall clock through daylight saving; tides and machines do not.
"""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from forelearn.embeddings.calendar import HOUR
from forelearn.errors import InputError
from forelearn.rows import Array
from forelearn.tables.columns import near_matches
from forelearn.tables.times import Times


@dataclass
class Clock:
    dated: bool
    form: str | None
    """The format in which times are parsed."""
    zone: str | None
    offsets: list[float]
    """The UTC offsets in the past, in seconds; none if its times had no zone."""
    wall: bool = True
    latest: float | None = None
    """The offset of the last row."""

    @classmethod
    def of(cls, times: Times, wall: bool) -> Self:
        offsets = [] if times.offset is None else np.unique(times.offset).tolist()
        return cls(times.dated, times.form, times.zone, offsets, wall).after(times)

    def after(self, times: Times) -> Self:
        """Return the clock with the UTC offset of the latest of these times."""
        if times.offset is None or not self.offsets:
            return self
        latest = float(self.aligned(times).offset[times.elapsed.argmax()])  # type: ignore[index]
        return replace(self, offsets=sorted({*self.offsets, latest}), latest=latest)

    def read(self, times: Times) -> Array:
        """Return the model's t."""
        times = self.aligned(times)
        return times.wall if self.wall else times.elapsed

    def aligned(self, times: Times) -> Times:
        """Return the same instants in the time zone, or the UTC offsets, of the training data."""
        if times.dated != self.dated:
            given, fitted = ("dates", "numbers") if times.dated else ("numbers", "dates")
            raise InputError(
                f"Column {times.name!r} holds {given}, but the model was fitted on {fitted}."
            )
        if self.zone and times.zone != self.zone:
            times = times.in_zone(self.zone)
        elif not self.zone:
            times = self._on_known_offsets(times)
        return times

    def times(self, t: Array, name: str) -> Times:
        """Return the times that `read` turns into `t`."""
        if not self.offsets:
            return Times(name, t, self.dated)
        if self.wall and self.zone:
            return Times(name, t, True).in_zone(self.zone)
        offset = np.full(len(t), self._latest_offset)
        times = Times(name, t if self.wall else t + offset, True, offset)
        return times.in_zone(self.zone) if self.zone else times

    @property
    def _latest_offset(self) -> float:
        return self.offsets[0] if self.latest is None else self.latest

    def _on_known_offsets(self, times: Times) -> Times:
        """Without a zone's rules, only the offsets that the past showed can be relied on."""
        if not self.offsets and times.offset is None:
            return times
        if times.offset is None and self.wall:
            return replace(times, offset=np.full(len(times.wall), self._latest_offset))
        if times.offset is not None and self.offsets:
            # Daylight saving moves a place's offset by at most an hour.
            lowest, highest = self.offsets[-1] - HOUR, self.offsets[0] + HOUR
            local = (times.offset >= lowest) & (times.offset <= highest)
            if not self.wall or local.all():
                return times
        if len(self.offsets) == 1:
            offset = np.full(len(times.wall), self.offsets[0])
            wall = times.wall if times.offset is None else times.elapsed + offset
            return replace(times, wall=wall, offset=offset)
        raise InputError(
            f"The UTC offsets of column {times.name!r} are not like those that the model was "
            "fitted on. Write the times as they were written then, or fit with a time zone."
        )


def time_columns(frame: pd.DataFrame, time: Any, order: list[Any] | None = None) -> list[Any]:
    """Return the columns that `time` gives by name, or by position in `order` or the frame."""
    columns = []
    for name in time if isinstance(time, list | tuple) else [time]:
        if name in frame.columns:
            columns.append(name)
        elif isinstance(name, Integral) and -frame.shape[1] <= int(name) < frame.shape[1]:
            columns.append((order or frame.columns)[int(name)])
        elif name is not None and name in frame.index.names:
            raise InputError(f"The time {name!r} is X's index, not a column: use X.reset_index().")
        elif isinstance(frame.columns, pd.RangeIndex):
            raise InputError(
                f"X has no time column {name!r}. Its {frame.shape[1]} columns have no names, "
                "so pass a DataFrame or give the time's position, as in time=0."
            )
        else:
            raise InputError(f"X has no time column {name!r}. {near_matches(name, frame.columns)}")
    if not columns:
        raise InputError("time must name a column of X.")
    return columns
