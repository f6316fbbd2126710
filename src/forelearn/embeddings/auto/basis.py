"""The functions g(x) whose effect on the target may change with time, and the encoded target."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forelearn.glm import mean_and_spread, standardised
from forelearn.rows import Array

CONSTANT, LINEAR, PRODUCT, HINGE = range(4)
MAX_COLUMNS = 128
MAX_NONLINEAR = 24
"""So many columns get products and hinges."""
MAX_CLASSES = 16
KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)
"""As quantiles."""
CLIP = 4.0


@dataclass(frozen=True)
class Target:
    y: Array
    """Classes 0, 1, ... that all occur, or standardised values."""
    classify: bool

    @classmethod
    def of(cls, y: Array) -> Target:
        if y.dtype.kind == "f":
            return cls(standardised(y, *mean_and_spread(y)), classify=False)
        _, label, count = np.unique(y, return_inverse=True, return_counts=True)
        rank = np.argsort(np.argsort(-count, kind="stable"))
        return cls(np.minimum(rank, MAX_CLASSES - 1)[label], classify=True)

    @cached_property
    def columns(self) -> Array:
        """One-hot classes, or the one column of values."""
        return np.eye(self.y.max() + 1)[self.y] if self.classify else self.y[:, None]

    @property
    def dof(self) -> int:
        """The degrees of freedom of one term."""
        return int(self.y.max()) if self.classify else 1


@dataclass
class Basis:
    """1, the columns of X, and products and hinges of those most correlated with the target."""

    columns: Array
    centre: Array
    spread: Array
    knots: Array
    clip: float = CLIP

    @classmethod
    def fit(cls, X: Array, target: Target) -> Basis:
        mean, spread = mean_and_spread(X)
        scaled = standardised(X, mean, spread)
        correlation = np.sum((scaled.T @ target.columns) ** 2, axis=1)
        order = np.argsort(-correlation, kind="stable")
        columns = order[np.ptp(scaled, axis=0)[order] > 0][:MAX_COLUMNS]
        if not len(columns):
            return cls(columns, np.zeros(0), np.zeros(0), np.zeros((len(KNOTS), 0)))
        # Unlike the mean, the middle of the range does not move with the share of each cluster.
        middle = np.quantile(scaled[:, columns], [0.05, 0.95], axis=0).mean(axis=0)
        # The work grows with the products times the classes.
        nonlinear = MAX_NONLINEAR if target.dof <= 2 else MAX_NONLINEAR // 2
        knots = np.quantile((scaled[:, columns] - middle)[:, :nonlinear], KNOTS, axis=0)
        return cls(columns, mean[columns] + middle * spread[columns], spread[columns], knots)

    @property
    def kinds(self) -> Array:
        """The kind of each function."""
        nonlinear = self.knots.shape[1]
        sizes = [1, len(self.columns), nonlinear * (nonlinear + 1) // 2, self.knots.size]
        return np.repeat([CONSTANT, LINEAR, PRODUCT, HINGE], sizes)

    def __call__(self, X: Array) -> Array:
        linear = standardised(X[:, self.columns], self.centre, self.spread)
        linear = linear.clip(-self.clip, self.clip)
        nonlinear = linear[:, : self.knots.shape[1]]
        first, second = np.triu_indices(nonlinear.shape[1])
        products = nonlinear[:, first] * nonlinear[:, second]
        products = products.clip(-2 * self.clip, 2 * self.clip)
        hinges = [np.abs(nonlinear - knot) for knot in self.knots]
        return np.hstack([np.ones((len(X), 1)), linear, products, *hinges])
