"""Bayesian fits of a patch's rewards: its period, its profile and how it depletes.

A reward is the profile at that phase, times the fraction of the patch that remains, plus normal
noise. Each phase has a spike-and-slab prior: with even odds it pays nothing, or a normal amount.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from forelearn.compiled import compiled
from forelearn.rows import Array

Visits = tuple[Array, Array]
"""The times at which a cell was visited, in order, and its rewards."""


class Depletion(NamedTuple):
    """As in `Dynamics`. With no regrowth, patches do not deplete."""

    regrowth: int = 0
    consumption: int = 0


class Profile(NamedTuple):
    """The posterior mean and standard deviation of the full reward at each phase."""

    mean: Array
    std: Array
    lack_of_fit: bool
    """Whether the residuals are too large for the noise."""
    replicated: bool
    """Whether most of its reward is at phases that were observed more than once."""


@compiled
def remaining_fractions(t: Array, regrowth: int, consumption: int) -> Array:
    """Return the fraction of a patch that remained at each visit."""
    remaining, deficit = np.ones(len(t)), 0
    for i in range(1, len(t) if regrowth else 0):
        deficit = max(min(deficit + consumption, regrowth) - (t[i] - t[i - 1] - 1), 0)
        remaining[i] = 1 - deficit / regrowth
    return remaining


@compiled
def _log_bayes_factors(
    t: Array, z_scores: Array, remaining: Array, periods: Array, slab_variance: float
) -> Array:
    """Return each period's log Bayes factor against an empty cell. The noise has variance 1."""
    factors = np.zeros(len(periods))
    for index, period in enumerate(periods):
        precisions, sums = np.zeros(period), np.zeros(period)
        period_start = 0
        for i in range(len(t)):
            # The times are sorted, so most visits need no division to find their phase.
            if t[i] - period_start >= period:
                period_start = t[i] - t[i] % period
            phase = t[i] - period_start
            precisions[phase] += remaining[i] ** 2
            sums[phase] += remaining[i] * z_scores[i]
        for phase in range(period):
            precision = precisions[phase] + 1 / slab_variance
            slab_logit = (sums[phase] ** 2 / precision - np.log(slab_variance * precision)) / 2
            # log((1 + exp(slab_logit)) / 2), without overflow.
            factors[index] += max(slab_logit, 0) + np.log1p(np.exp(-abs(slab_logit))) - np.log(2)
    return factors


def _slab_variance(max_z_score: float) -> float:
    return max(max_z_score**2 / 4, 1.0)


class PatchFitter:
    """Fits the patches, which share the noise's standard deviation and the depletion."""

    def __init__(self, visits: Mapping[int, Visits], noise_std: float, longest_period: int) -> None:
        self.noise_std, self.longest_period = noise_std, longest_period
        self.times = {cell: t for cell, (t, _) in visits.items()}
        self.z_scores = {cell: rewards / noise_std for cell, (_, rewards) in visits.items()}
        self.max_z_score = {cell: np.abs(z).max() for cell, z in self.z_scores.items()}
        # Coordinate ascent from different starts mostly asks for the same values.
        self._log_odds: dict[tuple[int, int, Depletion], float] = {}

    def best_period(self, cell: int, depletion: Depletion) -> tuple[int, float]:
        """Return the most probable period that the visits cover twice, and its log odds."""
        remaining = remaining_fractions(self.times[cell], *depletion)
        longest = min(self.longest_period, int(np.count_nonzero(remaining)) // 2)
        periods = np.arange(1, max(1, longest) + 1)
        log_odds = self._score(cell, periods, remaining)
        return int(periods[log_odds.argmax()]), float(log_odds.max())

    def log_odds(self, periods: Mapping[int, int], depletion: Depletion) -> float:
        """Return the log posterior odds of these cells' periods against all being empty."""
        total = 0.0
        for cell, period in periods.items():
            if (key := (cell, period, depletion)) not in self._log_odds:
                remaining = remaining_fractions(self.times[cell], *depletion)
                self._log_odds[key] = self._score(cell, np.array([period]), remaining)[0]
            total += self._log_odds[key]
        return total

    def profile(self, cell: int, period: int, depletion: Depletion) -> Profile:
        t, z_scores = self.times[cell], self.z_scores[cell]
        remaining, phase = remaining_fractions(t, *depletion), t % period
        # An unobserved phase may pay as much as any patch has.
        slab_variance = _slab_variance(max(self.max_z_score.values()))
        precision = np.bincount(phase, remaining**2, period) + 1 / slab_variance
        slab_mean = np.bincount(phase, remaining * z_scores, period) / precision
        slab_logit = (slab_mean**2 * precision - np.log(slab_variance * precision)) / 2
        p_slab = (1 + np.tanh(slab_logit / 2)) / 2
        mean = p_slab * slab_mean
        variance = p_slab / precision + p_slab * (1 - p_slab) * slab_mean**2
        residuals = z_scores - remaining * mean[phase]
        repeated = np.bincount(phase[remaining > 0], minlength=period) > 1
        return Profile(
            self.noise_std * mean,
            self.noise_std * np.sqrt(variance),
            lack_of_fit=bool(np.mean(residuals**2) > 2 or np.abs(residuals).max() > 6),
            replicated=bool(np.abs(mean[repeated]).sum() > 0.7 * np.abs(mean).sum()),
        )

    def _score(self, cell: int, periods: Array, remaining: Array) -> Array:
        """Return each period's log posterior odds, under a prior proportional to 1 / period^2."""
        t, z_scores = self.times[cell], self.z_scores[cell]
        slab_variance = _slab_variance(self.max_z_score[cell])
        factors = _log_bayes_factors(t, z_scores, remaining, periods, slab_variance)
        return factors - 2 * np.log(periods)
