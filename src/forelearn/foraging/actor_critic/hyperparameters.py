"""The hyperparameters of an actor-critic."""

from typing import Annotated, Literal

from pydantic import Field

from forelearn.foraging.agent import TimeFeatures
from forelearn.settings import Count, NonNegative, Positive, Probability, settings

Loss = Literal["uniform", "prospective"]
Window = Annotated[int, Field(ge=2)]


@settings
class Hyperparameters:
    loss: Loss = "uniform"
    """How the steps of a window are weighted. The prospective loss favours the later ones."""
    time_features: TimeFeatures = 128
    """The size of the Fourier embedding of time; 0 leaves time out."""
    history: Count = 20
    """The number of past rewards, actions and positions in the input."""
    width: Count = 64
    """The number of hidden units."""
    window: Window = 100
    """The steps in each rollout, after which there is one update."""
    gamma: Probability = 0.9
    """The discount factor."""
    gae_lambda: Probability = 0.95
    """The lambda of generalised advantage estimation."""
    entropy: NonNegative = 0.2
    """The coefficient of the entropy bonus."""
    learning_rate: Positive = 0.001
    clip: Positive = 0.5
    """The largest norm of each head's gradient."""
    repaired: bool = True
    """Train the shared layer, detach and bootstrap the critic's target, and centre the input."""
