"""The contract between agents and the lives that they lead."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import deepcopy
from enum import IntEnum
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from forelearn.errors import InputError
from forelearn.foraging.dynamics import slipped
from forelearn.foraging.habitat import Habitat, is_line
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


class Chance(NamedTuple):
    """The random numbers of each (life, step): the policy's, the rewards' and the moves'."""

    luck: Array
    noise: Array
    slips: Array


class BrokenContract(InputError):
    """Says what an agent must do. `Agent.lead` adds its name."""


def checked_actions(given: Any, lives: int, moves: Array) -> Array:
    actions = np.asarray(given)
    whole = actions.dtype.kind in "iu" and actions.shape in ((), (lives,))
    values = actions.ravel().tolist()
    if not whole or min(values) < 0 or max(values) >= moves.shape[1]:
        wanted = f"one whole number from 0 to {moves.shape[1] - 1} for each of its {lives} lives"
        raise BrokenContract(f"must act with {wanted}, but gave {given!r}")
    return actions if actions.ndim else np.full(lives, actions)


class Policy(ABC):
    """How some lives act. Every array has one entry, or one row, per life."""

    @abstractmethod
    def act(self, t: int, positions: Array, luck: Array) -> Array:
        """Return the actions. `luck` is uniform on [0, 1), for a policy that needs chance."""

    def observe(self, t: int, actions: Array, positions: Array, rewards: Array) -> None:  # noqa: B027
        """Remember where the actions of step `t` led and what they paid, even when frozen."""

    def learn(self, t: int, actions: Array, positions: Array, rewards: Array) -> None:  # noqa: B027
        """Improve the policy from the same step. It follows `observe`, but never when frozen."""

    def frozen(self, steps: int) -> Policy | None:
        """Return a policy that can act for `steps` steps and leaves this one as it is.

        By default it is a copy, which observes but does not learn. None means that there is none.
        """
        try:
            return deepcopy(self)
        except TypeError as error:
            raise BrokenContract(
                f"must write `frozen` for a policy with no copy ({error})"
            ) from None

    def run(
        self, world: Habitat, start: int, states: Array, chance: Chance, learning: bool
    ) -> tuple[Array, Array, Array]:
        """Simulate one step per column of `chance`. Return the actions, the states reached and the
        rewards before noise.
        """
        luck, noise, slips = chance
        taken, reached = np.empty((2, *luck.shape), dtype=np.intp)
        earned, positions = np.empty(luck.shape), world.dynamics.cell[states]
        for step, t in enumerate(range(start, start + luck.shape[1])):
            actions = checked_actions(self.act(t, positions, luck[:, step]), len(luck), world.moves)
            made = slipped(actions, slips[:, step], world.slip, world.moves.shape[1])
            states, earned[:, step] = world.step(t, states, made)
            taken[:, step], reached[:, step] = actions, states
            positions, rewards = world.dynamics.cell[states], earned[:, step] + noise[:, step]
            self.observe(t, actions, positions, rewards)
            if learning:
                self.learn(t, actions, positions, rewards)
        return taken, reached, earned


class Lives(ABC):
    """One life per seed, all of `steps` steps, among `length` cells that `moves` connects."""

    positions: Array

    def __init__(self, seeds: Sequence[int], steps: int, moves: Array) -> None:
        self.seeds, self.steps, self.moves, self.length = seeds, steps, moves, len(moves)
        self.t = 0

    def __deepcopy__(self, memo: Any) -> Self:
        """A policy may keep its lives, which are no part of it."""
        return self

    @abstractmethod
    def follow(self, policy: Policy, steps: int) -> None:
        """Live the next `steps` steps by the policy."""

    @abstractmethod
    def reveal(self) -> Habitat:
        """Return the world's settings. This is for the optimal reference, never for a learner."""


class Agent(ABC):
    lives_alone: ClassVar[bool] = False
    """True for an agent that takes one life at a time."""
    needs_line: ClassVar[bool] = False
    """True for an agent that knows only a track's three actions."""
    requires: ClassVar[str | None] = None
    """An optional module without which the workflow leaves this agent out."""

    @abstractmethod
    def live(self, lives: Lives) -> None:
        """Lead the lives from birth to their last step."""

    def lead(self, lives: Lives) -> None:
        """Call `live`, and hold it to the contract."""
        try:
            if self.needs_line and not is_line(lives.moves):
                raise BrokenContract("works only on a track")
            self.live(lives)
            if lives.t < lives.steps:
                raise BrokenContract(
                    f"must live all {lives.steps:,} steps, but stopped at {lives.t:,}"
                )
        except BrokenContract as error:
            raise InputError(f"agent {type(self).__name__} {error}") from None
