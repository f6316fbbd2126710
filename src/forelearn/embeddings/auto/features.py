"""The features that a finished search gives. Saved models hold this, and none of the search."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from forelearn.embeddings.auto.basis import Basis
from forelearn.embeddings.auto.finding import Finding
from forelearn.embeddings.auto.pattern import OFFSET, Pattern, phase_of
from forelearn.embeddings.auto.score import Score
from forelearn.embeddings.auto.ticks import Ticks
from forelearn.embeddings.base import Embedding
from forelearn.rows import Array

BATCH_SIZE = 20_000


def detrended(X: Array, time: Array, slopes: Array) -> Array:
    return X - time[:, None] * slopes if slopes.any() else X


@dataclass
class CycleFeatures(Embedding):
    learns: ClassVar[bool] = False

    slopes: Array
    """Each column's drift per tick."""
    finding: Finding
    pattern: Pattern = field(default_factory=Pattern)
    ticks: Ticks | None = None
    basis: Basis | None = None
    score: Score | None = None
    offset: float = OFFSET
    digits: int = 7
    """Rounding makes equal phases equal, or trees would split on the difference."""
    since: float = -np.inf
    """The time from which the pattern has held. Earlier rows get none of its features."""

    @property
    def finding_(self) -> Finding:
        return self.finding

    @property
    def periods_(self) -> list[float]:
        return [period.length for period in self.finding.periods]

    def transform(self, X: Array, t: Array) -> Array:
        """Return the prediction, X less its drift, and each cycle's phase, sine and cosine."""
        if not (self.ticks and (self.pattern or self.slopes.any())):
            return X
        time = self.ticks.count(t)
        starts = range(0, max(len(X), 1), BATCH_SIZE)
        batches = (slice(start, start + BATCH_SIZE) for start in starts)
        features = np.vstack([self._features(X[rows], time[rows]) for rows in batches])
        outdated, x_end = t < self.since, features.shape[1] - 3 * len(self.pattern.cycles)
        features[outdated, : x_end - X.shape[1]] = features[outdated, x_end:] = 0
        return features

    def _features(self, X: Array, time: Array) -> Array:
        columns = [detrended(X, time, self.slopes)]
        if self.score and self.basis:
            score = self.score(self.basis(columns[0]), self.pattern.shapes(time))
            if self.score.glm.classify:
                # Probabilities go on a scale of -1 to 1. Two classes need only one column.
                score = 2 * (score[:, 1:] if score.shape[1] == 2 else score) - 1
            columns.insert(0, score)
        for period in self.pattern.periods:
            phase = phase_of(time, period, self.offset).round(self.digits)
            columns += [phase, np.sin(2 * np.pi * phase), np.cos(2 * np.pi * phase)]
        return np.column_stack(columns)
