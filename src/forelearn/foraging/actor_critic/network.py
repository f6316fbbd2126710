"""One network per life, held as stacked weights, with the rollout buffer of the current window."""

from copy import copy

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from forelearn.compiled.products import TILE, WIDEST, aligned, padded
from forelearn.embeddings.fourier import waves
from forelearn.foraging.actor_critic import kernels, time_features
from forelearn.foraging.actor_critic.hyperparameters import Hyperparameters
from forelearn.foraging.agent import Lives, Policy, RandomDraws, Stream
from forelearn.foraging.dynamics import apply_slip
from forelearn.foraging.habitat import Habitat
from forelearn.rows import Array

NO_SLIPS = np.empty((0, 0), np.intp)
# The tables of a world of one cell without reward.
ONE_CELL = np.zeros((1, 3), np.intp), np.zeros(1, np.intp), np.ones((1, 3)), np.zeros((1, 1))


class Networks(Policy):
    """`shared` has a row of weights for each history input, oldest first, each time feature and the
    bias. `heads` has a row for each action and for the value, with the bias last.

    `buffer` holds each step's reward, action and position, less `centre`. Its first `history` steps
    are from before the window.
    """

    def __init__(self, agent: Hyperparameters, lives: Lives) -> None:
        initial = [_initial_weights(agent, Stream.WEIGHTS.generator(seed)) for seed in lives.seeds]
        self.shared, self.heads = (aligned(len(initial), *layer.shape) for layer in initial[0])
        self.shared[:], self.heads[:] = zip(*initial, strict=True)
        self.history, self.width = agent.history, self.shared.shape[2]
        self.centre = np.array([0, 1, (lives.length - 1) / 2]) if agent.repaired else np.zeros(3)
        t, periods = np.arange(agent.time_features), np.arange(2, agent.time_features + 1, 2)
        self.feature_table = waves(t, periods).astype(np.float32)
        self.buffer = np.zeros((len(initial), self.history, 3), dtype=np.float32)
        self.start = self.step = 0

    def begin(self, steps: int) -> None:
        """Start a window of `steps` steps, in new arrays, keeping the recent past."""
        past = self.buffer[:, self.step : self.step + self.history]
        self.start, self.step = self.start + self.step, 0
        self.buffer = np.empty((len(past), self.history + steps, 3), dtype=np.float32)
        self.buffer[:, : self.history] = past
        self.hidden = aligned(len(past), padded(steps), self.width)
        half = time_features.half_window(padded(steps), len(self.feature_table))
        time_features.write_preactivations(self.hidden, self.shared, half, self.start)
        self.outputs = np.empty((len(past), steps, 4), dtype=np.float32)

    def frozen(self, steps: int) -> Policy:
        clone = copy(self)
        clone.begin(steps)
        return clone

    def run(
        self, world: Habitat, start: int, states: Array, draws: RandomDraws, learning: bool
    ) -> tuple[Array, Array, Array]:
        dynamics, slips = world.dynamics, NO_SLIPS
        if world.slip:
            # The action -1 comes back wherever a move would not slip.
            slips = apply_slip(np.array(-1), draws.slip, world.slip, 3)
        tables = dynamics.next_state, dynamics.cell, dynamics.reward_fraction, world.payouts
        rollout = self._run(tables, start, states, draws.policy, draws.noise, slips)
        self.step += draws.policy.shape[1]
        return rollout

    def act(self, t: int, positions: Array, uniforms: Array) -> Array:
        # A step in a world of one empty cell chooses the action; `observe` corrects the buffer.
        column, states = uniforms[:, None].copy(), np.zeros(len(uniforms), np.intp)
        return self._run(ONE_CELL, t, states, column, np.zeros_like(column), NO_SLIPS)[0][:, 0]

    def observe(self, t: int, actions: Array, positions: Array, rewards: Array) -> None:
        step = np.column_stack([rewards, actions, positions])
        self.buffer[:, self.history + self.step] = step - self.centre
        self.step += 1

    def bootstrap(self) -> None:
        """Compute the value of the step after the window, without taking that step."""
        zeros = np.zeros(len(self.buffer))
        self.act(self.start + self.step, zeros, zeros)

    def gradients(self, grad_outputs: Array, shared: bool) -> list[Array]:
        """Backpropagate the outputs' gradients to `heads` and, if asked, `shared`."""
        lives, steps, _ = grad_outputs.shape
        hidden, heads = self.hidden[:, :steps], np.zeros_like(self.heads)
        heads[:, :, : self.width] = grad_outputs.mT @ hidden
        heads[:, :, -1] = np.ones(steps, np.float32) @ grad_outputs
        if not shared:
            return [heads]
        grad_hidden = grad_outputs @ self.heads[:, :, : self.width]
        grad_hidden *= hidden > 0
        past, grad_shared = 3 * self.history, np.empty_like(self.shared)
        windows = sliding_window_view(self.buffer.reshape(lives, -1), past, axis=1)
        inputs = windows[:, : 3 * steps : 3]
        np.matmul(np.ascontiguousarray(inputs).mT, grad_hidden, out=grad_shared[:, :past])
        features = kernels.time_features(self.feature_table, self.start, steps)
        np.matmul(features.T, grad_hidden, out=grad_shared[:, past:])
        return [heads, grad_shared]

    def _run(
        self,
        tables: tuple[Array, ...],
        t: int,
        states: Array,
        uniforms: Array,
        noise: Array,
        slips: Array,
    ) -> tuple[Array, Array, Array]:
        # The compiled loop does not check its indices.
        assert self.step + uniforms.shape[1] <= self.outputs.shape[1]
        network = (self.buffer, self.centre, self.shared, self.heads, self.hidden, self.outputs)
        return kernels.run(network, self.step, tables, t, states, uniforms, noise, slips)


def _initial_weights(agent: Hyperparameters, rng: np.random.Generator) -> tuple[Array, Array]:
    """Draw Kaiming-normal shared weights, Xavier-uniform heads and PyTorch's default biases."""
    inputs, width = 3 * agent.history + agent.time_features, agent.width
    shared = rng.normal(0, np.sqrt(2 / inputs), (inputs + 1, width))
    shared[-1] = rng.uniform(-1, 1, width) / np.sqrt(inputs)
    fan_out = np.array([[3], [3], [3], [1]])
    heads = rng.uniform(-1, 1, (4, width)) * np.sqrt(6 / (width + fan_out))
    biases = rng.uniform(-1, 1, (4, 1)) / np.sqrt(width)
    # Padding units, whose weights stay zero, fill the products' tiles and keep the rows aligned.
    padding = padded(width, WIDEST) - width
    shared = np.hstack([shared, np.zeros((inputs + 1, padding))])
    return shared, np.hstack([heads, np.zeros((4, padding + TILE - 1)), biases])
