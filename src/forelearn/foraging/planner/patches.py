"""Bayesian fits of a patch's rewards: its period, its profile and how it depletes.

A reward is the profile at that phase, times the share of the patch that is left, plus normal noise.
Each phase has a spike-and-slab prior: it pays nothing, or a normal amount.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from forelearn.compiled import compiled
from forelearn.rows import Array

Visits = tuple[Array, Array]
"""The times at which a cell was visited, and its rewards."""


class Depletion(NamedTuple):
    """As in `Dynamics`. With no regrowth, patches do not deplete."""

    regrowth: int = 0
    bite: int = 0


class Profile(NamedTuple):
    """The posterior mean and standard deviation of the full reward at each phase."""

    mean: Array
    deviation: Array
    misfits: bool
    """Whether the residuals are more than noise."""
    confirmed: bool
    """Whether most of what it pays was seen in more than one period."""


@compiled
def shares(t: Array, regrowth: int, bite: int) -> Array:
    """Return the share of a patch that was left at each visit."""
    left, lack = np.ones(len(t)), 0
    for i in range(1, len(t) if regrowth else 0):
        lack = max(min(lack + bite, regrowth) - (t[i] - t[i - 1] - 1), 0)
        left[i] = 1 - lack / regrowth
    return left


@compiled
def _log_bayes_factors(t: Array, scores: Array, left: Array, periods: Array) -> Array:
    """Weigh each period against a barren cell, from rewards in units of the noise."""
    slab, factors = max(np.abs(scores).max() ** 2 / 4, 1.0), np.zeros(len(periods))
    for index, period in enumerate(periods):
        precisions, sums = np.zeros(period), np.zeros(period)
        for i in range(len(t)):
            phase = t[i] % period
            precisions[phase] += left[i] ** 2
            sums[phase] += left[i] * scores[i]
        for phase in range(period):
            precision = precisions[phase] + 1 / slab
            pays = (sums[phase] ** 2 / precision - np.log(slab * precision)) / 2
            factors[index] += max(pays, 0) + np.log1p(np.exp(-abs(pays))) - np.log(2)
    return factors


class Fitter:
    """Fits the patches, which share the noise and the way in which they deplete."""

    def __init__(self, visits: Mapping[int, Visits], noise: float, longest: int) -> None:
        self.visits, self.noise, self.longest = visits, noise, longest

    def period(self, cell: int, depletion: Depletion) -> tuple[int, float]:
        """Return the likeliest period of those that were seen twice, and its log odds."""
        t, rewards = self.visits[cell]
        left = shares(t, *depletion)
        periods = np.arange(1, max(1, min(self.longest, int(np.count_nonzero(left)) // 2)) + 1)
        odds = _log_bayes_factors(t, rewards / self.noise, left, periods) - 2 * np.log(periods)
        return int(periods[odds.argmax()]), float(odds.max())

    def log_odds(self, periods: Mapping[int, int], depletion: Depletion) -> float:
        total = 0.0
        for cell, period in periods.items():
            t, rewards = self.visits[cell]
            left = shares(t, *depletion)
            [factor] = _log_bayes_factors(t, rewards / self.noise, left, np.array([period]))
            total += factor - 2 * np.log(period)
        return total

    def profile(self, cell: int, period: int, depletion: Depletion) -> Profile:
        t, rewards = self.visits[cell]
        scores, left, phase = rewards / self.noise, shares(t, *depletion), t % period
        # A phase that has not been seen may pay as much as any patch has.
        largest = max(np.abs(paid).max() for _, paid in self.visits.values())
        slab = max((largest / self.noise) ** 2 / 4, 1.0)
        precision = np.bincount(phase, left**2, period) + 1 / slab
        size = np.bincount(phase, left * scores, period) / precision
        pays = (1 + np.tanh((size**2 * precision - np.log(slab * precision)) / 4)) / 2
        mean, variance = pays * size, pays / precision + pays * (1 - pays) * size**2
        residuals = scores - left * mean[phase]
        repeated = np.bincount(phase[left > 0], minlength=period) > 1
        return Profile(
            self.noise * mean,
            self.noise * np.sqrt(variance),
            misfits=bool(np.mean(residuals**2) > 2 or np.abs(residuals).max() > 6),
            confirmed=bool(np.abs(mean[repeated]).sum() > 0.7 * np.abs(mean).sum()),
        )
