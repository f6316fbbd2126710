"""Inference on a mean loss. Losses are autocorrelated, so variances come from batch means."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import gammaincinv, stdtrit

from forelearn.rows import Array

BATCHES = 10
BATCHES_PER_WINDOW = 4
MIN_GAIN, LARGE_GAIN = 0.02, 0.25
"""Relative reductions in risk."""
SUFFIXES_TESTED = 200
OVERALL_LEVEL, SUFFIX_LEVEL = 0.995, 0.9999
"""The mean of all new rows is one test. Their many suffixes need a multiple-testing allowance."""


def batch_means(values: Array, batches: int) -> Array:
    return np.array([batch.mean() for batch in np.array_split(values, min(batches, len(values)))])


def confidence_interval(values: Array) -> tuple[float, float]:
    """Return the 95 % batch-means interval for the mean of values that are in time order."""
    means = batch_means(values, BATCHES)
    if len(means) < 2:
        return -2 * abs(float(means[0])), 2 * abs(float(means[0]))
    margin = stdtrit(len(means) - 1, 0.975) * means.std(ddof=1) / np.sqrt(len(means))
    return float(values.mean() - margin), float(values.mean() + margin)


def significantly_lower(losses: Array, reference: Array, min_gain: float = MIN_GAIN) -> bool:
    """Paired t-test on batch means, which also requires a relative gain of `min_gain`."""
    if not len(losses) or losses.mean() > (1 - min_gain) * reference.mean():
        return False
    if confidence_interval(losses - reference)[1] < 0:
        return True
    # Where the scale of the losses varies between batches, relative differences have more power.
    a, b = batch_means(losses, BATCHES), batch_means(reference, BATCHES)
    relative = (a - b) / (np.abs(a) + np.abs(b) + np.finfo(float).tiny)
    large_gain = losses.mean() < (1 - LARGE_GAIN) * reference.mean()
    return bool(large_gain and confidence_interval(relative)[1] < 0)


@dataclass
class ExpectedLoss:
    """A Gamma predictive distribution for the mean loss on later rows.

    The fields are keys in saved models. A run is one test window, and the variances are relative
    to `risk` squared.
    """

    risk: float
    rows: float
    """The mean number in a run."""
    runs: int
    run_variance: float
    """Of one run's mean loss."""
    row_variance: float

    @classmethod
    def from_windows(cls, windows: list[Array]) -> Self:
        """Estimate it from the losses in some test windows that do not overlap."""
        losses, n_windows = np.concatenate(windows), len(windows)
        scale = losses.mean() or 1.0
        row_variance = float(np.var(losses / scale))
        batches = batch_means(losses / scale, BATCHES_PER_WINDOW * n_windows)
        # The largest of three estimates: from the windows, from batches, and from i.i.d. rows.
        variance = max(
            np.var([window.mean() / scale for window in windows], ddof=1) if n_windows > 1 else 0,
            batches.var(ddof=1) * n_windows / len(batches) if len(batches) > 1 else 2,
            row_variance * n_windows / len(losses),
        )
        rows = len(losses) / n_windows
        return cls(float(losses.mean()), rows, n_windows, float(variance), row_variance)

    def quantile(self, level: float, rows: float | Array | None = None) -> Array:
        """Return a quantile of the mean loss on `rows` later rows, by default one run's."""
        inflation = np.maximum(self.rows / (self.rows if rows is None else rows), 1)
        sampling_variance = np.minimum(
            self.run_variance * inflation, max(self.row_variance, self.run_variance)
        )
        estimation_variance = self.run_variance / self.runs
        # Student's t correction, since the variances come from few batches.
        correction = (stdtrit(BATCHES_PER_WINDOW * self.runs - 1, 0.975) / 1.96) ** 2
        variance = np.maximum(correction * (sampling_variance + estimation_variance), 1e-12)
        return self.risk * variance * gammaincinv(1 / variance, level)

    @property
    def interval(self) -> tuple[float, float]:
        return float(self.quantile(0.025)), float(self.quantile(0.975))

    def exceeded_since(self, losses: Array) -> int | None:
        """Return the row from which losses, in time order, are significantly too high, or None."""
        lengths = np.unique(np.geomspace(1, len(losses), SUFFIXES_TESTED).round().astype(int))
        counts = np.arange(1, len(losses) + 1)
        suffix_means = np.cumsum(losses[::-1]) / counts
        overall_high = losses.mean() > self.quantile(OVERALL_LEVEL, len(losses))
        suffix_high = suffix_means[lengths - 1] > self.quantile(SUFFIX_LEVEL, lengths)
        if not (overall_high or suffix_high[lengths >= 3].any()):
            return None
        # The maximum-likelihood change point, for Gamma losses whose mean was `risk` before it.
        ratio = np.maximum(suffix_means / max(self.risk, 1e-12 * losses.mean()), 1)
        return len(losses) - 1 - int(np.argmax(counts * (ratio - 1 - np.log(ratio))))
