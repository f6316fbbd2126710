"""The parts of an assessment that train no model, against independent answers."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn import metrics as scikit

from forelearn.assess.changepoints import scores
from forelearn.assess.flags import find_flags
from forelearn.assess.metrics import all_metrics, calibration
from forelearn.assess.uncertainty import ExpectedLoss, confidence_interval, significantly_lower
from forelearn.assess.verdict import RULES, Evidence, first_matching_rule
from forelearn.tables.options import Reading
from forelearn.tables.reader import read_table

HOURS = np.arange(960)


@pytest.mark.parametrize("classes", [2, 3])
def test_measures_are_scikit_learns(rng, classes):
    output = rng.integers(1, 4, (300, classes)).astype(float)  # Ties matter to AUC.
    y = rng.integers(classes, size=300)
    output[np.arange(300), y] += 0.5 * rng.integers(3, size=300)
    output /= output.sum(axis=1, keepdims=True)
    score = output[:, 1] if classes == 2 else output
    assert all_metrics([output], [y]) == pytest.approx(
        {
            "log-loss": scikit.log_loss(y, output),
            "brier": np.mean(np.sum((output - np.eye(classes)[y]) ** 2, axis=1)) / 2,
            "auc": scikit.roc_auc_score(y, score, multi_class="ovr"),
            "error": 1 - scikit.accuracy_score(y, output.argmax(axis=1)),
        }
    )


def test_measures_of_numbers_and_calibration():
    assert all_metrics([np.array([3.0, -4])], [np.zeros(2)]) == {"rmse": 12.5**0.5, "mae": 3.5}
    found = calibration(np.repeat([0.1, 0.9], 10), np.arange(20) >= 7)
    assert found["observed"] == [0.3, 1] and found["error"] == pytest.approx(0.15)


def test_intervals_cover_the_mean_of_autocorrelated_losses(rng):
    intervals = [confidence_interval(np.repeat(rng.normal(size=200), 10)) for _ in range(300)]
    assert 0.9 <= np.mean([low < 0 < high for low, high in intervals]) <= 0.98


def test_pairing_sees_a_small_steady_gain_under_large_shared_noise(rng):
    shared = np.repeat(rng.exponential(size=20), 50)
    assert significantly_lower(shared, shared + 0.05) and not significantly_lower(
        shared, shared + 0.05, min_gain=0.1
    )
    assert sum(significantly_lower(*rng.exponential(size=(2, 200))) for _ in range(200)) <= 12


@pytest.mark.parametrize("rows", [1, 10, 200, 2000])
def test_a_promise_is_seldom_broken_by_chance_however_many_rows_are_checked(rng, rows):
    promises = [ExpectedLoss.from_windows(list(rng.normal(size=(4, 200)) ** 2)) for _ in range(150)]
    assert sum(p.exceeded_since(rng.normal(size=rows) ** 2) is not None for p in promises) <= 4


def test_a_broken_promise_says_since_when(rng):
    promise = ExpectedLoss.from_windows(list(rng.normal(size=(4, 200)) ** 2))
    losses = rng.normal(np.where(np.arange(1000) < 970, 0, 3)) ** 2
    assert promise.exceeded_since(losses) == pytest.approx(970, abs=3)


def change(errors, x):
    t, features = np.arange(len(x)), pd.DataFrame({"x": x})
    return scores(0 * errors, errors - errors.mean(), features, t, 0 * t).change()


def test_a_change_is_placed_and_named(rng):
    x, noise = rng.normal(size=(2, 960))
    step, flip = change(noise + (HOURS >= 600), x), change(noise + x * np.sign(HOURS - 300), x)
    assert (step.row, step.feature) == (pytest.approx(600, abs=20), None)
    assert (flip.row, flip.feature) == (pytest.approx(300, abs=20), "x")
    assert change(noise + 3 * (HOURS >= 940), x).row == pytest.approx(940, abs=5)
    assert change(noise + 2 * (abs(HOURS - 500) < 25), x).latest is None


@pytest.mark.parametrize(
    "errors",
    [
        lambda rng: rng.normal(size=960),
        lambda rng: rng.standard_t(2, size=960),
        lambda rng: rng.binomial(1, 0.02, 960).astype(float),
        lambda rng: lfilter([1], [1, -0.6], rng.normal(size=960)),
        lambda rng: rng.normal(0, 1 + HOURS / 100),
    ],
    ids=["normal", "heavy tails", "rare", "correlated", "growing noise"],
)
def test_noise_is_seldom_a_change(rng, errors):
    assert sum(change(errors(rng), rng.normal(size=960)) is not None for _ in range(100)) <= 3


def test_every_rule_can_be_the_first_that_holds(rng):
    flags = [name for name, value in vars(Evidence()).items() if value is False]
    cases = (
        Evidence(foreseen=rng.random(), **{name: rng.random() < 0.5 for name in flags})
        for _ in range(5000)
    )
    verdicts = [(case, first_matching_rule(case)) for case in cases]
    assert {rule.name for _, rule in verdicts} == {rule.name for rule in RULES}
    assert all(c.time_deployed for c, rule in verdicts if rule.verdict in ("periodic", "trend"))


def flags(frame):
    found = find_flags(read_table(frame, Reading(time="t", target="y")))
    return {flag.column: (flag.kind, flag.left_out) for flag in found}


def test_leaks_are_flagged_and_honest_columns_are_not(hourly, rng):
    members, guests = rng.poisson(100, 960), rng.poisson(20, 960)
    table = hourly(
        y=members + guests,
        members=members,
        guests=guests,
        estimate=members + guests + rng.normal(0, 0.3, 960),
        informative=members + rng.normal(0, 5, 960),
        drifting=HOURS / 10 + rng.normal(size=960),
        rare=(rng.random(960) < 0.01) * rng.random(960),
    )
    assert flags(table) == {
        "members": ("leak", True),
        "guests": ("leak", True),
        "estimate": ("leak", False),
    }


def test_a_renamed_target_is_left_out_but_a_perfect_feature_is_kept(hourly, rng):
    x = rng.normal(size=200)
    table = hourly(x=x, outcome=np.where(x > 0, "paid", "owed"), y=np.where(x > 0, "yes", "no"))
    assert flags(table) == {"outcome": ("leak", True), "x": ("leak", False)}


def test_only_a_true_clock_is_left_out(hourly, rng):
    clocks = {
        "serial": 7000 - HOURS,
        "order": np.cumsum(rng.integers(1, 9, 960)),
        "elapsed": HOURS / 24,
        "day": HOURS // 24,
        "hour": HOURS % 24,
        "batch": [f"batch {hour // 50}" for hour in HOURS],
        "shift": np.where(HOURS % 24 < 8, "night", "day"),
    }
    others = {
        "price": 10 + HOURS // 45 / 2,
        "whole price": 10 + HOURS // 45,
        "index": 100 + np.cumsum(rng.exponential(size=960)),
        "tariff": np.where(HOURS % 24 < 8, 0.12, 0.3),
    }
    found = flags(hourly(y=rng.normal(size=960), **clocks, **others))
    assert found == {name: ("clock", name in clocks) for name in clocks | others}
