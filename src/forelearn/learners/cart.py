"""Prospective CART, with scikit-learn's defaults."""

from typing import Any

from forelearn.learners.scikit import ScikitLearner
from forelearn.settings import Count, settings


@settings
class Cart(ScikitLearner):
    """One decision tree, grown to `depth` or until its leaves are pure."""

    depth: Count | None = None

    def estimator(self, classify: bool, seed: int) -> Any:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        tree = DecisionTreeClassifier if classify else DecisionTreeRegressor
        return tree(max_depth=self.depth, random_state=seed)
