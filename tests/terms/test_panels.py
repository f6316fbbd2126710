import numpy as np
import pandas as pd
import pytest

from forelearn import ProspectiveClassifier, ProspectiveRegressor, load, save
from forelearn.errors import InputError

DAYS = pd.date_range("2023-01-02", periods=280)
SIZES = {"kiosk": 5.0, "corner": 60.0, "mall": 900.0, "late": 200.0}


@pytest.fixture(scope="module")
def shops():
    """They share a weekend. One opened in the last week, one has a gap, and one also grows."""
    rows = pd.MultiIndex.from_product([DAYS, SIZES], names=["t", "shop"]).to_frame(index=False)
    day = (rows["t"] - DAYS[0]).dt.days
    mean = rows["shop"].map(SIZES) * np.where(rows["t"].dt.day_of_week > 4, 1.5, 1)
    rows["mean"] = mean * np.where(rows["shop"] == "mall", 1 + day / 500, 1)
    rows["y"] = rows["mean"] * np.random.default_rng(0).normal(1, 0.03, len(rows))
    absent = ((rows["shop"] == "late") & (day < 246)) | (
        (rows["shop"] == "kiosk") & (day // 90 == 1)
    )
    past, future = rows[~absent & (day < 250)], rows[day >= 250]
    return ProspectiveRegressor(series="shop").fit(past[["t", "shop"]], past["y"]), future


def test_series_share_their_week_and_keep_their_own_level(shops):
    model, future = shops
    off = (model.predict(future[["t", "shop"]]) / future["mean"] - 1).abs()
    assert off.groupby(future["shop"]).max().max() < 0.08


def test_a_new_series_gets_the_shared_shape_at_a_usual_size(shops):
    new = pd.DataFrame({"t": DAYS[-7:], "shop": "unheard of"})
    predicted = shops[0].predict(new)
    assert predicted[-1] / predicted[0] == pytest.approx(1.5, rel=0.05)
    assert SIZES["corner"] < predicted[0] < SIZES["mall"]
    lower, upper = shops[0].predict_interval(new).T
    assert lower[0] < SIZES["corner"] and SIZES["late"] < upper[0]


def test_a_forecast_has_each_series_and_survives_saving(shops, tmp_path):
    model, future = shops
    save(model, tmp_path / "model")
    ahead = load(tmp_path / "model").forecast("30d")
    assert list(ahead) == ["t", "shop", "prediction", "lower", "upper"]
    both = future.assign(direct=model.predict(future[["t", "shop"]])).merge(ahead)
    assert len(both) == len(ahead) == 120
    np.testing.assert_allclose(both["prediction"], both["direct"])
    assert both["y"].between(both["lower"], both["upper"]).mean() > 0.8


def test_components_add_up_to_the_prediction(shops):
    model, future = shops
    parts = model.components(future[["t", "shop"]])
    np.testing.assert_allclose(parts.sum(axis="columns"), model.predict(future[["t", "shop"]]))
    week = parts["week"][future["shop"] == "corner"]
    assert week.max() - week.min() == pytest.approx(30, rel=0.1)


def test_each_of_many_series_keeps_its_own_weekday():
    series, day = np.divmod(np.arange(150 * 70), 70)
    mean = 10 + 5 * (day % 7 == series % 7)
    X, y = pd.DataFrame({"t": DAYS[day], "id": series}), np.random.default_rng(0).normal(mean, 0.5)
    model = ProspectiveRegressor(series="id").fit(X[day < 56], y[day < 56])
    assert np.std(model.predict(X[day >= 56]) - mean[day >= 56]) < 0.35


def test_a_classifier_keeps_each_series_own_rate():
    day, series = np.divmod(np.arange(1500), 3)
    rate = np.array([0.1, 0.5, 0.8])
    X, y = (
        pd.DataFrame({"t": day, "s": series}),
        np.random.default_rng(0).random(1500) < rate[series],
    )
    ahead = ProspectiveClassifier(series="s").fit(X, y).forecast(1)
    assert ahead["probability_True"].tolist() == pytest.approx(rate, abs=0.08)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"series": "shops"}, "Did you mean 'shop'"),
        ({"series": "t"}, "other than the time"),
        ({"series": "gappy"}, "'gappy', row 3.*missing"),
        ({"series": "shop", "learner": "gbt"}, "need the default model"),
        ({"holidays": "Narnia"}, "holidays must be.*'Narnia'"),
        ({"holidays": [1, 2]}, "list of dates"),
    ],
)
def test_bad_series_and_holidays_are_named(options, message):
    X = pd.DataFrame({"t": DAYS[:20], "shop": "a", "gappy": [*"abc", None] * 5})
    with pytest.raises(InputError, match=message):
        ProspectiveRegressor(**options).fit(X, range(20))


def test_series_that_never_change_do_not_upset_the_others():
    rng, (day, series) = np.random.default_rng(0), np.divmod(np.arange(6000), 300)
    y = np.where(series % 3, rng.normal(50, 5, 6000), 7.0)
    X = pd.DataFrame({"t": day, "id": series})
    model = ProspectiveRegressor(series="id").fit(X[day < 19], y[day < 19])
    np.testing.assert_allclose(model.predict(X[-300:]), np.where(series % 3, 50, 7)[:300], rtol=0.1)
    assert model.converged_


@pytest.mark.parametrize("months", [30, 39, 48])
def test_a_panel_without_noise_converges(months):
    t = pd.date_range("2015", periods=months + 12, freq="MS").repeat(2)
    X, wave = pd.DataFrame({"t": t, "id": np.arange(len(t)) % 2}), np.sin(np.pi * t.month / 6)
    y = np.where(X["id"], 10 + 3 * wave, 500 - 200 * wave)
    model = ProspectiveRegressor(series="id").fit(X[:-24], y[:-24])
    assert model.converged_
    np.testing.assert_allclose(model.predict(X[-24:]), y[-24:], rtol=0.01)
