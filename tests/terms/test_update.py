"""The online filter against the exact posterior, and the paths against their covariance."""

from dataclasses import replace

import numpy as np
import pytest

from forelearn.embeddings.auto.finding import Finding
from forelearn.terms.components.base import SERIES, SHORT_TERM, Block, Component, Intercept
from forelearn.terms.components.features import Linear
from forelearn.terms.components.kernels import (
    Constant,
    DampedTrend,
    Matern,
    OrnsteinUhlenbeck,
    RandomWalk,
)
from forelearn.terms.holidays import Holidays
from forelearn.terms.latent_sum import Latent
from forelearn.terms.likelihoods import BoxCox, Gaussian
from forelearn.terms.model import Regressor
from forelearn.terms.posterior import Posterior
from forelearn.terms.regression import Design, Regression
from forelearn.terms.timeline import Layout, Timeline
from forelearn.terms.update import updated

NOISE, VARIANCES = 0.5, np.array([[2, 1, 0.7, 0.4, 3, 1.5]])


def exact(X, t, y, by, timeline):
    """Return a model whose one block has the exact posterior of these rows."""
    line = Linear(np.array([0]), np.zeros(1), np.ones(1), np.array([-np.inf]), np.array([np.inf]))
    kernels = {"level": RandomWalk(30), "trend": DampedTrend(20, 30), SHORT_TERM: Matern(3)}
    kernels |= {"fading": OrnsteinUhlenbeck(5), "mean": Constant()}
    components = [Component(name, Intercept(), each) for name, each in kernels.items()]
    block = Block(by, components + [Component("features", line)] * (by is None))
    layout = Layout(timeline, Holidays(), np.arange(3) if by else None, True, np.zeros(0))
    d = Design(block, layout.points(X, t))
    variances = VARIANCES[:, : len(block.components)].repeat(len(d.codes), axis=0)
    r = Regression(d, y[d.order], np.full(len(y), NOISE), variances, np.zeros((len(y), 0)))
    last = d.knots(1)
    posterior = Posterior(
        *(block, d.codes, d.group[last], d.t[last], r.states[last, :, None], r.covariance[None]),
        variances[[*range(len(d.codes)), 0]][:, d.state_owners],
        *(r.coefficients[:, None], r.root, r.on_columns),
    )
    likelihood = Gaussian(BoxCox(1.0), 0.0, np.ones(4), 0.0, 1.0, np.zeros(1), np.ones(1))
    latent, noise = Latent([posterior], np.ones((1, 1)), []), np.full((4, 1), NOISE)
    rest = (-np.inf, np.inf), noise, None, np.zeros(1), 1.0, np.inf, np.zeros(0)
    return Regressor(layout, latent, Finding(), True, likelihood, *rest)


def table(seed, by):
    rng = np.random.default_rng(seed)
    t = np.sort(rng.integers(0, 60, 90)).astype(float)
    X = np.column_stack([rng.normal(size=90), *[np.arange(90) % 3] * bool(by)])
    return X, t, rng.normal(X[:, 0] + t / 30, 0.7), Timeline.fit(t[:40], False)


@pytest.mark.parametrize("by", [None, SERIES])
@pytest.mark.parametrize("seed", range(4))
def test_updates_in_any_pieces_give_the_exact_posterior(seed, by):
    X, t, y, timeline = table(seed, by)
    model = exact(X[:40], t[:40], y[:40], by, timeline)
    for rows in np.split(
        np.arange(40, 80), np.unique(np.random.default_rng(seed).integers(1, 40, 5))
    ):
        model = updated(model, X[rows], t[rows], y[rows])
    whole = exact(X[:80], t[:80], y[:80], by, model.layout.timeline)
    levels = np.array([0.1, 0.5])
    np.testing.assert_allclose(
        *(m.quantiles(X[80:], t[80:], levels) for m in (model, whole)), atol=1e-8
    )


@pytest.mark.parametrize("by", [None, SERIES])
def test_paths_have_the_covariance_that_conditioning_implies(by):
    """Seeing row i moves the mean of row j by their covariance over the variance of i."""
    X, t, y, timeline = table(0, by)
    model = exact(X[:40], t[:40], y[:40], by, timeline)
    X, t = X[41:60], t[41:60]
    [(rows, paths)] = model.sample(X, t, 40_000, np.random.default_rng(0))
    paths, mean = paths[np.argsort(rows)], model.predict(X, t)
    covariance = np.cov(paths)
    spread = model.quantiles(X, t, np.array([0.8413447]))[:, 0] - mean
    np.testing.assert_allclose(np.diag(covariance), spread**2, rtol=0.04)
    moved = updated(replace(model), X[4:5], t[4:5], mean[4:5] + 1).predict(X[5:], t[5:]) - mean[5:]
    np.testing.assert_allclose(covariance[4, 5:] / covariance[4, 4], moved, atol=0.03)
