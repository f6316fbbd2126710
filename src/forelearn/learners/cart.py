"""Prospective CART, with scikit-learn's defaults."""

from typing import Any

from forelearn.learners.scikit import ScikitLearner
from forelearn.rows import Array
from forelearn.settings import Count, settings


class FullTrees(ScikitLearner):
    def for_weights(self, estimator: Any, weight: Array) -> Any:
        """A tree with pure leaves fits every row, however light. So the more unequal the weights,
        the nearer a leaf must come to the square root of the effective number of rows.
        """
        effective = weight.sum() ** 2 / (weight @ weight)
        least = (1 - effective / len(weight)) / effective**0.5
        return estimator.set_params(min_weight_fraction_leaf=min(max(least, 0.0), 0.5))


@settings
class Cart(FullTrees):
    """One decision tree, grown to `depth` or until its leaves are pure."""

    depth: Count | None = None

    def estimator(self, classify: bool, seed: int) -> Any:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        tree = DecisionTreeClassifier if classify else DecisionTreeRegressor
        return tree(max_depth=self.depth, random_state=seed)
