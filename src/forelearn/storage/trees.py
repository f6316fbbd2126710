"""scikit-learn's trees as arrays. Its own class trusts a file's node indices, so is not safe."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from forelearn.decision_trees import LEAF, DecisionTrees
from forelearn.rows import Array

SCIKIT_TREES = {
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
}
NODE_ARRAYS = (
    "children_left",
    "children_right",
    "feature",
    "threshold",
    "missing_go_to_left",
    "value",
)
"""The attributes of an estimator's `tree_` that describe numeric splits and leaves."""
TEST_ROWS = 256


def join_trees(n_features: int, trees: Sequence[Mapping[str, Array]]) -> DecisionTrees:
    """Number the nodes of several trees together. Each tree is given by its `NODE_ARRAYS`."""
    sizes = [len(tree["feature"]) for tree in trees]
    roots = np.cumsum(sizes) - sizes
    nodes = {name: np.concatenate([tree[name] for tree in trees]) for name in NODE_ARRAYS}
    children = np.column_stack([nodes["children_left"], nodes["children_right"]])
    return DecisionTrees(
        n_features,
        roots,
        np.where(children == LEAF, LEAF, children + np.repeat(roots, sizes)[:, None]),
        nodes["feature"],
        nodes["threshold"],
        nodes["missing_go_to_left"].astype(bool),
        nodes["value"][:, 0],
    )


def as_decision_trees(estimator: Any) -> DecisionTrees | None:
    """Convert a fitted tree or forest of scikit-learn's, if the result predicts as it does."""
    cls = type(estimator)
    supported = cls.__module__.startswith("sklearn.") and cls.__name__ in SCIKIT_TREES
    if not supported or getattr(estimator, "n_outputs_", None) != 1:
        return None
    if getattr(estimator, "is_categorical_", None) is not None:
        return None  # A split on a set of categories has no threshold.
    trees = [
        {name: getattr(tree.tree_, name) for name in NODE_ARRAYS}
        for tree in getattr(estimator, "estimators_", [estimator])
    ]
    converted = join_trees(estimator.n_features_in_, trees)
    return converted if _predicts_alike(converted, estimator) else None


def _predicts_alike(trees: DecisionTrees, estimator: Any) -> bool:
    from sklearn.utils import get_tags

    X = _inputs_near_splits(trees, with_missing=get_tags(estimator).input_tags.allow_nan)
    method = "predict_proba" if hasattr(estimator, "predict_proba") else "predict"
    with warnings.catch_warnings(action="ignore"):  # X has no feature names.
        expected = getattr(estimator, method)(X)
    tolerance = 1e-9 * np.abs(expected).max()
    return np.allclose(getattr(trees, method)(X), expected, rtol=0, atol=tolerance)


def _inputs_near_splits(trees: DecisionTrees, with_missing: bool) -> Array:
    """Draw each feature from its own thresholds and their neighbouring floats."""
    rng = np.random.default_rng(0)
    X = np.zeros((TEST_ROWS, trees.n_features), np.float32)
    splits = (trees.children[:, 0] != LEAF) & np.isfinite(trees.threshold)
    features, thresholds = trees.feature[splits], trees.threshold[splits]
    for feature in np.unique(features):
        X[:, feature] = rng.choice(thresholds[features == feature], TEST_ROWS)
    X = np.nextafter(X, rng.choice(np.array([-np.inf, 0, np.inf], np.float32), X.shape))
    if with_missing:
        X[rng.random(X.shape) < 0.1] = np.nan
    return X
