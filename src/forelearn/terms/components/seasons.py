"""Bases in time: Fourier series for cycles, and curves for growth."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forelearn.embeddings.auto.pattern import harmonics_of, phase_of
from forelearn.rows import Array
from forelearn.terms.components.base import Basis
from forelearn.terms.components.kernels import damped
from forelearn.terms.timeline import Points


@dataclass
class Fourier(Basis):
    period: float
    waves: Array
    """Which of cos(a), sin(a), cos(2a), sin(2a), ... are used, where a is the phase angle."""
    amplitudes: Array

    @classmethod
    def of(cls, period: float, tick: float, harmonics: range, decay: float) -> Self:
        """Keep the harmonics that rows a `tick` apart can show. Power falls as k ** -decay."""
        waves = np.arange(2 * harmonics.start - 2, 2 * harmonics.stop - 2)
        waves = waves[waves < round(period / tick) - 1]
        power = (waves // 2 + 1.0) ** -decay
        return cls(period, waves, np.sqrt(2 * power / power.sum()))

    def __call__(self, points: Points) -> Array:
        phase = phase_of(points.t - points.timeline.end, self.period, offset=0)
        harmonics = harmonics_of(phase, self.waves[-1] // 2 + 1).T
        cos_sin = np.stack([harmonics.real, harmonics.imag], axis=1)
        return (cos_sin[self.waves // 2, self.waves % 2] * self.amplitudes[:, None]).T


@dataclass
class Growth(Basis):
    """Time, in spans since the end of the past. With a `rate`, the log of steady growth."""

    rate: float = 0.0
    """The share of the latest level that was gained over the past."""
    horizon: float = np.inf
    """A forecast carries the growth no further than this."""

    def __call__(self, points: Points) -> Array:
        timeline = points.timeline
        lead = damped(points.t - timeline.end - timeline.updated, self.horizon)
        ahead = ((timeline.updated + lead) / timeline.span).clip(min=-1)[:, None]
        return np.log1p(self.rate * ahead) / -np.log1p(-self.rate) if self.rate else ahead
