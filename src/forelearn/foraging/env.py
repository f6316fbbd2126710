"""The world as Gymnasium environments: one life, or many stepped together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Env
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete
from gymnasium.utils.seeding import np_random
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from pydantic import ValidationError

from forelearn.errors import InputError
from forelearn.foraging.dynamics import apply_slip
from forelearn.foraging.habitat import ACTION_NAMES, Habitat, grid_moves
from forelearn.foraging.rendering import RENDERERS
from forelearn.foraging.world import World
from forelearn.rows import Array

METADATA = {"render_modes": list(RENDERERS), "render_fps": 8}


class ForagingEnv(Env):
    """One life, as the Gymnasium environment "forelearn/Foraging-v0".

    The observation is the position, and `info["t"]` counts the steps taken. The actions are
    0 (stay), 1 (left) and 2 (right), and on a grid also 3 (up) and 4 (down).

    Parameters
    ----------
    render_mode : {"ansi", "rgb_array"}, optional
    **settings
        Either `world`, a `Habitat`, or the parameters of `World`.

    Examples
    --------
    >>> import gymnasium
    >>> import forelearn.foraging
    >>> env = gymnasium.make("forelearn/Foraging-v0", peak=5)
    >>> env.reset(seed=0)
    (1, {'t': 0})
    >>> env.step(0)
    (1, 5.0, False, False, {'t': 1})
    """

    metadata = METADATA

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        self.world = _checked_world(render_mode, settings)
        self.render_mode = render_mode
        self.observation_space = Discrete(len(self.world.moves))
        self.action_space = Discrete(self.world.moves.shape[1])
        self.t, self.state = 0, self.world.start

    @property
    def position(self) -> int:
        return int(self.world.dynamics.cell[self.state])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.t, self.state = 0, self.world.start
        # Slips have their own stream, so that they leave the reward noise as it is.
        self.slip_rng = self.np_random.spawn(1)[0]
        return self.position, {"t": self.t}

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action):
            raise InputError(f"an action must be {_describe_actions(self.world)}, not {action!r}")
        if self.world.slip:
            uniform, n_actions = np.array(self.slip_rng.random()), self.world.moves.shape[1]
            action = apply_slip(np.array(action), uniform, self.world.slip, n_actions)
        state, reward = self.world.step(self.t, self.state, int(action))
        self.t, self.state = self.t + 1, int(state)
        reward = reward + self.world.noise * self.np_random.standard_normal()
        return self.position, float(reward), False, False, {"t": self.t}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        return RENDERERS[self.render_mode](self.world, self.t, self.state)


class ForagingVectorEnv(VectorEnv):
    """`num_envs` lives, as in Gymnasium's `SyncVectorEnv` but stepped in one call."""

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        if num_envs < 1:
            raise InputError(f"num_envs must be at least 1, not {num_envs}")
        self.world = _checked_world(render_mode, settings)
        self.num_envs, self.max_episode_steps = num_envs, max_episode_steps
        self.render_mode = render_mode
        self.single_observation_space = Discrete(len(self.world.moves))
        self.single_action_space = Discrete(self.world.moves.shape[1])
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.t, self.states = np.zeros((2, num_envs), dtype=np.int64)
        self.noise_rngs: dict[int, np.random.Generator] = {}
        self.slip_rngs: dict[int, np.random.Generator] = {}

    @property
    def positions(self) -> Array:
        return self.world.dynamics.cell[self.states]

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        if isinstance(seed, int):
            super().reset(seed=seed)
            seed = [seed + life for life in range(self.num_envs)]
        seeds = [None] * self.num_envs if seed is None else seed
        reset_mask = np.asarray(
            (options or {}).get("reset_mask", np.ones(self.num_envs, dtype=bool))
        )
        if len(seeds) != self.num_envs:
            raise InputError(f"give one seed, or a list of {self.num_envs}, not {seed!r}")
        if reset_mask.shape != (self.num_envs,) or reset_mask.dtype != bool or not reset_mask.any():
            raise InputError(f"reset_mask must be {self.num_envs} booleans, at least one true")
        for life in np.flatnonzero(reset_mask).tolist():
            if seeds[life] is not None or life not in self.noise_rngs:
                self.noise_rngs[life] = np_random(seeds[life])[0]
            self.slip_rngs[life] = self.noise_rngs[life].spawn(1)[0]
        self.t[reset_mask], self.states[reset_mask] = 0, self.world.start
        return self.positions, {"t": np.zeros_like(self.t), "_t": reset_mask.copy()}

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if len(self.noise_rngs) < self.num_envs:
            raise ResetNeeded("Call reset() before step()")
        if not self.action_space.contains(np.asarray(actions)):
            valid = _describe_actions(self.world)
            raise InputError(f"give {self.num_envs} actions, each {valid}, not {actions!r}")
        # A life that was truncated by the last step is reset by this one.
        running = self.t != self.max_episode_steps
        actions = np.asarray(actions, dtype=np.intp)
        if self.world.slip:
            uniforms = np.array([self.slip_rngs[life].random() for life in range(self.num_envs)])
            actions = apply_slip(actions, uniforms, self.world.slip, self.world.moves.shape[1])
            for life in np.flatnonzero(~running).tolist():
                self.slip_rngs[life] = self.noise_rngs[life].spawn(1)[0]
        next_states, rewards = self.world.step(self.t, self.states, actions)
        self.t = np.where(running, self.t + 1, 0)
        self.states = np.where(running, next_states, self.world.start)
        rewards = np.where(running, rewards, 0.0)
        if self.world.noise:
            for life in np.flatnonzero(running).tolist():
                rewards[life] += self.world.noise * self.noise_rngs[life].standard_normal()
        terminated, truncated = np.zeros_like(running), self.t == self.max_episode_steps
        info = {"t": self.t.copy(), "_t": np.ones_like(running)}
        return self.positions, rewards, terminated, truncated, info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        lives = zip(self.t.tolist(), self.states.tolist(), strict=True)
        return tuple(RENDERERS[self.render_mode](self.world, *life) for life in lives)


def _describe_actions(world: Habitat) -> str:
    n_actions = world.moves.shape[1]
    if not np.array_equal(world.moves, grid_moves(*world.shape[::-1])):
        return f"a whole number from 0 (stay) to {n_actions - 1}"
    return " or ".join(f"{action} ({name})" for action, name in enumerate(ACTION_NAMES[:n_actions]))


def _checked_world(render_mode: str | None, settings: dict[str, Any]) -> Habitat:
    if render_mode not in (None, *RENDERERS):
        raise InputError(f"render_mode must be one of {list(RENDERERS)}, not {render_mode!r}")
    if list(settings) == ["world"] and isinstance(settings["world"], Habitat):
        settings["world"].check()
        return settings["world"]
    try:
        world = World(**settings)
    except ValidationError as error:
        problems = (": ".join([*map(str, e["loc"]), e["msg"]]) for e in error.errors())
        raise InputError("; ".join(problems).replace("Value error, ", "")) from None
    if world.regrowth:
        world.check()
    return world
