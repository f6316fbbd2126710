"""The actor-critics' step-by-step loops, compiled because each step waits for the one before.

The first axis of an array is the life and the second is the step within the window. No loop mixes
lives, so a life's numbers are the same to the last bit whichever lives run beside it.
"""

import numpy as np
from numba import njit

from forelearn.rows import Array

# The rows of the heads' weights and the columns of their outputs: three actions, then the value.
VALUE = 3

compiled = njit(cache=True, fastmath=True, error_model="numpy")
inlined = njit(fastmath=True, error_model="numpy", inline="always")


@inlined
def _forward(
    life: int, step: int, tape: Array, recall: Array, heads: Array, hidden: Array, outputs: Array
) -> None:
    """Fill in the hidden units, the actions' probabilities and the value.

    `hidden` arrives holding the bias and time's share, and `recall` weights the past on the tape.
    """
    width = hidden.shape[2]
    for lag in range(recall.shape[1] // 3):
        row = step + lag
        reward, action, position = tape[life, row, 0], tape[life, row, 1], tape[life, row, 2]
        for unit in range(width):
            hidden[life, step, unit] += (
                reward * recall[life, 3 * lag, unit]
                + action * recall[life, 3 * lag + 1, unit]
                + position * recall[life, 3 * lag + 2, unit]
            )
    stay, left = heads[life, 0, width], heads[life, 1, width]
    right, value = heads[life, 2, width], heads[life, VALUE, width]
    for unit in range(width):
        active = max(hidden[life, step, unit], np.float32(0))
        hidden[life, step, unit] = active
        stay += active * heads[life, 0, unit]
        left += active * heads[life, 1, unit]
        right += active * heads[life, 2, unit]
        value += active * heads[life, VALUE, unit]
    top = max(stay, left, right)
    stay, left, right = np.exp(stay - top), np.exp(left - top), np.exp(right - top)
    total = stay + left + right
    outputs[life, step, 0], outputs[life, step, 1] = stay / total, left / total
    outputs[life, step, 2], outputs[life, step, VALUE] = right / total, value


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
    history = recall.shape[1] // 3
    taken, reached = np.empty(luck.shape, np.intp), np.empty(luck.shape, np.intp)
    for life in range(len(luck)):
        position = positions[life]
        for i in range(luck.shape[1]):
            step = first + i
            _forward(life, step, tape, recall, heads, hidden, outputs)
            stay, left = outputs[life, step, 0], outputs[life, step, 1]
            action = int(luck[life, i] >= stay) + int(luck[life, i] >= stay + left)
            position = moves[position, action]
            reward = payouts[(start + i) % len(payouts), position] + noise[life, i]
            tape[life, history + step, 0] = reward - centre[0]
            tape[life, history + step, 1] = action - centre[1]
            tape[life, history + step, 2] = position - centre[2]
            taken[life, i], reached[life, i] = action, position
    return taken, reached


@compiled
def loss_slopes(
    outputs: Array,
    steps: Array,
    weights: Array,
    gamma: float,
    gae_lambda: float,
    entropy_bonus: float,
    repaired: bool,
) -> Array:
    """Return the loss's derivative by each step's three logits and its value.

    The loss is the weighted sum of A^2 - stop_gradient(A) log pi(action) - bonus x entropy, where
    A is the generalised advantage. `steps` holds each step's reward and action.
    """
    window = len(weights)
    slopes = np.zeros((len(outputs), window, 4), np.float32)
    advantages, logs = np.zeros(window), np.empty(3, np.float32)
    # As published, nothing is known past the window's end, and its last advantage is zero.
    known = window if repaired else window - 1
    for life in range(len(outputs)):
        advantage = 0.0
        for step in range(known - 1, -1, -1):
            target = steps[life, step, 0] + gamma * outputs[life, step + 1, VALUE]
            advantage = target - outputs[life, step, VALUE] + gamma * gae_lambda * advantage
            advantages[step] = advantage

        by_error = 0.0
        for step in range(known):
            by_advantage = 2 * weights[step] * advantages[step]
            if repaired:
                slopes[life, step, VALUE] = -by_advantage
            else:
                # The target is not detached, so an error pulls on the values at both its ends.
                by_error = by_advantage + gamma * gae_lambda * by_error
                slopes[life, step, VALUE] -= by_error
                slopes[life, step + 1, VALUE] += gamma * by_error

        for step in range(window):
            entropy = 0.0
            for action in range(3):
                logs[action] = np.log(max(outputs[life, step, action], np.float32(1e-30)))
                entropy -= outputs[life, step, action] * logs[action]
            for action in range(3):
                chance = outputs[life, step, action]
                taken = 1.0 if action == steps[life, step, 1] else 0.0
                slopes[life, step, action] = weights[step] * (
                    advantages[step] * (chance - taken)
                    + entropy_bonus * chance * (logs[action] + entropy)
                )
    return slopes
