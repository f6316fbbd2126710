"""Fitted oblivious trees: at each depth, all of a tree's nodes ask the same question."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forelearn.rows import Array
from forelearn.terms.timeline import Points

LOOKUPS_AT_ONCE = 64_000


@dataclass
class TreeInputs:
    """What the trees see: the features, the calendar, and what the components make of them."""

    blanks: Array
    """What stands in for each feature's missing values."""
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
        return len(self.blanks) + 1 + self.parts.shape[1] + ids * self.directions.shape[1]

    def __call__(self, points: Points, columns: Array, effects: list[Array]) -> Array:
        """`effects` are those of the rows' ids."""
        own = [each @ self.directions for each in effects]
        X = np.where(
            np.isfinite(self.rare) & (points.X < 0), self.rare, np.minimum(points.X, self.rare)
        )
        inputs = [np.where(np.isnan(X), self.blanks, X), points.series, columns @ self.parts, *own]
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
        trees, _, outputs = self.leaves.shape
        total = np.zeros((len(points), outputs))
        # Trees ask the same few questions again and again, so each is answered once.
        columns_asked, thresholds, question = self._questions
        answers = (inputs.take(columns_asked, axis=0) > thresholds[:, None]).view(np.uint8)
        at_once, leaves = (
            max(LOOKUPS_AT_ONCE // max(total.size, 1), 1),
            self.leaves.reshape(-1, outputs),
        )
        first_leaves = np.arange(trees)[:, None] * self.leaves.shape[1]
        for start in range(0, trees, at_once):
            batch = slice(start, start + at_once)
            leaf = np.zeros((len(question[batch]), len(points)), np.uint8)
            for asked in question[batch].T:
                leaf += leaf
                leaf += answers.take(asked, axis=0)
            values = leaves.take(first_leaves[batch] + leaf, axis=0, mode="clip")
            total += values.sum(axis=0, dtype=float)
        return total

    @cached_property
    def _questions(self) -> tuple[Array, Array, Array]:
        """Return the distinct splits' columns and thresholds, and each tree's among them."""
        splits = np.stack([self.columns.ravel(), self.thresholds.ravel()], axis=1)
        distinct, which = np.unique(splits, axis=0, return_inverse=True)
        columns, thresholds = distinct.T
        return (
            columns.astype(int),
            thresholds.astype(self.thresholds.dtype),
            which.reshape(self.columns.shape),
        )
