"""Null models of change that cannot be forecast: a local level, and a piecewise constant mean.

A cycle or a trend counts only if subtracting it shortens the series' code length under them
(minimum description length). Code lengths are in nats.
"""

import numpy as np

from forelearn.compiled import compiled
from forelearn.rows import Array

MAX_SEGMENTS = 48
DISCOUNTS = (0.0, 0.4, 0.65, 0.8, 0.9, 0.95, 0.98)
"""One minus the smoothing parameter of simple exponential smoothing."""
SMOOTHING_COST = 3.0
"""The code length of the discount and the shrinkage."""


def log_bayes_factor(
    series: Array, residuals: Array, noise_share: float, segment_cost: float
) -> float:
    """Return the code length of `series` less that of `residuals`, each under its best null.

    At least `noise_share` of the variance counts as noise.
    """
    floor = noise_share * len(series) * series.var() + 1e-300

    def code_lengths(values: Array) -> tuple[float, float]:
        errors = smoothing_errors(values)
        smoothed = len(values) / 2 * np.log(errors @ errors + floor) + SMOOTHING_COST
        return smoothed, change_points(values[:, None], floor, MAX_SEGMENTS, segment_cost)[1]

    before, after = code_lengths(series), code_lengths(residuals)
    # Greedy segmentation can favour either side by chance, so the local level must agree.
    return float(min(min(before) - min(after), before[0] - after[0]))


def smoothing_errors(series: Array) -> Array:
    """Return the one-step errors of the best exponential smoothing, shrunk towards the mean."""
    centred = series - series.mean()
    levels = _smoothed_levels(centred)
    shrinkage = np.maximum(levels @ centred, 0) / (np.vecdot(levels, levels) + 1e-300)
    errors = centred - shrinkage[:, None] * levels
    return errors[np.vecdot(errors, errors).argmin()]


@compiled
def _smoothed_levels(series: Array) -> Array:
    """Return the level before each value, with a row for each of the `DISCOUNTS`."""
    levels = np.empty((len(DISCOUNTS), len(series)))
    for k, discount in enumerate(DISCOUNTS):
        level, window = 0.0, min(round(1 / (1 - discount)), len(series))
        for i in range(window):
            level += series[i] / window
        for i in range(len(series)):
            levels[k, i] = level
            level = discount * level + (1 - discount) * series[i]
    return levels


def change_points(
    values: Array, floor: float, max_segments: int, segment_cost: float
) -> tuple[Array, float]:
    """Return the rows at which the mean changes, and the code length, which chooses their number.

    `floor` is added to the residual sum of squares.
    """
    n, centred = len(values), values - values.mean(axis=0)
    sums = np.zeros((n + 1, values.shape[1]))
    centred.cumsum(axis=0, out=sums[1:])
    cuts, reductions = _binary_segmentation(sums, max(min(max_segments, n // 4), 2))
    rss = np.maximum(np.vdot(centred, centred) - reductions.cumsum(), 0)
    k = np.arange(1, len(cuts))
    lengths = n / 2 * np.log(rss + floor)
    lengths[1:] += np.cumsum(np.log((n - k) / k * (k + 1) / k) + segment_cost)
    best = int(lengths.argmin())
    return np.sort(cuts[1 : best + 1]), float(lengths[best])


@compiled
def _binary_segmentation(sums: Array, segments: int) -> tuple[Array, Array]:
    """Split greedily, given cumulative sums. Return each segment's first row in the order of
    splitting, and how much that split reduced the residual sum of squares."""
    starts, ends = np.zeros(segments, np.int64), np.zeros(segments, np.int64)
    best_cuts, best_gains = np.zeros(segments, np.int64), np.zeros(segments)
    reductions = np.zeros(segments)
    ends[0], parent = len(sums) - 1, 0
    for new in range(segments - 1):
        for segment in (parent, new):
            best_cuts[segment], best_gains[segment] = _best_cut(
                sums, starts[segment], ends[segment]
            )
        for segment in range(new + 1):
            if segment == 0 or best_gains[segment] > best_gains[parent]:
                parent = segment
        starts[new + 1], ends[new + 1] = best_cuts[parent], ends[parent]
        ends[parent], reductions[new + 1] = best_cuts[parent], best_gains[parent]
    return starts, reductions


@compiled
def _best_cut(sums: Array, start: int, end: int) -> tuple[int, float]:
    """Maximise the CUSUM statistic. A single row has no cut, and gets a negative gain."""
    best, best_gain = start, -1.0
    for cut in range(start + 1, end):
        share, squares = (cut - start) / (end - start), 0.0
        for j in range(sums.shape[1]):
            squares += (sums[cut, j] - (1 - share) * sums[start, j] - share * sums[end, j]) ** 2
        gain = squares / (share * (end - cut))
        if gain > best_gain:
            best, best_gain = cut, gain
    return best, best_gain
