"""What `check` notices, and how it says so."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from forelearn import ProspectiveRegressor
from forelearn.assess import assess
from forelearn.assess.monitor import ResidualScan, overdispersion
from forelearn.tables.times import read_times

LATE = pd.Timestamp("2024-08-11")


@pytest.fixture(scope="module")
def shops():
    """Return an assessment of shops that sell 2 to 300 a day, and their next four weeks."""
    rng, (day, shop) = np.random.default_rng(0), np.divmod(np.arange(238 * 10), 10)
    level = np.exp(lfilter([1], [1, -0.9], rng.normal(0, 0.03, (238, 10)), axis=0).ravel())
    y = rng.poisson(np.geomspace(2, 300, 10)[shop] * level * (1 + 0.4 * (day % 7 > 4)))
    rows = pd.DataFrame({"t": pd.date_range("2024", periods=238)[day], "shop": shop, "y": y})
    return assess(rows[day < 210], time="t", target="y", series="shop"), rows[day >= 210]


def test_unchanged_rows_pass_in_any_order(shops):
    result, new = shops
    assert result.check(new).within and str(result.check(new)) == str(result.check(new[::-1]))


def test_a_fall_of_everything_is_named_as_a_bias(shops):
    result, new = shops
    found = result.check(new.assign(y=(0.3 * new["y"]).round()))
    assert "bias" in found.problems and "Biased since 2024-07-29" in str(found)
    assert any(f"{size} % below the forecast" in str(found) for size in range(67, 74))


def test_a_small_series_that_stops_is_named_with_its_time(shops):
    result, new = shops
    found = result.check(new.assign(y=new["y"].mask((new["shop"] == 2) & (new["t"] >= LATE), 0)))
    assert (found.problems, found.at_fault, found.since) == (["bias"], ["2"], str(LATE))
    assert "Biased in '2' since 2024-08-11: the actual values are 100 % below" in str(found)


def test_small_series_that_turn_erratic_have_lost_calibration(shops, rng):
    result, new = shops
    swing = np.where(new["t"].dt.day % 2, 1.6, 0.5) ** (new["shop"].between(3, 5))
    found = result.check(new.assign(y=(new["y"] * swing).round()))
    assert found.problems == ["calibration"] and set(found.at_fault) <= {"3", "4", "5"}
    assert "the 90 % intervals held" in str(found)


def test_a_rare_event_that_stops_is_a_bias_although_the_loss_falls(hourly, rng):
    rows = hourly(x=rng.normal(size=2500), y=rng.binomial(1, 0.05, 2500))
    result = assess(rows[:1500], time="t", target="y")
    assert result.check(rows).within
    found = result.check(rows.assign(y=0))
    assert found.problems == ["bias"] and "came in" in str(found)


def test_rows_beyond_the_horizon_are_held_to_a_model_that_is_not_updated(hourly, rng):
    rows = hourly(y=lfilter([1], [1, -0.95], rng.normal(size=900)))
    found = assess(rows[:800], time="t", target="y", horizon="1h").check(rows)
    assert found.within and "goes without updates beyond its horizon" in str(found)


def scans(noise, count):
    past, future = (pd.DataFrame({"t": np.arange(*each)}) for each in ((300,), (300, 340)))
    rng = np.random.default_rng(0)
    model = ProspectiveRegressor().fit(past, lfilter([1], [1, -0.8], rng.normal(size=300)))
    paths = model.sample(future, count, random_state=1) + noise * rng.normal(size=(count, 1))
    return [ResidualScan(model, future, read_times(future), path, 200) for path in paths]


def test_the_models_own_paths_seldom_raise_an_alarm():
    assert sum(any(scan.alarms({})) for scan in scans(0, 100)) <= 2


def test_a_model_that_was_too_sure_in_the_backtest_gets_wider_limits():
    shifted = scans(6, 60)
    allowed = overdispersion(shifted[:20])
    assert sum(any(scan.alarms({})) for scan in shifted[20:]) >= 6
    assert sum(any(scan.alarms(allowed)) for scan in shifted[20:]) <= 1
