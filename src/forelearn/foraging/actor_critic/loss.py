"""The actor-critics' loss and update, by hand: autograd would cost more than the rollouts."""

import numpy as np

from forelearn.compiled import compiled
from forelearn.foraging.actor_critic.hyperparameters import Loss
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
def loss_gradients(
    outputs: Array,
    steps: Array,
    centre: Array,
    weights: Array,
    gamma: float,
    gae_lambda: float,
    entropy_bonus: float,
    repaired: bool,
) -> Array:
    """Return the loss's gradient with respect to each step's three logits and its value.

    The loss is the weighted sum of A^2 - stop_gradient(A) log pi(action) - bonus x entropy, where
    A is the generalised advantage. `steps` holds each step's reward and action, less `centre`.
    """
    window = len(weights)
    gradients = np.zeros((len(outputs), window, 4), np.float32)
    advantages, log_probs = np.zeros(window), np.empty(3, np.float32)
    # As published, the last step is not bootstrapped, and its advantage is zero.
    n_targets = window if repaired else window - 1
    for life in range(len(outputs)):
        advantage = 0.0
        for step in range(n_targets - 1, -1, -1):
            target = steps[life, step, REWARD] + centre[REWARD]
            target += gamma * outputs[life, step + 1, VALUE]
            advantage = target - outputs[life, step, VALUE] + gamma * gae_lambda * advantage
            advantages[step] = advantage

        grad_td_error = 0.0
        for step in range(n_targets):
            grad_advantage = 2 * weights[step] * advantages[step]
            if repaired:
                gradients[life, step, VALUE] = -grad_advantage
            else:
                # The target is not detached, so a TD error has a gradient in both of its values.
                grad_td_error = grad_advantage + gamma * gae_lambda * grad_td_error
                gradients[life, step, VALUE] -= grad_td_error
                gradients[life, step + 1, VALUE] += gamma * grad_td_error

        for step in range(window):
            entropy = 0.0
            for action in range(3):
                log_probs[action] = np.log(max(outputs[life, step, action], np.float32(1e-30)))
                entropy -= outputs[life, step, action] * log_probs[action]
            for action in range(3):
                probability = outputs[life, step, action]
                one_hot = 1.0 if action - centre[ACTION] == steps[life, step, ACTION] else 0.0
                gradients[life, step, action] = weights[step] * (
                    advantages[step] * (probability - one_hot)
                    + entropy_bonus * probability * (log_probs[action] + entropy)
                )
    return gradients


@compiled
def clip_heads(gradient: Array, limit: float) -> None:
    """Clip the gradient of each life's actor, and that of its critic, to a norm of `limit`."""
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
    f32 = np.float32
    # Both include their moment's bias correction.
    step_size, rms_scale = f32(rate / (1 - 0.9**step)), f32(1 / np.sqrt(1 - 0.999**step))
    for life in range(len(weights)):
        w, g = weights[life].ravel(), gradient[life].ravel()
        m, v = moments[0, life].ravel(), moments[1, life].ravel()
        for i in range(len(w)):
            m[i] = f32(0.9) * m[i] + f32(0.1) * g[i]
            v[i] = f32(0.999) * v[i] + f32(0.001) * g[i] * g[i]
            w[i] -= step_size * m[i] / (np.sqrt(v[i]) * rms_scale + f32(1e-8))
