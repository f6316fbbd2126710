"""The actor-critics' settings. `training.py` holds what they do."""

from typing import Annotated, Literal

from pydantic import Field

from forelearn.foraging.agent import Agent, Lives
from forelearn.settings import Count, NonNegative, Positive, Probability, settings

Loss = Literal["uniform", "prospective"]
TimeFeatures = Annotated[int, Field(ge=0, multiple_of=2)]
Window = Annotated[int, Field(ge=2)]


@settings
class ActorCritic(Agent):
    """One shared ReLU layer under an actor and a critic, updated after each window of steps."""

    loss: Loss = "uniform"
    """How the steps of a window are weighted. The prospective loss favours the later ones."""
    time_features: TimeFeatures = 128
    """The size of the Fourier embedding of time; 0 leaves time out."""
    history: Count = 20
    """The number of past rewards, actions and positions in the input."""
    width: Count = 64
    window: Window = 100
    gamma: Probability = 0.9
    gae_lambda: Probability = 0.95
    entropy: NonNegative = 0.2
    learning_rate: Positive = 0.001
    clip: Positive = 0.5
    """The largest norm of each head's gradient."""
    repaired: bool = True
    """Train the shared layer, detach and bootstrap the critic's target, and centre the input."""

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
