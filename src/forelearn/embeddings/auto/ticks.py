"""Time counted in the data's own step, so that nothing depends on its origin or unit."""

from dataclasses import dataclass

import numpy as np

from forelearn.embeddings.calendar import CALENDAR
from forelearn.rows import Array

JITTER = 0.1
TICKS_PER_GAP = 8
RESOLUTION = 0.3
"""Two periods differ if their phases drift apart by so many cycles during the past."""


@dataclass
class Ticks:
    origin: float
    length: float
    regular: bool
    """Whether the times lie on a grid of ticks, perhaps with gaps and a little jitter."""
    natural: tuple[float, ...]
    """The day, the week, the month and the year in ticks, if t is a wall clock."""
    jitter: float = JITTER

    @classmethod
    def fit(cls, times: Array, clock: bool) -> Ticks:
        """Find the tick of distinct, sorted times."""
        gaps = np.diff(times)
        # The shortest gap is the step of a sparse grid, but a stray time can make it too short.
        decile = np.quantile(gaps, 0.1, method="lower")
        step = _grid_step(gaps, decile) or _grid_step(gaps, gaps.min())
        length, regular = step or np.median(gaps) / TICKS_PER_GAP, step is not None
        natural = tuple(float(unit / length) for unit in CALENDAR) if clock else ()
        return cls(float(times[0]), float(length), regular, natural)

    def is_natural(self, period: float, span: float) -> bool:
        """Say whether a period cannot be told from one of the calendar's in `span` ticks."""
        if self.natural and period < self.natural[2]:
            # The seasons modulate a day or a week, so its phase holds for only half a year.
            span = min(span, self.natural[-1] / 2)
        return any(abs(span / period - span / unit) < RESOLUTION for unit in self.natural)

    def count(self, t: Array) -> Array:
        """Return the times in ticks since the origin."""
        ticks = (np.asarray(t, dtype=np.float64) - self.origin) / self.length
        if not self.regular:
            return ticks
        # Without rounding noise and jitter, equal phases are equal numbers.
        whole = np.round(ticks)
        return np.where(np.abs(ticks - whole) < self.jitter, whole, ticks)


def _grid_step(gaps: Array, short: float) -> float | None:
    """Return the step near `short` of which nearly all gaps are multiples, if there is one."""
    step = np.median(gaps[(gaps > short / 1.5) & (gaps < 1.5 * short)])
    steps = np.round(gaps / step)
    on_grid = (np.abs(gaps / step - steps) < JITTER) & (steps > 0)
    # The error in `step` could miscount a long gap, so those do not refine it.
    counted = on_grid & (steps <= 100)
    if on_grid.mean() < 0.9 or not counted.any():
        return None
    mean = gaps[counted].sum() / steps[counted].sum()
    return float(step if step.is_integer() and np.isclose(mean, step, rtol=1e-3) else mean)
