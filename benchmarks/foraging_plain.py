"""The baseline: a published actor-critic as a plain one-life PyTorch loop.

It does what a careful user would: it acts without gradients, computes each window's loss in one
batch, precomputes the loss's weights and looks ahead only as often as the package does.
"""

from collections import deque
from copy import deepcopy

import gymnasium
import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

import forelearn.foraging  # noqa: F401 (registers the environment)

LOOK_EVERY, LOOK_STEPS = 1000, 127


class Network(nn.Module):
    def __init__(self, inputs, width):
        super().__init__()
        self.shared = nn.Linear(inputs, width).requires_grad_(False)
        self.actor, self.critic = nn.Linear(width, 3), nn.Linear(width, 1)
        nn.init.kaiming_normal_(self.shared.weight, nonlinearity="relu")
        nn.init.xavier_uniform_(self.actor.weight)
        nn.init.xavier_uniform_(self.critic.weight)

    def policy(self, x):
        return Categorical(logits=self.actor(self.shared(x).relu()), validate_args=False)

    def value(self, x):
        return self.critic(self.shared(x).relu()).squeeze(-1)


@torch.no_grad()
def act(network, env, past, times, periods):
    inputs, actions, rewards = [], [], []
    for t in times:
        x = np.array(past, dtype=np.float32)
        if len(periods):
            angles = 2 * np.pi * (t % periods) / periods
            x = np.concatenate([x, np.sin(angles), np.cos(angles)], dtype=np.float32)
        x = torch.from_numpy(x)
        action = network.policy(x).sample().item()
        position, reward, *_ = env.step(action)
        past.extend([reward, action, position])
        inputs.append(x)
        actions.append(action)
        rewards.append(reward)
    return torch.stack(inputs), torch.tensor(actions), torch.tensor(rewards)


def live(agent, steps, seed=0):
    """Return the lived and the frozen policy's reward rates, every 1,000 steps."""
    torch.manual_seed(seed)
    env = gymnasium.make("forelearn/Foraging-v0").unwrapped
    env.reset(seed=seed)
    network = Network(3 * agent.history + agent.time_features, agent.width)
    adam = torch.optim.Adam(network.parameters(), lr=agent.learning_rate)
    past = deque([0.0] * 3 * agent.history, maxlen=3 * agent.history)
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
        inputs, actions, rewards = act(network, env, past, range(start, end), periods)
        earned += rewards.sum().item()
        if end % LOOK_EVERY == 0:
            future = range(end, end + LOOK_STEPS)
            ahead = act(network, deepcopy(env), past.copy(), future, periods)[2]
            rates.append((earned / LOOK_EVERY, ahead[-100:].mean().item()))
            earned = 0.0

        policy, values = network.policy(inputs), network.value(inputs)
        advantages = discounts @ (rewards[:-1] + agent.gamma * values[1:] - values[:-1])
        losses = (
            advantages**2
            - advantages.detach() * policy.log_prob(actions)
            - agent.entropy * policy.entropy()
        )
        adam.zero_grad()
        (weights * losses).mean().backward()
        for head in network.actor, network.critic:
            nn.utils.clip_grad_norm_(head.parameters(), agent.clip)
        adam.step()
    return rates
