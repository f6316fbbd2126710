"""Fitting f: the Gaussian components, then trees on what they leave, then the states again."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from forelearn.embeddings.auto.finding import Finding
from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.components.base import SERIES
from forelearn.terms.latent_sum import Latent, in_batches
from forelearn.terms.posterior import joined
from forelearn.terms.proposals import Catalogue
from forelearn.terms.significance import (
    damp_trends,
    finding,
    insignificant_cycles,
    net_rise,
    significant_periods,
)
from forelearn.terms.solver import Solver
from forelearn.terms.stacking import Stacking
from forelearn.terms.timeline import Points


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
    points, components = solver.points, (each.design.block.components for each in solver.blocks)
    names = list(dict.fromkeys(each.name for some in components for each in some))
    solver.fit()
    # Wald's test has no power where labels are certain, so there the search's test decides.
    tested = solver.likelihood.dispersions and not catalogue.rule
    if tested and (idle := insignificant_cycles(solver.blocks[0], catalogue)):
        catalogue.cycles = {k: each for k, each in catalogue.cycles.items() if k not in idle}
        names = [name for name in names if name not in idle]
        for block in solver.blocks:
            block.drop(np.any([block.design.named(name) for name in idle], axis=0))
        solver.fit()
    # The trees may offset a cycle that is noise, so the tests come before them.
    converged, periods = solver.converged, significant_periods(solver.blocks[0], catalogue)
    latent = Latent(
        [block.posterior() for block in solver.blocks], solver.likelihood.directions, names
    )
    if len(points) >= priors.MIN_TREE_ROWS and (points.X.shape[1] or catalogue.days):
        Stacking(latent, solver, catalogue).fit(seed)
    latent.intercepts = solver.intercepts
    trend, *_ = [damp_trends(each, points) for each in latent.posteriors]
    noise = np.zeros((points.series.max() + 2, len(solver.noise)))
    noise[:], noise[solver.series] = (
        np.exp(solver.noise),
        np.exp(solver.noise + solver.noise_factors),
    )
    found = None
    if catalogue.found:
        found = finding(catalogue, periods, trend, net_rise(latent.posteriors[0], points))
    return Fit(latent, found, solver, noise, converged and solver.converged)


def sample_of(points: Points, outputs: int, seed: int) -> Array:
    """Return the rows to learn from: whole series if there are many, and all the latest rows."""
    rng, series = np.random.default_rng(seed), points.series
    max_rows = int(priors.MAX_ROWS / max(outputs / 20, 1))
    kept = max(max_rows * (series.max() + 1) // len(series), priors.MIN_SERIES)
    rows = np.flatnonzero(rng.permutation(series.max() + 1)[series] < kept)
    earlier, latest = np.split(rows, [max(len(rows) - max_rows // 4, 0)])
    return np.append(np.sort(rng.permutation(earlier)[: max_rows - max_rows // 4]), latest)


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
            offset = in_batches(partial(latent.mean, without=k), points[rows])
            part = solver.states_only([block], points[rows], response[rows], weight[rows], offset)
            part.fit()
            parts.append(part.blocks[0].posterior())
            fit.converged &= part.converged
            if block.design.block.by == SERIES and fit.noise.size:
                fit.noise[part.series] = np.exp(part.noise + part.noise_factors)
        latent.posteriors[k] = joined(parts)
