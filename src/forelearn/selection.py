"""Choosing among methods on the past alone, by rolling origins."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forelearn.fitting import Method
from forelearn.losses import Loss
from forelearn.refitting import Refit
from forelearn.risk import Steps
from forelearn.rows import Rows
from forelearn.weightings import Weighting

ORIGINS = (0.6, 0.8)
"""As shares of the past's rows."""
MOST_REFITS = 20


@dataclass
class Backtest:
    """Scores a method on the end of a past as it will be scored on the future."""

    loss: Loss
    weighting: Weighting
    refit: Refit | None = None

    def best(self, methods: Sequence[Method], past: Rows, seed: int) -> int:
        """Return the place of the method with the lowest risk, or of the first among equals."""
        if len(methods) == 1 or not len(past):
            return 0
        return int(np.argmin([self.risk(method, past, seed) for method in methods]))

    def risk(self, method: Method, past: Rows, seed: int) -> float:
        trials, risk = self._trials(past), 0.0
        for _, origin, predictor in method.fit_cutoffs([(seed, past)], list(trials)):
            if predictor.model.diverged:
                return np.inf
            later = trials[origin]
            answer = predictor.predict if self.loss.probabilistic else predictor.decide
            answers, steps = answer(later.X, later.t), Steps(later.t)
            if not np.isfinite(answers).all():
                return np.inf
            weights = self.weighting(steps.times - later.t[0])
            risk += np.average(steps.losses(self.loss, answers, later.y, weights), weights=weights)
        return float(risk)

    def _trials(self, past: Rows) -> dict[float, Rows]:
        """Return each origin, with the rows that score the model which is fitted before it."""
        origins = sorted({past.t[int(share * len(past))] for share in ORIGINS})
        if self.refit is None:
            return {origin: past.since(origin) for origin in origins}
        # A refitted model is judged only at the ages at which it would serve.
        first, end = origins[0], past.t[-1] + 1
        pace = max(self.refit.every, math.ceil((end - first) / MOST_REFITS))
        delay = min(self.refit.delay, first // 2)
        served = {s - delay: past.since(s).before(s + pace) for s in np.arange(first, end, pace)}
        return {origin: rows for origin, rows in served.items() if len(rows)}
