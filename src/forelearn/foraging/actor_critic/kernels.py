"""The actor-critics' inner loops, compiled because each step has to wait for the one before.

The first axis of an array is the life. No loop mixes lives, so a life's numbers are the same to
the last bit whichever lives run beside it.
"""

import numpy as np
from numba import njit

from forelearn.compiling import compiled
from forelearn.rows import Array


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
    moves: Array,
    payouts: Array,
    start: int,
    positions: Array,
    luck: Array,
    noise: Array,
) -> tuple[Array, Array]:
    """Act from step `first` of the window and time `start`, writing what happens on the tape."""
    tape, centre, recall, heads, hidden, outputs = network
    history = recall.shape[2]
    taken, reached = np.empty(luck.shape, np.intp), np.empty(luck.shape, np.intp)
    for life in range(len(luck)):
        position = positions[life]
        for i in range(luck.shape[1]):
            step = first + i
            # A window starts with none of the past in its hidden units.
            for lag in range(history if step == 0 else 1):
                seen = tape[life, history + step - 1 - lag]
                _remember(seen, recall[life], lag, hidden[life, step:])
            _forward(hidden[life, step], heads[life], outputs[life, step])
            stay, left = outputs[life, step, 0], outputs[life, step, 1]
            action = int(luck[life, i] >= stay) + int(luck[life, i] >= stay + left)
            position = moves[position, action]
            reward = payouts[(start + i) % len(payouts), position] + noise[life, i]
            tape[life, history + step, 0] = reward - centre[0]
            tape[life, history + step, 1] = action - centre[1]
            tape[life, history + step, 2] = position - centre[2]
            taken[life, i], reached[life, i] = action, position
    return taken, reached


@njit(fastmath={"contract"}, forceinline=True)
def _remember(seen: Array, recall: Array, lag: int, coming: Array) -> None:
    """Add a past step to the hidden units of the coming steps, the first of which has it at `lag`.

    This one long loop vectorises far better than each step summing over its own past.
    """
    reward, action, position = seen[0], seen[1], seen[2]
    units = coming.flat
    a, b, c = recall[0, lag:].flat, recall[1, lag:].flat, recall[2, lag:].flat
    for i in range(min(len(units), len(a))):
        units[i] = units[i] + reward * a[i] + action * b[i] + position * c[i]


@njit(fastmath=True, error_model="numpy", forceinline=True)
def _forward(hidden: Array, heads: Array, outputs: Array) -> None:
    """Apply the ReLU in place, and fill in the actions' probabilities and the value."""
    for unit in range(len(hidden)):
        hidden[unit] = max(hidden[unit], np.float32(0))
    stay, left, right, value = heads[0, -1], heads[1, -1], heads[2, -1], heads[3, -1]
    for unit in range(len(hidden)):
        stay += hidden[unit] * heads[0, unit]
        left += hidden[unit] * heads[1, unit]
        right += hidden[unit] * heads[2, unit]
        value += hidden[unit] * heads[3, unit]
    top = max(stay, left, right)
    odds = np.exp(stay - top), np.exp(left - top), np.exp(right - top)
    for action in range(3):
        outputs[action] = odds[action] / (odds[0] + odds[1] + odds[2])
    outputs[3] = value
