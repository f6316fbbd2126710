"""Terms that move slowly. Each is a random function of time, known by its covariance.

Lags are in units of the past's span. A covariance need only be right up to a constant, because the
level's own height is free.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from forelearn.embeddings.calendar import YEAR
from forelearn.rows import Array
from forelearn.terms.timeline import Timeline

FEWEST_YEARS = 0.4
# Each motion's likeliest log variance, relative to the walk's, and how far it may stray from that.
WALK = (0.0, 2.3)
EXCURSIONS = {0.007: (-4.5, 2.0), 0.03: (-3.2, 2.0), 0.12: (-2.8, 2.0)}
SLOPES = {0.25: (0.0, 1.8), 1.0: (1.0, 1.8), 100.0: (-0.5, 1.8)}
"""Both by their memory, in spans."""
SEASONS = {
    (False, 1000.0): (0.2, 2.4),
    (True, 1000.0): (-1.0, 2.4),
    (False, 7.0): (-3.0, 2.4),
    (True, 7.0): (-1.8, 2.4),
}
"""By whether they are sharp, and their memory in years."""
GROWTH = (1.0, 1.8)
NOISE = (-1.0, 8.0)
SINES = np.sin(np.pi * np.arange(96) / 96)
TIMES_AT_ONCE = 100
"""So few keep the covariances in the processor's cache."""


@dataclass
class Motion(ABC):
    name: ClassVar[str]
    expected: float
    """The log of its likeliest variance, relative to the other motions'."""
    doubt: float
    """The standard deviation of that log."""

    @abstractmethod
    def covariance(self, lag: Array) -> Array: ...

    def clock(self, t: Array) -> Array:
        """Return the time in which lags are measured."""
        return t

    def between(self, s: Array, t: Array) -> Array:
        return self.covariance(np.abs(self.clock(s)[:, None] - self.clock(t)))

    def path(self, t: Array, centres: Array, weights: Array) -> Array:
        """Return `between(t, centres) @ weights`."""
        parts = np.array_split(t, len(t) // TIMES_AT_ONCE + 1)
        return np.vstack([self.between(part, centres) @ weights for part in parts])


@dataclass
class Markov(Motion):
    """A motion that reaches any time through the nearest centre on each side.

    Its covariance f obeys f(a + b) = f(a) + f(b) - f(0) + g(a) g(b) c, for some g and c.
    """

    @abstractmethod
    def cross(self, lag: Array) -> tuple[Array, float]:
        """Return g at the lags, and c."""

    def path(self, t: Array, centres: Array, weights: Array) -> Array:
        if len(t) < 2 * len(centres):
            return super().path(t, centres, weights)
        t, centres = self.clock(t), self.clock(centres)
        apart, place = centres[:, None] - centres, np.searchsorted(centres, t)
        far = self.covariance(np.abs(apart)) - self.covariance(np.zeros(1))
        across, factor = self.cross(np.abs(apart))
        path = np.zeros((len(t), weights.shape[1]))
        for nearest, side in ((place - 1, apart >= 0), (place, apart <= 0)):
            rows = np.flatnonzero((nearest >= 0) & (nearest < len(centres)))
            at = nearest[rows]
            lag = np.abs(t[rows] - centres[at])[:, None]
            path[rows] += (
                self.covariance(lag) * (side @ weights)[at]
                + ((side * far) @ weights)[at]
                + factor * self.cross(lag)[0] * ((side * across) @ weights)[at]
            )
        return path


@dataclass
class Walk(Markov):
    """Changes of level that last."""

    name: ClassVar[str] = "level"

    def covariance(self, lag: Array) -> Array:
        return -lag / 2

    def cross(self, lag: Array) -> tuple[Array, float]:
        return lag, 0.0


@dataclass
class Excursion(Markov):
    """Changes of level that fade."""

    name: ClassVar[str] = "level"
    memory: float

    def covariance(self, lag: Array) -> Array:
        return np.exp(-lag / self.memory)

    def cross(self, lag: Array) -> tuple[Array, float]:
        return np.expm1(-lag / self.memory), 1.0


@dataclass
class Slope(Markov):
    """A rate of growth that wanders, and is forgotten after about `memory`."""

    name: ClassVar[str] = "trend"
    memory: float

    def covariance(self, lag: Array) -> Array:
        return -self._spread(lag) / self._spread(1.0) / 2

    def cross(self, lag: Array) -> tuple[Array, float]:
        return np.expm1(-lag / self.memory), float(-0.5 / self._spread(1.0))

    def _spread(self, lag: Array | float) -> Array:
        return lag / self.memory + np.expm1(-lag / self.memory)


@dataclass
class Growth(Slope):
    """Growth by the same amount each year, which as a share of the level slows down."""

    rate: float
    """The share of the latest level that was gained over the past."""

    def clock(self, t: Array) -> Array:
        return np.log1p(self.rate * np.maximum(t, -1)) / -np.log1p(-self.rate)


@dataclass
class Season(Motion):
    """A yearly shape that slowly becomes another."""

    name: ClassVar[str] = "year"
    period: float
    sharp: bool
    memory: float

    def between(self, s: Array, t: Array) -> Array:
        # The sine of a difference, from those of its ends, is many times quicker.
        a, b = np.pi / self.period * s, np.pi / self.period * t
        sines = np.column_stack([np.sin(a), -np.cos(a)]) @ np.array([np.cos(b), np.sin(b)])
        mean = self._shape(SINES).mean()
        return (self._shape(sines) - mean) * (1 / (1 - mean)) * super().between(s, t)

    def _shape(self, sine: Array) -> Array:
        return np.exp(np.abs(sine) * (-1 / 0.15) if self.sharp else -2 * sine**2)

    def covariance(self, lag: Array) -> Array:
        """Return how much of the shape is remembered."""
        return np.exp(lag * (-1 / self.memory))


def has_seasons(timeline: Timeline) -> bool:
    return timeline.dated and timeline.tick < YEAR / 1.5 and timeline.span > FEWEST_YEARS * YEAR


def motions_for(timeline: Timeline, growth: float) -> list[Motion]:
    motions: list[Motion] = [
        Walk(*WALK),
        *(Excursion(*prior, memory) for memory, prior in EXCURSIONS.items()),
        *(Slope(*prior, memory) for memory, prior in SLOPES.items()),
    ]
    if growth > 0.05:
        motions.append(Growth(*GROWTH, 100.0, min(growth, 0.9)))
    year = YEAR / timeline.span
    if has_seasons(timeline):
        motions += [
            Season(*prior, year, sharp, years * year) for (sharp, years), prior in SEASONS.items()
        ]
    return motions
