from collections import defaultdict
from dataclasses import dataclass
from statistics import mean

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forelearn.bench.scoring import Scorer
from forelearn.embeddings.none import NoTime
from forelearn.fitting import Predictor
from forelearn.learners.base import Model
from forelearn.processes.periodic import Periodic
from forelearn.processes.sampling import Homogeneous
from forelearn.risk import step_means, weighted_risk
from forelearn.summary import leaderboard, settling_time
from forelearn.weightings import Discounted, Uniform, Window


@given(st.lists(st.tuples(st.integers(5, 25), st.booleans()), min_size=1))
def test_risk_averages_within_steps_and_then_across_them(samples):
    samples = sorted([(5, True), *samples])
    by_step = defaultdict(list)
    for t, loss in samples:
        by_step[t].append(int(loss))
    steps, loss = step_means(*map(np.array, reversed(list(zip(*samples, strict=True)))))
    for weighting, w in [
        (Uniform(), lambda lag: 1),
        (Discounted(gamma=0.8), lambda lag: 0.8**lag),
        (Window(length=7), lambda lag: lag < 7),
    ]:
        total = sum(w(t - 3) * mean(losses) for t, losses in by_step.items())
        expected = total / sum(w(t - 3) for t in by_step)
        assert weighted_risk(steps, loss, 3, weighting) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("excess", "expected"),
    [
        ([0, 0, 0, 0], 10),
        ([0.5, 0.01, 0.06, 0.05], 40),
        ([0, 0, 0, 0.2], np.inf),
        ([0, np.nan, 0, 0], 30),
    ],
)
def test_settling_time(excess, expected):
    assert settling_time(np.array([10, 20, 30, 40]), np.array(excess)) == expected


@dataclass
class FirstTask(Model):
    certainty: float = 1.0

    def predict(self, X, t):
        return np.column_stack([X[:, 0] < 0, X[:, 0] > 0]) * self.certainty


def score(model, cutoff, weighting, rows=None):
    process = Periodic(steps=40)
    rows = rows or process.rows(Homogeneous(), 0)
    [result] = Scorer(process, [weighting]).scores(rows, 0, [(cutoff, Predictor(NoTime(), model))])
    return result


def test_the_future_starts_at_the_cutoff():
    assert score(FirstTask(), 9, Uniform())[3:6] == pytest.approx((20 / 31, 0, 0))
    assert score(FirstTask(), 10, Uniform())[3:6] == pytest.approx((20 / 30, 1, 0))
    assert score(FirstTask(), 8, Window(length=4)).risk == 0.5


def test_a_future_without_samples_is_scored_on_fresh_ones():
    rows = Periodic(steps=40).rows(Homogeneous(), 0).before(30)
    assert score(FirstTask(), 35, Uniform(), rows).risk == 1


def test_answers_that_are_not_numbers_count_as_divergence():
    result = score(FirstTask(np.nan), 10, Uniform())
    assert result.diverged
    assert np.isnan([result.risk, result.instant_risk]).all()


def risk_table(risks_by_cutoff):
    labels = {"process": "periodic", "sampling": "homogeneous", "weighting": "uniform"}
    table = pd.DataFrame(
        {"seed": seed, "cutoff": cutoff, "risk": risk, "diverged": np.isnan(risk), **labels}
        for cutoff, risks in risks_by_cutoff.items()
        for seed, risk in enumerate(risks)
    )
    return table.assign(learner="mlp", embedding="fourier", bayes_risk=0.0, chance_risk=0.5)


def test_diverged_seeds_rank_worst_instead_of_vanishing():
    table = risk_table({10: [0, np.nan, np.nan], 20: [0, 0.02, np.nan]})
    [row] = leaderboard(table).itertuples()
    assert (row.settling_time, row.last_risk, row.diverged) == (20, 0.02, 3)
