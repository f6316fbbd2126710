"""Features that drift linearly and take the decision rule with them."""

import numpy as np

from forelearn.embeddings.auto.pattern import Pattern
from forelearn.embeddings.auto.sample import Sample
from forelearn.embeddings.auto.search import SIGNIFICANCE_THRESHOLD
from forelearn.embeddings.auto.significance import line_evidence
from forelearn.rows import Array

MAX_COVARIATES = 32
# In standard errors: of the slope from zero, and of the adjusted slope from the marginal one.
MIN_T_STATISTIC = 5.0
MAX_DISAGREEMENT = 3.0


def drift_slopes(sample: Sample, cycles: Pattern, provisional: bool) -> tuple[Array, float]:
    """Return the columns' slopes, and the log Bayes factor for predicting the target without them.

    Both are 0 without a clear gain, since the target may depend on the columns as they are. A cycle
    that is yet to be found can hide the gain, so `provisional` slopes need only do no harm.
    """
    target, columns = sample.target.columns, sample.basis.columns
    slopes = np.zeros(sample.X.shape[1])
    if len(columns):
        count = max(min(len(target) // 8, MAX_COVARIATES) // target.shape[1], 1)
        covariates = target[:, :, None] * cycles.shapes(sample.time)[:, None, :count]
        covariates = covariates.reshape(len(target), -1)
        threshold = 0.0 if provisional else SIGNIFICANCE_THRESHOLD
        slopes[columns] = _slopes(sample.X[:, columns], covariates, sample.time, threshold)
    if slopes.any():
        gain = sample.detrended(slopes).log_bayes_factor(cycles) - sample.log_bayes_factor(cycles)
        if gain > (-SIGNIFICANCE_THRESHOLD if provisional else SIGNIFICANCE_THRESHOLD):
            return slopes, gain
    return np.zeros_like(slopes), 0.0


def _slopes(X: Array, covariates: Array, time: Array, threshold: float) -> Array:
    """Return each column's change per tick, or 0 if the evidence for a line is below `threshold`.

    The `covariates` are functions of the target. Adjusting for them removes the variance between
    classes.
    """
    design = np.column_stack([(time - time.mean()) / time.std(), np.ones(len(X)), covariates])
    full_gram = design.T @ design + 1e-6 * np.eye(design.shape[1])
    slopes = np.zeros(X.shape[1])
    for j, column in enumerate(X.T):
        present = ~np.isnan(column)
        if present.mean() < 0.5 or np.ptp(time[present]) == 0:
            continue
        rows = design if present.all() else design[present]
        values = column[present] - column[present].mean()
        gram, moments = full_gram - design[~present].T @ design[~present], rows.T @ values
        slope, error, residuals = _first_coefficient(rows, values, gram, moments)
        if abs(slope) <= MIN_T_STATISTIC * error:
            continue
        marginal, error, _ = _first_coefficient(rows[:, :2], values, gram[:2, :2], moments[:2])
        if (
            # If the two differ, it is the target that has the trend.
            abs(slope - marginal) < MAX_DISAGREEMENT * error
            # A column that is nothing but a clock would be left as rounding noise.
            and residuals.std() > 1e-5 * values.std()
            and line_evidence(residuals + slope * rows[:, 0], time[present]) > threshold
        ):
            slopes[j] = slope / time.std()
    return slopes


def _first_coefficient(
    design: Array, values: Array, gram: Array, moments: Array
) -> tuple[float, float, Array]:
    """Return the first coefficient of least squares, its standard error, and the residuals."""
    inverse = np.linalg.inv(gram)
    weights = inverse @ moments
    residuals = values - design @ weights
    dof = max(len(values) - len(gram), 1)
    return weights[0], np.sqrt(abs(inverse[0, 0]) * (residuals @ residuals) / dof), residuals
