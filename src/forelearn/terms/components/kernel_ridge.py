"""Hundreds of columns that move together, as an image's or a spectrum's do.

No few of them are informative, so a kernel ridge regression's predictions become a basis.
"""

from dataclasses import dataclass

import numpy as np

from forelearn.embeddings.auto.pattern import Pattern
from forelearn.embeddings.auto.ticks import Ticks
from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.components.base import Basis
from forelearn.terms.timeline import Points


@dataclass
class KernelRidge(Basis):
    """A Gaussian kernel on the principal axes, times one on the phases of the cycles found."""

    centre: Array
    axes: Array
    ticks: Ticks | None
    pattern: Pattern
    phase_floor: float
    anchors: Array
    phases: Array
    dual_coefficients: Array
    leave_one_out: Array
    """Each anchor's prediction without its own row, for use in training."""

    def locate(self, points: Points) -> tuple[Array, Array]:
        time = self.ticks.count(points.t) if self.ticks else points.t
        return np.nan_to_num(points.X - self.centre) @ self.axes, self.pattern.shapes(time)

    def kernel(self, projected: Array, phases: Array) -> Array:
        in_phase = np.exp(-2 * _squared_distances(phases, self.phases))
        near = np.exp(-_squared_distances(projected, self.anchors))
        return near * (self.phase_floor + (1 - self.phase_floor) * in_phase)

    def __call__(self, points: Points) -> Array:
        predictions = np.zeros((len(points), self.leave_one_out.shape[1]))
        for rows in np.array_split(np.arange(len(points)), len(points) // 2000 + 1):
            kernel = self.kernel(*self.locate(points[rows]))
            own = (kernel.max(axis=1) > 1 - 1e-9) & (points.t[rows] <= points.timeline.end)
            predictions[rows] = kernel @ self.dual_coefficients
            predictions[rows[own]] = self.leave_one_out[kernel[own].argmax(axis=1)]
        return predictions


def kernel_ridge(
    points: Points, z: Array, ticks: Ticks | None, pattern: Pattern
) -> KernelRidge | None:
    """Fit the columns of `z`, if a few principal axes hold most of the features' variance."""
    from sklearn.utils.extmath import randomized_svd

    if points.X.shape[1] <= priors.MAX_LINEAR or len(points) < 4 * priors.PRINCIPAL_AXES:
        return None
    rows = np.linspace(0, len(points) - 1, min(len(points), priors.MAX_ANCHORS)).astype(int)
    X, z = points.X[rows].astype(float), z[rows] - z.mean(axis=0)
    centre = np.nansum(X, axis=0) / np.maximum(np.sum(~np.isnan(X), axis=0), 1)
    centred = np.nan_to_num(X - centre)
    ranges = np.where(centred.any(axis=0), np.ptp(centred, axis=0), np.inf)
    _, sizes, axes = randomized_svd(centred / ranges, priors.PRINCIPAL_AXES, random_state=0)
    if sizes @ sizes <= priors.MIN_EXPLAINED * np.sum((centred / ranges) ** 2):
        return None
    fit = KernelRidge(centre, (axes / ranges).T, ticks, pattern, priors.PHASE_FLOOR, z, z, z, z)
    fit.anchors, fit.phases = fit.locate(points[rows])
    gram = fit.kernel(fit.anchors, fit.phases)
    inverse = np.linalg.inv(gram + priors.KERNEL_PENALTY * np.eye(len(rows)))
    fit.dual_coefficients = inverse @ z
    fit.leave_one_out = z - fit.dual_coefficients / np.diag(inverse)[:, None]
    return fit


def _squared_distances(rows: Array, anchors: Array) -> Array:
    """In units of the anchors' own variance."""
    squares = np.sum(rows**2, axis=1)[:, None] + np.sum(anchors**2, axis=1) - 2 * rows @ anchors.T
    return squares / (anchors.var(axis=0).sum() or 1)
