"""One block while it is being fitted: its variances, and its messages to the other blocks."""

from typing import NamedTuple

import numpy as np

from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.components.base import SHORT_TERM, Block, Component, Prior, Proposal
from forelearn.terms.components.kernels import RandomWalk
from forelearn.terms.posterior import KNOTS, Posterior
from forelearn.terms.regression import Design, Regression
from forelearn.terms.timeline import Points
from forelearn.terms.variances import Variances


class Solution(NamedTuple):
    """What is kept of one output's regression."""

    states: Array
    covariance: Array
    coefficients: Array
    root: Array
    on_columns: Array


class BlockFit:
    """A block's variances, and its last regressions' results. Rows are in the points' order."""

    def __init__(
        self, by: int | None, proposals: list[Proposal], points: Points, outputs: int, noises: int
    ) -> None:
        self.design = d = Design(Block(by, [each for each, _ in proposals]), points)
        centre = priors.CENTRE if noises == 1 else priors.LINK_CENTRE
        each = [prior for _, prior in proposals] + list(priors.NOISE[:noises])
        logs = (
            np.array([_initial_log_variance(*pair) for pair in proposals] + [0.0] * noises)
            + centre.mean
        )
        self.first, self.variances = logs.copy(), Variances(each, centre, logs)
        self.factors = np.zeros((len(d.codes), len(proposals)))
        """The log of each group's factor on each variance."""
        first = proposals[0][0]
        steps = first.name == "level" and isinstance(first.kernel, RandomWalk)
        self.shifts = np.zeros((outputs, len(points), 2 * steps))
        shape = (4, outputs, len(points))
        self.mean, self.variance, self.lasting, self.filtered = np.zeros(shape).transpose(0, 2, 1)
        """Leave-one-out: the block's mean and variance, its mean without the short term,
        and its mean from the earlier rows alone."""
        self.lasting_variance = np.zeros(len(points))
        self.edf, self.noises = 0.0, noises
        self.idle: Array = np.zeros(1, bool)
        self.statistics: Array = np.zeros(1)
        self.information: Array = np.zeros(1)
        self.kept: dict[int, Solution] = {}
        self.knots = d.knots(max(KNOTS // len(d.codes) // outputs, 1))

    def solve(self, z: Array, noise: Array, output: int) -> Regression:
        d = self.design
        self.used = self.variances.logs[: self.factors.shape[1]] + self.factors
        vars(self).pop("last", None)  # Holding two would set the fit's peak memory.
        self.last = fit = Regression(
            d, z[d.order], noise[d.order], np.exp(self.used), self.shifts[output]
        )
        short = d.named(SHORT_TERM)
        variance = np.maximum(1 / fit.precision - fit.noise, 0)
        edf = fit.statistics[1].sum(axis=0)
        lasting = variance * (edf @ ~short) / edf.sum()
        mean = fit.z - fit.noise * fit.alpha
        self.mean[d.order, output] = mean - variance * fit.alpha
        self.variance[d.order, output] = variance
        self.lasting[d.order, output] = (
            mean - fit.state_effects @ short[d.with_states] - lasting * fit.alpha
        )
        self.lasting_variance[d.order] = lasting
        # Unrounded, the zero at an id's first row would hold traces of that row's target.
        self.filtered[d.order, output] = (fit.z - fit.innovations * np.sqrt(fit.F)).round(9)
        self.kept[output] = Solution(
            fit.states[self.knots], fit.covariance, fit.coefficients, fit.root, fit.on_columns
        )
        return fit

    def count(self, fit: Regression, noise_terms: Array) -> None:
        """Add one output's share to the sweep's statistics."""
        terms = noise_terms[self.design.order]
        of_noise = [
            fit.design.by_group(terms * each[:, None]) for each in (fit.alpha**2, fit.precision)
        ]
        self.statistics = self.statistics + np.concatenate([fit.statistics, of_noise], axis=2)
        self.information = self.information + fit.average_information(terms)

    def mark_for_pruning(self) -> bool:
        """Mark the components that add too little to the evidence, and say if any do."""
        # The trends are tested jointly, since an average of them forecasts more safely.
        trends = np.append(self.design.named("trend"), np.zeros(self.noises, bool))
        together = np.eye(len(trends), dtype=bool) | np.outer(trends, trends)
        penalty, edf = self.statistics.sum(axis=1).clip(min=1e-12) @ together
        information = np.diag(together @ self.information @ together)
        # The log Bayes factor, were all of a component's coefficients equally well determined.
        determined = (2 * information / penalty).clip(1e-6, 1 - 1e-9)
        gain = (penalty / (1 - determined) + edf * np.log1p(-determined) / determined) / 2
        self.idle = gain < self.variances.costs
        # Two components may each seem idle because of the other, so large ones go one at a time.
        large = np.flatnonzero(self.idle & (determined > 0.3) & ~trends)
        self.idle[large[np.argsort(gain[large])[1:]]] = False
        return bool(self.idle.any())

    def drop(self, components: Array) -> None:
        self.idle = np.append(
            components, np.zeros(len(self.variances.logs) - len(components), bool)
        )

    def begin(self) -> None:
        """Drop the idle components, and start a sweep's statistics."""
        if self.idle.any():
            kept = ~self.idle[: self.factors.shape[1]]
            self.design.keep(kept)
            self.variances.keep(~self.idle)
            self.factors = self.factors[:, kept]
        self.idle, self.statistics, self.information = np.zeros(1, bool), np.zeros(1), np.zeros(1)

    def posterior(self) -> Posterior:
        d, each = self.design, [self.kept[output] for output in sorted(self.kept)]
        commonest = next(iter(self.kept.values()))
        variances = np.exp(np.vstack([self.used, self.used.mean(axis=0)]))
        return Posterior(
            d.block,
            d.codes,
            d.group[self.knots],
            d.t[self.knots],
            np.stack([one.states for one in each], axis=-1),
            np.array([one.covariance for one in each]),
            variances[:, d.state_owners],
            np.column_stack([one.coefficients for one in each]),
            commonest.root,
            commonest.on_columns,
        )


def _initial_log_variance(component: Component, prior: Prior) -> float:
    """Of two confounded components, the one that starts larger tends to keep the signal."""
    if component.name == "trend":  # A line should start above the damped trends,
        return prior.mean + (-2 if component.kernel else 2)
    if component.name == "level":  # and the random walk above the AR(1) level.
        return prior.mean - (prior.mean < 0)
    return prior.mean if prior.cost > 2 else max(prior.mean, 0.3 * prior.mean)


def solve_jointly(others: list[BlockFit], finest: BlockFit, output: int, tolerance: float) -> float:
    """Move the blocks' means towards their joint posterior, and return the nats gained.

    Where two blocks can explain the same thing, solving them in turn would take hundreds of sweeps.
    These are conjugate gradients with the finest block integrated out, and the others' own
    regressions as the preconditioner. Each direction is a change of a mean, K a, and of its a.
    """
    fits, last = [block.last for block in others], finest.last
    noise = np.array([fit.noise[fit.design.inverse] for fit in fits])
    gradient = last.alpha[last.design.inverse] - [fit.alpha[fit.design.inverse] for fit in fits]
    direction, moved = np.zeros((2, 2, *gradient.shape))
    absorbed, gain, previous = np.zeros(noise.shape[1]), 0.0, np.inf
    for _ in range(12):
        duals = np.array(
            [fit.inverse(each) for fit, each in zip(fits, noise * gradient, strict=True)]
        )
        means = noise * (gradient - duals)
        if (norm := np.vdot(gradient, means)) < 1e-9:
            break
        direction, previous = np.array([means, duals]) + norm / previous * direction, norm
        finest_dual = last.inverse(direction[0].sum(axis=0))
        product = finest_dual + direction[1]
        if (curvature := np.vdot(direction[0], product)) < 1e-6 * norm:  # Rounding has taken over.
            break
        step = norm / curvature
        moved, absorbed = moved + step * direction, absorbed + step * finest_dual
        gradient, gain = gradient - step * product, gain + step * norm / 2
        if step * norm < max(tolerance / 20, gain / 20):
            break
    for block, mean in zip(others, moved[0], strict=True):
        block.mean[:, output] += mean
    finest.mean[:, output] += absorbed / last.precision[last.design.inverse] - moved[0].sum(axis=0)
    return gain
