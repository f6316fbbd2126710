"""Gradient boosting of oblivious trees, judged on held-out stretches of time."""

from collections.abc import Callable

import numpy as np

from forelearn.compiled import compiled
from forelearn.rows import Array
from forelearn.terms import priors

Tree = tuple[Array, Array, Array]
"""Each depth's column and threshold, and the leaves."""
Derivatives = Callable[[Array], tuple[Array, Array]]
"""From f to the gradient and the curvature of the log-likelihood."""


def stretches_of(rows: int) -> Array:
    return np.arange(rows) * priors.STRETCHES // rows


def clearly_helps(gain: Array) -> bool:
    """Say whether the gains add up to more than their standard error."""
    return bool(gain.sum() > np.sqrt(len(gain)) * gain.std())


def boost(inputs: Array, f: Array, derivatives: Derivatives, seed: int) -> tuple[list[Tree], Array]:
    """Return trees that add to `f`, or none, and their out-of-fold effect.

    Each fold has its own trees, which are averaged. All stop when held-out rows stop improving.
    """
    rng, (rows, outputs) = np.random.default_rng(seed), f.shape
    # Each class may need boundaries of its own. A bin's number is one byte.
    edges = [_edges(each, min(priors.BINS * outputs, 256)) for each in inputs]
    sizes = np.array([len(each) + 1 for each in edges])
    if not len(varying := np.flatnonzero(sizes > 1)):
        return [], 0 * f
    bins = np.array([np.searchsorted(*pair) for pair in zip(edges, inputs, strict=True)], np.uint8)
    tried = min(int(np.ceil(priors.COLUMN_SHARE * len(varying))), priors.MOST_CURVES + priors.DEPTH)
    held_out = stretches_of(rows) % priors.FOLDS, np.arange(rows)
    seen = held_out[0] != np.arange(priors.FOLDS)[:, None]
    seen_rows = [np.flatnonzero(each) for each in seen]
    fits = np.repeat(f[None], priors.FOLDS, axis=0)
    gradient, curvature = derivatives(fits)
    # The penalty counts typical rows, whatever the likelihood's scale.
    penalty = priors.PENALTY * curvature.mean()
    leaf_penalty = penalty * np.sqrt(outputs)  # The more classes, the fewer rows show each.
    trees, gain, now = [], np.zeros(rows), f
    best_gain, best_round, best = gain, 0, f
    for done in range(1, priors.MOST_TREES + 1):
        before, slope = now, gradient[held_out]
        # With many outputs, a few random sums of the gradients choose the splits (SketchBoost).
        sketch = rng.normal(size=(outputs, priors.SKETCH)) if outputs > priors.SKETCH else None
        for k, (g, h) in enumerate(zip(gradient, curvature, strict=True)):
            sketched = g if sketch is None else g @ sketch
            choices = varying[rng.random((priors.DEPTH, len(varying))).argsort()[:, :tried]]
            mean = np.einsum("io->i", h) / outputs
            columns, cuts, leaf = _grow(bins, sizes, seen_rows[k], sketched, mean, choices, penalty)
            leaves = _leaves(leaf, seen[k], g, h, leaf_penalty, priors.RATE, priors.DEPTH, fits[k])
            thresholds = np.array([edges[c][cut] for c, cut in zip(columns, cuts, strict=True)])
            trees.append((columns, thresholds, leaves / priors.FOLDS))
        (gradient, curvature), now = derivatives(fits), fits[held_out]
        # The trapezoid rule gives each row's gain in log-likelihood from the gradients alone.
        gain = gain + np.einsum("io,io->i", slope + gradient[held_out], now - before) / 2
        if gain.sum() > best_gain.sum() + priors.LEAST_GAIN * rows * (done - best_round):
            best_gain, best_round, best = gain, done, now
        if done > best_round + min(priors.PATIENCE, 4 + done // 2):
            break
    return (
        (trees[: best_round * priors.FOLDS], best - f) if clearly_helps(best_gain) else ([], 0 * f)
    )


def _edges(values: Array, bins: int) -> Array:
    """Return thresholds between the values, so that rounding moves no row across one."""
    distinct, counts = np.unique(values, return_counts=True)
    below = np.arange(len(distinct) - 1)
    if len(distinct) > bins:
        levels = np.linspace(0, len(values), bins + 1)[1:-1]
        below = np.unique(np.searchsorted(counts.cumsum(), levels).clip(max=len(distinct) - 2))
    return distinct[below] / 2 + distinct[below + 1] / 2


@compiled
def _grow(
    bins: Array, sizes: Array, rows: Array, g: Array, h: Array, choices: Array, penalty: float
) -> tuple[Array, Array, Array]:
    """Return each depth's column and cut, and every row's leaf."""
    depth, m = len(choices), g.shape[1]
    columns, cuts = np.zeros(depth, np.int64), np.zeros(depth, np.int64)
    leaf = np.zeros(bins.shape[1], np.uint8)
    g, h = g[rows].T.copy(), h[rows]
    for level in range(depth):
        nodes, best, node = 1 << level, -1.0, leaf[rows]
        for column in choices[level]:
            size, values = sizes[column], bins[column]
            sums = np.zeros((m + 1, size * nodes))
            H, G = sums[m], sums[0]
            for i in range(len(rows)):
                cell = np.uint64(values[np.uint64(rows[i])]) * np.uint64(nodes) + node[i]
                H[cell] += h[i]
                G[cell] += g[0, i]
                for c in range(1, m):
                    sums[c, cell] += g[c, i]
            for c in range(m + 1):
                for cell in range(nodes, size * nodes):
                    sums[c, cell] += sums[c, cell - nodes]
            last = (size - 1) * nodes
            for cut in range(size - 1):
                score, at = 0.0, cut * nodes
                for c in range(m):
                    G = sums[c]
                    for k in range(nodes):
                        left, right = G[at + k], G[last + k] - G[at + k]
                        score += left**2 / (H[at + k] + penalty)
                        score += right**2 / (H[last + k] - H[at + k] + penalty)
                if score > best:
                    best, columns[level], cuts[level] = score, column, cut
        values, cut = bins[columns[level]], cuts[level]
        for i in range(len(leaf)):
            leaf[i] = 2 * leaf[i] + (values[i] > cut)
    return columns, cuts, leaf


@compiled
def _leaves(
    leaf: Array, seen: Array, g: Array, h: Array, penalty: float, rate: float, depth: int, f: Array
) -> Array:
    """Return a shrunken Newton step for each leaf, and add it to `f`."""
    G, H = np.zeros((1 << depth, g.shape[1])), np.zeros((1 << depth, g.shape[1]))
    for i in range(len(leaf)):
        if seen[i]:
            for c in range(g.shape[1]):
                G[leaf[i], c] += g[i, c]
                H[leaf[i], c] += h[i, c]
    values = rate * np.minimum(np.maximum(G / (H + penalty), -4), 4)
    for i in range(len(leaf)):
        for c in range(g.shape[1]):
            f[i, c] += values[leaf[i], c]
    return values
