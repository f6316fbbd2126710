"""Where in time a model's errors on its own past are not alike. Nothing here trains a model.

A row's scores are its error, and its error times each feature. If the table never changed, they
have the same mean on every stretch of rows.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from forelearn.glm import mean_and_spread, standardised
from forelearn.rows import Array

FALSE_ALARMS = 0.005
STRETCHES, NOISE_BLOCKS = 100, 50
SPLITS_TRIED, PAIRS_TRIED = 20, 500
"""About how many independent tests the splits and the inner stretches amount to."""
FEWEST_ROWS, MOST_ROWS = 4, 100_000
MOST_FEATURES, MOST_CLASSES = 12, 6
CLIP = 4.0
NOTICEABLE = 0.1
"""The least shift that counts, in standard deviations of a score."""
MEMORY_TIMES = 8
NEARBY_ROWS = 20


@dataclass
class Change:
    row: int
    """The first row after the plainest change."""
    latest: int | None
    """The first row after the last one, or None if the change was a shock that ended."""
    feature: Any
    """The feature whose effect changed, or None for the target's level."""


@dataclass
class Scores:
    values: Array
    features: list[Any]
    rows: Array
    t: Array

    def change(self) -> Change | None:
        if split := self._plainest(0, inner=False):
            (row, column), latest = split, split[0]
            while later := self._plainest(latest, inner=False):
                latest = later[0]
            return Change(int(self.rows[row]), int(self.rows[latest]), self.features[column])
        if shock := self._plainest(0, inner=True):
            return Change(int(self.rows[shock[0]]), None, self.features[shock[1]])
        return None

    def memory(self) -> float:
        """Return the largest share of a score's variance that the few times before it foretell."""
        step = np.unique(self.t, return_inverse=True)[1]
        if step[-1] < 10 * MEMORY_TIMES:
            return 0.0
        means = pd.DataFrame(self.values).groupby(step).mean()
        before = (
            means.rolling(MEMORY_TIMES, min_periods=1).mean().shift().fillna(0).to_numpy()[step]
        )
        spread = np.sqrt((before**2).sum(axis=0) * (self.values**2).sum(axis=0))
        likeness = (before * self.values).sum(axis=0) / np.where(spread > 0, spread, 1)
        return float(np.max(np.maximum(likeness, 0) ** 2))

    def _plainest(self, first: int, inner: bool) -> tuple[int, int] | None:
        """Return the row and score of the clearest split, or inner stretch, if it is no luck."""
        values, t = self.values[first:], self.t[first:]
        n, values = len(values), values - values.mean(axis=0)
        tail = n - np.geomspace(1, n / STRETCHES + 1, 8).astype(int)
        edges = np.append(_edges(t, np.append(np.arange(STRETCHES) * n // STRETCHES, tail)), n)
        sums, squares = (_cumulative(each)[edges] for each in (values, values**2))
        low, high = np.triu_indices(len(edges), 1)
        size = edges[high] - edges[low]
        at_an_end = (low == 0) | (edges[high] == n)
        tried = (at_an_end != inner) & (size >= FEWEST_ROWS) & (2 * size <= n)
        if not tried.any():
            return None
        low, high, size = low[tried], high[tried], size[tried, None]
        mean = (sums[high] - sums[low]) / size
        within = (squares[high] - squares[low]) / size - mean**2
        outside = (squares[-1] - squares[high] + squares[low]) / (n - size) - (
            mean * size / (n - size)
        ) ** 2
        shift = mean * n / (n - size)
        # A noisier stretch is not a shifted one, and a quiet one is no surer than the rest.
        nearby = _noise_around(values, edges[low], edges[high])
        variance = np.maximum.reduce([within, outside, nearby]) / size + outside / (n - size)
        level = FALSE_ALARMS / (2 * (PAIRS_TRIED if inner else SPLITS_TRIED) * values.shape[1])
        # Student's t allows for the dependence being estimated from few blocks.
        allowing = -stdtrit(NOISE_BLOCKS * 2 / 3, level) * np.sqrt(_dependence(values, t))
        excess = np.abs(shift) / np.sqrt(variance + 1e-12) / np.maximum(-ndtri(level), allowing)
        excess[np.abs(shift) < NOTICEABLE] = 0
        best, column = np.unravel_index(excess.argmax(), excess.shape)
        if excess[best, column] < 1:
            return None
        return first + int(edges[low[best]] or edges[high[best]]), int(column)


def scores(output: Array, y: Array, features: pd.DataFrame, t: Array, series: Array) -> Scores:
    """Score the first rows of a table, those for which there is an `output`."""
    rows = np.unique(np.linspace(0, len(output) - 1, min(len(output), MOST_ROWS)).astype(int))
    errors = _errors(output[rows], y[rows], series[rows])
    names, X = _strongest(features.iloc[rows], errors, y[rows])
    values = np.column_stack([errors, *(X * error[:, None] for error in errors.T[:3])])
    owners = [None] * errors.shape[1] + names * min(errors.shape[1], 3)
    return Scores(standardised(values, *mean_and_spread(values)), owners, rows, t[rows])


def _errors(output: Array, y: Array, series: Array) -> Array:
    if output.ndim == 2:
        errors = (y[:, None] == np.arange(output.shape[1])) - output
        if output.shape[1] <= 2:
            return errors[:, -1:]
        order = np.argsort(-np.bincount(y, minlength=output.shape[1]), kind="stable")
        rest = errors[:, order[MOST_CLASSES:]].sum(axis=1, keepdims=True)
        return np.hstack([errors[:, order[:MOST_CLASSES]], rest])
    errors = y - output
    size = pd.Series(np.abs(errors)).groupby(series).transform("mean").to_numpy()
    # Errors at the precision of the arithmetic are no evidence.
    return (errors / np.maximum(size, 1e-4 * (y.std() or 1))).clip(-CLIP, CLIP)[:, None]


def _strongest(features: pd.DataFrame, errors: Array, y: Array) -> tuple[list[Any], Array]:
    """Return the features, as numbers, whose effect is largest in either half of the rows."""
    names, columns = [], [np.empty((len(y), 0))]
    for name, column in features.items():
        if pd.api.types.is_numeric_dtype(column):
            block = column.to_numpy(float)[:, None]
        else:
            common = column.value_counts().index[:3]
            block = np.array([column.isin([each]) for each in common], float).T.reshape(len(y), -1)
        names += [name] * block.shape[1]
        columns.append(block)
    X = np.hstack(columns)
    X = standardised(X, *mean_and_spread(X)).clip(-CLIP, CLIP)
    # Choosing by the squares does not favour the features whose scores shifted by chance.
    strength = np.abs(X.T @ (y - y.mean())) / (y.std() or 1) + np.abs(
        (X**2 - 1).T @ errors[:, 0] ** 2
    ) / (errors[:, 0].var() or 1)
    kept = np.argsort(-strength, kind="stable")[:MOST_FEATURES]
    return [names[each] for each in kept], X[:, kept]


def _edges(t: Array, rows: Array) -> Array:
    """Move each row back to the first that has its time."""
    return np.unique(np.searchsorted(t, t[rows.clip(0, len(t) - 1)]))


def _cumulative(values: Array) -> Array:
    return np.vstack([np.zeros(values.shape[1]), np.cumsum(values, axis=0)])


def _noise_around(values: Array, starts: Array, stops: Array) -> Array:
    """Return the variance in and near each stretch, from the differences that a shift leaves."""
    sums = _cumulative(np.diff(values, axis=0) ** 2 / 2)
    low, high = (starts - NEARBY_ROWS).clip(0), (stops + NEARBY_ROWS).clip(max=len(values) - 1)
    return (sums[high] - sums[low]) / (high - low)[:, None]


def _dependence(values: Array, t: Array) -> Array:
    """Return how much more the means of blocks vary than they would if rows were independent.

    It compares neighbouring blocks and leaves out the two largest steps, so a shift adds nothing.
    """
    edges = _edges(t, np.arange(NOISE_BLOCKS) * len(t) // NOISE_BLOCKS)
    size = np.diff(np.append(edges, len(t)))[:, None]
    if len(size) < 8:
        return np.ones(values.shape[1])
    means = np.add.reduceat(values, edges) / size
    steps = np.sort(np.diff(means, axis=0) ** 2 / (1 / size[1:] + 1 / size[:-1]), axis=0)
    # Of a chi-squared sample's total, this much is expected in all but its two largest values.
    edge = -ndtri(1 / len(steps))
    kept = 1 - 2 / len(steps) - 2 * edge * np.exp(-(edge**2) / 2) / np.sqrt(2 * np.pi)
    return steps[:-2].sum(axis=0) / (kept * len(steps)) / (values.var(axis=0) + 1e-12)
