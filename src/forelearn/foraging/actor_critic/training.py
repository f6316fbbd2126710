"""The actor-critics' Lightning module: roll out a window, then take one step of Adam."""

import numpy as np
from pytorch_lightning import LightningModule

from forelearn.foraging.actor_critic.hyperparameters import Hyperparameters
from forelearn.foraging.actor_critic.loss import adam_step, clip_heads, loss_gradients, step_weights
from forelearn.foraging.actor_critic.network import Networks
from forelearn.foraging.agent import Lives
from forelearn.learners.lightning import run_trainer
from forelearn.rows import Array

# Lightning's overhead for a batch is about the cost of one window of twenty lives.
WINDOWS_PER_BATCH = 50


def train(agent: Hyperparameters, lives: Lives) -> None:
    batch = WINDOWS_PER_BATCH * agent.window
    run_trainer(ActorCritics(agent, lives), range(batch, lives.steps + batch, batch))


class ActorCritics(LightningModule):
    """An independent actor-critic for each life."""

    def __init__(self, agent: Hyperparameters, lives: Lives) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.agent, self.lives = agent, lives
        self.networks = Networks(agent, lives)
        self.step_weights = step_weights(agent.loss, agent.window)
        # As published, the shared layer keeps its random weights.
        self.layers = [self.networks.heads]
        if agent.repaired:
            self.layers.append(self.networks.shared)
        self.moments = [np.zeros((2, *layer.shape), np.float32) for layer in self.layers]
        self.updates = 0

    def configure_optimizers(self) -> None:
        """Return none: a step of PyTorch's Adam would cost as much as a window of twenty lives."""

    def training_step(self, until: int) -> None:
        """Alternate rollouts and updates up to step `until`."""
        while self.lives.t < min(until, self.lives.steps):
            self.collect_rollout()
            if self.lives.t < self.lives.steps:
                self.updates += 1
                layers = zip(self.layers, self.gradients(), self.moments, strict=True)
                for weights, gradient, moments in layers:
                    adam_step(weights, gradient, moments, self.updates, self.agent.learning_rate)

    def collect_rollout(self) -> None:
        # A repaired agent bootstraps from the step after the window.
        self.networks.begin(self.agent.window + (1 if self.agent.repaired else 0))
        self.lives.follow(self.networks, min(self.agent.window, self.lives.steps - self.lives.t))

    def gradients(self) -> list[Array]:
        """Return the gradient of the window's loss for each trained layer, the heads' clipped."""
        agent, networks = self.agent, self.networks
        if agent.repaired:
            networks.bootstrap()
        grad_outputs = loss_gradients(
            networks.outputs,
            networks.buffer[:, agent.history :],
            networks.centre,
            self.step_weights,
            agent.gamma,
            agent.gae_lambda,
            agent.entropy,
            agent.repaired,
        )
        gradients = networks.gradients(grad_outputs, shared=agent.repaired)
        clip_heads(gradients[0], agent.clip)
        return gradients
