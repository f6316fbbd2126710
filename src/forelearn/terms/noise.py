"""The residuals of a numeric target: gross errors, heteroscedasticity and their distribution."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter
from scipy.special import ndtr, ndtri

from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.components.base import Blocks
from forelearn.terms.latent_sum import Latent, in_batches
from forelearn.terms.likelihoods import Gaussian, NegativeBinomial, Numeric
from forelearn.terms.proposals import Catalogue
from forelearn.terms.solver import Solver


def gross_errors(y: Array, series: Array, fit: Callable[[Array], Array]) -> Array:
    """Return the rows with one of a few values that lie far beyond all the others.

    `fit` gives the chosen rows' standardised leave-one-out residuals. Real peaks recur, or a
    component accounts for them.
    """
    order = np.argsort(series, kind="stable")
    runs = np.split(y[order], np.flatnonzero(np.diff(series[order])) + 1)
    relative = np.concatenate(
        [run / np.median(np.abs(run[run != 0]) if run.any() else 1) for run in runs]
    )
    far = _is_extreme(relative, y[order])
    if y.min() > 0:  # A value a thousand times too small is far out only as a ratio.
        far |= _is_extreme(np.log(relative), y[order]) & (relative < priors.GROSS_ERROR**-2)
    rows = np.sort(order[far])
    return rows[np.abs(fit(rows)) > 2.5] if len(rows) else rows


def _is_extreme(values: Array, y: Array) -> Array:
    deviation = np.abs(values - median_filter(values, 11, mode="mirror"))
    max_count = min(max(int(priors.GROSS_ERROR_SHARE * len(values)), 3), len(values) // 10)
    rows = np.argsort(-deviation, kind="stable")[: max_count + 1]
    ordinary = np.maximum(deviation[rows[1:]], np.ptp(np.quantile(values, [0.05, 0.95])))
    distinct = np.cumsum(np.isin(np.arange(len(rows)), np.unique(y[rows], return_index=True)[1]))
    gaps = (deviation[rows[:-1]] > priors.GROSS_ERROR * ordinary) & (
        distinct[:-1] <= 3 + len(y) // 2000
    )
    # Among nothing but zeros, the rare events are the signal.
    gaps &= ordinary + abs(np.median(values)) > 0
    return (
        deviation > deviation[rows[np.flatnonzero(gaps)[-1] + 1]] if gaps.any() else deviation < 0
    )


def calibrated(solver: Solver, catalogue: Catalogue) -> tuple[Numeric, Latent | None]:
    """Return the likelihood with what the held-out residuals show, and the noise's volatility."""
    likelihood = solver.likelihood
    if isinstance(likelihood, NegativeBinomial):
        held_out = solver.weight @ np.exp(solver.lasting)
        return replace(likelihood, smearing=(solver.weight @ solver.y / held_out).item()), None
    assert isinstance(likelihood, Gaussian)
    variance = solver.dispersions()[:, 1] + solver.short_term_variance()
    variance += sum(block.lasting_variance for block in solver.blocks)
    residuals = (solver.y - solver.lasting)[:, 0] / np.sqrt(variance)
    volatility, factor = _volatility(residuals, catalogue)
    return _shaped(likelihood, residuals / np.sqrt(factor)), volatility


def _volatility(residuals: Array, catalogue: Catalogue) -> tuple[Latent | None, Array | float]:
    """Regress the squared residuals on the seasons and the features, with the same solver."""
    sizes, points = residuals**2, catalogue.points
    if len(sizes) < priors.VOLATILITY_ROWS[0] or sizes.mean() < 1e-3:
        return None, 1.0
    rows = np.sort(np.random.default_rng(0).permutation(len(sizes))[: priors.VOLATILITY_ROWS[1]])
    sizes = np.minimum(sizes, np.quantile(sizes, 0.995))[rows] + 0.001 * sizes.mean()
    gamma = NegativeBinomial(1.0, sizes.mean(), 0.0)
    blocks: Blocks = {None: list(catalogue.volatility())}
    solver = Solver(blocks, points[rows], gamma, gamma.response(sizes, rows), np.ones(len(rows)))
    solver.fit(priors.WARM_UP + 4)
    latent = Latent([solver.blocks[0].posterior()], gamma.directions, [])
    return latent, in_batches(latent.volatility, points)


def _shaped(likelihood: Gaussian, residuals: Array) -> Gaussian:
    """Keep the residuals' distribution, in bins that are finer in the tails (Duan's smearing)."""
    n = len(residuals)
    edges = np.unique(np.r_[0, np.round(ndtr(np.linspace(-4, 4, 25)) * n).astype(int), n])
    shares, means = np.diff(edges) / n, np.add.reduceat(np.sort(residuals), edges[:-1])
    normal, shrinkage = ndtri(shares.cumsum() - shares / 2), n / (n + 30)
    means = shrinkage * means / np.diff(edges) + (1 - shrinkage) * normal
    return replace(likelihood, residuals=means, shares=shares)


def unknown_effects(latent: Latent, catalogue: Catalogue) -> Array:
    """Return, for each feature that was never missing, the mean squared error in f if it is."""
    points, few = catalogue.points, [each.column for each in catalogue.indicators]
    columns = np.union1d(catalogue.numbers[: priors.MAX_SPLINES], few[: priors.MAX_SPLINES])
    columns = columns.astype(int)
    rows, squares = points[:: len(points) // 200 + 1], np.zeros(points.X.shape[1])
    if len(columns := columns[~np.isnan(points.X[:, columns]).any(axis=0)]):
        copies = rows[np.tile(np.arange(len(rows)), len(columns) + 1)]
        copies.X[np.arange(len(rows) * len(columns)), columns.repeat(len(rows))] = np.nan
        means = in_batches(latent.mean, copies).reshape(-1, len(rows))
        squares[columns] = np.mean((means[:-1] - means[-1]) ** 2, axis=1)
    return squares
