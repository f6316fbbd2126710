"""A posterior over each cell's rewards at each phase of a known cycle, and optimistic values.

Each cell has one of three kinds of hypothesis: it is empty, it is a copy of home's reward profile
at some time shift, or it pays in some other way. Rewards are in units of home's peak.
"""

import numpy as np

from forelearn.foraging.planner.cycle import NOISE_FLOOR
from forelearn.rows import Array

PRIOR_EMPTY, PRIOR_COPY, PRIOR_OTHER = 0.7, 0.299, 0.001
# The prior standard deviation of a reward around its hypothesis.
COPY_STD, OTHER_STD = 0.1, 0.5


class RewardMap:
    """The count and mean of the rewards at each (phase, cell). Home is a cell that pays."""

    def __init__(self, cycle: int, length: int, home: int) -> None:
        self.cycle, self.home = cycle, home
        self.counts, self.means = np.zeros((2, cycle, length))
        self.squared_error = 0.0
        """The pooled sum of squares around the means."""

    def add(self, t: int, position: int, reward: float) -> int:
        """Record a reward by Welford's update, and return the count of its (phase, cell)."""
        index = t % self.cycle, position
        count, error = self.counts[index] + 1, reward - self.means[index]
        self.counts[index] = count
        self.means[index] += error / count
        self.squared_error += error**2 * (count - 1) / count
        return int(count)

    def optimistic_rewards(self, t: int) -> Array:
        """Return an upper confidence bound plus an exploration bonus, at each (phase, cell)."""
        peak = np.abs(self.means[:, self.home]).max()
        means = self.means / peak
        residual_df = self.counts.sum() - np.count_nonzero(self.counts)
        sample_variance = self.squared_error / peak**2 / max(residual_df - 2, 1)
        noise_variance = max(sample_variance, NOISE_FLOOR**2)
        profile = self._home_profile(means, sample_variance)
        phase = np.arange(self.cycle)
        # One row for each time shift of home's profile, and a last one for an empty cell.
        hypotheses = np.vstack([profile[phase - phase[:, None]], np.zeros(self.cycle)])
        posterior, p_other = self._posterior(hypotheses, means, noise_variance)

        # Shrink the sample means towards each cell's most probable hypothesis.
        mode, is_other = hypotheses[posterior.argmax(axis=0)].T, p_other > 0.5
        prior_count = noise_variance / np.where(is_other, OTHER_STD, COPY_STD) ** 2
        posterior_mean = (self.counts * means + prior_count * mode) / (self.counts + prior_count)
        posterior_std = np.sqrt(sample_variance / (self.counts + prior_count))
        upper_bound = np.where(
            self.counts > 0, posterior_mean + 0.5 * posterior_std, posterior_mean
        )
        upper_bound = np.where(1 - posterior[-1] > 0.5, upper_bound, 0.0)

        # A visit is informative where a plausible hypothesis differs from the mode by more than the
        # noise. Plausibility grows with t, so that early bad luck hides no patch for ever.
        plausibility = np.minimum(posterior * self.cycle / PRIOR_COPY * (1 + t / 10), 1)
        information = np.where(is_other & (self.counts == 0), 1.0, 0.0)
        for cell, weights in enumerate(plausibility.T):
            plausible = weights > 1e-3
            squares = (hypotheses[plausible] - mode[:, cell]) ** 2
            information[:, cell] += weights[plausible] @ (squares / (squares + 9 * noise_variance))
        # A decisive first visit is worth a whole cycle of home's rewards.
        bonus = np.abs(profile).sum() * information / (1 + self.counts) ** 2
        return peak * (upper_bound + bonus)

    def _home_profile(self, means: Array, noise_variance: float) -> Array:
        """Return home's mean rewards, hard-thresholded at a squared z-score of 6."""
        profile = means[:, self.home]
        return np.where(profile**2 * self.counts[:, self.home] > 6 * noise_variance, profile, 0.0)

    def _posterior(
        self, hypotheses: Array, means: Array, noise_variance: float
    ) -> tuple[Array, Array]:
        """Return the probability of each (hypothesis, cell), and each cell's of none of them."""
        observed = self.counts > 0
        # Home's profile is itself an estimate, so its variance adds to that of each sample mean.
        home_count = np.median(self.counts[observed[:, self.home], self.home])
        mean_variance = noise_variance / np.maximum(self.counts, 1) + noise_variance / home_count

        def log_likelihood(centres: Array, variance: Array) -> Array:
            precision = observed / variance
            constant = (means**2 * precision + np.where(observed, np.log(variance), 0)).sum(axis=0)
            return centres @ (means * precision) - 0.5 * (centres**2 @ precision + constant)

        copies, empty = hypotheses[:-1], hypotheses[-1:]
        log_posterior = np.vstack(
            [
                np.log(PRIOR_COPY / self.cycle) + log_likelihood(copies, mean_variance),
                np.log(PRIOR_EMPTY) + log_likelihood(empty, mean_variance),
                np.log(PRIOR_OTHER) + log_likelihood(empty, mean_variance + OTHER_STD**2),
            ]
        )
        # Home cannot be tested against its own profile.
        log_posterior[:-1, self.home] = -np.inf
        posterior = np.exp(log_posterior - log_posterior.max(axis=0))
        posterior /= posterior.sum(axis=0)
        return posterior[:-1], posterior[-1]
