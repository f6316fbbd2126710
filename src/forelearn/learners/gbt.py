"""Gradient-boosted trees on XGBoost."""

from typing import Any, Literal

from forelearn.learners.scikit import ScikitLearner
from forelearn.settings import Count, NonNegative, Positive, settings


@settings
class BoostedTrees(ScikitLearner):
    """The defaults come closest to the paper's scikit-learn trees."""

    trees: Count = 1000
    depth: Count = 3
    rate: Positive = 0.1
    method: Literal["exact", "hist"] = "exact"
    min_child_weight: NonNegative = 0.0

    def estimator(self, classify: bool, seed: int) -> Any:
        from xgboost import XGBClassifier, XGBRegressor

        return (XGBClassifier if classify else XGBRegressor)(
            n_estimators=self.trees,
            max_depth=self.depth,
            learning_rate=self.rate,
            tree_method=self.method,
            min_child_weight=self.min_child_weight,
            random_state=seed,
        )
