"""The reference agents: uniformly random, and optimal."""

from copy import copy

import numpy as np

from forelearn.foraging.agent import Agent, Lives, Policy
from forelearn.foraging.dynamics import Dynamics
from forelearn.foraging.habitat import Habitat
from forelearn.foraging.optimum import optimal_plan
from forelearn.rows import Array
from forelearn.settings import settings


class RandomPolicy(Policy):
    def __init__(self, n_actions: int) -> None:
        self.n_actions = n_actions

    def act(self, t: int, positions: Array, uniforms: Array) -> Array:
        return (self.n_actions * uniforms).astype(int)


class PlanPolicy(Policy):
    """A table of actions by (phase, state). It tracks the state from the positions."""

    def __init__(self, actions: Array, dynamics: Dynamics, states: Array) -> None:
        self.actions, self.dynamics, self.states = actions, dynamics, states

    def act(self, t: int, positions: Array, uniforms: Array) -> Array:
        return self.actions[t % len(self.actions), self.states]

    def observe(self, t: int, actions: Array, positions: Array, rewards: Array) -> None:
        self.states = self.dynamics.after(self.states, positions)

    def frozen(self, steps: int) -> Policy:
        return copy(self)


@settings
class Random(Agent):
    """Takes each action with equal probability."""

    def live(self, lives: Lives) -> None:
        lives.follow(RandomPolicy(lives.moves.shape[1]), lives.steps)


@settings
class Optimal(Agent):
    """An oracle: it is given the world, and follows its optimal plan."""

    def live(self, lives: Lives) -> None:
        world = lives.reveal()
        policy = PlanPolicy(optimal_plan(world).actions, world.dynamics, lives.positions)
        lives.follow(policy, lives.steps)


class OptimalTrajectory:
    """The optimal policy's trajectory if no move slips: a transient, and then a limit cycle."""

    def __init__(self, world: Habitat) -> None:
        plan, state = optimal_plan(world).actions, world.start
        steps: list[tuple[int, Array]] = []
        # The first time at which each state began a cycle.
        first_seen: dict[int, int] = {}
        while state not in first_seen:
            first_seen[state] = len(steps)
            for t in range(world.cycle):
                action = plan[t, state]
                next_state, reward = world.step(t, state, action)
                state = int(next_state)
                steps.append((action, reward))
        self._actions, self._rewards = map(np.array, zip(*steps, strict=True))
        self.transient = first_seen[state]
        self.period = len(steps) - self.transient
        """The steps of the limit cycle: one cycle of the rewards or, off a plain line, several."""

    def actions(self, t: Array) -> Array:
        return self._actions[self._index(t)]

    def rewards(self, t: Array) -> Array:
        return self._rewards[self._index(t)]

    def _index(self, t: Array) -> Array:
        return np.minimum(t, self.transient + (t - self.transient) % self.period)
