"""The planner: find how the rewards repeat, map them, and plan on the map."""

from collections import deque
from typing import Annotated

import numpy as np
from pydantic import Field

from forelearn.foraging.agent import Agent, Lives, Policy
from forelearn.foraging.dynamics import Dynamics
from forelearn.foraging.habitat import LONGEST_REGROWTH, STAY, is_line
from forelearn.foraging.optimum import best_plan
from forelearn.foraging.planner.cycle import find_cycle
from forelearn.foraging.planner.model import WorldModel
from forelearn.foraging.planner.reward_map import RewardMap
from forelearn.foraging.planner.survey import Survey
from forelearn.foraging.references import PlanPolicy
from forelearn.rows import Array
from forelearn.settings import settings

HOME_TRIAL = 300


@settings
class Planner(Agent):
    """Knows where the moves should lead, and sees only position, reward and time."""

    longest_cycle: Annotated[int, Field(ge=2)] = 1000
    """Longer cycles are not looked for. This bounds the planner's time and memory."""
    longest_regrowth: Annotated[int, Field(ge=1, le=LONGEST_REGROWTH)] = 20
    """Slower regrowth is not looked for."""
    survey: bool = False
    """Survey every cell even on a track whose first cell pays, where others may be unlike it."""

    def live(self, lives: Lives) -> None:
        lives.follow(Minds(self, lives), lives.steps)


class Mind:
    """Expects a track whose patches are like home, the cell of its birth, but for a delay.

    It waits at home until the rewards repeat, and then plans on a hopeful map.
    """

    def __init__(self, length: int, longest_cycle: int) -> None:
        self.length, self.longest_cycle = length, longest_cycle
        self.plan: Array = np.full((1, length), STAY)
        self.home_visits: deque[tuple[int, float]] = deque(maxlen=4 * longest_cycle)
        self.next_review = 0.0
        self.map: RewardMap | None = None
        self.refuted = False
        """Whether home has not paid, or another cell does not repeat in home's cycle."""

    def observe(self, t: int, position: int, reward: float) -> None:
        if t == 0:
            self.home = position
        if position == self.home:
            self.home_visits.append((t, reward))
        stale = False
        self.refuted = self._is_refuted(t, position, reward)
        if self.map:
            visits = self.map.add(t, position, reward)
            # A new plan is due when the evidence on a reward doubles, unless rewards are exact.
            stale = visits == 1 or (visits.bit_count() == 1 and self.map.squared_error > 0)
        if t >= self.next_review:
            stale |= self._review_cycle()
            self.next_review = t * (1.5 if self.map else 1.05)
        if stale and self.map:
            self.plan = best_plan(self.map.hopes(age=t)).actions

    def _is_refuted(self, t: int, position: int, reward: float) -> bool:
        if not self.map:
            # Under noise, only the lack of any cycle shows that home is barren.
            return reward == 0 if t == 0 else t > 3 * self.longest_cycle or self._seems_noise(t)
        at = t % self.map.cycle, position
        exact = self.map.squared_error == 0 and self.map.visits.max() > 1
        return bool(
            exact and position != self.home and self.map.visits[at] and self.map.means[at] != reward
        )

    def _seems_noise(self, t: int) -> bool:
        if t != HOME_TRIAL:
            return False
        # The first rewards are left out, since they may have eaten home bare.
        rewards = np.array([reward for _, reward in self.home_visits])[HOME_TRIAL // 5 :]
        return bool(abs(rewards.mean()) <= 3 * rewards.std() / np.sqrt(len(rewards)))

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


class Together(Policy):
    """Each life follows a policy of its own."""

    def __init__(self, policies: list[PlanPolicy]) -> None:
        self.policies = policies

    def act(self, t: int, positions: Array, luck: Array) -> Array:
        return np.concatenate([policy.actions_at(t) for policy in self.policies])

    def observe(self, t: int, actions: Array, positions: Array, rewards: Array) -> None:
        for policy, position in zip(self.policies, positions[:, None], strict=True):
            policy.arrive(position)


class Minds(Policy):
    """Each life's mind, which revises its plan as it goes."""

    def __init__(self, planner: Planner, lives: Lives) -> None:
        settings = lives.moves, planner.longest_cycle, planner.longest_regrowth
        self.models = [WorldModel(*settings) for _ in lives.seeds]
        hopeful = is_line(lives.moves) and not planner.survey
        self.minds: list[Mind | Survey] = [
            Mind(lives.length, planner.longest_cycle) if hopeful else Survey(model)
            for model in self.models
        ]
        self.plain, self.positions = Dynamics(lives.moves), lives.positions.tolist()

    def act(self, t: int, positions: Array, luck: Array) -> Array:
        return np.array(
            [
                mind.plan[t % len(mind.plan), position] if isinstance(mind, Mind) else mind.action
                for mind, position in zip(self.minds, positions.tolist(), strict=True)
            ]
        )

    def learn(self, t: int, actions: Array, positions: Array, rewards: Array) -> None:
        starts, self.positions = self.positions, positions.tolist()
        steps = zip(starts, actions.tolist(), self.positions, rewards.tolist(), strict=True)
        for life, (start, action, position, reward) in enumerate(steps):
            mind, model = self.minds[life], self.models[life]
            model.record(t, start, action, position, reward)
            if isinstance(mind, Survey):
                mind.observe(t, position)
                continue
            mind.observe(t, position, reward)
            if mind.refuted or model.slips:
                self.minds[life] = Survey(model)

    def frozen(self, steps: int) -> Policy:
        lives = zip(self.minds, self.positions, strict=True)
        return Together(
            [
                PlanPolicy(mind.plan, self.plain, np.array([position]))
                if isinstance(mind, Mind)
                else mind.model.policy()
                for mind, position in lives
            ]
        )
