"""The default learner: from a past to a fitted additive model."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, ClassVar

import numpy as np
from pydantic import AllowInfNan

from forelearn.embeddings.auto.finding import Finding
from forelearn.errors import InputError
from forelearn.learners.base import Learner, Model, Past
from forelearn.rows import Array, Rows
from forelearn.settings import settings
from forelearn.terms import priors
from forelearn.terms.holidays import Holidays, HolidaySpec
lazy from forelearn.embeddings.auto.features import CycleFeatures
lazy from forelearn.embeddings.auto.history import find_pattern
lazy from forelearn.embeddings.flow.motions import Motion
lazy from forelearn.terms.classes import class_directions
lazy from forelearn.terms.latent import extend, fit_latent, sample_of
lazy from forelearn.terms.likelihoods import Categorical, Gaussian, Numeric
lazy from forelearn.terms.model import Classifier, Regressor
lazy from forelearn.terms.motion import helpful_motion
lazy from forelearn.terms.noise import calibrated, gross_errors, unknown_effects
lazy from forelearn.terms.proposals import Catalogue
lazy from forelearn.terms.screening import growth_of, non_calendar_cycles
lazy from forelearn.terms.selection import choose, gaussian, limits
lazy from forelearn.terms.solver import Solver
lazy from forelearn.terms.timeline import Layout, Points, Timeline
lazy from forelearn.threads import one_blas_thread

Limit = Annotated[float, AllowInfNan(True)]


@dataclass
class Data:
    """The training rows, as the components take them."""

    layout: Layout
    points: Points
    y: Array
    weight: Array
    found: CycleFeatures | None = None


@settings
class Terms(Learner):
    """A Bayesian structural time series model with regressors and trees: a sum of named terms."""

    reads_time: ClassVar[bool] = True
    reads_categories: ClassVar[bool] = True

    dated: bool = False
    """Whether t is seconds since 1970 on a wall clock, so that the calendar applies."""
    holidays: HolidaySpec = None
    panel: bool = False
    """Whether the last column of X numbers the series."""
    groups: tuple[tuple[int, ...], ...] = ()
    """For each series, and last for a new one, the numbers of its groups, such as its region."""
    timed: bool = True
    """False leaves only the terms that ignore time."""
    bounds: tuple[Limit, Limit] = (-np.inf, np.inf)
    """The limits of a numeric target."""

    def fit(self, past: Past) -> Model:
        if self.holidays and not self.dated:
            raise InputError("Holidays need dates, and the time is a plain number.")
        rows = past.rows
        weight = np.ones(len(rows)) if past.weight is None else past.weight
        fit = partial(self._classifier if rows.n_classes else self._regressor, seed=past.seed)
        with one_blas_thread():
            motion = helpful_motion(rows, weight, self.panel, fit) if self.timed else None
            model = fit(rows, weight, motion)
        if motion:
            model.finding_ = replace(
                model.finding_, motion=motion.movements, too_little_history=False
            )
        return model

    def _data(self, rows: Rows, weight: Array, motion: Motion | None) -> Data:
        timeline = Timeline.fit(rows.t, self.dated)
        timed = self.timed and len(np.unique(rows.t)) >= priors.MIN_TIMES
        layout = Layout(
            timeline if timed else replace(timeline, start=timeline.end),
            Holidays.of(self.holidays, rows.t),
            np.unique(rows.X[:, -1]) if self.panel else None,
            timed,
            np.zeros(0),
            motion=motion,
            groups=np.array(self.groups) if self.groups else None,
        )
        y = rows.y if rows.n_classes else rows.y.astype(float)
        return Data(layout, layout.points(rows.X, rows.t), y, weight)

    def _after_period_search(self, rows: Rows, weight: Array, motion: Motion | None) -> Data:
        """Search for periods and sliding features, and drop the rows before a change of period."""
        data = self._data(rows, weight, motion)
        if not data.layout.timed:
            return data
        points, max_rows = data.points, max(3000, len(rows) // 10)
        z = rows.y if rows.n_classes else self._initial_response(data)[1]
        found = find_pattern(points.X, z, points.t, self.dated, max_rows)
        if (
            non_calendar_cycles(found, points.timeline)
            and not (kept := points.t >= found.since).all()
        ):
            rows = rows[kept]
            data = self._data(rows, weight[kept], motion)
        layout = data.layout
        if found.ticks and found.slopes.any() and not motion:
            layout.slopes, layout.origin = found.slopes / found.ticks.length, found.ticks.origin
            layout.slopes[list(rows.categorical)] = 0
        return replace(data, points=layout.points(rows.X, rows.t), found=found)

    def _initial_response(self, data: Data) -> tuple[Gaussian, Array]:
        """Return the first likelihood to try, and its response less each series' mean."""
        first = gaussian(data.y, data.points.series, self.bounds)
        z = first.response(data.y, data.points.series)[:, 0]
        return first, data.points.less_series_means(z)

    def _classifier(
        self, rows: Rows, weight: Array, motion: Motion | None, seed: int
    ) -> Classifier:
        data = self._after_period_search(rows, weight, motion)
        seen, labels = np.unique(data.y, return_inverse=True)
        y = labels[:, None] == np.arange(len(seen) == 2, len(seen))
        sample = sample_of(data.points, y.shape[1], seed)
        catalogue = Catalogue(data.points[sample], y[sample] * 1.0, rows.categorical, data.found)
        blocks, shares = catalogue.blocks(), np.bincount(labels, data.weight) / data.weight.sum()
        likelihood = Categorical(
            np.log(shares), class_directions(blocks, catalogue.points, y[sample])
        )
        solver = Solver(blocks, catalogue.points, likelihood, y[sample], data.weight[sample])
        fit = fit_latent(solver, catalogue, seed)
        extend(fit, data.points, y, data.weight)
        return Classifier(
            data.layout,
            fit.latent,
            fit.finding or Finding(too_little_history=self.timed),
            fit.converged,
            likelihood,
            seen.tolist(),
            rows.n_classes,
            priors.MAX_LOGIT_VARIANCE,
            typical=catalogue.typical,
        )

    def _regressor(self, rows: Rows, weight: Array, motion: Motion | None, seed: int) -> Regressor:
        outliers = self._gross_errors(rows, weight, motion, seed)
        others = np.delete(np.arange(len(rows)), outliers) if len(outliers) else slice(None)
        data = self._after_period_search(rows[others], weight[others], motion)
        (first, z), sample = self._initial_response(data), sample_of(data.points, 1, seed)
        points, y = data.points[sample], data.y[sample]
        growth = growth_of(points, y) if data.found and y.min() >= 0 else 0.0
        catalogue = Catalogue(points, z[sample, None], rows.categorical, data.found, growth)

        def start(likelihood: Numeric) -> Solver:
            blocks = catalogue.blocks(scaled=isinstance(likelihood, Gaussian))
            response = likelihood.response(y, points.series)
            return Solver(blocks, points, likelihood, response, data.weight[sample])

        fit = fit_latent(choose(start, first, y, data.y, self.bounds), catalogue, seed)
        likelihood, volatility = calibrated(fit.solver, catalogue)
        extend(fit, data.points, likelihood.response(data.y, data.points.series), data.weight)
        return Regressor(
            data.layout,
            fit.latent,
            fit.finding or Finding(too_little_history=self.timed),
            fit.converged,
            likelihood,
            limits(data.y, likelihood, self.bounds),
            fit.noise,
            volatility,
            unknown_effects(fit.latent, catalogue),
            priors.VARIANCE_INFLATION,
            priors.MAX_VARIANCE / getattr(likelihood, "std", 1) ** 2,
            outliers,
            typical=catalogue.typical,
        )

    def _gross_errors(self, rows: Rows, weight: Array, motion: Motion | None, seed: int) -> Array:
        data = self._data(rows, weight, motion)

        def residuals(suspects: Array) -> Array:
            (first, z), sample = self._initial_response(data), sample_of(data.points, 1, seed)
            sample = np.union1d(sample, suspects)
            no_cycles = CycleFeatures(np.zeros(0), Finding()) if data.layout.timed else None
            points = data.points[sample]
            catalogue = Catalogue(points, z[sample, None], rows.categorical, no_cycles)
            y = first.response(data.y[sample], points.series)
            solver = Solver(catalogue.blocks(scaled=True), points, first, y, weight[sample])
            solver.fit(priors.WARM_UP)
            return solver.standardised_residuals()[np.searchsorted(sample, suspects)]

        return gross_errors(data.y, data.points.series, residuals)
