import json
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from forelearn.assess import assess
from forelearn.assess.charts import likeliest_classes
from forelearn.errors import InputError

HOURS = np.arange(480)
SEASON = [-8, -6, 0, 4, 9, 7, 2, -3, -5, 3, 1, 16]


def assessed(frame, **options):
    return assess(frame, time="t", target="y", **options)


def rmse(result, fresh):
    return np.sqrt(np.mean((result.predict(fresh)["prediction"] - fresh["y"].to_numpy()) ** 2))


def months(rng, n):
    y = rng.normal(60 + np.resize(SEASON, n) + 0.2 * np.arange(n))
    return pd.DataFrame({"t": pd.date_range("2012", periods=n, freq="MS"), "y": y})


@pytest.mark.parametrize(
    ("target", "verdict", "models"),
    [
        (lambda x, rng: x, "no_time_effect", ["no_time"]),
        (lambda x, rng: 0 * x, "no_time_effect", ["constant"]),
        (lambda x, rng: x + np.sin(2 * np.pi * HOURS / 12.42), "periodic", ["auto"]),
        (lambda x, rng: x + HOURS / 100, "trend", ["auto"]),
        (lambda x, rng: x + np.cumsum(rng.normal(0, 0.15, 480)), "drift", ["auto", "recent"]),
    ],
)
def test_the_verdict_the_advice_and_the_model_agree(hourly, rng, target, verdict, models):
    x = rng.normal(size=480)
    result = assessed(hourly(x=x, y=target(x, rng) + rng.normal(0, 0.3, 480)))
    recommended = result.summary["recommended"]
    assert result.verdict == verdict and recommended["model"] in models
    if verdict in ("drift", "no_time_effect"):
        assert (recommended["refit_every"] is not None) == (verdict == "drift")
    assert (result.model.embedding == "auto") == (verdict != "no_time_effect")
    assert ("Nothing beat a constant" in repr(result)) == (models == ["constant"])


@pytest.mark.parametrize("seed", range(3))
def test_a_strong_interaction_with_little_noise_is_no_drift(hourly, seed):
    rng = np.random.default_rng(seed)
    a, b, c = rng.random((3, 1200))
    result = assessed(hourly(a=a, b=b, c=c, y=rng.normal(10 * np.sin(3 * a * b), 0.1)))
    assert result.verdict == "no_time_effect"
    assert all("recent" not in cutoff["models"] for cutoff in result.summary["cutoffs"])


def test_five_years_of_months_get_a_real_answer_in_plain_words(rng):
    rows = months(rng, 72)
    result = assessed(pl.from_pandas(rows[:60]))
    assert result.verdict == "periodic" and rmse(result, rows[60:]) < 2
    assert re.match("In December, .* times as much as in January", result.summary["findings"][0])
    future = result.forecast("1y")
    assert future["t"].tolist() == rows["t"][60:].tolist()
    assert rows["y"][60:].between(future["lower"].values, future["upper"].values).mean() > 0.6
    assert "&lt;h2&gt;Forecast against actual" in result._repr_html_()


def test_the_baselines_are_what_they_say(rng):
    rows = months(rng, 96)
    y, risks = rows["y"].to_numpy(), assessed(rows).summary["cutoffs"][0]["models"]
    assert risks["constant"]["risk"] == pytest.approx(np.mean((y[48:] - y[:48].mean()) ** 2), 0.01)
    assert risks["seasonal_naive"]["risk"] == pytest.approx(
        np.mean((y[48:] - np.tile(y[36:48], 4)) ** 2)
    )
    assert risks["last_label"]["risk"] == pytest.approx(np.mean(np.diff(y[47:]) ** 2))


def test_late_labels_and_the_horizon_are_respected(hourly):
    # With y = t, an error says how old the labels behind a prediction are.
    summary = assessed(hourly(y=np.arange(160.0)), horizon="30h", label_delay="5h").summary
    cutoff, hours = summary["cutoffs"][0], np.arange(80, 110)
    assert (cutoff["training_rows"], cutoff["models"]["last_label"]["risk"]) == (76, 25)
    assert cutoff["models"]["constant"]["risk"] == pytest.approx(
        np.mean((hours - 75 / 2) ** 2), 0.01
    )
    means = np.where(hours < 100, 75 / 2, 95 / 2)
    assert cutoff["models"]["refit"]["risk"] == pytest.approx(np.mean((hours - means) ** 2), 0.01)


def test_the_promise_grows_with_a_target_whose_errors_do(rng):
    y = 10 * np.exp(np.arange(450) / 150) * rng.normal(1, 0.1, 450)
    rows = pd.DataFrame({"t": pd.date_range("2021", periods=450), "y": y})
    result = assessed(rows[:400])
    assert result.verdict == "trend" and result.check(rows).within
    assert result.summary["recommended"]["risk"] ** 0.5 > 0.08 * y[400:].mean()


def test_a_rare_events_risk_factor_reverses(hourly, rng):
    x = rng.normal(size=6000)
    rows = hourly(
        x=x, y=rng.binomial(1, expit(np.where(np.arange(6000) < 3000, 1.3, -1.3) * x - 3.5))
    )
    result = assessed(rows[:4500])
    assert result.verdict == "drift" and "The effect of 'x' changed" in repr(result)
    predicted = result.predict(rows[4500:], probabilities=True)["probability_1"]
    assert roc_auc_score(rows["y"][4500:], predicted) > 0.7
    assert result.summary["held_out"]["base_rate"] == result.backtest["actual"].mean()


def test_a_change_in_the_last_rows_of_a_cycle_is_noticed_and_followed(hourly, rng):
    hours = np.arange(430)
    rows = hourly(y=rng.normal(3 * np.sin(hours * np.pi / 12) + 6 * (hours >= 376)))
    result = assessed(rows[:400])
    assert result.verdict == "drift" and result.summary["changed_at"] == str(rows["t"][376])
    assert rmse(result, rows[400:]) < 3


def test_one_mistyped_target_is_named_and_does_no_harm(hourly, rng):
    rows = hourly(y=rng.normal(10 + 5 * np.sin(HOURS * np.pi / 12)))
    rows.loc[400, "y"] = 9999
    result = assessed(rows)
    assert result.verdict == "periodic" and result.summary["recommended"]["risk"] < 1.5
    assert "row 400 (9999)" in repr(result)


def test_a_panel_with_holidays_has_errors_for_each_series(rng):
    days = pd.date_range("2022", periods=200)
    closed = days[[16, 52, 80, 116, 144, 171, 192]]
    shape = np.where(days.isin(closed), 0.3, 1 + 0.5 * (days.day_of_week == 5))
    shops = {"large": 100, "small": 10}
    rows = pd.concat(
        pd.DataFrame({"t": days, "shop": name, "y": size * rng.normal(shape, 0.03)})
        for name, size in shops.items()
    )
    result = assessed(rows[rows["t"] < days[180]], series="shop", holidays=list(closed))
    errors = {
        name: own["chosen"]["rmse"] for name, own in result.summary["held_out"]["series"].items()
    }
    assert result.verdict == "periodic" and errors["small"] < errors["large"] / 3
    assert any("as on holidays" in finding for finding in result.summary["findings"])
    future = result.forecast(20).set_index(["shop", "t"])["prediction"]
    assert len(future) == 40 and future["large", closed[-1]] < 60
    json.dumps(result.summary, allow_nan=False)
    assert list(result.check(rows).series) == ["large", "small"]


def test_a_series_that_starts_late_is_no_change(rng):
    days = pd.date_range("2024", periods=200)
    old = pd.DataFrame({"t": days, "shop": "old", "y": rng.normal(50, 1, 200)})
    new = old.assign(shop="new", y=rng.normal(90, 1, 200))[185:]
    summary = assessed(pd.concat([old, new]), series="shop").summary
    assert summary["changed_at"] is None and summary["recommended"]["risk"] < 1.5


def test_the_metric_and_the_model_can_be_named(hourly, rng):
    rows = hourly(y=rng.normal(3 * np.sin(HOURS * np.pi / 12)))
    result = assessed(rows, metric="MAE", model="calendar")
    summary = result.summary
    assert (result.verdict, result.model.embedding) == ("periodic", "calendar")
    assert summary["recommended"]["risk"] == pytest.approx(
        summary["held_out"]["models"]["calendar"]["mae"]
    )
    assert "favours model='auto'" in repr(result)


def test_too_little_history_still_gives_a_model_and_a_report(hourly, tmp_path):
    rows = hourly(x=[-1, 1] * 6, y=["no", "yes"] * 6)
    result = assessed(rows)
    assert result.verdict == "too_little_history" and result.summary["recommended"]["risk"] is None
    assert result.predict(rows)["prediction"].tolist() == rows["y"].tolist()
    result.save(tmp_path)
    with pytest.raises(InputError, match="no promised error"):
        result.check(rows)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "auc"}, "metric is one of rmse, mae"),
        ({"model": "prophet"}, "model is one of"),
        ({"task": "ranking"}, "task='ranking'"),
        ({"series": "t"}, "cannot name the series"),
        ({"label_delay": "1y"}, "label_delay is so long"),
    ],
)
def test_bad_parameters_are_named_as_in_python(hourly, rng, options, message):
    with pytest.raises(InputError, match=message):
        assessed(hourly(y=rng.normal(size=50)), **options)


@pytest.mark.filterwarnings("error")
def test_many_rare_classes_are_assessed_quietly_and_the_likeliest_are_drawn():
    rng = np.random.default_rng(0)
    labels = [f"class {each}" for each in rng.integers(60, size=60)]
    labels[::4] = ["usual"] * 15
    table = pd.DataFrame({"t": range(60), "x": rng.normal(size=60), "y": labels})
    rows = assess(table, time="t", target="y").predict(table, probabilities=True)
    assert likeliest_classes(rows)[0] == "probability_usual"
