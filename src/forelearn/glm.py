"""A penalised linear model whose fitted state is plain arrays."""

import warnings
from dataclasses import dataclass

import numpy as np

from forelearn.rows import Array


def mean_and_spread(X: Array) -> tuple[Array, Array]:
    """Return each column's mean and standard deviation, skipping NaN. A spread of 0 becomes 1."""
    known = np.maximum(np.sum(~np.isnan(X), axis=0), 1)
    mean = np.nansum(X, axis=0, dtype=np.float64) / known
    spread = np.sqrt(np.nansum((X - mean) ** 2, axis=0) / known)
    return mean, np.where(spread > 1e-12 * np.abs(mean), spread, 1.0)


def standardised(X: Array, centre: Array, spread: Array) -> Array:
    scaled = (X - centre) / spread
    return np.where(np.isnan(scaled), 0.0, scaled)


def softmax(odds: Array) -> Array:
    chances = np.exp(odds - odds.max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)
    return chances


@dataclass
class Glm:
    """Logistic or ridge regression on standardised columns. A missing value counts as the mean."""

    mean: Array
    spread: Array
    weights: Array
    intercept: Array
    classify: bool

    @classmethod
    def fit(
        cls, X: Array, y: Array, classify: bool, penalty: float, weight: Array | None = None
    ) -> Glm:
        """Fit on at least one column. Classes are 0, 1, ..., and at least two occur."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression, Ridge

        mean, spread = mean_and_spread(X)
        model = (LogisticRegression if classify else Ridge)(alpha=penalty)
        with warnings.catch_warnings():
            # Stopping early only adds a little shrinkage.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            model.fit(standardised(X, mean, spread), y, sample_weight=weight)
        return cls(mean, spread, np.atleast_2d(model.coef_).T, np.ravel(model.intercept_), classify)

    def predict(self, X: Array) -> Array:
        """Return one column of probabilities for each class, or one column of values."""
        score = standardised(X, self.mean, self.spread) @ self.weights + self.intercept
        if not self.classify:
            return score
        if score.shape[1] == 1:
            score = np.hstack([np.zeros_like(score), score])
        return softmax(score)
