"""The Kalman filter that moves a fitted model on, one time after another.

It is exact for one block. Several are kept independent, as in assumed density filtering: at each
time a block takes the later ones for noise, and the earlier ones' new means as given.
"""

from typing import NamedTuple

import numpy as np

from forelearn.compiled import compiled
from forelearn.compiled.transition import propagate
from forelearn.rows import Array
from forelearn.terms.components.kernels import DECAY, SHEAR


class Filter(NamedTuple):
    """One output of one block. The names are those of `kalman` and of `Posterior`."""

    Z: Array
    X: Array
    table: Array
    step: Array
    group: Array
    variances: Array
    states: Array
    covariance: Array
    coefficients: Array
    root: Array
    on_columns: Array
    path: Array
    """The output: each row's filtered state."""


class OutlierRule(NamedTuple):
    """How to tell outliers and level shifts."""

    limits: Array
    """For each row, in standard deviations."""
    downweight_from: float
    """Beyond so many times its limit, a row is downweighted."""
    series: Array
    runs: Array
    longest: int
    """The run of outliers that is a shift."""
    block: int
    """The one whose first state takes a shift."""
    shifts: Array
    """The output: each row's extra variance of that state."""
    outliers: Array


@compiled
def advance(f: Filter, i: int) -> None:
    """Move row i's group on to its time."""
    if f.step[i]:
        transition, g = f.table[f.step[i]], f.group[i]
        propagate(f.covariance[g], f.table, f.step[i], f.variances, g)
        a, A, s = f.states[g], f.on_columns, f.Z.shape[1]
        for j in range(s):
            decay, shear, after = transition[DECAY, j], transition[SHEAR, j], min(j + 1, s - 1)
            a[j] = decay * (a[j] + shear * a[after])
            for c in range(A.shape[1]):
                A[j, c] = decay * (A[j, c] + shear * A[after, c])


@compiled
def dot(a: Array, b: Array) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@compiled
def mean_of(f: Filter, i: int) -> float:
    return dot(f.Z[i], f.states[f.group[i]]) + dot(f.X[i], f.coefficients)


@compiled
def covariances(f: Filter, i: int) -> tuple[Array, Array, Array]:
    """Return row i's covariance with the states given the coefficients, its loadings on those once
    the states have followed them, and the same for coefficients of unit variance."""
    P, M, x = f.covariance[f.group[i]], np.zeros(f.Z.shape[1]), f.X[i].copy()
    for j in range(len(M)):
        z = f.Z[i, j]
        if z:
            for k in range(len(M)):
                M[k] += z * P[j, k]
            for c in range(len(x)):
                x[c] -= z * f.on_columns[j, c]
    whitened = np.empty(len(f.root))
    for r in range(len(whitened)):
        whitened[r] = dot(f.root[r], x)
    return M, x, whitened


@compiled
def observe(f: Filter, i: int, innovation: float, noise: float) -> None:
    """The coefficients' covariance is updated in Potter's square-root form."""
    M, x, whitened = covariances(f, i)
    given = max(dot(f.Z[i], M), 0.0) + noise
    total, u = given + dot(whitened, whitened), np.zeros(len(x))
    for r in range(len(whitened)):
        for c in range(len(u)):
            u[c] += whitened[r] * f.root[r, c]
    for r in range(len(whitened)):
        factor = whitened[r] / (total + np.sqrt(total * given))
        for c in range(len(u)):
            f.root[r, c] -= factor * u[c]
    weight, a, P = innovation / total, f.states[f.group[i]], f.covariance[f.group[i]]
    for c in range(len(u)):
        f.coefficients[c] += weight * u[c]
    for j in range(len(M)):
        a[j] += weight * (M[j] - dot(f.on_columns[j], u))
        gain = M[j] / given
        for c in range(len(x)):
            f.on_columns[j, c] += gain * x[c]
        for k in range(len(M)):
            P[j, k] -= gain * M[k]


@compiled
def filtered(
    filters: tuple[Filter, ...], starts: Array, z: Array, noise: Array, rule: OutlierRule
) -> Array:
    """Change the filters in place, and return each row's new mean. Each time has its start."""
    means, variances = np.zeros((len(filters), len(z))), np.zeros((len(filters), len(z)))
    noise, level = noise.copy(), filters[rule.block]
    for time in range(len(starts) - 1):
        rows = range(starts[time], starts[time + 1])
        for b, f in enumerate(filters):
            for i in rows:
                advance(f, i)
            for i in rows:
                M, _, whitened = covariances(f, i)
                means[b, i] = mean_of(f, i)
                variances[b, i] = max(dot(f.Z[i], M), 0.0) + dot(whitened, whitened)
        for i in rows:
            error, series = z[i] - means[:, i].sum(), rule.series[i]
            variance, needed = noise[i] + variances[:, i].sum(), (error / rule.limits[i]) ** 2
            outlier = rule.outliers[i] = needed > variance
            run = rule.runs[series] * (outlier and error * rule.runs[series] > 0)
            run += np.sign(error) * (outlier and level.step[i] > 0)
            first = level.step[i] == len(level.table) - 1
            if abs(run) >= rule.longest or (first and outlier):
                rule.shifts[i] = max(rule.shifts[i], error**2)
            shift = rule.shifts[i]
            level.covariance[level.group[i], 0, 0] += shift
            variances[rule.block, i] += shift
            rule.runs[series] = run * (shift == 0)
            noise[i] += max(needed / rule.downweight_from**2 - variance, 0.0) * (shift == 0)
        for b, f in enumerate(filters):
            for i in rows:
                innovation = z[i] - (means[:, i].sum() - means[b, i]) - mean_of(f, i)
                observe(f, i, innovation, noise[i] + variances[b + 1 :, i].sum())
            for i in rows:
                means[b, i] = mean_of(f, i)
                for j in range(f.Z.shape[1]):
                    f.path[i, j] = f.states[f.group[i], j]
    return means.sum(axis=0)
