"""Many simulated lives stepped together, and summarised window by window as they run."""

from collections.abc import Callable, Iterator, Sequence
from math import ceil, lcm
from typing import NamedTuple

import numpy as np
import pandas as pd

from forelearn.errors import InputError
from forelearn.foraging.agent import Agent, ContractError, Lives, Policy, RandomDraws, Stream
from forelearn.foraging.habitat import Habitat, is_line
from forelearn.foraging.optimum import disadvantages, optimal_rate
from forelearn.foraging.references import OptimalTrajectory
from forelearn.rows import Array

MAX_WINDOW = 1000
EVALUATION_STEPS = 100
# Where moves slip or patches deplete, a trajectory need not repeat with the rewards.
LONG_EVALUATION_STEPS = 500
# The steps at the end of a life that are recorded one by one.
LAST_STEPS = 100
RANDOM_BLOCK = 2000


def summarise_lives(
    agent: Agent, world: Habitat, steps: int, seeds: Sequence[int]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Run one life per seed. Return a table of its windows and a table of its last steps.

    The first has `seed, step, reward_rate, gap, prospective_gap, regret`, all without the reward
    noise, and the second `seed, t, action, position, reward`. No seed affects another's rows.
    """
    if steps < 1 or not len(seeds) or min(seeds) < 0:
        raise InputError("lives need at least one step and one seed, and no negative seed")
    world.check()
    windows, last_steps = [], []
    batches = [[seed] for seed in seeds] if agent.lives_alone else [seeds]
    for batch in batches:
        lives = SimulatedLives(world, steps, batch)
        agent.lead(lives)
        windows.append(_table(batch, lives.windows))
        last_steps.append(_table(batch, lives.last_steps))
    return pd.concat(windows, ignore_index=True), pd.concat(last_steps, ignore_index=True)


def window_ends(steps: int, cycle: int) -> Iterator[int]:
    """Yield the ends of windows of whole cycles. They grow geometrically, for a log-time axis."""
    max_cycles = max(MAX_WINDOW // cycle, 1)
    cycles = 1
    # A very short last window would make the final gap noisy, so it joins the one before.
    while cycles * cycle < steps - min(steps // 10, MAX_WINDOW // 2):
        yield cycles * cycle
        cycles += min(max(cycles // 5, 1), max_cycles - cycles % max_cycles)
    yield steps


class BufferedRandom:
    """A stream of random numbers for each seed, drawn in blocks because each call is costly."""

    def __init__(self, generators: list[np.random.Generator], draw: Callable[..., Array]) -> None:
        self.generators, self.draw = generators, draw
        self.buffer = np.empty((len(generators), 0))

    def take(self, count: int) -> Array:
        if count > self.buffer.shape[1]:
            block = [self.draw(rng, max(count, RANDOM_BLOCK)) for rng in self.generators]
            self.buffer = np.hstack([self.buffer, block])
        taken, self.buffer = self.buffer[:, :count], self.buffer[:, count:]
        return taken.copy()


class Rollout(NamedTuple):
    """Consecutive steps, as arrays shaped (lives, steps). `rewards` are before the noise."""

    actions: Array
    states: Array
    rewards: Array
    noise: Array
    disadvantages: Array | None
    """Given only where moves slip or patches deplete."""


class Simulator:
    """Runs policies in a world, with random numbers from the given streams."""

    def __init__(self, world: Habitat, seeds: Sequence[int], policy: Stream, noise: Stream) -> None:
        self.world, uniform = world, np.random.Generator.random
        noise_rngs = [noise.generator(seed) for seed in seeds]
        self.policy_draws = BufferedRandom([policy.generator(seed) for seed in seeds], uniform)
        self.noise_draws = BufferedRandom(noise_rngs, lambda rng, n: rng.normal(0, world.noise, n))
        self.slip_draws = BufferedRandom([rng.spawn(1)[0] for rng in noise_rngs], uniform)

    def run(self, policy: Policy, t: int, states: Array, steps: int, learning: bool) -> Rollout:
        world, uniforms = self.world, self.policy_draws.take(steps)
        noise = self.noise_draws.take(steps) if world.noise else np.zeros(uniforms.shape)
        # Without slip, its draws are never read.
        draws = RandomDraws(
            uniforms, noise, self.slip_draws.take(steps) if world.slip else uniforms
        )
        actions, next_states, rewards = policy.run(world, t, states, draws, learning)
        losses = None
        if not world.is_plain:
            from_states = np.column_stack([states, next_states[:, :-1]])
            losses = disadvantages(world, np.arange(t, t + steps), from_states, actions)
        return Rollout(actions, next_states, rewards, noise, losses)


class SimulatedLives(Lives):
    def __init__(self, world: Habitat, steps: int, seeds: Sequence[int]) -> None:
        super().__init__(seeds, steps, world.moves)
        self.world = world
        self.training = Simulator(world, seeds, Stream.POLICY, Stream.NOISE)
        self.evaluation = Simulator(world, seeds, Stream.EVALUATION_POLICY, Stream.EVALUATION_NOISE)
        self.states = np.full(len(seeds), world.start)
        self.positions = self.states.copy()
        self.optimal_rate, self.optimal_trajectory = optimal_rate(world), OptimalTrajectory(world)
        self.burn_in, self.scored_steps = self._evaluation_lengths()
        self.window_ends = window_ends(steps, world.cycle)
        self.window_start, self.window_end = 0, next(self.window_ends)
        self.window_reward, self.regret = np.zeros((2, len(seeds)))
        self.windows: list[dict[str, Array]] = []
        self.last_steps: list[dict[str, Array]] = []

    def reveal(self) -> Habitat:
        return self.world

    def follow(self, policy: Policy, steps: int) -> None:
        stop = min(self.t + steps, self.steps)
        while self.t < stop:
            self._advance(policy, min(stop, self.window_end))
            if self.t == self.window_end:
                self._close_window(policy)

    def prospective_gap(self, policy: Policy) -> Array:
        """Freeze the policy and return its gap on a rollout from here, after a burn-in."""
        steps = self.burn_in + self.scored_steps
        if (frozen := policy.frozen(steps)) is None:
            return np.full(len(self.seeds), np.nan)
        if frozen is policy and type(policy).observe is not Policy.observe:
            raise ContractError("must not return a policy that observes as its own `frozen` copy")
        rollout = self.evaluation.run(frozen, self.t, self.states, steps, learning=False)
        if rollout.disadvantages is not None:
            return rollout.disadvantages[:, self.burn_in :].mean(axis=1)
        return self.optimal_rate - rollout.rewards[:, self.burn_in :].mean(axis=1)

    def _evaluation_lengths(self) -> tuple[int, int]:
        """Return a frozen policy's burn-in and its scored steps, which are whole cycles."""
        world, cycle = self.world, self.world.cycle
        if not world.is_plain:
            burn_in = 3 * cycle + self.length + world.regrowth
            return burn_in, cycle * ceil(LONG_EVALUATION_STEPS / cycle)
        if is_line(world.moves):
            burn_in, period = cycle + self.length, cycle
        else:
            # Off a line, a limit cycle can take several cycles to reach, and several to repeat.
            burn_in = 3 * cycle + self.length
            period = lcm(2 * cycle, self.optimal_trajectory.period)
        return burn_in, period * ceil(EVALUATION_STEPS / period)

    def _advance(self, policy: Policy, stop: int) -> None:
        start, self.t, cell = self.t, stop, self.world.dynamics.cell
        rollout = self.training.run(policy, start, self.states, stop - start, learning=True)
        self.states = rollout.states[:, -1].copy()
        self.positions = cell[self.states]
        self.window_reward += rollout.rewards.sum(axis=1)
        if rollout.disadvantages is not None:
            self.regret = self.regret + rollout.disadvantages.sum(axis=1)
        if stop > self.steps - LAST_STEPS:
            t = np.arange(start, stop)
            columns = {
                "t": t,
                "action": rollout.actions,
                "position": cell[rollout.states],
                "reward": rollout.rewards + rollout.noise,
            }
            last = t >= self.steps - LAST_STEPS
            self.last_steps.append({name: values[..., last] for name, values in columns.items()})

    def _close_window(self, policy: Policy) -> None:
        t = np.arange(self.window_start, self.t)
        rate = self.window_reward / len(t)
        if self.world.is_plain:
            optimal_reward = self.optimal_trajectory.rewards(t).sum()
            self.regret = self.regret + optimal_reward - self.window_reward
        scores = {
            "reward_rate": rate,
            "gap": self.optimal_rate - rate,
            "prospective_gap": self.prospective_gap(policy),
            "regret": self.regret,
        }
        columns = {name: values[:, None] for name, values in scores.items()}
        self.windows.append({"step": np.array([self.t]), **columns})
        self.window_reward = np.zeros_like(rate)
        self.window_start, self.window_end = self.t, next(self.window_ends, self.steps)


def _table(seeds: Sequence[int], chunks: list[dict[str, Array]]) -> pd.DataFrame:
    """Join chunks of columns, whose last axis is time, into one row per seed and time."""
    columns = {name: np.hstack([chunk[name] for chunk in chunks]) for name in chunks[0]}
    arrays = np.broadcast_arrays(np.array(seeds)[:, None], *columns.values())
    return pd.DataFrame(dict(zip(["seed", *columns], map(np.ravel, arrays), strict=True)))
