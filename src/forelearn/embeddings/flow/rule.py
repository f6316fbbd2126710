"""A static decision rule: a Bayesian radial basis function network on the aligned inputs."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.special import expit

from forelearn.compiled import compiled
from forelearn.embeddings.flow import priors
from forelearn.embeddings.flow.gauss_newton import Objective, chunked
from forelearn.rows import Array

VARIANCE_RANGE = 1e-4, 1e4
FLIP_RATE_RANGE = 1e-4, 0.3
MIN_NOISE = 1e-4
FULL_ITERATIONS = 6
"""So many more sharpen a boundary until fits can be compared."""


@dataclass
class Target:
    """What the rule must explain, in time order."""

    z: Array
    """Shaped (rows, outputs): one-hot classes, or standardised numbers."""
    classify: bool
    weight: Array
    """Of the same shape, or one column for all outputs."""
    covariates: list[Array]
    """Bases for effects that do not move. Each has its own prior variance."""
    noise: float | None = None
    """A number's variance at unit weight, if it is known."""

    def __getitem__(self, rows: Array | slice) -> Self:
        covariates = [basis[rows] for basis in self.covariates]
        return replace(self, z=self.z[rows], weight=self.weight[rows], covariates=covariates)


class Rule(Objective):
    """Each block of rows has its own network. Classes are fitted one against the rest, by
    logistic regression in which a share of the labels is flipped.

    Arrays are shaped (blocks, outputs, rows, ...). `f` holds the logits, or the fitted values.
    """

    def __init__(self, target: Target, u: Array, blocks: int = 1) -> None:
        self.classify, self.blocks = target.classify, blocks
        self.z, self.weight = self._split(target.z).mT, self._split(target.weight).mT
        self.covariates = self._split(np.hstack([np.ones((len(u), 1)), *target.covariates]))
        points = self._split(u)
        self.mean = points.mean(axis=1, keepdims=True)
        self.scale = points.std(axis=1, keepdims=True) + 1e-9
        layers = _radial_bases((points - self.mean) / self.scale)
        centres, precisions = (np.concatenate(part, axis=1) for part in zip(*layers, strict=True))
        # The log of each radial function is linear in (-v²/2, v), with these natural parameters.
        self.natural = np.concatenate([precisions, precisions * centres], axis=2)
        self.offset = -np.sum(precisions * centres**2, axis=2)[:, None] / 2
        # Each layer has a prior variance, as have the linear terms, the intercept and covariates.
        sizes = [layer.shape[1] for layer, _ in layers] + [u.shape[1], 1]
        sizes += [basis.shape[1] for basis in target.covariates]
        self.groups = np.repeat(np.arange(len(sizes)), sizes)
        self.variances = np.full(len(sizes), 4.0 if self.classify else 0.5)
        self.noise, self.learns_noise = target.noise or 1.0, not (target.noise or self.classify)
        self.coefficients = np.zeros((*self.z.shape[:2], len(self.groups)))
        self.flip_rate = 0.02
        self._set_inputs(u)
        self.iterate(4 if self.classify else 2)

    def iterate(self, iterations: int) -> Self:
        for _ in range(iterations):
            self._newton_step()
            self.update_hyperparameters()
        return self

    def fit(self, u: Array, log_jacobian: Array) -> float:
        if u is not self.u:
            self._set_inputs(u)
        return self._newton_step()

    @property
    def loss(self) -> float:
        return self._loss(self.f, self.coefficients)

    def log_evidence(self) -> float:
        """Return the log marginal likelihood, by Laplace's approximation."""
        # The covariance predates the last update of the hyperparameters.
        current = copy(self)
        loss = current._newton_step()
        log_occam = np.linalg.slogdet(current.covariance / self.variances[self.groups])[1] / 2
        return float(log_occam.mean() * self.blocks * self.z.shape[1] - loss)

    @property
    def clean_probabilities(self) -> Array:
        """Of the first block, before any label is flipped."""
        return np.asarray(expit(self.f[0]))

    @property
    def residuals(self) -> Array:
        """Of the first block, shaped (rows, outputs)."""
        fitted = self._with_flips(self.clean_probabilities) if self.classify else self.f[0]
        return (self.z[0] - fitted).T

    def update_hyperparameters(self) -> None:
        """Update the variances by MacKay's rule. Short blocks keep theirs, to stay smooth."""
        posterior = np.diagonal(self.covariance, axis1=2, axis2=3)
        outputs_per_covariance = self.z.shape[1] / posterior.shape[1]
        dof = np.sum(1 - posterior / self.variances[self.groups], axis=(0, 1)).clip(1e-9)
        dof *= outputs_per_covariance
        if self.classify:
            p = expit((2 * self.z - 1) * self.f)
            for _ in range(3):  # Expectation-maximisation
                flips = np.sum(self.weight * self.flip_rate * (1 - p) / self._with_flips(p))
                self.flip_rate = np.clip(flips / self.z.size, *FLIP_RATE_RANGE)
        if self.learns_noise:
            rss = np.sum(self.weight * (self.z - self.f) ** 2)
            rows = outputs_per_covariance * np.count_nonzero(self.weight)
            self.noise = max(rss / max(rows - dof.sum(), 1), MIN_NOISE)
        if self.blocks == 1:
            squares = np.bincount(self.groups, np.sum(self.coefficients**2, axis=(0, 1)))
            self.variances = (squares / np.bincount(self.groups, dof)).clip(*VARIANCE_RANGE)

    def derivatives(self, sensitivities: Array) -> tuple[Array, Array]:
        """Gauss-Newton, with the rule's coefficients profiled out (variable projection)."""
        blocks, chunks, count, d, _ = sensitivities.shape
        df_du = self._input_gradients()
        points = self._split(np.column_stack([self.u, np.ones(len(self.u))]))
        products = (df_du[..., None] * points[:, None, :, None]).reshape(*self.z.shape, -1)
        flat = sensitivities.reshape(blocks, 1, chunks, count, d * (d + 1))
        jacobian = chunked(products, chunks) @ flat.mT
        jacobian = jacobian.reshape(*self.z.shape[:2], chunks * jacobian.shape[3], count)
        jacobian = jacobian[:, :, : self.z.shape[2]]
        weighted = jacobian * self.information[..., None]
        cross = self.basis.mT[:, None] @ weighted
        absorbed = self.covariance @ cross
        dloss_df = self._loss_derivatives()[0]
        # Labels are noisiest on the boundary, which is where the motion shows (a sandwich ratio).
        leverage = np.vecdot(df_du, df_du)
        ratio = np.sum(leverage * dloss_df**2) / (np.sum(leverage * self.information) + 1e-300)
        self.dispersion = max(float(ratio), 1.0)
        # This would be zero if the coefficients had converged.
        rule_gradient = dloss_df @ self.basis + self.coefficients / self.variances[self.groups]
        gradient = np.vecmat(dloss_df, jacobian) - np.vecmat(rule_gradient, absorbed)
        hessian = jacobian.mT @ weighted - cross.mT @ absorbed
        return gradient.sum(axis=(0, 1)), hessian.sum(axis=(0, 1))

    def _split(self, values: Array) -> Array:
        return values.reshape(self.blocks, len(values) // self.blocks, -1)

    def _set_inputs(self, u: Array) -> None:
        v = (self._split(u) - self.mean) / self.scale
        radial = np.concatenate([-(v**2) / 2, v], axis=2) @ self.natural.mT
        radial += self.offset
        # The floor keeps subnormal numbers, which are slow, out of later products.
        np.exp(radial.clip(-40, out=radial), out=radial)
        self.u, self.v, self.basis = u, v, np.concatenate([radial, v, self.covariates], axis=2)
        self.f = self.coefficients @ self.basis.mT

    def _input_gradients(self) -> Array:
        """Return df/du, shaped (blocks, outputs, rows, columns)."""
        count, d = self.natural.shape[1], self.u.shape[1]
        radial, linear = self.coefficients[..., :count], self.coefficients[..., count : count + d]
        sums = self.basis[:, None, :, :count] @ (radial[..., None] * self.natural[:, None])
        df_dv = sums[..., d:] - sums[..., :d] * self.v[:, None] + linear[..., None, :]
        return df_dv / self.scale[:, None]

    def _with_flips(self, p: Array) -> Array:
        return self.flip_rate + (1 - 2 * self.flip_rate) * p

    def _loss(self, f: Array, coefficients: Array) -> float:
        """Return the negative log posterior, up to a constant."""
        if self.classify:
            losses = -np.log(self._with_flips(expit((2 * self.z - 1) * f)))
        else:
            losses = ((self.z - f) ** 2 / self.noise + np.log(self.noise)) / 2
        penalty = np.sum(coefficients**2 / self.variances[self.groups]) / 2
        return float(np.sum(self.weight * losses) + penalty)

    def _loss_derivatives(self) -> tuple[Array, Array]:
        """Return each row's gradient and Fisher information in f."""
        if not self.classify:
            return self.weight * (self.f - self.z) / self.noise, self.weight / self.noise
        clean = expit(self.f)
        p, dp_df = self._with_flips(clean), (1 - 2 * self.flip_rate) * clean * (1 - clean)
        factor = self.weight * dp_df / (p * (1 - p))
        return factor * (p - self.z), factor * dp_df

    def _newton_step(self) -> float:
        """Take one step of Fisher scoring with backtracking, and return the loss."""
        dloss_df, self.information = self._loss_derivatives()
        precision = 1 / self.variances[self.groups]
        scaled = self.basis[:, None] * np.sqrt(self.information)[..., None]
        self.covariance = _inverse(scaled.mT @ scaled + np.diag(precision))
        step = np.matvec(self.covariance, dloss_df @ self.basis + precision * self.coefficients)
        before, change = self.loss, step @ self.basis.mT
        for size in 0.5 ** np.arange(8):
            f, coefficients = self.f - size * change, self.coefficients - size * step
            if (loss := self._loss(f, coefficients)) <= before:
                self.f, self.coefficients = f, coefficients
                return loss
        return before


def _inverse(matrices: Array) -> Array:
    """Invert positive definite matrices by Cholesky, which is about twice as fast as LU."""
    inverses = np.empty_like(matrices)
    for index in np.ndindex(matrices.shape[:-2]):
        root, failed = dpotrf(matrices[index])
        if failed:  # Rounding has made it indefinite.
            inverses[index] = np.linalg.inv(matrices[index])
        else:
            inverse_root = dtrtri(root, overwrite_c=True)[0]
            inverses[index] = inverse_root @ inverse_root.T
    return inverses


def _radial_bases(v: Array) -> list[tuple[Array, Array]]:
    """Return layers of centres and precisions, each shaped (blocks, functions, columns): a coarse
    and a fine one in the first columns jointly and, with over two columns, one in each alone."""
    blocks, rows, d = v.shape
    joint = np.arange(min(d, priors.MAX_JOINT_COLUMNS))
    fine = min((14, 40, 56)[len(joint) - 1], rows // 6)
    wanted = [(joint, fine // 4 + 2), (joint, fine)]
    if d > 2:
        wanted += [(np.array([column]), min(6, rows // 6)) for column in range(d)]
    layers = []
    for columns, count in wanted:
        means = _k_means(np.ascontiguousarray(v[:, :: rows // 400 + 1, columns]), count)
        # A function's width is its distance from the two nearest centres.
        distances = np.sum((means[:, None] - means[:, :, None]) ** 2, axis=3)
        squared_widths = np.sort(distances, axis=2)[..., 1:3].mean(axis=2, keepdims=True)
        centres, precisions = np.zeros((2, blocks, count, d))
        centres[..., columns], precisions[..., columns] = means, 1 / squared_widths.clip(0.01)
        layers.append((centres, precisions))
    return layers


def _k_means(v: Array, count: int) -> Array:
    """Run Lloyd's algorithm in each block, from quantiles of the first column."""
    starts = v[..., 0].argsort(axis=1)[:, (2 * np.arange(count) + 1) * v.shape[1] // (2 * count)]
    centres = np.take_along_axis(v, starts[..., None], axis=1)
    for _ in range(4):
        sums, counts = _cluster_sums(v, centres)
        # An empty cluster stays where it is.
        centres = (sums + 0.01 * centres) / (counts + 0.01)
    return centres


@compiled
def _cluster_sums(v: Array, centres: Array) -> tuple[Array, Array]:
    """Return the sum and the number of the points that are nearest to each centre."""
    blocks, count, d = centres.shape
    sums, counts = np.zeros((blocks, count, d)), np.zeros((blocks, count, 1))
    for b in range(blocks):
        for i in range(v.shape[1]):
            nearest, shortest = 0, 0.0
            for k in range(count):
                distance = 0.0
                for j in range(d):
                    distance += (v[b, i, j] - centres[b, k, j]) ** 2
                if k == 0 or distance < shortest:
                    nearest, shortest = k, distance
            counts[b, nearest, 0] += 1
            for j in range(d):
                sums[b, nearest, j] += v[b, i, j]
    return sums, counts
