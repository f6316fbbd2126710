"""The affine flow dx/ds = G (x, 1), undone by the matrix exponential, and its derivatives."""

from dataclasses import dataclass

import numpy as np
lazy from scipy.linalg import expm

from forelearn.embeddings.flow.paths import Path
from forelearn.rows import Array

TAYLOR_TERMS = 8
MAX_LOG_GROWTH = 14.0


def inverse_flow(generator: Array, s: Array, x: Array) -> Array:
    """Return where each point was, `s` earlier along the flow. `generator` is (d, d + 1)."""
    G, linear = _homogeneous(generator), generator[:, :-1]
    if growth := np.abs(np.linalg.eigvals(linear).real).max():
        s = s.clip(-MAX_LOG_GROWTH / growth, MAX_LOG_GROWTH / growth)
    # Rows share the exponential at the nearest node, and a Taylor series covers the remainder.
    step = 0.5 / (np.linalg.norm(linear) + 1e-9)
    nodes, node = np.unique(np.round(s / step) * step, return_inverse=True)
    remainder, start = nodes[node] - s, np.vstack([x.T, np.ones(len(x))])
    u = start
    for order in range(TAYLOR_TERMS, 0, -1):
        u = start + G @ u * (remainder / order)
    return np.einsum("nij,jn->ni", expm(-nodes[:, None, None] * G)[node, :-1], u)


def sensitivities(generator: Array, s: Array, directions: Array) -> Array:
    """Return matrices M, shaped (rows, directions, d, d + 1), for which M (u, 1) is the change in
    u = `inverse_flow` as the generator moves in each direction.

    That Fréchet derivative is an integral along the flow, taken here by the trapezoidal rule.
    """
    G, s_max = _homogeneous(generator), np.abs(s).max() + 1e-12
    half = int(np.clip(6 * s_max * np.linalg.norm(generator[:, :-1]), 4, 256))
    # E holds exp(-s G) on a grid of s from -s_max to s_max, built by repeated squaring.
    E, step = expm(s_max * G)[None], expm(-s_max / half * G)
    while len(E) <= 2 * half:
        E, step = np.concatenate([E, E @ step]), step @ step
    E = E[: 2 * half + 1]
    integrand = E[:, None, :-1, :-1] @ directions @ E[::-1, None]
    integral = integrand.cumsum(axis=0) - integrand / 2
    nodes = np.arange(-half, half + 1)
    mean = (integral - integral[half]) / np.where(nodes, nodes, 1)[:, None, None, None]
    mean[half] = directions
    return mean[np.round(s / s_max * half).astype(int) + half] * -s[:, None, None, None]


def _homogeneous(generator: Array) -> Array:
    """Return the generator in homogeneous coordinates."""
    return np.vstack([generator, np.zeros(generator.shape[1])])


@dataclass
class Flow:
    """A generator on standardised columns, and the path along it."""

    generator: Array
    path: Path
    reference: float = 0.0
    """The progress at which nothing is undone."""
    shock: float = 0.0
    """In a draw from the posterior, the change of the random walk over the next span."""

    def progress(self, t: Array) -> Array:
        return self.path(t) - self.reference + self.shock * np.sqrt(np.maximum(t - 0.5, 0))

    def undo(self, x: Array, t: Array, mean: Array | float = 0.0) -> Array:
        """A missing value is imputed from the aligned `mean`, moved to the row's time."""
        s = self.progress(t)
        if (incomplete := np.isnan(x).any(axis=1)).any():
            x, partial = x.copy(), x[incomplete]
            means = np.broadcast_to(mean, partial.shape)
            imputed = inverse_flow(self.generator, -s[incomplete], means)
            x[incomplete] = np.where(np.isnan(partial), imputed, partial)
        return inverse_flow(self.generator, s, x)
