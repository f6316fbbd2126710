"""Sharing the target between the features and time, so that neither takes the other's signal.

The solver fits a feature to quick changes, since the states follow the slow ones. Here the features
get a second look, with the states held stiff, and then the time components are fitted again.
"""

from dataclasses import replace

import numpy as np

from forelearn.embeddings.calendar import DAY, YEAR
from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.boosting import blend, boost, long_differences, ridge_step
from forelearn.terms.components.base import SERIES, SHORT_TERM
from forelearn.terms.components.features import OneHot
from forelearn.terms.model import Latent
from forelearn.terms.proposals import Catalogue
from forelearn.terms.significance import trend_of
from forelearn.terms.solver import Solver
from forelearn.terms.trees import TreeInputs, Trees


class Stacking:
    def __init__(self, latent: Latent, solver: Solver, catalogue: Catalogue) -> None:
        self.latent, self.solver, self.catalogue = latent, solver, catalogue
        self.points, design = solver.points, solver.blocks[0].design
        self.block, self.X, self.owners = design.block, design.X, design.column_owners
        self.names = np.array([each.name for each in self.block.components])[self.owners]
        self.directions = solver.likelihood.directions
        self.coefficients = latent.posteriors[0].coefficients.copy()
        self.dispersions = solver.dispersions()
        self.short_term = solver.short_term_variance()[:, None] * solver.likelihood.linear
        self.stiff = bool(catalogue.found and self.points.X.shape[1])
        # With one year to go by, a season is a level by another name.
        unproven = (self.names == "year") & (catalogue.span < priors.YEARS_FOR_SEASON * YEAR)
        self.slow = (
            np.array([bool(trend_of(each)) for each in self.block.components])[self.owners]
            | unproven
        )

    def fit(self, seed: int) -> None:
        """Add trees to the latent function if they help, and fit the rest again if anything did."""
        changed = self.stiff and self.solver.likelihood.linear and self.refit_features()
        inputs, f = self.tree_inputs(), self.baseline()
        ids = [each.filtered for each in self.solver.blocks[1:] if each.design.block.by != SERIES]
        values = inputs(self.points, self.X, ids)
        trees, gained = boost(
            values,
            np.arange(len(values)),
            0 * self.solver.g,
            lambda g: self.derivatives(f + g @ self.directions, along=True),
            seed,
        )
        trees, gained = (
            trees and (*trees[:2], trees[2] @ self.directions.astype(np.float32)),
            gained @ self.directions,
        )
        if self.points.X.shape[1]:
            # A second set of trees does without the features' additive effects.
            held = ((self.names == "features") & ~self.slow)[:, None]
            start = f - self.X @ (self.coefficients * held) @ self.directions
            before, after = (np.std(self.derivatives(each)[0]) for each in (f, f + gained))
            allowed = np.arange(
                self.points.X.shape[1]
                + 1
                + inputs.parts.shape[1]
                + len(ids) * inputs.totals.shape[1]
            )
            # Where trees explain most, the time components that they start from may be mere noise.
            if after < priors.MUCH_LESS * before:
                grouped = self.grouped() @ self.directions
                start = grouped + np.mean(start - grouped, axis=0)
            direct, its_gain = boost(values, allowed, start, self.derivatives, seed)
            if share := self.share(f + gained, start + its_gain) if direct else 0:
                trees, gained = blend(trees, direct, share), (1 - share) * gained + share * its_gain
                self.coefficients *= 1 - share * held
        self.latent.trees = trees and Trees(inputs, *trees)
        if trees or changed:
            self.refit_time(gained)

    def grouped(self) -> Array:
        """Return what the series and ids add to each row, by the other rows alone."""
        return sum((each.lasting for each in self.solver.blocks[1:]), 0 * self.solver.g)

    def share(self, first: Array, second: Array) -> float:
        """Return the second fit's weight in the blend that is best on held-out rows."""
        slopes = [np.vdot(self.derivatives(each)[0], second - first) for each in (first, second)]
        curvature = max(slopes[0] - slopes[1], 1e-300)
        best = np.clip(slopes[0] / curvature, 0, 1)
        # An even blend is the safer in a future that differs, so it may cost a little now.
        slack = np.sqrt(2 * priors.EVEN_BLEND * len(first) / curvature)
        return float(np.clip(0.5, best - slack, best + slack))

    def derivatives(self, f: Array, along: bool = False) -> tuple[Array, Array]:
        """Return the log-likelihood's gradient and curvature, in f or `along` the directions."""
        likelihood, y = self.solver.likelihood, self.solver.y
        residual, terms = (
            likelihood.working_along(y, f, slice(None)) if along else likelihood.working(y, f)
        )
        variance = np.einsum("...iok,ik->...io", terms, self.dispersions) + self.short_term
        return residual / variance, 1 / variance

    def refit_features(self) -> bool:
        """Move the coefficients towards those that forecast best far ahead."""
        X, grouped = self.X[:, ~self.slow], self.grouped()
        steady = ~self.slow | (self.names == "features")
        residual = self.solver.y - grouped - self.X @ (self.coefficients * steady[:, None])
        weight = self.derivatives(self.solver.y)[1][:, 0]
        names, own = self.names[~self.slow], self.names[~self.slow] == "features"
        # Each of the calendar's effects may grow or shrink as a whole.
        scaled = (names[:, None] == np.unique(names[~own])) * self.coefficients[~self.slow]
        directions = np.hstack([np.eye(len(names))[:, own], scaled])
        differences = long_differences(np.hstack([X @ directions, residual]))
        (plain, loss), (drifting, its_loss) = (
            ridge_step(each[:, :-1], each[:, -1], weight[-len(each) :])
            for each in (differences, differences - differences.mean(axis=0))
        )
        # A feature that accounts for a drift is known in the future, and the drift is not.
        change = directions @ (drifting if its_loss < priors.DRIFT_GAIN * loss else plain)
        self.coefficients[~self.slow, 0] += change
        return bool(change.any())

    def baseline(self) -> Array:
        """Return the f that the trees start from."""
        solver, shared = self.solver, self.solver.blocks[0]
        if not self.stiff:
            return solver.lasting
        grouped = self.grouped()
        design, posterior = shared.design, self.latent.posteriors[0]
        knots = np.unique(np.quantile(design.t, np.linspace(0, 1, priors.HATS)))
        hats = np.column_stack([np.interp(design.t, knots, each) for each in np.eye(len(knots))])
        some = slice(None, None, len(hats) // 1000 + 1)
        states = posterior.states[np.searchsorted(posterior.knot_times, design.t[some])]
        heights = np.tensordot(np.linalg.pinv(hats[some]), states, 1)
        lasting = design.Z * ~design.named(SHORT_TERM)[design.state_owners]
        f = sum(hat[:, None] * (lasting @ each) for hat, each in zip(hats.T, heights, strict=True))
        f = f + grouped
        if not solver.likelihood.linear:
            return (f + self.X @ self.coefficients) @ self.directions
        f = f + self.X @ (self.coefficients * (~self.slow | (self.names == "features"))[:, None])
        return f + hats @ np.linalg.lstsq(hats, solver.y - f)[0]

    def tree_inputs(self) -> TreeInputs:
        catalogue, X = self.catalogue, self.points.X
        periods = [each.length for each in catalogue.cycles.values()] + [DAY] * catalogue.hours
        periods += [YEAR] * (catalogue.year and catalogue.span > priors.YEARS_FOR_TREES * YEAR)
        # A tree could tell the time by a slow effect, and the future's lies beyond all that it saw.
        steady = ~self.slow[:, None] * self.coefficients
        effects = self.X @ steady
        directions = np.linalg.eigh(effects.T @ effects)[1][:, ::-1][:, : priors.SKETCH]
        totals = steady @ directions
        categories = [k for k, c in enumerate(self.block.components) if type(c.basis) is OneHot]
        return TreeInputs(
            np.where(np.isnan(X).any(axis=0), np.finfo(np.float32).min, np.median(X, axis=0)),
            np.isin(np.arange(X.shape[1]), catalogue.categorical),
            periods,
            catalogue.week,
            directions,
            totals,
            totals[:, :1] * (self.owners[:, None] == categories),
        )

    def refit_time(self, gained: Array) -> None:
        """Solve again, given the features' effects and the trees' out-of-fold ones."""
        solver, shared, held = self.solver, self.solver.blocks[0], self.names == "features"
        fixed = np.array([not each.kernel for each in shared.design.block.components])
        features = self.X[:, held] @ self.latent.posteriors[0].coefficients[held]
        shared.mean, solver.g = shared.mean - features, solver.g - features
        shared.drop(fixed & shared.design.named("features"))
        solver.offset = gained + self.X[:, held] @ self.coefficients[held] @ self.directions
        solver.prune, solver.relaxation = False, 1.0
        solver.fit()
        new, *grouped = (each.posterior() for each in solver.blocks)
        self.coefficients[~held], places = new.coefficients, np.eye(len(held))[~held]
        whole = replace(
            new,
            block=self.block,
            coefficients=self.coefficients.copy(),
            root=np.vstack([new.root @ places, self.latent.posteriors[0].root * held]),
            on_columns=new.on_columns @ places,
        )
        self.latent.posteriors = [whole, *grouped]
