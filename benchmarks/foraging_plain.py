"""The baseline: a published actor-critic that acts in NumPy and learns in PyTorch, one life.

It does what a careful user would: it acts on views of the weights, computes a window's time
features, random draws and loss at once, precomputes the loss's weights and evaluates only as often
as the package does.
"""

import math
from copy import copy

import gymnasium
import numpy as np
import torch
from torch import nn

import forelearn.foraging  # noqa: F401 (registers the environment)

EVALUATE_EVERY, EVALUATION_STEPS = 1000, 127


class Network(nn.Module):
    def __init__(self, inputs, width):
        super().__init__()
        self.shared = nn.Linear(inputs, width).requires_grad_(False)
        self.actor, self.critic = nn.Linear(width, 3), nn.Linear(width, 1)
        nn.init.kaiming_normal_(self.shared.weight, nonlinearity="relu")
        nn.init.xavier_uniform_(self.actor.weight)
        nn.init.xavier_uniform_(self.critic.weight)


def act(network, env, past, times, periods, rng):
    """Return the hidden units, actions and rewards of these steps, and the past after them."""
    shared, bias, actor, actor_bias = (
        parameter.detach().numpy() for parameter in [*network.parameters()][:4]
    )
    history_weights, size = np.ascontiguousarray(shared[:, : len(past)]), len(past)
    angles = 2 * np.pi * (times[:, None] % periods) / periods
    waves = np.hstack([np.sin(angles), np.cos(angles)], dtype=np.float32)
    hidden = waves @ shared[:, size:].T + bias
    buffer = np.concatenate([past, np.empty(3 * len(times), np.float32)])
    for step, (units, uniform) in enumerate(
        zip(hidden, rng.random(len(times)).tolist(), strict=True)
    ):
        now = size + 3 * step
        units += history_weights.dot(buffer[now - size : now])
        np.maximum(units, 0, out=units)
        logits = (actor.dot(units) + actor_bias).tolist()
        max_logit = max(logits)
        stay, left, right = (math.exp(logit - max_logit) for logit in logits)
        uniform *= stay + left + right
        action = (uniform >= stay) + (uniform >= stay + left)
        position, reward, *_ = env.step(action)
        buffer[now : now + 3] = reward, action, position
    rewards, actions, _ = torch.from_numpy(buffer[size:].reshape(-1, 3)).T
    return torch.from_numpy(hidden), actions.long(), rewards, buffer[-size:]


def live(agent, steps, seed=0):
    """Return the lived and the frozen policy's reward rates, every 1,000 steps."""
    torch.manual_seed(seed)
    env = gymnasium.make("forelearn/Foraging-v0").unwrapped
    env.reset(seed=seed)
    network = Network(3 * agent.history + agent.time_features, agent.width)
    adam = torch.optim.Adam(network.parameters(), lr=agent.learning_rate, fused=True)
    rng, past = np.random.default_rng(seed), np.zeros(3 * agent.history, np.float32)
    periods = np.arange(2, agent.time_features + 1, 2)
    window = agent.window
    lags = torch.arange(window - 1) - torch.arange(window)[:, None]
    discounts = ((agent.gamma * agent.gae_lambda) ** lags).triu()
    weights = torch.ones(window)
    if agent.loss == "prospective":
        weights = (1 / torch.arange(window, 0, -1)).cumsum(0)

    earned, rates = 0.0, []
    for start in range(0, steps, window):
        end = start + window
        hidden, actions, rewards, past = act(
            network, env, past, np.arange(start, end), periods, rng
        )
        earned += rewards.sum().item()
        if end % EVALUATE_EVERY == 0:
            future = np.arange(end, end + EVALUATION_STEPS)
            ahead = act(network, copy(env), past, future, periods, rng)[2]
            rates.append((earned / EVALUATE_EVERY, ahead[-100:].mean().item()))
            earned = 0.0

        log_probs, values = network.actor(hidden).log_softmax(1), network.critic(hidden)[:, 0]
        advantages = discounts @ (rewards[:-1] + agent.gamma * values[1:] - values[:-1])
        losses = (
            advantages**2
            - advantages.detach() * log_probs.gather(1, actions[:, None])[:, 0]
            + agent.entropy * (log_probs.exp() * log_probs).sum(1)
        )
        adam.zero_grad()
        (weights * losses).mean().backward()
        for head in network.actor, network.critic:
            nn.utils.clip_grad_norm_(head.parameters(), agent.clip)
        adam.step()
    return rates
