"""The contract between agents and their lives. A life is one episode, without resets."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import deepcopy
from enum import IntEnum
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field

from forelearn.errors import InputError
from forelearn.foraging.dynamics import apply_slip
from forelearn.foraging.habitat import Habitat, is_line
from forelearn.rows import Array

TimeFeatures = Annotated[int, Field(ge=0, multiple_of=2)]


class Stream(IntEnum):
    """The independent random streams of a life, so that no use of them disturbs another."""

    NOISE = 0
    POLICY = 1
    WEIGHTS = 2
    EVALUATION_NOISE = 3
    EVALUATION_POLICY = 4

    def generator(self, seed: int) -> np.random.Generator:
        return np.random.default_rng([seed, self])


class RandomDraws(NamedTuple):
    """The random draws of a rollout, each shaped (lives, steps)."""

    policy: Array
    """Uniform, for sampling actions."""
    noise: Array
    """Normal, added to the rewards."""
    slip: Array
    """Uniform, for `apply_slip`."""


class ContractError(InputError):
    """Says what an agent must do. `Agent.lead` adds its name."""


def checked_actions(given: Any, n_lives: int, n_actions: int) -> Array:
    """Return one valid action for each life. A single action applies to all."""
    actions = np.asarray(given)
    integers = actions.dtype.kind in "iu" and actions.shape in ((), (n_lives,))
    values = actions.ravel().tolist()
    if not integers or min(values) < 0 or max(values) >= n_actions:
        wanted = f"one whole number from 0 to {n_actions - 1} for each of its {n_lives} lives"
        raise ContractError(f"must act with {wanted}, but gave {given!r}")
    return actions if actions.ndim else np.full(n_lives, actions)


class Policy(ABC):
    """A policy for a batch of lives. Every array has one entry, or one row, per life."""

    @abstractmethod
    def act(self, t: int, positions: Array, uniforms: Array) -> Array:
        """Return the actions. A stochastic policy samples them with `uniforms`, on [0, 1)."""

    def observe(self, t: int, actions: Array, positions: Array, rewards: Array) -> None:  # noqa: B027
        """Update the policy's memory with the outcome of step `t`, even when frozen."""

    def learn(self, t: int, actions: Array, positions: Array, rewards: Array) -> None:  # noqa: B027
        """Improve the policy from the same step. It follows `observe`, but never when frozen."""

    def frozen(self, steps: int) -> Policy | None:
        """Return a policy that can act for `steps` steps and leaves this one as it is.

        By default it is a copy, which observes but does not learn. None means that there is none.
        """
        try:
            return deepcopy(self)
        except TypeError as error:
            raise ContractError(
                f"must write `frozen` for a policy with no copy ({error})"
            ) from None

    def run(
        self, world: Habitat, start: int, states: Array, draws: RandomDraws, learning: bool
    ) -> tuple[Array, Array, Array]:
        """Simulate one step per column of `draws`. Return the actions, the next states and the
        rewards before noise, each shaped (lives, steps).
        """
        (n_lives, steps), n_actions = draws.policy.shape, world.moves.shape[1]
        all_actions, all_states = np.empty((2, n_lives, steps), dtype=np.intp)
        mean_rewards, positions = np.empty((n_lives, steps)), world.dynamics.cell[states]
        any_slip = (draws.slip < world.slip).any(axis=0).tolist()
        for step, t in enumerate(range(start, start + steps)):
            chosen = self.act(t, positions, draws.policy[:, step])
            executed = actions = checked_actions(chosen, n_lives, n_actions)
            if any_slip[step]:
                executed = apply_slip(actions, draws.slip[:, step], world.slip, n_actions)
            states, means = world.step(t, states, executed)
            all_actions[:, step], all_states[:, step], mean_rewards[:, step] = (
                actions,
                states,
                means,
            )
            positions, rewards = world.dynamics.cell[states], means + draws.noise[:, step]
            self.observe(t, actions, positions, rewards)
            if learning:
                self.learn(t, actions, positions, rewards)
        return all_actions, all_states, mean_rewards


class Lives(ABC):
    """One life per seed, all of `steps` steps, among `length` cells that `moves` connects."""

    positions: Array

    def __init__(self, seeds: Sequence[int], steps: int, moves: Array) -> None:
        self.seeds, self.steps, self.moves, self.length = seeds, steps, moves, len(moves)
        self.t = 0

    def __deepcopy__(self, memo: Any) -> Self:
        """Copying a policy must not copy the lives that it refers to."""
        return self

    @abstractmethod
    def follow(self, policy: Policy, steps: int) -> None:
        """Run the policy for the next `steps` steps."""

    @abstractmethod
    def reveal(self) -> Habitat:
        """Return the world's settings. This is for the optimal reference, never for a learner."""


class Agent(ABC):
    """A learning algorithm, which runs a batch of lives by handing them policies."""

    lives_alone: ClassVar[bool] = False
    """True for an agent that takes one life at a time."""
    needs_line: ClassVar[bool] = False
    """True for an agent that knows only a track's three actions."""
    requires: ClassVar[str | None] = None
    """An optional module without which the workflow leaves this agent out."""

    @abstractmethod
    def live(self, lives: Lives) -> None:
        """Run the lives from their first step to their last."""

    def lead(self, lives: Lives) -> None:
        """Call `live`, and check that it kept the contract."""
        try:
            if self.needs_line and not is_line(lives.moves):
                raise ContractError("works only on a track")
            self.live(lives)
            if lives.t < lives.steps:
                raise ContractError(
                    f"must live all {lives.steps:,} steps, but stopped at {lives.t:,}"
                )
        except ContractError as error:
            raise InputError(f"agent {type(self).__name__} {error}") from None
