"""Fitted oblivious trees: at each depth, all of a tree's nodes ask the same question."""

from dataclasses import dataclass

import numpy as np

from forelearn.rows import Array
from forelearn.terms.timeline import Points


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
        total = np.zeros((len(points), self.leaves.shape[2]))
        at_once = max(200_000 // max(total.size, 1), 1)
        for start in range(0, len(self.leaves), at_once):
            some = np.arange(start, min(start + at_once, len(self.leaves)))
            leaf = np.zeros((len(some), len(points)), dtype=np.uint8)
            for column, threshold in zip(
                self.columns[some].T, self.thresholds[some].T, strict=True
            ):
                leaf += leaf + (inputs[column] > threshold[:, None])
            total += self.leaves[some[:, None], leaf].sum(axis=0, dtype=float)
        return total
