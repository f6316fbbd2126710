"""The fitted model: a latent sum of components, and a likelihood."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from forelearn.embeddings.auto.finding import Finding
from forelearn.rows import Array
from forelearn.terms.contract import AdditiveClassifier, AdditiveRegressor
from forelearn.terms.effects import Parts, by_feature
from forelearn.terms.latent_sum import BATCH_ROWS, Latent, in_batches
from forelearn.terms.likelihoods import Categorical, Numeric, Predictive
from forelearn.terms.paths import Paths
from forelearn.terms.timeline import Layout, Points
from forelearn.threads import one_blas_thread

BATCH_DRAWS = 1_000_000


@dataclass
class Updates:
    """What the rows since the fit have shown."""

    runs: Array
    """For each series, how many outliers it has just had in a row. Low ones count as negative."""
    rows: int = 0
    outliers: int = 0
    refit: str | None = None
    """Why a refit is due, if it is."""


@dataclass
class Fitted:
    layout: Layout
    latent: Latent
    finding_: Finding
    converged: bool
    typical: Array = field(default_factory=lambda: np.zeros((0, 0)), kw_only=True)
    """A few evenly spaced quantiles of each feature."""
    updates: Updates | None = field(default=None, kw_only=True)

    def points(self, X: Array, t: Array) -> Points:
        points = self.layout.points(X, t)
        if self.layout.timeline.dated:
            self.layout.holidays.warn_beyond(points.days)
        return points

    def moments(self, points: Points) -> tuple[Array, Array, Array]:
        """Return the `Latent.moments`, with the variance that an uncertain motion adds."""
        mean, lasting, short_term = self.latent.moments(points)
        if squares := [(self.latent.mean(each) - mean) ** 2 for each in self.layout.draws(points)]:
            lasting = lasting + np.mean(squares, axis=0)
        return mean, lasting, short_term

    def terms(self, points: Points, apart: Sequence[int] | None = None) -> Array:
        """Return the means of the `parts`. The motion's is all it changes from the past's end."""
        stopped, latent = self.layout.stopped(points), self.latent
        each: Parts = dict(zip(latent.names, latent.terms(stopped).swapaxes(0, 1), strict=True))
        if apart:
            each = by_feature(each, latent, stopped, self.typical, apart)
        if self.layout.motion:
            each["motion"] = latent.mean(points) - sum(each.values())
        return np.stack([each[part] for part in self.parts(apart)], axis=1)

    def parts(self, apart: Sequence[int] | None) -> list[str | int]:
        """Return the components' names, with these columns in the place of "features"."""
        if not apart:
            return [*self.latent.names, *["motion"] * bool(self.layout.motion)]
        times = [name for name in self.latent.tried if name != "features"]
        return [*times, *apart, "interactions", *["motion"] * bool(self.layout.motion)]

    def sample(self, X: Array, t: Array, n: int, rng: Generator) -> Iterator[tuple[Array, Array]]:
        """Yield some rows' positions and their outcomes, as (rows, n), drawn jointly over all."""
        points, paths = self.points(X, t), [Paths(each, n, rng) for each in self.latent.posteriors]
        batch_size = min(max(BATCH_DRAWS // n // self.latent.directions.shape[1], 1), BATCH_ROWS)
        order = np.argsort(points.t, kind="stable")
        with one_blas_thread() if len(t) * n > BATCH_DRAWS / 8 else nullcontext():
            for rows in np.split(order, range(batch_size, len(t), batch_size)):
                batch = points[rows]
                lasting, short_term = np.sum([each.draw(batch) for each in paths], axis=0)
                yield rows, self._outcomes(batch, lasting, short_term, rng)

    def _outcomes(self, points: Points, lasting: Array, short_term: Array, rng: Generator) -> Array:
        """Draw the target, given the blocks' deviations as (rows, n, outputs)."""
        raise NotImplementedError


@dataclass
class Classifier(Fitted, AdditiveClassifier):
    likelihood: Categorical
    seen: list[int]
    n_classes: int
    max_variance: float

    def predict(self, X: Array, t: Array) -> Array:
        probabilities = np.zeros((len(t), self.n_classes))
        probabilities[:, self.seen] = in_batches(self._probabilities, self.points(X, t))
        return probabilities

    def _probabilities(self, points: Points) -> Array:
        mean, lasting, short_term = self.moments(points)
        p = self.likelihood.probabilities(mean * self._shrinkage(lasting, short_term))
        return p if p.shape[1] == len(self.seen) else np.hstack([1 - p, p])

    def _shrinkage(self, lasting: Array, short_term: Array) -> Array:
        """Averaging over uncertain logits shrinks them by this factor (MacKay, 1992)."""
        variance = np.minimum(lasting + short_term, self.max_variance)
        return 1 / np.sqrt(1 + np.pi / 8 * variance)

    def _outcomes(self, points: Points, lasting: Array, short_term: Array, rng: Generator) -> Array:
        mean, *variances = self.moments(points)
        cap = np.sqrt(self.max_variance / np.maximum(sum(variances), self.max_variance))
        f = mean[:, None] + cap[:, None] * ((lasting + short_term) @ self.latent.directions)
        above = self.likelihood.probabilities(f)[..., ::-1].cumsum(axis=-1)
        passed = (rng.random((*f.shape[:2], 1)) < above).sum(axis=-1)
        return np.array(self.seen)[(passed - (f.shape[2] == len(self.seen))).clip(min=0)]

    def components(
        self, X: Array, t: Array, apart: Sequence[int] | None = None
    ) -> dict[int, dict[Any, Array]]:
        def logits(points: Points) -> Array:
            return self.terms(points, apart) * self._shrinkage(*self.moments(points)[1:])[:, None]

        terms, shares = in_batches(logits, self.points(X, t)), self.likelihood.log_shares
        terms[:, 0] += np.diff(shares) if len(shares) == 2 else shares
        each = zip(self.seen[len(shares) == 2 :], terms.T, strict=True)
        return {label: dict(zip(self.parts(apart), own, strict=True)) for label, own in each}


@dataclass
class Regressor(Fitted, AdditiveRegressor):
    likelihood: Numeric
    bounds: tuple[float, float]
    noise: Array
    """The dispersions of each series, and last of a new one."""
    volatility: Latent | None
    """The log of the factor on the variance of the noise and the short term."""
    unknown_effects: Array
    """For each feature, the variance that a missing value adds."""
    variance_inflation: float
    max_variance: float
    outliers: Array

    def predict(self, X: Array, t: Array) -> Array:
        def mean(points: Points) -> Array:
            return self._mean(self._predictive(points))

        return in_batches(mean, self.points(X, t))

    def quantiles(self, X: Array, t: Array, levels: Array) -> Array:
        return self.mean_and_quantiles(X, t, levels)[:, 1:]

    def mean_and_quantiles(self, X: Array, t: Array, levels: Array) -> Array:
        def both(points: Points) -> Array:
            f = self._predictive(points)
            inflated = replace(f, variance=self.variance_inflation * f.variance)
            return np.column_stack([self._mean(f), self.likelihood.quantiles(inflated, levels)])

        return in_batches(both, self.points(X, t)).clip(*self.bounds)

    def _outcomes(self, points: Points, lasting: Array, short_term: Array, rng: Generator) -> Array:
        f, (_, of_blocks, steady) = self._predictive(points), self.latent.moments(points)
        # What a missing feature or an uncertain motion adds is drawn for each row by itself.
        own = np.sqrt((f.variance[:, None] - of_blocks).clip(min=0))
        lasting = lasting[..., 0] + own * rng.standard_normal(lasting.shape[:2])
        volatility = np.sqrt(f.short_term[:, None] / (steady + 1e-300))
        deviations = np.sqrt(self.variance_inflation) * lasting + volatility * short_term[..., 0]
        inflated = replace(f, variance=self.variance_inflation * f.variance)
        return self.likelihood.sample(inflated, deviations, rng).clip(*self.bounds)

    def components(
        self, X: Array, t: Array, apart: Sequence[int] | None = None
    ) -> dict[Any, Array]:
        """Return what each term adds to the level and the terms before it."""

        def reached(points: Points) -> Array:
            f, sums = self._predictive(points), self.terms(points, apart)[..., 0].cumsum(axis=1)
            return np.column_stack([self._mean(replace(f, mean=each)) for each in sums.T])

        terms = np.diff(in_batches(reached, self.points(X, t)), prepend=0)
        return dict(zip(self.parts(apart), terms.T, strict=True))

    def _predictive(self, points: Points) -> Predictive:
        mean, lasting, short_term = self.moments(points)
        short_term = short_term[:, 0]
        lasting = lasting[:, 0] + np.isnan(points.X) @ self.unknown_effects
        noise = self.noise[points.series]
        if self.volatility:
            factor = self.volatility.volatility(points)
            noise, short_term = noise * factor[:, None], short_term * factor
        return Predictive(mean[:, 0], lasting, short_term, noise, points.series)

    def _mean(self, f: Predictive) -> Array:
        # Far ahead, a log-normal mean would depend on a tail that the past does not show.
        capped = replace(f, variance=np.minimum(f.variance, self.max_variance))
        return self.likelihood.mean(capped).clip(*self.bounds)
