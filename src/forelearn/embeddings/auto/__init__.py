"""The embedding that is learned from the past. docs/auto.md explains the method."""

from typing import Self

import numpy as np

from forelearn.embeddings.auto.drift import steady_slopes
from forelearn.embeddings.auto.finding import Finding, FoundPeriod
from forelearn.embeddings.auto.pattern import Pattern, phase_of
from forelearn.embeddings.auto.sample import FEWEST_TIMES, Sample, detrended
from forelearn.embeddings.auto.search import CLAIM, search
from forelearn.embeddings.auto.ticks import Ticks
from forelearn.embeddings.base import Embedding
from forelearn.rows import Array
from forelearn.settings import settings

ROWS_AT_ONCE = 20_000


@settings
class Auto(Embedding):
    """Finds cycles and trends in the past. If there are none, it leaves X as it is.

    After `fit`, `periods_` lists the periods in use, and `finding_` says how sure they are.
    """

    clock: bool = False
    """Whether t is seconds on a wall clock, which makes the day, week and year likelier."""

    def fit(self, X: Array, y: Array, t: Array) -> Self:
        self.pattern_, self.slopes_ = Pattern(), np.zeros(X.shape[1])
        self.periods_: list[float] = []
        times = np.unique(t).astype(np.float64)
        self.finding_ = Finding(too_little_history=len(times) < FEWEST_TIMES)
        if self.finding_.too_little_history:
            return self
        self.ticks_ = Ticks.fit(times, self.clock)
        time = self.ticks_.count(t)
        raw = Sample(X, y, time)
        if not raw.searchable:
            return self

        self.slopes_, _ = steady_slopes(raw, Pattern(), provisional=True)
        self.pattern_ = search(detrended(X, time, self.slopes_), y, time, self.ticks_)
        self.slopes_, gain = steady_slopes(raw, Pattern(self.pattern_.cycles), provisional=False)
        if self.pattern_:
            steady = raw.detrended(self.slopes_)
            self.basis_, self.score_ = steady.basis, steady.best_score(self.pattern_)

        ramp = self.pattern_.ramp
        self.finding_.trend = bool(ramp or self.slopes_.any())
        self.finding_.trend_claimed = bool(max(gain, ramp.evidence if ramp else 0) > CLAIM)
        self.finding_.periods = [
            FoundPeriod(
                length=cycle.period * self.ticks_.length,
                cycles=float(time[-1] + 1) / cycle.period,
                p_value=float(np.exp(-cycle.evidence)),
                claimed=cycle.evidence > CLAIM,
            )
            for cycle in self.pattern_.cycles
        ]
        self.periods_ = [period.length for period in self.finding_.periods]
        return self

    def transform(self, X: Array, t: Array) -> Array:
        """Return the score, X less its drift, and each cycle's phase, sine and cosine."""
        if not (self.pattern_ or self.slopes_.any()):
            return X
        time = self.ticks_.count(t)
        starts = range(0, max(len(X), 1), ROWS_AT_ONCE)
        chunks = (slice(start, start + ROWS_AT_ONCE) for start in starts)
        return np.vstack([self._features(X[rows], time[rows]) for rows in chunks])

    def _features(self, X: Array, time: Array) -> Array:
        columns = [detrended(X, time, self.slopes_)]
        if self.pattern_:
            score = self.score_(self.basis_(columns[0]), self.pattern_.shapes(time))
            if self.score_.glm.classify:
                score = 2 * (score[:, 1:] if score.shape[1] == 2 else score) - 1
            columns.insert(0, score)
        for period in self.pattern_.periods:
            # Rounding makes equal phases equal, or trees would split on the difference.
            phase = phase_of(time, period).round(7)
            columns += [phase, np.sin(2 * np.pi * phase), np.cos(2 * np.pi * phase)]
        return np.column_stack(columns)
