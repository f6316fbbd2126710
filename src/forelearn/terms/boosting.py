"""Gradient boosting on what the lasting components leave, judged on held-out stretches of time."""

from collections.abc import Callable

import numpy as np

from forelearn.compiled import compiled
from forelearn.rows import Array
from forelearn.terms import priors

Grown = tuple[Array, Array, Array]
"""The columns, thresholds and leaves of some trees."""
Derivatives = Callable[[Array], tuple[Array, Array]]
"""From f to the gradient and the curvature of the log-likelihood."""


def folds_of(rows: int) -> Array:
    return np.arange(rows) * priors.STRETCHES // rows % priors.FOLDS


def clearly_helps(gain: Array) -> bool:
    return bool(gain.sum() > priors.SURE_GAIN * np.sqrt(len(gain)) * gain.std())


def long_differences(values: Array) -> Array:
    """Return the rows less the mean of a stretch that ended a while before."""
    lag = max(len(values) // priors.STRETCHES, 1)
    sums = np.vstack([0 * values[0], values.cumsum(axis=0)])
    later = values[priors.LAGS * lag :]
    return later - (sums[lag:] - sums[:-lag])[: len(later)] / lag


def ridge_step(X: Array, residual: Array, weight: Array) -> tuple[Array, float]:
    """Return ridge coefficients, or zeros unless they clearly help, and the held-out loss."""
    fold, root = folds_of(len(X)), np.sqrt(weight / weight.sum())
    X, residual = X * root[:, None], residual * root
    parts = [fold == each for each in range(priors.FOLDS)]
    grams = np.array([X[rows].T @ X[rows] for rows in parts])
    moments = np.array([residual[rows] @ X[rows] for rows in parts])
    best, loss = np.zeros(X.shape[1]), residual**2
    for penalty in priors.PENALTIES:
        gram = grams.sum(axis=0) - grams + penalty * np.eye(X.shape[1])
        each = np.linalg.solve(gram, (moments.sum(axis=0) - moments)[..., None])[..., 0]
        new = (residual - np.einsum("ic,ic->i", X, each[fold])) ** 2
        by_stretch = np.bincount(np.arange(len(X)) * priors.STRETCHES // len(X), loss - new)
        if clearly_helps(by_stretch):
            best, loss = each.mean(axis=0), new
    return best, float(loss.sum())


def boost(
    inputs: Array, allowed: Array, f: Array, derivatives: Derivatives, seed: int
) -> tuple[Grown | None, Array]:
    """Return the columns, thresholds and leaves of trees, and their out-of-fold effect.

    Each fold has its own trees, which are averaged. All stop when held-out rows stop improving.
    """
    rng, (rows, outputs), fold = np.random.default_rng(seed), f.shape, folds_of(len(f))
    varying = allowed[np.ptp(inputs[allowed], axis=1) > 0]
    if not len(varying):
        return None, np.zeros(f.shape)
    edges = [_edges(each) for each in inputs]
    bins = np.array([np.searchsorted(*pair) for pair in zip(edges, inputs, strict=True)], np.uint8)
    sizes = np.array([len(each) + 1 for each in edges])
    fits, every = np.repeat(f[None], priors.FOLDS, axis=0), np.arange(rows)
    gradient, curvature = derivatives(fits)
    # The penalty counts typical rows, whatever the likelihood's scale.
    penalty = priors.L2 * curvature.mean()
    tried = min(int(np.ceil(priors.COLUMN_SHARE * len(varying))), priors.MOST_TRIED)
    used = np.ones(len(inputs))
    trees, gain, best = [], np.zeros(rows), (0.0, 0, f, np.zeros(rows))
    for done in range(1, priors.MOST_TREES + 1):
        before, slope = fits[fold, every], gradient[fold, every]
        # With many outputs, a few random sums of the gradients choose the splits (SketchBoost).
        sketch = rng.normal(size=(outputs, priors.SKETCH)) if outputs > priors.SKETCH else None
        sampled = rng.random(rows) < priors.ROW_SHARE
        choices = varying[
            (
                rng.exponential(size=(priors.FOLDS, priors.DEPTH, len(varying))) / used[varying]
            ).argsort()[..., :tried]
        ]
        for k in range(priors.FOLDS):
            g, h, seen = gradient[k], curvature[k], fold != k
            columns, cuts, leaf = _grow(
                bins,
                sizes,
                np.flatnonzero(sampled & seen),
                g if sketch is None else g @ sketch,
                h.mean(axis=1) if outputs > 1 else h[:, 0],
                choices[k],
                penalty,
            )
            used[columns] += priors.ADAPT
            trees.append(
                (
                    columns,
                    cuts,
                    _leaves(leaf, seen, g, h, penalty, priors.RATE, priors.DEPTH, fits[k]),
                )
            )
        gradient, curvature = derivatives(fits)
        after = fits[fold, every]
        gain += np.sum((slope + gradient[fold, every]) / 2 * (after - before), axis=1)
        if gain.sum() > best[0] + priors.LEAST_GAIN * rows * (done - best[1]):
            best = gain.sum(), done, after, gain.copy()
        if done > best[1] + min(priors.PATIENCE, 4 + done // 2):
            break
    _, kept, after, gain = best
    if not clearly_helps(gain):
        return None, np.zeros(f.shape)
    columns, cuts, leaves = map(np.array, zip(*trees[: kept * priors.FOLDS], strict=True))
    flat = np.concatenate([np.append(each, np.inf) for each in edges]).astype(np.float32)
    thresholds = flat[(np.cumsum(sizes) - sizes)[columns] + cuts]
    return (columns, thresholds, (leaves / priors.FOLDS).astype(np.float32)), after - f


def blend(first: Grown | None, second: Grown, share: float) -> Grown:
    """Return the trees of a weighted average, in which the second has this share."""
    parts = [
        (*each[:2], weight * each[2])
        for each, weight in ((first, 1 - share), (second, share))
        if each and weight
    ]
    columns, thresholds, leaves = map(np.concatenate, zip(*parts, strict=True))
    return columns, thresholds, leaves


def _edges(values: Array) -> Array:
    """Return thresholds between the values, so that rounding moves no row across one."""
    distinct, counts = np.unique(values, return_counts=True)
    below = np.arange(len(distinct) - 1)
    if len(distinct) > priors.BINS:
        levels = np.linspace(0, len(values), priors.BINS + 1)[1:-1]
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
                        score += G[at + k] ** 2 / (H[at + k] + penalty)
                        score += (G[last + k] - G[at + k]) ** 2 / (
                            H[last + k] - H[at + k] + penalty
                        )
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
