import pickle
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forelearn.embeddings.none import NoTime
from forelearn.errors import InputError
from forelearn.fitting import Method
from forelearn.learners.adaptive import Adaptive
from forelearn.learners.one_pass import OnePass
from forelearn.processes.periodic import Iid, Periodic
from forelearn.processes.sampling import Homogeneous
from forelearn.rows import Rows


def fed(rows, cuts=(), **options):
    stream = OnePass(**options).start(rows.X.shape[1], rows.n_classes)
    for start, stop in pairwise([0, *cuts, len(rows)]):
        stream.update(rows.X[start:stop], rows.y[start:stop], rows.t[start:stop])
    return stream


@pytest.mark.parametrize(("period", "cutoff"), [(20, 250), (37, 500)])
def test_one_pass_finds_the_period(period, cutoff):
    rows = Periodic(period=period).rows(Homogeneous(), 0)
    predictor = Method(NoTime(), OnePass()).fit(rows.before(cutoff))
    future = rows.since(cutoff)
    assert predictor.model.period == period
    assert np.mean(predictor.decide(future.X, future.t) != future.y) < 0.03


def test_one_pass_regresses_on_offset_columns_in_any_unit_of_time():
    step, x = np.arange(3000), np.random.default_rng(0).standard_normal(3000)
    y = 1000 + x * (1 + np.cos(2 * np.pi * step / 24))
    rows = Rows(1e9 + x[:, None], y, 1.7e9 + 60 * step, 0)
    model = fed(rows[:2000], tick=60).freeze()
    assert model.period == 24 * 60
    assert np.mean((model.predict(rows.X, rows.t) - y) ** 2) < 0.02


def test_without_a_cycle_one_pass_is_least_squares():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((4000, 3)) + 5
    rows = Rows(X, X @ [1, -2, 0.5] + rng.standard_normal(4000), np.arange(4000), 0)
    design = np.column_stack([np.ones(4000), X])
    model = fed(rows).freeze()
    assert model.period is None
    expected = design @ np.linalg.lstsq(design, rows.y)[0]
    np.testing.assert_allclose(model.predict(X, rows.t), expected, atol=0.02)


@settings(max_examples=15)
@given(st.lists(st.integers(0, 300), max_size=5).map(sorted))
def test_how_the_stream_is_cut_does_not_matter(cuts):
    rows = Periodic(steps=300, noise_columns=1).rows(Homogeneous(), 0)
    whole, pieces = (fed(rows, each, longest=40).freeze() for each in ((), cuts))
    np.testing.assert_allclose(pieces.weights, whole.weights, atol=1e-9)


def test_one_pass_memory_does_not_grow_with_the_stream():
    rows = Periodic(steps=50_000).rows(Homogeneous(), 0)
    short, long = (len(pickle.dumps(fed(rows[:n], longest=40))) for n in (500, 50_000))
    assert long < short + 16


def test_one_pass_refuses_a_table_of_sums_that_would_not_fit():
    with pytest.raises(InputError, match="longest"):
        OnePass(longest=10_000).start(100, 10)


def test_the_adaptive_tree_follows_the_latest_task():
    pytest.importorskip("river")
    rows = Periodic(period=4000, steps=4000).rows(Homogeneous(), 0)
    first_task = Iid(steps=200).rows(Homogeneous(), 1)
    fits = Method(NoTime(), Adaptive()).fit_cutoffs([(0, rows)], [2000, 4000])
    errors = [np.mean(p.decide(first_task.X, first_task.t) != first_task.y) for _, _, p in fits]
    assert errors == pytest.approx([0, 1], abs=0.02)
