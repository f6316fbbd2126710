"""Many simulated lives stepped together, and summarised window by window as they pass."""

from collections.abc import Callable, Iterator, Sequence
from math import ceil, lcm
from typing import NamedTuple

import numpy as np
import pandas as pd

from forelearn.errors import InputError
from forelearn.foraging.agent import Agent, BrokenContract, Chance, Lives, Policy, Stream
from forelearn.foraging.habitat import Habitat, is_line
from forelearn.foraging.optimum import disadvantages, optimal_rate
from forelearn.foraging.references import OptimalLife
from forelearn.rows import Array

LONGEST_WINDOW = 1000
TRIAL_STEPS = 100
# Where moves slip or patches deplete, a routine need not repeat with the rewards.
LONG_TRIAL_STEPS = 500
LAST_STEPS = 100


def summarise_lives(
    agent: Agent, world: Habitat, steps: int, seeds: Sequence[int]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Live one life per seed. Return a table of its windows and a table of its last steps.

    The first has `seed, step, reward_rate, gap, prospective_gap, regret`, all without the reward
    noise, and the second `seed, t, action, position, reward`. No seed affects another's rows.
    """
    if steps < 1 or not len(seeds) or min(seeds) < 0:
        raise InputError("lives need at least one step and one seed, and no negative seed")
    world.check()
    tables = []
    for group in [[seed] for seed in seeds] if agent.lives_alone else [seeds]:
        lives = SimulatedLives(world, steps, group)
        agent.lead(lives)
        tables.append((_table(group, lives.windows), _table(group, lives.last_steps)))
    windows, last_steps = (
        pd.concat(parts, ignore_index=True) for parts in zip(*tables, strict=True)
    )
    return windows, last_steps


def window_ends(steps: int, cycle: int) -> Iterator[int]:
    """Yield the ends of windows of whole cycles, which are short at first for a log-time axis."""
    longest = max(LONGEST_WINDOW // cycle, 1)
    cycles = 1
    # A stub of a last window would make the final gap noisy, so it joins the one before.
    while cycles * cycle < steps - min(steps // 10, LONGEST_WINDOW // 2):
        yield cycles * cycle
        cycles += min(max(cycles // 5, 1), longest - cycles % longest)
    yield steps


class Draws:
    """A stream of random numbers for each seed, drawn in blocks because each call is costly."""

    def __init__(self, generators: list[np.random.Generator], draw: Callable[..., Array]) -> None:
        self.generators, self.draw = generators, draw
        self.unused = np.empty((len(generators), 0))

    def take(self, count: int) -> Array:
        if count > self.unused.shape[1]:
            fresh = [self.draw(rng, max(count, 2000)) for rng in self.generators]
            self.unused = np.hstack([self.unused, fresh])
        taken, self.unused = self.unused[:, :count], self.unused[:, count:]
        return taken.copy()


class Stretch(NamedTuple):
    """Some steps of each life. `rewards` are before the noise."""

    actions: Array
    states: Array
    rewards: Array
    noise: Array
    lost: Array | None
    """Where moves slip or patches deplete, the actions' disadvantages."""


class Simulator:
    """Runs policies in a world, with random numbers from the given streams."""

    def __init__(self, world: Habitat, seeds: Sequence[int], luck: Stream, noise: Stream) -> None:
        self.world, uniform = world, np.random.Generator.random
        noises = [noise.generator(seed) for seed in seeds]
        self.luck = Draws([luck.generator(seed) for seed in seeds], uniform)
        self.noise = Draws(noises, lambda rng, count: rng.normal(0, world.noise, count))
        self.slips = Draws([rng.spawn(1)[0] for rng in noises], uniform)

    def run(self, policy: Policy, t: int, states: Array, steps: int, learning: bool) -> Stretch:
        world, luck = self.world, self.luck.take(steps)
        noise = self.noise.take(steps) if world.noise else np.zeros(luck.shape)
        chance = Chance(luck, noise, self.slips.take(steps) if world.slip else luck)
        actions, reached, rewards = policy.run(world, t, states, chance, learning)
        lost = None
        if not world.is_plain:
            before = np.column_stack([states, reached[:, :-1]])
            lost = disadvantages(world, np.arange(t, t + steps), before, actions)
        return Stretch(actions, reached, rewards, noise, lost)


class SimulatedLives(Lives):
    def __init__(self, world: Habitat, steps: int, seeds: Sequence[int]) -> None:
        super().__init__(seeds, steps, world.moves)
        self.world, self.on_line = world, is_line(world.moves)
        self.life = Simulator(world, seeds, Stream.LUCK, Stream.NOISE)
        self.trial = Simulator(world, seeds, Stream.TRIAL_LUCK, Stream.TRIAL_NOISE)
        self.states = np.full(len(seeds), world.start)
        self.positions = self.states.copy()
        self.optimal_rate, self.optimal_life = optimal_rate(world), OptimalLife(world)
        self.ends = window_ends(steps, world.cycle)
        self.window_start, self.window_end = 0, next(self.ends)
        self.earned, self.regret = np.zeros((2, len(seeds)))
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
        """Freeze the policy and return its gap over whole cycles of a copy of the future."""
        # The walk from here to the policy's routine has no weight in the long run.
        world = self.world
        settling, lap, least = world.cycle + self.length, world.cycle, TRIAL_STEPS
        if not world.is_plain:
            settling, least = settling + 2 * lap + world.regrowth, LONG_TRIAL_STEPS
        elif not self.on_line:
            # Here a routine can take several cycles to reach, and several to repeat.
            settling, lap = settling + 2 * lap, lcm(2 * lap, self.optimal_life.period)
        steps = settling + lap * ceil(least / lap)
        if (frozen := policy.frozen(steps)) is None:
            return np.full(len(self.seeds), np.nan)
        if frozen is policy and type(policy).observe is not Policy.observe:
            raise BrokenContract("must not return a policy that observes as its own `frozen` copy")
        trial = self.trial.run(frozen, self.t, self.states, steps, learning=False)
        if trial.lost is not None:
            return trial.lost[:, settling:].mean(axis=1)
        return self.optimal_rate - trial.rewards[:, settling:].mean(axis=1)

    def _advance(self, policy: Policy, stop: int) -> None:
        start, self.t, cell = self.t, stop, self.world.dynamics.cell
        lived = self.life.run(policy, start, self.states, stop - start, learning=True)
        self.states = lived.states[:, -1].copy()
        self.positions = cell[self.states]
        self.earned += lived.rewards.sum(axis=1)
        if lived.lost is not None:
            self.regret = self.regret + lived.lost.sum(axis=1)
        if stop > self.steps - LAST_STEPS:
            t, rewards = np.arange(start, stop), lived.rewards + lived.noise
            steps = {
                "t": t,
                "action": lived.actions,
                "position": cell[lived.states],
                "reward": rewards,
            }
            last = t >= self.steps - LAST_STEPS
            self.last_steps.append({name: values[..., last] for name, values in steps.items()})

    def _close_window(self, policy: Policy) -> None:
        t = np.arange(self.window_start, self.t)
        rate = self.earned / len(t)
        if self.world.is_plain:
            self.regret = self.regret + self.optimal_life.rewards(t).sum() - self.earned
        scores = {
            "reward_rate": rate,
            "gap": self.optimal_rate - rate,
            "prospective_gap": self.prospective_gap(policy),
            "regret": self.regret,
        }
        columns = {name: values[:, None] for name, values in scores.items()}
        self.windows.append({"step": np.array([self.t]), **columns})
        self.earned = np.zeros_like(rate)
        self.window_start, self.window_end = self.t, next(self.ends, self.steps)


def _table(seeds: Sequence[int], stretches: list[dict[str, Array]]) -> pd.DataFrame:
    """Join stretches of columns, whose last axis is time, into one row per seed and time."""
    columns = {name: np.hstack([part[name] for part in stretches]) for name in stretches[0]}
    arrays = np.broadcast_arrays(np.array(seeds)[:, None], *columns.values())
    return pd.DataFrame(dict(zip(["seed", *columns], map(np.ravel, arrays), strict=True)))
