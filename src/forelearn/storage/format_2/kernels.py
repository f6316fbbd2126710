"""The Gaussian process over time, and each series' own terms. Time is in spans of the past."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from forelearn.rows import Array
from forelearn.storage.format_2.points import Effects, Points, Term


@dataclass
class Walk:
    name: ClassVar[str] = "level"
    expected: float
    doubt: float

    def between(self, s: Array, t: Array) -> Array:
        return -np.abs(s[:, None] - t) / 2


@dataclass
class Excursion(Walk):
    memory: float

    def between(self, s: Array, t: Array) -> Array:
        return np.exp(-np.abs(s[:, None] - t) / self.memory)


@dataclass
class Slope(Excursion):
    name = "trend"

    def between(self, s: Array, t: Array) -> Array:
        lag, unit = np.abs(s[:, None] - t) / self.memory, 1 / self.memory
        return -(lag + np.expm1(-lag)) / (unit + np.expm1(-unit)) / 2


@dataclass
class Growth(Slope):
    rate: float

    def between(self, s: Array, t: Array) -> Array:
        s, t = (np.log1p(self.rate * u.clip(-1)) / -np.log1p(-self.rate) for u in (s, t))
        return super().between(s, t)


@dataclass
class Season(Excursion):
    name = "year"
    period: float
    sharp: bool

    def between(self, s: Array, t: Array) -> Array:
        mean = self._shape(np.arange(96) / 96).mean()
        shape = self._shape((s[:, None] - t) / self.period)
        return (shape - mean) / (1 - mean) * super().between(s, t)

    def _shape(self, turns: Array) -> Array:
        sine = np.sin(np.pi * turns)
        return np.exp(-np.abs(sine) / 0.15 if self.sharp else -2 * sine**2)


@dataclass
class GaussianProcess(Term):
    motions: list[Walk]
    variances: Array
    centres: Array
    weights: Array
    heights: Array
    doubts: Array
    """Each series' predictive variance at the `horizons`."""
    horizons: Array
    unseen: float
    step: float
    """The mean is computed this far apart, and interpolated."""
    reach: float = np.inf

    def effects(self, points: Points) -> Effects:
        series, known = _series(points, len(self.heights))
        below, share = np.divmod(points.ahead / self.step + 1e-6, 1)
        grid, place = np.unique(np.append(below, below + 1), return_inverse=True)
        low, high = place.reshape(2, -1)
        present, row = np.unique(series, return_inverse=True)
        effects = {"level": np.where(known, self.heights[series], np.median(self.heights))}
        for variance, kernel in zip(self.variances, self.motions, strict=True):
            trend = kernel.name == "trend"
            times = np.append((grid * self.step).clip(max=self.reach if trend else np.inf), 0)
            parts = np.array_split(times, len(times) // 100 + 1)
            weights = variance * self.weights[present].T
            path = np.vstack([kernel.between(part, self.centres) @ weights for part in parts])
            effect = known * (path[low, row] * (1 - share) + path[high, row] * share)
            height = trend * known * path[-1, row]  # The trend counts from the end of the past.
            effects["level"] = effects["level"] + height
            effects[kernel.name] = effects.get(kernel.name, 0) + effect - height
        return effects

    def variance(self, points: Points) -> Array:
        series, known = _series(points, len(self.heights))
        place = np.interp(points.ahead, self.horizons, np.arange(len(self.horizons)))
        low = np.minimum(place.astype(int), len(self.horizons) - 2)
        before, after = self.doubts[series, low], self.doubts[series, low + 1]
        return np.where(known, before + (after - before) * (place - low), self.unseen)


@dataclass
class Shocks(Term):
    edges: Array
    heights: Array
    passing: Array

    def effects(self, points: Points) -> Effects:
        series, known = _series(points, len(self.heights))
        amount, memory = self.passing[series].T
        height = self.heights[series, np.searchsorted(self.edges, points.ahead)]
        return {"shocks": known * (height + amount * np.expm1(-points.ahead.clip(0) / memory))}


@dataclass
class SeriesSeasons(Term):
    name: str
    period: float
    table: Array

    def effects(self, points: Points) -> Effects:
        parts = self.table.shape[1]
        part = ((points.t / self.period * parts).round(6) // 1).astype(int) % parts
        return {self.name: (points.series >= 0) * self.table[points.series, part]}


def _series(points: Points, count: int) -> tuple[Array, Array]:
    """Return each row's place in arrays that may have one row for all, and whether it has one."""
    series = points.series * (count > 1)
    return np.maximum(series, 0), series >= 0
