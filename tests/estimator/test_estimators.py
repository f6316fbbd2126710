import doctest
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_classifiers_train, parametrize_with_checks

from forelearn import ProspectiveClassifier, ProspectiveRegressor, TimeSplit, prospective_risk
from forelearn.embeddings import Auto, Fourier
from forelearn.errors import InputError
from forelearn.estimator import prospective, validation
from forelearn.estimator.prospective import TooLittleHistory
from forelearn.learners import Cart, Mlp, OnePass
from forelearn.terms import Terms

HOUR = pd.Timedelta("1h")


def flipping(period=37, steps=2000):
    t = np.arange(steps)
    rng = np.random.default_rng(0)
    x = rng.choice([-1, 1], steps) * rng.uniform(1, 2, steps)
    return pd.DataFrame({"x": x, "t": t}), np.where((x > 0) ^ (t % period < period / 2), "a", "b")


# The checks pass arrays, whose first column stands in for the time.
@pytest.mark.filterwarnings("ignore::forelearn.estimator.prospective.TooLittleHistory")
@parametrize_with_checks([ProspectiveClassifier(time=0), ProspectiveRegressor(time=0)])
def test_scikit_learns_checks(estimator, check):
    if check.func is check_classifiers_train:
        pytest.skip("It needs both columns as features, so the next test adds a time column.")
    if check.func.__name__.startswith("check_sample_weight_equivalence"):
        pytest.skip("Weights are relative, while repeated rows are also more evidence.")
    check(estimator)


def test_the_training_check_passes_when_the_time_is_an_extra_column():
    class Timed(ProspectiveClassifier):
        def fit(self, X, y):
            return super().fit(np.c_[np.arange(len(X)), X], y)

        def _parse(self, X):
            return super()._parse(np.c_[np.arange(len(X)), X])

    check_classifiers_train("Timed", Timed(time=0))


@pytest.mark.parametrize("module", [prospective, validation])
def test_the_docstrings_run(module):
    result = doctest.testmod(module)
    assert result.attempted and not result.failed


def test_fitting_does_not_load_torch():
    script = (
        "import sys, forelearn; forelearn.ProspectiveRegressor(time=0)"
        ".fit([[t] for t in range(50)], range(50)); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.fixture(scope="module")
def risk_in_steps():
    return prospective_risk(ProspectiveClassifier(), *flipping(steps=3000), cutoff=300)


@pytest.mark.parametrize(
    ("respell", "period"),
    [
        (lambda t: t + 1.7e9, 37),
        (lambda t: t / 1000, 0.037),
        (lambda t: t * 3_600_000_000_000 + 17 * 10**17, 37 * 3.6e12),
        (lambda t: pd.Timestamp("2024-01-01") + t * HOUR, 37 * HOUR),
        (lambda t: (pd.Timestamp("2024-01-01") + t * HOUR).astype(str), 37 * HOUR),
        (lambda t: pd.Timestamp("2024-01-01", tz="Europe/Rome") + t * HOUR, 37 * HOUR),
    ],
    ids=["shifted", "scaled", "nanoseconds", "datetimes", "text", "zoned"],
)
def test_the_risk_does_not_depend_on_how_time_is_written(respell, period, risk_in_steps):
    X, y = flipping(steps=3000)
    X["t"] = respell(X["t"])
    model = ProspectiveClassifier().fit(X[:300], y[:300])
    assert risk_in_steps < 0.05
    assert prospective_risk(model, X[300:], y[300:]) == pytest.approx(risk_in_steps, abs=0.01)
    assert model.periods_[0] / period == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(("clock", "hours"), [("wall", 24), ("elapsed", 12.42), ("elapsed", 24)])
def test_cycles_follow_their_own_clock_through_daylight_saving(clock, hours):
    stamps = pd.date_range("2024-02-15", "2024-12-15", freq="2h", tz="America/New_York")
    naive = stamps.tz_localize(None) if clock == "wall" else stamps.tz_convert(None)
    y = np.sin(2 * np.pi * ((naive - naive[0]) / HOUR) / hours).to_numpy()
    X = pd.DataFrame({"t": stamps})
    model = ProspectiveRegressor().fit(X[:800], y[:800])
    assert model.clock_.wall == (clock == "wall")
    # The wrong clock would cost at least 0.01.
    assert prospective_risk(model, X[800:], y[800:]) < 0.002
    in_utc = X.assign(t=stamps.tz_convert("UTC"))
    np.testing.assert_array_equal(model.predict(in_utc), model.predict(X))


def test_times_that_cannot_be_put_on_the_fitted_clock_are_refused():
    stamps = pd.date_range("2024-03-01", periods=60, freq="D", tz="America/New_York")
    model = ProspectiveRegressor(embedding="none").fit(
        pd.DataFrame({"t": stamps.astype(str)}), range(60)
    )
    with pytest.raises(InputError, match="offsets of column 't'"):
        model.predict(pd.DataFrame({"t": ["2024-06-01T12:00Z"]}))
    with pytest.raises(InputError, match="'t' holds numbers"):
        model.predict(pd.DataFrame({"t": [5]}))


def test_the_order_of_rows_and_columns_does_not_matter():
    X, y = flipping(period=20, steps=400)
    X["t"] //= 2
    shuffled = np.random.default_rng(1).permutation(len(X))
    first = ProspectiveClassifier().fit(X, y).predict_proba(X)
    second = ProspectiveClassifier().fit(X.iloc[shuffled], y[shuffled]).predict_proba(X[["t", "x"]])
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(
    "learner",
    [
        "auto",
        "forest",
        LogisticRegression(),
        LinearSVC(),
        make_pipeline(StandardScaler(), LinearSVC()),
    ],
    ids=str,
)
def test_text_and_missing_features_work_with_any_learner(learner):
    rng = np.random.default_rng(0)
    shop = rng.choice(["north", "south", None], 200)
    X = pd.DataFrame({"t": range(200), "shop": shop, "x": rng.choice([1, np.nan], 200)})
    model = ProspectiveClassifier(learner=learner, embedding="none").fit(X, shop == "north")
    new = pd.DataFrame({"t": 999, "shop": ["north", "south", None, "unseen"], "x": None})
    assert model.predict(new).tolist() == [True, False, False, False]
    np.testing.assert_allclose(model.predict_proba(new).sum(axis=1), 1)


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series([7, -1], dtype="Int64"),
        pd.Series([True, False], dtype="boolean"),
        pd.Series([0.5, 1.5]),
        pd.Series([1, "a"]),
    ],
)
def test_labels_come_back_as_they_went_in(labels):
    X = pd.DataFrame({"t": range(40), "x": [-1, 1] * 20})
    model = ProspectiveClassifier(embedding="none").fit(X, pd.concat([labels] * 20))
    assert repr(model.predict(X[:2]).tolist()) == repr(labels.tolist())


def test_trees_tell_rare_categories_apart():
    shop = np.arange(1000) % 100
    X = pd.DataFrame({"t": range(1000), "shop": pd.Categorical(shop)})
    model = ProspectiveClassifier(learner=DecisionTreeClassifier(), embedding="none")
    assert model.fit(X, shop % 3).score(X, shop % 3) == 1


def test_a_learner_that_finds_its_own_period_reports_it():
    model = ProspectiveClassifier(learner="one_pass", embedding="none")
    assert model.fit(*flipping(period=20, steps=400)).periods_ == [20]


def test_given_periods_need_no_other_column():
    X = pd.DataFrame({"t": pd.date_range("2024-01-01", periods=500, freq="h")})
    y = np.cos(2 * np.pi * np.arange(500) / 36)
    model = ProspectiveRegressor(learner=LinearRegression(), embedding=["36h"]).fit(X[:50], y[:50])
    assert model.periods_ == [36 * HOUR]
    np.testing.assert_allclose(model.predict(X), y, atol=1e-5)


def test_a_grid_search_over_a_pipeline_prefers_time():
    X, y = flipping(period=20, steps=400)
    scale = make_column_transformer(
        (StandardScaler(), ["x"]), remainder="passthrough", verbose_feature_names_out=False
    )
    pipeline = make_pipeline(scale.set_output(transform="pandas"), ProspectiveClassifier())
    grid = {"prospectiveclassifier__embedding": ["none", "auto"]}
    search = GridSearchCV(pipeline, grid, cv=TimeSplit(2)).fit(X, y)
    assert search.best_params_ == {"prospectiveclassifier__embedding": "auto"}
    assert search.best_score_ > 0.95


@pytest.mark.parametrize(("t", "embedding"), [([5] * 6, "monomial"), (range(6), "auto")])
def test_too_little_history_gives_a_time_blind_model_that_says_so(t, embedding):
    X = pd.DataFrame({"t": t, "x": [-1, 1] * 3})
    with pytest.warns(TooLittleHistory, match="'t'"):
        model = ProspectiveClassifier(embedding=embedding).fit(X, [0, 1] * 3)
    assert model.periods_ == [] and "too little history" in str(model.finding_)
    np.testing.assert_array_equal(model.predict_proba(X), model.predict_proba(X.assign(t=1e6)))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X: X.rename(columns={"t": "T"}), "'t'.*'T'"),
        (lambda X: X.assign(t=X["t"].where(X["t"] != 3)), "'t', row 3.*missing"),
        (lambda X: X.assign(t=X["t"].replace(3, np.inf)), "'t', row 3.*infinite"),
        (lambda X: X.assign(x=np.inf), "'x', row 0.*infinite"),
    ],
)
def test_bad_columns_are_named_in_fit_and_in_predict(spoil, message):
    X, y = flipping(steps=30)
    model = ProspectiveClassifier(embedding="none")
    with pytest.raises(InputError, match=message):
        model.fit(spoil(X), y)
    with pytest.raises(InputError, match=message):
        model.fit(X, y).predict(spoil(X))


def test_mismatched_columns_are_named():
    X, y = flipping(steps=30)
    model = ProspectiveClassifier(embedding="none").fit(X, y)
    for other, message in [
        (X[["t"]], "lacks 'x'"),
        (X.assign(z=1), "adds 'z'"),
        (X.assign(x="high"), "'x', row 0.*not a number"),
    ]:
        with pytest.raises(InputError, match=message):
            model.predict(other)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"learner": "xgb"}, "Unknown learner 'xgb'.*gbt"),
        ({"learner": LinearRegression()}, "must be a classifier"),
        ({"embedding": "calendar"}, "needs dates"),
        ({"embedding": [0]}, "above zero"),
        ({"clock": "utc"}, "clock must be"),
    ],
)
def test_bad_parameters_are_refused(parameters, message):
    with pytest.raises(InputError, match=message):
        ProspectiveClassifier(**parameters).fit(*flipping(steps=30))


def test_a_diverged_learner_is_reported_and_leaves_no_fitted_model():
    X, _ = flipping(steps=64)
    model = ProspectiveRegressor(embedding="none").fit(X, X["x"])
    with pytest.raises(InputError, match="diverged"):
        model.set_params(learner=Mlp(rate=1e9)).fit(X, X["x"])
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "estimators.md").read_text()
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(manual.split("```python")[1].split("```")[0], names)
    assert names["model"].periods_ == [24 * HOUR]
    assert names["search"].best_score_ > 0.95


def noon_flips(hours=600, zone=None):
    X = pd.DataFrame({"t": pd.date_range("2024-03-20", periods=hours, freq="h", tz=zone)})
    X["x"] = np.random.default_rng(0).choice([-1.0, 1.0], hours)
    return X, ((X["x"] > 0) ^ (X["t"].dt.hour < 12)).to_numpy()


def test_a_polars_frame_keeps_its_time_zone():
    X, y = noon_flips(zone="Europe/Rome")
    frames = X, pl.from_pandas(X)
    first, second = (ProspectiveClassifier().fit(each[:200], y[:200]) for each in frames)
    np.testing.assert_array_equal(first.predict_proba(X), second.predict_proba(frames[1]))
    assert second.score(frames[1], y) == 1


def test_integer_column_names_are_names():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)))
    model = ProspectiveRegressor(time=0).fit(X, X[1])
    np.testing.assert_array_equal(model.predict(X[[2, 1, 0]]), model.predict(X))


@pytest.mark.parametrize(
    ("named", "built"),
    [
        ({"learner": "cart", "embedding": "fourier"}, {"learner": Cart(), "embedding": Fourier()}),
        ({"learner": "cart", "embedding": "auto"}, {"learner": Cart(), "embedding": Auto()}),
        ({"learner": "one_pass", "embedding": "none"}, {"learner": OnePass(), "embedding": "none"}),
        ({}, {"learner": Terms(), "embedding": "none"}),
    ],
)
def test_on_dates_a_part_works_as_its_name_does(named, built):
    X, y = noon_flips()
    first, second = (ProspectiveClassifier(**each).fit(X[:400], y[:400]) for each in (named, built))
    np.testing.assert_array_equal(first.predict_proba(X), second.predict_proba(X))
    assert second.score(X[400:], y[400:]) > 0.7


def test_a_parts_settings_can_be_set_and_searched():
    shared = Cart()
    assert ProspectiveClassifier(learner=shared).set_params(learner__depth=2).learner.depth == 2
    assert shared.depth is None
    model = ProspectiveClassifier(learner="cart", embedding="calendar")
    search = GridSearchCV(model, {"learner__depth": [1, None]}, cv=TimeSplit(2)).fit(*noon_flips())
    assert search.best_params_ == {"learner__depth": None}
    with pytest.raises(InputError, match="no setting 'height'; it has 'depth'"):
        model.set_params(learner__height=2)
