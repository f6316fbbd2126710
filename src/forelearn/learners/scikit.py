"""Learners that wrap a scikit-learn estimator."""

from abc import abstractmethod
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np

from forelearn.errors import InputError
from forelearn.learners.base import Constant, Learner, Model, Past
from forelearn.rows import Array


@dataclass
class ScikitModel(Model):
    estimator: Any
    seen: Array
    """The classes in the past, which the estimator knows as 0, 1, ..."""
    n_classes: int
    origin: float = 0.0
    unit: float = 1.0
    """Those in which the estimator knows a value."""

    def predict(self, X: Array, t: Array) -> Array:
        if not self.n_classes:
            return self.origin + self.unit * np.asarray(self.estimator.predict(X), dtype=float)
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

    def units(self, y: Array) -> tuple[float, float]:
        """Return the origin and unit in which the estimator gets values.

        Trees work in single precision and ignore tiny gains, so extreme units would stop them.
        Ordinary ones are left alone, since the estimator's settings may be in them.
        """
        mean, std = float(y.mean()), float(y.std())
        return mean * (abs(mean) > 1e4 * std), std if std < 0.1 else 1.0

    def for_weights(self, estimator: Any, weight: Array) -> Any:
        """Return the estimator as it should be for rows with these weights."""
        return estimator

    def fit(self, past: Past) -> Model:
        rows = past.rows
        seen, label = np.unique(rows.y, return_inverse=True)
        if len(seen) == 1:
            return Constant.fit(rows)
        origin, unit = (0.0, 1.0) if rows.n_classes else self.units(rows.y)
        seen, y = (seen, label) if rows.n_classes else (seen[:0], (rows.y - origin) / unit)
        estimator = self.estimator(rows.n_classes > 0, past.seed)
        weights = {}
        if past.weight is not None:
            estimator = self.for_weights(estimator, past.weight)
            weights = {_weights_name(estimator): past.weight}
        return ScikitModel(estimator.fit(rows.X, y, **weights), seen, rows.n_classes, origin, unit)


def _weights_name(estimator: Any) -> str:
    """A pipeline hands the weights to the step that their name starts with."""
    if steps := getattr(estimator, "steps", None):
        return f"{steps[-1][0]}__{_weights_name(steps[-1][1])}"
    parameters = signature(estimator.fit).parameters
    if "sample_weight" in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        return "sample_weight"
    raise InputError(f"The learner {estimator!r} cannot take a sample_weight.")
