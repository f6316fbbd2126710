"""The actor-critics' loss and update, written out: autograd would cost more than living."""

import numpy as np

from forelearn.compiled import compiled
from forelearn.foraging.actor_critic.recipe import Loss
from forelearn.rows import Array

REWARD, ACTION = 0, 1
# The outputs are the three actions' and then this one.
VALUE = 3


def step_weights(loss: Loss, window: int) -> Array:
    """Return each step's weight. The prospective loss is the mean over r of steps r onwards."""
    if loss == "uniform":
        return np.full(window, 1 / window)
    return np.cumsum(1 / np.arange(window, 0, -1)) / window


@compiled
def loss_slopes(
    outputs: Array,
    steps: Array,
    centre: Array,
    weights: Array,
    gamma: float,
    gae_lambda: float,
    entropy_bonus: float,
    repaired: bool,
) -> Array:
    """Return the loss's derivative by each step's three logits and its value.

    The loss is the weighted sum of A^2 - stop_gradient(A) log pi(action) - bonus x entropy, where
    A is the generalised advantage. `steps` holds each step's reward and action, less `centre`.
    """
    window = len(weights)
    slopes = np.zeros((len(outputs), window, 4), np.float32)
    advantages, logs = np.zeros(window), np.empty(3, np.float32)
    # As published, nothing is known past the window's end, and its last advantage is zero.
    known = window if repaired else window - 1
    for life in range(len(outputs)):
        advantage = 0.0
        for step in range(known - 1, -1, -1):
            target = steps[life, step, REWARD] + centre[REWARD]
            target += gamma * outputs[life, step + 1, VALUE]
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
                taken = 1.0 if action - centre[ACTION] == steps[life, step, ACTION] else 0.0
                slopes[life, step, action] = weights[step] * (
                    advantages[step] * (chance - taken)
                    + entropy_bonus * chance * (logs[action] + entropy)
                )
    return slopes


@compiled
def clip_heads(gradient: Array, limit: float) -> None:
    """Shrink each life's actor's and critic's gradient to a norm of at most `limit`."""
    for life in range(len(gradient)):
        for head in gradient[life, :VALUE].ravel(), gradient[life, VALUE:].ravel():
            squares = 0.0
            for i in range(len(head)):
                squares += head[i] * head[i]
            scale = np.float32(limit / max(np.sqrt(squares), limit))
            for i in range(len(head)):
                head[i] *= scale


@compiled
def adam_step(weights: Array, gradient: Array, moments: Array, step: int, rate: float) -> None:
    """Take Adam's step number `step`, with PyTorch's defaults."""
    f = np.float32
    pace, unbias = f(rate / (1 - 0.9**step)), f(1 / np.sqrt(1 - 0.999**step))
    for life in range(len(weights)):
        w, g = weights[life].ravel(), gradient[life].ravel()
        mean, square = moments[0, life].ravel(), moments[1, life].ravel()
        for i in range(len(w)):
            mean[i] = f(0.9) * mean[i] + f(0.1) * g[i]
            square[i] = f(0.999) * square[i] + f(0.001) * g[i] * g[i]
            w[i] -= pace * mean[i] / (np.sqrt(square[i]) * unbias + f(1e-8))
