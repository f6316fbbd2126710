"""Forward selection of terms g(x) f(t) by least squares and minimum description length."""

import numpy as np

from forelearn.compiled import compiled
from forelearn.embeddings.auto.basis import LINEAR, Target
from forelearn.rows import Array

MAX_TERMS = 100
SHORTLIST = 60
PASSES = 3
TREND_COST = 4.0
"""Added for a term that grows with time, since a needless one would dominate the forecast."""
FORBIDDEN = 1e300
"""A cost. Compiled loops assume that numbers are finite."""


def select_terms(
    g: Array, kinds: Array, f: Array, target: Target, trend: bool
) -> tuple[Array, Array, float]:
    """Return the chosen terms' columns in g and in f, and the code length that they save.

    `trend` says that the last column of `f` grows without bound.
    """
    # A family is a kind of g, with time or without. Naming a term costs the log of its size.
    family = (2 * kinds[:, None] + (np.arange(f.shape[1]) > 0)).ravel()
    cost = np.log(np.bincount(family)[family]).reshape(len(kinds), -1) + target.dof
    if trend:
        cost[1:, -1] += np.where(kinds[1:] == LINEAR, TREND_COST, FORBIDDEN)
        cost[0, -1] = target.dof
    variance = (g * g).T @ (f * f) - (g.T @ f) ** 2 / len(g) + 1e-6
    residuals = centred = target.columns - target.columns.mean(axis=0)
    total_squares = np.sum(centred**2) + 1e-12
    chosen, best_saving = np.zeros(0, dtype=int), 0.0
    for _ in range(PASSES):
        # Screen all terms one at a time against the residuals, and select among the best.
        explained = sum((g.T @ (f * column[:, None])) ** 2 for column in residuals.T) / variance
        gain = explained * residuals.size / (2 * np.sum(residuals**2) + 1e-12)
        listed = np.union1d(chosen, np.argsort(cost - gain, axis=None, kind="stable")[:SHORTLIST])
        design = g[:, listed // f.shape[1]] * f[:, listed % f.shape[1]]
        design -= design.mean(axis=0)
        gram, moments = design.T @ design, design.T @ centred
        costs, families = cost.ravel()[listed], family[listed]
        picks, saving = _forward_selection(
            gram, moments.copy(), costs, families, total_squares, len(g), target.dof
        )
        if saving <= best_saving:
            break
        chosen, best_saving = listed[picks], saving
        if len(listed) == cost.size:  # Another pass would have the same shortlist.
            break
        weights = np.linalg.solve(gram[np.ix_(picks, picks)], moments[picks])
        residuals = centred - design[:, picks] @ weights
    of_x, of_t = np.divmod(np.append(0, chosen), f.shape[1])
    return of_x, of_t, best_saving


@compiled
def _forward_selection(
    gram: Array, moments: Array, cost: Array, family: Array, rss: float, rows: int, dof: int
) -> tuple[Array, float]:
    """Add the best column for as long as that shortens the code, by a pivoted Cholesky
    factorisation. Return the columns and the nats saved. `moments` and `cost` are overwritten."""
    size, outputs = moments.shape
    picks = np.zeros(min(MAX_TERMS, rows // 4), np.int64)
    factor, variance = np.zeros((len(picks), size)), np.zeros(size)
    for j in range(size):
        variance[j] = gram[j, j]
    min_rss, saving = 1e-9 * rss, 0.0
    for step in range(len(picks)):
        best, best_gain, best_rss = -1, 0.0, rss
        for j in range(size):
            if variance[j] > 1e-6 * gram[j, j] + 1e-9:
                explained = 0.0
                for k in range(outputs):
                    explained += moments[j, k] ** 2 / variance[j]
                new_rss = max(rss - explained, min_rss)
                gain = (rows - step) * dof / 2 * np.log(rss / new_rss) - max(cost[j], dof)
                if gain > best_gain:
                    best, best_gain, best_rss = j, gain, new_rss
        if best < 0:
            return picks[:step], saving
        picks[step], saving, rss = best, saving + best_gain, best_rss
        # Each term makes its family cheaper (Laplace's rule), so that a dense rule is affordable.
        members = 0
        for i in range(step + 1):
            members += family[picks[i]] == family[best]
        pivot = np.sqrt(variance[best])
        for j in range(size):
            if family[j] == family[best]:
                cost[j] -= np.log((members + 1) / members)
            covariance = gram[best, j]
            for i in range(step):
                covariance -= factor[i, best] * factor[i, j]
            factor[step, j] = covariance / pivot
            variance[j] -= factor[step, j] ** 2
            if j != best:
                for k in range(outputs):
                    moments[j, k] -= factor[step, j] * moments[best, k] / pivot
    return picks, saving
