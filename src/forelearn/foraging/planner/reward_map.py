"""What each cell pays at each phase of a known cycle, and what is still worth a look."""

import numpy as np

from forelearn.foraging.planner.cycle import RESOLUTION
from forelearn.rows import Array

# Before it is seen, a cell is barren, or pays like home after some delay, or pays in another way.
BARREN, LIKE_HOME, UNLIKE_HOME = 0.7, 0.299, 0.001
# How far the rewards of a cell like home, and of one unlike it, may be off, as shares of the peak.
LIKE_SPREAD, UNLIKE_SPREAD = 0.1, 0.5


class RewardMap:
    """The count and mean of the rewards seen at each (phase, cell). Home is a cell that pays."""

    def __init__(self, cycle: int, length: int, home: int) -> None:
        self.cycle, self.home = cycle, home
        self.visits, self.means = np.zeros((2, cycle, length))
        self.squared_error = 0.0

    def add(self, t: int, position: int, reward: float) -> int:
        """Record a reward, and return how often its phase and cell have now been seen."""
        at = t % self.cycle, position
        visits, error = self.visits[at] + 1, reward - self.means[at]
        self.visits[at] = visits
        self.means[at] += error / visits
        self.squared_error += error**2 * (visits - 1) / visits
        return int(visits)

    def hopes(self, age: int) -> Array:
        """Return the reward to plan for at each (phase, cell): an estimate, plus a bonus for doubt.

        Older lives check on less likely guesses, so that bad luck hides no patch for good.
        """
        peak = np.abs(self.means[:, self.home]).max()
        means = self.means / peak
        repeats = self.visits.sum() - np.count_nonzero(self.visits)
        measured = self.squared_error / peak**2 / max(repeats - 2, 1)
        noise = max(measured, RESOLUTION**2)
        profile = self._home_profile(means, measured)
        phase = np.arange(self.cycle)
        # A guess is a cell's reward at each phase: home's after each delay, or nothing at all.
        guesses = np.vstack([profile[phase - phase[:, None]], np.zeros(self.cycle)])
        chances, unlike = self._chances(guesses, means, noise)

        best = guesses[chances.argmax(axis=0)].T
        pays = 1 - chances[-1]
        pull = noise / np.where(unlike > 0.5, UNLIKE_SPREAD, LIKE_SPREAD) ** 2
        estimate = (self.visits * means + pull * best) / (self.visits + pull)
        doubt = np.sqrt(measured / (self.visits + pull))
        hopes = np.where(pays > 0.5, estimate + 0.5 * doubt * (self.visits > 0), 0.0)

        # A look that would settle an open guess is worth a whole cycle of home's rewards.
        open_guesses = np.minimum(chances * self.cycle / LIKE_HOME * (1 + age / 10), 1)
        looks = (unlike > 0.5) * (self.visits == 0) * 1.0
        for cell, weights in enumerate(open_guesses.T):
            rivals = weights > 1e-3
            differences = (guesses[rivals] - best[:, cell]) ** 2
            looks[:, cell] += weights[rivals] @ (differences / (differences + 9 * noise))
        return peak * (hopes + np.abs(profile).sum() * looks / (1 + self.visits) ** 2)

    def _home_profile(self, means: Array, noise: float) -> Array:
        """Return home's mean rewards, without those that noise could account for."""
        profile = means[:, self.home]
        return np.where(profile**2 * self.visits[:, self.home] > 6 * noise, profile, 0.0)

    def _chances(self, guesses: Array, means: Array, noise: float) -> tuple[Array, Array]:
        """Return the posterior of each (guess, cell), and each cell's of being unlike home."""
        seen = self.visits > 0
        # Home's profile is itself an estimate, so a match with it is never closer than its error.
        home_visits = np.median(self.visits[seen[:, self.home], self.home])
        error = noise / np.maximum(self.visits, 1) + noise / home_visits

        def log_likelihood(centres: Array, variance: Array) -> Array:
            precision = seen / variance
            flat = (means**2 * precision + seen * np.log(variance)).sum(axis=0)
            return centres @ (means * precision) - 0.5 * (centres**2 @ precision + flat)

        scores = np.vstack(
            [
                np.log(LIKE_HOME / self.cycle) + log_likelihood(guesses[:-1], error),
                np.log(BARREN) + log_likelihood(guesses[-1:], error),
                np.log(UNLIKE_HOME) + log_likelihood(guesses[-1:], error + UNLIKE_SPREAD**2),
            ]
        )
        scores[:-1, self.home] = -np.inf
        chances = np.exp(scores - scores.max(axis=0))
        chances /= chances.sum(axis=0)
        return chances[:-1], chances[-1]
