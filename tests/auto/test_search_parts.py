"""The parts of the period search, each against an independent answer."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

from forelearn.embeddings.auto.basis import CONSTANT, LINEAR, Target
from forelearn.embeddings.auto.null_models import change_points
from forelearn.embeddings.auto.selection import select_terms
from forelearn.glm import Glm


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("columns", [1, 2])
def test_change_points_are_the_splits_of_a_regression_tree(rng, columns):
    means = np.repeat([0, 5, 2, 9, 4], [30, 7, 50, 1, 32])
    values = rng.normal(means[:, None], 0.3, (len(means), columns))
    tree = DecisionTreeRegressor(max_leaf_nodes=5).fit(np.arange(len(means))[:, None], values)
    splits = np.sort(np.ceil(tree.tree_.threshold[tree.tree_.feature == 0]))
    assert change_points(values, 1e-9, 5, 2.0)[0].tolist() == splits.tolist()


@pytest.mark.parametrize("noise", [0, 1])
def test_a_constant_mean_has_no_change_points(rng, noise):
    assert change_points(rng.normal(3, noise, (200, 1)), 1e-9, 48, 2.0)[0].size == 0


def test_selection_finds_the_true_terms_and_takes_only_one_of_two_copies(rng):
    g, f = (np.column_stack([np.ones(500), rng.normal(size=(500, k))]) for k in (20, 4))
    g[:, 20] = g[:, 3]
    y = rng.normal(2 * g[:, 3] * f[:, 2] - g[:, 7] + f[:, 1], 0.3)
    of_x, of_t, _ = select_terms(g, np.repeat([CONSTANT, LINEAR], [1, 20]), f, Target.of(y), False)
    terms = sorted(zip(np.where(of_x == 20, 3, of_x), of_t, strict=True))
    assert terms == [(0, 0), (0, 1), (3, 2), (7, 0)]


@pytest.mark.parametrize("shape", [(50, 4), (6, 30)])
def test_ridge_regression_agrees_with_scikit_learn(rng, shape):
    X, y, weight = rng.normal(3, 2, shape), rng.normal(5, 1, shape[0]), rng.random(shape[0])
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    expected = Ridge(alpha=2.0).fit(scaled, y, weight).predict(scaled)
    np.testing.assert_allclose(Glm.fit(X, y, False, 2.0, weight).predict(X)[:, 0], expected)


def test_what_saved_embeddings_hold_imports_none_of_the_searches_libraries():
    program = (
        "import sys, forelearn.embeddings.auto.features, forelearn.embeddings.flow.motions;"
        "print(*{'numba', 'scipy', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""
