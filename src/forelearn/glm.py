"""A penalised linear model whose fitted state is plain arrays."""

import warnings
from dataclasses import dataclass

import numpy as np
lazy from sklearn.exceptions import ConvergenceWarning
lazy from sklearn.linear_model import LogisticRegression

from forelearn.rows import Array


def mean_and_spread(X: Array) -> tuple[Array, Array]:
    """Return each column's mean and standard deviation (1 if it is constant), skipping NaN."""
    count = np.maximum(np.sum(~np.isnan(X), axis=0), 1)
    mean = np.nansum(X, axis=0, dtype=np.float64) / count
    spread = np.sqrt(np.nansum((X - mean) ** 2, axis=0) / count)
    return mean, np.where(spread > 1e-12 * np.abs(mean), spread, 1.0)


def standardised(X: Array, centre: Array, spread: Array) -> Array:
    scaled = (X - centre) / spread
    return np.where(np.isnan(scaled), 0.0, scaled)


def softmax(logits: Array) -> Array:
    probabilities = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    return probabilities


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
        mean, spread = mean_and_spread(X)
        X = standardised(X, mean, spread)
        if not classify:
            return cls(mean, spread, *_ridge(X, y, penalty, weight), classify)
        with warnings.catch_warnings():
            # Stopping early only adds a little shrinkage.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            model = LogisticRegression(alpha=penalty).fit(X, y, sample_weight=weight)
        return cls(mean, spread, model.coef_.T, model.intercept_, classify)

    def predict(self, X: Array) -> Array:
        """Return one column of probabilities for each class, or one column of values."""
        linear = standardised(X, self.mean, self.spread) @ self.weights + self.intercept
        if not self.classify:
            return linear
        if linear.shape[1] == 1:
            linear = np.hstack([np.zeros_like(linear), linear])
        return softmax(linear)


def _ridge(X: Array, y: Array, penalty: float, weight: Array | None) -> tuple[Array, Array]:
    """Return the coefficients and the intercept. The searches fit many small models, on which
    scikit-learn's input checks would cost more than the fit."""
    weight = np.ones(len(y)) if weight is None else weight
    x_mean, y_mean = weight @ X / weight.sum(), weight @ y / weight.sum()
    X, y = (X - x_mean) * np.sqrt(weight)[:, None], (y - y_mean) * np.sqrt(weight)
    ridge = penalty * np.eye(min(X.shape))
    if X.shape[1] <= len(X):
        coefficients = np.linalg.solve(X.T @ X + ridge, X.T @ y)
    else:
        coefficients = X.T @ np.linalg.solve(X @ X.T + ridge, y)
    return coefficients[:, None], np.array([y_mean - x_mean @ coefficients])
