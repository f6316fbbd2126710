from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from forelearn import fitting
from forelearn.embeddings.fourier import Fourier
from forelearn.embeddings.none import NoTime
from forelearn.fitting import Method
from forelearn.kinds import KINDS
from forelearn.learners.base import Constant, Learner
from forelearn.learners.cart import Cart
from forelearn.learners.online_mlp import OnlineMlp
from forelearn.plugins import load_class
from forelearn.processes.periodic import Periodic
from forelearn.processes.sampling import Homogeneous, Poisson
from forelearn.weightings import Discounted, Window

SMALL = {"mlp": {"epochs": 5}, "cnn": {"epochs": 1}, "gbt": {"trees": 10}, "forest": {"trees": 5}}
ROWS = Periodic(steps=140).rows(Poisson(), seed=0)


@pytest.mark.parametrize("learner", KINDS["learner"])
@pytest.mark.parametrize("embedding", ["none", "fourier", "monomial", "auto"])
@pytest.mark.parametrize("scale_inputs", [False, True])
def test_changing_the_future_changes_no_prediction(learner, embedding, scale_inputs):
    method = Method(
        load_class(KINDS["embedding"][embedding])(),
        load_class(KINDS["learner"][learner])(**SMALL.get(learner, {})),
        scale_inputs=scale_inputs,
    )
    later = ROWS.t >= 80
    other = replace(ROWS, X=ROWS.X + 5 * later[:, None], y=ROWS.y ^ later, t=ROWS.t + 3 * later)
    first, second = (
        next(method.fit_cutoffs([(0, rows)], [80, 120]))[2].predict(ROWS.X, ROWS.t)
        for rows in (ROWS, other)
    )
    assert_array_equal(first, second)


class Spy(Learner):
    def fit(self, past):
        self.past = past
        return Constant.fit(past.rows)


def test_recent_rows_weigh_more_and_the_mean_weight_is_one():
    rows, spy = Periodic(steps=9).rows(Homogeneous(), 0), Spy()
    list(Method(NoTime(), spy, Discounted(gamma=0.5)).fit_cutoffs([(0, rows)], [3]))
    assert_allclose(spy.past.weight, np.array([1, 2, 4]) * 3 / 7)
    list(Method(NoTime(), spy, Window(length=2)).fit_cutoffs([(0, rows)], [7]))
    assert_array_equal(spy.past.rows.t, [5, 6])


def test_a_recent_window_learns_the_present_task():
    rows = Periodic(period=200, steps=200).rows(Homogeneous(), 0)
    [(_, _, predictor)] = Method(NoTime(), Cart(), Window(length=30)).fit_cutoffs(
        [(0, rows)], [130]
    )
    assert_array_equal(predictor.decide(rows.X, rows.t)[130:], rows.y[130:])


def test_an_empty_past_gives_even_odds():
    assert_array_equal(Method(Fourier(), Cart()).fit(ROWS[:0]).predict(ROWS.X, ROWS.t), 0.5)


def test_results_do_not_depend_on_how_pasts_are_batched(monkeypatch):
    def answers():
        fitted = Method(Fourier(), OnlineMlp()).fit_cutoffs([(0, ROWS), (1, ROWS)], [20, 50, 90])
        return [predictor.predict(ROWS.X, ROWS.t) for _, _, predictor in fitted]

    expected = answers()
    monkeypatch.setattr(fitting, "MAX_PASTS", 2)
    assert_allclose(answers(), expected, atol=1e-5)


def test_fitting_on_a_whole_past_keeps_its_last_row_at_any_scale():
    spy = Spy()
    Method(NoTime(), spy).fit(replace(ROWS, t=ROWS.t * 1e9 + 1.7e18))
    assert len(spy.past.rows) == len(ROWS)
