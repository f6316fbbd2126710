"""Fitting f: the Gaussian components, then trees on what they leave, then the states again."""

from dataclasses import dataclass, replace

import numpy as np

from forelearn.embeddings.auto.finding import Finding
from forelearn.embeddings.calendar import DAY, YEAR
from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.boosting import boost, ridge_step
from forelearn.terms.components.base import SERIES
from forelearn.terms.components.features import OneHot
from forelearn.terms.model import Latent, in_parts
from forelearn.terms.posterior import Posterior, joined
from forelearn.terms.proposals import Catalogue
from forelearn.terms.regression import Design
from forelearn.terms.significance import damp_trends, finding, idle_cycles
from forelearn.terms.solver import Solver
from forelearn.terms.timeline import Points
from forelearn.terms.trees import TreeInputs, Trees


@dataclass
class Fit:
    latent: Latent
    finding: Finding | None
    solver: Solver
    """The one that last saw the rows of the sample."""
    noise: Array
    """The dispersions of each series, and last of a new one."""
    converged: bool


def fit_latent(solver: Solver, catalogue: Catalogue, seed: int) -> Fit:
    solver.fit()
    first, points = solver, solver.points
    if solver.likelihood.dispersions and not catalogue.rule:
        if idle := idle_cycles(solver.blocks[0], catalogue):
            catalogue.cycles = {k: each for k, each in catalogue.cycles.items() if k not in idle}
            solver.drop(idle)
            solver.fit()
    latent = Latent([block.posterior() for block in solver.blocks], None)
    if len(points) >= priors.FEWEST_TREE_ROWS and (points.X.shape[1] or catalogue.days):
        solver = _add_trees(latent, solver, catalogue, seed)
    trend, *_ = [damp_trends(each, points) for each in latent.posteriors]
    noise = np.zeros((points.series.max() + 2, len(solver.noise)))
    noise[:], noise[solver.series] = np.exp(solver.noise), np.exp(solver.noise + solver.noise_factors)
    found = finding(first.blocks[0], catalogue, trend) if catalogue.found else None
    return Fit(latent, found, solver, noise, first.converged and solver.converged)


def _add_trees(latent: Latent, first: Solver, catalogue: Catalogue, seed: int) -> Solver:
    """Boost on what the lasting components leave of each row, and then fit the states again."""
    points, shared, design = first.points, latent.posteriors[0], first.blocks[0].design
    dispersions = first.dispersions()
    short_term = first.short_term_variance()[:, None] * first.likelihood.linear

    def derivatives(f: Array) -> tuple[Array, Array]:
        residual, terms = first.likelihood.working(first.y, f, slice(None))
        variance = np.einsum("...iok,ik->...io", terms, dispersions) + short_term
        return residual / variance, 1 / variance

    f, fixed, gained = first.lasting, design.X @ shared.coefficients, np.zeros(first.y.shape)
    if short_term.any() and points.X.shape[1] and priors.RIDGE:
        gradient, curvature = (each[:, 0] for each in derivatives(f))
        change, gained[:, 0] = ridge_step(design.X, points.t, gradient / curvature, curvature)
        shared.coefficients[:, 0] += change
    inputs = _tree_inputs(catalogue, shared, design)
    ids = [each.filtered for each in first.blocks[1:] if each.design.block.by != SERIES]
    if boosted := boost(inputs(points, design.X, ids), f + gained, derivatives, seed):
        latent.trees, gained = Trees(inputs, *boosted[0]), gained + boosted[1]
    if not gained.any():
        return first
    # Out of fold, the trees leave the states whatever they could not have foreseen.
    solver = first.states_only(first.blocks, points, first.y, first.weight, fixed + gained)
    solver.resume(first, gained)
    solver.fit()
    latent.posteriors = [each.posterior() for each in solver.blocks]
    kept = {name: getattr(shared, name) for name in ("block", "coefficients", "root", "on_columns")}
    latent.posteriors[0] = replace(latent.posteriors[0], **kept)
    return solver


def _tree_inputs(catalogue: Catalogue, shared: Posterior, design: Design) -> TreeInputs:
    periods = [each.length for each in catalogue.cycles.values()] + [DAY] * catalogue.hours
    periods += [YEAR] * (catalogue.year and catalogue.span > priors.YEARS_FOR_TREES * YEAR)
    effects, owners = design.X @ shared.coefficients, design.column_owners
    directions = np.linalg.eigh(effects.T @ effects)[1][:, ::-1][:, : priors.SKETCH]
    # A tree could tell the time by a trend, and the future's lies beyond all that it saw.
    totals = ~design.named("trend")[owners, None] * shared.coefficients @ directions
    categories = [k for k, each in enumerate(shared.block.components) if type(each.basis) is OneHot]
    X = catalogue.points.X
    blanks = np.where(np.isnan(X).any(axis=0), np.finfo(np.float32).min, np.median(X, axis=0))
    parts = totals[:, :1] * (owners[:, None] == categories)
    return TreeInputs(blanks, periods, catalogue.week, directions, totals, parts)


def sample_of(points: Points, outputs: int, seed: int) -> Array:
    """Return the rows to learn from: whole series if there are many, and all the latest rows."""
    rng, series = np.random.default_rng(seed), points.series
    most = int(priors.MOST_ROWS / max(outputs / 20, 1))
    kept = max(most * (series.max() + 1) // len(series), priors.FEWEST_SERIES)
    rows = np.flatnonzero(rng.permutation(series.max() + 1)[series] < kept)
    earlier, latest = np.split(rows, [max(len(rows) - most // 4, 0)])
    return np.append(np.sort(rng.permutation(earlier)[: most - most // 4]), latest)


def extend(fit: Fit, points: Points, response: Array, weight: Array) -> None:
    """Give each series and id its states from all its rows, if f was learned from a sample."""
    solver, latent = fit.solver, fit.latent
    if len(points) == len(solver.points):
        return
    new = points.series.max() + 2 - len(fit.noise)
    fit.noise = np.pad(fit.noise, ((0, new), (0, 0)), mode="edge") if fit.noise.size else fit.noise
    for k, block in enumerate(solver.blocks[1:], start=1):
        _, group, counts = np.unique(block.design.block.codes(points), False, True, True)
        batch, parts = (counts.cumsum() // len(solver.points))[group], []
        for rows in (np.flatnonzero(batch == each) for each in np.unique(batch)):
            offset = in_parts(lambda some, k=k: latent.mean(some, without=k), points[rows])
            part = solver.states_only([block], points[rows], response[rows], weight[rows], offset)
            part.fit()
            parts.append(part.blocks[0].posterior())
            fit.converged &= part.converged
            if block.design.block.by == SERIES and fit.noise.size:
                fit.noise[part.series] = np.exp(part.noise + part.noise_factors)
        latent.posteriors[k] = joined(parts)
