"""The actor-critics' inner loops, compiled because each step has to wait for the one before.

The first axis of an array is the life. No loop mixes lives, so a life's numbers are the same to
the last bit whichever lives run beside it.
"""

import numpy as np
from numba import njit
from numpy.lib.stride_tricks import as_strided

from forelearn.compiled import compiled
from forelearn.compiled.products import TILE, multiply, product
from forelearn.rows import Array

# The steps in a block share one matrix product with the history from before the block.
BLOCK = TILE // 2


@compiled
def time_features(table: Array, start: int, steps: int) -> Array:
    """Return each step's time features, looked up in a table, and then a 1 for the bias."""
    features = np.ones((steps, len(table) + 1), np.float32)
    for column in range(len(table)):
        period = 2 * (column % (len(table) // 2) + 1)
        phase = start % period
        for step in range(steps):
            features[step, column] = table[phase, column]
            phase = phase + 1 if phase + 1 < period else 0
    return features


@compiled
def run(
    network: tuple[Array, Array, Array, Array, Array, Array],
    first: int,
    world: tuple[Array, Array, Array, Array],
    start: int,
    states: Array,
    uniforms: Array,
    noise: Array,
    slips: Array,
) -> tuple[Array, Array, Array]:
    """Act from step `first` of the window and time `start`, and append each step to the buffer.

    `slips` holds the action that replaces a move, or -1. It is empty where no move slips.
    Return the actions, the next states and the rewards before noise.
    """
    next_state, cell, reward_fraction, payouts = world
    buffer, centre, shared, heads, hidden, outputs = network
    history, width = buffer.shape[1] - outputs.shape[1], shared.shape[2]
    n_inputs = 3 * history
    block_history = np.zeros(n_inputs + 3 * BLOCK, np.float32)
    # Each step's input starts one step later, and is zero for the steps inside the block.
    block_inputs = as_strided(
        block_history, (BLOCK, n_inputs), (3 * block_history.itemsize, block_history.itemsize)
    )
    block_sums = np.empty((BLOCK, width), np.float32)
    actions, next_states = np.empty(uniforms.shape, np.intp), np.empty(uniforms.shape, np.intp)
    rewards = np.empty(uniforms.shape)
    for life in range(len(uniforms)):
        state, steps, weights, units = states[life], buffer[life], shared[life], hidden[life]
        phase = start % len(payouts)
        for i in range(uniforms.shape[1]):
            step = first + i
            offset = step % BLOCK
            if offset == 0 or i == 0:
                for lag in range(history):
                    for k in range(3):
                        block_history[3 * lag + k] = steps[step - offset + lag, k]
                multiply(product(block_sums, block_inputs, weights, BLOCK, n_inputs))
            for unit in range(width):
                units[step, unit] += block_sums[offset, unit]
            # The product left out the steps inside the block.
            for lag in range(1, min(offset, history) + 1):
                _add_history_step(
                    steps, history + step - lag, weights, n_inputs - 3 * lag, units, step
                )
            _forward(units[step], heads[life], outputs[life, step])
            stay, left = outputs[life, step, 0], outputs[life, step, 1]
            # Inverse-CDF sampling.
            action = int(uniforms[life, i] >= stay) + int(uniforms[life, i] >= stay + left)
            executed = slips[life, i] if len(slips) and action and slips[life, i] >= 0 else action
            fraction, state = reward_fraction[state, executed], next_state[state, executed]
            position = cell[state]
            rewards[life, i] = payouts[phase, position] * fraction
            steps[history + step, 0] = rewards[life, i] + noise[life, i] - centre[0]
            steps[history + step, 1] = action - centre[1]
            steps[history + step, 2] = position - centre[2]
            actions[life, i], next_states[life, i] = action, state
            phase = phase + 1 if phase + 1 < len(payouts) else 0
    return actions, next_states, rewards


@njit(fastmath={"contract"}, forceinline=True)
def _add_history_step(
    steps: Array, index: int, weights: Array, row: int, units: Array, step: int
) -> None:
    """Add one past step's term to a later step's pre-activations."""
    reward, action, position = steps[index, 0], steps[index, 1], steps[index, 2]
    for unit in range(units.shape[1]):
        a, b, c = weights[row, unit], weights[row + 1, unit], weights[row + 2, unit]
        units[step, unit] = units[step, unit] + reward * a + action * b + position * c


@njit(fastmath=True, error_model="numpy", forceinline=True)
def _forward(hidden: Array, heads: Array, outputs: Array) -> None:
    """Apply the ReLU in place, and fill in the actions' probabilities and the value."""
    stay, left, right, value = heads[0, -1], heads[1, -1], heads[2, -1], heads[3, -1]
    for unit in range(len(hidden)):
        hidden[unit] = (hidden[unit] + abs(hidden[unit])) * np.float32(0.5)
        stay += hidden[unit] * heads[0, unit]
        left += hidden[unit] * heads[1, unit]
        right += hidden[unit] * heads[2, unit]
        value += hidden[unit] * heads[3, unit]
    # A softmax, shifted so that it cannot overflow.
    max_logit = max(stay, left, right)
    exps = np.exp(stay - max_logit), np.exp(left - max_logit), np.exp(right - max_logit)
    for action in range(3):
        outputs[action] = exps[action] / (exps[0] + exps[1] + exps[2])
    outputs[3] = value
