"""The backtest, the expected error that it gives, and how the report presents both."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from forelearn import ProspectiveRegressor
from forelearn.assess import assess
from forelearn.assess.task import infer_task
from forelearn.tables.options import Reading
from forelearn.tables.reader import read_table

DELAYED = {"horizon": "9h", "label_delay": "2h", "model": "auto"}


def assessed(frame, **options):
    return assess(frame, time="t", target="y", **options)


def weather(hourly, rng, n):
    return hourly(
        y=50 + 5 * np.sin(np.arange(n) * np.pi / 12) + lfilter([1], [1, -0.9], rng.normal(size=n))
    )


def test_a_promise_at_a_short_horizon_is_the_best_possible_error(hourly, rng):
    result = assessed(weather(hourly, rng, 3000), horizon="6h")
    backtest, held_out = result.backtest, result.summary["held_out"]
    assert list(backtest) == ["cutoff", "t", "actual", "prediction", "lower", "upper"]
    assert backtest["cutoff"].nunique() >= 70
    assert set((backtest["t"] - backtest["cutoff"]) / pd.Timedelta("1h")) == set(range(1, 7))
    risk, best = result.summary["recommended"]["risk"], np.cumsum(0.81 ** np.arange(6))
    assert risk == pytest.approx(np.mean((backtest["actual"] - backtest["prediction"]) ** 2))
    assert risk == pytest.approx(best.mean(), rel=0.3)
    assert held_out["by_lead"]["auto"][0] < held_out["by_lead"]["auto"][-1] / 2
    assert 0.8 < held_out["coverage"] < 0.97


@pytest.fixture(scope="module")
def delayed(hourly):
    """Return some rows, and their assessment with labels that arrive late."""
    rows = weather(hourly, np.random.default_rng(0), 320)
    return rows, assessed(rows, **DELAYED)


def test_a_backtests_forecast_is_what_a_user_would_have_had(delayed):
    rows, result = delayed
    cutoff = result.backtest["cutoff"].unique()[2]
    own, fitted = (
        result.backtest.query("cutoff == @cutoff"),
        result.summary["cutoffs"][0]["training_rows"],
    )
    since = rows[fitted:].query("t <= @cutoff")
    model = ProspectiveRegressor().fit(rows[["t"]][:fitted], rows["y"][:fitted])
    model.update(since[["t"]], since["y"])
    assert own["t"].min() == cutoff + pd.Timedelta("2h")
    np.testing.assert_allclose(own["prediction"], model.predict(own[["t"]]))
    np.testing.assert_allclose(own[["lower", "upper"]], model.predict_interval(own[["t"]]))


def test_later_rows_change_no_earlier_forecast(delayed):
    rows, result = delayed
    changed = rows.assign(y=rows["y"] + 8 * (rows.index >= 288))
    first, second = result.backtest, assessed(changed, **DELAYED).backtest
    before = first["cutoff"] < rows["t"][288]
    np.testing.assert_allclose(first["prediction"][before], second["prediction"][before])
    assert (first["prediction"] != second["prediction"])[~before].all()


def test_the_baselines_repeat_what_was_known_at_each_origin(rng):
    days = pd.date_range("2024", periods=120)
    rows = pd.DataFrame({"t": days.repeat(2), "shop": ["a", "b"] * 120, "y": rng.normal(size=240)})
    result = assessed(rows, series="shop", horizon="10d")
    backtest, y = result.backtest, rows.set_index(["t", "shop"])["y"]
    weeks = np.ceil((backtest["t"] - backtest["cutoff"]).dt.days / 7)
    sources = {
        "naive": backtest["cutoff"],
        "seasonal_naive": backtest["t"] - weeks * pd.Timedelta("7D"),
    }
    for name, when in sources.items():
        errors = (
            backtest["actual"] - y.loc[list(zip(when, backtest["shop"], strict=True))].to_numpy()
        )
        assert result.summary["held_out"]["models"][name]["mae"] == pytest.approx(
            errors.abs().mean()
        )
    own = result.summary["held_out"]["series"]["b"]["seasonal_naive"]["mae"]
    assert own == pytest.approx(errors[backtest["shop"] == "b"].abs().mean())


def test_time_is_deployed_where_it_wins_only_at_the_users_horizon(hourly, rng):
    rows = hourly(y=lfilter([1], [1, -0.7], rng.normal(size=600)))
    result = assessed(rows, horizon="1h")
    assert result.summary["recommended"]["model"] == "auto" and result.verdict == "drift"
    assert "by lead time" not in result.report
    assert assessed(rows).summary["recommended"]["model"] == "constant"


@pytest.mark.parametrize("seed", [2, 7, 8])
def test_a_constant_that_led_by_luck_before_a_late_step_is_not_deployed(hourly, seed):
    """On these seeds the step went against the walk, so the backtest favours a constant."""
    rng, level = np.random.default_rng(seed), np.where(np.arange(1300) < 1200, 50, 70)
    rows = hourly(y=rng.normal(level) + rng.normal(0, 0.2, 1300).cumsum())
    result = assessed(rows)
    assert result.forecast(1)["prediction"][0] == pytest.approx(rows["y"][-5:].mean(), abs=3)
    assert "constant guess was ahead, but" in result.report


def test_updates_that_only_bring_a_new_range_of_a_feature_are_no_drift(hourly, rng):
    price = 10 + np.arange(1000) // 45 / 2
    assert assessed(hourly(price=price, y=rng.normal(100 - 3 * price))).verdict == "no_time_effect"


def test_a_rare_events_effects_keep_its_base_rate(hourly, rng):
    x, evening = rng.normal(size=3000), np.arange(3000) % 24 >= 18
    rows = hourly(x=x, y=rng.logistic(x + 2 * evening - 4.5) > 0)
    effects = assessed(rows).summary["effects"]
    assert [each["title"] for each in effects] == ["By hour of the day", "By x"]
    for each in effects:
        share = np.average(each["means"], weights=each["rows"])
        assert share == pytest.approx(rows["y"].mean(), rel=0.2)


def test_the_report_has_one_error_and_the_models_own_effects(rng):
    """Prices are high at weekends, so the plain averages of both would mislead."""
    days = pd.date_range("2023", periods=700)
    weekend, colour = days.day_of_week > 4, rng.choice(["<red>", "blue"], 700)
    price = rng.choice([8, 10], 700) + 2 * weekend * rng.integers(2, size=700)
    y = rng.normal(100 + 10 * weekend - 5 * price + 4 * (colour == "blue"))
    without_effect = {"rain": rng.random(700), "blank": np.nan, "unit": "kg"}
    result = assessed(
        pd.DataFrame({"t": days, "price": price, "colour": colour, "y": y, **without_effect})
    )
    effects = {
        each["title"]: dict(zip(each["labels"], each["means"], strict=True))
        for each in result.summary["effects"]
    }
    assert list(effects) == ["By weekday", "By price", "By colour"]
    assert effects["By weekday"]["Sat"] - effects["By weekday"]["Tue"] == pytest.approx(10, abs=0.7)
    assert effects["By price"]["8"] - effects["By price"]["12"] == pytest.approx(20, abs=1)
    [headline] = re.findall(r"Expected RMSE[^:]*: ([\d.]+)", result.report)
    assert re.findall(r'class="chosen">.*?<td>(.*?)<', result.report) == [headline]
    assert "&lt;red&gt;" in result.report and "<red>" not in result.report


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (lambda x, rng: rng.poisson(np.exp(x / 3 - 0.7)), "regression"),
        (lambda x, rng: rng.choice([200, 404, 500], 400), "classification"),
        (lambda x, rng: np.where(x > 0, 2, rng.choice([1, 3], 400)), "classification"),
    ],
)
def test_the_evidence_tells_counts_from_codes(hourly, rng, values, task):
    x = rng.normal(size=400)
    table = read_table(hourly(x=x, y=values(x, rng)), Reading(time="t", target="y"))
    assert infer_task(table, None, None).reading.task == task


@pytest.mark.parametrize("options", [{}, {"task": "classification"}, {"metric": "brier"}])
def test_an_option_settles_counts_or_codes_and_a_note_tells_of_a_guess(hourly, options):
    result = assessed(hourly(y=[0, 1, 2] * 4), **options)
    assert result.summary["table"]["task"] == ("classification" if options else "regression")
    assert ("whole values of 'y' were read as" in repr(result)) == (not options)
