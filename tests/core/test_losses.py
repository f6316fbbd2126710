"""Each loss, its lowest values on the future that is scored, and its interval on a table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.special import softmax
from scipy.stats import entropy
from sklearn import metrics

from forelearn.bench.scoring import Scorer
from forelearn.blocks import BLOCK_COLUMNS, block_risks, margin
from forelearn.embeddings import NoTime
from forelearn.fitting import Predictor
from forelearn.learners import Model
from forelearn.processes import (
    CreepingOptimum,
    Homogeneous,
    Hyperplane,
    Linear,
    Periodic,
    Poisson,
    Process,
    RandomSwitch,
)
from forelearn.rows import Rows
from forelearn.summary import over_seeds, paired_comparisons
from forelearn.weightings import Discounted, Uniform, Window

FOR_CLASSES = ["error", "log_loss", "brier", "auc"]


@dataclass
class Formula(Model):
    answer: object

    def predict(self, X, t):
        return self.answer(X, t)


@dataclass
class Given(Process):
    given: Rows
    steps: int = 40

    def rows(self, sampling, seed):
        return self.given


def scores(process, cutoff, losses=(), weighting=None, answer=None, sampling=None):
    rows = process.rows(sampling or Homogeneous(), 0)
    guess = np.full(rows.n_classes, 1 / rows.n_classes) if rows.n_classes else np.array(0.0)
    model = Formula(answer or (lambda X, t: np.repeat(guess[None], len(t), axis=0)))
    scorer = Scorer(process, [weighting or Uniform()], losses)
    return list(scorer.scores(rows, 0, [(cutoff, Predictor(NoTime(), model))]))


@given(st.integers(0, 999), st.sampled_from([0, 2, 3]))
def test_each_loss_is_scikit_learns_with_rows_weighted_by_their_step(seed, classes):
    rng = np.random.default_rng(seed)
    t, X = np.sort(rng.integers(40, size=150)), rng.integers(-2, 3, (150, 3)).astype(float)
    y = rng.integers(classes, size=150) if classes else rng.normal(size=150)
    future = t >= 10
    weights = {"sample_weight": (0.9**t / np.bincount(t)[t])[future]}

    def answer(X, t):
        return softmax(X[:, :classes].astype(float), axis=1) if classes else X[:, 0]

    truth, said = y[future], answer(X, t)[future]
    if classes:
        aucs = [metrics.roc_auc_score(truth == k, said[:, k], **weights) for k in range(classes)]
        expected = {
            "error": metrics.zero_one_loss(truth, said.argmax(axis=1), **weights),
            "log_loss": metrics.log_loss(truth, said, **weights),
            "brier": metrics.brier_score_loss(truth, said, scale_by_half=True, **weights),
            "auc": 1 - np.mean(aucs[classes == 2 :]),
        }
    else:
        expected = {
            "mae": metrics.mean_absolute_error(truth, said, **weights),
            "squared_error": metrics.mean_squared_error(truth, said, **weights),
        }
    found = scores(Given(Rows(X, y, t, classes)), 10, list(expected), Discounted(gamma=0.9), answer)
    assert [score.risk for score in found] == pytest.approx(list(expected.values()))
    assert [np.nanmean(score.blocks) for score in found] == pytest.approx(list(expected.values()))


@pytest.mark.parametrize(
    ("process", "cutoff", "weighting", "chance"),
    [
        (Linear(steps=500), 450, Uniform(), 0),
        (Periodic(steps=500), 450, Uniform(), 0.4),
        (Periodic(steps=500), 400, Uniform(), 0.5),
        (Periodic(steps=500), 405, Window(length=5), 0),
        (Periodic(steps=5000), 400, Discounted(gamma=0.9), 0.9**10 / (1 + 0.9**10)),
        (RandomSwitch(switch=0.01), 100, Window(length=50), np.mean(1 - 0.98 ** np.r_[1:51]) / 2),
    ],
)
def test_chance_is_that_of_the_future_that_is_scored(process, cutoff, weighting, chance):
    assert scores(process, cutoff, weighting=weighting)[0].chance_risk == pytest.approx(chance)


def test_chance_counts_only_the_steps_that_have_rows():
    process, sparse = Periodic(steps=60), Poisson(rows_per_step=0.3)
    flipped = np.mean(np.unique(process.rows(sparse, 0).since(20).t) % 20 >= 10)
    assert scores(process, 20, sampling=sparse)[0].chance_risk == pytest.approx(
        min(flipped, 1 - flipped)
    )


def test_bayes_and_chance_under_each_loss():
    found = scores(Periodic(steps=500, label_noise=0.1), 450, FOR_CLASSES)
    # A rule without time sees the likelier label 0.6 x 0.9 + 0.4 x 0.1 of the time.
    for level, p in ("bayes_risk", 0.1), ("instant_bayes_risk", 0.1), ("chance_risk", 0.42):
        expected = [p, entropy([p, 1 - p]), p * (1 - p), p]
        assert [getattr(score, level) for score in found] == pytest.approx(expected)


def test_a_process_without_a_law_has_the_bayes_risks_that_follow_from_its_noise():
    assert [s.bayes_risk for s in scores(Hyperplane(), 50, FOR_CLASSES)] == [0] * 4
    assert np.isnan(scores(Hyperplane(label_noise=0.1), 50, ["brier"])[0].bayes_risk)

    def truth(X, t):
        return 3 * np.exp(-((X[:, 0] - 2 - 0.015 * t) ** 2) / 2)

    many = Homogeneous(rows_per_step=50)
    [score] = scores(CreepingOptimum(), 50, ["mae"], answer=truth, sampling=many)
    assert score.risk == pytest.approx(score.bayes_risk, rel=0.02)


def test_only_seeds_that_share_their_rows_get_blocks():
    class Resampled(Given):
        def rows(self, sampling, seed):
            return self.given[np.random.default_rng(seed).random(40) < 0.5]

    class Drawn(Given):
        def rows(self, sampling, seed):
            return Periodic(steps=40).rows(sampling, seed)

    rows = Periodic(steps=40).rows(Homogeneous(), 0)
    processes = Given(rows), Resampled(rows), Drawn(rows), Periodic()
    assert [Scorer(each, []).seeds_share_rows for each in processes] == [True, True, False, False]


@pytest.mark.parametrize(
    ("correlation", "weighting"), [(0, Uniform()), (0.97, Uniform()), (0.9, Discounted(gamma=0.99))]
)
def test_the_paired_interval_on_a_table_covers_the_true_difference(correlation, weighting):
    """Answering 0.5 in place of 0 adds 0.25 to the squared error of a centred AR(1) series."""
    rng, rows = np.random.default_rng(0), []
    for run in range(300):
        y = lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], rng.normal(size=1300))
        table = Given(Rows(np.zeros((1300, 1)), y, np.arange(1300), 0), 1300)
        for guess in 0, 0.5:
            [score] = scores(table, 300, (), weighting, lambda X, t, guess=guess: guess + 0 * t)
            rows += [(run, seed, guess, score.risk, *score.blocks) for seed in range(2)]
    risks = pd.DataFrame(rows, columns=["cutoff", "seed", "guess", "risk", *BLOCK_COLUMNS])
    pairs = paired_comparisons(risks.assign(task=""), "guess", ["task"])
    assert 0.9 <= ((pairs["low"] <= 0.25) & (pairs["high"] >= 0.25)).mean() <= 0.995


def test_a_summary_on_a_table_has_an_interval_though_its_seeds_agree():
    blocks = dict(zip(BLOCK_COLUMNS, np.linspace(0.3, 0.5, 16), strict=True))
    labels = dict.fromkeys(["process", "sampling", "learner", "embedding", "weighting"], "")
    row = {"cutoff": 1, "risk": 0.4, "diverged": False, "bayes_risk": None, "chance_risk": None}
    risks = pd.DataFrame([labels | {"seed": seed} | row | blocks for seed in range(3)])
    [summary] = over_seeds(risks.astype({"bayes_risk": float, "chance_risk": float})).itertuples()
    assert summary.low < 0.39 and summary.median == 0.4 and summary.high > 0.41


def test_one_step_gives_no_interval():
    assert np.isnan(margin(block_risks(np.array([0.3, 0.9]), np.array([1.0, 0.0]))))
