import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from xgboost import XGBClassifier, XGBRegressor

from forelearn.embeddings.none import NoTime
from forelearn.fitting import Method
from forelearn.learners.boosting import Boosting
from forelearn.learners.cart import Cart
from forelearn.learners.forest import Forest
from forelearn.learners.gbt import BoostedTrees, snap_to_gaps
from forelearn.processes.periodic import Iid
from forelearn.processes.sampling import Homogeneous
from forelearn.rows import Rows
from forelearn.weightings import Discounted


@given(arrays(np.float32, 40, elements=st.floats(-99, 99, width=32) | st.just(np.nan)))
def test_snapping_keeps_order_gaps_and_few_values_apart(column):
    known = np.sort(column[~np.isnan(column)])
    for bins in (4, 64):
        snapped = snap_to_gaps(known, bins)
        assert np.all(np.diff(snapped) >= 0)
        assert np.all(snapped <= known)
        assert len(set(snapped)) == min(bins, len(set(known)))
        assert_array_equal(np.isnan(snap_to_gaps(column, bins)), np.isnan(column))


@pytest.mark.parametrize("bins", [64, None])
def test_trees_split_midway_between_the_classes(bins):
    rows = Iid(steps=1000).rows(Homogeneous(), 0)
    predictor = Method(NoTime(), BoostedTrees(trees=5, bins=bins)).fit(rows)
    assert_array_equal(predictor.decide(np.array([[-0.05], [0.05]]), np.zeros(2)), [0, 1])


@pytest.mark.parametrize("learner", [Cart(), Forest(trees=30)])
@pytest.mark.parametrize("gamma", [0.9, 0.98])
def test_recency_lets_full_trees_follow_a_flip(learner, gamma):
    rows = Iid(steps=2000).rows(Homogeneous(), 0)
    rows = Rows(rows.X, rows.y ^ (rows.t >= 900), rows.t, 2)
    blind, recent = (
        np.mean(method.fit(rows[:1000]).decide(rows.X[1000:], rows.t[1000:]) != rows.y[1000:])
        for method in (
            Method(NoTime(), learner),
            Method(NoTime(), learner, Discounted(gamma=gamma)),
        )
    )
    assert blind > 0.85 and recent < 0.05


def test_trees_learn_a_number():
    x = np.linspace(0, 1, 200)
    rows = Rows(x[:, None], 3.0 * (x > 0.5), np.arange(200), n_classes=0)
    predictor = Method(NoTime(), BoostedTrees(trees=100)).fit(rows)
    assert predictor.predict(np.array([[0.1], [0.9]]), np.zeros(2)) == pytest.approx(
        [0, 3], abs=0.01
    )


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_boosting_answers_as_xgboosts_own_estimator(n_classes):
    rng = np.random.default_rng(0)
    X, weight = rng.standard_normal((200, 3), np.float32), rng.uniform(0.5, 1.5, 200)
    X[::9, 1] = np.nan
    y = rng.integers(n_classes, size=200) if n_classes else 7 + X[:, 0]
    ours = Boosting(n_classes > 0, 12, {"max_depth": 2}).fit(X, y, weight)
    for ours.rounds in (12, 5):
        stock = (XGBClassifier if n_classes else XGBRegressor)(
            n_estimators=ours.rounds, max_depth=2
        )
        stock.fit(X, y, sample_weight=weight)
        method = "predict_proba" if n_classes else "predict"
        assert getattr(ours, method)(X) == pytest.approx(getattr(stock, method)(X), rel=1e-5)
