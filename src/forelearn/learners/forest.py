"""Prospective forests, with scikit-learn's defaults."""

from typing import Any

from forelearn.learners.cart import FullTrees
from forelearn.settings import Count, settings


@settings
class Forest(FullTrees):
    """A random forest, with scikit-learn's other defaults."""

    trees: Count = 100
    depth: Count | None = None

    def estimator(self, classify: bool, seed: int) -> Any:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        forest = RandomForestClassifier if classify else RandomForestRegressor
        return forest(self.trees, max_depth=self.depth, random_state=seed)
