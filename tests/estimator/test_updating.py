import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from forelearn import ProspectiveClassifier, ProspectiveRegressor, load, save
from forelearn.errors import InputError
from forelearn.estimator.prospective import RefitDue

pytestmark = pytest.mark.filterwarnings("ignore::forelearn.estimator.prospective.RefitDue")
DAYS = pd.DataFrame({"t": pd.date_range("2022", periods=700)})


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def one_step_ahead(model, X, y):
    answers = []
    for _, rows in X.groupby("t"):
        answers.append(getattr(model, "predict_proba", model.predict)(rows))
        model.update(rows, np.asarray(y)[rows.index])
    return np.concatenate(answers)


def test_one_step_ahead_is_nearly_the_best_possible(rng):
    y = lfilter([1], [1, -1.5, 0.55], shocks := rng.normal(size=700))
    model = ProspectiveRegressor().fit(DAYS[:600], y[:600])
    assert np.std(one_step_ahead(model, DAYS[600:], y) - y[600:]) < 1.07 * shocks[600:].std()
    assert model.forecast(1)["t"][0] == pd.Timestamp("2023-12-02") and model.refit_due_ is None


@pytest.mark.parametrize("kind", ["counts", "two classes", "three classes"])
def test_counts_and_classes_follow_a_level_that_wanders(rng, kind):
    X = DAYS[:260].loc[np.arange(260).repeat(8)].reset_index(drop=True)
    f = 1.5 * lfilter([1], [1, -0.97], rng.normal(0, 0.2, 260)).repeat(8)
    y = {"counts": rng.poisson(np.exp(f) / 2), "two classes": (rng.logistic(f) > 0) * 1}.get(
        kind, np.digitize(rng.logistic(f), [-1, 1])
    )
    model = (ProspectiveRegressor if kind == "counts" else ProspectiveClassifier)().fit(
        X[:1600], y[:1600]
    )
    truth = y[1600:] if kind == "counts" else np.eye(y.max() + 1)[y[1600:]]
    frozen = getattr(model, "predict_proba", model.predict)(X[1600:])
    assert np.mean((one_step_ahead(model, X[1600:], y) - truth) ** 2) < 0.97 * np.mean(
        (frozen - truth) ** 2
    )


@pytest.mark.parametrize("draw", [lambda rng, m: rng.normal(m), lambda rng, m: rng.poisson(m / 10)])
def test_a_typo_is_discounted_and_a_step_is_followed(rng, draw):
    y = draw(rng, np.where(np.arange(700) < 620, 50, 400))
    usual, y[601] = y[:600].mean(), 99_999
    model = ProspectiveRegressor().fit(DAYS[:600], y[:600]).update(DAYS[600:602], y[600:602])
    assert (
        model.forecast(1)["prediction"][0] == pytest.approx(usual, rel=0.1) and not model.refit_due_
    )
    with pytest.warns(RefitDue, match="the level has shifted"):
        model.update(DAYS[602:630], y[602:630])
    assert model.forecast(1)["prediction"][0] == pytest.approx(8 * usual, rel=0.2)


def test_a_large_move_of_a_random_walk_is_followed_at_once(rng):
    y = np.append(rng.normal(size=299), -5).cumsum()
    model = ProspectiveRegressor().fit(DAYS[:299], y[:299]).update(DAYS[299:300], y[299:])
    assert model.forecast(1)["prediction"][0] == pytest.approx(y[-1], abs=0.9)


def test_a_trend_goes_on_from_the_latest_row_and_the_model_stays_small(rng, tmp_path):
    t = pd.DataFrame({"t": np.arange(40_100)})
    y = rng.normal(t["t"] / 10)
    model = ProspectiveRegressor().fit(t[:100], y[:100])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for rows in np.split(np.arange(100, 40_000), 21):
            model.update(t.iloc[rows], y[rows])
    assert len(caught) == 1 and "history has grown" in model.refit_due_
    assert np.abs(model.predict(t[40_000:]) - y[40_000:]).mean() < 2
    assert len(model.predictor_.model.latent.posteriors[0].states) <= 4001


def panel(rng, days=120):
    X = pd.DataFrame(
        {
            "t": DAYS["t"][:days].repeat(4).array,
            "region": list("NNSS") * days,
            "shop": [1, 2] * 2 * days,
        }
    )
    return X, rng.normal(
        np.resize([10, 20, 300, 40], len(X)) * (1 + (X["t"].dt.day_of_week > 4)), 0.5
    )


def test_a_new_series_gets_its_own_level_and_the_others_week(rng, tmp_path):
    X, y = panel(rng)
    model = ProspectiveRegressor(series=["region", "shop"]).fit(X[:400], y[:400])
    new = X[360::4][:8].assign(region="W")
    model.update(new, 500 * y[new.index])
    save(model, tmp_path / "model")
    ahead = (
        load(tmp_path / "model").update(X[400:404], y[400:404]).forecast(7).query("region == 'W'")
    )
    np.testing.assert_allclose(
        ahead["prediction"], 5000 * (1 + (ahead["t"].dt.day_of_week > 4)), rtol=0.15
    )
    assert model.refit_due_ == "there are new series"


def test_a_new_id_gets_its_own_effect(rng):
    users = rng.integers(40, size=700)
    X = DAYS.assign(user=[f"u{k}" for k in users])
    y = rng.normal(rng.normal(0, 3, 40)[users], 0.5)
    model = ProspectiveRegressor().fit(X[:600], y[:600])
    model.update(X[600:606].assign(user=["new", "other"] * 3), [5, -5] * 3)
    found = model.predict(X[606:609].assign(user=["new", "other", "unseen"]))
    np.testing.assert_allclose(found, [5, -5, y.mean()], atol=1)


def test_rows_that_are_not_new_to_their_series_are_refused_whole(rng):
    X, y = panel(rng)
    model = ProspectiveRegressor(series=["region", "shop"], bounds=(0, None)).fit(X[:400], y[:400])
    model.update(X[400:420:4], y[400:420:4]).update(X[401:402], y[401:402])
    before = model.predict(X[420:])
    for rows, target, message in [
        (X[403:405], [1, 1], "row 404: '2022-04-12 00:00:00' is not after the last row of 'N / 1'"),
        (X[420:421], [np.inf], "is not a finite number"),
        (X[420:421], [-1], "is outside bounds"),
        (X[420:421], [None], "is missing"),
        (X[420:421].drop(columns="shop"), [1], "lacks 'shop'"),
    ]:
        with pytest.raises(InputError, match=message):
            model.update(rows, target)
    assert (model.predict(X[420:]) == before).all()


def test_what_cannot_be_updated_says_what_to_do():
    labels = ProspectiveClassifier().fit(DAYS[:20], ["a", "b"] * 10)
    with pytest.raises(InputError, match="The class 'c' is new"):
        labels.update(DAYS[20:21], ["c"])
    with pytest.raises(InputError, match="update needs the default model"):
        ProspectiveRegressor(learner="cart").fit(DAYS[:20], range(20)).update(DAYS[20:21], [1])


@pytest.mark.parametrize("earlier", ["format_1", "format_2"])
@pytest.mark.parametrize(
    "ask",
    [
        lambda model, X: model.update(X, [1]),
        lambda model, X: model.sample(X, 2),
        lambda model, X: model.components(X, by_feature=True),
    ],
)
def test_a_model_of_an_earlier_format_says_to_refit(earlier, ask):
    model = load(Path(__file__).parents[1] / "storage/saved" / earlier / "auto_trend.forelearn")
    with pytest.raises(InputError, match="so refit it"):
        ask(model, pd.DataFrame({"t": [999], "x": 0, "z": 0}))
