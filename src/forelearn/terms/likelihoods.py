"""How the target depends on the latent function f, which has a column for each class, or one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from statistics import NormalDist
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from forelearn.rows import Array


class Likelihood(ABC):
    linear: ClassVar[bool] = False
    """Whether the working response is the same for every f."""
    dispersions: ClassVar[int]
    """How many variances of noise there are to learn."""
    directions: Array = np.ones((1, 1))
    """From the outputs of the Gaussian components to the columns of f."""

    @abstractmethod
    def start(self, y: Array) -> Array:
        """Return a first f, given the mean response of each row's series."""

    @abstractmethod
    def working(self, y: Array, f: Array) -> tuple[Array, Array]:
        """Return the working residuals of iteratively reweighted least squares, and their variance.

        The variance has a last axis of terms: a known one, and one to multiply by each dispersion.
        """

    def working_along(self, y: Array, f: Array, output: int | slice) -> tuple[Array, Array]:
        """Return the same for moves of f in some of the `directions`."""
        residual, terms = self.working(y, f)
        return residual[..., output], terms[..., output, :]


class Transform(ABC):
    """An increasing function that makes the target additive."""

    @abstractmethod
    def forward(self, y: Array) -> Array: ...

    @abstractmethod
    def inverse(self, z: Array) -> Array: ...

    @abstractmethod
    def log_derivative(self, y: Array) -> Array: ...


@dataclass
class BoxCox(Transform):
    """Bickel and Doksum's form, which goes on below zero."""

    power: float
    """Above zero. Near it, this is a logarithm."""
    floor: float = 0.0
    """In the derivative, smaller values count as this."""

    def forward(self, y: Array) -> Array:
        return np.sign(y) * np.abs(y) ** self.power / self.power

    def inverse(self, z: Array) -> Array:
        if self.power == 1:
            return z.clip(-1e30, 1e30)
        size = np.minimum(np.abs(z) * self.power, 1e30**self.power) ** (1 / self.power)
        return np.copysign(size, z)

    def log_derivative(self, y: Array) -> Array:
        return (self.power - 1) * np.log(np.maximum(y, self.floor)) if self.power < 1 else 0 * y


@dataclass
class Logit(Transform):
    low: float
    high: float

    def forward(self, y: Array) -> Array:
        return np.log(np.maximum(y - self.low, 1e-300)) - np.log(np.maximum(self.high - y, 1e-300))

    def inverse(self, z: Array) -> Array:
        return self.low + (self.high - self.low) * (1 + np.tanh(z / 2)) / 2

    def log_derivative(self, y: Array) -> Array:
        return np.log(1 / (y - self.low) + 1 / (self.high - y))


@dataclass
class Predictive:
    """For each row, the normal distribution of f, and the factor on the noise."""

    mean: Array
    variance: Array
    """Of the lasting components."""
    short_term: Array
    noise: Array
    """The dispersions, as (rows, dispersions)."""
    series: Array


class Numeric(Likelihood):
    @abstractmethod
    def response(self, y: Array, series: Array) -> Array:
        """Return the target as `working` takes it."""

    @abstractmethod
    def mean(self, f: Predictive) -> Array: ...

    @abstractmethod
    def quantiles(self, f: Predictive, levels: Array) -> Array: ...

    @abstractmethod
    def sample(self, f: Predictive, deviations: Array, rng: Generator) -> Array:
        """Return outcomes, given draws of f less its mean. Both are (rows, draws)."""


@dataclass
class Gaussian(Numeric):
    """f plus noise is the target, after a transform. The noise keeps the shape that it had."""

    transform: Transform
    origin: float
    sizes: Array
    """Each series' unit, and last that of a new series."""
    centre: float
    std: float
    """Those of the transformed target, which is standardised."""
    residuals: Array
    """The sorted standardised residuals, averaged within bins."""
    shares: Array
    """Each bin's probability."""
    linear = True
    dispersions = 1

    def response(self, y: Array, series: Array) -> Array:
        z = self.transform.forward((y - self.origin) / self.sizes[series])
        return (z[:, None] - self.centre) / self.std

    def start(self, y: Array) -> Array:
        return y

    def working(self, y: Array, f: Array) -> tuple[Array, Array]:
        residual = y - f
        return residual, np.broadcast_to([0.0, 1.0], (*residual.shape, 2))

    def mean(self, f: Predictive) -> Array:
        return self._values(f, self._bins) @ self.shares

    def quantiles(self, f: Predictive, levels: Array) -> Array:
        return self._outcomes(f, _normal(levels) * np.sign(self.sizes[0]))

    def sample(self, f: Predictive, deviations: Array, rng: Generator) -> Array:
        """A Gaussian copula, so that each row's draws have the `quantiles` exactly."""
        total = deviations + np.sqrt(f.noise) * rng.standard_normal(deviations.shape)
        return self._outcomes(f, total / np.sqrt(f.noise.T + f.variance + f.short_term).T)

    @cached_property
    def _bins(self) -> Array:
        return _normal(self.shares.cumsum() - self.shares / 2)

    def _outcomes(self, f: Predictive, normal: Array) -> Array:
        values = self._values(f, normal) - self.origin
        if (new := f.series[:, None] < 0).any():
            # A new series may be as small or as large as the known ones.
            std = np.log(np.abs(self.sizes[:-1])).std()
            values *= np.exp(new * std * normal * np.sign(values * self.sizes[0]))
        return self.origin + values

    def _values(self, f: Predictive, normal: Array) -> Array:
        """Return the target at these normal scores."""
        known = self._bins
        shaped = normal + np.interp(normal, known, self.residuals - known)
        # The noise and the short term have the residuals' shape, and the rest is normal.
        near = np.sqrt(f.noise[:, 0] + f.short_term)
        far = np.sqrt(near**2 + f.variance) - near
        z = self.std * near[:, None] * shaped
        z += self.std * far[:, None] * normal
        z += self.centre + self.std * f.mean[:, None]
        values = self.transform.inverse(z)
        return self.origin + self.sizes[f.series, None] * values


def _normal(levels: Array) -> Array:
    return np.array([NormalDist().inv_cdf(level) for level in levels])


@dataclass
class NegativeBinomial(Numeric):
    """Counts of a `unit`, with mean m = exp(f) and variance a m + b m^2.

    Amounts have a tiny unit, which makes this a gamma distribution with a mass at zero.
    """

    unit: float
    scale: float
    """The mean where f is 0."""
    floor: float
    """The least value of a."""
    smearing: float = 1.0
    dispersions = 2

    def response(self, y: Array, series: Array) -> Array:
        return y[:, None] / self.scale

    def start(self, y: Array) -> Array:
        return np.log(y + 0.05)

    def working(self, y: Array, f: Array) -> tuple[Array, Array]:
        inverse = np.exp(-f.clip(-20, 20))
        terms = [inverse * self.floor / self.scale, inverse, np.ones_like(inverse)]
        return y * inverse - 1, np.stack(terms, axis=-1)

    def mean(self, f: Predictive) -> Array:
        return self.scale * self.smearing * np.exp(np.minimum(f.mean, 100))

    def parameters(self, f: Predictive) -> tuple[Array, Array]:
        """Return the number of successes and their probability, in scipy's convention."""
        mean, latent = self.mean(f) + 1e-300, np.minimum(f.variance + f.short_term, 2)
        # Matching the variance, exp(latent), would put a gamma's median far below the log-normal's.
        excess = (1 + f.noise[:, 1]) * (1 + latent) - 1
        ratio = (self.floor + f.noise[:, 0] * self.scale + excess * mean) / self.unit + 1e-6
        return mean / self.unit / (ratio - 1), 1 / ratio

    def quantiles(self, f: Predictive, levels: Array) -> Array:
        from scipy.special import nbdtrik

        size, probability = (each[:, None] for each in self.parameters(f))
        counts = np.ceil(nbdtrik(levels, size, probability))
        return self.unit * np.where(probability**size >= levels, 0, counts)

    def sample(self, f: Predictive, deviations: Array, rng: Generator) -> Array:
        """Rows share a log-normal factor. Each has the mean and the variance of `parameters`."""
        latent = (f.variance + f.short_term)[:, None] + 1e-300
        log_variance = np.log1p(np.minimum(latent, 2))
        factor = np.exp(deviations * np.sqrt(log_variance / latent) - log_variance / 2)
        mean = self.mean(f)[:, None] * factor
        ratio = (self.floor + f.noise[:, :1] * self.scale + f.noise[:, 1:] * mean) / self.unit
        rates = rng.gamma(mean / self.unit / (scale := ratio - 1 + 1e-6), scale)
        # Poisson's own noise is nothing beside rates so large that NumPy refuses them.
        return self.unit * np.where(rates > 1e15, rates, rng.poisson(rates.clip(max=1e15)))


@dataclass
class Categorical(Likelihood):
    """The softmax of f. Of two classes, the first has no column and a logit of zero."""

    log_shares: Array
    """Each class's logit where f is 0."""
    directions: Array = field()
    dispersions = 0

    def start(self, y: Array) -> Array:
        return np.zeros(y.shape)

    def probabilities(self, f: Array) -> Array:
        """Return the probability of each column's class."""
        exponentials = np.exp(f.clip(-50, 50) + self.log_shares[-f.shape[-1] :])
        without_column = np.exp(self.log_shares[: -f.shape[-1]]).sum()
        return exponentials / (without_column + np.einsum("...o->...", exponentials)[..., None])

    def intercept_step(self, y: Array, f: Array, weight: Array) -> Array:
        """Return the change of f that makes each class as common as it was: iterative scaling."""
        if len(self.directions) == y.shape[1]:
            return np.zeros(y.shape[1])
        return np.log(
            (weight @ y + weight.mean()) / (weight @ self.probabilities(f) + weight.mean())
        )

    def working(self, y: Array, f: Array) -> tuple[Array, Array]:
        p = self.probabilities(f)
        variance = 1 / np.maximum(p * (1 - p), 1e-6)
        return (y - p) * variance, variance[..., None]

    def working_along(self, y: Array, f: Array, output: int | slice) -> tuple[Array, Array]:
        p, direction = self.probabilities(f), self.directions[output].T
        mean = p @ direction
        variance = 1 / np.maximum(p @ direction**2 - mean**2, 1e-6)
        return (y @ direction - mean) * variance, variance[..., None]
