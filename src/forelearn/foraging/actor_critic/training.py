"""The actor-critics' Lightning module: live a window, then take one step of Adam."""

import numpy as np
from pytorch_lightning import LightningModule

from forelearn.foraging.actor_critic.loss import adam_step, clip_heads, loss_slopes, step_weights
from forelearn.foraging.actor_critic.network import Networks
from forelearn.foraging.actor_critic.recipe import Recipe
from forelearn.foraging.agent import Lives
from forelearn.learners.lightning import run_trainer
from forelearn.rows import Array

# Lightning spends about as long on a batch as twenty lives spend on a window.
WINDOWS_PER_BATCH = 50


def train(agent: Recipe, lives: Lives) -> None:
    batch = WINDOWS_PER_BATCH * agent.window
    run_trainer(ActorCritics(agent, lives), range(batch, lives.steps + batch, batch))


class ActorCritics(LightningModule):
    """An independent actor-critic for each life."""

    def __init__(self, agent: Recipe, lives: Lives) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.agent, self.lives = agent, lives
        self.networks = Networks(agent, lives)
        self.step_weights = step_weights(agent.loss, agent.window)
        # As published, the shared layer keeps its random weights.
        self.layers = [self.networks.heads, self.networks.shared][: 1 + agent.repaired]
        self.moments = [np.zeros((2, *layer.shape), np.float32) for layer in self.layers]
        self.updates = 0

    def configure_optimizers(self) -> None:
        """One call of PyTorch's Adam would take as long as twenty lives take over a window."""

    def training_step(self, until: int) -> None:
        """Live and learn up to step `until`."""
        while self.lives.t < min(until, self.lives.steps):
            self.live_window()
            if self.lives.t < self.lives.steps:
                self.updates += 1
                for each in zip(self.layers, self.gradients(), self.moments, strict=True):
                    adam_step(*each, self.updates, self.agent.learning_rate)

    def live_window(self) -> None:
        # A repaired agent also values the step after the window.
        self.networks.begin(self.agent.window + self.agent.repaired)
        self.lives.follow(self.networks, min(self.agent.window, self.lives.steps - self.lives.t))

    def gradients(self) -> list[Array]:
        """Return the gradient of the window's loss for each trained layer, the heads' clipped."""
        agent, networks = self.agent, self.networks
        if agent.repaired:
            networks.value_next_step()
        slopes = loss_slopes(
            networks.outputs,
            networks.tape[:, agent.history :],
            networks.centre,
            self.step_weights,
            agent.gamma,
            agent.gae_lambda,
            agent.entropy,
            agent.repaired,
        )
        gradients = networks.gradients(slopes, shared=agent.repaired)
        clip_heads(gradients[0], agent.clip)
        return gradients
