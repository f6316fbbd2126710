"""The class-conditional densities of the inputs, whose motion shows even far from a boundary."""

import numpy as np
lazy from sklearn.mixture import GaussianMixture

from forelearn.embeddings.flow.gauss_newton import Objective, chunked
from forelearn.embeddings.flow.motions import Mixture
from forelearn.embeddings.flow.priors import STUDENT_DOF
from forelearn.embeddings.flow.screening import Spectrum, cosines
from forelearn.rows import Array

PRIOR_SCATTER = 1e-3
MIXTURE_SIZES, MIXTURE_DOF = (1, 3, 6), 20.0


class ClassDensities(Objective):
    """A multivariate Student's t distribution for each group in each block of rows.

    Arrays are shaped (blocks, groups, rows, ...).
    """

    dispersion = 1.3
    """Real classes have lighter tails, and then the estimates vary more than the model says."""

    def __init__(self, members: Array, u: Array, blocks: int) -> None:
        """`members` is one-hot, with a column for each group."""
        self.members = members.reshape(blocks, -1, members.shape[1]).mT[..., None].astype(float)
        self.weight = self.members
        for _ in range(3):
            self.fit(u, np.zeros(1))

    def fit(self, u: Array, log_jacobian: Array) -> float:
        self.u, d = u, u.shape[1]
        points = u.reshape(len(self.members), 1, -1, d)
        for _ in range(2):  # Expectation-maximisation, from the last fit's weights
            total = self.weight.sum(axis=2, keepdims=True)
            self.mean = self.weight.mT @ points / total.clip(1e-9)
            centred = points - self.mean
            scatter = centred.mT @ (self.weight * centred) + PRIOR_SCATTER * np.eye(d)
            self.cholesky = np.linalg.cholesky(scatter / (total + 1))
            self.whitening = np.linalg.inv(self.cholesky)
            self.z = centred @ self.whitening.mT
            mahalanobis = np.einsum("...i,...i", self.z, self.z)[..., None]
            self.weight = self.members * ((STUDENT_DOF + d) / (STUDENT_DOF + mahalanobis))
        log_det = np.log(np.diagonal(self.cholesky, axis1=2, axis2=3)).sum(axis=2)[..., None, None]
        losses = log_det + (STUDENT_DOF + d) / 2 * np.log1p(mahalanobis / STUDENT_DOF)
        self._loss = float(np.vdot(self.members, losses) - log_jacobian.sum())
        return self._loss

    @property
    def loss(self) -> float:
        return self._loss

    def derivatives(self, sensitivities: Array) -> tuple[Array, Array]:
        """Fisher scoring. In whitened coordinates, a parameter shifts and strains a density."""
        blocks, chunks, count, d, _ = sensitivities.shape
        size = d * (d + 1)
        # The Kronecker products in `maps` take a sensitivity to its strain and its shift.
        unwhitening = np.zeros((*self.cholesky.shape[:2], d + 1, d + 1))
        unwhitening[..., :d, :] = np.concatenate([self.cholesky, self.mean.mT], axis=3)
        unwhitening[..., d, d] = 1
        maps = np.einsum("bgia,bgcj->bgacij", self.whitening, unwhitening)
        maps[..., :d] = (maps[..., :d] + maps[..., :d].mT) / np.sqrt(2)
        effects = sensitivities.reshape(blocks, 1, -1, size) @ maps.reshape(blocks, -1, size, size)
        effects = effects.reshape(*maps.shape[:2], chunks, count * size)

        # Each density's own mean and scatter absorb the average effect.
        rows = chunked(self.members, chunks).sum(axis=3)
        effects -= rows.mT @ effects / rows.sum(axis=2, keepdims=True).clip(1)
        effects = effects.reshape(*effects.shape[:3], count, size)
        extended = np.concatenate([self.z, np.sqrt(2) * self.members], axis=3)
        moments = chunked(self.weight * self.z, chunks).mT @ chunked(extended, chunks)
        residuals = (moments - rows[..., None] * np.eye(d, d + 1)) / np.sqrt(2)
        gradient = np.matvec(effects, residuals.reshape(*rows.shape[:3], size)).sum(axis=(0, 1, 2))
        effects *= np.sqrt(rows[..., None])
        flat = np.moveaxis(effects, 3, 0).reshape(count, rows.size * size)
        return gradient, flat @ flat.T * (STUDENT_DOF + d) / (STUDENT_DOF + d + 2)


def density_change(u: Array, members: Array, t: Array) -> Spectrum:
    """Test whether any group's location, scale or correlation changes with time."""
    first, second = np.triu_indices(u.shape[1], 1)
    terms = np.zeros((*members.shape, 2 * u.shape[1] + len(first)), np.float32)
    for group, rows in enumerate(members.T):
        location, scale = cosines(u[rows], degree=2).transpose(2, 0, 1)
        products = location[:, first] * location[:, second]
        terms[rows, group] = np.hstack([location, scale, products - products.mean(axis=0)])
    return Spectrum.of_rows(terms.reshape(len(u), -1, 1), t)


def fit_mixture(u: Array, share: float) -> Mixture:
    """Choose the number of Gaussian components by BIC. The weights add up to the `share`."""
    best, lowest = None, np.inf
    for size in MIXTURE_SIZES:
        if best and len(np.unique(u, axis=0)) < 10 * size * u.shape[1]:
            break
        mixture = GaussianMixture(size, tol=0.02, init_params="k-means++", random_state=0)
        if (bic := mixture.fit(u).bic(u)) > lowest:
            break
        best, lowest = mixture, bic
    assert best
    return Mixture(share * best.weights_, best.means_, best.precisions_cholesky_, MIXTURE_DOF)
