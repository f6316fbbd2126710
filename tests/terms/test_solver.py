"""The solver, against scikit-learn, dense algebra, and data drawn from its own prior."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from scipy.stats import kstest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import BayesianRidge, LogisticRegression

from forelearn import ProspectiveRegressor
from forelearn.terms import priors
from forelearn.terms.components.base import SERIES, Component, Intercept, Prior
from forelearn.terms.components.features import Linear
from forelearn.terms.components.kernels import Constant, Matern, OrnsteinUhlenbeck, RandomWalk
from forelearn.terms.holidays import Holidays
from forelearn.terms.latent_sum import Latent
from forelearn.terms.likelihoods import BoxCox, Categorical, Gaussian
from forelearn.terms.solver import Solver
from forelearn.terms.timeline import Points, Timeline

FLAT = Prior("", 0.0, 1e3, priors.NEVER_PRUNED)
NORMAL = Gaussian(BoxCox(1.0), 0.0, np.ones(2), 0.0, 1.0, np.zeros(1), np.ones(1))
CONSTANT = Component("level", Intercept(), Constant())


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def pinned(variance):
    return Prior("", 0.0, 1.0, priors.NEVER_PRUNED, np.log(variance), np.log(variance))


def points_of(t, X=None, series=None):
    X = np.zeros((len(t), 0)) if X is None else X
    series = np.zeros(len(t), int) if series is None else series
    return Points(X, t * 1.0, series, Timeline.fit(t, False), Holidays())


def solved(blocks, points, likelihood, y, tolerance=1e-7):
    solver = Solver(blocks, points, likelihood, y, np.ones(len(y)))
    solver.tolerance = tolerance
    solver.fit()
    assert solver.converged
    return solver, Latent([each.posterior() for each in solver.blocks], likelihood.directions, [])


def regression(X, prior):
    lines = Linear.fit(X, np.arange(X.shape[1]))
    points = points_of(np.arange(len(X)), X)
    return {None: [(CONSTANT, pinned(1e3)), (Component("x", lines), prior)]}, points, lines(points)


def test_the_variances_are_those_of_bayesian_ridge(rng):
    blocks, points, X = regression(rng.normal(size=(400, 30)), FLAT)
    y = rng.normal(X @ rng.normal(0, 0.2, 30), 0.7)
    solver, latent = solved(blocks, points, NORMAL, y[:, None])
    theirs = BayesianRidge(tol=1e-9).fit(X, y)
    variances = np.exp(solver.blocks[0].variances.logs[1:])
    np.testing.assert_allclose(variances, [1 / theirs.lambda_, 1 / theirs.alpha_], rtol=0.01)
    np.testing.assert_allclose(latent.posteriors[0].coefficients[:, 0], theirs.coef_, atol=1e-3)


@pytest.mark.parametrize("classes", [2, 4])
def test_labels_get_the_mode_of_penalised_logistic_regression(rng, classes):
    blocks, points, X = regression(rng.normal(size=(250, 3)), pinned(0.5))
    chances = softmax(X @ rng.normal(0, 0.6, (3, classes)), axis=1)
    labels = (chances.cumsum(axis=1) < rng.random((250, 1))).sum(axis=1)
    y = labels[:, None] == np.arange(classes == 2, classes)
    likelihood = Categorical(np.zeros(classes), np.eye(y.shape[1]))
    _, latent = solved(blocks, points, likelihood, y, 1e-4)
    theirs = LogisticRegression(alpha=2.0, tol=1e-9).fit(X, labels).predict_proba(X)
    ours = likelihood.probabilities(latent.mean(points))
    np.testing.assert_allclose(ours, theirs[:, -y.shape[1] :], atol=0.01)


def test_crossed_blocks_reach_the_joint_posterior_mean(rng):
    ids, series = rng.integers(20, size=200), rng.integers(1, size=200)
    X = np.column_stack([ids, rng.normal(ids / 5), rng.integers(8, size=200)])
    points, line = points_of(np.arange(200), X, series), Linear.fit(X, np.array([1]))
    y = rng.normal(rng.normal(size=20)[ids] + X[:, 1] + X[:, 2] / 4, 0.3)
    blocks = {
        None: [(CONSTANT, pinned(100)), (Component("x", line), pinned(1))],
        0: [(CONSTANT, pinned(1))],
        2: [(CONSTANT, pinned(0.5))],
    }
    solver, latent = solved(blocks, points, NORMAL, y[:, None], 1e-4)
    same = [X[:, k, None] == X[:, k] for k in (0, 2)]
    prior = 100 + line(points) @ line(points).T + same[0] + 0.5 * same[1]
    exact = prior @ np.linalg.solve(prior + np.exp(solver.noise) * np.eye(200), y)
    np.testing.assert_allclose(latent.mean(points)[:, 0], exact, atol=0.01)


def test_forecasts_are_calibrated_on_draws_from_the_prior(rng):
    """Many series, each a walk and an AR(1) process, with variances that the solver must learn."""
    steps, count, keep = 50, 300, np.exp(-1 / 3)
    fading = rng.normal(size=(steps, count))
    for step in range(1, steps):
        fading[step] = keep * fading[step - 1] + np.sqrt(1 - keep**2) * fading[step]
    walk = rng.normal(0, 0.3, (steps, count)).cumsum(axis=0)
    y = rng.normal(rng.normal(size=count) + walk + fading, 0.5).ravel()
    t, series = np.divmod(np.arange(len(y)), count)
    past, last = t < 40, t == steps - 1
    points = points_of(t[past], series=series[past])
    kernels = RandomWalk(40), OrnsteinUhlenbeck(3), Constant()
    own = [(Component("own", Intercept(), each), FLAT._replace(family="own")) for each in kernels]
    blocks = {None: [(CONSTANT, pinned(100))], SERIES: own}
    solver, latent = solved(blocks, points, NORMAL, y[past, None], 0.5)
    future = Points(np.zeros((count, 0)), t[last] * 1.0, series[last], points.timeline, Holidays())
    mean, variance, _ = latent.moments(future)
    z = (y[last] - mean[:, 0]) / np.sqrt(variance[:, 0] + solver.dispersions()[-count:, 1])
    assert kstest(z, "norm").pvalue > 0.01
    assert z.std() == pytest.approx(1, abs=0.15)


def test_a_calendar_periods_p_value_is_valid_under_noise(rng, monkeypatch):
    monkeypatch.setattr("forelearn.terms.significance.USE_THRESHOLD", np.log(10))
    X = pd.DataFrame({"t": pd.date_range("2020", periods=100)})
    findings = [ProspectiveRegressor().fit(X, y).finding_ for y in rng.normal(size=(60, 100))]
    assert np.mean([len(each.periods) for each in findings]) <= 0.1


def test_a_fit_that_is_cut_short_says_so(rng, monkeypatch):
    monkeypatch.setattr(priors, "MAX_ITERATIONS", 1)
    X = pd.DataFrame({"t": range(200)})
    with pytest.warns(ConvergenceWarning):
        model = ProspectiveRegressor().fit(X, expit(rng.normal(size=200).cumsum()))
    assert not model.converged_


def test_every_series_and_id_gets_its_own_effect_beyond_the_sample(rng, monkeypatch):
    monkeypatch.setattr(priors, "MAX_ROWS", 1500)
    t, series = np.divmod(np.arange(6000), 500)
    who = rng.integers(100, size=6000)
    mean = rng.normal(0, 3, 500)[series] + rng.normal(0, 3, 100)[who]
    X = pd.DataFrame({"t": t, "s": series, "who": who.astype(str)})
    model = ProspectiveRegressor(series="s").fit(X[t < 11], rng.normal(mean)[t < 11])
    assert np.std(model.predict(X[t == 11]) - mean[t == 11]) < 0.6


def test_the_filter_for_one_column_agrees_with_that_for_many(rng):
    points = points_of(np.sort(rng.integers(0, 60, 200)), series=rng.integers(3, size=200))
    moving = [
        (Component("level", Intercept(), each), pinned(1)) for each in (RandomWalk(60), Matern(5))
    ]
    blocks = {None: [(CONSTANT, pinned(10)), *moving], SERIES: moving}
    solver = Solver(blocks, points, NORMAL, rng.normal(size=(200, 1)), np.ones(200))
    solver.fit(1)
    for r in (block.last for block in solver.blocks):
        np.testing.assert_allclose(
            r.inverse(r.z[r.design.inverse]), r.alpha[r.design.inverse], atol=1e-8
        )
