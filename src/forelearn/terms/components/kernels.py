"""Priors for a coefficient in time: Gaussian processes in state-space form, at unit variance.

Over a gap, the state goes to `diag(decay) (I + shear) state`, plus a Gaussian disturbance. A kernel
has one or two states, of which the first is the coefficient.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from forelearn.rows import Array

DECAY, SHEAR, VARIANCE, COVARIANCE = range(4)
"""The rows of a transition. A state's shear and covariance are with the next state."""
Entries = tuple[Array | float, ...]


def damped(ahead: Array, horizon: float) -> Array:
    """Return how far a trend is carried: all the way at first, and never beyond `horizon`."""
    return ahead / (1 + np.maximum(ahead, 0) / horizon)


class Kernel(ABC):
    order: ClassVar[int] = 1
    initial: ClassVar[Entries]
    """The entries of the transition that draws a first state."""

    @abstractmethod
    def entries(self, gap: Array) -> Entries:
        """Return decay, shear, variance and covariance for each state in turn."""

    def transitions(self, gaps: Array) -> Array:
        """Return one transition for each gap and last the initial one, as (gaps + 1, 4, order)."""
        table = np.empty((4 * self.order, len(gaps) + 1))
        table[:, -1] = self.initial
        for row, entry in zip(table, self.entries(gaps), strict=True):
            row[:-1] = entry
        return table.reshape(self.order, 4, -1).T


@dataclass
class Constant(Kernel):
    initial = (0, 0, 1, 0)

    def entries(self, gap: Array) -> Entries:
        return 1, 0, 0, 0


@dataclass
class RandomWalk(Kernel):
    """Brownian motion. Its variance reaches 1 after `span`."""

    span: float
    initial = (0, 0, 0, 0)

    def entries(self, gap: Array) -> Entries:
        return 1, 0, gap / self.span, 0


@dataclass
class OrnsteinUhlenbeck(Kernel):
    """An AR(1) process in continuous time."""

    lengthscale: float
    initial = (0, 0, 1, 0)

    def entries(self, gap: Array) -> Entries:
        return np.exp(-gap / self.lengthscale), 0, -np.expm1(-2 * gap / self.lengthscale), 0


@dataclass
class Matern(Kernel):
    """Matérn 3/2, an AR(2) process with a double root."""

    lengthscale: float
    order = 2
    initial = (0, 0, 1, 1, 0, 0, 2, 0)

    def entries(self, gap: Array) -> Entries:
        x = gap / self.lengthscale
        decay = np.exp(-x)
        variance, covariance = 1 - decay**2 * (1 + 2 * x + 2 * x**2), 1 - decay**2 * (1 + 2 * x)
        return decay, x, variance, covariance, decay, 0, 2 - 2 * decay**2, 0


@dataclass
class DampedTrend(Kernel):
    """The integral of an Ornstein-Uhlenbeck slope. Its variance reaches 1 after `span`."""

    lengthscale: float
    span: float
    horizon: float = np.inf
    """A forecast carries the slope no further than this."""
    order = 2
    initial = (0, 0, 0, 0, 0, 0, 1, 0)

    def entries(self, gap: Array) -> Entries:
        x, whole = gap / self.lengthscale, self.span / self.lengthscale
        unit = 1 / np.sqrt(2 * (whole + np.expm1(-whole)))
        decayed, decayed_twice = -np.expm1(-x), -np.expm1(-2 * x)
        shear = -unit * np.expm1(-damped(gap, self.horizon) / self.lengthscale)
        variance = unit**2 * np.maximum(2 * x - 4 * decayed + decayed_twice, 0)
        return 1, shear, variance, unit * decayed**2, 1 - decayed, 0, decayed_twice, 0
