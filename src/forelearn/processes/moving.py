"""Processes with concept drift: the decision boundary moves, on a time course that they share."""

from abc import abstractmethod
from typing import Literal

import numpy as np

from forelearn.errors import InputError
from forelearn.processes.base import Simulated
from forelearn.rows import Array
from forelearn.settings import Count, Positive, settings

GRID_POINTS = 150
"""Cells along each axis, where a Bayes risk is an integral."""


@settings
class Moving(Simulated):
    """A decision rule that drifts. A subclass gives `emit`, whose task is the progress so far.

    Parameters
    ----------
    speed : float, default 1
        A factor on the process's own speed.
    course : {"steady", "slowing", "stopping", "swinging"}, default "steady"
    span : float, default 100
        In steps: the time constant of slowing, the time of stopping, or the period of swinging.
    """

    steps: Count = 400
    scale_inputs: bool = True
    speed: float = 1.0
    course: Literal["steady", "slowing", "stopping", "swinging"] = "steady"
    span: Positive = 100

    def __post_init__(self) -> None:
        if self.label_noise and not self.n_classes:
            raise InputError("label_noise is for classes, and this process gives a number")

    def tasks(self, rng: np.random.Generator) -> Array:
        t = np.arange(self.steps) / self.span
        courses = {
            "steady": t,
            "slowing": -np.expm1(-t),
            "stopping": np.minimum(t, 1),
            "swinging": np.sin(2 * np.pi * t) / (2 * np.pi),
        }
        return self.speed * self.span * courses[self.course]

    @abstractmethod
    def clean_risk(self, progress: Array) -> Array:
        """Return the Bayes risk without label noise."""

    def bayes_risk(self) -> Array | None:
        clean = self.clean_risk(self.task_path(0))
        if not self.n_classes:
            return clean
        p_keep, p_other = 1 - self.label_noise, self.label_noise / (self.n_classes - 1)
        # Under more noise than this, the likeliest label is no longer the likeliest class.
        return 1 - (1 - clean) * p_keep - clean * p_other if p_keep >= p_other else None


def turned(X: Array, degrees: Array) -> Array:
    """Rotate each row of two columns anticlockwise about the origin."""
    z = (X[:, 0] + 1j * X[:, 1]) * np.exp(1j * np.radians(degrees))
    return np.column_stack([z.real, z.imag])


def _mixture_bayes_risk(centres: Array, spread: float) -> float:
    """Return the Bayes risk of equally likely classes, each a mixture of isotropic Gaussians.

    `centres` is shaped (classes, components, 2). The integral is a sum over a grid.
    """
    low, high = centres.min(axis=(0, 1)) - 5 * spread, centres.max(axis=(0, 1)) + 5 * spread
    grids = np.linspace(low, high, GRID_POINTS).T
    z_scores = (grids[:, None, None] - centres.transpose(2, 0, 1)[..., None]) / spread
    # An isotropic density is the product of one factor for each axis.
    x_density, y_density = np.exp(-(z_scores**2) / 2)
    density = x_density.mT @ y_density
    return float(1 - density.max(axis=0).sum() / density.sum())


@settings
class Moons(Moving):
    """Two interleaved half circles with Gaussian noise, which turn by 1.5 degrees a step.

    Parameters
    ----------
    spread : float, default 0.1
        The noise's standard deviation.
    """

    spread: Positive = 0.1

    def emit(self, task: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        y = rng.integers(2, size=len(task))
        X = rng.normal(_moon(y, rng.uniform(0, np.pi, len(task))), self.spread)
        return turned(X, 1.5 * task), y

    def clean_risk(self, progress: Array) -> Array:
        angle = (np.arange(200) + 0.5) * np.pi / 200
        return np.full(
            len(progress), _mixture_bayes_risk(_moon(np.arange(2)[:, None], angle), self.spread)
        )


def _moon(y: Array, angle: Array) -> Array:
    sign = 1 - 2 * y
    return np.stack([y + sign * np.cos(angle), y / 2 + sign * np.sin(angle)], axis=-1)


@settings
class Hyperplane(Moving):
    """x is uniform on a square, and the line between the classes rotates by 0.6 degrees a step."""

    def emit(self, task: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        X = rng.uniform(-1, 1, (len(task), 2))
        return X, turned(X, -0.6 * task)[:, 0] > 0

    def clean_risk(self, progress: Array) -> Array:
        return np.zeros(len(progress))


@settings
class SlidingDisc(Moving):
    """x is uniform on a square of side 2. Class 1, a disc, slides by (0.003, 0.002) a step."""

    def emit(self, task: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        X = rng.uniform(-1, 1, (len(task), 2))
        return X, np.hypot(*(X - np.outer(task - 200, [0.003, 0.002])).T) < 0.5

    def clean_risk(self, progress: Array) -> Array:
        return np.zeros(len(progress))


@settings
class Inflation(Moving):
    """The label follows a real price and a second feature. x holds the nominal price, which grows
    by 0.5 % a step."""

    def emit(self, task: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        log_price, other = rng.normal(size=(2, len(task)))
        X = np.column_stack([np.exp(log_price / 2 + 0.005 * task), other])
        return X, log_price + np.abs(other) > 0.8

    def clean_risk(self, progress: Array) -> Array:
        return np.zeros(len(progress))


@settings
class Crossing(Moving):
    """Three Gaussian classes on their own straight lines. They pass each other near step 200."""

    @property
    def n_classes(self) -> int:
        return 3

    def emit(self, task: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        y = rng.integers(3, size=len(task))
        return rng.normal(self._centres(task)[np.arange(len(y)), y], 0.6), y

    def clean_risk(self, progress: Array) -> Array:
        return np.array(
            [_mixture_bayes_risk(means[:, None], 0.6) for means in self._centres(progress)]
        )

    def _centres(self, progress: Array) -> Array:
        velocities = np.array([[0.015, 0.005], [-0.015, 0.01], [0, -0.025]])
        return np.array([[0, 0], [6, 1], [3, 5]]) + progress[:, None, None] * velocities


@settings
class CreepingOptimum(Moving):
    """Regression: a Gaussian bump of height 3 in the first of two inputs, plus noise of standard
    deviation 0.2. The bump's centre starts at 2, and rises by 0.015 a step."""

    @property
    def n_classes(self) -> int:
        return 0

    def emit(self, task: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        X = rng.uniform(0, 10, (len(task), 2))
        return X, rng.normal(3 * np.exp(-((X[:, 0] - 2 - 0.015 * task) ** 2) / 2), 0.2)

    def clean_risk(self, progress: Array) -> Array:
        return np.full(len(progress), 0.2**2)

    def bayes_risk_under(self, loss: str) -> Array:
        """Return the mean absolute noise, for `mae`."""
        return np.full(self.steps, 0.2 * np.sqrt(2 / np.pi))
