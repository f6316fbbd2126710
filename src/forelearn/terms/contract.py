"""What the estimators ask of a sum of named terms, whichever release fitted it."""

from abc import abstractmethod

from forelearn.embeddings.auto.finding import Finding
from forelearn.learners.base import Model
from forelearn.rows import Array


class AdditiveClassifier(Model):
    finding_: Finding

    @abstractmethod
    def components(self, X: Array, t: Array) -> dict[int, dict[str, Array]]:
        """Return each class's terms, as logits. Of two classes, only the second has any."""


class AdditiveRegressor(Model):
    finding_: Finding
    outliers: Array
    """The positions of the rows that were left out as mistakes."""

    @abstractmethod
    def components(self, X: Array, t: Array) -> dict[str, Array]:
        """Return terms in the target's unit, which add up to the prediction."""

    @abstractmethod
    def quantiles(self, X: Array, t: Array, levels: Array) -> Array:
        """Return the predictive distribution's quantiles, shaped (rows, levels)."""

    @abstractmethod
    def mean_and_quantiles(self, X: Array, t: Array, levels: Array) -> Array:
        """Return the prediction as the first column, and the `quantiles` after it."""
