"""Choosing the likelihood of a numeric target by the evidence."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import betainc, ndtr

from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.components.base import SERIES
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
    usual = np.median(sizes[sizes > 0]) if sizes.any() else 1.0
    sizes = np.append(np.where(sizes > 0, sizes, usual), usual)
    u = y / sizes[series]
    transform = BoxCox(0.5, u[u > 0].min() / 2) if y.min() >= 0 and y.any() else BoxCox(1.0)
    likelihood = Gaussian(transform, origin, sign * sizes, 0.0, 1.0, np.zeros(1), np.ones(1))
    return standardised(likelihood, transform, origin + sign * y, series)


def standardised(likelihood: Gaussian, transform: Transform, y: Array, series: Array) -> Gaussian:
    z = transform.forward((y - likelihood.origin) / likelihood.sizes[series])
    spread = max(z.std(), 1e-13)
    return replace(likelihood, transform=transform, centre=z.mean(), spread=spread)


def choose(start: Callable[[Numeric], Solver], y: Array, series: Array, bounds: Bounds) -> Solver:
    """Begin a fit with each likelihood that the values allow, and return the likeliest."""
    zeros, solvers = np.mean(y == 0), []
    counted = y.min() >= 0 and y.any() and (zeros > 0.01 or (not (y % 1).any() and np.median(y) < 10))
    unit = 1.0 if not (y % 1).any() else np.abs(y[y != 0]).min()
    if counted:
        solvers.append(start(NegativeBinomial(unit, y.mean(), max(unit, np.quantile(y[y > 0], 0.1) * (y % 1).any()))))
        solvers[0].fit(priors.WARM_UP + 1)
    if not counted or zeros < 0.5:
        solvers.append(start(gaussian(y, series, bounds)))
        solvers[-1].fit(priors.WARM_UP)
        _choose_transform(solvers[-1], y, bounds)
    if len(solvers) == 1:
        return solvers[0]
    solvers[-1].fit(1)
    return max(solvers, key=lambda solver: _leave_one_out_score(solver, y, unit))


def _choose_transform(solver: Solver, y: Array, bounds: Bounds) -> None:
    first, series = solver.likelihood, solver.points.series
    assert isinstance(first, Gaussian) and isinstance(first.transform, BoxCox)
    if first.transform.power == 1:
        return
    # A logarithm cannot reach zero.
    powers = np.linspace(0.2 * np.any(y == first.origin), 1, 5)
    candidates = [standardised(first, replace(first.transform, power=p), y, series) for p in powers]
    low, high = max(bounds[0], first.origin), bounds[1]
    if high == np.inf:
        high = next((each for each in (1.0, 100.0) if each / 2 < y.max() <= each), np.inf)
    if low < high < np.inf:
        margin = np.diff(np.unique([low, *y, high]))[[0, -1]] / 2 * [y.min() == low, y.max() == high]
        plain = replace(first, origin=0.0, sizes=np.ones_like(first.sizes))
        candidates.append(standardised(plain, Logit(low - margin[0], high + margin[1]), y, series))
    evidence = _evidence(solver, candidates, y)
    # Rows are never as independent as the model takes them to be, and a power near the middle
    # does the least harm to a long forecast.
    weights = np.exp((evidence[:5] - evidence[:5].max()) * min(priors.LAMBDA_ROWS / len(y), 1))
    power = float(weights @ powers / weights.sum())
    chosen = standardised(first, replace(first.transform, power=power), y, series)
    if evidence[-1] > evidence[:5].max() + priors.CEILING + 0.02 * len(y):
        chosen = candidates[-1]
    solver.likelihood, solver.y = chosen, chosen.response(y, series)
    solver.f = solver.y


def _evidence(solver: Solver, candidates: list[Gaussian], y: Array) -> Array:
    """Return each transform's log evidence, with the variances' ratios as they stand."""
    series, blocks = solver.points.series, solver.blocks
    block = next((each for each in blocks if each.design.block.by == SERIES), blocks[0])
    # Under another transform, the other blocks' effects are about a parabola in today's.
    others = sum(each.mean for each in blocks) - block.mean
    columns = np.hstack([others, others**2, *(each.response(y, series) for each in candidates)])
    products = block.last.products(block.last.whiten(columns[block.design.order])[0])
    explained = products[:2, 2:] * (np.linalg.pinv(products[:2, :2]) @ products[:2, 2:])
    squares = np.maximum(np.diag(products)[2:] - explained.sum(axis=0), 1e-12)
    jacobians = [
        np.sum(each.transform.log_derivative((y - each.origin) / size) - np.log(np.abs(size) * each.spread))
        for each in candidates
        for size in [each.sizes[series]]
    ]
    return jacobians - len(y) / 2 * np.log(squares)


def _leave_one_out_score(solver: Solver, y: Array, unit: float) -> float:
    """Return the log probability of each row's value, to the nearest unit, given the others."""
    likelihood, series = solver.likelihood, solver.points.series
    mean, variance = (sum(getattr(b, name)[:, 0] for b in solver.blocks) for name in ("mean", "variance"))
    noise = solver.dispersions()[:, 1:]
    if isinstance(likelihood, NegativeBinomial):
        size, chance = likelihood.parameters(Predictive(mean, variance, 0 * mean, noise, series))
        lower, upper = (betainc(size, np.round(y / unit) + k, chance) for k in (1e-300, 1))
    else:
        assert isinstance(likelihood, Gaussian)
        lower, upper = (
            ndtr((likelihood.response(edge, series)[:, 0] - mean) / np.sqrt(variance + noise[:, 0]))
            for edge in (y - unit / 2, y + unit / 2)
        )
    return float(np.sum(np.log(np.nan_to_num(np.abs(upper - lower * (y > 0)), nan=0.5) + 1e-9)))
