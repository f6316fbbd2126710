"""The checks that every process, embedding, learner and agent must pass, built in or your own.

Each function takes an instance and raises AssertionError with the rule that it breaks.
"""

import pickle
from copy import deepcopy
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from numpy.testing import assert_, assert_allclose, assert_array_equal

from forelearn.embeddings.base import Embedding
from forelearn.embeddings.fourier import Fourier
from forelearn.embeddings.none import NoTime
from forelearn.errors import InputError
from forelearn.fitting import Method
from forelearn.foraging.agent import Agent
from forelearn.foraging.lives import SimulatedLives, summarise_lives
from forelearn.foraging.world import World
from forelearn.leakage import leak
from forelearn.learners.base import Learner
from forelearn.processes.base import Process
from forelearn.processes.performative import Performative
from forelearn.processes.sampling import Homogeneous, Poisson
from forelearn.rows import Array, Rows
from forelearn.weightings import Discounted


def check_process(process: Process) -> None:
    """Check a process's shapes, its seeding, and that its Bayes risk ignores the future's rows.

    Examples
    --------
    >>> from forelearn.contracts import check_process
    >>> from forelearn.processes import Periodic
    >>> check_process(Periodic(period=7, steps=100))
    """
    performative = isinstance(process, Performative)
    for sampling in [Homogeneous()] if performative else [Homogeneous(), Poisson()]:
        rows, again = process.rows(sampling, 0), process.rows(sampling, 0)
        for name in ("X", "y", "t"):
            assert_array_equal(getattr(rows, name), getattr(again, name), "a seed fixes the rows")
        assert_(rows.X.ndim == 2 and rows.y.shape == rows.t.shape == rows.X.shape[:1], "shapes")
        assert_(np.all(np.diff(rows.t) >= 0), "rows are in time order")
        assert_(np.all((rows.t >= 0) & (rows.t < process.steps)), "times run from 0 to `steps`")
        if rows.n_classes:
            assert_(rows.y.dtype.kind == "i", "labels are integers")
            assert_(set(rows.y) <= set(range(rows.n_classes)), "labels run from 0 to `n_classes`")
    if (fresh_rows := process.fresh_rows(0)) is not None:
        fresh = fresh_rows(process.steps - 1)
        assert_(np.all(fresh.t == process.steps - 1), "fresh rows are at the step asked for")
        assert_(fresh.X.shape[1] == rows.X.shape[1], "fresh rows have the sequence's columns")
    if (bayes := process.bayes_risk()) is not None:
        assert_(bayes.shape == (process.steps,), "there is a Bayes risk for each step")
        chance = process.chance()
        assert_(chance is None or -1e-9 <= bayes.mean() <= chance + 1e-9, "Bayes <= chance")
    if (given := process.bayes_risk_given(rows)) is not None:
        cutoff = process.steps // 2
        assert_(
            given(cutoff).shape == (process.steps - cutoff,), "a Bayes risk for each later step"
        )
        past_only = process.bayes_risk_given(rows.before(cutoff))
        assert_(
            past_only and np.allclose(past_only(cutoff), given(cutoff)),
            "it ignores the future's rows",
        )


def check_embedding(embedding: Embedding) -> None:
    """Check that an embedding fits any past repeatably, treats rows one by one, and pickles."""
    rows = _example(n_classes=3)
    future = rows.since(120)

    def features(fitted: Embedding, of: Rows = future) -> Array:
        return fitted.transform(of.X, of.t)

    for size in (0, 1, 120):
        past = rows[:size]
        fitted = deepcopy(embedding).fit(past.X, past.y, past.t)
        assert_(isinstance(fitted, Embedding), "`fit` returns the embedding")
        expected = features(fitted)
        assert_(expected.ndim == 2 and len(expected) == len(future), "one feature row for each row")
        assert_(np.isfinite(expected).all(), f"features are finite after a past of {size} rows")
        assert_array_equal(rows.X, _example(n_classes=3).X, "inputs are left as they were")
        assert_allclose(
            features(fitted, future[5:8]),
            expected[5:8],
            1e-6,
            1e-9,
            err_msg="rows are transformed independently",
        )
        assert_array_equal(features(pickle.loads(pickle.dumps(fitted))), expected, "it pickles")
        again = deepcopy(embedding).fit(past.X, past.y, past.t)
        assert_array_equal(features(again), expected, "fitting is repeatable")
        if not embedding.learns:
            assert_array_equal(features(embedding), expected, "`learns = False` means no fitting")


def check_learner(learner: Learner) -> None:
    """Check a learner on tiny, one-class and incomplete pasts, and that its models pickle.

    No model may depend on the future, or on the other pasts that are fitted with it, and no row's
    prediction on the other rows.
    """
    method = Method(NoTime() if learner.reads_time else Fourier(size=4), learner)
    for n_classes in (2, 3):
        _check_fits(method, _example(n_classes))
    if learner.accepts_weights:
        _check_fits(replace(method, recency=Discounted()), _example(n_classes=2))
    rows = _example(n_classes=3)
    for labels, problem in [([2], "one class"), ([0, 2], "a past that lacks a class")]:
        predictor = method.fit(rows[np.isin(rows.y, labels)])
        _check_probabilities(predictor.predict(rows.X, rows.t), rows, problem)
    if learner.accepts_missing:
        incomplete = replace(rows, X=np.where(rows.X > 1, np.nan, rows.X))
        _check_probabilities(
            method.fit(incomplete).predict(incomplete.X, incomplete.t), rows, "missing values"
        )


def check_agent(agent: Agent) -> None:
    """Check that a seed fixes a life, whatever lives beside it or tries its frozen policy."""

    def actions(seeds: list[int]) -> Array:
        try:
            _, steps = summarise_lives(agent, World(noise=0.5), 250, seeds)
        except InputError as error:
            raise AssertionError(str(error)) from None
        return steps[steps["seed"] == 1]["action"].to_numpy()

    alone = actions([1])
    assert_array_equal(actions([1]), alone, "a seed fixes the life")
    assert_array_equal(actions([0, 1]), alone, "a life ignores the lives beside it")
    with patch.object(SimulatedLives, "prospective_gap", lambda self, policy: np.zeros(1)):
        assert_array_equal(actions([1]), alone, "trying the frozen policy leaves the life as it is")


def _check_fits(method: Method, rows: Rows) -> None:
    cutoffs = [1, 3, 60, 120]
    future = rows.since(cutoffs[-1])

    def predictions(sequence: Rows, at: list[int]) -> list[Array]:
        fitted = pickle.loads(pickle.dumps(list(method.fit_cutoffs([(0, sequence)], at))))
        return [predictor.predict(future.X, future.t) for _, _, predictor in fitted]

    together = predictions(rows, cutoffs)
    for cutoff, prediction in zip(cutoffs, together, strict=True):
        _check_probabilities(prediction, future, f"a past of {cutoff} rows")
    predictor = method.fit(rows.before(cutoffs[-1]))
    for predict in (predictor.predict, predictor.decide):
        cause = leak(predict, future.X, future.t)
        assert_(not cause, f"a row's answer follows from its own (x, t), and not from {cause}")
    [alone] = predictions(rows, [60])
    assert_allclose(alone, together[2], atol=1e-3, err_msg="a model ignores the pasts beside it")
    later = rows.t >= 60
    changed = replace(rows, X=np.where(later[:, None], 9, rows.X), y=np.where(later, 0, rows.y))
    assert_allclose(
        predictions(changed, cutoffs)[2],
        together[2],
        atol=1e-6,
        err_msg="a model ignores the future",
    )


def _check_probabilities(prediction: Array, rows: Rows, case: str) -> None:
    assert_(
        prediction.shape == (len(rows), rows.n_classes), f"a column for each class, given {case}"
    )
    assert_(np.all(prediction >= 0), f"probabilities are not negative or NaN, given {case}")
    assert_allclose(prediction.sum(axis=1), 1, atol=1e-4, err_msg=f"they sum to one, given {case}")


def _example(n_classes: int) -> Rows:
    t = np.arange(160)
    X = np.random.default_rng(0).standard_normal((len(t), 2))
    return Rows(X, ((X[:, 0] > 0) + t // 6) % n_classes, t, n_classes)
