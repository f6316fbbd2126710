"""Bases in the features: lines, splines and indicators."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forelearn.glm import mean_and_spread, standardised
from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.components.base import Basis
from forelearn.terms.timeline import Points, positions


@dataclass
class Linear(Basis):
    """Standardised columns. A missing value counts as the mean."""

    columns: Array
    mean: Array
    std: Array
    low: Array
    high: Array

    @classmethod
    def fit(cls, X: Array, columns: Array) -> Self:
        mean, std = mean_and_spread(X[:, columns])
        scaled = standardised(X[:, columns], mean, std)
        # A column with outliers in the past will have worse ones, so it is winsorised.
        heavy_tailed = np.abs(scaled).max(axis=0) > priors.WINSORISE_FROM
        ends = np.array([scaled.min(axis=0), scaled.max(axis=0)])
        inner = np.quantile(scaled, [0.002, 0.998], axis=0)
        low, high = np.where(
            heavy_tailed, np.where(inner[0] < inner[1], inner, ends), [[-np.inf], [np.inf]]
        )
        return cls(columns, mean, std, low, high)

    def __call__(self, points: Points) -> Array:
        scaled = standardised(points.X[:, self.columns], self.mean, self.std)
        return scaled.clip(self.low, self.high)


@dataclass
class Spline(Basis):
    """A linear spline whose values at the knots are a random walk. It is flat beyond them."""

    column: int
    knots: Array
    mean: Array

    @classmethod
    def fit(cls, points: Points, column: int) -> Self:
        values = points.X[:, column]
        levels = np.linspace(0.005, 0.995, 9)
        knots = np.unique(np.quantile(values[~np.isnan(values)], levels, method="nearest"))
        spline = cls(column, knots.astype(float), np.zeros(len(knots) - 1))
        spline.mean = spline(points).sum(axis=0) / np.sum(~np.isnan(values))
        return spline

    def __call__(self, points: Points) -> Array:
        x = points.X[:, self.column].astype(float)
        ramps = ((x - self.knots[:-1, None]) / np.diff(self.knots)[:, None]).clip(0, 1)
        ramps -= self.mean[:, None]
        ramps[:, np.isnan(x)] = 0
        return ramps.T


@dataclass
class OneHot(Basis):
    """Indicators less their means, so that an unseen value, which sets none, is average."""

    column: int
    values: Array
    """Sorted. NaN stands for a missing value."""
    mean: Array

    @classmethod
    def fit(cls, X: Array, column: int, values: Array) -> Self:
        counts = np.bincount(positions(values, X[:, column]) + 1, minlength=len(values) + 1)
        return cls(column, values, counts[1:] / len(X))

    def __call__(self, points: Points) -> Array:
        place = positions(self.values, points.X[:, self.column])
        return ((place == np.arange(len(self.values))[:, None]) - self.mean[:, None]).T


@dataclass
class NotMissing(Basis):
    """The centred indicator that a value is not missing."""

    column: int
    mean: float

    def __call__(self, points: Points) -> Array:
        return ~np.isnan(points.X[:, [self.column]]) - self.mean
