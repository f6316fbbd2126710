"""XGBoost as an estimator. Its own class needs scikit-learn, whose import outlasts most fits."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from forelearn.rows import Array


@dataclass
class Boosting:
    classify: bool
    rounds: int
    """How many to fit. Lowering it afterwards predicts with the earlier trees alone."""
    settings: dict[str, Any]
    booster: Any = None

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        """Fit values, or labels that are 0, 1, ... with none missing."""
        from xgboost import Booster, DMatrix

        objective: dict[str, Any] = {"objective": "reg:squarederror"}
        if self.classify and y.max() > 1:
            objective = {"objective": "multi:softprob", "num_class": y.max() + 1}
        elif self.classify:
            objective = {"objective": "binary:logistic"}
        rows = DMatrix(X, y, weight=sample_weight)
        self.booster = Booster(objective | self.settings, [rows])
        for step in range(self.rounds):
            self.booster.update(rows, step)
        self.booster.set_param("nthread", 1)  # OpenMP's threads deadlock in a forked process.
        return self

    def predict(self, X: Array) -> Array:
        return self.booster.inplace_predict(X, iteration_range=(0, self.rounds))

    def predict_proba(self, X: Array) -> Array:
        probability = self.predict(X)
        return (
            probability
            if probability.ndim == 2
            else np.column_stack([1 - probability, probability])
        )
