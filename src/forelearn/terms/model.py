"""The fitted sum of terms."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from forelearn.embeddings.auto.finding import Finding
from forelearn.learners.base import Model
from forelearn.rows import Array
from forelearn.terms.base import Term, add_up
from forelearn.terms.links import Link
from forelearn.terms.timeline import Points, Timeline
from forelearn.threads import one_blas_thread

FEW_ROWS, ROWS_AT_ONCE = 500, 20_000
MOST_DOUBT = 8.0
"""Beyond this variance the doubt about log odds is far from normal."""


def in_parts(function: Callable[[Points], Array], points: Points) -> Array:
    starts = range(0, max(len(points), 1), ROWS_AT_ONCE)
    with one_blas_thread() if len(points) > FEW_ROWS else nullcontext():
        return np.concatenate([function(points[start : start + ROWS_AT_ONCE]) for start in starts])


def sureness(doubt: Array) -> Array:
    """Averaging over uncertain log odds shrinks them by this factor (MacKay's formula)."""
    return 1 / np.sqrt(1 + np.pi / 8 * doubt.clip(max=MOST_DOUBT))


@dataclass
class Sum(Term):
    """The terms for one number: the target, or whether it is one class."""

    terms: list[Term]
    link: Link

    def effects(self, points: Points) -> dict[str, Array]:
        return add_up(term.effects(points) for term in self.terms)

    def doubt(self, points: Points) -> Array:
        return sum((term.doubt(points) for term in self.terms), np.zeros(len(points)))


@dataclass
class Layout:
    """From a learner's inputs to the terms'."""

    timeline: Timeline
    series: Array | None
    """The sorted numbers of the series in the past, if the last column holds such numbers."""
    timed: bool
    slopes: Array
    """How fast each feature slides, which is taken out of it."""
    origin: float = 0.0
    """The time at which nothing is taken out."""

    def points(self, X: Array, t: Array) -> Points:
        series = np.zeros(len(t), dtype=int)
        if self.series is not None:
            place = np.searchsorted(self.series, X[:, -1]).clip(max=len(self.series) - 1)
            X, series = X[:, :-1], np.where(self.series[place] == X[:, -1], place, -1)
        t = self.timeline.position(t) if self.timed else np.full(len(t), self.timeline.end)
        if self.slopes.any():
            X = X - np.outer(t - self.origin, self.slopes)
        return Points(X, t, series, self.timeline)


@dataclass
class Labels(Model):
    layout: Layout
    finding_: Finding
    sums: dict[int, Sum]
    """By class. Of two classes, only the second has one."""
    seen: list[int]
    n_classes: int

    def predict(self, X: Array, t: Array) -> Array:
        return in_parts(self._probabilities, self.layout.points(X, t))

    def _probabilities(self, points: Points) -> Array:
        chances = np.zeros((len(points), self.n_classes))
        for label, each in self.sums.items():
            odds = each.total(points) * sureness(each.doubt(points))
            chances[:, label] = each.link.mean(odds.clip(-30, 30))
        if len(self.sums) < len(self.seen):
            chances[:, self.seen[0]] = 1 - chances.sum(axis=1)
        return chances / chances.sum(axis=1, keepdims=True)

    def components(self, X: Array, t: Array) -> dict[int, dict[str, Array]]:
        """Return each class's terms, as log odds."""
        points = self.layout.points(X, t)
        return {label: each.effects(points) for label, each in self.sums.items()}


@dataclass
class Values(Model):
    layout: Layout
    finding_: Finding
    sum: Sum
    origin: float
    sizes: Array
    """Each series' unit, and last that of a new series."""
    least: float
    noise: Array
    """Evenly spaced quantiles of the errors on the terms' scale."""
    noisiness: Array
    """Like `sizes`, for the noise."""
    caution: float
    """The factor on the terms' own doubt, for what they do not model."""
    outliers: Array

    def predict(self, X: Array, t: Array) -> Array:
        points = self.layout.points(X, t)
        return self._values(in_parts(self.sum.total, points), points, self.sizes)

    def interval(self, X: Array, t: Array, level: float) -> Array:
        points, tails = self.layout.points(X, t), [(1 - level) / 2, (1 + level) / 2]
        total, normal = in_parts(self.sum.total, points), NormalDist().inv_cdf(tails[1])
        doubt = self.caution * normal**2 * in_parts(self.sum.doubt, points)
        noise = np.interp(tails, np.linspace(0, 1, len(self.noise)), self.noise)
        below, above = np.sqrt(np.outer(noise, self.noisiness[points.series]) ** 2 + doubt)
        # A new series may be as small or as large as the known ones.
        sizes = [np.append(self.sizes[:-1], size) for size in np.quantile(self.sizes[:-1], tails)]
        ends = [
            self._values(total + side, points, size) for side in (-below, above) for size in sizes
        ]
        return np.column_stack([np.min(ends, axis=0), np.max(ends, axis=0)])

    def components(self, X: Array, t: Array) -> dict[str, Array]:
        """Return what each term adds to the level and the terms before it, in the target's unit."""
        points = self.layout.points(X, t)
        effects = self.sum.effects(points)
        reached = self._values(np.cumsum(list(effects.values()), axis=0), points, self.sizes)
        return dict(zip(effects, np.diff(reached, axis=0, prepend=0), strict=True))

    def _values(self, total: Array, points: Points, sizes: Array) -> Array:
        values = self.origin + sizes[points.series] * self.sum.link.mean(total)
        return np.maximum(values, self.least)
