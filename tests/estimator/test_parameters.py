"""Bounds, quantiles, holidays, and what reaches the model."""

import warnings

import holidays
import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression

from forelearn import ProspectiveClassifier, ProspectiveRegressor, load, save
from forelearn.embeddings import Auto
from forelearn.errors import InputError
from forelearn.estimator.encoding import Encoding
from forelearn.learners import AutoLearner
from forelearn.terms import Terms

DAYS = pd.DataFrame({"t": pd.date_range("2021-01-01", periods=1100)})
US = sorted(holidays.country_holidays("US", years=range(2021, 2025)))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def noise():
    y = np.random.default_rng(0).normal(10, 2, len(DAYS))
    return ProspectiveRegressor().fit(DAYS, y)


def test_quantiles_are_the_noises_and_give_the_interval(noise):
    X, levels = pd.DataFrame({"t": pd.date_range("2024-01-07", periods=5)}), [0.9, 0.1, 0.5]
    quantiles = noise.predict_quantiles(X, levels)
    np.testing.assert_allclose(quantiles, np.tile(norm.ppf(levels, 10, 2), (5, 1)), atol=0.4)
    np.testing.assert_allclose(noise.predict_interval(X, 0.8), quantiles[:, [1, 0]])


@pytest.mark.parametrize(
    ("levels", "named"),
    [([0.5, 1], "unlike 1"), ([90], "90"), ([np.nan], "nan"), (["0.5"], "'0.5'"), ([], "a list")],
)
def test_a_wrong_level_is_named(noise, levels, named):
    with pytest.raises(InputError, match=f"levels.*{named}"):
        noise.predict_quantiles(DAYS, levels)


@pytest.mark.parametrize("sign", [1, -1])
def test_bounds_hold_a_steady_fall_or_rise_even_after_saving(sign, rng, tmp_path):
    y = sign * rng.normal(np.linspace(100, 10, 300), 1)
    model = ProspectiveRegressor(bounds=(0, None)[::sign])
    save(clone(model).fit(DAYS[:300], y), tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.bounds == model.bounds
    assert (sign * loaded.forecast(300)[["prediction", "lower", "upper"]] >= 0).all(axis=None)


@pytest.mark.parametrize("bounds", [(1, 0), (1, 1), 5, (0,), ("0", 9), (np.nan, 9), "01"])
def test_malformed_bounds_are_named(bounds):
    with pytest.raises(InputError, match="bounds must be"):
        ProspectiveRegressor(bounds=bounds).fit(DAYS[:20], np.ones(20))


def test_a_target_outside_its_bounds_is_named_unless_it_has_no_weight():
    model, y = ProspectiveRegressor(bounds=(0, 0.1)), np.linspace(0, 0.1, 20, dtype=np.float32)
    y[3] = 7
    with pytest.raises(InputError, match=r"row 3: '7\.0' is outside bounds, which are 0 and 0\.1"):
        model.fit(DAYS[:20], y)
    model.fit(DAYS[:20], y, sample_weight=1.0 * (y < 7))
    with pytest.raises(InputError, match="bounds needs the default model"):
        model.set_params(learner="gbt").fit(DAYS[:20], y)


@pytest.mark.parametrize(
    "given",
    [
        "us",
        holidays.country_holidays("US"),
        US,
        set(US),
        pd.DatetimeIndex(US),
        {"closed": pd.Series(pd.to_datetime(US)), "never": []},
    ],
    ids=lambda given: type(given).__name__,
)
def test_holidays_in_any_form_are_learned_and_survive_cloning_and_saving(given, rng, tmp_path):
    closed = DAYS["t"].dt.date.isin(US).to_numpy()
    y = rng.normal(np.where(closed, 60, 100), 2)
    model = clone(ProspectiveRegressor(holidays=given)).fit(DAYS[:730], y[:730])
    predicted = model.predict(DAYS[730:])
    assert np.abs(predicted[closed[730:]] - 60).mean() < 5
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    np.testing.assert_allclose(loaded.predict(DAYS[730:]), predicted)
    if isinstance(given, str | list | set):
        assert loaded.holidays == given
    else:  # These come back as other types.
        refitted = clone(loaded).fit(DAYS[:730], y[:730])
        np.testing.assert_allclose(refitted.predict(DAYS[730:]), predicted)


def test_named_events_have_their_own_effects(rng):
    sale, strike = np.split(rng.permutation(len(DAYS))[:60], 2)
    mean = np.full(len(DAYS), 100.0)
    mean[sale], mean[strike] = 140, 70
    events = {"sale": DAYS["t"][sale], "strike": DAYS["t"][strike].astype(str).tolist()}
    model = ProspectiveRegressor(holidays=events).fit(DAYS[:730], rng.normal(mean, 2)[:730])
    assert np.abs(model.predict(DAYS) - mean)[730:].max() < 8


def test_parts_that_are_passed_as_objects_are_the_ones_fitted(rng):
    X = pd.DataFrame({"t": range(200), "x": rng.normal(size=200)})
    y = (X["x"] > 0) ^ (X["t"] % 20 < 10)
    for parts in ({"learner": AutoLearner()}, {"embedding": Auto()}):
        model = ProspectiveClassifier(**parts).fit(X, y)
        assert model.predictor_.embedding.periods_ == [20]
        with pytest.raises(InputError, match="needs the default model"):
            model.components(X)


@pytest.mark.parametrize("learner", ["auto", "gbt", "forest", LinearRegression()], ids=str)
def test_a_feature_with_a_large_offset_is_not_lost(learner, rng, tmp_path):
    x = rng.uniform(-1, 1, 400)
    X = DAYS[:400].assign(x=1e9 + x)
    save(ProspectiveRegressor("t", learner, "none").fit(X[:300], x[:300]), tmp_path / "model")
    assert load(tmp_path / "model").score(X[300:], x[300:]) > 0.95


def test_only_a_column_that_float32_would_blur_is_shifted(rng):
    x = rng.normal(size=50)
    X = pd.DataFrame({"year": 2020.0 + (x > 0), "x": 100 + x, "big": 1e9 + x, "constant": 0.1})
    X.loc[0, "big"] = -999
    encoded = Encoding.fit(X).with_origins(X).transform(X)
    assert (encoded == X).all().tolist() == [True, True, False, True]
    np.testing.assert_allclose(
        np.diff(encoded[1:, 2].astype(np.float32)), np.diff(x[1:]), atol=1e-5
    )


def test_ranks_tell_a_blank_from_an_unseen_category():
    encoding = Encoding.fit(pd.DataFrame({"id": ["b", "a", "b", None]}), indicators=0)
    ranks = encoding.transform(pd.DataFrame({"id": ["b", "a", None, " ", "new"]}))
    np.testing.assert_array_equal(ranks[:, 0], [0, 1, np.nan, np.nan, -1])


def test_the_default_ignores_the_order_of_columns_and_nearly_their_precision(rng):
    X = pd.DataFrame(rng.normal(size=(600, 3)), columns=[*"abc"])
    X = X.assign(t=np.arange(600) // 4, shop=rng.choice([*"xyz"], 600))
    y = rng.normal(X["a"] * X["b"] + (X["shop"] == "x"), 0.3)
    single = X.astype(dict.fromkeys("abc", np.float32))
    first, reordered, rounded = (
        ProspectiveRegressor().fit(each, y).predict(each) for each in (X, X.iloc[:, ::-1], single)
    )
    np.testing.assert_array_equal(reordered, first)
    np.testing.assert_allclose(rounded, first, atol=1e-3)


def test_a_fit_that_did_not_converge_says_so(monkeypatch, rng):
    X, y, fit = DAYS[:50], rng.normal(size=50), Terms.fit
    with warnings.catch_warnings(action="error", category=ConvergenceWarning):
        assert ProspectiveRegressor().fit(X, y).converged_
        assert ProspectiveRegressor(learner="cart").fit(X, y).converged_

    def stopped_early(self, past):
        model = fit(self, past)
        model.converged = False
        return model

    monkeypatch.setattr(Terms, "fit", stopped_early)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        assert not ProspectiveRegressor().fit(X, y).converged_
