"""Libraries' trees as plain arrays. scikit-learn's would follow whatever indices a file gave."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from forelearn.decision_trees import LEAF, DecisionTrees

SCIKIT_TREES = {
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
}


def tree_fields(n_features: int, trees: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Return the fields of `DecisionTrees`, from the pickled state of each of scikit-learn's."""
    sizes = [len(tree["nodes"]) for tree in trees]
    roots = np.cumsum(sizes) - sizes
    nodes = np.concatenate([tree["nodes"] for tree in trees])
    children = np.column_stack([nodes["left_child"], nodes["right_child"]])
    return {
        "n_features": n_features,
        "roots": roots,
        "children": np.where(children == LEAF, LEAF, children + np.repeat(roots, sizes)[:, None]),
        "feature": nodes["feature"],
        "threshold": nodes["threshold"],
        "missing_goes_left": nodes["missing_go_to_left"].astype(bool),
        "values": np.concatenate([tree["values"][:, 0] for tree in trees]),
    }


def as_decision_trees(estimator: Any) -> DecisionTrees | None:
    """Convert a fitted tree or forest of scikit-learn's, and nothing else."""
    kind = type(estimator)
    ours = kind.__module__.startswith("sklearn.") and kind.__name__ in SCIKIT_TREES
    if not ours or getattr(estimator, "n_outputs_", None) != 1:
        return None
    trees = [each.tree_.__getstate__() for each in getattr(estimator, "estimators_", [estimator])]
    return DecisionTrees(**tree_fields(estimator.n_features_in_, trees))
