"""The one solver: Laplace's approximation and empirical Bayes, for any likelihood.

Each sweep solves the blocks in turn, exactly. A block sees the others through their leave-one-out
means and variances, as in expectation propagation.
"""

import numpy as np

from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.block_fit import BlockFit, solve_jointly
from forelearn.terms.components.base import SERIES, SHORT_TERM, Blocks
from forelearn.terms.likelihoods import Categorical, Likelihood
from forelearn.terms.regression import Regression
from forelearn.terms.shifts import find_shifts
from forelearn.terms.timeline import Points
from forelearn.terms.variances import group_factors


class Solver:
    def __init__(
        self,
        blocks: Blocks,
        points: Points,
        likelihood: Likelihood,
        y: Array,
        weight: Array,
        offset: Array | float = 0.0,
    ) -> None:
        """`y` is the likelihood's response, and `offset` a part of f that is given."""
        self.points, self.likelihood, self.y, self.weight = points, likelihood, y, weight
        self.offset = offset + np.zeros(y.shape)
        self.outputs = len(likelihood.directions)
        first = likelihood.start(y - points.less_series_means(y[:, 0])[:, None])
        self.g = (first - self.offset)[:, : self.outputs] * (1.0 if likelihood.dispersions else 0.0)
        """The blocks' sum at which the likelihood is linearised, with a column for each output."""
        self.intercepts = np.zeros(y.shape[1])
        """Each class's, which a low rank cannot express."""
        sizes = self.outputs, likelihood.dispersions
        self.blocks = [BlockFit(by, each, points, *sizes) for by, each in blocks.items()]
        self.noise = self._initial_noise()
        self.series, self.series_of_row = np.unique(points.series, return_inverse=True)
        self.noise_factors = np.zeros((len(self.series), likelihood.dispersions))
        """The logs of each series' factors on the dispersions, whose own logs are `noise`."""
        self.outlier_variance = np.zeros(len(y))
        self.rounding = rounding_variance(y[:, 0], self.series_of_row) if likelihood.linear else 0.0
        self.iterations, self.converged = 0, False
        self.tolerance = (priors.TOLERANCE[0] + priors.TOLERANCE[1] * len(y)) * self.outputs
        self.relaxation, self.last_change = 1.0, np.inf
        self.prune = len(y) > priors.MIN_ROWS_TO_PRUNE
        for block in self.blocks:
            if block.design.block.by == SERIES and likelihood.dispersions:
                # Else the shared level would mistake series' entries and exits for a change.
                block.mean[:, 0] = self.g[:, 0] - self.g[:, 0].mean()

    def _initial_noise(self) -> Array:
        """Return the log dispersions at which the noise is 40 % of the total variance."""
        residual, terms = self.likelihood.working_along(self.y, self.f, 0)
        first = np.sum(residual**2) / terms[:, 1:].sum(axis=0) * 0.4
        return np.log(first + 1e-3).clip(max=[each.high for each in priors.NOISE[: len(first)]])

    def fit(self, iterations: int | None = None) -> None:
        """Go on until the variances and f converge, or for so many more iterations."""
        self.converged = False
        for _ in range(iterations or priors.MAX_ITERATIONS):
            self.iterations += 1
            change = self.sweep()
            if self.warm and change < self.tolerance:
                self.converged = True
                break
            if self.warm and change > self.last_change:
                self.relaxation = max(0.7 * self.relaxation, 0.3)
            self.last_change = change
        else:
            last = self.finest.last
            self.converged = bool(np.mean((last.alpha / last.precision) ** 2) < priors.EXACT_FIT)

    @property
    def f(self) -> Array:
        return self.offset + self.intercepts + self.g @ self.likelihood.directions

    @property
    def warm(self) -> bool:
        return self.iterations > priors.WARM_UP

    @property
    def finest(self) -> BlockFit:
        """The block with the most degrees of freedom, with whose variances the noise is learned."""
        return max(reversed(self.blocks), key=lambda block: block.edf)

    def dispersions(self) -> Array:
        """Return each row's factors on the terms of the likelihood's variance."""
        factors = np.ones((len(self.series), 1 + len(self.noise)))
        factors[:, 1:] = np.exp(self.noise + self.noise_factors)
        return factors.take(self.series_of_row, axis=0) / self.weight[:, None]

    def sweep(self) -> float:
        """Solve each block, and then improve the variances. Return the change, in nats."""
        finest, dispersions, change = self.finest, self.dispersions(), 0.0
        others = [block for block in self.blocks if block is not finest]
        for block in self.blocks:
            block.begin()
        for output in range(self.outputs):
            residual, terms = self.likelihood.working_along(self.y, self.f, output)
            terms = terms * dispersions
            noise = np.einsum("ik->i", terms) + self.outlier_variance + self.rounding
            z = self.g[:, output] + residual
            for block in [*others, finest]:
                rest = [each for each in self.blocks if each is not block]
                fit = block.solve(
                    z - sum(each.mean[:, output] for each in rest),
                    noise + sum(each.variance[:, output] for each in rest),
                    output,
                )
                block.count(fit, terms[:, 1:])
                # No shifts are added in late sweeps, which ensures convergence.
                adding = 1 < self.iterations < priors.MAX_ITERATIONS / 3
                if block.shifts.size and (adding or block.shifts.any()):
                    change += find_shifts(fit, block.shifts[output], adding)
            if others:
                change += solve_jointly(others, finest, output, self.tolerance)
            if not self.likelihood.linear:
                step = residual - noise * fit.alpha[fit.design.inverse]
                step = step.clip(-1.5, 1.5)  # Newton overshoots where the link is steep.
                self.g[:, output] += self.relaxation * step
                change += np.sum(step**2 / noise) / 10
            elif self.warm:
                self.outlier_variance = self._outlier_variance(fit)
        if isinstance(self.likelihood, Categorical) and self.blocks[0].design.block.by is None:
            self.intercepts += self.likelihood.intercept_step(self.y, self.f, self.weight)
        change += sum(self._learn(block, block is finest) for block in self.blocks)
        if self.prune and self.warm and change < priors.PRUNE_FROM * self.tolerance:
            change += self.tolerance * sum(block.mark_for_pruning() for block in self.blocks)
        return change

    def _learn(self, block: BlockFit, with_noise: bool) -> float:
        count, variances = block.factors.shape[1], block.variances
        statistics = block.statistics.clip(min=1e-12)
        if by_series := block.design.block.by == SERIES:
            factors = np.hstack([block.factors, self.noise_factors])
            statistics[0] = np.where(
                factors < priors.MIN_LOG_FACTOR, statistics.max(0), statistics[0]
            )
        variances.logs[count:] = self.noise
        learned = (np.arange(len(variances.logs)) < count) | with_noise
        gain = variances.step(statistics.sum(axis=1), block.information, learned)
        block.edf = statistics[1, :, :count].sum()
        if by_series and self.iterations > 1:
            pooled = statistics @ variances.same_family
            factors = group_factors(factors, *pooled)
            variances.logs += (usual := np.median(factors, axis=0))
            block.factors, self.noise_factors = np.hsplit(factors - usual, [count])
        self.noise = variances.logs[count:].copy()
        return gain

    def _outlier_variance(self, fit: Regression) -> Array:
        """Return the extra variances that keep each row within a few standard deviations."""
        residual, variance = (fit.alpha / fit.precision)[fit.design.inverse], 1 / fit.precision
        usual = np.maximum(variance[fit.design.inverse] - self.outlier_variance, 0)
        return np.maximum((residual / priors.OUTLIER) ** 2 - usual, 0)

    @property
    def lasting(self) -> Array:
        """f without its short-term components, each row's from the other rows alone."""
        blocks = sum(block.lasting for block in self.blocks) @ self.likelihood.directions
        return self.offset + self.intercepts + blocks

    def standardised_residuals(self) -> Array:
        """Return each row's leave-one-out residual, in standard deviations."""
        last = self.finest.last
        return (last.alpha / np.sqrt(last.precision))[last.design.inverse]

    def short_term_variance(self) -> Array:
        """Return each row's prior variance of the short-term components."""
        total = np.zeros(len(self.y))
        for block in self.blocks:
            d = block.design
            variances = (np.exp(block.used) * d.named(SHORT_TERM))[:, d.state_owners]
            total[d.order] += np.einsum("is,is,is->i", d.Z, d.Z, variances[d.group])
        return total

    def states_only(
        self, blocks: list[BlockFit], points: Points, y: Array, weight: Array, offset: Array
    ) -> Solver:
        """Return a solver for these blocks' states, which starts from their variances."""
        moving = [block.design.with_states for block in blocks]
        proposals: Blocks = {
            block.design.block.by: [
                (block.design.block.components[k], block.variances.priors[k]) for k in places
            ]
            for block, places in zip(blocks, moving, strict=True)
        }
        new = Solver(proposals, points, self.likelihood, y, weight, offset)
        new.noise, new.iterations, new.prune = self.noise, priors.WARM_UP - 1, False
        for block, source, places in zip(new.blocks, blocks, moving, strict=True):
            block.variances.logs[: len(places)] = source.variances.logs[places]
            block.edf = source.edf
        return new


def rounding_variance(y: Array, series: Array) -> Array:
    """Return the variance of rounding (Sheppard's), for series that mostly repeat their last value.

    Without it their noise would sink to zero, and large components would cancel to fit each step.
    """
    order = np.argsort(series, kind="stable")
    steps = np.abs(np.diff(y[order])) * (np.diff(series[order]) == 0)
    moving, counts = series[order][1:][steps > 0], np.bincount(series)
    repeats = np.bincount(moving, minlength=len(counts)) < (counts - 1) / 2
    own = steps[steps > 0][repeats[moving]]
    return repeats[series] * (own.min() ** 2 / 12 if len(own) else 0.0)
