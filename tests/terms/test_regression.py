"""One block's posterior, against dense Gaussian algebra and against statsmodels."""

import numpy as np
import pytest
from scipy.linalg import block_diag

from forelearn.terms.components.base import SERIES, Block, Component, Intercept
from forelearn.terms.components.features import Linear
from forelearn.terms.components.kernels import (
    Constant,
    DampedTrend,
    Matern,
    OrnsteinUhlenbeck,
    RandomWalk,
)
from forelearn.terms.holidays import Holidays
from forelearn.terms.regression import Design, Regression
from forelearn.terms.timeline import Points, Timeline


def points_at(t, X=None, series=None):
    X = np.zeros((len(t), 0)) if X is None else X
    series = np.zeros(len(t), int) if series is None else series
    return Points(X, t, series, Timeline.fit(t, False), Holidays())


def covariance(kernel, t):
    """The textbook covariance function, for a process that starts at t[0]."""
    s, lag = t - t[0], np.abs(t[:, None] - t)
    match kernel:
        case RandomWalk(span):
            return np.minimum.outer(s, s) / span
        case OrnsteinUhlenbeck(lengthscale):
            return np.exp(-lag / lengthscale)
        case Matern(lengthscale):
            return (1 + lag / lengthscale) * np.exp(-lag / lengthscale)
        case DampedTrend(lengthscale, span):

            def variogram(lag):
                return lag / lengthscale + np.expm1(-lag / lengthscale)

            return (variogram(s)[:, None] + variogram(s) - variogram(lag)) / 2 / variogram(span)
    return np.ones_like(lag)


@pytest.mark.parametrize("groups", [1, 3])
@pytest.mark.parametrize("columns", [3, 5, 15, 16, 17, 40])  # Around whole SIMD vectors.
def test_the_filter_gives_what_dense_algebra_does(columns, groups):
    rng, n = np.random.default_rng(columns), 60
    t, X = np.sort(rng.integers(50, size=n)) * 1.0, rng.normal(size=(n, columns))
    points = points_at(t, X, rng.permutation(n) % groups)
    line = Linear.fit(X, np.arange(columns - 1))
    kernels = [RandomWalk(50), Constant(), OrnsteinUhlenbeck(4), Matern(3), DampedTrend(20, 50)]
    components = [Component("", Intercept(), each) for each in kernels]
    components += [Component("", line, Matern(9))]
    components += [Component("", Linear.fit(X, np.arange(columns)))] * (groups == 1)
    design = Design(Block(SERIES, components), points)
    points, variances = points[design.order], rng.lognormal(size=(groups, len(components)))
    z, noise = rng.normal(size=n), rng.lognormal(size=n)
    fit = Regression(design, z, noise, variances, np.zeros((n, 0)))

    def dense(k, group):
        own = points[points.series == group]
        basis = components[k].basis(own)
        return variances[group, k] * basis @ basis.T * covariance(components[k].kernel, own.t)

    each = np.array(
        [block_diag(*(dense(k, g) for g in range(groups))) for k in range(len(components))]
    )
    inverse = np.linalg.inv(each.sum(axis=0) + np.diag(noise))
    alpha = inverse @ z
    penalty, edf = np.sum(fit.statistics, axis=1)
    effects = np.vstack([each @ alpha, noise * alpha])
    np.testing.assert_allclose(fit.alpha, alpha, atol=1e-8)
    np.testing.assert_allclose(fit.precision, np.diag(inverse))
    np.testing.assert_allclose(fit.state_effects.T, effects[:6], atol=1e-8)
    np.testing.assert_allclose(penalty, effects[:-1] @ alpha, atol=1e-8)
    np.testing.assert_allclose(edf, np.einsum("kij,ij->k", each, inverse))
    np.testing.assert_allclose(
        fit.average_information(noise[:, None]), effects @ inverse @ effects.T / 2, atol=1e-8
    )


def test_a_local_level_is_smoothed_as_statsmodels_does():
    structural = pytest.importorskip("statsmodels.tsa.statespace.structural")
    rng = np.random.default_rng(0)
    z = rng.normal(size=200).cumsum() + rng.normal(0, 2, 200)
    components = [Component("", Intercept(), each) for each in (RandomWalk(1), Constant())]
    design = Design(Block(None, components), points_at(np.arange(200.0)))
    fit = Regression(design, z, np.full(200, 4.0), np.array([[1, 1e6]]), np.zeros((200, 0)))
    theirs = structural.UnobservedComponents(z, "local level").smooth([4.0, 1.0])
    np.testing.assert_allclose(fit.states.sum(axis=1), theirs.smoothed_state[0], atol=1e-5)
    assert fit.covariance.sum() == pytest.approx(theirs.filtered_state_cov[0, 0, -1], rel=1e-5)
