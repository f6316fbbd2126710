"""The planner: wait at home until the rewards repeat, then plan on a hopeful map of them."""

from collections import deque
from typing import Annotated

import numpy as np
from pydantic import Field

from forelearn.foraging.agent import Agent, Lives, Policy
from forelearn.foraging.optimum import best_plan
from forelearn.foraging.planner.cycle import find_cycle
from forelearn.foraging.planner.reward_map import RewardMap
from forelearn.foraging.world import STAY
from forelearn.rows import Array
from forelearn.settings import settings


@settings
class Planner(Agent):
    """Knows the track's length and its moves, and sees only position, reward and time."""

    longest_cycle: Annotated[int, Field(ge=2)] = 1000
    """Longer cycles are not looked for. This bounds the planner's time and memory."""

    def live(self, lives: Lives) -> None:
        minds = [Mind(lives.length, self.longest_cycle) for _ in lives.seeds]
        lives.follow(Minds(minds), lives.steps)


class Mind:
    """What one life has learned. Its home is the cell on which it was born."""

    def __init__(self, length: int, longest_cycle: int) -> None:
        self.length, self.longest_cycle = length, longest_cycle
        self.plan: Array = np.full((1, length), STAY)
        self.home_visits: deque[tuple[int, float]] = deque(maxlen=4 * longest_cycle)
        self.next_review = 0.0
        self.map: RewardMap | None = None

    def observe(self, t: int, position: int, reward: float) -> None:
        if t == 0:
            self.home = position
        if position == self.home:
            self.home_visits.append((t, reward))
        stale = False
        if self.map:
            visits = self.map.add(t, position, reward)
            # A new plan is due when the evidence on a reward doubles, unless rewards are exact.
            stale = visits == 1 or (visits.bit_count() == 1 and self.map.squared_error > 0)
        if t >= self.next_review:
            stale |= self._review_cycle()
            self.next_review = t * (1.5 if self.map else 1.05)
        if stale and self.map:
            self.plan = best_plan(self.map.hopes(age=t)).actions

    def _review_cycle(self) -> bool:
        """Start a new map if home's rewards show another cycle, and say whether they did."""
        t, rewards = map(np.array, zip(*self.home_visits, strict=True))
        current = self.map.cycle if self.map else 1
        cycle = find_cycle(t, rewards, current, self.longest_cycle)
        if cycle == current:
            return False
        self.map = RewardMap(cycle, self.length, self.home)
        for time, reward in self.home_visits:
            self.map.add(time, self.home, reward)
        return True


class Plans(Policy):
    """A fixed table of actions by (phase, cell) for each life."""

    def __init__(self, plans: list[Array]) -> None:
        self.plans = plans

    def act(self, t: int, positions: Array, luck: Array) -> Array:
        here = zip(self.plans, positions.tolist(), strict=True)
        return np.array([plan[t % len(plan), position] for plan, position in here])


class Minds(Plans):
    """Plans that each life's mind revises as it goes."""

    def __init__(self, minds: list[Mind]) -> None:
        super().__init__([mind.plan for mind in minds])
        self.minds = minds

    def observe(self, t: int, actions: Array, positions: Array, rewards: Array) -> None:
        seen = zip(self.minds, positions.tolist(), rewards.tolist(), strict=True)
        for mind, position, reward in seen:
            mind.observe(t, position, reward)
        self.plans = [mind.plan for mind in self.minds]

    def frozen(self, steps: int) -> Policy:
        return Plans(self.plans)
