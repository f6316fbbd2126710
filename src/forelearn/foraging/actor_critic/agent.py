"""The actor-critics. `hyperparameters.py` explains their settings, and `training.py` trains."""

from typing import ClassVar

from forelearn.foraging.actor_critic.hyperparameters import Hyperparameters, Loss, Window
from forelearn.foraging.agent import Agent, Lives, TimeFeatures
from forelearn.settings import Count, NonNegative, Probability, settings


@settings
class ActorCritic(Hyperparameters, Agent):
    """One shared ReLU layer under an actor and a critic, updated after each window of steps."""

    needs_line: ClassVar[bool] = True

    def live(self, lives: Lives) -> None:
        from forelearn.foraging.actor_critic.training import train

        train(self, lives)


@settings
class Retrospective(ActorCritic):
    """As published: the uniform loss, without time."""

    time_features: TimeFeatures = 0
    width: Count = 32
    window: Window = 40
    gamma: Probability = 0.999
    entropy: NonNegative = 0.02
    repaired: bool = False


@settings
class Prospective(Retrospective):
    """As published: the prospective loss, without time."""

    loss: Loss = "prospective"
    entropy: NonNegative = 0.03


@settings
class ProspectiveTime(Retrospective):
    """As published: the prospective loss, with time and a larger network and window."""

    loss: Loss = "prospective"
    time_features: TimeFeatures = 128
    width: Count = 128
    window: Window = 100
