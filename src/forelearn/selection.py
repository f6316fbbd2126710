"""Model selection on the past alone, by rolling-origin validation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from forelearn.fitting import Method
from forelearn.losses import Loss
from forelearn.refitting import Refit
from forelearn.risk import Steps
from forelearn.rows import Array, Rows

ORIGINS = (0.6, 0.8)
"""As fractions of the past's rows."""
MAX_REFITS = 100


@dataclass
class Backtest:
    """Scores a method on the end of a past as it will be scored on the future."""

    loss: Loss
    weighting: Callable[[Array], Array]
    refit: Refit | None = None

    def best(self, methods: Sequence[Method], past: Rows, seed: int) -> int:
        """Return the index of the method with the lowest risk, or of the first among equals."""
        if len(methods) == 1 or not len(past):
            return 0
        return int(np.argmin([self.risk(method, past, seed) for method in methods]))

    def risk(self, method: Method, past: Rows, seed: int) -> float:
        folds, results = self._folds(past), []
        for _, origin, predictor in method.fit_cutoffs([(seed, past)], list(folds)):
            if predictor.model.diverged:
                return np.inf
            held_out = folds[origin]
            predict = predictor.predict if self.loss.probabilistic else predictor.decide
            results.append((predict(held_out.X, held_out.t), held_out.y, held_out.t))
        if self.refit:
            # The refitted models cover consecutive spans, so all steps are weighted equally.
            predictions, y, t = map(np.concatenate, zip(*results, strict=True))
            return self._risk(predictions, y, t, np.ones_like)
        return float(np.mean([self._risk(*fold, self.weighting) for fold in results]))

    def _risk(
        self, predictions: Array, y: Array, t: Array, weighting: Callable[..., Array]
    ) -> float:
        if not np.isfinite(predictions).all():
            return np.inf
        steps = Steps(t)
        weights = weighting(steps.times - t[0])
        return float(np.average(steps.losses(self.loss, predictions, y, weights), weights=weights))

    def _folds(self, past: Rows) -> dict[float, Rows]:
        """Return each origin, with the rows that score the model which is fitted before it."""
        origins = sorted({past.t[int(fraction * len(past))] for fraction in ORIGINS})
        if self.refit is None:
            return {origin: past.since(origin) for origin in origins}
        # A refitted model is scored only at the horizons at which it would be used.
        first, every = origins[0], self.refit.every
        starts = first + every * np.unique((past.since(first).t - first) // every)
        starts = np.sort(np.random.default_rng(0).permutation(starts)[:MAX_REFITS])
        delay = min(self.refit.delay, first // 2)
        return {start - delay: past.since(start).before(start + every) for start in starts}
