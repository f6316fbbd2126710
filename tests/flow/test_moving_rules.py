"""Motions with known answers, through the estimators."""

from copy import deepcopy
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_moons
from sklearn.neighbors import KNeighborsClassifier

from forelearn import ProspectiveClassifier, ProspectiveRegressor, load, save
from forelearn.assess import assess
from forelearn.embeddings import Flow, NoTime
from forelearn.embeddings.flow.search import Found
from forelearn.errors import InputError
from forelearn.fitting import Method
from forelearn.learners import Mlp
from forelearn.processes import CycleWithDrift, Homogeneous, Linear, TurningDigits
from forelearn.processes.moving import turned
from forelearn.terms import Terms

T = np.arange(1800)
PAST = 1200


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def frame(x, t=T):
    return pd.DataFrame(x).add_prefix("x").assign(t=t)


def moons(degrees):
    x, y = make_moons(len(degrees), noise=0.08, random_state=0)
    return turned(x, degrees), y


def fitted(X, y, **options):
    """Return the model, and its error on the rows after the past."""
    if y.dtype.kind == "f":
        model = ProspectiveRegressor(**options).fit(X[:PAST], y[:PAST])
        return model, np.sqrt(np.mean((model.predict(X[PAST:]) - y[PAST:]) ** 2))
    model = ProspectiveClassifier(**options).fit(X[:PAST], y[:PAST])
    return model, 1 - model.score(X[PAST:], y[PAST:])


def rates(model):
    return {(each.kind, *each.columns): each.rate for each in model.finding_.motion}


def crossing(rng):
    y = rng.integers(2, size=len(T))
    return frame(rng.normal(np.where(y, 1, -1) * (T / 250 - 3), 0.4)), np.array(["down", "up"])[y]


def creeping(rng):
    x = rng.uniform(0, 10, len(T))
    return frame(x), rng.normal(np.exp(-((x - 2 - T / 300) ** 2)), 0.1)


@cache
def fitted_once(table):
    """Return a table, the default model on it and its error. Tests must not change them."""
    X, y = table(np.random.default_rng(0))
    return X, y, *fitted(X, y)


def test_a_line_that_turns_about_any_point_of_a_fixed_square(rng):
    x = rng.uniform(-1, 1, (len(T), 5))
    model, error = fitted(frame(x), turned(x[:, :2] - [0.3, -0.2], -0.1 * T)[:, 0] > 0)
    assert rates(model) == pytest.approx({("turns", "x0", "x1"): 0.1}, rel=0.05)
    assert error < 0.04


def test_a_shear(rng):
    x = rng.uniform(-1, 1, (len(T), 2))
    model, error = fitted(frame(x), np.abs(x[:, 0] - x[:, 1] * (T / 900 - 0.8)) < 0.4)
    assert rates(model) == pytest.approx({("shears", "x0", "x1"): 1 / 900}, rel=0.1)
    assert error < 0.05


def test_prices_that_inflate(rng):
    real = rng.lognormal(0, 0.4, len(T))
    model, error = fitted(frame(real * np.exp(T / 800)), rng.normal(np.sin(3 * real), 0.1))
    assert rates(model) == pytest.approx({("stretches", "x0"): 1 / 800}, rel=0.1)
    assert error < 0.2


def test_each_class_may_have_its_own_motion():
    *_, model, error = fitted_once(crossing)
    speeds = {each.label: each.rate for each in model.finding_.motion}
    assert speeds == pytest.approx({"down": -1 / 250, "up": 1 / 250}, rel=0.05)
    assert error < 0.01


@pytest.mark.parametrize(
    ("course", "degrees"),
    [
        ("goes on", 2.0 * T),
        ("has stopped", 0.25 * np.minimum(T, 700)),
        ("slows", -200 * np.exp(-T / 450)),
        ("swings", 100 * np.sin(T / 140)),
    ],
)
def test_the_evidence_chooses_the_course(course, degrees):
    x, y = moons(degrees)
    model, error = fitted(frame(x), y)
    assert {each.course for each in model.finding_.motion} == {course}
    assert error < 0.03


@pytest.mark.parametrize("options", [{}, {"embedding": "flow", "learner": "forest"}])
def test_few_uneven_dates_odd_units_blanks_and_categories(rng, options):
    days = np.repeat([0, 9, 31, 40, 55, 70], 300)
    x, y = moons(2.0 * days)
    X = frame(x * [1e4, 1e-3] + [1e6, 0], pd.Timestamp("2020") + pd.to_timedelta(days, "D"))
    X = X.assign(x0=X["x0"].mask(rng.random(len(T)) < 0.05), noise=rng.normal(size=len(T)))
    model, error = fitted(X.assign(shop=[f"shop {k // 40}" for k in T]), y, **options)
    assert rates(model) == pytest.approx({("turns", "x0", "x1"): 2 / 86400}, rel=0.05)
    assert error < 0.06


def test_any_learner_can_use_it_and_rates_ignore_its_scaling(rng):
    x = rng.uniform(0, 100, len(T))
    X, y = frame(x), np.abs(x - 20 - T / 30) < 10
    model, error = fitted(X, y, embedding="flow", learner=KNeighborsClassifier())
    assert rates(model) == pytest.approx({("slides", "x0"): 1 / 30}, rel=0.05)
    assert error < 0.02


def test_only_a_learner_without_a_trend_takes_one_for_a_slide(rng):
    x = rng.uniform(0, 10, len(T))
    X, y = frame(x), rng.logistic(x) > 2 + T / 300
    assert not fitted(X, y)[0].finding_.motion
    flow = fitted(X, y, embedding="flow", learner="forest")[0]
    assert rates(flow) == pytest.approx({("slides", "x0"): 1 / 300}, rel=0.2)


STATIC = {
    "inputs drift across a boundary": lambda x, moved, rng: (moved, moved[:, 0] > 1),
    "inputs drift under a noisy rule": lambda x, moved, rng: (moved, rng.logistic(moved[:, 0]) > 1),
    "inputs drift under a curve": lambda x, moved, rng: (
        moved,
        rng.normal(np.sin(moved[:, 0]), 0.2),
    ),
    "an idle column drifts": lambda x, moved, rng: (moved + 8 * (x > 0) * [0, 1], x[:, 1] > 0),
    "labels flip": lambda x, moved, rng: (x, (x.sum(axis=1) > 0) ^ (T % 300 < 150)),
    "the rule jumps once": lambda x, moved, rng: (x, np.where(T < 500, x[:, 0], x[:, 1]) > 0),
    "effects grow": lambda x, moved, rng: (x, rng.normal(np.abs(x[:, 0]) * (1 + T / 500), 0.3)),
}


@pytest.mark.parametrize("name", STATIC)
def test_no_motion_is_claimed_where_no_rule_moves(name, rng):
    x = rng.normal(size=(len(T), 2))
    X, y = STATIC[name](x, x + np.outer(T / 600, [1, 0]), rng)
    assert not fitted(frame(X), y)[0].finding_.motion


@pytest.mark.parametrize("seed", range(3))
def test_labels_that_flip_on_sliding_inputs_are_not_classes_that_swing(seed):
    rows = CycleWithDrift(steps=3000).rows(Homogeneous(), seed)
    predictor, future = Method(NoTime(), Terms()).fit(rows.before(250)), rows.since(250)
    assert np.mean(predictor.decide(future.X, future.t) != future.y) < 0.05


def test_the_default_drops_a_motion_that_does_not_help_it_on_later_rows(rng, monkeypatch):
    X, y, model, _ = fitted_once(creeping)
    slide = model.predictor_.model.layout.motion
    monkeypatch.setattr("forelearn.terms.motion.find_motion", lambda *_, **named: Found(slide))
    assert fitted(X, y)[0].finding_.motion
    assert not fitted(X, rng.normal(np.sin(X["x0"]), 0.1))[0].finding_.motion


@pytest.mark.parametrize(
    ("method", "cutoff"),
    [((NoTime(), Terms()), 25), ((Flow(), Mlp(hidden=(8, 8), rate=0.01)), 50)],
)
def test_a_class_keeps_its_label_as_it_moves(method, cutoff):
    rows = Linear(steps=2000, label_noise=0.05).rows(Homogeneous(rows_per_step=20), 0)
    predictor, future = (
        Method(*method, scale_inputs=True).fit(rows.before(cutoff)),
        rows.since(cutoff),
    )
    assert np.mean(predictor.decide(future.X, future.t) != future.y) < 0.07


def test_images_turn_back_and_upright_ones_are_left_alone():
    pytest.importorskip("mlxtend")
    errors = []
    for degrees in (0.0, 0.9):
        process = TurningDigits(degrees=degrees)
        rows = process.rows(Homogeneous(rows_per_step=10), 0)
        predictor = Method(Flow(), Mlp(hidden=(64,), epochs=10, rate=0.05)).fit(rows.before(200))
        found = [each.rate for each in predictor.embedding.finding_.motion]
        assert found == pytest.approx([degrees] if degrees else [], rel=0.03)
        future = process.scored_rows(rows, 0).since(200)
        errors.append(np.mean(predictor.decide(future.X, future.t) != future.y))
    assert errors[1] < errors[0] + 0.02 < 0.15


def test_the_motion_is_a_component_and_its_uncertainty_grows():
    model = deepcopy(fitted_once(creeping)[2])
    # The flank of the bump is where an error in its place shows.
    ahead = np.array([PAST - 1, 2 * PAST, 30 * PAST])
    flank = frame(2.7 + ahead / 300, ahead)
    parts = model.components(flank)
    np.testing.assert_allclose(parts.sum(axis=1), model.predict(flank))
    assert parts["motion"].tolist()[:2] == pytest.approx([0, np.exp(-0.49)], abs=0.1)
    widths = np.diff(model.predict_interval(flank))[:, 0]
    model.predictor_.model.layout.motion.flows[1:] = []
    added = widths - np.diff(model.predict_interval(flank))[:, 0]
    assert 0 < added[0] < added[1] < added[2] / 5


def test_series_of_a_panel_share_a_motion(rng):
    X, y = crossing(rng)
    model, error = fitted(X.assign(s=T % 4), y, series="s")
    assert model.finding_.motion
    assert error < 0.01


@pytest.mark.parametrize("table", [crossing, creeping])
@pytest.mark.parametrize("options", [{}, {"embedding": "flow", "learner": "cart"}])
def test_a_saved_motion_answers_the_same(table, options, tmp_path):
    X, y, model, _ = fitted_once(table)
    if options:
        model = fitted(X, y, **options)[0]
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.finding_ == model.finding_ and loaded.finding_.motion
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))


def test_what_cannot_move_passes_through(rng):
    x = np.column_stack([rng.uniform(0, 10, len(T)), T % 3, rng.normal(size=len(T))])
    y = (np.abs(x[:, 0] - 2 - T / 300) < 1) * 1
    x[::10, 0] = np.nan
    moved = Flow().fit(x, y, T).transform(x, T)
    np.testing.assert_array_equal(moved[:, 1:], x[:, 1:])
    assert np.array_equal(np.isnan(moved), np.isnan(x)) and np.nanstd(moved - x) > 0.5
    assert Flow(fixed=(0,)).fit(x, y, T).transform(x, T) is x


def test_too_few_times_change_nothing_and_the_finding_says_so():
    t = np.repeat([0, 1], 300)
    x, y = moons(30.0 * t)
    flow = Flow().fit(x, y, t)
    assert flow.transform(x, t) is x
    assert "too little history" in str(flow.finding_)


def test_an_image_larger_than_the_row_is_refused():
    with pytest.raises(InputError, match="needs 64 columns, not 3"):
        Flow(image=(8, 8)).fit(np.zeros((50, 3)), T[:50], T[:50])


@pytest.mark.parametrize("times", [12, 120])
def test_assess_says_what_moves_and_draws_it(times):
    days = T[:PAST] * times // PAST * (PAST // times)
    x, y = moons(0.1 * days)
    table = frame(x, pd.Timestamp("2020") + pd.to_timedelta(days, "D")).assign(y=y)
    result = assess(table.rename(columns={"x0": "<b>"}), time="t", target="y")
    assert (result.verdict, result.summary["rule"]) == ("trend", "motion")
    [sentence] = [each for each in result.summary["findings"] if "turn by" in each]
    assert "'<b>' and 'x1'" in sentence and "per year" in sentence
    assert float(sentence.split("by ")[1].split("°")[0]) == pytest.approx(36.5, rel=0.05)
    assert "How the rule moves" in result.report and "<b>" not in result.report
