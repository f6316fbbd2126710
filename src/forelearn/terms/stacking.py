"""Sharing the target between the features and time, so that neither takes the other's signal.

The solver fits a feature to high frequencies, since the states absorb the low. Here the features
are refitted, by least squares and by trees, and then the time components are fitted again.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from forelearn.embeddings.calendar import DAY, YEAR
from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.boosting import boost
from forelearn.terms.components.base import SHORT_TERM
from forelearn.terms.components.features import Linear, OneHot
from forelearn.terms.latent_sum import Latent
from forelearn.terms.long_run import long_run_step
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
        self.features = self.names == "features"
        self.coefficients = latent.posteriors[0].coefficients.copy()
        self.directions, self.dispersions = solver.likelihood.directions, solver.dispersions()
        self.short_term = solver.short_term_variance()[:, None] * solver.likelihood.linear
        self.grouped = sum((each.lasting for each in solver.blocks[1:]), 0 * solver.g)
        self.competing = bool(catalogue.found and self.points.X.shape[1])
        trends = np.array([bool(trend_of(each)) for each in self.block.components])[self.owners]
        self.slow = trends | ((self.names == "year") & (catalogue.years < priors.YEARS[1]))

    def fit(self, seed: int) -> None:
        """Add trees to the latent function if they help, and fit the rest again if anything did."""
        changed = self.competing and self.solver.likelihood.linear and self.refit_features()
        inputs, f = self.tree_inputs(), self.baseline()
        ids = [each.filtered for each in self.solver.blocks[1:] if each.design.block.of_ids]
        values = inputs(self.points, self.X, ids)
        along = partial(self.derivatives, start=f)
        trees, tree_effect = boost(values, 0 * self.solver.g, along, seed)
        trees = [(*each[:2], each[2] @ self.directions) for each in trees]
        tree_effect = tree_effect @ self.directions
        if self.points.X.shape[1]:
            # Other trees start without the features' additive effects, and do not see the time.
            additive = self.features & ~self.slow
            start = self.without(additive, f, tree_effect)
            timeless = values[: inputs.timeless(len(ids))]
            direct, direct_effect = boost(timeless, start, self.derivatives, seed)
            if direct and (share := self.share(f + tree_effect, start + direct_effect)):
                weighted = [(1 - share, trees * (share < 1)), (share, direct)]
                trees = [
                    (*tree[:2], weight * tree[2]) for weight, some in weighted for tree in some
                ]
                tree_effect = (1 - share) * tree_effect + share * direct_effect
                self.coefficients[additive] *= 1 - share
                self.solver.intercepts *= 1 - share
        if trees:
            columns, thresholds, leaves = map(np.array, zip(*trees, strict=True))
            self.latent.trees = Trees(inputs, columns, thresholds, leaves.astype(np.float32))
        if trees or changed:
            self.refit_time(tree_effect)

    def effect(self, columns: Array) -> Array:
        return self.X @ (self.coefficients * columns[:, None])

    def derivatives(self, f: Array, start: Array | None = None) -> tuple[Array, Array]:
        """Return the log-likelihood's gradient and negative Hessian in f. With a `start`, f is a
        move from there along the directions."""
        likelihood, y = self.solver.likelihood, self.solver.y
        if start is None:
            residual, terms = likelihood.working(y, f)
        else:
            residual, terms = likelihood.working_along(y, start + f @ self.directions, slice(None))
        variance = np.einsum("...iok,ik->...io", terms, self.dispersions) + self.short_term
        return residual / variance, 1 / variance

    def refit_features(self) -> bool:
        """Move the coefficients towards those that forecast best far ahead."""
        y, steady = self.solver.y, ~self.slow
        residual = y - self.grouped - self.effect(steady | self.features)
        # Each of the calendar's effects may grow or shrink as a whole.
        calendar = self.names[:, None] == np.unique(self.names[steady & ~self.features])
        own = np.eye(len(steady))[:, steady & self.features]
        moves = np.hstack([own, calendar * self.coefficients])
        step = long_run_step(self.X @ moves, residual[:, 0], self.derivatives(y)[1][:, 0])
        self.coefficients[:, 0] += moves @ step
        return bool(step.any())

    def baseline(self) -> Array:
        """Return the f that the trees start from, which has no short-term components.

        With features, it keeps only a linear spline of the states: faster changes may be due to
        features that vary with time, such as the weather.
        """
        if not self.competing:
            return self.solver.lasting
        design, posterior = self.solver.blocks[0].design, self.latent.posteriors[0]
        knots = np.unique(np.quantile(design.t, np.linspace(0, 1, 12)))
        splines = np.column_stack([np.interp(design.t, knots, each) for each in np.eye(len(knots))])
        some = slice(None, None, len(splines) // 1000 + 1)
        states = posterior.states[np.searchsorted(posterior.knot_times, design.t[some])]
        heights = np.tensordot(np.linalg.pinv(splines[some]), states, 1)
        lasting = design.Z * ~design.named(SHORT_TERM)[design.state_owners]
        moving = (
            spline[:, None] * (lasting @ each)
            for spline, each in zip(splines.T, heights, strict=True)
        )
        f = sum(moving, self.grouped)
        if not self.solver.likelihood.linear:
            return self.solver.intercepts + (f + self.X @ self.coefficients) @ self.directions
        f = f + self.effect(~self.slow | self.features)
        return f + splines @ np.linalg.lstsq(splines, self.solver.y - f)[0]

    def without(self, additive: Array, f: Array, tree_effect: Array) -> Array:
        start = f - self.solver.intercepts - self.effect(additive) @ self.directions
        before, after = (np.std(self.derivatives(each)[0]) for each in (f, f + tree_effect))
        if after > before / 2:
            return start
        # Where trees explain most, the time components that were fitted first may be mere noise.
        grouped = self.grouped @ self.directions
        return grouped + np.mean(start - grouped, axis=0)

    def share(self, first: Array, second: Array) -> float:
        """Return the second fit's weight in a blend that is about the best on held-out rows."""
        gradients = [np.vdot(self.derivatives(each)[0], second - first) for each in (first, second)]
        hessian = max(gradients[0] - gradients[1], 1e-300)
        # The noise was learned without the trees, so nats are scaled by Pearson's dispersion.
        gradient, weight = self.derivatives(second)
        nats = priors.BLEND_SLACK * len(first) * min(np.sum(gradient**2) / weight.sum(), 1)
        best, slack = np.clip(gradients[0] / hessian, 0, 1), np.sqrt(2 * nats / hessian)
        return float(np.clip(0.5, best - slack, best + slack))

    def tree_inputs(self) -> TreeInputs:
        catalogue, X = self.catalogue, self.points.X
        periods = [each.length for each in catalogue.cycles.values()] + [DAY] * catalogue.hours
        periods += [YEAR] * (catalogue.years > priors.YEARS[1])
        # A tree could tell the time by a slow effect, and the future's lies beyond all that it saw.
        effects = self.effect(~self.slow)
        directions = np.linalg.eigh(effects.T @ effects)[1][:, ::-1][:, : priors.SKETCH]
        totals = ~self.slow[:, None] * self.coefficients @ directions
        categories = [k for k, c in enumerate(self.block.components) if type(c.basis) is OneHot]
        rare = np.full(X.shape[1], np.inf)
        for column in catalogue.categorical:
            ranks, counts = np.unique(X[:, column], return_counts=True)
            rare[column] = np.nanmax(np.append(ranks[counts > 1], -1)) + 1
        return TreeInputs(
            np.where(np.isnan(X).any(axis=0), np.finfo(np.float32).min, np.median(X, axis=0)),
            rare,
            periods,
            catalogue.week,
            directions,
            totals,
            totals[:, :1] * (self.owners[:, None] == categories),
        )

    def refit_time(self, tree_effect: Array) -> None:
        """Solve again, given the features' effects and the trees' out-of-fold ones."""
        solver, shared, held = self.solver, self.solver.blocks[0], self.features
        first = self.latent.posteriors[0]
        features = self.X @ (first.coefficients * held[:, None])
        shared.mean, solver.g = shared.mean - features, solver.g - features
        components = self.block.components
        # Short-term slopes would cancel the features' effects again, in favour of high frequencies.
        short_term_slopes = [
            each.name == SHORT_TERM and type(each.basis) is Linear for each in components
        ]
        shared.drop(np.isin(np.arange(len(components)), self.owners[held]) | short_term_slopes)
        solver.offset = tree_effect + self.effect(held) @ self.directions
        solver.prune, solver.relaxation = False, 1.0
        solver.fit()
        new, *grouped = (each.posterior() for each in solver.blocks)
        listed = [
            each for each, gone in zip(components, short_term_slopes, strict=True) if not gone
        ]
        self.coefficients[~held], places = new.coefficients, np.eye(len(held))[~held]
        whole = replace(
            new,
            block=replace(self.block, components=listed),
            coefficients=self.coefficients,
            root=np.vstack([new.root @ places, first.root * held]),
            on_columns=new.on_columns @ places,
        )
        self.latent.posteriors = [whole, *grouped]
