"""The slow terms, fitted.

Arrays have a row for each series, or one row that all share. Time is in units of the past's span,
and is 0 at its end.
"""

from dataclasses import dataclass

import numpy as np

from forelearn.rows import Array
from forelearn.terms.base import Term
from forelearn.terms.motions import Motion
from forelearn.terms.timeline import Points

HORIZONS = np.append(0, np.geomspace(1e-5, 100, 57))


@dataclass
class Slow(Term):
    motions: list[Motion]
    variances: Array
    centres: Array
    weights: Array
    heights: Array
    doubts: Array
    """The variance of the sum at each of the `horizons`."""
    horizons: Array
    unseen: float
    """The variance for a series that the past did not hold."""
    step: float
    """The motions are computed this far apart, and joined by straight lines."""
    reach: float = np.inf
    """The trend is carried this far, and then held."""

    def between(self, s: Array, t: Array) -> Array:
        parts = (v * m.between(s, t) for v, m in zip(self.variances, self.motions, strict=True))
        return sum(parts, np.zeros((len(s), len(t))))

    def effects(self, points: Points) -> dict[str, Array]:
        when, series, known = _locate(points, len(self.heights))
        below, share = np.divmod(when / self.step + 1e-6, 1)
        grid, place = np.unique(np.append(below, below + 1), return_inverse=True)
        low, high = place.reshape(2, -1)
        present, row = np.unique(series, return_inverse=True)
        effects = {"level": np.where(known, self.heights[series], np.median(self.heights))}
        for name in dict.fromkeys(motion.name for motion in self.motions):
            reach = self.reach if name == "trend" else np.inf
            path = self._path(name, np.append((grid * self.step).clip(max=reach), 0), present)
            effect = known * (path[low, row] * (1 - share) + path[high, row] * share)
            if name == "trend":  # Its height is arbitrary, so count it from the end of the past.
                effects["level"] = effects["level"] + known * path[-1, row]
                effect -= known * path[-1, row]
            effects[name] = effects.get(name, 0) + effect
        return effects

    def doubt(self, points: Points) -> Array:
        when, series, known = _locate(points, len(self.heights))
        place = np.interp(when, self.horizons, np.arange(len(self.horizons)))
        low = np.minimum(place.astype(int), len(self.horizons) - 2)
        before, after = self.doubts[series, low], self.doubts[series, low + 1]
        return np.where(known, before + (after - before) * (place - low), self.unseen)

    def _path(self, name: str, times: Array, series: Array) -> Array:
        weights = self.weights[series].T
        return sum(
            (
                variance * motion.path(times, self.centres, weights)
                for variance, motion in zip(self.variances, self.motions, strict=True)
                if motion.name == name
            ),
            np.zeros((len(times), len(series))),
        )


@dataclass
class Shocks(Term):
    """Steps, and stretches that stood apart and then ended."""

    edges: Array
    heights: Array
    """Between the edges."""
    passing: Array
    """How much of the last step is expected to pass, and how soon."""

    def effects(self, points: Points) -> dict[str, Array]:
        when, series, known = _locate(points, len(self.heights))
        amount, memory = self.passing[series].T
        passed = amount * -np.expm1(-np.maximum(when, 0) / memory)
        height = self.heights[series, np.searchsorted(self.edges, when)]
        return {"shocks": known * (height - passed)}


def _locate(points: Points, count: int) -> tuple[Array, Array, Array]:
    """Return each row's time, its row in the arrays, and whether its series is known."""
    series, timeline = points.series * (count > 1), points.timeline
    return (points.t - timeline.end) / timeline.span, np.maximum(series, 0), series >= 0
