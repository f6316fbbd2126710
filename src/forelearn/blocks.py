"""Batch-means confidence intervals for a risk on one sequence of dependent rows."""

import numpy as np

from forelearn.rows import Array

BLOCKS = 16
BLOCK_COLUMNS = [f"block_{index}" for index in range(BLOCKS)]
# Fewer give wider intervals that tolerate longer dependence; see benchmarks/intervals.py.
COSINES = 3


def block_risks(step_loss: Array, weights: Array) -> Array:
    """Return the risks of consecutive blocks of equal weight, whose mean is the whole risk.

    `weights` sum to one. Blocks beyond their effective sample size are NaN.
    """
    count = min(BLOCKS, int(1 / (weights @ weights) + 1e-6))
    cumulative_weight = np.append(0, weights.cumsum())
    cumulative_loss = np.append(0, (weights * step_loss).cumsum())
    edges = np.linspace(0, 1, count + 1)
    risks = count * np.diff(np.interp(edges, cumulative_weight, cumulative_loss))
    return np.pad(risks, (0, BLOCKS - count), constant_values=np.nan)


def margin(risks: Array) -> float:
    """Return half the width of a 95 % interval for the blocks' mean, or NaN for a single block.

    The long-run variance is the equal-weighted cosine estimate of Lazarus, Lewis, Stock and Watson
    (2018), which uses only the lowest frequencies.
    """
    from scipy.special import stdtrit  # scipy.stats takes four times as long to import.

    risks = risks[~np.isnan(risks)]
    if (cosines := min(COSINES, len(risks) - 1)) < 1:
        return np.nan
    phases = np.outer(np.arange(1, cosines + 1), np.arange(len(risks)) + 0.5) / len(risks)
    variance = 2 * np.mean((np.cos(np.pi * phases) @ risks / len(risks)) ** 2)
    return float(stdtrit(cosines, 0.975) * np.sqrt(variance))
