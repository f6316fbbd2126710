"""Gauss-Newton steps on a flow's parameters, for any static model of the aligned rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from forelearn.embeddings.flow import priors
from forelearn.embeddings.flow.affine import Flow, inverse_flow, sensitivities
from forelearn.embeddings.flow.paths import random_walk_basis
from forelearn.embeddings.flow.sparsity import penalties
from forelearn.rows import Array

CHUNKS = 48
"""The derivatives of the flow are taken at about so many times."""
TOLERANCE = 0.2
"""On the nats that one more step is expected to gain."""
STEP_SIZES = (1, 0.3, 0.08)


class Objective(ABC):
    """A model of rows whose motion is undone.

    Fitting replaces its arrays and never edits one, so a shallow copy is independent.
    """

    u: Array
    dispersion: float = 1.0
    """The gradient's variance over the Hessian. Differences of the loss are divided by it, as in
    quasi-likelihood. `derivatives` may estimate it."""

    @abstractmethod
    def fit(self, u: Array, log_jacobian: Array) -> float:
        """Refit on the aligned inputs, and return the loss. `log_jacobian` is that of du/dx."""

    @abstractmethod
    def derivatives(self, sensitivities: Array) -> tuple[Array, Array]:
        """Return the loss's gradient and Hessian in parameters with these `sensitivities`, which
        are shaped (blocks, chunks, parameters, d, d + 1). A chunk's rows share them."""

    def update_hyperparameters(self) -> None:  # noqa: B027
        """Update what the loss takes as given."""

    @property
    @abstractmethod
    def loss(self) -> float: ...

    def log_evidence(self) -> float:
        return -self.loss


def chunked(values: Array, chunks: int) -> Array:
    """Split the last axis but one into equal chunks, padded with zeros."""
    *first, rows, width = values.shape
    if rows % chunks:
        values = np.concatenate([values, np.zeros((*first, -rows % chunks, width))], axis=-2)
    return values.reshape(*first, chunks, values.shape[-2] // chunks, width)


@dataclass
class Fit:
    flow: Flow
    directions: Array
    """The generator lies in their span."""
    objective: Objective
    gradient: Array
    hessian: Array
    """Of the loss, in the coefficients of those directions and then the path's parameters."""
    precision: Array
    """Of the prior on the same."""
    path_cost: float = 0.0

    @property
    def cost(self) -> float:
        """The penalty for the path and the directions, in nats."""
        return self.path_cost + float(penalties(self.directions, self.flow.generator).sum())

    def with_draws(self, t: Array) -> list[Flow]:
        """Return the flow, and then antithetic draws from Laplace's approximate posterior."""
        precision = (self.hessian + self.precision) / self.objective.dispersion
        root = np.linalg.inv(np.linalg.cholesky(precision)).T
        noise = np.random.default_rng(0).normal(size=(priors.DRAWS, len(root) + 1))
        noise /= np.sqrt(np.mean(noise**2, axis=0))
        flow = self.flow
        flows = [flow]
        for shock, *draw in (*noise, *-noise):
            coefficients, parameters = np.split(root @ draw, [len(self.directions)])
            path = replace(flow.path, parameters=flow.path.parameters + parameters)
            generator = flow.generator + np.tensordot(coefficients, self.directions, 1)
            reference = flow.reference + np.mean(path(t) - flow.path(t))
            flows.append(Flow(generator, path, reference, shock * path.volatility))
        return flows


def best_fit(*fits: Fit) -> Fit:
    """Return the fit with the most penalised evidence. Of equals, return the first."""
    if len(fits) == 1:
        return fits[0]
    dispersion = min(fit.objective.dispersion for fit in fits)
    return max(fits, key=lambda fit: fit.objective.log_evidence() - dispersion * fit.cost)


@dataclass
class GaussNewton:
    x: Array
    t: Array
    objective: Callable[[Array, Array, int], Objective]
    """Takes row numbers, their aligned inputs, and the number of blocks that get a model each."""
    knots: Array
    scale: float
    """The prior standard deviation of a rotation or a translation."""

    def __call__(
        self,
        flow: Flow,
        directions: Array,
        objective: Objective | None = None,
        *,
        free_path: bool = False,
        blocks: int = 1,
        steps: int = 8,
    ) -> Fit:
        """Start from a flow, and from its `objective` if given.

        The parameters are the generator's coefficients in `directions`, and then those of the
        path's shape or, with `free_path`, the increments of its random walk.
        """
        length = len(self.t) // blocks
        rows = np.arange(length * blocks) * len(self.t) // (length * blocks)
        x, t = self.x[rows], self.t[rows]
        chunks = min(max(max(2 * len(self.knots), CHUNKS) // blocks, 4), length)
        counts = chunked(np.ones((length, 1)), chunks).sum(axis=1).clip(1)
        if free_path:
            walk_at_rows = random_walk_basis(t, self.knots)
            walk_at_knots = random_walk_basis(self.knots, self.knots)

        def block_centred(values: Array) -> Array:
            split = values.reshape(blocks, length, values.size // len(t))
            return split - split.mean(axis=1, keepdims=True)

        def flow_at(parameters: Array) -> Flow:
            coefficients, of_path = np.split(parameters, [len(directions)])
            if free_path:
                path = replace(flow.path, walk=flow.path.walk + walk_at_knots @ of_path)
            else:
                path = replace(flow.path, parameters=flow.path.parameters + of_path)
            return Flow(np.tensordot(coefficients, directions, 1), path, float(path(t).mean()))

        def refitted(model: Objective | None, at: Flow) -> tuple[Objective, float]:
            s = block_centred(at.path(t)).ravel()
            u = inverse_flow(at.generator, s, x)
            model = copy(model) if model else self.objective(rows, u, blocks)
            return model, model.fit(u, -s * np.trace(at.generator))

        def sensitivities_at(at: Flow) -> Array:
            path_jacobian = walk_at_rows if free_path else at.path.derivatives(t)
            by_row = block_centred(np.column_stack([at.path(t), path_jacobian]))
            by_chunk = chunked(by_row, chunks).sum(axis=2) / counts
            of_generator = sensitivities(at.generator, by_chunk[..., 0].ravel(), directions)
            of_generator = of_generator.reshape(blocks, chunks, *directions.shape)
            of_path = -by_chunk[..., 1:, None, None] * at.generator
            return np.concatenate([of_generator, of_path], axis=2)

        flat = directions.reshape(len(directions), flow.generator.size)
        path_size = len(self.knots) - 1 if free_path else len(flow.path.parameters)
        point = np.append(np.linalg.lstsq(flat.T, flow.generator.ravel())[0], np.zeros(path_size))
        precision, current = self._prior_precision(directions, len(point)), flow_at(point)
        model, loss = refitted(objective, current)
        last_gain = abs(loss - objective.loss) if objective else 0.0
        for iteration in range(steps + 1):
            gradient, hessian = model.derivatives(sensitivities_at(current))
            hessian, penalised_gradient = _positive_definite(hessian), gradient + precision @ point
            step = -np.linalg.solve(hessian + precision, penalised_gradient)
            # While the objective's own parameters are converging, a step gains more than predicted.
            expected_gain = max(float(-penalised_gradient @ step / 2), last_gain / 10)
            if iteration == steps or expected_gain < TOLERANCE * model.dispersion:
                break
            model.update_hyperparameters()
            to_beat = model.loss + point @ precision @ point / 2
            for size in STEP_SIZES:
                trial_flow = flow_at(trial := point + size * step)
                trial_model, trial_loss = refitted(model, trial_flow)
                if trial_loss + trial @ precision @ trial / 2 < to_beat:
                    break
            else:
                break
            point, current, model = trial, trial_flow, trial_model
            last_gain, loss = loss - trial_loss, trial_loss
        return Fit(current, directions, model, gradient, hessian, precision)

    def _prior_precision(self, directions: Array, parameters: int) -> Array:
        """Where several flows fit alike, this prior favours the most rigid."""
        count, d = directions.shape[:2]
        strains = (directions[..., :d] + directions[..., :d].mT) / 2 / priors.STRAIN_SCALE
        both = np.concatenate([directions / self.scale, strains], axis=2)
        precision = np.eye(parameters)
        precision[:count, :count] = np.einsum("pij,qij->pq", both, both)
        return precision


def _positive_definite(hessian: Array) -> Array:
    """Raise the eigenvalues that rounding may have made negative."""
    values, vectors = np.linalg.eigh(hessian)
    return vectors * values.clip(1e-10 * values.max(initial=0)) @ vectors.T
