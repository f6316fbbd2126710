"""Learners that wrap a scikit-learn estimator."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from forelearn.learners.base import Constant, Learner, Model, Past
from forelearn.rows import Array


@dataclass
class ScikitModel(Model):
    estimator: Any
    seen: Array
    """The classes in the past, which the estimator knows as 0, 1, ..."""
    n_classes: int

    def predict(self, X: Array, t: Array) -> Array:
        if not self.n_classes:
            return self.estimator.predict(X)
        probabilities = np.zeros((len(X), self.n_classes))
        if hasattr(self.estimator, "predict_proba"):
            probabilities[:, self.seen] = self.estimator.predict_proba(X)
        else:
            probabilities[np.arange(len(X)), self.seen[self.estimator.predict(X)]] = 1
        return probabilities


class ScikitLearner(Learner):
    @abstractmethod
    def estimator(self, classify: bool, seed: int) -> Any:
        """Return an unfitted scikit-learn classifier or regressor."""

    def fit(self, past: Past) -> Model:
        rows = past.rows
        seen, y = np.unique(rows.y, return_inverse=True)
        if len(seen) == 1:
            return Constant.fit(rows)
        if not rows.n_classes:
            seen, y = seen[:0], rows.y
        weights = {} if past.weight is None else {"sample_weight": past.weight}
        estimator = self.estimator(rows.n_classes > 0, past.seed)
        return ScikitModel(estimator.fit(rows.X, y, **weights), seen, rows.n_classes)
