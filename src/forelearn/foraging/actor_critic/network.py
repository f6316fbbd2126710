"""One network per life, held as stacked weights, with the window of steps that it is living."""

from copy import copy

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from forelearn.compiled.products import TILE, WIDEST, aligned, padded
from forelearn.embeddings.fourier import waves
from forelearn.foraging.actor_critic import kernels, timing
from forelearn.foraging.actor_critic.recipe import Recipe
from forelearn.foraging.agent import Chance, Lives, Policy, Stream
from forelearn.foraging.dynamics import slipped
from forelearn.foraging.habitat import Habitat
from forelearn.rows import Array

NO_SLIPS = np.empty((0, 0), np.intp)
ONE_CELL = np.zeros((1, 3), np.intp), np.zeros(1, np.intp), np.ones((1, 3)), np.zeros((1, 1))


class Networks(Policy):
    """`shared` has a row of weights for each past number, oldest first, each time feature and the
    bias. `heads` has a row for each action and for the value, with the bias last.

    The tape holds each step's reward, action and position, after `history` steps from before the
    window.
    """

    def __init__(self, agent: Recipe, lives: Lives) -> None:
        born = [_initial_weights(agent, Stream.WEIGHTS.generator(seed)) for seed in lives.seeds]
        self.shared, self.heads = (aligned(len(born), *layer.shape) for layer in born[0])
        self.shared[:], self.heads[:] = zip(*born, strict=True)
        self.history, self.width = agent.history, self.shared.shape[2]
        self.centre = np.array([0, 1, (lives.length - 1) / 2]) * agent.repaired
        features = agent.time_features
        self.waves = waves(np.arange(features), np.arange(2, features + 1, 2)).astype(np.float32)
        self.tape = np.zeros((len(born), self.history, 3), dtype=np.float32)
        self.start = self.step = 0

    def begin(self, steps: int) -> None:
        """Start a window of `steps` steps, in new arrays, keeping the recent past."""
        past = self.tape[:, self.step : self.step + self.history]
        self.start, self.step = self.start + self.step, 0
        self.tape = np.empty((len(past), self.history + steps, 3), dtype=np.float32)
        self.tape[:, : self.history] = past
        self.hidden = aligned(len(past), padded(steps), self.width)
        half = timing.half_window(padded(steps), len(self.waves))
        timing.fill(self.hidden, self.shared, half, self.start)
        self.outputs = np.empty((len(past), steps, 4), dtype=np.float32)

    def frozen(self, steps: int) -> Policy:
        twin = copy(self)
        twin.begin(steps)
        return twin

    def run(
        self, world: Habitat, start: int, states: Array, chance: Chance, learning: bool
    ) -> tuple[Array, Array, Array]:
        dynamics, slips = world.dynamics, NO_SLIPS
        if world.slip:
            slips = slipped(np.array(-1), chance.slips, world.slip, 3)
        tables = dynamics.following, dynamics.cell, dynamics.share, world.payouts
        lived = self._run(tables, start, states, chance.luck, chance.noise, slips)
        self.step += chance.luck.shape[1]
        return lived

    def act(self, t: int, positions: Array, luck: Array) -> Array:
        # A step in a world of one empty cell chooses the action; `observe` corrects the tape.
        column, states = luck[:, None].copy(), np.zeros(len(luck), np.intp)
        return self._run(ONE_CELL, t, states, column, 0 * column, NO_SLIPS)[0][:, 0]

    def observe(self, t: int, actions: Array, positions: Array, rewards: Array) -> None:
        seen = np.column_stack([rewards, actions, positions])
        self.tape[:, self.history + self.step] = seen - self.centre
        self.step += 1

    def value_next_step(self) -> None:
        """End the window by filling in the outputs of the coming step, without taking it."""
        nothing = np.zeros(len(self.tape))
        self.act(self.start + self.step, nothing, nothing)

    def gradients(self, slopes: Array, shared: bool) -> list[Array]:
        """Backpropagate the outputs' slopes to `heads` and, if asked, `shared`."""
        lives, steps, _ = slopes.shape
        hidden, heads = self.hidden[:, :steps], np.zeros_like(self.heads)
        heads[:, :, : self.width] = slopes.mT @ hidden
        heads[:, :, -1] = np.ones(steps, np.float32) @ slopes
        if not shared:
            return [heads]
        by_hidden = slopes @ self.heads[:, :, : self.width]
        by_hidden *= hidden > 0
        past, by_shared = 3 * self.history, np.empty_like(self.shared)
        pasts = sliding_window_view(self.tape.reshape(lives, -1), past, axis=1)[:, : 3 * steps : 3]
        np.matmul(np.ascontiguousarray(pasts).mT, by_hidden, out=by_shared[:, :past])
        clock = kernels.clock(self.waves, self.start, steps)
        np.matmul(clock.T, by_hidden, out=by_shared[:, past:])
        return [heads, by_shared]

    def _run(
        self,
        tables: tuple[Array, ...],
        t: int,
        states: Array,
        luck: Array,
        noise: Array,
        slips: Array,
    ) -> tuple[Array, Array, Array]:
        # The compiled loop does not check its indices.
        assert self.step + luck.shape[1] <= self.outputs.shape[1]
        network = (self.tape, self.centre, self.shared, self.heads, self.hidden, self.outputs)
        return kernels.run(network, self.step, tables, t, states, luck, noise, slips)


def _initial_weights(agent: Recipe, rng: np.random.Generator) -> tuple[Array, Array]:
    """Draw Kaiming-normal shared weights, Xavier-uniform heads and PyTorch's default biases."""
    inputs, width = 3 * agent.history + agent.time_features, agent.width
    shared = rng.normal(0, np.sqrt(2 / inputs), (inputs + 1, width))
    shared[-1] = rng.uniform(-1, 1, width) / np.sqrt(inputs)
    outputs = np.array([[3], [3], [3], [1]])
    heads = rng.uniform(-1, 1, (4, width)) * np.sqrt(6 / (width + outputs))
    biases = rng.uniform(-1, 1, (4, 1)) / np.sqrt(width)
    # Idle units, whose weights stay zero, fill the products' tiles and keep the rows aligned.
    idle = padded(width, WIDEST) - width
    shared = np.hstack([shared, np.zeros((inputs + 1, idle))])
    return shared, np.hstack([heads, np.zeros((4, idle + TILE - 1)), biases])
