"""The contract between agents and the lives that they lead."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from forelearn.foraging.world import World
from forelearn.rows import Array


class Stream(IntEnum):
    """What a life uses random numbers for. Each use has its own, so that none disturbs another."""

    NOISE = 0
    LUCK = 1
    WEIGHTS = 2
    TRIAL_NOISE = 3
    TRIAL_LUCK = 4

    def generator(self, seed: int) -> np.random.Generator:
        return np.random.default_rng([seed, self])


class Policy(ABC):
    """How some lives act. Every array has one entry, or one row, per life."""

    @abstractmethod
    def act(self, t: int, positions: Array, luck: Array) -> Array:
        """Return the actions. `luck` is uniform on [0, 1), for a policy that needs chance."""

    def observe(self, t: int, actions: Array, positions: Array, rewards: Array) -> None:  # noqa: B027
        """See where the actions of step `t` led and what they paid."""

    def frozen(self, steps: int) -> "Policy":
        """Return a policy that can act for `steps` steps, learns nothing and leaves this one as is.

        A policy that keeps anything from `observe` must override this.
        """
        return self

    def run(
        self, world: World, start: int, positions: Array, luck: Array, noise: Array
    ) -> tuple[Array, Array]:
        """Simulate one step per column of `luck`. Return the actions and the positions reached."""
        taken, reached = np.empty((2, *luck.shape), dtype=np.intp)
        for step, t in enumerate(range(start, start + luck.shape[1])):
            actions = self.act(t, positions, luck[:, step])
            positions, payouts = world.step(t, positions, actions)
            self.observe(t, actions, positions, payouts + noise[:, step])
            taken[:, step], reached[:, step] = actions, positions
        return taken, reached


class Lives(ABC):
    """One life per seed, all of `steps` steps, on a track of `length` cells."""

    def __init__(self, seeds: Sequence[int], steps: int, length: int) -> None:
        self.seeds, self.steps, self.length = seeds, steps, length
        self.t = 0

    @abstractmethod
    def follow(self, policy: Policy, steps: int) -> None:
        """Live the next `steps` steps by the policy."""

    @abstractmethod
    def reveal(self) -> World:
        """Return the world's settings. This is for the optimal reference, never for a learner."""


class Agent(ABC):
    @abstractmethod
    def live(self, lives: Lives) -> None:
        """Lead the lives from birth to their last step."""
