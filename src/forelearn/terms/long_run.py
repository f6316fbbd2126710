"""The coefficients that forecast best far ahead, by least squares on long differences.

Beside states that follow the target, a coefficient is fitted to quick changes only. If the features
are not the whole cause, a far forecast needs another value (Pepe and Anderson, 1994).
"""

import numpy as np

from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.boosting import exceeds_standard_error, time_blocks


def long_run_step(X: Array, residual: Array, weight: Array) -> Array:
    """Return a change of the coefficients, or zeros unless one helps on held-out blocks."""
    values, block = np.column_stack([X, residual]), max(len(X) // priors.TIME_BLOCKS, 1)
    sums, later = np.vstack([0 * values[0], values.cumsum(axis=0)]), values[3 * block :]
    differences = later - (sums[block:] - sums[:-block])[: len(later)] / block
    root = np.sqrt(weight[3 * block :, None] / weight[3 * block :].sum())
    plain, loss = _ridge(root * differences)
    drifting, its_loss = _ridge(root * (differences - differences.mean(axis=0)))
    # A feature that accounts for a drift is known in the future, and the drift is not.
    return drifting if its_loss < 0.85 * loss else plain


def _ridge(values: Array) -> tuple[Array, float]:
    """Regress the last column on the others. Return the coefficients and the held-out loss."""
    X, y, block = values[:, :-1], values[:, -1], time_blocks(len(values))
    fold = block % priors.FOLDS
    grams = np.array([values[fold != k].T @ values[fold != k] for k in range(priors.FOLDS)])
    best, loss = np.zeros(X.shape[1]), y**2
    for penalty in (1e-1, 1e-2, 1e-3, 1e-4):
        gram = grams[:, :-1, :-1] + penalty * np.eye(X.shape[1])
        each = np.linalg.solve(gram, grams[:, :-1, -1:])[..., 0]
        new = (y - np.einsum("ic,ic->i", X, each[fold])) ** 2
        if exceeds_standard_error(np.bincount(block, loss - new)):
            best, loss = each.mean(axis=0), new
    return best, float(loss.sum())
