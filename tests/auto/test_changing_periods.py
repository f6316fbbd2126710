import numpy as np
import pytest

from forelearn.embeddings import Auto, NoTime
from forelearn.fitting import Method
from forelearn.learners import AutoLearner
from forelearn.rows import Rows
from forelearn.terms import Terms
from forelearn.weightings import Window

T = np.arange(4000)
METHODS = {
    "embedding": Method(Auto(), AutoLearner()),
    "window": Method(Auto(), AutoLearner(), Window(length=150)),
    "terms": Method(NoTime(), Terms()),
}


def flipping(turns, seed=0):
    x = np.random.default_rng(seed).choice([-1.0, 1.0], len(T))
    return Rows(x[:, None], ((x > 0) ^ (turns % 1 < 0.5)).astype(int), T, 2)


def finding(predictor):
    return getattr(predictor.model, "finding_", None) or predictor.embedding.finding_


@pytest.mark.parametrize("cutoff", [600, 1000])
@pytest.mark.parametrize("method", METHODS)
def test_a_new_period_replaces_the_old(method, cutoff):
    rows = flipping((T + 0.5) / np.where(T < 400, 20, 34))
    predictor, future = METHODS[method].fit(rows[:cutoff]), rows[cutoff:]
    assert np.mean(predictor.decide(future.X, future.t) != future.y) < 0.02
    assert [period.length for period in finding(predictor).periods] == [34]


def test_a_cycle_of_values_that_changed_or_ended_is_not_carried_on():
    noise = np.random.default_rng(0).normal(0, 0.2, len(T))
    for later in (np.sin(T * 2 * np.pi / 34), 0 * T):
        mean = np.where(T < 500, np.sin(T * 2 * np.pi / 20), later)
        predictor = METHODS["terms"].fit(Rows(np.zeros((4000, 0)), mean + noise, T, 0)[:800])
        assert np.std(predictor.predict(np.zeros((400, 0)), T[800:1200]) - mean[800:1200]) < 0.12


@pytest.mark.parametrize("cutoff", [600, 1000])
@pytest.mark.parametrize("method", ["embedding", "terms"])
def test_a_drifting_period_is_followed_for_now_and_not_claimed(method, cutoff):
    rows = flipping(np.cumsum(1 / (20 + 2 * T / cutoff)))
    predictor, soon = METHODS[method].fit(rows[:cutoff]), rows[cutoff : cutoff + 60]
    assert np.mean(predictor.decide(soon.X, soon.t) != soon.y) < 0.25
    assert not any(period.claimed for period in finding(predictor).periods)
    assert "cannot be relied on" in str(finding(predictor))
