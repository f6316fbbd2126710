import numpy as np
import pytest

from forelearn.learners.auto import AutoLearner
from forelearn.learners.base import Past
from forelearn.rows import Rows

X = np.random.default_rng(0).uniform(-1, 1, (1200, 2)).astype(np.float32)
NOISE = np.random.default_rng(1).standard_normal(1200)
T = np.arange(1200)


def fitted(y, classes, X=X, weight=None):
    return AutoLearner().fit(Past(Rows(X, y, T, classes)[:600], weight=weight))


def test_it_takes_trees_where_a_line_cannot_fit():
    y = (np.hypot(*X.T) > 0.8).astype(int)
    assert np.mean(fitted(y, 2).decide(X, T)[600:] != y[600:]) < 0.08


def test_it_takes_a_line_where_that_fits_and_so_extrapolates():
    model = fitted(3 * X[:, 0] + 0.1 * NOISE, 0)
    assert model.predict(np.float32([[10, 0]]), T[:1]) == pytest.approx([30], rel=0.02)


def test_it_does_not_follow_a_column_with_outliers_beyond_its_range():
    spiky = X.copy()
    spiky[5, 0] = 50
    model = fitted(spiky[:, 0] + 0.1 * NOISE, 0, spiky)
    assert model.predict(np.float32([[1e6, 0]]), T[:1]) == pytest.approx([50], rel=0.05)


def test_weights_decide_between_two_rules():
    y = ((X[:, 0] > 0) ^ (T % 3 == 0)).astype(int)
    model = fitted(y, 2, weight=np.where(T[:600] % 3 == 0, 2.9, 0.05))
    assert np.mean(model.decide(X, T) == (X[:, 0] < 0)) > 0.95
