"""Intervals for a risk on one sequence of dependent rows, from blocks of time."""

import numpy as np

from forelearn.rows import Array

BLOCKS = 16
BLOCK_COLUMNS = [f"block_{index}" for index in range(BLOCKS)]
# Fewer give wider intervals, which hold under longer dependence. benchmarks/intervals.py has both.
COSINES = 3


def block_risks(step_loss: Array, weights: Array) -> Array:
    """Return the risks of consecutive blocks of equal weight, whose mean is the whole risk.

    `weights` sum to one. There are no more blocks than effective steps, and the rest are NaN.
    """
    count = min(BLOCKS, int(1 / (weights @ weights) + 1e-6))
    weight, total = (np.append(0, each.cumsum()) for each in (weights, weights * step_loss))
    risks = count * np.diff(np.interp(np.linspace(0, 1, count + 1), weight, total))
    return np.pad(risks, (0, BLOCKS - count), constant_values=np.nan)


def margin(risks: Array) -> float:
    """Return half the width of a 95 % interval for the blocks' mean, or NaN for a single block.

    The long-run variance is the equal-weighted cosine estimate of Lazarus, Lewis, Stock and Watson
    (2018), which reads only the slowest swings.
    """
    from scipy.special import stdtrit  # scipy.stats takes four times as long to import.

    risks = risks[~np.isnan(risks)]
    if (cosines := min(COSINES, len(risks) - 1)) < 1:
        return np.nan
    turns = np.outer(np.arange(1, cosines + 1), np.arange(len(risks)) + 0.5) / len(risks)
    variance = 2 * np.mean((np.cos(np.pi * turns) @ risks / len(risks)) ** 2)
    return float(stdtrit(cosines, 0.975) * np.sqrt(variance))
