"""Fitting a flow that aligns all times, coarse to fine, as in Lucas and Kanade's registration."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from forelearn.embeddings.flow import priors
from forelearn.embeddings.flow.affine import Flow
from forelearn.embeddings.flow.gauss_newton import Fit, GaussNewton, Objective, best_fit
from forelearn.embeddings.flow.paths import Path, select_path
from forelearn.embeddings.flow.screening import Spectrum
from forelearn.embeddings.flow.sparsity import (
    elementary_motions,
    is_strain,
    penalties,
    standard_basis,
    stepwise,
)
from forelearn.rows import Array

MAX_BLOCKS, MIN_BLOCK_ROWS, MIN_KNOTS = 32, 24, 12


class Registration:
    """Its methods return None where there is no motion that can be forecast."""

    def __init__(
        self,
        x: Array,
        t: Array,
        objective: Callable[[Array, Array, int], Objective],
        change: Spectrum,
    ) -> None:
        """`change` is that of the rows as they are."""
        self.t, self.change, times = t, change, np.unique(t)
        self.entries, self.elementary = standard_basis(x.shape[1]), elementary_motions(x.shape[1])
        # In a block, the strongest change should make at most a quarter of a cycle.
        quarter_cycles = max(2 * change.frequency, 4)
        max_blocks = min(MAX_BLOCKS, len(t) // MIN_BLOCK_ROWS, len(times) / 2)
        self.blocks = 2 ** int(np.log2(max(min(1.9 * quarter_cycles, max_blocks), 1)))
        count = min(max(3 * change.frequency, MIN_KNOTS), priors.TIME_BINS)
        few_times = len(times) <= 1.5 * count
        self.knots = times if few_times else np.quantile(times, np.linspace(0, 1, count + 1))
        self.steady_path = Path(knots=self.knots, walk=np.zeros(len(self.knots)))
        self.optimise = GaussNewton(x, t, objective, self.knots, quarter_cycles)

    def search(self, share_explained: Callable[[Fit], float]) -> Fit | None:
        """Start from no motion at constant speed and, unless that explains nearly all of the
        change, again along the change's own trajectory."""
        steady = self._coarse_to_fine(self.steady_path, free_path=False)
        few_columns = len(steady.flow.generator) <= priors.MAX_JOINT_COLUMNS
        fits = []
        if share_explained(steady) > (priors.PROMISING if few_columns else priors.NEARLY_ALL):
            fits.append(fit := self._select_path(steady, steady))
            if not fit.flow.path.volatility and share_explained(fit) > priors.NEARLY_ALL:
                return self._select_directions(fit)
        if few_columns:
            walk = np.interp(self.knots, self.change.times, self.change.trajectory())
            path = Path("wanders", knots=self.knots, walk=walk / (np.ptp(walk) or 1))
            unsteady = self._coarse_to_fine(path, free_path=True)
            if share_explained(unsteady) > priors.EXPLAINED:
                fits.append(self._select_path(unsteady, steady))
        if not fits or share_explained(best := best_fit(*fits)) < priors.PROMISING:
            return None
        return self._select_directions(best)

    def warm_start(self, start: Fit) -> Fit | None:
        """Continue from another objective's fit, or from its rigid part.

        Many flows rotate a linear boundary alike, and a dense generator would drift among them. So
        the sparse fit comes first, and stays unless the dense one leads to more evidence.
        """
        path = start.flow.path
        path = replace(path, knots=self.knots, walk=np.interp(self.knots, path.knots, path.walk))
        flows = [replace(start.flow, path=path)]
        if not path.steady:
            speed = np.polyfit(self.t, path(self.t), 1)[0]
            flows.append(Flow(speed * start.flow.generator, self.steady_path))
        subspaces = [start.directions]
        if is_strain(start.directions).any():
            subspaces.append(self.elementary[~is_strain(self.elementary)])
        fits = [best_fit(*(self.optimise(flow, basis) for basis in subspaces)) for flow in flows]
        sparse = best_fit(*fits)
        dense = self.optimise(sparse.flow, self.entries, sparse.objective)
        selected = [fit for fit in map(self._select_directions, (sparse, dense)) if fit]
        if not selected:
            return None
        best = best_fit(*selected)
        was_steady = best.flow.path.steady
        fit = self._select_path(best, best if was_steady else fits[-1])
        return best if was_steady and fit.flow.path.steady else self._select_directions(fit)

    def refine(self, fit: Fit) -> Fit | None:
        """Continue from a fit to fewer rows. More rows may show more parts of the motion."""
        if len(self.t) < 1.5 * len(fit.objective.u):
            return fit
        refit = self.optimise(fit.flow, fit.directions)
        return self._select_directions(replace(refit, path_cost=fit.path_cost))

    def _coarse_to_fine(self, path: Path, free_path: bool) -> Fit:
        """Within a short block the motion is small, so it can be found from a zero generator."""
        flow, blocks = Flow(np.zeros_like(self.entries[0]), path), self.blocks
        while blocks > 1:
            fit = self.optimise(flow, self.entries, free_path=free_path, blocks=blocks, steps=3)
            flow, blocks = fit.flow, blocks // 2
        return self.optimise(flow, self.entries, free_path=free_path, steps=5)

    def _select_path(self, start: Fit, steady: Fit) -> Fit:
        """Fit a free path, and return its best shape if that beats constant speed."""
        free = self.optimise(start.flow, start.directions, start.objective, free_path=True, steps=6)
        walk, dispersion = slice(len(start.directions), None), free.objective.dispersion
        derivatives = free.gradient[walk] / dispersion, free.hessian[walk, walk] / dispersion
        path, scale, cost = select_path(self.t, free.flow.path, *derivatives)
        if path.steady and start is steady:
            return steady
        flow = Flow(scale * free.flow.generator, path)
        fit = self.optimise(flow, free.directions, free.objective)
        if start is steady:  # The comparison is fair only if both objectives have converged as far.
            steady = self.optimise(steady.flow, steady.directions, fit.objective, steps=4)
        return best_fit(steady, replace(fit, path_cost=cost))

    def _select_directions(self, best: Fit) -> Fit | None:
        """Keep only the elementary motions that gain more than their penalty."""
        if best.flow.path.shape == "wanders":
            return None
        size, dispersion = len(self.entries), best.objective.dispersion
        for _ in range(3):
            # The loss is taken as quadratic in all the entries, with the path profiled out.
            dense = self.optimise(best.flow, self.entries, best.objective, steps=0)
            current, hessian = dense.flow.generator.ravel(), dense.hessian + dense.precision
            gradient = dense.gradient + dense.precision[:, :size] @ current
            optimum = current - np.linalg.solve(hessian, gradient)[:size]
            path_first = np.roll(hessian, -size, axis=(0, 1))
            whitening = np.linalg.cholesky(path_first / dispersion)[-size:, -size:].T
            design = whitening @ self.elementary.reshape(-1, size).T
            costs = penalties(self.elementary, best.flow.generator)
            chosen, coefficients = stepwise(design, whitening @ optimum, costs)
            if np.array_equal(directions := self.elementary[chosen], best.directions):
                break
            flow = replace(best.flow, generator=np.tensordot(coefficients, directions, 1))
            sparse = self.optimise(flow, directions, best.objective)
            sparse.path_cost = best.path_cost
            if best_fit(best, sparse) is best:
                break
            best = sparse
        return best if len(best.directions) else None
