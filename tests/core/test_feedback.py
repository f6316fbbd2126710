"""Performative processes, and the learner that accounts for its own effect."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from workflow_driver import ROOT

from forelearn.bench.scoring import Scorer
from forelearn.contracts import check_process
from forelearn.embeddings import NoTime
from forelearn.errors import InputError
from forelearn.fitting import Method, Predictor
from forelearn.learners import Cart, Model, PerformativeLearner
from forelearn.plugins import load_class
from forelearn.processes import Feedback, Homogeneous, Performative
from forelearn.refitting import Refit, deploy
from forelearn.weightings import Uniform

Alarms = load_class(f"{ROOT}/examples/alarms.py:Alarms")


def exact_risk(labels, moves, rule, start, weights):
    """Sum over the states and labels, step by step. `rule` is a prediction for each (t, state)."""
    risk = 0
    for predictions, weight in zip(rule, weights, strict=True):
        later = np.zeros(len(start))
        for (state, prediction), y in itertools.product(
            enumerate(predictions), range(labels.shape[1])
        ):
            mass, move = start[state] * labels[state, y], moves[state, prediction]
            risk += weight * mass * (prediction != y)
            later += mass * (move if move.ndim == 1 else move[y])
        start = later
    return risk


@settings(max_examples=6)
@given(
    st.builds(Feedback, rates=st.tuples(*[st.floats(0, 1)] * 3), strength=st.floats(-1, 1))
    | st.builds(Alarms, wear=st.floats(0, 1)),
    st.sampled_from([[1, 1, 1], [1, 0.5, 0.25], [1, 1, 0]]),
)
def test_the_optimum_is_the_best_of_every_rule(process, weights):
    start = process.belief(0, 20)
    rules = itertools.product(itertools.product(range(2), repeat=3), repeat=3)
    tables = process.labels(), process.moves()
    best = min(exact_risk(*tables, rule, start, weights) for rule in rules)
    assert start @ process.optimum(np.array(weights)) == pytest.approx(best)


@dataclass
class ByState(Model):
    predictions: tuple

    def predict(self, X, t):
        return np.eye(2)[np.take(self.predictions, X[:, 0].astype(int))]


@pytest.mark.parametrize(
    ("process", "rule"),
    [(Feedback(steps=40_000), (1, 1, 0, 1, 1)), (Alarms(steps=40_000), (0, 0, 1))],
)
def test_a_rollout_has_the_exact_risk_of_its_rule(process, rule):
    rows = process.rows(Homogeneous(), 0)
    [score] = Scorer(process, [Uniform()]).scores(
        rows, 0, [(9, Predictor(NoTime(), ByState(rule)))]
    )
    tables = process.labels(), process.moves()
    exact = exact_risk(*tables, [rule] * 2000, process.belief(0, 9), np.full(2000, 1 / 2000))
    assert score.risk == pytest.approx(exact, abs=0.01)


def test_the_past_follows_the_stated_logging_policy_and_the_moves():
    rows = Feedback(steps=20_000, explore=0.4, strength=1).rows(Homogeneous(), 0)
    assert np.mean(np.diff(rows.predictions) != 0) == pytest.approx(0.2, abs=0.01)
    level = rows.X[:, 0].astype(int)
    assert (level[1:] == np.clip(level + 2 * rows.predictions - 1, 0, 4)[:-1]).all()


def score(process, learner, refit=None, seed=0):
    rows = process.rows(Homogeneous(), seed)
    fitted = deploy(Method(NoTime(), learner), refit, process, rows, seed, [2000])
    [score] = Scorer(process, [Uniform()]).scores(rows, seed, (each[1:] for each in fitted))
    return score


@pytest.mark.parametrize("process", [Feedback(steps=7000, noise_columns=2), Alarms(steps=7000)])
def test_only_the_learner_that_allows_for_its_effect_reaches_the_optimum(process):
    check_process(process)
    entrants = [PerformativeLearner()], [Cart(depth=3)], [Cart(depth=3), Refit(every=500)]
    ours, *others = (score(process, *entrant) for entrant in entrants)
    assert ours.risk == pytest.approx(ours.bayes_risk, abs=0.02)
    assert min(other.risk for other in others) > ours.bayes_risk + 0.08


def test_one_setting_nears_the_optimum_of_random_processes():
    rng, excess = np.random.default_rng(0), []
    for seed in range(20):
        rates = rng.random(rng.integers(2, 9)).tolist()
        process = Feedback(steps=6000, rates=rates, strength=rng.uniform(-1, 1))
        found = score(process, PerformativeLearner(), seed=seed)
        excess.append(found.risk - found.bayes_risk)
    assert np.median(excess) < 0.02


def test_each_refit_learns_from_the_rows_that_its_predecessors_caused():
    class Spy(Cart):
        def fit(self, past):
            pasts.append(past.rows)
            return ByState((1,) * 5)

    pasts = []
    score(Feedback(steps=2300, strength=1), Spy(), Refit(every=100, delay=10))
    assert [len(rows) for rows in pasts] == [2000, 2090, 2190]
    assert (pasts[-1].X[2005:, 0] >= 4).all() and pasts[-1].predictions[2000:].all()


class HiddenState(Performative):
    """The label follows a run of predictions, of which x shows nothing."""

    shows_state = False

    def labels(self):
        return np.array([[0.7, 0.3], [0.95, 0.05], [0.1, 0.9], [0.1, 0.9]])

    def moves(self):
        return np.stack([np.eye(4)[[0, 0, 0, 0]], np.eye(4)[[1, 2, 3, 3]]], axis=1)

    def inputs(self, state, rng):
        return rng.normal(size=(len(state), 2))


def test_the_learner_allows_for_an_effect_that_x_does_not_show():
    found = score(HiddenState(steps=5000, explore=0.8), PerformativeLearner())
    assert found.risk == pytest.approx(0.1, abs=0.02) and np.isnan(found.bayes_risk)
    assert score(HiddenState(steps=5000, explore=0.8), Cart(depth=1)).risk > 0.25


def test_broken_tables_are_named():
    class Leaky(HiddenState):
        def moves(self):
            return super().moves() / 2

    with pytest.raises(InputError, match="process Leaky must give `moves` whose last axis"):
        Leaky().rows(Homogeneous(), 0)
