import numpy as np
import pandas as pd
import pytest

from forelearn import ProspectiveRegressor
from forelearn.errors import InputError


def fitted(t, **options):
    y = np.random.default_rng(0).normal(size=len(t))
    return ProspectiveRegressor(**options).fit(pd.DataFrame({"t": t}), y)


@pytest.mark.parametrize(
    ("step", "zone", "length", "rows"),
    [
        ("D", None, "90d", 90),
        ("D", "Europe/Rome", "90d", 90),
        ("B", None, "2w", 10),
        ("W-FRI", None, "4w", 4),
        ("MS", None, "1y", 12),
        ("ME", None, "90d", 3),
        ("QE", None, "2y", 8),
        ("YS", None, "3y", 3),
        ("bh", None, "7d", 40),
        ("15min", "UTC", "2h", 8),
    ],
)
def test_the_future_keeps_the_pace_of_the_past(step, zone, length, rows):
    t = pd.date_range("1990-11-05", periods=130 + rows, freq=step, tz=zone)
    model = fitted(t[:130])
    assert (
        model.forecast(length)["t"].tolist() == model.forecast(rows)["t"].tolist() == list(t[130:])
    )


@pytest.mark.parametrize("day", ["2024-03-30", "2024-10-26"])
def test_hours_stay_an_hour_apart_when_the_clocks_change(day):
    t = pd.date_range(end=day, periods=100, freq="h", tz="Europe/Rome")
    expected = pd.date_range(t[-1], periods=61, freq="h")[1:]
    assert fitted(t).forecast(60)["t"].tolist() == list(expected)


def test_numbers_and_other_learners_are_continued_too():
    ahead = fitted(np.arange(0, 100, 5), learner="cart").forecast(2)
    assert (ahead["t"].tolist(), list(ahead)) == ([100, 105], ["t", "prediction"])


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda model: model.forecast(0), "does not reach"),
        (lambda model: model.forecast("soon"), "horizon must be"),
        (lambda model: model.forecast(10**9), "5,000,000 rows"),
        (lambda model: model.forecast(3, level=90), "between 0 and 1"),
    ],
)
def test_a_bad_request_is_named(ask, message):
    with pytest.raises(InputError, match=message):
        ask(fitted(pd.date_range("2024", periods=30)))


def test_a_model_with_features_says_which_it_needs():
    X = pd.DataFrame({"t": range(30), "price": range(30)})
    with pytest.raises(InputError, match="'price'"):
        ProspectiveRegressor().fit(X, range(30)).forecast(5)


def days(step, periods, start="2021-01-04"):
    return pd.date_range(start, periods=periods, freq=step)


@pytest.mark.parametrize(
    "t",
    [
        days("B", 520).delete(slice(150, 280)),
        days("D", 400).append(days("h", 300, "2022-02-08")),
        days("h", 960).append(days("D", 60, "2021-02-13")),
        days("SMS", 90),
        days("SME", 90),
        days("ms", 20_000),
    ],
    ids=["after a gap", "faster", "slower", "1st and 15th", "15th and last", "milliseconds"],
)
def test_the_future_keeps_the_latest_pace_exactly(t):
    ahead = 19_000 if len(t) > 10_000 else 21
    model = fitted(t[:-ahead], embedding="none")
    assert model.forecast(ahead)["t"].tolist() == list(t[-ahead:])
    model.update(pd.DataFrame({"t": t[-ahead:-8]}), np.zeros(ahead - 8))
    assert model.forecast(8)["t"].tolist() == list(t[-8:])


def test_elapsed_times_are_written_with_the_files_latest_offset():
    t = pd.date_range(end="2024-04-01", periods=100, freq="h", tz="Europe/Rome")
    ahead = fitted(list(map(str, t)), clock="elapsed").forecast(1)
    assert str(ahead["t"][0]) == "2024-04-01 01:00:00+02:00"
