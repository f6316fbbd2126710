"""The contract between agents and the lives that they lead."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import deepcopy
from enum import IntEnum
from typing import Any, ClassVar, Self

import numpy as np

from forelearn.errors import InputError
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
        """See where the actions of step `t` led and what they paid."""

    def frozen(self, steps: int) -> Policy | None:
        """Return a policy that can act for `steps` steps, learns nothing and leaves this one as is.

        By default it is a copy that observes nothing. None means that there is no such policy.
        """
        try:
            return _Unobservant(deepcopy(self))
        except TypeError as error:
            raise BrokenContract(
                f"must write `frozen` for a policy with no copy ({error})"
            ) from None

    def run(
        self, world: Habitat, start: int, positions: Array, luck: Array, noise: Array
    ) -> tuple[Array, Array]:
        """Simulate one step per column of `luck`. Return the actions and the positions reached."""
        taken, reached = np.empty((2, *luck.shape), dtype=np.intp)
        for step, t in enumerate(range(start, start + luck.shape[1])):
            actions = checked_actions(self.act(t, positions, luck[:, step]), len(luck), world.moves)
            positions, payouts = world.step(t, positions, actions)
            self.observe(t, actions, positions, payouts + noise[:, step])
            taken[:, step], reached[:, step] = actions, positions
        return taken, reached


class _Unobservant(Policy):
    def __init__(self, policy: Policy) -> None:
        self.policy = policy

    def act(self, t: int, positions: Array, luck: Array) -> Array:
        return self.policy.act(t, positions, luck)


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
