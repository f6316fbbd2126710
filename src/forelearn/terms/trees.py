"""Fitted oblivious trees: at each depth, all of a tree's nodes have the same split."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forelearn.rows import Array
from forelearn.terms.timeline import Points

BATCH_LOOKUPS = 100_000


@dataclass
class TreeInputs:
    """What the trees see: the features, the calendar, and what the components make of them."""

    imputed: Array
    """What replaces each feature's missing values."""
    rare: Array
    """The rank from which a feature's categories were seen only once, and infinity for a number.
    Those and the new ones count as one category, since their order means nothing."""
    periods: list[float]
    calendar: bool
    directions: Array
    """From the outputs to the few sums of them that are inputs."""
    totals: Array
    """From the fixed columns to their total effect, in those directions."""
    parts: Array
    """From the fixed columns to the effects of single categories."""

    def timeless(self, ids: int) -> int:
        """Return how many of the first inputs say nothing of the time."""
        return len(self.imputed) + 1 + self.parts.shape[1] + ids * self.directions.shape[1]

    def __call__(self, points: Points, columns: Array, effects: list[Array]) -> Array:
        """`effects` are those of the rows' ids."""
        own = [each @ self.directions for each in effects]
        X = np.where(
            np.isfinite(self.rare) & (points.X < 0), self.rare, np.minimum(points.X, self.rare)
        )
        inputs = [np.where(np.isnan(X), self.imputed, X), points.series, columns @ self.parts, *own]
        inputs += [sum(own, columns @ self.totals)]
        inputs += [(points.t / period).round(6) % 1 for period in self.periods]
        if self.calendar:
            inputs += [points.weekday, points.day_off]
        return np.column_stack(inputs).T.astype(np.float32, order="C")


@dataclass
class Trees:
    inputs: TreeInputs
    columns: Array
    thresholds: Array
    """Both (trees, depth)."""
    leaves: Array
    """(trees, 2 ** depth, outputs)."""

    def __call__(self, points: Points, columns: Array, effects: list[Array]) -> Array:
        inputs = self.inputs(points, columns, effects)
        trees, size, outputs = self.leaves.shape
        total = np.zeros((len(points), outputs))
        # Trees repeat the same few splits, so each is evaluated once.
        by_column, split = self._distinct_splits
        right = np.concatenate([inputs[k] > limits for k, limits in by_column]).view(np.uint8)
        batch_size = np.clip(BATCH_LOOKUPS // max(total.size, 1), 1, 2**16 // size)
        for start in range(0, trees, batch_size):
            batch = slice(start, start + batch_size)
            splits, leaves = split[batch], self._double_leaves[batch]
            leaf = np.zeros((len(splits), len(points)), np.uint8)
            for at_depth in splits.T:
                leaf += leaf
                leaf += right.take(at_depth, axis=0)
            flat = size * np.arange(len(leaves), dtype=np.uint16)[:, None] + leaf
            values = leaves.reshape(-1, outputs).take(flat, axis=0, mode="clip")
            total += values.sum(axis=0)
        return total

    @cached_property
    def _double_leaves(self) -> Array:
        return self.leaves.astype(float)

    @cached_property
    def _distinct_splits(self) -> tuple[list[tuple[int, Array]], Array]:
        """Return each column's distinct thresholds, and each split's position among them all."""
        pairs, which = np.unique(self.columns + 1j * self.thresholds, return_inverse=True)
        thresholds = pairs.imag.astype(self.thresholds.dtype)[:, None]
        return [(k, thresholds[pairs.real == k]) for k in np.unique(self.columns)], which
