"""The planner: model-based reinforcement learning with optimism in the face of uncertainty."""

from typing import Annotated

import numpy as np
from pydantic import Field

from forelearn.foraging.agent import Agent, Lives, Policy
from forelearn.foraging.dynamics import Dynamics
from forelearn.foraging.habitat import MAX_REGROWTH, is_line
from forelearn.foraging.planner.general import GeneralStrategy
from forelearn.foraging.planner.model import PlanFollower, WorldModel
from forelearn.foraging.planner.track import TrackStrategy
from forelearn.rows import Array
from forelearn.settings import settings


@settings
class Planner(Agent):
    """A model-based agent. It knows the cells' layout, and observes position, reward and time."""

    longest_cycle: Annotated[int, Field(ge=2)] = 1000
    """The longest period that it considers. This bounds the planner's time and memory."""
    longest_regrowth: Annotated[int, Field(ge=1, le=MAX_REGROWTH)] = 20
    """The slowest regrowth that it considers."""
    survey: bool = False
    """Explore every cell even on a track, without assuming that the patches are alike."""

    def live(self, lives: Lives) -> None:
        lives.follow(PlannerPolicy(self, lives), lives.steps)


class PlannerPolicy(Policy):
    """A model and a strategy for each life.

    On a track a life starts with `TrackStrategy`, and moves to `GeneralStrategy` once the data
    reject its assumptions.
    """

    def __init__(self, planner: Planner, lives: Lives) -> None:
        self.models = [
            WorldModel(lives.moves, planner.longest_cycle, planner.longest_regrowth)
            for _ in lives.seeds
        ]
        on_track = is_line(lives.moves) and not planner.survey
        self.strategies: list[TrackStrategy | GeneralStrategy] = [
            TrackStrategy(lives.length, planner.longest_cycle) if on_track else GeneralStrategy(m)
            for m in self.models
        ]
        self.without_depletion, self.positions = Dynamics(lives.moves), lives.positions.tolist()

    def act(self, t: int, positions: Array, uniforms: Array) -> Array:
        lives = zip(self.strategies, positions.tolist(), strict=True)
        return np.array([strategy.act(t, position) for strategy, position in lives])

    def learn(self, t: int, actions: Array, positions: Array, rewards: Array) -> None:
        origins, self.positions = self.positions, positions.tolist()
        transitions = zip(origins, actions.tolist(), self.positions, rewards.tolist(), strict=True)
        for life, (origin, action, position, reward) in enumerate(transitions):
            strategy, model = self.strategies[life], self.models[life]
            model.record(t, origin, action, position, reward)
            strategy.update(t, position, reward)
            if isinstance(strategy, TrackStrategy) and (strategy.rejected or model.slips):
                self.strategies[life] = GeneralStrategy(model)

    def frozen(self, steps: int) -> Policy:
        return FrozenPlans(
            [
                PlanFollower(strategy.plan, self.without_depletion, position)
                if isinstance(strategy, TrackStrategy)
                else strategy.model.policy()
                for strategy, position in zip(self.strategies, self.positions, strict=True)
            ]
        )


class FrozenPlans(Policy):
    """Each life follows a fixed plan of its own."""

    def __init__(self, followers: list[PlanFollower]) -> None:
        self.followers = followers

    def act(self, t: int, positions: Array, uniforms: Array) -> Array:
        return np.array([follower.act(t) for follower in self.followers])

    def observe(self, t: int, actions: Array, positions: Array, rewards: Array) -> None:
        for follower, position in zip(self.followers, positions.tolist(), strict=True):
            follower.arrive(position)
