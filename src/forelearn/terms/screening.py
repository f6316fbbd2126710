"""Screening: cheap statistics that propose components, which the model then tests."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import median_filter

from forelearn.embeddings.auto.features import CycleFeatures
from forelearn.embeddings.calendar import DAY
from forelearn.glm import mean_and_spread, standardised
from forelearn.rows import Array
from forelearn.tables.times import show_duration
from forelearn.terms import priors
from forelearn.terms.components.calendar import yearly_names
from forelearn.terms.components.found import ChangingRule, FoundCycle
from forelearn.terms.timeline import Points, Timeline


def non_calendar_cycles(found: CycleFeatures, timeline: Timeline) -> dict[str, FoundCycle]:
    """Return the cycles found that the calendar's components do not cover, by name."""
    if not (ticks := found.ticks):
        return {}
    span = (timeline.end - max(timeline.start, found.since)) / ticks.length
    # On months, the year's component holds all the shorter seasons too.
    harmonics = range(1, 7 if timeline.monthly else 2)
    return {
        f"cycle {show_duration(each.period * ticks.length, timeline.dated)}": FoundCycle(
            ticks, each
        )
        for each in found.pattern.cycles
        if not any(ticks.is_natural(each.period * k, span * k) for k in harmonics)
    }


def changing_rule(found: CycleFeatures, points: Points) -> ChangingRule | None:
    """Return the search's own model, if products of a feature and a cycle carry much of it."""
    if not (found.score and found.basis and found.ticks):
        return None
    score = found.score
    weights = score.glm.weights / score.glm.spread[:, None]
    rule = ChangingRule(found.basis, found.ticks, found.pattern, score.of_x, score.of_t, weights)
    g, f = rule.factors(points[-2000:])
    cyclic = score.of_t < found.pattern.shapes(np.zeros(1)).shape[1] - bool(found.pattern.ramp)
    # Uncentred, a product would also hold each factor's effect by itself.
    part, whole = (g - g.mean(axis=0)) * (f - f.mean(axis=0)) * cyclic @ weights, g * f @ weights
    return rule if part.var(axis=0).sum() > 0.3 * whole.var(axis=0).sum() else None


def ranked_numbers(X: Array, z: Array, categorical: Sequence[int]) -> Array:
    """Return the columns of numbers that vary, those most correlated with the target first."""
    varying = np.flatnonzero(np.fmax.reduce(X, axis=0) > np.fmin.reduce(X, axis=0))
    columns = np.setdiff1d(varying, categorical).astype(int)
    x, z = (standardised(each, *mean_and_spread(each)) for each in (X[:, columns], z))
    squares = np.max((z.T @ x) ** 2, axis=0) / len(z)
    best = np.argsort(-squares, kind="stable")[: priors.MAX_LINEAR]
    if len(best) < len(squares):  # Columns that were selected by chance would overfit.
        best = best[
            : min(np.sum(squares > 2 * np.log(len(squares) * z.shape[1])), priors.MAX_SPLINES)
        ]
    return columns[best]


def growth_of(points: Points, y: Array) -> float:
    """Return the share of a straight line's last value that it gained over the past."""
    y = y / (y - points.less_series_means(y) + 1e-300)
    age = (points.timeline.end - points.t) / points.timeline.span
    gain = -np.cov(age, y, bias=True)[0, 1] / (age.var() or 1)
    return float(gain / (y.mean() + abs(gain) * age.mean())) if gain > 0 else 0.0


def anniversaries(points: Points, z: Array) -> Array:
    """Return the days of the year on which a column of `z` has stood out at least twice."""
    _, first, which = np.unique(points.t // DAY, return_index=True, return_inverse=True)
    days = points[first]
    found: list[int] = []
    names = yearly_names(days)
    row, name = np.nonzero(names >= 0)[0], names[names >= 0]
    count = np.bincount(name)
    for column in z.T[np.argsort(-z.sum(axis=0), kind="stable")[:6]]:
        residuals = np.bincount(which, column) / np.bincount(which)
        for _ in range(2):
            for weekday in np.unique(days.weekday):
                residuals[days.weekday == weekday] -= np.median(residuals[days.weekday == weekday])
            residuals -= median_filter(residuals, priors.MEDIAN_WINDOW_DAYS, mode="mirror")
        residuals[np.isin(days.days, points.holidays.days)] = 0
        noise = np.quantile(np.abs(residuals), 0.9) / 1.645 + 1e-300
        # Clipping keeps one extreme day from selecting its date, and in sparse data, two.
        limit = 4 if noise > 1e-6 * residuals.std() else 3
        # In a noisy season, any day would stand out against the whole year's noise.
        local = median_filter(np.abs(residuals), priors.MEDIAN_WINDOW_DAYS, mode="mirror") / 0.6745
        scores = np.clip(residuals / np.maximum(noise, local), -limit, limit)
        while len(found) < 24:
            sums = np.bincount(name, scores[row])
            gain = sums**2 / np.maximum(count, 2)
            if gain.max() < 2 * np.log(np.count_nonzero(count)) + 6:
                break
            found.append(int(gain.argmax()))
            scores[row[name == found[-1]]] = 0
    return np.unique(np.array(found, dtype=int))
