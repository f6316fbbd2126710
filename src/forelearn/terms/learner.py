"""The default learner: from a past to a fitted additive model."""

from dataclasses import replace
from typing import Annotated, ClassVar

import numpy as np
from pydantic import AllowInfNan

from forelearn.embeddings.auto.features import CycleFeatures
from forelearn.embeddings.auto.history import find_pattern
from forelearn.errors import InputError
from forelearn.learners.base import Constant, Learner, Model, Past
from forelearn.rows import Array, Rows
from forelearn.settings import settings
from forelearn.terms import priors
from forelearn.terms.holidays import Holidays, HolidaySpec
from forelearn.terms.latent import finish
from forelearn.terms.likelihoods import Categorical, Gaussian, Logit, Numeric
from forelearn.terms.model import Classifier, Regressor
from forelearn.terms.noise import mistakes, noise_model, unknown_effects
from forelearn.terms.proposals import Catalogue
from forelearn.terms.screening import own_cycles
from forelearn.terms.selection import choose, gaussian
from forelearn.terms.significance import judge
from forelearn.terms.solver import Solver
from forelearn.terms.timeline import Layout, Timeline
from forelearn.threads import one_blas_thread

Limit = Annotated[float, AllowInfNan(True)]


@settings
class Terms(Learner):
    """A level that wanders, the calendar, found cycles and the features, as one sum of terms."""

    reads_time: ClassVar[bool] = True
    reads_categories: ClassVar[bool] = True

    dated: bool = False
    """Whether t is seconds since 1970 on a wall clock, so that the calendar applies."""
    holidays: HolidaySpec = None
    panel: bool = False
    """Whether the last column of X numbers the series."""
    timed: bool = True
    """False leaves only the terms that ignore time."""
    bounds: tuple[Limit, Limit] = (-np.inf, np.inf)
    """The limits of a numeric target."""

    def fit(self, past: Past) -> Model:
        if self.holidays and not self.dated:
            raise InputError("Holidays need dates, and the time is a plain number.")
        weight = np.ones(len(past.rows)) if past.weight is None else past.weight
        with one_blas_thread():
            return (self._labels if past.rows.n_classes else self._values)(past.rows, weight, past.seed)

    def _layout(self, rows: Rows) -> Layout:
        timeline, times = Timeline.fit(rows.t, self.dated), len(np.unique(rows.t))
        timed = self.timed and times >= priors.FEWEST_TIMES
        return Layout(
            timeline if timed else replace(timeline, start=timeline.end),
            Holidays.of(self.holidays, rows.t),
            np.unique(rows.X[:, -1]) if self.panel else None,
            timed,
            np.zeros(0),
        )

    def _search(self, rows: Rows, layout: Layout, z: Array) -> tuple[CycleFeatures | None, Layout, Array]:
        """Return what the search proposes, the layout that follows, and the rows to keep."""
        kept = np.ones(len(rows), dtype=bool)
        if not layout.timed:
            return None, layout, kept
        points = layout.points(rows.X, rows.t)
        found = find_pattern(points.X, z, points.t, self.dated, max(3000, len(z) // 10))
        if own_cycles(found, layout.timeline) and found.since > -np.inf:
            kept = points.t >= found.since
            layout = self._layout(rows[kept])
        if found.ticks and found.slopes.any():
            layout.slopes, layout.origin = found.slopes / found.ticks.length, found.ticks.origin
            layout.slopes[list(rows.categorical)] = 0
        return found, layout, kept

    def _labels(self, rows: Rows, weight: Array, seed: int) -> Classifier:
        found, layout, kept = self._search(rows, self._layout(rows), rows.y)
        rows, weight = rows[kept], weight[kept]
        points = layout.points(rows.X, rows.t)
        seen, labels = np.unique(rows.y, return_inverse=True)
        likelihood = Categorical(np.log(np.bincount(labels, weight) / weight.sum()))
        y = likelihood.response(labels)
        catalogue = Catalogue(points, y * 1.0, rows.categorical, found)
        latent, solver = finish(Solver(catalogue.blocks(), points, likelihood, y, weight), catalogue, seed)
        finding = judge(latent, catalogue, self.timed)
        return Classifier(layout, latent, finding, solver.converged, likelihood, seen.tolist(), rows.n_classes, 8.0)

    def _values(self, rows: Rows, weight: Array, seed: int) -> Regressor:
        layout = self._layout(rows)
        wrong = mistakes(layout.points(rows.X, rows.t), rows.y, rows.categorical)
        if len(wrong):
            others = np.delete(np.arange(len(rows)), wrong)
            rows, weight = rows[others], weight[others]
            layout = self._layout(rows)
        points = layout.points(rows.X, rows.t)
        z = points.less_series_means(gaussian(rows.y, points.series, self.bounds).response(rows.y, points.series)[:, 0])
        found, layout, kept = self._search(rows, layout, z)
        rows, weight, z = rows[kept], weight[kept], z[kept]
        points, y = layout.points(rows.X, rows.t), rows.y.astype(float)
        growth = _growth(points, y) if found and y.min() >= 0 else 0.0
        catalogue = Catalogue(points, z[:, None], rows.categorical, found, growth)
        blocks = catalogue.blocks()

        def start(likelihood: Numeric) -> Solver:
            return Solver(blocks, points, likelihood, likelihood.response(y, points.series), weight)

        latent, solver = finish(choose(start, y, points.series, self.bounds), catalogue, seed)
        likelihood, noise, volatility = noise_model(latent, solver, catalogue)
        low, high = self.bounds
        multiplies = not isinstance(likelihood, Gaussian) or getattr(likelihood.transform, "power", 0) < 0.7
        if y.min() >= 0 and (y.min() == 0 or not (y % 1).any() or multiplies):
            low = max(low, 0.0)
        if y.max() in (1, 100) and np.sum(y == y.max()) > 0.02 * len(y) + 1 and y.min() >= 0 and np.ptp(y):
            high = min(high, y.max())
        return Regressor(
            layout,
            latent,
            judge(latent, catalogue, self.timed),
            solver.converged,
            likelihood,
            (low, high),
            noise,
            volatility,
            unknown_effects(latent, catalogue),
            priors.CAUTION,
            priors.MOST_VARIANCE / getattr(likelihood, "spread", 1) ** 2,
            wrong,
        )


def _growth(points, y: Array) -> float:
    """Return the share of a straight line's last value that it gained over the past."""
    y = y / (np.bincount(points.series, y) / np.bincount(points.series) + 1e-300)[points.series]
    age = (points.timeline.end - points.t) / points.timeline.span
    gain = -np.cov(age, y, bias=True)[0, 1] / (age.var() or 1)
    return float(gain / (y.mean() + abs(gain) * age.mean())) if gain > 0 else 0.0
