"""Choosing the likelihood of a numeric target by the evidence."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import betainc, ndtr

from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.components.base import SERIES
from forelearn.terms.components.kernels import RandomWalk
from forelearn.terms.likelihoods import (
    BoxCox,
    Gaussian,
    Logit,
    NegativeBinomial,
    Numeric,
    Predictive,
    Transform,
)
from forelearn.terms.solver import Solver

Bounds = tuple[float, float]


def gaussian(y: Array, series: Array, bounds: Bounds) -> Gaussian:
    """Return the likelihood to start from, in whose units the values lie around 1."""
    low, high = bounds
    origin, sign = (low, 1) if low > -np.inf else (high, -1) if high < np.inf else (0.0, 1)
    y = sign * (y - origin)
    counts = np.bincount(series)
    sizes = np.bincount(series, np.abs(y)) / counts.clip(min=1)
    if y.min() < 0:
        sizes = _pooled_stds(y - (np.bincount(series, y) / counts.clip(min=1))[series], series)
    usual = np.median(sizes[sizes > 0]) if sizes.any() else 1.0
    sizes = np.append(np.where(sizes > 0, sizes, usual), usual)
    u = y / sizes[series]
    transform = BoxCox(0.5, u[u > 0].min() / 2) if y.min() >= 0 and y.any() else BoxCox(1.0)
    likelihood = Gaussian(transform, origin, sign * sizes, 0.0, 1.0, np.zeros(1), np.ones(1))
    return standardised(likelihood, transform, origin + sign * y, series)


def _pooled_stds(deviations: Array, series: Array) -> Array:
    """Return each series' standard deviation, with empirical Bayes shrinkage to the common one."""
    counts = np.bincount(series).clip(min=1)
    squares = np.bincount(series, deviations**2) / counts
    if not squares.any():
        return squares
    logs = np.log(np.where(squares > 0, squares, np.median(squares[squares > 0]))) / 2
    between = max(logs.var() - np.mean(2 / counts), 0)
    return np.exp(logs.mean() + (logs - logs.mean()) * between / (between + 2 / counts))


def standardised(likelihood: Gaussian, transform: Transform, y: Array, series: Array) -> Gaussian:
    z = transform.forward((y - likelihood.origin) / likelihood.sizes[series])
    std = max(z.std(), 1e-13)
    return replace(likelihood, transform=transform, centre=z.mean(), std=std)


def choose(
    start: Callable[[Numeric], Solver], first: Gaussian, y: Array, every: Array, bounds: Bounds
) -> Solver:
    """Begin a fit of the sample `y` with each likelihood that `every` value allows, and return
    the likeliest."""
    zeros, integers, solvers = np.mean(every == 0), not (every % 1).any(), []
    unit = 1.0 if integers else np.abs(every[every != 0]).min()
    few = zeros > priors.ZERO_SHARES[0] or (integers and np.median(every) < priors.SMALL_COUNT)
    if counted := every.min() >= 0 and y.any() and few:
        # Else a run of zeros could send the mean to zero at no cost.
        floor = unit if integers else np.quantile(y[y > 0], 0.1)
        solvers.append(start(NegativeBinomial(unit, y.mean(), floor)))
        solvers[0].fit(2 * priors.WARM_UP + 2)  # It takes longer to converge than a Gaussian does.
    if not counted or zeros < priors.ZERO_SHARES[1]:
        solvers.append(start(first))
        solvers[-1].fit(priors.WARM_UP)
        _choose_transform(solvers[-1], y, _ceiling(every, first.origin, bounds))
    if len(solvers) == 1:
        return solvers[0]
    solvers[-1].fit(1)
    counts, numbers = (_leave_one_out_score(solver, y, unit) for solver in solvers)
    return solvers[int(numbers > counts)]


def limits(y: Array, likelihood: Numeric, bounds: Bounds) -> Bounds:
    """Return the bounds, narrowed to 0, 1 or 100 where the past shows that the target stops."""
    low, high = bounds
    transform = likelihood.transform if isinstance(likelihood, Gaussian) else None
    multiplies = not isinstance(transform, BoxCox) or transform.power < 0.7
    if y.min() == 0 or (y.min() > 0 and (multiplies or not (y % 1).any())):
        low = max(low, 0.0)
    if (
        y.min() >= 0
        and y.max() in (1, 100)
        and np.sum(y == y.max()) > np.sum(y == np.unique(y)[-2:][0]) / 2 + 2
    ):
        high = min(high, y.max())
    return low, high


def _ceiling(y: Array, low: float, bounds: Bounds) -> Logit | None:
    """Return the logit between the bounds, or else up to a 1 or 100 that the values come near."""
    high = bounds[1]
    if high == np.inf:
        high = next((each for each in (1.0, 100.0) if each / 2 < y.max() <= each), np.inf)
    if not low <= y.min() < high < np.inf:
        return None
    # A value at a bound counts as half way to the next.
    below, above = np.diff(np.unique(np.r_[low, y, high]))[[0, -1]] / 2
    return Logit(low - below * (y.min() == low), high + above * (y.max() == high))


def _choose_transform(solver: Solver, y: Array, logit: Logit | None) -> None:
    first, series = solver.likelihood, solver.points.series
    assert isinstance(first, Gaussian) and isinstance(first.transform, BoxCox)
    if first.transform.power == 1:
        return
    # A logarithm cannot reach zero.
    powers = np.linspace(0.2 if np.any(y == first.origin) else 1e-3, 1, 5)
    candidates = [standardised(first, replace(first.transform, power=p), y, series) for p in powers]
    if logit:
        plain = replace(first, origin=0.0, sizes=np.ones_like(first.sizes))
        candidates.append(standardised(plain, logit, y, series))
    evidence = _evidence(solver, candidates, y)
    # Rows are never as independent as the model takes them to be, and a power near the middle
    # does the least harm to a long forecast.
    weights = np.exp((evidence[:5] - evidence[:5].max()) * min(priors.POWER_ROWS / len(y), 1))
    power = float(weights @ powers / weights.sum())
    chosen = standardised(first, replace(first.transform, power=power), y, series)
    if evidence[-1] > evidence[:5].max() + priors.LOGIT_MARGIN[0] + priors.LOGIT_MARGIN[1] * len(y):
        chosen = candidates[-1]
    solver.likelihood, solver.y = chosen, chosen.response(y, series)
    # What was curved may now be straight, so the trends start afresh.
    for block in solver.blocks:
        trends = np.flatnonzero(block.design.named("trend"))
        block.variances.logs[trends] = block.first[trends]


def _evidence(solver: Solver, candidates: list[Gaussian], y: Array) -> Array:
    """Return each transform's log evidence, with the variances' ratios as they stand."""
    series, blocks = solver.points.series, solver.blocks
    block = next((each for each in blocks if each.design.block.by == SERIES), blocks[0])
    # Under another transform, the other blocks' effects are about a parabola in today's.
    others = sum(each.mean for each in blocks) - block.mean
    columns = np.hstack([others, others**2, *(each.response(y, series) for each in candidates)])
    # A season that drifts would follow one that grows with the level, under any transform.
    walks = [isinstance(each.kernel, RandomWalk) for each in block.design.block.components]
    held, fit = block.design.named("year") & walks, block.last
    if held.any():
        fit = replace(fit, variances=fit.variances * ~held)
    products = fit.products(fit.whiten(columns[block.design.order])[0])
    explained = products[:2, 2:] * (np.linalg.pinv(products[:2, :2]) @ products[:2, 2:])
    squares = np.maximum(np.diag(products)[2:] - explained.sum(axis=0), 1e-12)
    jacobians = [
        np.sum(
            each.transform.log_derivative((y - each.origin) / size)
            - np.log(np.abs(size) * each.std)
        )
        for each in candidates
        for size in [each.sizes[series]]
    ]
    return jacobians - len(y) / 2 * np.log(squares)


def _leave_one_out_score(solver: Solver, y: Array, unit: float) -> float:
    """Return the log probability of each row's value, to the nearest unit, given the others."""
    likelihood, series = solver.likelihood, solver.points.series
    mean, variance = np.sum([(each.mean, each.variance) for each in solver.blocks], axis=0)[..., 0]
    noise = solver.dispersions()[:, 1:]
    if isinstance(likelihood, NegativeBinomial):
        size, probability = likelihood.parameters(
            Predictive(mean, variance, 0 * mean, noise, series)
        )
        lower, upper = (betainc(size, np.round(y / unit) + k, probability) for k in (1e-300, 1))
    else:
        assert isinstance(likelihood, Gaussian)
        lower, upper = (
            ndtr((likelihood.response(edge, series)[:, 0] - mean) / np.sqrt(variance + noise[:, 0]))
            for edge in (y - unit / 2, y + unit / 2)
        )
    return float(np.sum(np.log(np.abs(upper - lower * (y > 0)) + 1e-9)))
