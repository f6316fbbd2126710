"""The rows that the search works on."""

import numpy as np

from forelearn.embeddings.auto.basis import HINGE, LINEAR, Basis, Target
from forelearn.embeddings.auto.features import detrended
from forelearn.embeddings.auto.pattern import Pattern
from forelearn.embeddings.auto.residual_products import ResidualProducts
from forelearn.embeddings.auto.score import Score
from forelearn.embeddings.auto.selection import select_terms
from forelearn.embeddings.thinning import thinned
from forelearn.glm import Glm
from forelearn.rows import Array

MAX_ROWS = 20_000
MIN_TIMES = 16
NATS_PER_WEIGHT = 2.0
PENALTY = 0.003


class Sample:
    """At most `MAX_ROWS` rows of the past, which bounds the cost of everything that follows."""

    def __init__(self, X: Array, y: Array, time: Array) -> None:
        rows = thinned(len(time), MAX_ROWS)
        self.X, self.y, self.time = np.asarray(X[rows], dtype=np.float64), y[rows], time[rows]
        self.target = Target.of(self.y)
        self.basis = Basis.fit(self.X, self.target)
        self.g, self.kinds = self.basis(self.X), self.basis.kinds

    @property
    def searchable(self) -> bool:
        return len(np.unique(self.time)) >= MIN_TIMES and bool(np.ptp(self.target.y) > 0)

    def detrended(self, slopes: Array) -> Sample:
        if not slopes.any():
            return self
        return Sample(detrended(self.X, self.time, slopes), self.y, self.time)

    def best_score(self, pattern: Pattern) -> Score:
        """Selection by least squares bends a linear class boundary, so a linear model competes."""
        nonlinear = self._fit(pattern, HINGE)
        if not self.target.classify:
            return nonlinear
        linear = self._fit(pattern, LINEAR)
        return min(linear, nonlinear, key=lambda score: self.code_length(score, pattern))

    def code_length(self, score: Score, pattern: Pattern) -> float:
        """Return the two-part code length of a classifier and the labels, in nats."""
        probabilities = score(self.g, pattern.shapes(self.time))
        likelihoods = probabilities[np.arange(len(self.g)), self.target.y]
        return float(NATS_PER_WEIGHT * score.glm.weights.size - np.log(likelihoods + 1e-12).sum())

    def log_bayes_factor(self, pattern: Pattern) -> float:
        """Of the features and `pattern` against a constant, approximated by code lengths."""
        shapes = pattern.shapes(self.time)
        return select_terms(self.g, self.kinds, shapes, self.target, trend=False)[2]

    def fitted(self, pattern: Pattern) -> Array:
        return self._fit(pattern, HINGE)(self.g, pattern.shapes(self.time))

    def residual_products(self, pattern: Pattern) -> ResidualProducts | None:
        """Return the products for the residuals of `pattern`, unless those are negligible."""
        columns = self.target.columns
        residuals = columns - self.fitted(pattern)
        negligible = 0.005 if self.target.classify else 1e-4
        if np.mean(residuals**2) <= negligible * columns.var(axis=0).mean():
            return None
        return ResidualProducts(self.g, self.kinds, residuals)

    def _fit(self, pattern: Pattern, last_kind: int) -> Score:
        kinds, target = self.kinds[self.kinds <= last_kind], self.target
        g, f = self.g[:, : len(kinds)], pattern.shapes(self.time)
        of_x, of_t, _ = select_terms(g, kinds, f, target, trend=pattern.ramp is not None)
        glm = Glm.fit(g[:, of_x] * f[:, of_t], target.y, target.classify, PENALTY)
        return Score(of_x, of_t, glm)
