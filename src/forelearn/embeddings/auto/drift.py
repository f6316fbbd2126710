"""Features that slide along a straight line and take the labelling rule with them."""

import numpy as np

from forelearn.embeddings.auto.evidence import line_evidence
from forelearn.embeddings.auto.pattern import Pattern
from forelearn.embeddings.auto.sample import Sample
from forelearn.embeddings.auto.search import CLAIM
from forelearn.rows import Array

MOST_KNOWN = 32
STRONG_T = 5.0
AGREEMENT_T = 3.0


def steady_slopes(sample: Sample, cycles: Pattern, provisional: bool) -> tuple[Array, float]:
    """Return the columns' slopes and the nats that removing them gains in predicting the label.

    Both are 0 without a clear gain, since the label may depend on the columns as they are. A cycle
    that is yet to be found can hide the gain, so `provisional` slopes need only do no harm.
    """
    labels, columns = sample.target.columns, sample.basis.columns
    count = max(min(len(labels) // 8, MOST_KNOWN) // labels.shape[1], 1)
    known = labels[:, :, None] * cycles.shapes(sample.time)[:, None, :count]
    slopes = np.zeros(sample.X.shape[1])
    straight, helpful = (0.0, -CLAIM) if provisional else (CLAIM, CLAIM)
    known = known.reshape(len(labels), -1)
    slopes[columns] = _slopes(sample.X[:, columns], known, sample.time, straight)
    gain = sample.detrended(slopes).saving(cycles) - sample.saving(cycles) if slopes.any() else 0.0
    return (slopes, gain) if gain > helpful else (np.zeros_like(slopes), 0.0)


def _slopes(X: Array, known: Array, time: Array, needed: float) -> Array:
    """Return each column's change per tick, or 0 without the `needed` evidence for a line.

    Holding `known` functions of the label fixed removes the spread between classes, which would
    blur the slope.
    """
    design = np.column_stack([(time - time.mean()) / time.std(), np.ones(len(X)), known])
    gram = design.T @ design + 1e-6 * np.eye(design.shape[1])
    slopes = np.zeros(X.shape[1])
    for j, column in enumerate(X.T):
        present = ~np.isnan(column)
        if present.mean() < 0.5 or np.ptp(time[present]) == 0:
            continue
        rows, values = design[present], column[present] - column[present].mean()
        own, moments = gram - design[~present].T @ design[~present], rows.T @ values
        slope, error, residual = _first_coefficient(rows, values, own, moments)
        plain, plain_error, _ = _first_coefficient(rows[:, :2], values, own[:2, :2], moments[:2])
        if (
            abs(slope) > STRONG_T * error
            # If the two differ, it is the label that has the trend.
            and abs(slope - plain) < AGREEMENT_T * plain_error
            # A column that is nothing but a clock would be left as rounding noise.
            and residual.std() > 1e-5 * values.std()
            and line_evidence(residual + slope * rows[:, 0], time[present]) > needed
        ):
            slopes[j] = slope / time.std()
    return slopes


def _first_coefficient(
    design: Array, values: Array, gram: Array, moments: Array
) -> tuple[float, float, Array]:
    """Return the first coefficient of least squares, its standard error, and the residual."""
    inverse = np.linalg.inv(gram)
    weights = inverse @ moments
    residual = values - design @ weights
    freedom = max(len(values) - len(gram), 1)
    return weights[0], np.sqrt(abs(inverse[0, 0]) * (residual @ residual) / freedom), residual
