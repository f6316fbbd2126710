import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forelearn.processes.linear import Linear
from forelearn.processes.markov import Markov, PublishedMarkov
from forelearn.processes.periodic import Iid, Periodic
from forelearn.processes.sampling import Homogeneous, Poisson


@pytest.mark.parametrize(
    ("process", "bayes", "chance"),
    [
        (Periodic(), 0, 0.5),
        (PublishedMarkov(), 0, 0.25),
        (Markov(), 0, 0.46273),
        (Markov(partners=(1, 0, 3, 2), restarts=(0, 2)), 0.21273, 0.42545),
        (Iid(), 0, 0),
        (Periodic(label_noise=0.1), 0.1, 0.5),
        (Iid(label_noise=0.8), 0.2, 0.2),
        # The classes never meet within 200 steps.
        (Linear(steps=200), 0, 0),
    ],
)
def test_bayes_risk_and_chance_equal_the_known_values(process, bayes, chance):
    assert process.bayes_risk().mean() == pytest.approx(bayes, abs=5e-6)
    assert process.chance() == pytest.approx(chance, abs=5e-6)


def lookup_risk(keys, y):
    keys = keys.astype(int) - int(keys.min())
    cell = np.ravel_multi_index(tuple(keys.T), keys.max(axis=0) + 1)
    ones, total = np.bincount(cell, y), np.bincount(cell)
    return np.minimum(ones, total - ones).sum() / len(y)


@pytest.mark.parametrize(
    "process",
    [
        Markov(steps=100_000, partners=(1, 0, 3, 2), restarts=(0, 2)),
        PublishedMarkov(steps=100_000, label_noise=0.1),
    ],
)
def test_samples_agree_with_the_computed_distribution(process):
    rows = process.rows(Homogeneous(), seed=0)
    signs = rows.X > 0
    timed = np.column_stack([signs, rows.t % 20])
    assert lookup_risk(timed, rows.y) == pytest.approx(process.bayes_risk().mean(), abs=0.01)
    assert lookup_risk(signs, rows.y) == pytest.approx(process.chance(), abs=0.01)


def test_linear_follows_its_formula():
    rows = Linear().rows(Homogeneous(rows_per_step=400), seed=0)
    offset = rows.X[:, 0] - 0.1 * rows.t - np.where(rows.y == 1, -11, 10)
    assert (offset.min(), offset.max()) == pytest.approx((0, 1), abs=1e-3)
    assert lookup_risk(np.floor(rows.X), rows.y) == pytest.approx(Linear().chance(), abs=0.01)


def test_the_published_chain_never_visits_task_3():
    assert set(PublishedMarkov().task_path(0)) == {0, 1, 2}
    assert set(Markov().task_path(0)) == {0, 1, 2, 3}


@given(period=st.floats(2, 200), seed=st.integers(0, 99))
def test_periodic_follows_its_formula(period, seed):
    rows = Periodic(period=period, steps=300, noise_columns=2).rows(Poisson(), seed)
    assert rows.X.shape[1] == 3
    for (x, *_), y, t in zip(rows.X, rows.y, rows.t, strict=True):
        assert 1 <= abs(x) <= 2
        assert y == (x > 0 if t % period < period / 2 else x < 0)


def test_poisson_sampling_leaves_steps_empty():
    counts = np.bincount(Periodic().rows(Poisson(), 0).t)
    assert (counts == 0).mean() == pytest.approx(np.exp(-1), abs=0.02)


def test_seeds_differ():
    assert not np.array_equal(Iid().rows(Homogeneous(), 0).X, Iid().rows(Homogeneous(), 1).X)
