"""The strategy for a track whose patches are time-shifted copies of one reward profile."""

from collections import deque

import numpy as np

from forelearn.foraging.dynamics import STAY
from forelearn.foraging.optimum import best_plan
from forelearn.foraging.planner.cycle import find_cycle
from forelearn.foraging.planner.reward_map import RewardMap
from forelearn.rows import Array

# If no cycle has been found by this step, home's mean reward is tested against zero.
HOME_TEST_STEP = 300


class TrackStrategy:
    """Stays at home, the start cell, until it has estimated the cycle there. It then follows the
    optimal plan for the optimistic rewards of a `RewardMap`.
    """

    def __init__(self, length: int, longest_cycle: int) -> None:
        self.length, self.longest_cycle = length, longest_cycle
        self.plan: Array = np.full((1, length), STAY)
        self.home_visits: deque[tuple[int, float]] = deque(maxlen=4 * longest_cycle)
        self.next_cycle_test = 0.0
        self.map: RewardMap | None = None
        self.rejected = False
        """Whether home pays nothing, or another cell does not repeat with home's cycle."""

    def act(self, t: int, position: int) -> int:
        return self.plan[t % len(self.plan), position]

    def update(self, t: int, position: int, reward: float) -> None:
        if t == 0:
            self.home = position
        if position == self.home:
            self.home_visits.append((t, reward))
        self.rejected = self._rejects_assumptions(t, position, reward)
        replan = False
        if self.map:
            count = self.map.add(t, position, reward)
            # The doubling trick. Without noise, only a first observation is informative.
            replan = count == 1 or (count.bit_count() == 1 and self.map.squared_error > 0)
        if t >= self.next_cycle_test:
            replan |= self._update_cycle()
            self.next_cycle_test = t * (1.5 if self.map else 1.05)
        if replan and self.map:
            self.plan = best_plan(self.map.optimistic_rewards(t)).actions

    def _rejects_assumptions(self, t: int, position: int, reward: float) -> bool:
        if t == 0:
            return reward == 0
        if not self.map:
            # Under noise, one reward cannot show that home pays nothing.
            return t > 3 * self.longest_cycle or (t == HOME_TEST_STEP and self._home_mean_is_zero())
        index = t % self.map.cycle, position
        if position == self.home or self.map.squared_error > 0 or not self.map.counts[index]:
            return False
        # Rewards have repeated without noise, so any difference contradicts the cycle.
        return bool(self.map.means[index] != reward and self.map.counts.max() > 1)

    def _home_mean_is_zero(self) -> bool:
        """A z-test at 3 standard errors. It drops the first rewards, which may deplete home."""
        rewards = np.array([reward for _, reward in self.home_visits])[HOME_TEST_STEP // 5 :]
        return bool(abs(rewards.mean()) <= 3 * rewards.std() / np.sqrt(len(rewards)))

    def _update_cycle(self) -> bool:
        """Start a new map if home's rewards favour another cycle, and return whether they do."""
        t, rewards = map(np.array, zip(*self.home_visits, strict=True))
        current = self.map.cycle if self.map else 1
        cycle = find_cycle(t, rewards, current, self.longest_cycle)
        if cycle == current:
            return False
        self.map = RewardMap(cycle, self.length, self.home)
        for time, reward in self.home_visits:
            self.map.add(time, self.home, reward)
        return True
