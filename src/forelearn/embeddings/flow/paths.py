"""How far along its flow a motion has come at each time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from forelearn.embeddings.flow import priors
from forelearn.rows import Array

SHAPES: dict[str, Callable[..., Array]] = {
    "wanders": np.zeros_like,
    "goes on": lambda t: t,
    "slows": lambda t, rate: -np.expm1(-rate * np.maximum(t + 0.5, -1)),
    "has stopped": lambda t, when: np.minimum(t, when),
    "speeds up": lambda t, angle: np.cos(angle) * t + np.sin(angle) * t**2,
    "swings": lambda t, frequency, angle: (
        np.cos(angle) * np.sin(frequency * t) + np.sin(angle) * np.cos(frequency * t)
    ),
    "changed pace": lambda t, when, angle: (
        np.cos(angle) * np.minimum(t, when) + np.sin(angle) * np.maximum(t, when)
    ),
}
"""The past runs from t = -0.5 to 0.5. An `angle` mixes two curves."""
MIXED = ("speeds up", "swings", "changed pace")


@dataclass
class Path:
    """One of the `SHAPES`, plus a random walk that is held at its last value."""

    shape: str = "goes on"
    parameters: Array = field(default_factory=lambda: np.zeros(0))
    knots: Array = field(default_factory=lambda: np.array([-0.5, 0.5]))
    walk: Array = field(default_factory=lambda: np.zeros(2))
    volatility: float = 0.0
    """The standard deviation of the walk over one span."""

    def __call__(self, t: Array) -> Array:
        return SHAPES[self.shape](t, *self.parameters) + np.interp(t, self.knots, self.walk)

    @property
    def steady(self) -> bool:
        return self.shape == "goes on" and not self.volatility

    def known_until(self, t: float) -> Path:
        return replace(self, walk=np.interp(np.minimum(self.knots, t), self.knots, self.walk))

    def derivatives(self, t: Array) -> Array:
        """Return central differences, with a column for each parameter."""
        steps, shape = 1e-5 * np.eye(len(self.parameters)), SHAPES[self.shape]
        changes = [shape(t, *self.parameters + h) - shape(t, *self.parameters - h) for h in steps]
        return np.reshape(changes, (-1, len(t))).T / 2e-5


def random_walk_basis(t: Array, knots: Array) -> Array:
    """Return the basis in which a random walk has independent standard normal coefficients."""
    gaps = np.diff(knots)
    return ((t[:, None] - knots[:-1]) / gaps).clip(0, 1) * np.sqrt(gaps)


def select_path(t: Array, free: Path, gradient: Array, hessian: Array) -> tuple[Path, float, float]:
    """Return the path that best explains a free one, its scale and its penalty in nats.

    The loss's derivatives are in the `random_walk_basis`. They make the free path a noisy
    observation, to which each shape is fitted by generalised least squares, with each of a grid of
    variances for a random walk around it.
    """
    knots, t = free.knots, t[:: len(t) // 256 + 1]
    # In the Hessian's eigenvectors, both the noise and the walk's increments are independent.
    precision, axes = np.linalg.eigh(hessian)
    precision = precision.clip(1e-6)
    observed = axes.T @ (np.diff(free(knots)) / np.sqrt(np.diff(knots)))
    observed -= axes.T @ gradient / precision
    design = np.column_stack([np.ones(len(t)), random_walk_basis(t, knots)])
    projection = axes.T @ np.linalg.pinv(design)[1:]

    # Below, v indexes the variances, c the candidates, i and j their curves, and k the axes.
    candidates = list(_candidates(knots))
    curves = np.array([_curves(t, *candidate) for candidate in candidates]) @ projection.T
    variances = np.append(0, np.ptp(free(knots)) ** 2 * np.geomspace(1e-4, 4, 9))
    weights = precision / (1 + variances[:, None] * precision)
    gram = np.einsum("vk,cik,cjk->vcij", weights, curves, curves, optimize=True)
    moments = np.einsum("vk,cik->vci", weights * observed, curves)
    ridge = 1e-9 * (1 + np.trace(gram, axis1=2, axis2=3))[..., None, None] * np.eye(2)
    coefficients = np.linalg.solve(gram + ridge, moments[..., None])[..., 0]
    loss = ((weights @ observed**2)[:, None] - np.sum(coefficients * moments, axis=2)) / 2
    cost = np.log(precision / weights).sum(axis=1) / 2
    cost[variances > 0] += priors.RANDOM_WALK_PENALTY
    cost = cost[:, None] + [priors.PATH_PENALTIES[shape] for shape, _ in candidates]
    # A parabola that turns back is left to the sinusoid.
    linear, quadratic = coefficients[..., 0], coefficients[..., 1]
    turns_back = (linear * quadratic < 0) | (abs(quadratic) > 1.5 * abs(linear))
    cost[turns_back & [shape == "speeds up" for shape, _ in candidates]] = np.inf

    v, c = np.unravel_index(np.argmin(loss + cost), cost.shape)
    (shape, parameters), (first, second) = candidates[c], coefficients[v, c]
    scale = first or 1.0
    if shape in MIXED:
        parameters, scale = [*parameters, np.arctan2(second, first)], np.hypot(first, second)
    increments = variances[v] * weights[v] * (observed - coefficients[v, c] @ curves[c])
    walk = random_walk_basis(knots, knots) @ axes @ increments / scale
    path = Path(shape, np.array(parameters), knots, walk, np.sqrt(variances[v]) / abs(scale))
    return path, float(scale), float(cost[v, c] + increments @ increments / (2 * variances[v] or 1))


def _candidates(knots: Array) -> Iterator[tuple[str, list[float]]]:
    yield from ((shape, []) for shape in ("goes on", "wanders", "speeds up"))
    yield from (("slows", [rate]) for rate in np.geomspace(0.3, 20, 16).tolist())
    for when in np.linspace(knots[1], knots[-2], 24 if len(knots) > 3 else 1).tolist():
        yield from (("has stopped", [when]), ("changed pace", [when]))
    # A swing must have shown over half a cycle, and the knots must resolve it.
    frequencies = np.arange(3.5, 0.8 * np.pi * (len(knots) - 1), 0.3)
    yield from (("swings", [frequency]) for frequency in frequencies.tolist())


def _curves(t: Array, shape: str, parameters: list[float]) -> list[Array]:
    """Return the two curves of which the shape is a linear combination."""
    if shape in MIXED:
        return [SHAPES[shape](t, *parameters, angle) for angle in (0, np.pi / 2)]
    return [SHAPES[shape](t, *parameters), np.zeros_like(t)]
