"""Each feature's own effect."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array

from forelearn.glm import mean_and_spread, standardised
from forelearn.rows import Array
from forelearn.terms.shapes import Shape, drifting, marks, passing, scattered
from forelearn.terms.timeline import Points

MOST_STRAIGHT, MOST_CURVED = 128, 16
MOST_CATEGORIES = 400
KNOTS = np.linspace(0.01, 0.99, 7)
PASSING = 2
ROWS_PER_ERA = 16
TIERS = (1, 4, 16)
WILD = 6.0
STEADY_CHANGE = -2
"""The place of that block among the blocks."""
ERAS, MOST_DRIFTING = 6, 8


@dataclass
class Numbers(Shape):
    """A straight line for each column, then a bend, and how the line changes with time."""

    name: ClassVar[str] = "features"
    columns: Array
    mean: Array
    spread: Array
    low: Array
    high: Array
    knots: Array
    """Of the first columns, which are those most related to the target."""
    eras: int
    reach: float = np.inf
    """A weight's steady change is carried this far, in spans of the past."""

    @classmethod
    def fit(cls, X: Array, y: Array, candidates: Array, timed: bool) -> Self:
        mean, spread = mean_and_spread(X[:, candidates])
        scaled = standardised(X[:, candidates], mean, spread)
        targets = standardised(y, *mean_and_spread(y)).reshape(len(y), -1)
        # The squares for many classes are put on the scale of one target's.
        squares, count = np.sum((targets.T @ scaled) ** 2, axis=0) / len(y), targets.shape[1]
        related = np.sqrt(
            np.maximum(1 + (squares - count) / np.sqrt(count), 0) if count > 1 else squares
        )
        best = np.argsort(-related, kind="stable")[:MOST_STRAIGHT]
        if len(best) < len(related):  # Columns that were picked by luck would seem to help.
            best = best[: max(np.sum(related**2 > 2 * np.log(len(related))), 1)]
        scaled = scaled[:, best]
        # A column with outliers in the past will have worse ones, which a line would follow.
        wild = np.abs(scaled).max(axis=0) > WILD
        low, high = np.where(
            wild, np.quantile(scaled, [0.002, 0.998], axis=0), [[-np.inf], [np.inf]]
        )
        knots = np.quantile(scaled[:, :MOST_CURVED], KNOTS, axis=0).T
        eras = ERAS if timed and len(y) >= ERAS * ROWS_PER_ERA else 0
        return cls(candidates[best], mean[best], spread[best], low, high, knots, eras)

    @property
    def main_blocks(self) -> int:
        return sum(start < len(self.columns) for start in (0, *TIERS[:-1]))

    def doubt(self, points: Points) -> Array:
        """The weights will go on changing as they have."""
        if not self.eras:
            return np.zeros(len(points))
        lasting, _, brief = self.variances[-3:]
        eras = self.eras * np.maximum(points.t - points.timeline.end, 0) / points.timeline.span
        return np.sum(self._scaled(points)[:, :MOST_DRIFTING] ** 2, axis=1) * (
            brief + lasting * eras
        )

    def _scaled(self, points: Points) -> Array:
        scaled = standardised(points.X[:, self.columns], self.mean, self.spread)
        return scaled.clip(self.low, self.high)

    def blocks(self, points: Points) -> Iterator[csr_array]:
        X = self._scaled(points)
        # A few strong columns must not excuse large weights on many weak ones.
        for tier in np.hsplit(X, [edge for edge in TIERS if edge < X.shape[1]]):
            yield scattered(np.arange(tier.shape[1]), tier, tier.shape[1])
        curved, size = self.knots.shape
        place = np.column_stack(
            [np.interp(X[:, j], knots, np.arange(size)) for j, knots in enumerate(self.knots)]
        )
        below = np.minimum(place.astype(int), size - 2)
        knot = np.hstack([below, below + 1])
        # Without its two ends a bend cannot stand in for the line, which extrapolates.
        heights = np.hstack([below + 1 - place, place - below]) * (knot % (size - 1) > 0)
        yield scattered(knot + np.tile(size * np.arange(curved), 2), heights, curved * size)
        if self.eras:
            yield drifting(X[:, :MOST_DRIFTING], points, self.eras)
            ahead = (points.t - points.timeline.end) / points.timeline.span
            yield csr_array(X[:, :MOST_DRIFTING] * ahead.clip(max=self.reach)[:, None])
            # The rival, a difference that passed, keeps such a one from being carried forward.
            yield passing(X[:, :MOST_DRIFTING], points, PASSING * self.eras)


@dataclass
class Category(Shape):
    name: ClassVar[str] = "features"
    column: int
    codes: Array
    """The commonest, sorted."""

    @classmethod
    def fit(cls, X: Array, column: int, most: int) -> Self:
        codes, counts = np.unique(X[~np.isnan(X[:, column]), column], return_counts=True)
        return cls(column, np.sort(codes[np.argsort(-counts, kind="stable")[:most]]))

    def blocks(self, points: Points) -> Iterator[csr_array]:
        values = points.X[:, self.column]
        place = np.searchsorted(self.codes, values).clip(max=len(self.codes) - 1)
        yield marks(place, len(self.codes), self.codes[place] == values)


def features_for(X: Array, y: Array, categorical: Sequence[int], timed: bool) -> Iterator[Shape]:
    varying = np.flatnonzero(np.fmax.reduce(X, axis=0) > np.fmin.reduce(X, axis=0))
    if len(numeric := np.setdiff1d(varying, categorical)):
        yield Numbers.fit(X, y, numeric, timed)
    columns = np.intersect1d(varying, categorical).astype(int)[:MOST_STRAIGHT]
    for column in columns.tolist():
        yield Category.fit(X, column, MOST_CATEGORIES // len(columns))
