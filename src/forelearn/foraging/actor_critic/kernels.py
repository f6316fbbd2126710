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

# So many steps share one product with the past that was known before them.
BLOCK = TILE // 2


@compiled
def clock(waves: Array, start: int, steps: int) -> Array:
    """Return each step's time features, then a 1 for the bias, from the first rows of the waves."""
    features = np.ones((steps, len(waves) + 1), np.float32)
    for column in range(len(waves)):
        period = 2 * (column % (len(waves) // 2) + 1)
        phase = start % period
        for step in range(steps):
            features[step, column] = waves[phase, column]
            phase = phase + 1 if phase + 1 < period else 0
    return features


@compiled
def run(
    network: tuple[Array, Array, Array, Array, Array, Array],
    first: int,
    world: tuple[Array, Array, Array, Array],
    start: int,
    states: Array,
    luck: Array,
    noise: Array,
    slips: Array,
) -> tuple[Array, Array, Array]:
    """Act from step `first` of the window and time `start`, writing what happens on the tape.

    `slips` holds the action that replaces a move, or -1. It is empty where no move slips.
    """
    following, cell, share, payouts = world
    tape, centre, shared, heads, hidden, outputs = network
    history, width = tape.shape[1] - outputs.shape[1], shared.shape[2]
    past = 3 * history
    known = np.zeros(past + 3 * BLOCK, np.float32)
    # Each step's past starts one step further along, and ends in zeros for what is yet to come.
    pasts = as_strided(known, (BLOCK, past), (3 * known.itemsize, known.itemsize))
    recalled = np.empty((BLOCK, width), np.float32)
    taken, reached = np.empty(luck.shape, np.intp), np.empty(luck.shape, np.intp)
    earned = np.empty(luck.shape)
    for life in range(len(luck)):
        state, seen, weights, units = states[life], tape[life], shared[life], hidden[life]
        phase = start % len(payouts)
        for i in range(luck.shape[1]):
            step = first + i
            since = step % BLOCK
            if since == 0 or i == 0:
                for lag in range(history):
                    for k in range(3):
                        known[3 * lag + k] = seen[step - since + lag, k]
                multiply(product(recalled, pasts, weights, BLOCK, past))
            for unit in range(width):
                units[step, unit] += recalled[since, unit]
            for age in range(1, min(since, history) + 1):
                _remember(seen, history + step - age, weights, past - 3 * age, units, step)
            _forward(units[step], heads[life], outputs[life, step])
            stay, left = outputs[life, step, 0], outputs[life, step, 1]
            action = int(luck[life, i] >= stay) + int(luck[life, i] >= stay + left)
            made = slips[life, i] if len(slips) and action and slips[life, i] >= 0 else action
            portion, state = share[state, made], following[state, made]
            position = cell[state]
            earned[life, i] = payouts[phase, position] * portion
            seen[history + step, 0] = earned[life, i] + noise[life, i] - centre[0]
            seen[history + step, 1] = action - centre[1]
            seen[history + step, 2] = position - centre[2]
            taken[life, i], reached[life, i] = action, state
            phase = phase + 1 if phase + 1 < len(payouts) else 0
    return taken, reached, earned


@njit(fastmath={"contract"}, forceinline=True)
def _remember(seen: Array, when: int, weights: Array, row: int, units: Array, step: int) -> None:
    """Add one past step to a later one's hidden units."""
    reward, action, position = seen[when, 0], seen[when, 1], seen[when, 2]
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
    top = max(stay, left, right)
    odds = np.exp(stay - top), np.exp(left - top), np.exp(right - top)
    for action in range(3):
        outputs[action] = odds[action] / (odds[0] + odds[1] + odds[2])
    outputs[3] = value
