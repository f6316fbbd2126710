"""The Gaussian process over time, and each series' own terms. Time is in spans of the past."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from forelearn.rows import Array
from forelearn.storage.format_2.points import Effects, Points, Term


@dataclass
class Walk:
    """A random walk's generalised covariance. Only fitting used `expected` and `doubt`."""

    name: ClassVar[str] = "level"
    expected: float
    doubt: float

    def covariance(self, s: Array, t: Array) -> Array:
        return -np.abs(s[:, None] - t) / 2


@dataclass
class Excursion(Walk):
    """An Ornstein-Uhlenbeck kernel."""

    memory: float
    """The length scale."""

    def covariance(self, s: Array, t: Array) -> Array:
        return np.exp(-np.abs(s[:, None] - t) / self.memory)


@dataclass
class Slope(Excursion):
    """An integrated Ornstein-Uhlenbeck kernel: a damped trend."""

    name = "trend"

    def covariance(self, s: Array, t: Array) -> Array:
        lag, unit = np.abs(s[:, None] - t) / self.memory, 1 / self.memory
        return -(lag + np.expm1(-lag)) / (unit + np.expm1(-unit)) / 2


@dataclass
class Growth(Slope):
    """A damped trend in logarithmically warped time."""

    rate: float

    def covariance(self, s: Array, t: Array) -> Array:
        s, t = (np.log1p(self.rate * u.clip(-1)) / -np.log1p(-self.rate) for u in (s, t))
        return super().covariance(s, t)


@dataclass
class Season(Excursion):
    """A quasi-periodic kernel."""

    name = "year"
    period: float
    sharp: bool

    def covariance(self, s: Array, t: Array) -> Array:
        mean = self._shape(np.arange(96) / 96).mean()
        shape = self._shape((s[:, None] - t) / self.period)
        return (shape - mean) / (1 - mean) * super().covariance(s, t)

    def _shape(self, phase: Array) -> Array:
        sine = np.sin(np.pi * phase)
        return np.exp(-np.abs(sine) / 0.15 if self.sharp else -2 * sine**2)


@dataclass
class GaussianProcess(Term):
    motions: list[Walk]
    """The kernels."""
    variances: Array
    centres: Array
    weights: Array
    heights: Array
    """Each series' intercept."""
    doubts: Array
    """Each series' predictive variance at the `horizons`."""
    horizons: Array
    unseen: float
    """The predictive variance of a new series."""
    step: float
    """The mean is computed this far apart, and interpolated."""
    reach: float = np.inf

    def effects(self, points: Points) -> Effects:
        series, known = _series(points, len(self.heights))
        below, fraction = np.divmod(points.horizon / self.step + 1e-6, 1)
        grid, position = np.unique(np.append(below, below + 1), return_inverse=True)
        low, high = position.reshape(2, -1)
        present, row = np.unique(series, return_inverse=True)
        effects = {"level": np.where(known, self.heights[series], np.median(self.heights))}
        for variance, kernel in zip(self.variances, self.motions, strict=True):
            trend = kernel.name == "trend"
            times = np.append((grid * self.step).clip(max=self.reach if trend else np.inf), 0)
            parts = np.array_split(times, len(times) // 100 + 1)
            weights = variance * self.weights[present].T
            path = np.vstack([kernel.covariance(part, self.centres) @ weights for part in parts])
            effect = known * (path[low, row] * (1 - fraction) + path[high, row] * fraction)
            # The trend is measured from the end of the past, where its value joins the level.
            offset = known * path[-1, row] if trend else 0
            effects["level"] = effects["level"] + offset
            effects[kernel.name] = effects.get(kernel.name, 0) + effect - offset
        return effects

    def variance(self, points: Points) -> Array:
        series, known = _series(points, len(self.heights))
        position = np.interp(points.horizon, self.horizons, np.arange(len(self.horizons)))
        low = np.minimum(position.astype(int), len(self.horizons) - 2)
        before, after = self.doubts[series, low], self.doubts[series, low + 1]
        return np.where(known, before + (after - before) * (position - low), self.unseen)


@dataclass
class Shocks(Term):
    """Level shifts at the `edges`, and a transient that decays after the past."""

    edges: Array
    heights: Array
    passing: Array

    def effects(self, points: Points) -> Effects:
        series, known = _series(points, len(self.heights))
        amount, memory = self.passing[series].T
        offset = self.heights[series, np.searchsorted(self.edges, points.horizon)]
        return {"shocks": known * (offset + amount * np.expm1(-points.horizon.clip(0) / memory))}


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
    """Return each row's index in arrays that all series may share, and whether it has one."""
    series = points.series if count > 1 else np.zeros_like(points.series)
    return np.maximum(series, 0), series >= 0
