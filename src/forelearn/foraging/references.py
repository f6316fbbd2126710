"""The floor and the ceiling against which learners are read."""

from copy import copy

import numpy as np

from forelearn.foraging.agent import Agent, Lives, Policy
from forelearn.foraging.dynamics import Dynamics
from forelearn.foraging.habitat import Habitat
from forelearn.foraging.optimum import optimal_plan
from forelearn.rows import Array
from forelearn.settings import settings


class RandomPolicy(Policy):
    def __init__(self, actions: int) -> None:
        self.actions = actions

    def act(self, t: int, positions: Array, luck: Array) -> Array:
        return (self.actions * luck).astype(int)


class PlanPolicy(Policy):
    """Follows an action for each (phase, state), and tells the state from its own path."""

    def __init__(self, actions: Array, dynamics: Dynamics, states: Array) -> None:
        self.actions, self.dynamics, self.states = actions, dynamics, states

    def actions_at(self, t: int) -> Array:
        return self.actions[t % len(self.actions), self.states]

    def arrive(self, positions: Array) -> None:
        self.states = self.dynamics.after(self.states, positions)

    def act(self, t: int, positions: Array, luck: Array) -> Array:
        return self.actions_at(t)

    def observe(self, t: int, actions: Array, positions: Array, rewards: Array) -> None:
        self.arrive(positions)

    def frozen(self, steps: int) -> Policy:
        return copy(self)


@settings
class Random(Agent):
    """Takes each action with equal probability."""

    def live(self, lives: Lives) -> None:
        lives.follow(RandomPolicy(lives.moves.shape[1]), lives.steps)


@settings
class Optimal(Agent):
    """Is told the world and follows the best plan for it."""

    def live(self, lives: Lives) -> None:
        world = lives.reveal()
        policy = PlanPolicy(optimal_plan(world).actions, world.dynamics, lives.positions)
        lives.follow(policy, lives.steps)


class OptimalLife:
    """The optimal life if no move slips: it walks to its round trip and repeats that."""

    def __init__(self, world: Habitat) -> None:
        plan, state = optimal_plan(world).actions, world.start
        steps: list[tuple[int, Array]] = []
        starts: dict[int, int] = {}
        while state not in starts:
            starts[state] = len(steps)
            for t in range(world.cycle):
                action = plan[t, state]
                reached, reward = world.step(t, state, action)
                state = int(reached)
                steps.append((action, reward))
        self._actions, self._rewards = map(np.array, zip(*steps, strict=True))
        self.lead_in = starts[state]
        self.period = len(steps) - self.lead_in
        """The steps of its round trip: one cycle or, off a plain line, perhaps several."""

    def actions(self, t: Array) -> Array:
        return self._actions[self._equivalent(t)]

    def rewards(self, t: Array) -> Array:
        return self._rewards[self._equivalent(t)]

    def _equivalent(self, t: Array) -> Array:
        return np.minimum(t, self.lead_in + (t - self.lead_in) % self.period)
