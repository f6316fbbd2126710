"""Selecting the period of one cell's rewards by marginal likelihood."""

from itertools import batched

import numpy as np

from forelearn.rows import Array

# A floor on the noise's standard deviation, relative to the largest reward. It keeps the likelihood
# of an exact fit finite.
NOISE_FLOOR = 1e-6
# The log Bayes factor that a cycle needs over the current one, to replace it.
MIN_LOG_BAYES_FACTOR = 8.0
# The (cycle, reward) pairs that are scored in one batch.
BATCH_SIZE = 2**15


def find_cycle(t: Array, rewards: Array, current: int, longest: int) -> int:
    """Return the cycle of highest marginal likelihood if it clearly beats `current`, and otherwise
    `current`. A cycle of 1 is the null model of a constant mean.
    """
    candidates = range(2, min(longest, int(t[-1] - t[0])) + 1)
    if np.ptp(rewards) == 0 or not candidates:
        return current
    centred = (rewards - rewards.mean()) / np.abs(rewards).max()
    [baseline], [noise_variance] = _log_marginal_likelihoods(t, centred, np.array([current]))
    if noise_variance <= NOISE_FLOOR**2:
        return current
    batches = batched(candidates, BATCH_SIZE // len(t) + 1, strict=False)
    scores = np.concatenate(
        [_log_marginal_likelihoods(t, centred, np.array(b))[0] for b in batches]
    )
    return (
        candidates[scores.argmax()] if scores.max() > baseline + MIN_LOG_BAYES_FACTOR else current
    )


def _log_marginal_likelihoods(t: Array, centred: Array, cycles: Array) -> tuple[Array, Array]:
    """Return each cycle's log marginal likelihood and noise variance.

    The model is a one-way random-effects ANOVA on the phase, with variances from the moments.
    The phase means are integrated out, which penalises multiples of the true cycle.
    """
    # A group is a (cycle, phase) with at least one reward.
    offsets = cycles.cumsum() - cycles
    groups = (offsets[:, None] + t % cycles[:, None]).ravel()
    counts = np.bincount(groups, minlength=cycles.sum())
    observed = counts > 0
    sums = np.bincount(groups, np.tile(centred, len(cycles)), len(counts))[observed]
    counts, cycle_of = counts[observed], np.arange(len(cycles)).repeat(cycles)[observed]
    means, total = sums / counts, centred @ centred

    residual_df = len(t) - np.bincount(cycle_of)
    within = total - np.bincount(cycle_of, means * sums)
    noise_variance = np.maximum(within / np.maximum(residual_df, 1), NOISE_FLOOR**2)
    effect_variance = np.maximum(total / len(t) - noise_variance, 0)
    mean_variance = effect_variance[cycle_of] + noise_variance[cycle_of] / counts
    between = np.bincount(cycle_of, np.log(mean_variance * counts) + means**2 / mean_variance)
    scores = -0.5 * (residual_df * (np.log(noise_variance) + 1) + between)
    # Without a repeated phase, the noise is not identified.
    identified = residual_df > 0
    return np.where(identified, scores, -np.inf), np.where(identified, noise_variance, np.inf)
