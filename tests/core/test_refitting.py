from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forelearn.bench.scoring import Scorer
from forelearn.embeddings import Fourier, Monomial, NoTime
from forelearn.fitting import Method
from forelearn.learners import Cart, Learner
from forelearn.learners.base import Constant
from forelearn.losses import LOSSES
from forelearn.processes import Homogeneous, Periodic, Poisson, RandomSwitch
from forelearn.refitting import Refit, deploy
from forelearn.selection import Backtest
from forelearn.weightings import Uniform, Window


def scored(method, refit, process, rows, cutoffs):
    fitted = (each[1:] for each in deploy(method, refit, process, rows, 0, cutoffs))
    return sorted(Scorer(process, [Uniform()]).scores(rows, 0, fitted), key=lambda s: s.cutoff)


@given(
    st.integers(1, 50),
    st.integers(0, 20),
    st.sampled_from([Homogeneous(), Poisson(rows_per_step=0.5)]),
    st.sampled_from([Fourier(size=4), Monomial(degree=1)]),
)
def test_a_refitted_risk_is_that_of_a_plain_loop(every, delay, sampling, embedding):
    process, cutoffs = Periodic(steps=60, label_noise=0.2), [20, 33]
    rows, method = process.rows(sampling, 0), Method(embedding, Cart(), Window(length=15))
    found = scored(method, Refit(every=every, delay=delay), process, rows, cutoffs)

    @cache
    def fitted_before(known):
        [(_, _, predictor)] = method.fit_cutoffs([(0, rows.before(known))], [known])
        return predictor

    for cutoff, score in zip(cutoffs, found, strict=True):
        errors = []
        for t in np.unique(rows.since(cutoff).t):
            known, now = max(cutoff, t - (t - cutoff) % every - delay), rows[rows.t == t]
            errors.append(np.mean(fitted_before(known).decide(now.X, now.t) != now.y))
        assert score.risk == pytest.approx(np.mean(errors))


@dataclass
class Counting(Learner):
    calls: list = field(default_factory=list)

    def fit(self, past):
        return Constant.fit(past.rows)

    def fit_many(self, pasts):
        self.calls.append([len(past.rows) for past in pasts])
        return super().fit_many(pasts)


def test_cutoffs_share_their_refits_in_one_call():
    process, learner = Periodic(steps=100), Counting()
    rows = process.rows(Homogeneous(), 0)
    scored(Method(NoTime(), learner), Refit(every=20, delay=5), process, rows, [20, 40, 60])
    assert learner.calls == [[20, 35, 40, 55, 60, 75]]


def test_the_bayes_risk_knows_the_labels_that_the_refits_know():
    process = RandomSwitch(switch=0.05, steps=200)
    rows, method = process.rows(Homogeneous(), 0), Method(NoTime(), Cart(), Window(length=8))
    [score] = scored(method, Refit(every=1, delay=2), process, rows, [100])
    ages = np.minimum(np.arange(1, 101), 3)
    assert score.bayes_risk == pytest.approx(np.mean(1 - 0.9**ages) / 2)


def test_a_setting_is_chosen_for_the_way_in_which_it_will_be_deployed():
    """Labels flip for a short while now and then, which only a refitted model should follow."""

    class Lapses(Periodic):
        def schedule(self):
            return (np.arange(self.steps) % 200 >= 160).astype(int)

    past = Lapses(steps=1900).rows(Homogeneous(rows_per_step=3), 0)
    methods = [Method(NoTime(), Cart(depth=1), Window(length=n)) for n in (3, 2000)]
    choices = [
        Backtest(LOSSES["error"], Uniform(), refit).best(methods[::order], past, 0)
        for refit, order in [(Refit(every=2), -1), (Refit(every=2, delay=100), 1)]
    ]
    assert choices == [1, 1]
