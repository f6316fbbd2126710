"""The floor and the ceiling against which learners are read."""

import numpy as np

from forelearn.foraging.agent import Agent, Lives, Policy
from forelearn.foraging.optimum import best_plan
from forelearn.foraging.world import World
from forelearn.rows import Array
from forelearn.settings import settings


class RandomPolicy(Policy):
    def act(self, t: int, positions: Array, luck: Array) -> Array:
        return (3 * luck).astype(int)


class OptimalPolicy(Policy):
    def __init__(self, world: World) -> None:
        self.actions = best_plan(world.payouts).actions

    def act(self, t: int, positions: Array, luck: Array) -> Array:
        return self.actions[t % len(self.actions), positions]


@settings
class Random(Agent):
    """Takes each action with equal probability."""

    def live(self, lives: Lives) -> None:
        lives.follow(RandomPolicy(), lives.steps)


@settings
class Optimal(Agent):
    """Is told the world and follows the best plan for it."""

    def live(self, lives: Lives) -> None:
        lives.follow(OptimalPolicy(lives.reveal()), lives.steps)


class OptimalLife:
    """The life of the optimal policy, at any time: it walks to its round trip and repeats that."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.known = world.cycle * (world.length // world.cycle + 3)
        nothing = np.zeros((1, self.known))
        start = np.array(world.patches[:1])
        [self._actions], [self._positions] = OptimalPolicy(world).run(
            world, 0, start, nothing, nothing
        )

    def actions(self, t: Array) -> Array:
        return self._actions[self._equivalent(t)]

    def rewards(self, t: Array) -> Array:
        return self.world.payout(t, self._positions[self._equivalent(t)])

    def _equivalent(self, t: Array) -> Array:
        return np.minimum(t, self.known - self.world.cycle + t % self.world.cycle)
