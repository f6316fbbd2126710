"""Fitting f: the Gaussian components, then trees on what they leave, then the states again."""

from dataclasses import dataclass, replace

import numpy as np

from forelearn.embeddings.calendar import DAY, YEAR
from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.boosting import boost, ridge_step
from forelearn.terms.components.base import SERIES, SHORT_TERM, Block
from forelearn.terms.components.features import OneHot
from forelearn.terms.model import Latent
from forelearn.terms.posterior import Posterior
from forelearn.terms.proposals import Catalogue
from forelearn.terms.solver import Solver
from forelearn.terms.trees import TreeInputs, Trees


def finish(solver: Solver, catalogue: Catalogue, seed: int) -> tuple[Latent, Solver]:
    """Return the fitted f, and the solver that last saw the rows."""
    solver.fit()
    latent = Latent([block.posterior() for block in solver.blocks], None)
    points, shared = solver.points, latent.posteriors[0]
    if len(points) < priors.FEWEST_TREE_ROWS or not (points.X.shape[1] or catalogue.days):
        return latent, solver

    def derivatives(f: Array) -> tuple[Array, Array]:
        residual, terms = solver.likelihood.working(solver.y, f, slice(None))
        variance = (terms * dispersions[:, None]).sum(axis=-1) + extra[:, None]
        return residual / variance, 1 / variance

    dispersions = solver.dispersions()
    extra = short_term_variance(latent, solver) * solver.likelihood.linear
    design = solver.blocks[0].design
    f, gained = solver.lasting, np.zeros(solver.y.shape)
    fixed = design.X @ shared.coefficients
    if extra.any() and points.X.shape[1] and design.X.shape[1] and priors.RIDGE:
        gradient, curvature = (each[:, 0] for each in derivatives(f))
        change, gained[:, 0] = ridge_step(design.X, points.t, gradient / curvature, curvature)
        shared.coefficients[:, 0] += change
    inputs = _inputs(catalogue, shared, design.X, design.column_owners)
    ids = [each.filtered for each in solver.blocks[1:] if each.design.block.by != SERIES]
    if boosted := boost(inputs(points, design.X, ids), f + gained, derivatives, seed):
        latent.trees, gained = Trees(inputs, *boosted[0]), gained + boosted[1]
    if not gained.any():
        return latent, solver
    return _refit(latent, solver, fixed, gained)


def short_term_variance(latent: Latent, solver: Solver) -> Array:
    total = np.zeros(len(solver.y))
    for block in solver.blocks:
        short = np.array([each.name == SHORT_TERM for each in block.design.block.components])
        total[block.design.order] += (np.exp(block.used) @ short)[block.design.group]
    return total


def _inputs(catalogue: Catalogue, shared: Posterior, X: Array, owners: Array) -> TreeInputs:
    periods = [each.cycle.period * each.ticks.length for each in catalogue.cycles.values()]
    periods += [DAY] * catalogue.hours + [YEAR] * (catalogue.year and catalogue.span > 0.85 * YEAR)
    components = shared.block.components
    # A tree could tell the time by a trend, and the future's lies beyond all that it saw.
    steady = np.array([each.name != "trend" for each in components])[owners]
    effects = X @ shared.coefficients
    directions = np.linalg.eigh(effects.T @ effects)[1][:, ::-1][:, : priors.SKETCH]
    totals = steady[:, None] * shared.coefficients @ directions
    categories = [k for k, each in enumerate(components) if isinstance(each.basis, OneHot)]
    parts = totals[:, :1] * (owners[:, None] == categories)
    return TreeInputs(periods, catalogue.week, directions, totals, parts)


def _refit(latent: Latent, first: Solver, fixed: Array, gained: Array) -> tuple[Latent, Solver]:
    """Fit the states again, with the fixed columns and the out-of-fold trees as an offset."""
    blocks = {
        each.design.block.by: [
            pair
            for pair in zip(each.design.block.components, each.variances.priors, strict=False)
            if pair[0].kernel
        ]
        for each in first.blocks
    }
    solver = Solver(blocks, first.points, first.likelihood, first.y, first.weight, fixed + gained)
    solver.warm_start(first)
    if not first.likelihood.linear:
        solver.f += gained
    solver.fit(prune=False)
    solver.converged &= first.converged
    old, new = latent.posteriors[0], solver.blocks[0].posterior()
    shared = replace(
        new,
        block=Block(None, old.block.components),
        coefficients=old.coefficients,
        root=old.root,
        on_columns=old.on_columns,
    )
    return Latent([shared, *(each.posterior() for each in solver.blocks[1:])], latent.trees), solver
