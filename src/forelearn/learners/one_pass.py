"""A learner that sees each row once, keeps only running sums, and finds its period as it goes.

It is a linear model whose coefficients follow a cycle. For every whole period up to a limit, and
every phase of it, it sums the products of the features with the residuals of a static model.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
lazy from scipy.sparse import csc_array

from forelearn.errors import InputError
from forelearn.learners.base import Learner, Model, Past, by_stream
from forelearn.rows import Array
from forelearn.settings import Positive, settings

WARM_UP = 16
BATCH_SIZE = 2048
MIN_CYCLES = 2
MAX_SUMS = 10**8


@dataclass
class CyclicLine(Model):
    """One linear model for each phase. With a single phase, it ignores time."""

    mean: Array
    weights: Array
    """Shaped (phases, 1 + features, outputs), with the intercept first."""
    origin: float
    tick: float
    classify: bool
    least_share: float = 1e-3
    """The floor on a class's value, before the values are normalised to probabilities."""

    @property
    def period(self) -> float | None:
        return len(self.weights) * self.tick if len(self.weights) > 1 else None

    def values(self, X: Array, t: Array) -> Array:
        phase = _steps(t, self.origin, self.tick) % len(self.weights)
        features = _with_ones(np.nan_to_num(X - self.mean))
        values = np.empty((len(X), self.weights.shape[2]))
        for k in np.unique(phase):
            values[phase == k] = features[phase == k] @ self.weights[k]
        return values

    def predict(self, X: Array, t: Array) -> Array:
        values = self.values(X, t)
        if not self.classify:
            return values[:, 0]
        positive = np.maximum(values, self.least_share)
        return positive / positive.sum(axis=1, keepdims=True)


class Stream:
    """Feed it chunks with `update` and call `freeze` at any time. How it is cut does not matter."""

    def __init__(self, n_features: int, n_classes: int, longest: int, tick: float) -> None:
        self.n_classes, self.tick = n_classes, tick
        self.periods = np.arange(2, longest + 1)
        # The sums have a row for each phase of each period, and these are the periods' first rows.
        self.starts = np.cumsum(self.periods) - self.periods
        shape = (int(self.periods.sum()), 1 + n_features, max(n_classes, 1))
        if np.prod(shape, dtype=float) > MAX_SUMS:
            raise InputError(
                f"one_pass would keep over {MAX_SUMS:,} sums for {n_features} features and "
                f"periods up to {longest}. Lower `longest`, or use fewer features."
            )
        self.counts, self.sums = np.zeros(shape[0]), np.zeros(shape)
        self.gram, self.moments = np.zeros((shape[1], shape[1])), np.zeros(shape[1:])
        self.rows, self.last_step, self.rss = 0, 0, np.zeros(shape[2])
        # Measuring from the first row avoids cancellation if the data have a large offset.
        self.first_x, self.first_t = np.zeros(n_features), 0.0
        self.static = self._fit_static()

    def update(self, X: Array, y: Array, t: Array) -> None:
        """Learn from the next rows. Classes are 0 to `n_classes - 1`."""
        if not self.rows and len(t):
            self.first_x, self.first_t = np.nan_to_num(X[0]).astype(float), float(t[0])
            self.static = self._fit_static()
        done = 0
        while done < len(t):
            # The static model is refitted each time the stream has doubled.
            refit_at = max(WARM_UP, 1 << self.rows.bit_length())
            rows = slice(done, done + min(refit_at - self.rows, BATCH_SIZE))
            self._add(X[rows], y[rows], t[rows])
            if self.rows == refit_at:
                self.static = self._fit_static()
            done = rows.stop

    def freeze(self) -> CyclicLine:
        """Return the model of the best period so far, which later rows do not change."""
        model = self._fit_static()
        if self.rows <= WARM_UP:
            return model
        whiten = self._whitening()
        candidates = self.periods[self.periods * MIN_CYCLES <= self.last_step + 1]
        best, cycle = np.log(len(self.periods)), np.zeros_like(model.weights)
        for period in candidates:
            evidence, weights = self._cycle(period, whiten)
            # A multiple of a period holds all its harmonics, so it must add much to replace it.
            is_multiple = len(cycle) > 1 and period % len(cycle) == 0
            if evidence > (1.1 * best if is_multiple else best):
                best, cycle = evidence, weights
        model.weights = model.weights + cycle
        return model

    def _add(self, X: Array, y: Array, t: Array) -> None:
        features = _with_ones(np.where(np.isnan(X), self.static.mean, X) - self.first_x)
        target = np.eye(self.n_classes)[y] if self.n_classes else y[:, None]
        steps = _steps(t, self.first_t, self.tick)
        if self.rows >= WARM_UP:
            residuals = target - self.static.values(X, t)
            products = (features[:, :, None] * residuals[:, None, :]).reshape(len(t), -1)
            phases = (self.starts + steps[:, None] % self.periods).ravel()
            ends = np.arange(len(t) + 1) * len(self.periods)
            one_hot = csc_array((np.ones(len(phases)), phases, ends), (len(self.counts), len(t)))
            self.sums += (one_hot @ products).reshape(self.sums.shape)
            self.counts += np.bincount(phases, minlength=len(self.counts))
            self.rss += np.sum(residuals**2, axis=0)
        self.gram += features.T @ features
        self.moments += features.T @ target
        self.rows, self.last_step = self.rows + len(t), max(self.last_step, steps.max())

    def _centring(self) -> Array:
        """Return the matrix that takes (1, x - first x) to (1, x - mean x)."""
        centre = np.eye(len(self.gram))
        centre[1:, 0] = -self.gram[1:, 0] / max(self.rows, 1)
        return centre

    def _whitening(self) -> Array:
        """Return the matrix that takes (1, x - mean x) to uncorrelated columns of size near 1."""
        centre, rows = self._centring(), max(self.rows, 1)
        covariance = centre @ self.gram @ centre.T / rows
        scale = np.sqrt(np.where(np.diag(covariance) > 1e-24, np.diag(covariance), 1))
        variance, axes = np.linalg.eigh(covariance / np.outer(scale, scale))
        ridge = (len(scale) - 1) / rows
        whiten = (axes / np.sqrt(np.maximum(variance, 0) + ridge + 1e-9)) @ axes.T / scale
        whiten[0], whiten[1:, 0] = np.eye(len(scale))[0], 0
        return whiten

    def _fit_static(self) -> CyclicLine:
        centre, whiten = self._centring(), self._whitening()
        weights = whiten.T @ whiten @ centre @ self.moments / max(self.rows, 1)
        mean = self.first_x - centre[1:, 0]
        return CyclicLine(mean, weights[None], self.first_t, self.tick, self.n_classes > 0)

    def _cycle(self, period: int, whiten: Array) -> tuple[float, Array]:
        """Return the significant harmonics' penalised log-likelihood ratio, and their weights."""
        phases = slice(self.starts[period - 2], self.starts[period - 2] + period)
        counts, sums = self.counts[phases], whiten @ self._centring() @ self.sums[phases]
        centred = sums - counts[:, None, None] * sums.sum(axis=0) / counts.sum()
        harmonics = np.fft.rfft(centred, axis=0)
        power = np.mean(np.abs(harmonics) ** 2 / (self.rss + 1e-300), axis=2)
        dof = max(self.n_classes - 1, 1)
        gain = dof * (power - 1 - np.log(np.maximum(power, 1))) - np.log(2 * power.size)
        kept = np.where(gain[:, :, None] > 0, harmonics, 0)
        weights = np.fft.irfft(kept, period, axis=0) * period / counts.sum()
        return float(gain[gain > 0].sum()), whiten.T @ weights


@settings
class OnePass(Learner):
    accepts_weights: ClassVar[bool] = False
    reads_time: ClassVar[bool] = True

    longest: Annotated[int, Field(ge=2, le=10_000)] = 256
    """The longest period, in ticks. Memory grows with its square."""
    tick: Positive = 1.0
    """The length of one step, in the units of t."""

    def start(self, n_features: int, n_classes: int) -> Stream:
        """Open a stream. Zero classes means regression."""
        return Stream(n_features, n_classes, self.longest, self.tick)

    def fit(self, past: Past) -> Model:
        return self.fit_many([past])[0]

    def fit_many(self, pasts: Sequence[Past]) -> list[Model]:
        models: dict[Past, Model] = {}
        for group in by_stream(pasts):
            stream = self.start(group[0].rows.X.shape[1], group[0].rows.n_classes)
            for past in group:
                new = past.rows[stream.rows :]
                stream.update(new.X, new.y, new.t)
                models[past] = stream.freeze()
        return [models[past] for past in pasts]


def _with_ones(X: Array) -> Array:
    return np.column_stack([np.ones(len(X)), X])


def _steps(t: Array, origin: float, tick: float) -> Array:
    return np.round((t - origin) / tick).astype(np.int64)
