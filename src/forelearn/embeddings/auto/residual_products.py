"""The products of the residuals with each g(x), from which the test statistics are made."""

from itertools import pairwise

import numpy as np
from scipy.fft import rfft

from forelearn.compiled import compiled
from forelearn.embeddings.auto.basis import CLIP, CONSTANT, HINGE, LINEAR, PRODUCT
from forelearn.rows import Array

MAX_CONTRASTS = 6
FFT_BATCH = 8


class ResidualProducts:
    """The series g_j(x) r_k, whose mean is the score of a coefficient on g_j.

    A label flip leaves the mean of the residuals r at zero, and shows only in these. Both factors
    are whitened, and the tests are Bonferroni-corrected within each kind of g.
    """

    def __init__(self, g: Array, kinds: Array, residuals: Array) -> None:
        rows = len(g)
        self.classify = residuals.shape[1] > 1
        self.kinds, self.g = kinds[kinds != HINGE], g[:, kinds != HINGE]
        self.g -= np.where(self.kinds == CONSTANT, 0, self.g.mean(axis=0))
        linear = self.g[:, self.kinds == LINEAR]
        variances, axes = np.linalg.eigh(linear.T @ linear / rows)
        ridge = 0.05 + 4 * linear.shape[1] / rows
        self.g[:, self.kinds == LINEAR] = linear @ (axes / np.sqrt(variances + ridge)) @ axes.T
        U, singular, _ = np.linalg.svd(residuals - residuals.mean(axis=0), full_matrices=False)
        contrasts = U[:, singular > 1e-6 * singular[0]][:, :MAX_CONTRASTS]
        contrasts = (contrasts * np.sqrt(rows)).clip(-CLIP, CLIP)
        self.r = contrasts - contrasts.mean(axis=0)
        self.variance = (self.g**2).T @ self.r**2 + 1e-9
        self.family_size = np.bincount(self.kinds)[self.kinds, None] * self.r.shape[1]

    def periodogram_evidence(self, time_bin: Array, size: int) -> Array:
        """Return -log p against white noise at each frequency of an FFT of `size` time bins."""
        largest, pooled = np.zeros((2, size // 2 + 1))
        columns, contrasts = np.indices(self.variance.shape).reshape(2, -1)
        penalties, pools = np.log(self.family_size[columns, 0]), self.kinds[columns] != PRODUCT
        occupied, first_rows = np.unique(time_bin, return_index=True)
        binned = np.zeros((min(FFT_BATCH, len(columns)), size), np.float32)
        for start in range(0, len(columns), FFT_BATCH):
            batch = slice(start, start + FFT_BATCH)
            j, k = columns[batch], contrasts[batch]
            series = self.g.T[j] * self.r.T[k]
            series = (series - series.mean(axis=1)[:, None]) / np.sqrt(self.variance[j, k, None])
            for values, sums in zip(series, binned, strict=False):
                sums[occupied] = np.add.reduceat(values, first_rows)
            transforms = rfft(binned[: len(series)])
            _accumulate_power(transforms, penalties[batch], pools[batch], largest, pooled)
        # A rule that is spread over many columns shows only in their sum (Chernoff's bound).
        mean = np.maximum(pooled / pools.sum(), 1)
        return np.maximum(largest, pools.sum() * (mean - 1 - np.log(mean)))

    def trend_evidence(self, time: Array) -> float:
        """Return -log p against white noise for a coefficient that is linear in time."""
        weighted = self.r * (time - time.mean())[:, None]
        power = (self.g.T @ weighted) ** 2 / (2 * (self.g**2).T @ weighted**2 + 1e-9)
        return float(np.max((power - np.log(self.family_size))[self.kinds != PRODUCT]))

    def combined(self, template: Array, block: Array) -> Array:
        """Return the products' linear combinations in phase and in quadrature with `template`.

        `block` numbers runs of rows. The weights are cross-fitted: each block takes them from the
        other blocks, so that noise cannot select itself.
        """
        template = template / np.sqrt(np.mean(np.abs(template) ** 2))
        weighted = self.r * (template - template.mean()).astype(complex)[:, None]
        bounds = [0, *(np.flatnonzero(np.diff(block)) + 1), len(block)]
        blocks = [slice(*ends) for ends in pairwise(bounds)]
        block_scores = np.array([_matmul(self.g[rows].T, weighted[rows]) for rows in blocks])
        scores = block_scores.sum(axis=0)
        power = np.abs(scores) ** 2 / self.variance
        # Roughly the posterior probability that a product follows the template. If most linear
        # terms do, the rule is dense, and James-Stein shrinkage keeps more.
        shrinkage = 1 / (1 + self.family_size * np.exp(2 - power))
        if (linear := self.kinds == LINEAR).any():
            dense = 1 - 1.5 / np.median(power[linear] + 1e-9)
            shrinkage[linear] = np.maximum(shrinkage[linear], dense)
        rotation = np.exp(-0.5j * np.angle(np.sum(shrinkage * scores**2 / self.variance)))
        weights = shrinkage * rotation * (scores - block_scores) / self.variance
        norms = np.sqrt(np.sum(np.abs(weights) ** 2 * self.variance, axis=(1, 2), keepdims=True))
        weights /= norms + 1e-300
        effect = np.vstack([_matmul(self.g[rows], weights[b]) for b, rows in enumerate(blocks)])
        # Keep little but the effect's sign. Its size would add noise that looks like change.
        size = np.linalg.norm(effect, axis=1, keepdims=True)
        effect /= np.hypot(size, 0.3 * size.mean()) + 1e-300
        signal = np.sum(effect * self.r, axis=1)
        return np.column_stack([signal.real, signal.imag])


def _matmul(real: Array, complex_: Array) -> Array:
    """Multiply without copying the real matrix into a complex one."""
    return (real @ np.ascontiguousarray(complex_).view(float)).view(complex)


@compiled
def _accumulate_power(
    transforms: Array, penalties: Array, pools: Array, largest: Array, pooled: Array
) -> None:
    """Update the `largest` penalised power, and the `pooled` sum of the series that `pools`."""
    for k in range(len(transforms)):
        for i in range(len(largest)):
            power = transforms[k, i].real ** 2 + transforms[k, i].imag ** 2
            largest[i] = max(largest[i], power - penalties[k])
            if pools[k]:
                pooled[i] += power
