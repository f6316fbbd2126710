"""For each mechanism, a table with a known answer that the model gets only with that mechanism."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.special import expit, softmax

from forelearn import ProspectiveClassifier, ProspectiveRegressor
from forelearn.bench.real.datasets import RDataset

MECHANISMS = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "mechanisms.py"))
CASES = {}


def within(limit):
    return lambda case: CASES.setdefault(case.__name__, (case, limit))


def frame(count, step="D", **features):
    return pd.DataFrame({"t": pd.date_range("2019", periods=count, freq=step), **features})


def panel(steps, count, step="D"):
    time, series = np.divmod(np.arange(steps * count), count)
    return frame(steps, step).iloc[time].assign(s=series).reset_index(drop=True), time, series


def fitted(X, y, past, **options):
    return ProspectiveRegressor(**options).fit(X[:past], y[:past])


def error(X, y, mean, past, **options):
    """Return the root mean squared error on the later rows, against their true means."""
    errors = fitted(X, y, past, **options).predict(X[past:]) - (mean + 0 * y)[past:]
    return np.sqrt(np.mean(errors**2))


def missed(model, X, y):
    lower, upper = model.predict_interval(X).T
    return np.asarray((y < lower) | (y > upper))


def autoregression(rng, size, *weights):
    return lfilter([1], [1, *np.negative(weights)], rng.normal(size=size))


@within(0.7)
def short_term(rng):
    X, y = pd.DataFrame({"t": range(1000)}), autoregression(rng, 1000, 1.6, -0.64)
    cuts = np.arange(900, 1000, 20)
    got = [fitted(X, y, cut).predict(X[cut : cut + 1])[0] for cut in cuts]
    return np.std(got - (1.6 * y[cuts - 1] - 0.64 * y[cuts - 2]))


@within(0.25)
def groups(rng):
    """Each region's twelve shops share a shock each day, as large as their own."""
    X, time, shop = panel(150, 48)
    y = rng.normal(100 + rng.normal(size=(150, 4))[time, shop // 12])
    model = fitted(X.assign(region=shop // 12), y, len(y), series=["region", "s"])
    totals = model.forecast(5, by=["region"])
    return abs(np.mean(totals["upper"] - totals["lower"]) / (3.29 * 156**0.5) - 1)


@within(1.5)
def year(rng):
    mean = 40 + 9 * np.cos(np.arange(72) * np.pi / 6)
    return error(frame(72, "MS"), rng.normal(mean), mean, 48)


@within(2)
def day(rng):
    mean = 40 + 9 * np.cos(np.arange(300) * np.pi / 12)
    return error(frame(300, "h"), rng.normal(mean, 0.5), mean, 58)


@within(1)
def weekdays(rng):
    mean = 40.0 + 15 * (np.arange(90) % 7 == 2)
    return error(frame(90), rng.normal(mean, 0.5), mean, 42)


@within(1)
def month(rng):
    X = frame(500)
    mean = 40.0 + 20 * (X["t"].dt.day == 15)
    return error(X, rng.normal(mean), mean, 300)


@within(2)
def holidays(rng):
    X, sales = frame(150, "7D"), [9, 31, 58, 77, 104, 131]
    mean = 100.0 + 60 * np.isin(np.arange(150), sales)
    days = list(X["t"][sales] + pd.Timedelta("3D"))
    return error(X, rng.normal(mean, 2), mean, 120, holidays={"sale": days})


@within(1)
def drift(rng):
    X = pd.DataFrame({"t": range(700), "x": rng.normal(size=700)})
    mean = X["x"] * np.where(X["t"] < 400, 2, -1)
    return error(X, rng.normal(mean, 0.5), mean, 600)


@within(1)
def own_slopes(rng):
    X, _, series = panel(30, 60)
    X["price"] = rng.normal(size=len(X))
    mean = 50 + X["price"] * rng.normal(0, 3, 60)[series]
    return error(X, rng.normal(mean), mean, 1500, series="s")


@within(2)
def trends(rng):
    mean = np.arange(90.0) - 20
    return error(pd.DataFrame({"t": range(90)}), rng.normal(mean), mean, 60)


@within(0.03)
def steady_growth(rng):
    """The season is a share of the level, so the scale is the logarithm's."""
    X, k = frame(96, "MS"), np.arange(96)
    mean = (40 + k) * (2 + np.cos(k * np.pi / 6))
    got = [fitted(X, rng.normal(mean, mean / 40), 60).predict(X[60:]) for _ in range(6)]
    return np.abs(got / mean[60:] - 1).mean()


@within(0.02)
def rounding(rng):
    """Four public prices rose in steps, and then stood still for two years."""
    rows = RDataset(
        family="panel",
        item="stevedata/aluminum_premiums",
        step="B",
        target="price",
        series="group",
        time="date",
    ).frame()
    past, X = rows["t"] < "2020-11-18", rows[["t", "series"]]
    model = ProspectiveRegressor(series="series").fit(X[past], rows["y"][past])
    return np.abs(model.predict(X[~past]) / rows["y"][~past] - 1).max()


@within(0.6)
def damping(rng):
    X = pd.DataFrame({"t": np.r_[:50, 5000:5010]})
    return np.mean([error(X, rng.normal(size=60), 0, 50) for _ in range(6)])


@within(60)
def slowing(rng):
    mean = 1000 * expit(np.arange(660) / 60 - 6)
    return error(pd.DataFrame({"t": range(660)}), rng.normal(mean, 8), mean, 480)


@within(1.5)
def level_shifts(rng):
    X, mean = pd.DataFrame({"t": range(400)}), 50.0 + 60 * (np.arange(400) > 150)
    return np.mean([error(X, rng.normal(mean, 3), mean, 300) for _ in range(4)])


@within(1)
def anniversaries(rng):
    X = frame(1461)
    mean = 50.0 + 80 * ((X["t"].dt.month == 4) & (X["t"].dt.day == 9))
    return error(X, rng.normal(mean), mean, 1096)


@within(0.02)
def changing_rule(rng):
    X = pd.DataFrame({"t": range(400), "x": rng.choice([-1, 1], 400) * rng.uniform(1, 2, 400)})
    y = (X["x"] > 0) ^ (X["t"] % 20 < 10)
    return 1 - ProspectiveClassifier().fit(X[:55], y[:55]).score(X[55:], y[55:])


@within(0.41)
def kernel_ridge(rng):
    hidden = rng.normal(size=(600, 4))
    X = pd.DataFrame(hidden @ rng.normal(size=(4, 150)) + 3 * rng.normal(size=(600, 150)))
    mean = np.linalg.norm(hidden, axis=1)
    return error(X.assign(t=range(600)), rng.normal(mean, 0.1), mean, 450, embedding="none")


@within(1)
def ids(rng):
    who = rng.integers(500, size=5000)
    X, mean = pd.DataFrame({"t": range(5000), "who": who.astype(str)}), rng.normal(0, 5, 500)[who]
    return error(X, rng.normal(mean), mean, 4500, embedding="none")


@within(0.25)
def series_variances(rng):
    X, time, series = panel(80, 40, "7D")
    y = rng.normal(100, np.where(series < 5, 10, 1))
    return missed(fitted(X, y, 2000, series="s"), X, y)[(time >= 50) & (series < 5)].mean()


@within(0.17)
def conjugate_gradients(rng):
    """A feature that goes with the ids' own effects must still get the slope within each id."""
    who = rng.integers(30, size=3000)
    own = rng.normal(0, 5, 30)[who]
    X = pd.DataFrame({"t": range(3000), "who": who.astype(str), "x": rng.normal(own, 0.5)})
    model = fitted(X, rng.normal(own + X["x"]), 3000, embedding="none")
    return abs(np.mean(model.predict(X.assign(x=X["x"] + 1)) - model.predict(X)) - 1)


@within(3)
def pruning(rng):
    """Noise needs no components but a level."""
    X = frame(1200)
    return fitted(X, rng.normal(size=1200), 1200).components(X).any().sum()


@within(0.05)
def transform(rng):
    X, k = frame(96, "MS"), np.arange(96)
    mean = 1.03**k * (2 + np.cos(k * np.pi / 6))
    got = fitted(X, mean * rng.normal(1, 0.02, 96), 72).predict(X[72:])
    return np.abs(got / mean[72:] - 1).mean()


@within(0)
def counts(rng):
    """Quantiles of a Poisson count with mean 0.5."""
    X = pd.DataFrame({"t": range(2001)})
    got = fitted(X, rng.poisson(0.5, 2001), 2000).predict_quantiles(X[2000:], [0.5, 0.75, 0.95])
    return np.abs(got - [0, 1, 2]).max()


@within(0.01)
def ceiling(rng):
    X, logit = pd.DataFrame({"t": range(600)}), np.arange(600) / 100 - 1
    return error(X, expit(rng.normal(logit, 0.15)), expit(logit), 400)


@within(0.5)
def heavy_tails(rng):
    X, mean = frame(250), 30.0 + 4 * (np.arange(250) % 7)
    wild = rng.normal(0, 25, 250) * (rng.random(250) < 0.1)
    model = fitted(X, rng.normal(mean, 0.5) + wild, 200)
    return np.std(model.predict_quantiles(X[200:], [0.5])[:, 0] - mean[200:])


@within(0.5)
def mistakes(rng):
    y = rng.normal(20, 1, 200)
    y[90] *= 100
    return error(frame(200), y, 20, 150)


@within(0.2)
def volatility(rng):
    X = frame(2000)
    wild = (X["t"].dt.day_of_week > 4).to_numpy()
    y = rng.normal(0, np.where(wild, 6, 1))
    return missed(fitted(X, y, 1000), X, y)[1000:][wild[1000:]].mean()


@within(0.2)
def unknown_effects(rng):
    X = frame(400, x=rng.normal(size=400))
    y = rng.normal(8 * X["x"])
    return missed(fitted(X, y, 200), X[200:].assign(x=np.nan), y[200:]).mean()


@within(0.066)
def class_directions(rng):
    """The log-loss above the truth's, for 30 classes along one line."""
    X = pd.DataFrame(rng.normal(size=(1500, 6)))
    chances = softmax(np.outer(X.sum(axis=1) / 2, np.linspace(-1.5, 1.5, 30)), axis=1)
    y = (chances.cumsum(axis=1) < rng.random((1500, 1))).sum(axis=1)
    X["t"] = range(1500)
    got = ProspectiveClassifier(embedding="none").fit(X[:1200], y[:1200]).predict_proba(X[1200:])
    return np.mean(np.sum(chances[1200:] * np.log(chances[1200:] / got), axis=1))


@within(0.068)
def class_intercepts(rng):
    """The log-loss above the truth's, for 40 classes of any size that each hold a stretch of x."""
    X = pd.DataFrame({"t": range(2000), "x": rng.normal(size=2000)})
    odds = rng.normal(size=40) - 6 * (X[["x"]].to_numpy() - np.linspace(-2, 2, 40)) ** 2
    chances = softmax(odds, axis=1)
    y = (chances.cumsum(axis=1) < rng.random((2000, 1))).sum(axis=1)
    model = ProspectiveClassifier(embedding="none").fit(X[:1600], y[:1600])
    truth = chances[1600:, model.classes_]
    return np.mean(np.sum(truth * np.log(truth / model.predict_proba(X[1600:])), axis=1))


@within(3)
def long_run(rng):
    """The feature is a noisy reading of the cause, so its quick changes say nothing."""
    cause = autoregression(rng, 3000, 0.99) + 15 * np.sin(np.arange(3000) / 450)
    X = pd.DataFrame({"t": range(3000), "x": rng.normal(cause, 1.5)})
    return error(X, cause, cause, 2000)


@within(0.1)
def motion(rng):
    X = pd.DataFrame({"t": range(900), "x": rng.uniform(0, 10, 900)})
    mean = np.exp(-((X["x"] - 2 - X["t"] / 150) ** 2))
    return error(X, rng.normal(mean, 0.1), mean, 600)


@within(0.3)
def trees(rng):
    X = frame(1500, a=rng.normal(size=1500), b=rng.normal(size=1500))
    mean = np.sign(X["a"] * X["b"])
    return error(X, rng.normal(mean, 0.2), mean, 1200)


@within(0.21)
def blend(rng):
    """One corner of four features matters, which their own effects only blur."""
    X = pd.DataFrame(rng.normal(size=(1500, 4)))
    mean = 5.0 * (X > -0.5).all(axis=1)
    return error(X.assign(t=range(1500)), rng.normal(mean, 0.2), mean, 1200) / mean.std()


@pytest.mark.parametrize("name", MECHANISMS["SWITCHES"])
def test_a_table_needs_the_mechanism(name):
    case, limit = CASES[name]
    with MECHANISMS["switched_off"](name):
        without = case(np.random.default_rng(0))
    assert case(np.random.default_rng(0)) <= limit < without
