"""Time counted in the data's own step, so that nothing depends on its origin or unit."""

from dataclasses import dataclass

import numpy as np

from forelearn.embeddings.calendar import DAY, WEEK, YEAR
from forelearn.rows import Array


@dataclass
class Ticks:
    origin: float
    length: float
    regular: bool
    """Whether the times lie on a grid of ticks, perhaps with gaps and a little jitter."""
    natural: tuple[float, ...]
    """The day, the week and the year in ticks, if t is a wall clock."""

    @classmethod
    def fit(cls, times: Array, clock: bool) -> "Ticks":
        """Find the tick of distinct, sorted times."""
        gaps = np.diff(times)
        step = np.median(gaps[gaps < 1.5 * np.quantile(gaps, 0.1, method="lower")])
        steps = np.round(gaps / step)
        on_grid = (np.abs(gaps / step - steps) < 0.1) & (steps > 0)
        regular = bool(on_grid.mean() >= 0.9)
        # The error in `step` could miscount a long gap, so those do not refine it.
        counted = on_grid & (steps <= 100)
        length = gaps[counted].sum() / steps[counted].sum() if regular else np.median(gaps) / 4
        if regular and np.isclose(length, step, rtol=1e-3) and np.mean(gaps == step) > 0.5:
            length = step if step == round(step) else length
        natural = tuple(float(unit / length) for unit in (DAY, WEEK, YEAR) if clock)
        return cls(float(times[0]), float(length), regular, natural)

    def count(self, t: Array) -> Array:
        ticks = (np.asarray(t, dtype=np.float64) - self.origin) / self.length
        if not self.regular:
            return ticks
        # Without rounding noise and jitter, equal phases are equal numbers.
        whole = np.round(ticks)
        return np.where(np.abs(ticks - whole) < 0.1, whole, ticks)
