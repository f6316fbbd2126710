from pathlib import Path

import numpy as np
import pytest

from forelearn.assess.assessment import assess
from forelearn.assess.bootstrap import Paired
from forelearn.assess.comparison import Comparison
from forelearn.assess.flags import find_flags
from forelearn.assess.summary import held_out_sentence, summarise
from forelearn.assess.verdict import recommend

HOURS = np.arange(960)


def quiet(message):
    pass


def test_a_tide_is_found_and_halves_the_error_of_calendar_features(hourly, rng):
    level = np.sin(2 * np.pi * HOURS / 12.42) + 0.4 * np.sin(2 * np.pi * HOURS / 12)
    summary = summarise(assess(hourly(y=level + rng.normal(0, 0.1, 960))), Path("tide.csv"))
    assert summary["verdict"] == "periodic" and "12.42 h, 77 cycles seen" in summary["headline"]
    assert summary["recommended"]["model"] == "auto"
    assert "Caution" not in held_out_sentence(summary)
    models = summary["cutoffs"][-1]["models"]
    assert models["auto"]["risk"] ** 0.5 < models["calendar"]["risk"] ** 0.5 / 2


@pytest.mark.parametrize(
    ("target", "verdict", "model"),
    [
        (lambda x, rng: x, "no_time_effect", "no_time"),
        (lambda x, rng: x + HOURS / 200, "trend", "auto"),
        (lambda x, rng: x + np.cumsum(rng.normal(0, 0.1, 960)), "drift", "refit_recent"),
    ],
)
def test_verdicts(hourly, rng, target, verdict, model):
    x = rng.normal(size=960)
    assessment = assess(hourly(x=x, y=target(x, rng) + rng.normal(0, 0.3, 960)))
    assert (assessment.verdict, assessment.recommended) == (verdict, model)


def test_a_recommendation_that_loses_on_the_held_out_rows_says_so(hourly, rng):
    cycle = np.sin(HOURS * np.pi / 12) * np.where(HOURS < 720, 1, -1)
    summary = summarise(assess(hourly(y=cycle + rng.normal(0, 0.1, 960))), Path("a.csv"))
    assert summary["recommended"]["risk"] == pytest.approx(2, abs=0.1)
    assert "Caution" in held_out_sentence(summary)


def test_too_little_history_still_gives_a_model(hourly):
    table = hourly(x=[-1, 1] * 10, y=["no", "yes"] * 10)
    assessment = assess(table)
    assert assessment.verdict == "too_little_history"
    assert summarise(assessment, Path("a.csv"))["recommended"]["risk"] is None
    assert list(assessment.model.predict_parsed(table.features, table.times)) == list(table.target)


def test_the_held_out_rows_do_not_choose_the_model(hourly, rng):
    x = rng.normal(size=320)
    y = x + rng.normal(0, 0.3, 320)
    first, second = (
        Comparison(hourly(x=x, y=target), np.inf, 0, quiet)
        for target in (y, np.r_[y[:240], 50 - y[240:]])
    )
    assert first.choosing().risk == second.choosing().risk
    assert recommend(first) == recommend(second)
    assert second.trials[-1].losses["no_time"].mean() > 1000


def test_late_labels_and_the_horizon_are_respected(hourly):
    # With y = t, an error says how old the newest label behind a prediction is.
    comparison = Comparison(hourly(y=np.arange(160.0)), 30 * 3600, 5 * 3600, quiet)
    losses = comparison.trials[0].losses
    assert np.sqrt(losses["last_label"]).tolist() == [1, 2, 3, 4] + [5] * 26
    # Refits at hours 40, 50 and 60 know the labels up to 39, 45 and 55.
    means = np.repeat([39 / 2, 45 / 2, 55 / 2], 10)
    np.testing.assert_allclose(np.sqrt(losses["refit"]), np.arange(40, 70) - means)
    np.testing.assert_allclose(np.sqrt(losses["constant"]), np.arange(40, 70) - 39 / 2)


def test_leaks_and_clocks_are_flagged_and_honest_columns_are_not(hourly, rng):
    members, guests = rng.poisson(100, 960), rng.poisson(20, 960)
    table = hourly(
        y=members + guests,
        members=members,
        guests=guests,
        estimate=members + guests + rng.normal(0, 0.3, 960),
        serial=7000 - HOURS,
        batch=[f"batch {hour // 50}" for hour in HOURS],
        shift=np.where(HOURS % 24 < 8, "night", "day"),
        informative=members + rng.normal(0, 5, 960),
        drifting=HOURS / 10 + rng.normal(size=960),
        rare=(rng.random(960) < 0.01) * rng.random(960),
    )
    assert {flag.column: (flag.kind, flag.left_out) for flag in find_flags(table)} == {
        "members": ("leak", True),
        "guests": ("leak", True),
        "estimate": ("leak", False),
        "serial": ("clock", True),
        "batch": ("clock", True),
        "shift": ("clock", True),
    }


def test_a_renamed_target_is_left_out_but_a_perfect_feature_is_kept(hourly, rng):
    x = rng.normal(size=200)
    table = hourly(x=x, outcome=np.where(x > 0, "paid", "owed"), y=np.where(x > 0, "yes", "no"))
    assert {flag.column: flag.left_out for flag in find_flags(table)} == {
        "outcome": True,
        "x": False,
    }


def test_intervals_cover_the_mean_of_autocorrelated_losses(rng):
    intervals = [
        Paired({"a": np.repeat(rng.normal(size=200), 10)}).interval("a") for _ in range(200)
    ]
    assert 0.87 <= np.mean([low < 0 < high for low, high in intervals]) <= 0.98


def test_pairing_sees_a_small_steady_gain_under_large_shared_noise(rng):
    shared = np.repeat(rng.exponential(size=20), 50)
    scores = Paired({"a": shared, "b": shared + 0.01})
    assert scores.interval("a", "b") == pytest.approx((-0.01, -0.01))
    assert scores.beats("a", "b") and not scores.beats("a", "b", by=0.1)
