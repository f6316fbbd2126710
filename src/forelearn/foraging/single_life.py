"""One life in a Gymnasium environment, step by step."""

from numbers import Integral
from typing import Any

import gymnasium
import numpy as np
lazy from pandas import DataFrame

from forelearn.errors import InputError
from forelearn.foraging.agent import Agent, Lives, Policy, Stream, checked_actions
from forelearn.foraging.habitat import Habitat, grid_moves
from forelearn.foraging.kinds import AGENTS
from forelearn.plugins import load_class


def live(
    env: gymnasium.Env, agent: str | Agent = "planner", steps: int = 600, seed: int = 0
) -> DataFrame:
    """Reset `env` and run one life of an untrained agent, given by name or as an `Agent`.

    Return `t`, `action`, `position` (after the move) and `reward` for each step.

    >>> life = live(gymnasium.make("forelearn/Foraging-v0"), steps=200)
    >>> print(f"{life.reward[100:].mean():.6f}")
    2.430016
    """
    from pandas import DataFrame

    if not isinstance(agent, Agent) and agent not in AGENTS:
        raise InputError(f"unknown agent {agent!r}: give an Agent or one of {', '.join(AGENTS)}")
    for name, value, minimum in (("steps", steps, 1), ("seed", seed, 0)):
        if not isinstance(value, Integral) or value < minimum:
            raise InputError(f"{name} must be a whole number from {minimum} up, not {value!r}")
    life = _EnvLife(env, int(steps), int(seed))
    instance = agent if isinstance(agent, Agent) else load_class(AGENTS[agent])()
    instance.lead(life)
    return DataFrame(life.rows, columns=["t", "action", "position", "reward"])


class _EnvLife(Lives):
    def __init__(self, env: gymnasium.Env, steps: int, seed: int) -> None:
        if not isinstance(getattr(env, "observation_space", None), gymnasium.spaces.Discrete):
            raise InputError("env must be one environment whose observation is the position")
        limit = env.spec and env.spec.max_episode_steps
        if limit and steps > limit:
            raise InputError(
                f"env ends a life after {limit:,} steps: make it with max_episode_steps={steps}"
            )
        space: Any = env.observation_space
        world = getattr(env.unwrapped, "world", None)
        moves = world.moves if isinstance(world, Habitat) else grid_moves(int(space.n))
        super().__init__([seed], steps, moves)
        self.env = env
        self.rng = Stream.POLICY.generator(seed)
        self.positions = np.array([env.reset(seed=seed)[0]])
        self.rows: list[tuple[int, int, int, float]] = []

    def follow(self, policy: Policy, steps: int) -> None:
        for t in range(self.t, min(self.t + steps, self.steps)):
            chosen = policy.act(t, self.positions, self.rng.random(1))
            actions = checked_actions(chosen, 1, self.moves.shape[1])
            position, reward, terminated, truncated, _ = self.env.step(actions[0])
            if (terminated or truncated) and t + 1 < self.steps:
                raise InputError(f"env ended the life after {t + 1:,} of {self.steps:,} steps")
            self.positions, rewards = np.array([position]), np.array([float(reward)])
            policy.observe(t, actions, self.positions, rewards)
            policy.learn(t, actions, self.positions, rewards)
            self.rows.append((t, int(actions[0]), int(position), float(reward)))
            self.t = t + 1

    def reveal(self) -> Habitat:
        return self.env.get_wrapper_attr("world")
