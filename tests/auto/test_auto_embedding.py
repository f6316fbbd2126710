"""`auto` finds what is there, from little data, and nothing where there is nothing."""

from dataclasses import replace

import numpy as np
import pytest

from forelearn.embeddings.auto import Auto
from forelearn.fitting import Method
from forelearn.learners.auto import AutoLearner
from forelearn.learners.cart import Cart
from forelearn.learners.forest import Forest
from forelearn.learners.gbt import BoostedTrees
from forelearn.processes.cycle_drift import CycleWithDrift
from forelearn.processes.digits import DigitCycle
from forelearn.processes.linear import Linear
from forelearn.processes.markov import Markov, PublishedMarkov
from forelearn.processes.periodic import Iid, Periodic
from forelearn.processes.random_switch import RandomSwitch
from forelearn.processes.sampling import Homogeneous, Poisson
from forelearn.processes.superposed import Superposed
from forelearn.risk import losses
from forelearn.rows import Rows

ONE = Homogeneous()
TURN = 2 * np.pi
HOUR = 3600


def future_risk(rows, count, learner=None, clock=False):
    """Fit on the first `count` rows. Return the risk on the rest, and the embedding."""
    predictor = Method(Auto(clock=clock), learner or AutoLearner()).fit(rows[:count])
    future = rows[count:]
    loss = losses(predictor.decide(future.X, future.t), future.y, future.n_classes > 0)
    return loss.mean(), predictor.embedding


def simulated(label, t, columns=2, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((len(t), columns))
    y = label(X, t, rng.standard_normal(len(t)))
    return Rows(X, y.astype(int if classes else float), t, classes)


def found(rows):
    return Auto().fit(rows.X, rows.y, rows.t)


@pytest.mark.parametrize(
    ("process", "sampling", "cutoff", "periods"),
    [
        (Periodic(), ONE, 50, [20]),
        (Periodic(), Poisson(), 70, [20]),
        (Periodic(period=50, noise_columns=5), ONE, 125, [50]),
        (Linear(), Homogeneous(rows_per_step=20), 50, []),
        (PublishedMarkov(noise_columns=2), ONE, 100, [20]),
        (Markov(noise_columns=2), ONE, 250, [20]),
        (Periodic(period=37), ONE, 111, [37]),
        (Periodic(period=168), ONE, 504, [168]),
        (Periodic(period=23.7), ONE, 474, [23.7]),
        (Periodic(period=37, label_noise=0.1), ONE, 555, [37]),
        (Superposed(), ONE, 1000, [20, 73]),
        (CycleWithDrift(steps=10_000), ONE, 500, [30]),
    ],
)
def test_the_median_seed_is_near_bayes_at_the_target(process, sampling, cutoff, periods):
    sequences = [process.rows(sampling, seed) for seed in range(3)]
    fits = [future_risk(rows, rows.count_before(cutoff)) for rows in sequences]
    risk, embedding = sorted(fits, key=lambda fit: fit[0])[1]
    assert risk <= process.bayes_risk().mean() + 0.05
    assert sorted(embedding.periods_) == pytest.approx(periods)


@pytest.mark.parametrize(
    ("label", "classes", "period"),
    [
        (lambda X, t, _: (X[:, 0] > 0) ^ (t % 45 < 9), 2, 45),
        (lambda X, t, _: X[:, 0] * np.cos(TURN * t / 60) > X[:, 1] * np.sin(TURN * t / 60), 2, 60),
        (lambda X, t, _: (X.argmax(axis=1) + t % 36 // 12) % 3, 3, 36),
        (lambda X, t, _: (X[:, 0] > 0) ^ (t % 2 == 0), 2, 2),
    ],
    ids=["short duty", "rotating boundary", "three tasks", "alternating"],
)
def test_other_shapes_of_cycle(label, classes, period):
    risk, embedding = future_risk(simulated(label, np.arange(5000), 3, classes), 600)
    assert embedding.periods_ == [period]
    assert risk < 0.06


def test_a_task_cycle_on_images_it_has_not_seen():
    risk, embedding = future_risk(DigitCycle(steps=2000, unseen_from=500).rows(ONE, 0), 500)
    assert embedding.periods_ == [30]
    assert risk < 0.25


@pytest.mark.parametrize("learner", [BoostedTrees(trees=50), Cart(), Forest(trees=30)])
def test_any_learner_gains_at_once(learner):
    assert future_risk(Periodic(period=37).rows(ONE, 0), 111, learner)[0] < 0.05
    assert future_risk(Linear().rows(Homogeneous(rows_per_step=20), 0), 1000, learner)[0] < 0.05


def test_a_tide_with_no_features():
    def tide(X, t, noise):
        return np.sin(TURN * t / 12.4206) + 0.45 * np.sin(TURN * t / 12) + 0.2 * noise

    risk, embedding = future_risk(simulated(tide, np.arange(6000), columns=0, classes=0), 2000)
    assert embedding.periods_ == pytest.approx([12.4206, 12], abs=0.002)
    assert risk < 1.2 * 0.2**2


@pytest.mark.parametrize("weekend", [0.8, 4])
def test_the_day_and_the_week_are_both_named_whichever_is_stronger(weekend):
    def traffic(X, t, noise):
        return np.sin(TURN * t / 24) + weekend * (t // 24 % 7 > 4) + X[:, 0] + 0.3 * noise

    rows = simulated(traffic, np.arange(2000), classes=0)
    finding = Auto(clock=True).fit(rows.X, rows.y, 1.7e9 + HOUR * rows.t).finding_
    assert sorted(period.length for period in finding.periods) == [24 * HOUR, 168 * HOUR]
    assert all(period.claimed for period in finding.periods)
    assert "period 86400 (83.3 cycles seen" in str(finding)


def test_a_trend_in_the_target_is_extrapolated():
    rows = simulated(
        lambda X, t, noise: X[:, 0] + t / 100 + 0.3 * noise, np.arange(3000), classes=0
    )
    risk, embedding = future_risk(rows, 1000)
    assert embedding.finding_.trend_claimed
    assert risk < 2 * 0.3**2


def test_a_feature_that_drifts_under_a_fixed_rule_is_left_alone():
    t = np.arange(1000)
    X = np.random.default_rng(0).standard_normal((1000, 1)) + t[:, None] / 500 - 1
    assert Auto().fit(X, (X[:, 0] > 0).astype(int), t).transform(X, t) is X


@pytest.mark.parametrize(
    "process",
    [
        Iid(steps=300, label_noise=0.1, noise_columns=2),
        RandomSwitch(steps=300),
        RandomSwitch(steps=300, switch=0.01, label_noise=0.1),
    ],
)
def test_periods_are_rarely_found_where_there_are_none(process):
    assert sum(bool(found(process.rows(ONE, seed)).periods_) for seed in range(40)) <= 2


def test_finding_nothing_leaves_x_as_it_is():
    rows = Iid(steps=300, label_noise=0.1).rows(ONE, 0)
    embedding = found(rows)
    assert embedding.transform(rows.X, rows.t) is rows.X
    assert str(embedding.finding_) == "no predictable change: time is ignored"


@pytest.mark.parametrize("t", [np.zeros(200), np.arange(10), np.zeros(0)])
def test_too_little_history_ignores_time_and_says_so(t):
    rows = simulated(lambda X, t, _: t % 2, t)
    embedding = found(rows)
    assert embedding.transform(rows.X, rows.t) is rows.X
    assert str(embedding.finding_).startswith("too little history")


@pytest.mark.parametrize(
    ("unit", "origin", "clock"),
    [(1e-3, 1.7e9, False), (1e-3, -5e4, True), (1e9, 0, True), (np.pi * 1e3, 1.7e9, True)],
)
def test_the_origin_and_unit_of_time_do_not_matter(unit, origin, clock):
    rows = Periodic(period=23.7).rows(ONE, 0)
    risk, embedding = future_risk(replace(rows, t=origin + unit * rows.t), 474, clock=clock)
    assert embedding.periods_ == pytest.approx([23.7 * unit], rel=1e-5)
    assert risk <= 0.01


@pytest.mark.parametrize(
    ("t", "period"),
    [
        (np.sort(np.random.default_rng(0).uniform(0, 3000, 3000)), 20),
        (np.sort(np.random.default_rng(0).integers(10**12, size=3000)), 7e9),
        (np.sort(np.random.default_rng(0).choice(300_000, 3000, replace=False)), 24),
        (np.append(0, 1.7e9 + np.arange(3000)), 20),
        (np.arange(3000) % 500 + np.arange(3000) // 500 * 10**7, 20),
        (np.repeat(np.arange(300), 10), 20),
    ],
    ids=["continuous", "long span", "sparse grid", "stray first time", "bursts", "repeated"],
)
def test_awkward_timestamps(t, period):
    rows = simulated(lambda X, t, _: (X[:, 0] > 0) ^ (t % period < period / 2), t)
    risk, embedding = future_risk(rows, 1500)
    assert embedding.periods_ == pytest.approx([period], rel=1e-3)
    assert risk < 0.05


def test_awkward_columns_do_not_hide_the_cycle():
    rows = Periodic(steps=2000).rows(ONE, 0)
    x, rng = rows.X[:, 0], np.random.default_rng(0)
    gappy = np.where(rng.random(2000) < 0.5, np.nan, 1e12 * rng.random(2000))
    X = np.column_stack([x, x, gappy, x * np.nan, np.full(2000, 3.3), rng.integers(4, size=2000)])
    risk, embedding = future_risk(replace(rows, X=X), 300)
    assert embedding.periods_ == [20]
    assert risk < 0.01
