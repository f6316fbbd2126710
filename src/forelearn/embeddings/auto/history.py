"""The pattern that holds at the end of the past, which is not always that of the whole past."""

from dataclasses import replace

import numpy as np

from forelearn.embeddings.auto.drift import drift_slopes
from forelearn.embeddings.auto.features import CycleFeatures, detrended
from forelearn.embeddings.auto.finding import Finding, FoundPeriod
from forelearn.embeddings.auto.pattern import Pattern
from forelearn.embeddings.auto.sample import MAX_ROWS, MIN_TIMES, Sample
from forelearn.embeddings.auto.search import SIGNIFICANCE_THRESHOLD, search
from forelearn.embeddings.auto.ticks import Ticks
from forelearn.embeddings.thinning import thinned
from forelearn.rows import Array

MAX_CHANGE_POINTS = 3
MAX_ERROR_RATIO = 0.7
"""Dropping the earlier rows must cut the holdout error to this share."""
CHANGE_Z_SCORE = 6.0
"""Of the difference in a cycle's amplitude before and after a change point."""
MIN_CYCLES_EACH_SIDE = 3
MAX_PERIOD_DRIFT = 0.2
"""A period that changed by less than this share is taken to be still drifting."""


def find_pattern(X: Array, y: Array, t: Array, clock: bool, most_rows: int) -> CycleFeatures:
    """Search the whole past and then, for as long as that forecasts better, its later part."""

    def search_rows(rows: slice) -> CycleFeatures:
        return _search(X[rows], y[rows], t[rows], clock, most_rows)

    def holdout_error(training: slice) -> float:
        return _holdout_error(search_rows(training), X, y, t, training)

    whole = found = search_rows(slice(None))
    for _ in range(MAX_CHANGE_POINTS):
        if (change := _change_point(found, X, y, t)) is None:
            break
        # A period that drifts has no single change point, so the latest parts are tried too.
        starts = [change, *(start for start in (len(t) // 2, len(t) * 3 // 4) if start > change)]
        cutoff = len(t) - (len(t) - starts[-1]) // 4
        baseline = holdout_error(slice(0, cutoff))
        errors = np.array([holdout_error(slice(start, cutoff)) for start in starts])
        if errors.min() > MAX_ERROR_RATIO * baseline:
            break
        # Of the starts that are about as good as the best, the earliest keeps most rows.
        start = starts[np.argmax(errors <= errors.min() + baseline / 10)]
        X, y, t = X[start:], y[start:], t[start:]
        found = replace(search_rows(slice(None)), since=float(t[0]))
    if found is not whole:
        for period in found.finding.periods:
            precision = 0.1 / period.cycles
            changes = (abs(period.length / earlier - 1) for earlier in whole.periods_)
            period.steady = not any(precision < change < MAX_PERIOD_DRIFT for change in changes)
            period.claimed &= period.steady
    return found


def _search(X: Array, y: Array, t: Array, clock: bool, max_rows: int) -> CycleFeatures:
    times = np.unique(t).astype(np.float64)
    if len(times) < MIN_TIMES:
        return CycleFeatures(np.zeros(X.shape[1]), Finding(too_little_history=True))
    ticks = Ticks.fit(times, clock)
    if len(t) > max_rows:
        rows = thinned(len(t), max_rows)
        X, y, t = X[rows], y[rows], t[rows]
    time = ticks.count(t)
    raw = Sample(X, y, time)
    if not raw.searchable:
        return CycleFeatures(np.zeros(X.shape[1]), Finding())

    slopes, _ = drift_slopes(raw, Pattern(), provisional=True)
    pattern = search(detrended(X, time, slopes), y, time, ticks, raw.detrended(slopes))
    slopes, drift_evidence = drift_slopes(raw, Pattern(pattern.cycles), provisional=False)
    periods = [
        FoundPeriod(
            length=cycle.period * ticks.length,
            cycles=float(ticks.count(times[-1:])[0] + 1) / cycle.period,
            p_value=float(np.exp(-cycle.evidence)),
            claimed=cycle.evidence > SIGNIFICANCE_THRESHOLD,
        )
        for cycle in pattern.cycles
    ]
    ramp = pattern.ramp
    finding = Finding(
        periods,
        trend=bool(ramp or slopes.any()),
        trend_claimed=bool(
            max(drift_evidence, ramp.evidence if ramp else 0) > SIGNIFICANCE_THRESHOLD
        ),
    )
    if not pattern:
        return CycleFeatures(slopes, finding, pattern, ticks)
    sample = raw.detrended(slopes)
    return CycleFeatures(slopes, finding, pattern, ticks, sample.basis, sample.best_score(pattern))


def _change_point(found: CycleFeatures, X: Array, y: Array, t: Array) -> int | None:
    """Return the row at which the first cycle's amplitude changed, by a CUSUM test."""
    if not (found.ticks and found.pattern.cycles):
        return None
    cycle, rows = found.pattern.cycles[0], np.arange(0, len(t), len(t) // MAX_ROWS + 1)
    time = found.ticks.count(t[rows])
    if found.ticks.is_natural(cycle.period, np.ptp(time)):
        return None
    sample = Sample(detrended(X[rows], time, found.slopes), y[rows], time)
    without_cycle = sample.fitted(Pattern([], found.pattern.ramp))
    effect = sample.fitted(Pattern([cycle], found.pattern.ramp)) - without_cycle
    # The amplitude is the coefficient of a regression of the residuals on the cycle's effect.
    products = np.sum(effect * (sample.target.columns - without_cycle), axis=1)
    squares = np.sum(effect**2, axis=1) + 1e-300
    noise = np.std(products - squares * products.sum() / squares.sum()) + 1e-300
    before = (products.cumsum() / squares.cumsum())[:-1]
    after = (products[::-1].cumsum() / squares[::-1].cumsum())[::-1][1:]
    count = np.arange(1, len(rows))
    standard_error = noise / squares.mean() * np.sqrt(1 / count + 1 / count[::-1])
    margin = np.minimum(time[1:] - time[0], time[-1] - time[1:]) / cycle.period
    z = np.where(margin > MIN_CYCLES_EACH_SIDE, np.abs(before - after) / standard_error, 0)
    best = int(z.argmax())
    weak, strong = sorted([before[best], after[best]])
    if z[best] > CHANGE_Z_SCORE and weak < 0.6 * strong:
        return int(np.searchsorted(t, t[rows[best + 1]]))
    return None


def _holdout_error(found: CycleFeatures, X: Array, y: Array, t: Array, training: slice) -> float:
    """Return the squared error of a pattern on the rows after those in which it was found."""
    later = slice(training.stop, None, (len(t) - training.stop) // MAX_ROWS + 1)
    time = (found.ticks or Ticks.fit(np.unique(t).astype(float), clock=False)).count(t)
    X = detrended(X, time, found.slopes)
    sample = Sample(X[training], y[training], time[training])
    if not sample.searchable:
        return np.inf
    score = sample.best_score(found.pattern)
    predicted = score(sample.basis(X[later]), found.pattern.shapes(time[later]))
    if not sample.target.classify:
        return float(np.mean((sample.y.mean() + sample.y.std() * predicted[:, 0] - y[later]) ** 2))
    labels = sample.y[np.unique(sample.target.y, return_index=True)[1]]
    return float(np.mean(np.sum((predicted - (y[later, None] == labels)) ** 2, axis=1)))
