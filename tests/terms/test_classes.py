"""Many classes."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import norm

from forelearn import ProspectiveClassifier, load, save
from forelearn.terms.boosting import boost


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def days(count, **features):
    return pd.DataFrame({"t": pd.date_range("2020", periods=count), **features})


def draw(chances, rng):
    return (chances.cumsum(axis=1) < rng.random((len(chances), 1))).sum(axis=1)


def excess(chances, predicted):
    """Return the log-loss above that of the true chances."""
    return np.mean(np.sum(chances * np.log((chances + 1e-300) / (predicted + 1e-12)), axis=1))


def test_ordered_classes_pool_their_rows_whatever_their_names(rng):
    X = days(2000, a=rng.normal(size=2000), b=rng.normal(size=2000))
    mean = (np.sign(X["a"]) * X["b"] + (X["t"].dt.day_of_week > 4)).to_numpy()
    edges = np.r_[-np.inf, np.linspace(-1.8, 2.2, 39), np.inf]
    chances = np.diff(norm.cdf(edges, mean[:, None], 0.6))[:, rng.permutation(40)]
    model = ProspectiveClassifier().fit(X[:1600], draw(chances, rng)[:1600])
    blind = excess(chances[1600:], chances.mean(axis=0))
    assert excess(chances[1600:], model.predict_proba(X[1600:])) < 0.4 * blind
    assert model.periods_ == [pd.Timedelta("7D")]


def test_a_class_that_arrives_late_keeps_its_share_and_one_that_left_loses_it(rng):
    y = rng.integers(8, size=900)
    y[750:][y[750:] < 3] = 8
    ahead = ProspectiveClassifier().fit(days(900), y).forecast(7).filter(like="probability").mean()
    assert ahead.iloc[8] == pytest.approx(3 / 8, abs=0.1)
    assert ahead.iloc[:3].max() < 0.04


def test_noise_gives_the_shares_and_no_finding(rng):
    X, shares = (
        days(900, a=rng.normal(size=900)),
        1 / np.arange(1, 13) / np.sum(1 / np.arange(1, 13)),
    )
    y = rng.choice(12, 700, p=shares)
    model = ProspectiveClassifier().fit(X[:700], y)
    assert excess(np.bincount(y) / 700, model.predict_proba(X[700:])) < 0.02
    assert not model.periods_ and not model.finding_.trend_claimed


def test_components_add_up_to_the_log_odds(rng):
    X = days(400, a=rng.normal(size=400), b=rng.normal(size=400))
    y = np.array(list("abcdef"))[np.digitize(X["a"] * X["b"], [-1, -0.3, 0, 0.3, 1])]
    model = ProspectiveClassifier(embedding="none").fit(X, y)
    parts = model.components(X)
    assert parts["a", "interactions"].std() > 0.3
    odds = parts.T.groupby(level="class").sum().T
    np.testing.assert_allclose(softmax(odds, axis=1), model.predict_proba(X), atol=1e-6)


def test_each_series_has_its_own_shares_and_a_new_one_has_everyones(rng):
    day, shop = np.divmod(np.arange(1500), 3)
    shares = softmax(rng.normal(size=(3, 6)), axis=1)
    X = pd.DataFrame({"t": day, "shop": shop})
    model = ProspectiveClassifier(series="shop").fit(X, draw(shares[shop], rng))
    predicted = model.predict_proba(pd.DataFrame({"t": 500, "shop": [0, 1, 2, 9]}))
    np.testing.assert_allclose(predicted[:3], shares, atol=0.07)
    np.testing.assert_allclose(predicted[3], shares.mean(axis=0), atol=0.1)


def test_weights_decide_between_two_rules(rng):
    X = pd.DataFrame({"t": range(600), "a": rng.integers(5, size=600).astype(str)})
    first = rng.random(600) < 0.5
    y = (X["a"].astype(int) + ~first) % 5
    model = ProspectiveClassifier().fit(X, y, sample_weight=np.where(first, 1, 9))
    assert (model.predict(X) == (X["a"].astype(int) + 1) % 5).all()


@pytest.mark.parametrize("rows", [5, 12, 70])
def test_as_many_classes_as_rows_still_give_probabilities(rows, rng):
    X = days(rows + 3, a=rng.normal(size=rows + 3))
    with np.errstate(all="raise", under="ignore"):
        model = ProspectiveClassifier(embedding="auto" if rows > 8 else "none")
        predicted = model.fit(X[:rows], np.arange(rows)).predict_proba(X[rows:])
    assert predicted.shape == (3, rows) and predicted.min() > 0.05 / rows


def test_columns_that_move_together_tell_many_classes_apart(rng, tmp_path):
    cluster = rng.integers(24, size=500)
    centres = rng.normal(size=(12, 4))
    # Each class is two opposite clusters, so no line can tell it.
    hidden = np.vstack([centres, -centres])[cluster] + rng.normal(0, 0.15, (500, 4))
    X = pd.DataFrame(hidden @ rng.normal(size=(4, 130))).assign(t=range(500))
    model = ProspectiveClassifier(embedding="none").fit(X[:400], cluster[:400] % 12)
    save(model, tmp_path / "model")
    assert load(tmp_path / "model").score(X[400:], cluster[400:] % 12) > 0.9


def test_trees_can_give_each_of_many_classes_its_own_stretch_of_a_feature():
    """With the 48 bins that a number gets, at most 48 of these 80 classes could be told apart."""
    x = np.random.default_rng(0).random(4000)
    y = np.eye(80)[(80 * x).astype(int)]

    def derivatives(f):
        p = softmax(f, axis=-1)
        return y - p, p * (1 - p)

    _, held_out = boost(x[None], 0 * y, derivatives, seed=0)
    assert np.mean(held_out.argmax(axis=1) == y.argmax(axis=1)) > 0.8
