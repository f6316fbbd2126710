"""Gradient boosting of oblivious trees, stopped early by blocked cross-validation."""

from collections.abc import Callable

import numpy as np

from forelearn.compiled import compiled
from forelearn.rows import Array
from forelearn.terms import priors

TIE = 1e-12
"""Gains this close are equal but for rounding, and the first wins."""
Tree = tuple[Array, Array, Array]
"""Each depth's column and threshold, and the leaves."""
Derivatives = Callable[[Array], tuple[Array, Array]]
"""From f to the log-likelihood's gradient and the diagonal of its negative Hessian."""


def time_blocks(rows: int) -> Array:
    return np.arange(rows) * priors.TIME_BLOCKS // rows


def exceeds_standard_error(gain: Array) -> bool:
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
    tried = min(
        int(np.ceil(priors.COLUMN_SAMPLE * len(varying))), priors.MAX_SPLINES + priors.DEPTH
    )
    held_out = time_blocks(rows) % priors.FOLDS, np.arange(rows)
    training = [np.flatnonzero(held_out[0] != k).astype(np.uint64) for k in range(priors.FOLDS)]
    training_bins = [bins.take(each.astype(int), axis=1) for each in training]
    fits = np.repeat(f[None], priors.FOLDS, axis=0)
    gradient, hessian = derivatives(fits)
    # The penalty is in units of the mean Hessian, whatever the likelihood's scale.
    penalty = priors.L2_PENALTY * hessian.mean()
    leaf_penalty = penalty * np.sqrt(outputs)  # The more classes, the fewer rows show each.
    trees, gain, out_of_fold = [], np.zeros(rows), f
    best_gain, best_round, best = gain, 0, f
    for done in range(1, priors.MAX_TREES + 1):
        before, gradient_before = out_of_fold, gradient[held_out]
        # With many outputs, a few random sums of the gradients choose the splits (SketchBoost).
        sketch = rng.normal(size=(outputs, priors.SKETCH)) if outputs > priors.SKETCH else None
        for k, (g, h) in enumerate(zip(gradient, hessian, strict=True)):
            sketched = g if sketch is None else g @ sketch
            choices = varying[rng.random((priors.DEPTH, len(varying))).argsort()[:, :tried]]
            mean = np.einsum("io->i", h) / outputs
            fold = training[k]
            columns, cuts = _grow(training_bins[k], sizes, fold, sketched, mean, choices, penalty)
            leaf = _leaf_of(bins, columns, cuts)
            leaves = _leaves(
                leaf, fold, g, h, leaf_penalty, priors.LEARNING_RATE, priors.DEPTH, fits[k]
            )
            thresholds = np.array([edges[c][cut] for c, cut in zip(columns, cuts, strict=True)])
            trees.append((columns, thresholds, leaves / priors.FOLDS))
        (gradient, hessian), out_of_fold = derivatives(fits), fits[held_out]
        # The trapezoid rule gives each row's gain in log-likelihood from the gradients alone.
        mean_gradient = (gradient_before + gradient[held_out]) / 2
        gain = gain + np.einsum("io,io->i", mean_gradient, out_of_fold - before)
        if gain.sum() > best_gain.sum() + priors.MIN_GAIN * rows * (done - best_round):
            best_gain, best_round, best = gain, done, out_of_fold
        if done > best_round + min(priors.PATIENCE, 4 + done // 2):
            break
    return (
        (trees[: best_round * priors.FOLDS], best - f)
        if exceeds_standard_error(best_gain)
        else ([], 0 * f)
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
    bins: Array, sizes: Array, fold: Array, g: Array, h: Array, choices: Array, penalty: float
) -> tuple[Array, Array]:
    """Return each depth's column and cut, from the rows in `fold`, whose `bins` these are."""
    depth, rows, m = len(choices), len(fold), g.shape[1]
    columns, cuts = np.zeros(depth, np.int64), np.zeros(depth, np.int64)
    stats = np.empty((m + 1, rows))  # The Hessian comes first.
    for i in range(rows):
        stats[0, i] = h[fold[i]]
        for c in range(m):
            stats[c + 1, i] = g[fold[i], c]
    node, every = np.zeros(rows, np.uint8), np.arange(rows).astype(np.uint32)
    buffer, smaller, side = np.empty(rows + 1, np.uint32), every[:0], 0
    parents = [np.zeros((0, 0))] * len(bins)
    for level in range(depth):
        nodes, best = 1 << level, -1.0
        histograms = [np.zeros((0, 0))] * len(bins)
        for column in choices[level]:
            parent = parents[column]
            sums = np.zeros((m + 1, sizes[column] * nodes))
            _add_up(sums, bins[column], node, nodes, smaller if len(parent) else every, stats)
            # Histogram subtraction: the larger child is its parent less the smaller one.
            for c in range(len(parent)):
                for cell in range(parent.shape[1]):
                    sums[c, 2 * cell + 1 - side] = parent[c, cell] - sums[c, 2 * cell + side]
            histograms[column] = sums
            score, cut = _best_cut(sums, nodes, penalty)
            if score > best * (1 + TIE):
                best, columns[level], cuts[level] = score, column, cut
        values, cut, on_right = bins[columns[level]], np.uint8(cuts[level]), 0
        for i in range(rows):
            node[i] = 2 * node[i] + (values[i] > cut)
            on_right += values[i] > cut
        side, parents, count = 1 if 2 * on_right < rows else 0, histograms, np.uint64(0)
        for i in range(rows):
            buffer[count] = i
            count += np.uint64((node[i] & 1) == side)
        smaller = buffer[:count]
    return columns, cuts


@compiled
def _add_up(sums: Array, bins: Array, node: Array, nodes: int, rows: Array, stats: Array) -> None:
    """Add these rows' Hessians and gradients to a histogram over (bin, node), and cumulate it."""
    H, G, h, g = sums[0], sums[1], stats[0], stats[1]
    for i in rows:
        cell = np.uint64(bins[i]) * np.uint64(nodes) + node[i]
        H[cell] += h[i]
        G[cell] += g[i]
    for c in range(2, len(sums)):
        G, g = sums[c], stats[c]
        for i in rows:
            G[np.uint64(bins[i]) * np.uint64(nodes) + node[i]] += g[i]
    for row in sums:
        for cell in range(nodes, len(row)):
            row[np.uint64(cell)] += row[np.uint64(cell - nodes)]


@compiled
def _best_cut(sums: Array, nodes: int, penalty: float) -> tuple[float, int]:
    """Return the highest Newton gain of one cut through all the nodes, and that cut."""
    H, last, best, best_cut = sums[0], np.uint64(sums.shape[1] - nodes), -1.0, 0
    for cut in range(sums.shape[1] // nodes - 1):
        score, at = 0.0, np.uint64(cut * nodes)
        for c in range(1, len(sums)):
            for k in range(np.uint64(nodes)):
                left, right = sums[c, at + k], sums[c, last + k] - sums[c, at + k]
                h_left, h_right = H[at + k] + penalty, H[last + k] - H[at + k] + penalty
                score += (left**2 * h_right + right**2 * h_left) / (h_left * h_right)
        if score > best * (1 + TIE):
            best, best_cut = score, cut
    return best, best_cut


@compiled
def _leaf_of(bins: Array, columns: Array, cuts: Array) -> Array:
    leaf = np.zeros(bins.shape[1], np.uint8)
    for level in range(len(columns)):
        values, cut = bins[columns[level]], np.uint8(cuts[level])
        for i in range(len(leaf)):
            leaf[i] = 2 * leaf[i] + (values[i] > cut)
    return leaf


@compiled
def _leaves(
    leaf: Array, rows: Array, g: Array, h: Array, penalty: float, rate: float, depth: int, f: Array
) -> Array:
    """Return a shrunken Newton step for each leaf, from the training `rows`, and add it to `f`."""
    values = np.empty((1 << depth, g.shape[1]))
    for c in range(g.shape[1]):
        G, H = np.zeros(len(values)), np.zeros(len(values))
        for i in rows:
            G[leaf[i]] += g[i, c]
            H[leaf[i]] += h[i, c]
        for k in range(len(values)):
            values[k, c] = rate * min(max(G[k] / (H[k] + penalty), -4), 4)
        for i in range(len(leaf)):
            f[i, c] += values[leaf[i], c]
    return values
