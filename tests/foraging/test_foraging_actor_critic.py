import numpy as np
import pandas as pd
import pytest
import torch

from forelearn.foraging.actor_critic.agent import (
    ActorCritic,
    Prospective,
    ProspectiveTime,
    Retrospective,
)
from forelearn.foraging.actor_critic.loss import step_weights
from forelearn.foraging.actor_critic.training import ActorCritics
from forelearn.foraging.agent import RandomDraws
from forelearn.foraging.lives import SimulatedLives, summarise_lives
from forelearn.foraging.world import World
from forelearn.learners.lightning import run_trainer


@pytest.mark.parametrize("window", [2, 7, 100])
def test_the_prospective_weights_give_the_mean_over_r_of_the_steps_from_r(window):
    losses = np.random.default_rng(0).normal(size=window)
    double_sum = np.mean([losses[r:].mean() for r in range(window)])
    assert step_weights("prospective", window) @ losses == pytest.approx(double_sum)
    assert step_weights("uniform", window) @ losses == pytest.approx(losses.mean())


def unpadded(heads, width):
    return np.hstack([heads[:, :width], heads[:, -1:]])


class AutogradReference:
    """The method as written, on autograd, learning from a life that is given to it."""

    def __init__(self, agent, networks, life):
        self.agent = agent
        heads = unpadded(networks.heads[life], agent.width)
        shared = networks.shared[life, :, : agent.width]
        self.shared, self.actor, self.critic = (
            torch.tensor(weights, dtype=torch.float64, requires_grad=True)
            for weights in (shared, heads[:3], heads[3])
        )
        trained = [self.actor, self.critic] + [self.shared] * agent.repaired
        self.adam = torch.optim.Adam(trained, lr=agent.learning_rate)

    def forward(self, steps, t):
        agent = self.agent
        centred = steps[["reward", "action", "position"]] - np.array([0, 1, 3]) * agent.repaired
        past = np.vstack([np.zeros((agent.history, 3)), centred[:t]])[-agent.history :]
        angles = np.pi * t / np.arange(1, agent.time_features // 2 + 1)
        x = torch.tensor(np.concatenate([past.ravel(), np.sin(angles), np.cos(angles), [1]]))
        hidden = torch.cat([(x @ self.shared).relu(), torch.ones(1)])
        return torch.distributions.Categorical(logits=self.actor @ hidden), self.critic @ hidden

    def learn(self, steps, start):
        agent, advantage, losses = self.agent, torch.tensor(0.0), []
        end = start + agent.window
        later = self.forward(steps, end)[1]
        for t in reversed(range(start, end)):
            policy, value = self.forward(steps, t)
            if agent.repaired or t < end - 1:
                target = steps.reward[t] + agent.gamma * (later + agent.gae_lambda * advantage)
                advantage = (target.detach() if agent.repaired else target) - value
            chosen = policy.log_prob(torch.tensor(steps.action[t]))
            bonus = agent.entropy * policy.entropy()
            losses.insert(0, advantage**2 - advantage.detach() * chosen - bonus)
            later = value
        firsts = range(agent.window) if agent.loss == "prospective" else [0]
        self.adam.zero_grad()
        torch.stack([torch.stack(losses[r:]).mean() for r in firsts]).mean().backward()
        for head in self.actor, self.critic:
            torch.nn.utils.clip_grad_norm_(head, agent.clip)
        self.adam.step()


@pytest.mark.parametrize(
    "agent",
    [
        Retrospective(window=12),
        Prospective(window=12),
        Prospective(window=13, clip=1e6),
        ProspectiveTime(window=12),
        ActorCritic(window=12),
        ActorCritic(window=15, loss="prospective", time_features=0, history=3, clip=1e6),
        ActorCritic(window=12, width=37, time_features=6),
        Retrospective(window=12, width=5, history=1),
    ],
    ids=range(8),
)
def test_training_matches_autograd_on_the_loss_as_defined(agent):
    windows = 4
    lives = SimulatedLives(World(noise=1), windows * agent.window + 1, [5, 6])
    module = ActorCritics(agent, lives)
    reference = AutogradReference(agent, module.networks, life=1)
    gradients, compute = [], module.gradients

    def recorded():
        computed = compute()
        gradients.append(computed[0])
        return computed

    module.gradients = recorded
    run_trainer(module, [lives.steps])

    columns = ("action", "position", "reward")
    steps = pd.DataFrame({c: np.hstack([part[c][1] for part in lives.last_steps]) for c in columns})
    for window in range(windows):
        reference.learn(steps, window * agent.window)

    def heads(layer):
        return unpadded(layer[1], agent.width)

    gradient = torch.vstack([reference.actor.grad, reference.critic.grad]).numpy()
    assert heads(gradients[-1]) == pytest.approx(gradient, rel=1e-3, abs=1e-4)
    weights = torch.vstack([reference.actor, reference.critic]).detach().numpy()
    assert heads(module.layers[0]) == pytest.approx(weights, abs=1e-5)
    shared = module.networks.shared[1, :, : agent.width]
    assert shared == pytest.approx(reference.shared.detach().numpy(), abs=2e-5)


def test_actions_are_drawn_with_the_actors_probabilities():
    agent, lives = Retrospective(), SimulatedLives(World(), 100, [0])
    networks = ActorCritics(agent, lives).networks
    networks.heads[:] = 0
    networks.heads[0, :3, -1] = np.log([0.2, 0.5, 0.3])
    networks.begin(1000)
    uniforms = (np.arange(1000)[None] + 0.5) / 1000
    actions, *_ = networks.run(
        World(), 0, np.array([1]), RandomDraws(uniforms, np.zeros_like(uniforms), uniforms), True
    )
    assert np.bincount(actions[0]).tolist() == [200, 500, 300]


def test_the_repaired_agent_learns_to_leave_early():
    lives, _ = summarise_lives(ActorCritic(), World(), 150_000, range(5))
    final = lives[lives.step == 150_000]
    # Camping has a gap of 1.19.
    assert final.gap.median() < 0.3
    assert final.prospective_gap.median() < 0.3
