"""Score-based tests of parameter stability, on a model's in-sample residuals. Nothing is fitted.

A row's scores are its residual, and its residual times each feature: the gradient of a GLM's
log-likelihood. Without a structural change they have the same mean in every segment of time. A
scan statistic looks for one change point, and then for an epidemic change (a segment that ends).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from forelearn.glm import mean_and_spread, standardised
from forelearn.rows import Array

FAMILYWISE_ERROR_RATE = 0.005
GRID_SIZE = 100
EFFECTIVE_SPLITS, EFFECTIVE_SEGMENTS = 20, 500
"""The effective numbers of independent tests on the grid, for Bonferroni's correction."""
BATCHES = 50
MIN_SEGMENT_ROWS, MAX_ROWS = 4, 100_000
MAX_FEATURES, MAX_CLASSES = 12, 6
CLIP = 4.0
MIN_EFFECT_SIZE = 0.1
"""The smallest shift that counts, in standard deviations of a score."""
AUTOCORRELATION_LAGS = 8
LOCAL_VARIANCE_MARGIN = 20
"""The rows on each side of a segment that also count towards its variance."""


@dataclass
class Change:
    row: int
    """The first row after the most significant change."""
    latest: int | None
    """The first row after the last change, or None if the change was temporary."""
    feature: Any
    """The feature whose effect changed, or None for the target's level."""


@dataclass
class Scores:
    values: Array
    """Standardised, as (rows, scores)."""
    features: list[Any]
    """Each score's feature, or None for the residual itself."""
    rows: Array
    t: Array

    def change(self) -> Change | None:
        """Find the strongest change, and the last by binary segmentation of what follows it."""
        if split := self._scan(0, interior=False):
            (row, column), latest = split, split[0]
            while later := self._scan(latest, interior=False):
                latest = later[0]
            return Change(int(self.rows[row]), int(self.rows[latest]), self.features[column])
        if temporary := self._scan(0, interior=True):
            row, column = temporary
            return Change(int(self.rows[row]), None, self.features[column])
        return None

    def serial_r2(self) -> float:
        """Return the largest R² of a score on its own moving average over the preceding times."""
        step = np.unique(self.t, return_inverse=True)[1]
        if step[-1] < 10 * AUTOCORRELATION_LAGS:
            return 0.0
        means = pd.DataFrame(self.values).groupby(step).mean()
        moving_average = means.rolling(AUTOCORRELATION_LAGS, min_periods=1).mean()
        lagged = moving_average.shift().fillna(0).to_numpy()[step]
        norms = np.sqrt((lagged**2).sum(axis=0) * (self.values**2).sum(axis=0))
        correlation = (lagged * self.values).sum(axis=0) / np.where(norms > 0, norms, 1)
        return float(np.max(np.maximum(correlation, 0) ** 2))

    def _scan(self, first: int, interior: bool) -> tuple[int, int] | None:
        """Return the row and the score of the strongest significant shift from `first` on.

        Each segment is compared with all other rows by a two-sample z-test. The segments either
        are `interior`, or touch one end.
        """
        values, t = self.values[first:], self.t[first:]
        n, values = len(values), values - values.mean(axis=0)
        # The grid is finer towards the end, where a change matters most and has the fewest rows.
        near_end = n - np.geomspace(1, n / GRID_SIZE + 1, 8).astype(int)
        grid = np.append(np.arange(GRID_SIZE) * n // GRID_SIZE, near_end)
        edges = np.append(_snap_to_times(t, grid), n)
        start, stop = edges[np.array(np.triu_indices(len(edges), 1))]
        size, at_an_end = stop - start, (start == 0) | (stop == n)
        tested = (at_an_end != interior) & (size >= MIN_SEGMENT_ROWS) & (2 * size <= n)
        if not tested.any():
            return None
        start, stop = start[tested], stop[tested]
        shift, standard_error = _mean_shifts(values, start, stop)

        n_tests = (EFFECTIVE_SEGMENTS if interior else EFFECTIVE_SPLITS) * values.shape[1]
        alpha = FAMILYWISE_ERROR_RATE / (2 * n_tests)
        # Student's t, because the variance inflation is estimated from few batches.
        dependent = -stdtrit(BATCHES * 2 / 3, alpha) * np.sqrt(_variance_inflation(values, t))
        ratio_to_critical = np.abs(shift) / standard_error / np.maximum(-ndtri(alpha), dependent)
        ratio_to_critical[np.abs(shift) < MIN_EFFECT_SIZE] = 0
        best, column = np.unravel_index(ratio_to_critical.argmax(), ratio_to_critical.shape)
        if ratio_to_critical[best, column] < 1:
            return None
        return first + int(start[best] or stop[best]), int(column)


def scores(fitted: Array, y: Array, features: pd.DataFrame, t: Array, series: Array) -> Scores:
    """Return the scores of a table's first rows, those that have `fitted` values."""
    rows = np.unique(np.linspace(0, len(fitted) - 1, min(len(fitted), MAX_ROWS)).astype(int))
    residuals = _residuals(fitted[rows], y[rows], series[rows])
    names, X = _screen_features(features.iloc[rows], residuals, y[rows])
    leading = residuals.T[:3]  # Those of the commonest classes.
    values = np.column_stack([residuals, *(X * residual[:, None] for residual in leading)])
    score_features = [None] * residuals.shape[1] + names * len(leading)
    return Scores(standardised(values, *mean_and_spread(values)), score_features, rows, t[rows])


def _residuals(fitted: Array, y: Array, series: Array) -> Array:
    """Return a column for each common class, or one that is scaled by series and winsorised."""
    if fitted.ndim == 2:
        residuals = (y[:, None] == np.arange(fitted.shape[1])) - fitted
        if fitted.shape[1] <= 2:
            return residuals[:, -1:]
        order = np.argsort(-np.bincount(y, minlength=fitted.shape[1]), kind="stable")
        rare = residuals[:, order[MAX_CLASSES:]].sum(axis=1, keepdims=True)
        return np.hstack([residuals[:, order[:MAX_CLASSES]], rare])
    residuals = y - fitted
    scale = pd.Series(np.abs(residuals)).groupby(series).transform("mean").to_numpy()
    # The floor keeps rounding error from counting as evidence.
    return (residuals / np.maximum(scale, 1e-4 * (y.std() or 1))).clip(-CLIP, CLIP)[:, None]


def _screen_features(features: pd.DataFrame, residuals: Array, y: Array) -> tuple[list[Any], Array]:
    """Return the names and standardised values of the features that are most worth testing."""
    names, columns = [], [np.empty((len(y), 0))]
    for name, column in features.items():
        if pd.api.types.is_numeric_dtype(column):
            block = column.to_numpy(float)[:, None]
        else:
            one_hot = [column.isin([level]) for level in column.value_counts().index[:3]]
            block = np.array(one_hot, float).T.reshape(len(y), -1)
        names += [name] * block.shape[1]
        columns.append(block)
    X = np.hstack(columns)
    X = standardised(X, *mean_and_spread(X)).clip(-CLIP, CLIP)
    # An effect that reversed shows as heteroscedasticity. Neither statistic uses the rows' order,
    # so screening does not favour the features whose scores shifted by chance.
    linear = np.abs(X.T @ (y - y.mean())) / (y.std() or 1)
    heteroscedastic = np.abs((X**2 - 1).T @ residuals[:, 0] ** 2) / (residuals[:, 0].var() or 1)
    selected = np.argsort(-(linear + heteroscedastic), kind="stable")[:MAX_FEATURES]
    return [names[k] for k in selected], X[:, selected]


def _snap_to_times(t: Array, rows: Array) -> Array:
    """Move each row back to the first that has its time."""
    return np.unique(np.searchsorted(t, t[rows.clip(0, len(t) - 1)]))


def _prefix_sums(values: Array) -> Array:
    return np.vstack([np.zeros(values.shape[1]), np.cumsum(values, axis=0)])


def _mean_shifts(centred: Array, start: Array, stop: Array) -> tuple[Array, Array]:
    """Return each segment's mean minus that of the other rows, and its standard error."""
    n, n_inside = len(centred), (stop - start)[:, None]
    n_outside = n - n_inside
    sums, squares = _prefix_sums(centred), _prefix_sums(centred**2)
    mean = (sums[stop] - sums[start]) / n_inside
    mean_outside = -mean * n_inside / n_outside
    inside = (squares[stop] - squares[start]) / n_inside - mean**2
    outside = (squares[-1] - squares[stop] + squares[start]) / n_outside - mean_outside**2
    # The largest of three estimates, so that a change in variance is not taken for one in mean.
    segment_variance = np.maximum.reduce([inside, outside, _local_variance(centred, start, stop)])
    standard_error = np.sqrt(segment_variance / n_inside + outside / n_outside + 1e-12)
    return mean - mean_outside, standard_error


def _local_variance(values: Array, start: Array, stop: Array) -> Array:
    """Estimate the variance around each segment from first differences, which ignore a shift."""
    sums = _prefix_sums(np.diff(values, axis=0) ** 2 / 2)
    low = (start - LOCAL_VARIANCE_MARGIN).clip(0)
    high = (stop + LOCAL_VARIANCE_MARGIN).clip(max=len(values) - 1)
    return (sums[high] - sums[low]) / (high - low)[:, None]


def _variance_inflation(values: Array, t: Array) -> Array:
    """Return the long-run variance over the marginal one, which is 1 for independent rows.

    It uses differences of adjacent batch means, with the two largest trimmed so that a level
    shift does not inflate it.
    """
    edges = _snap_to_times(t, np.arange(BATCHES) * len(t) // BATCHES)
    size = np.diff(np.append(edges, len(t)))[:, None]
    if len(size) < 8:
        return np.ones(values.shape[1])
    means = np.add.reduceat(values, edges) / size
    squares = np.sort(np.diff(means, axis=0) ** 2 / (1 / size[1:] + 1 / size[:-1]), axis=0)
    # The consistency factor: the share of a chi-squared sample's sum that survives the trimming.
    z = -ndtri(1 / len(squares))
    consistency = 1 - 2 / len(squares) - 2 * z * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    return squares[:-2].sum(axis=0) / (consistency * len(squares)) / (values.var(axis=0) + 1e-12)
