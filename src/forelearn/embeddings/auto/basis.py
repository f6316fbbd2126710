"""The functions g(x) whose effect on the label may change with time, and the label as numbers."""

from dataclasses import dataclass

import numpy as np

from forelearn.glm import mean_and_spread, standardised
from forelearn.rows import Array

CONSTANT, LINEAR, PRODUCT, HINGE = range(4)
MOST_COLUMNS = 128
MOST_CURVED = 24
MOST_CLASSES = 16
KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)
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
        return cls(np.minimum(rank, MOST_CLASSES - 1)[label], classify=True)

    @property
    def columns(self) -> Array:
        return np.eye(self.y.max() + 1)[self.y] if self.classify else self.y[:, None]

    @property
    def freedom(self) -> int:
        return int(self.y.max()) if self.classify else 1


@dataclass
class Basis:
    """1, the columns of X, and products and hinges of those most related to the label."""

    columns: Array
    centre: Array
    spread: Array
    knots: Array
    clip: float = CLIP

    @classmethod
    def fit(cls, X: Array, target: Target) -> Basis:
        mean, spread = mean_and_spread(X)
        scaled = standardised(X, mean, spread)
        relevance = np.sum((scaled.T @ target.columns) ** 2, axis=1)
        order = np.argsort(-relevance, kind="stable")
        columns = order[np.ptp(scaled, axis=0)[order] > 0][:MOST_COLUMNS]
        # Unlike the mean, the middle of the range does not move with the share of each cluster.
        middle = np.quantile(scaled[:, columns], [0.05, 0.95], axis=0).mean(axis=0)
        # The work grows with the products times the classes.
        curved = MOST_CURVED if target.freedom <= 2 else MOST_CURVED // 2
        knots = np.quantile((scaled[:, columns] - middle)[:, :curved], KNOTS, axis=0)
        return cls(columns, mean[columns] + middle * spread[columns], spread[columns], knots)

    @property
    def kinds(self) -> Array:
        curved = self.knots.shape[1]
        sizes = [1, len(self.columns), curved * (curved + 1) // 2, self.knots.size]
        return np.repeat([CONSTANT, LINEAR, PRODUCT, HINGE], sizes)

    def __call__(self, X: Array) -> Array:
        linear = standardised(X[:, self.columns], self.centre, self.spread)
        linear = linear.clip(-self.clip, self.clip)
        curved = linear[:, : self.knots.shape[1]]
        left, right = np.triu_indices(curved.shape[1])
        products = (curved[:, left] * curved[:, right]).clip(-2 * self.clip, 2 * self.clip)
        hinges = [np.abs(curved - knot) for knot in self.knots]
        return np.hstack([np.ones((len(X), 1)), linear, products, *hinges])
