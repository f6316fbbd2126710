"""Paths, totals, the future's features, and each feature's effect."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from forelearn import ProspectiveClassifier, ProspectiveRegressor
from forelearn.errors import InputError

DAYS = pd.date_range("2023-06-01", periods=230)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def shops():
    """Each region's twelve shops share a shock each day, as large as their own."""
    rng, (day, shop) = np.random.default_rng(0), np.divmod(np.arange(230 * 36), 36)
    X = pd.DataFrame({"t": DAYS[day], "region": np.array(list("NSW"))[shop // 12], "shop": shop})
    y = rng.normal(100 + rng.normal(size=(230, 3))[day, shop // 12])
    return ProspectiveRegressor(series=["region", "shop"]).fit(X, y)


@pytest.mark.parametrize(("by", "spread"), [(["region"], 156**0.5), ([], 468**0.5)])
def test_a_totals_interval_allows_for_series_that_move_together(shops, by, spread):
    totals = shops.forecast(5, by=by)
    assert list(totals) == ["t", *by, "prediction", "lower", "upper"]
    assert np.mean(totals["upper"] - totals["lower"]) == pytest.approx(3.29 * spread, rel=0.25)
    rows = shops.forecast(5).groupby([*by, "t"])["prediction"].sum()
    np.testing.assert_allclose(totals["prediction"], rows)


@pytest.fixture(scope="module")
def two_shops():
    X = pd.DataFrame({"t": DAYS.repeat(2), "shop": [3, 4] * 230})
    return ProspectiveRegressor(series="shop").fit(X, np.random.default_rng(0).normal(100, 1, 460))


@pytest.mark.parametrize(
    ("horizon", "every", "starts", "days", "partial"),
    [
        ("17d", "1w", ["2024-01-17", "2024-01-24", "2024-01-31"], [7, 7, 3], [0, 0, 1]),
        ("44d", "1mo", ["2024-01-01", "2024-02-01"], [15, 29], [1, 0]),
        ("76d", "1q", ["2024-01-01", "2024-04-01"], [75, 1], [1, 1]),
    ],
)
def test_spans_count_from_the_first_step_or_follow_the_calendar(
    two_shops, horizon, every, starts, days, partial
):
    totals = two_shops.forecast(horizon, every=every).query("shop == 3")
    assert totals["t"].tolist() == list(map(pd.Timestamp, starts))
    assert totals["partial"].tolist() == partial
    np.testing.assert_allclose(totals["prediction"], 100 * np.array(days), rtol=0.01)


def test_a_day_of_hours_is_the_calendars_when_the_clocks_change(rng):
    t = pd.date_range(end="2024-10-25 23:00", periods=100, freq="h", tz="Europe/Rome")
    totals = (
        ProspectiveRegressor()
        .fit(pd.DataFrame({"t": t}), rng.normal(1, 1e-3, 100))
        .forecast(73, every="1d")
    )
    assert totals["prediction"].round().tolist() == [24, 25, 24] and not totals["partial"].any()
    assert (totals["t"].dt.hour == 0).all()


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, f: np.exp(rng.normal(f, 0.2)),
        lambda rng, f: rng.poisson(2 * np.exp(f)),
        lambda rng, f: rng.gamma(2, np.exp(f)) * (rng.random(len(f)) < 0.4),
    ],
    ids=["log-normal", "counts", "amounts"],
)
def test_paths_agree_with_the_means_and_quantiles(rng, draw):
    X = pd.DataFrame({"t": DAYS})
    model = ProspectiveRegressor().fit(
        X[:220], draw(rng, lfilter([1], [1, -0.9], rng.normal(0, 0.1, 220)))
    )
    paths = model.sample(X[:219:-1], 20_000)
    assert paths.shape == (20_000, 10) and paths.min() >= 0
    np.testing.assert_allclose(paths.mean(axis=0), model.predict(X[:219:-1]), rtol=0.06)
    upper = model.predict_quantiles(X[:219:-1], [0.9])[:, 0]
    assert np.mean(paths < upper) - 0.01 < 0.9 < np.mean(paths <= upper) + 0.01
    assert (model.sample(X[220:], 3) == model.sample(X[220:], 3)).all()


@pytest.fixture(scope="module")
def priced():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"t": DAYS.repeat(2), "shop": ["a", "b"] * 230, "area": [5, 9] * 230, "unit": "kg"}
    )
    X["price"] = rng.choice([8, 10, 12], 460)
    return ProspectiveRegressor(series="shop").fit(
        X[:400], rng.normal(100 - 3 * X["price"])[:400]
    ), X


def test_a_plan_is_matched_by_series_and_time_and_needs_no_constant_column(priced):
    model, X = priced
    plan = (
        X.drop(columns=["area", "unit"])
        .assign(note="", t=X["t"].astype(str))
        .sample(frac=1, random_state=0)
    )
    ahead = model.forecast(9, features=plan, quantiles=[0.05])
    rows = X[400:418].sort_values(["shop", "t"])
    np.testing.assert_allclose(ahead["prediction"], model.predict(rows))
    np.testing.assert_allclose(ahead["quantile_0.05"], ahead["lower"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda X: {}, "needs the future values of 'price'\\."),
        (lambda X: {"features": X.drop(columns="price")}, "features has no column 'price'"),
        (lambda X: {"features": X.drop(index=403)}, "no row for the time 2023-12-19 .* of 'b'"),
        (lambda X: {"features": pd.concat([X, X[400:401]])}, "comes again"),
        (lambda X: {"features": X, "by": "city"}, "which are 'shop', unlike 'city'"),
        (lambda X: {"features": X, "every": "1.5mo"}, "months must be whole"),
        (lambda X: {"features": X, "quantiles": [95]}, "between 0 and 1"),
    ],
)
def test_a_bad_plan_is_named(priced, options, message):
    with pytest.raises(InputError, match=message):
        priced[0].forecast(5, **options(priced[1]))


def test_each_feature_has_its_own_effect_even_under_a_components_name(rng):
    X = pd.DataFrame(rng.normal(size=(1500, 4)), columns=["level", "bent", "idle", "other"])
    X = X.assign(t=range(1500), kind=rng.choice(["a", "b"], 1500), empty=None)
    effects = {
        "level": -4 * X["level"],
        "bent": 3 * X["bent"].abs(),
        "kind": 2 * (X["kind"] == "a"),
        "idle": 0,
    }
    model = ProspectiveRegressor().fit(
        X, rng.normal(sum(effects.values()) + 2 * X["idle"] * X["other"], 0.3)
    )
    parts = model.components(X, by_feature=True)
    np.testing.assert_allclose(parts.sum(axis=1), model.predict(X))
    assert "level (model)" in parts and "features" not in parts and (parts["empty"] == 0).all()
    for name in ("level", "bent", "kind"):
        assert np.std(parts[name] - effects[name]) < 0.25 * np.std(effects[name])


def test_a_classifiers_features_add_up_to_its_log_odds(rng):
    X = pd.DataFrame({"t": range(600), "x": rng.normal(size=600), "z": rng.normal(size=600)})
    model = ProspectiveClassifier().fit(X, rng.logistic(2 * X["x"]) > 0)
    parts = model.components(X, by_feature=True)
    np.testing.assert_allclose(parts.sum(axis=1), model.components(X).sum(axis=1))
    assert parts["x"].std() > 1 and (parts.sum(axis=1) - parts["x"]).std() < 0.2
