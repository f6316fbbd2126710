"""The rows that the search works on."""

import numpy as np

from forelearn.embeddings.auto.basis import HINGE, LINEAR, Basis, Target
from forelearn.embeddings.auto.pattern import Pattern
from forelearn.embeddings.auto.probes import Probes
from forelearn.embeddings.auto.score import Score, select_terms
from forelearn.rows import Array

MOST_ROWS = 20_000
FEWEST_TIMES = 16
NATS_PER_WEIGHT = 2.0


def detrended(X: Array, time: Array, slopes: Array) -> Array:
    return X - time[:, None] * slopes if slopes.any() else X


class Sample:
    """At most `MOST_ROWS` rows of the past, which bounds the cost of everything that follows."""

    def __init__(self, X: Array, y: Array, time: Array) -> None:
        rows = np.arange(len(time))
        if len(rows) > MOST_ROWS:
            # Unlike every k-th row, a random choice makes no frequency look like another.
            rows = np.sort(np.random.default_rng(0).choice(rows, MOST_ROWS, replace=False))
        self.X, self.y, self.time = np.asarray(X[rows], dtype=np.float64), y[rows], time[rows]
        self.target = Target.of(self.y)
        self.basis = Basis.fit(self.X, self.target)
        self.g = self.basis(self.X)

    @property
    def searchable(self) -> bool:
        return len(np.unique(self.time)) >= FEWEST_TIMES and bool(np.ptp(self.target.y) > 0)

    def detrended(self, slopes: Array) -> Sample:
        if not slopes.any():
            return self
        return Sample(detrended(self.X, self.time, slopes), self.y, self.time)

    def best_score(self, pattern: Pattern) -> Score:
        """Least squares bends a straight class boundary, so a straight model is tried as well."""
        curved = self._score(pattern, HINGE)
        if not self.target.classify:
            return curved
        straight = self._score(pattern, LINEAR)
        return min(straight, curved, key=lambda score: self.code_length(score, pattern))

    def code_length(self, score: Score, pattern: Pattern) -> float:
        """Return the nats that it takes to state a classifier, and the labels given it."""
        right = score(self.g, pattern.shapes(self.time))[np.arange(len(self.g)), self.target.y]
        return float(NATS_PER_WEIGHT * score.glm.weights.size - np.log(right + 1e-12).sum())

    def saving(self, pattern: Pattern) -> float:
        """Return the nats that the features and `pattern` save in coding the label."""
        shapes = pattern.shapes(self.time)
        return select_terms(self.g, self.basis.kinds, shapes, self.target, trend=False)[2]

    def fitted(self, pattern: Pattern) -> Array:
        return self._score(pattern, HINGE)(self.g, pattern.shapes(self.time))

    def probes(self, pattern: Pattern) -> Probes | None:
        """Return what `pattern` leaves unexplained, unless that is next to nothing."""
        columns = self.target.columns
        residual = columns - self.fitted(pattern)
        negligible = 0.005 if self.target.classify else 1e-4
        if np.mean(residual**2) <= negligible * columns.var(axis=0).mean():
            return None
        return Probes(self.g, self.basis.kinds, residual)

    def _score(self, pattern: Pattern, last_kind: int) -> Score:
        kinds = self.basis.kinds[self.basis.kinds <= last_kind]
        g, shapes = self.g[:, : len(kinds)], pattern.shapes(self.time)
        return Score.fit(g, kinds, shapes, self.target, trend=pattern.ramp is not None)
