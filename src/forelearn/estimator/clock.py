"""The one number that a model takes as time.

People's cycles follow the wall clock through daylight saving; tides and machines do not.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from forelearn.embeddings.calendar import DAY, HOUR, WEEK
from forelearn.embeddings.periods import Periods
from forelearn.errors import InputError
from forelearn.fitting import Method
from forelearn.learners.gbt import BoostedTrees
from forelearn.rows import Array, Rows
from forelearn.tables.times import Times

MOST_ROWS_COMPARED = 20_000
CLEARLY_BETTER = 0.98


@dataclass
class Clock:
    dated: bool
    form: str | None
    zone: str | None
    offsets: list[float]
    """The UTC offsets in the past, in seconds; none if its times had no zone."""
    wall: bool = True

    @classmethod
    def of(cls, times: Times, wall: bool) -> Self:
        offsets = [] if times.offset is None else np.unique(times.offset).tolist()
        return cls(times.dated, times.form, times.zone, offsets, wall)

    def read(self, times: Times) -> Array:
        if times.dated != self.dated:
            kinds = ("numbers", "dates")
            raise InputError(
                f"Column {times.name!r} holds {kinds[times.dated]}, "
                f"but the model was fitted on {kinds[self.dated]}."
            )
        if self.zone and times.zone != self.zone:
            times = times.in_zone(self.zone)
        elif not self.zone:
            times = self._on_known_offsets(times)
        return times.wall if self.wall else times.elapsed

    def _on_known_offsets(self, times: Times) -> Times:
        """Without a zone's rules, only the offsets that the past showed can be relied on."""
        if times.offset is None:
            if self.wall or not self.offsets:
                return times
        elif self.offsets:
            local = (times.offset >= self.offsets[-1] - HOUR) & (
                times.offset <= self.offsets[0] + HOUR
            )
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


def follows_elapsed_time(rows: Rows, elapsed: Array, periods: Sequence[float]) -> bool:
    """Say whether cycles that were found on the wall clock `rows.t` ignore daylight saving."""
    if not np.ptp(rows.t - elapsed):
        # The past shows no change of clocks, so only the periods' lengths can tell.
        return not any(np.isclose(period, [DAY, WEEK]).any() for period in periods)
    sample = slice(None, None, 1 + len(rows) // MOST_ROWS_COMPARED)
    wall_loss, elapsed_loss = (
        _fitted_loss(replace(rows, t=t)[sample], periods) for t in (rows.t, elapsed)
    )
    return elapsed_loss < CLEARLY_BETTER * wall_loss


def _fitted_loss(rows: Rows, periods: Sequence[float]) -> float:
    """Both clocks get the same small model, so their training losses can be compared."""
    rows = rows[np.argsort(rows.t, kind="stable")]
    trees = BoostedTrees(trees=40, depth=5, rate=0.3, method="hist", min_child_weight=1)
    output = Method(Periods(periods=tuple(periods)), trees).fit(rows).predict(rows.X, rows.t)
    truth = np.eye(rows.n_classes)[rows.y] if rows.n_classes else rows.y
    return float(np.mean((output - truth) ** 2))
