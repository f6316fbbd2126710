"""Agents that are written for Gymnasium, and so call `env.step` themselves."""

from abc import abstractmethod
from contextlib import suppress
from copy import deepcopy
from typing import Any, ClassVar

import gymnasium
import numpy as np

from forelearn.embeddings.fourier import waves
from forelearn.foraging.agent import Agent, Lives, Policy, TimeFeatures
from forelearn.rows import Array
from forelearn.settings import settings


class _Truncated(BaseException):
    """Stops an agent that steps on after truncation. Its own `except Exception` cannot catch it."""


@settings
class GymAgent(Agent):
    """Each life gets a fresh copy of the agent, so `learn` may keep its model on `self`."""

    lives_alone: ClassVar[bool] = True
    time_features: TimeFeatures = 0
    """With 0, the observation is the position and `info["t"]` the time. Otherwise it is a vector:
    the position, one-hot, and then this many Fourier features of the time."""

    @abstractmethod
    def learn(self, env: gymnasium.Env, seed: int) -> None:
        """Step `env` until it is truncated, or for longer. `reset` does not restart the life."""

    def act(self, observation: Any, t: int) -> int:
        """Return the action of the policy so far, without learning or drawing on `learn`'s random
        numbers. An agent that leaves this out has no `prospective_gap`.
        """
        raise NotImplementedError

    def observe(self, action: int, observation: Any, reward: float, t: int) -> None:
        """Update whatever memory `act` reads. It is called after each step, before `env.step`
        returns, and on a copy of the agent while its policy is frozen.
        """

    def live(self, lives: Lives) -> None:
        agent = deepcopy(self)
        with suppress(_Truncated):
            agent.learn(_LifeEnv(agent, lives), lives.seeds[0])


class _LifeEnv(gymnasium.Env):
    """Presents a batch of one life as an environment."""

    def __init__(self, agent: GymAgent, lives: Lives) -> None:
        self.lives, self.policy = lives, _StepPolicy(agent, lives.length)
        self.action_space = gymnasium.spaces.Discrete(lives.moves.shape[1])
        self.observation_space = gymnasium.spaces.Discrete(lives.length)
        if agent.time_features:
            size = lives.length + agent.time_features
            self.observation_space = gymnasium.spaces.Box(-1, 1, (size,), np.float32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return self.policy.observation(self.lives.t, self.lives.positions), {"t": self.lives.t}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        lives = self.lives
        if lives.t >= lives.steps:
            raise _Truncated
        self.policy.action = action
        lives.follow(self.policy, 1)
        observation = self.policy.observation(lives.t, lives.positions)
        return observation, self.policy.reward, False, lives.t >= lives.steps, {"t": lives.t}


class _StepPolicy(Policy):
    """Takes the action that the agent gave `env.step`, and keeps the reward for it."""

    def __init__(self, agent: GymAgent, cells: int) -> None:
        self.agent, self.cells = agent, cells
        self.action: Any = None
        self.reward = 0.0
        self.has_memory = type(agent).observe is not GymAgent.observe

    def observation(self, t: int, positions: Array) -> Any:
        if not self.agent.time_features:
            return int(positions[0])
        [features] = waves(np.array([t]), np.arange(2, self.agent.time_features + 1, 2))
        return np.concatenate([np.arange(self.cells) == positions[0], features], dtype=np.float32)

    def act(self, t: int, positions: Array, uniforms: Array) -> Array:
        return self.action

    def observe(self, t: int, actions: Array, positions: Array, rewards: Array) -> None:
        self.reward = float(rewards[0])
        if self.has_memory:
            self.agent.observe(int(actions[0]), self.observation(t + 1, positions), self.reward, t)

    def frozen(self, steps: int) -> Policy | None:
        if type(self.agent).act is GymAgent.act:
            return None
        frozen = _FrozenPolicy(self.agent, self.cells)
        return Policy.frozen(frozen, steps) if self.has_memory else frozen


class _FrozenPolicy(_StepPolicy):
    """Takes its actions from the agent's `act`, for evaluation."""

    def act(self, t: int, positions: Array, uniforms: Array) -> Any:
        return self.agent.act(self.observation(t, positions), t)
