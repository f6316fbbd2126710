"""The series in which change shows: the residual and its products with each g(x)."""

import numpy as np

from forelearn.embeddings.auto.basis import CLIP, CONSTANT, HINGE, LINEAR, PRODUCT
from forelearn.rows import Array

MOST_CONTRASTS = 6


class Probes:
    """The series g_j(x) r_k. A label flip leaves the residual r flat and shows only in these."""

    def __init__(self, g: Array, kinds: Array, residual: Array) -> None:
        self.classify = residual.shape[1] > 1
        self.kinds = kinds[kinds != HINGE]
        self.g = g[:, kinds != HINGE] - g[:, kinds != HINGE].mean(axis=0) * (self.kinds != CONSTANT)
        linear = self.g[:, self.kinds == LINEAR]
        variance, axes = np.linalg.eigh(linear.T @ linear / len(g))
        ridge = 0.05 + 4 * linear.shape[1] / len(g)
        self.g[:, self.kinds == LINEAR] = linear @ (axes / np.sqrt(variance + ridge)) @ axes.T
        left, size, _ = np.linalg.svd(residual - residual.mean(axis=0), full_matrices=False)
        contrasts = left[:, size > 1e-6 * size[0]][:, :MOST_CONTRASTS] * np.sqrt(len(g))
        self.r = contrasts.clip(-CLIP, CLIP) - contrasts.clip(-CLIP, CLIP).mean(axis=0)
        self.energy = (self.g**2).T @ self.r**2 + 1e-9
        self.family_size = np.bincount(self.kinds)[self.kinds, None] * self.r.shape[1]

    def evidence(self, cell: Array, size: int) -> Array:
        """Return -log p against white noise at each frequency of an FFT of `size` cells."""
        from scipy.fft import rfft

        strongest, pooled = np.zeros(size // 2 + 1), np.zeros(size // 2 + 1)
        for j, k in np.ndindex(self.energy.shape):
            series = self.g[:, j] * self.r[:, k]
            binned = np.bincount(cell, (series - series.mean()) / np.sqrt(self.energy[j, k]))
            power = np.abs(rfft(binned.astype(np.float32), size)) ** 2
            np.maximum(strongest, power - np.log(self.family_size[j, 0]), out=strongest)
            if self.kinds[j] != PRODUCT:
                pooled += power
        # A rule that is spread over many columns shows only in their sum (Chernoff's bound).
        count = np.sum(self.kinds != PRODUCT) * self.r.shape[1]
        mean = np.maximum(pooled / count, 1)
        return np.maximum(strongest, count * (mean - 1 - np.log(mean)))

    def signal(self, wave: Array, block: Array) -> Array:
        """Blend the probes that follow `wave` into one series in phase with it and one not.

        Each block of rows takes its blend from the other blocks, so noise cannot vote for itself.
        """
        wave = wave / np.sqrt(np.mean(np.abs(wave) ** 2))
        wave = wave - wave.mean()
        rows = [np.flatnonzero(block == each) for each in np.unique(block)]
        parts = np.array([self._follow(wave, each) for each in rows])
        total = parts.sum(axis=0)
        power = np.abs(total) ** 2 / self.energy
        trust = 1 / (1 + self.family_size * np.exp(2 - power))
        linear = self.kinds == LINEAR
        if linear.any():
            trust[linear] = np.maximum(trust[linear], 1 - 1.5 / np.median(power[linear] + 1e-9))
        turn = np.exp(-0.5j * np.angle(np.sum(trust * total**2 / self.energy)))
        effect = np.zeros(self.r.shape, dtype=complex)
        for each, part in zip(rows, parts, strict=True):
            blend = trust * turn * (total - part) / self.energy
            blend /= np.sqrt(np.sum(np.abs(blend) ** 2 * self.energy)) + 1e-300
            effect[each] = self.g[each] @ blend.real + 1j * (self.g[each] @ blend.imag)
        # Mostly the effect's sign is kept. Its size would add noise that looks like change.
        size = np.linalg.norm(effect, axis=1, keepdims=True)
        effect /= np.hypot(size, 0.3 * size.mean()) + 1e-300
        signal = np.sum(effect * self.r, axis=1)
        return np.column_stack([signal.real, signal.imag])

    def _follow(self, wave: Array, rows: Array) -> Array:
        g, weighted = self.g[rows].T, self.r[rows] * wave[rows, None]
        return g @ weighted.real + 1j * (g @ weighted.imag)

    def trend_evidence(self, time: Array) -> float:
        """Return -log p against white noise for a coefficient that changes in step with time."""
        weighted = self.r * (time - time.mean())[:, None]
        power = (self.g.T @ weighted) ** 2 / (2 * (self.g**2).T @ weighted**2 + 1e-9)
        return float(np.max((power - np.log(self.family_size))[self.kinds != PRODUCT]))
