"""The one solver: Laplace's approximation and empirical Bayes, for any likelihood.

Each sweep solves the blocks in turn, exactly. A block sees the others through their leave-one-out
means and variances, as in expectation propagation.
"""

import numpy as np

from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.components.base import SERIES, SHORT_TERM, Block, Proposal
from forelearn.terms.components.kernels import RandomWalk
from forelearn.terms.likelihoods import Likelihood
from forelearn.terms.posterior import Posterior
from forelearn.terms.regression import Design, Regression
from forelearn.terms.timeline import Points
from forelearn.terms.variances import Variances, group_factors

Blocks = dict[int | None, list[Proposal]]


class BlockFit:
    """A block's variances, and what its last regressions said. Rows are in the points' order."""

    def __init__(
        self, by: int | None, proposals: list[Proposal], points: Points, outputs: int, noises: int
    ) -> None:
        self.design = d = Design(Block(by, [each for each, _ in proposals]), points)
        centre = priors.CENTRE if noises else priors.LOGIT_CENTRE
        each = [prior for _, prior in proposals] + [priors.NOISE] * noises
        logs = np.array([prior.mean * (priors.START if prior.mean < 0 else 1) for prior in each]) + centre.mean
        self.variances = Variances(each, centre, logs)
        self.factors = np.zeros((len(d.codes), len(proposals)))
        """The log of each group's factor on each variance."""
        self.shifts = np.zeros((outputs, len(points)))
        shape = (4, outputs, len(points))
        self.mean, self.variance, self.lasting, self.filtered = np.zeros(shape).transpose(0, 2, 1)
        """Leaving each row out: the block's mean and variance, its mean without the short term,
        and its mean from the earlier rows alone."""
        self.lasting_variance = np.zeros(len(points))
        self.idle: Array | None = None
        """The components to drop before the next solve."""
        self.kept: dict[int, tuple[Array, Array, Array]] = {}
        self.knots = d.knots(max(priors.MOST_KNOTS // len(d.codes) // outputs, 1))

    def solve(self, z: Array, noise: Array, output: int) -> Regression:
        d = self.design
        self.used = self.variances.logs[: self.factors.shape[1]] + self.factors
        self.last = r = Regression(
            d, z[d.order], noise[d.order], np.exp(self.used), self.shifts[output]
        )
        short = np.array([each.name == SHORT_TERM for each in d.block.components])
        variance = np.maximum(1 / r.precision - r.noise, 0)
        freedom = r.statistics[1].sum(axis=0)
        lasting = variance * (freedom @ ~short) / freedom.sum()
        mean = r.z - r.noise * r.alpha
        self.mean[d.order, output] = mean - variance * r.alpha
        self.variance[d.order, output] = variance
        self.lasting[d.order, output] = mean - r.moving_effects @ short - lasting * r.alpha
        self.lasting_variance[d.order] = lasting
        self.filtered[d.order, output] = r.z - r.innovations * np.sqrt(r.F)
        self.kept[output] = r.states[self.knots], r.covariance, r.coefficients
        return r

    def find_shifts(self, r: Regression, output: int) -> bool:
        """Give a step of the level its own variance where the rows call for it, and say if any
        step came or went (de Jong and Penzer, 1998)."""
        d, shifts = self.design, self.shifts[output]
        if not isinstance(d.block.components[0].kernel, RandomWalk):
            return False
        score, known = r.shock_score[:, 0], np.maximum(r.shock_precision[:, 0], 1e-9)
        evidence = score**2 / known / np.maximum(1 - shifts * known, 1e-9) * (d.step >= 0)
        evidence[d.starts] = 0
        # A step must explain the rows better than an outlier or a shock that fades.
        short = np.array([each.name == SHORT_TERM for each in d.block.components])[d.state_owners]
        passing = r.shock_score[:, short] ** 2 / np.maximum(r.shock_precision[:, short], 1e-9)
        outlier = r.alpha**2 / r.precision
        rival = np.maximum(np.maximum(outlier, np.roll(outlier, 1)), passing.max(axis=1, initial=0))
        clear = evidence > 2 * np.log(len(shifts)) + priors.SHIFT
        best = evidence == np.maximum.reduceat(evidence * (shifts == 0), d.starts)[d.group]
        best &= evidence > 2 + 1.1 * rival
        chosen = clear & (best | (shifts > 0))
        self.shifts[output], changed = chosen * (score / known) ** 2, chosen != (shifts > 0)
        return bool(changed.any())

    def keep(self, kept: Array) -> None:
        self.design.keep(kept)
        self.factors = self.factors[:, kept]
        self.variances.keep(np.r_[kept, [True] * (len(self.variances.logs) - len(kept))] > 0)

    def posterior(self) -> Posterior:
        d, last = self.design, self.last
        states, covariance, coefficients = zip(*map(self.kept.get, sorted(self.kept)), strict=True)
        variances = np.exp(np.vstack([self.used, self.used.mean(axis=0)]))
        return Posterior(
            d.block,
            d.codes,
            d.group[self.knots],
            d.t[self.knots],
            np.stack(states, axis=-1),
            np.array(covariance),
            variances[:, d.state_owners],
            np.column_stack(coefficients),
            last.root if len(self.kept) == 1 else last.root[:0],
            last.on_columns,
        )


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
        self.offset, self.f = offset + np.zeros(y.shape), likelihood.start(y)
        sizes = y.shape[1], likelihood.dispersions
        self.blocks = [BlockFit(by, each, points, *sizes) for by, each in blocks.items()]
        self.noise = np.full(likelihood.dispersions, priors.CENTRE.mean + priors.NOISE.mean)
        self.noise_factors = np.zeros((points.series.max() + 1, likelihood.dispersions))
        """The logs of the dispersions, and of each series' factors on them."""
        self.outlying = np.zeros(len(y))
        self.iterations, self.converged = 0, False
        for block in self.blocks:
            if block.design.block.by == SERIES and likelihood.dispersions:
                # Else the shared level would first take series that come and go for a change.
                first = self.f[:, 0] - self.offset[:, 0]
                block.mean[:, 0] = first - points.less_series_means(first) - first.mean()

    def fit(self, iterations: int | None = None, prune: bool = True) -> None:
        """Go on until the variances and f settle, or for so many more iterations."""
        common = np.argsort(-self.y.sum(axis=0), kind="stable")
        tolerance = priors.TOLERANCE * (1 + len(self.y) / 1000)
        for _ in range(iterations or priors.MOST_ITERATIONS):
            self.iterations += 1
            settled = self.iterations > priors.WARM_UP
            change = sum(
                self.update(block, common[: priors.MOST_OUTPUTS], True, settled and prune)
                for block in self.blocks
            )
            if settled and change < tolerance:
                self.converged = True
                break
        if len(common) > priors.MOST_OUTPUTS and not iterations:
            for _ in range(priors.MOST_ITERATIONS):
                change = sum(self.update(block, common, False, False) for block in self.blocks)
                if change < tolerance * len(common):
                    return
            self.converged = False

    def dispersions(self) -> Array:
        """Return each row's factors on the terms of the likelihood's variance."""
        logs = np.insert(self.noise + self.noise_factors, 0, 0, axis=1)
        return np.exp(logs)[self.points.series] / self.weight[:, None]

    def update(self, block: BlockFit, outputs: Array, learn: bool, prune: bool) -> float:
        """Solve one block and improve its variances. Return the change, in nats."""
        if block.idle is not None:
            block.keep(~block.idle)
            block.idle = None
        d, others = block.design, [each for each in self.blocks if each is not block]
        settled = self.iterations > priors.WARM_UP
        statistics, information, change = 0.0, 0.0, 0.0
        for output in outputs:
            residual, terms = self.likelihood.working(self.y, self.f, output)
            terms = terms * self.dispersions()
            noise = terms.sum(axis=1) + self.outlying
            z = self.f[:, output] + residual
            r = block.solve(
                z - sum((each.mean[:, output] for each in others), self.offset[:, output]),
                sum((each.variance[:, output] for each in others), noise),
                output,
            )
            if not self.likelihood.linear:
                step = residual - noise * r.alpha[d.inverse]
                step = step.clip(-priors.LONGEST_STEP, priors.LONGEST_STEP)
                self.f[:, output] += step
                change += np.sum(step**2 / noise) / 2 / priors.STEP_TOLERANCE
            if not learn:
                continue
            terms = terms[d.order, 1:]
            of_noise = [d.by_group(terms * each[:, None]) for each in (r.alpha**2, r.precision)]
            statistics = statistics + np.concatenate([r.statistics, of_noise], axis=2)
            information = information + r.average_information(terms)
            if settled and block.find_shifts(r, output):
                change += np.inf if self.iterations < priors.MOST_ITERATIONS / 2 else 0
            if settled and self.likelihood.linear and block is self.blocks[-1]:
                self.outlying = self._outlying(r)
        return change + self._learn(block, statistics, information, prune) if learn else change

    def _learn(self, block: BlockFit, statistics: Array, information: Array, prune: bool) -> float:
        count, variances = block.factors.shape[1], block.variances
        penalty, freedom = statistics = statistics.clip(min=1e-12)
        variances.logs[count:] = self.noise
        gain = variances.step(penalty.sum(axis=0), freedom.sum(axis=0), information)
        self.noise = variances.logs[count:].copy()
        if block.design.block.by == SERIES and self.iterations > 1:
            factors = group_factors(np.hstack([block.factors, self.noise_factors]), *statistics)
            block.factors, self.noise_factors = factors[:, :count], factors[:, count:]
        if prune and gain < priors.NEAR * (1 + len(self.y) / 1000) and len(self.y) > priors.FEWEST_ROWS_TO_PRUNE:
            penalty, freedom = statistics.sum(axis=1)[:, :count]
            idle = (penalty < freedom) & (freedom < priors.IDLE)
            idle &= np.array([prior.optional for prior in variances.priors[:count]])
            block.idle = idle if idle.any() else None
        return gain

    def _outlying(self, r: Regression) -> Array:
        """Return the extra variances that keep each row within a few standard deviations."""
        residual, variance = (r.alpha / r.precision)[r.design.inverse], 1 / r.precision
        usual = np.maximum(variance[r.design.inverse] - self.outlying, 0)
        return np.maximum((residual / priors.OUTLIER) ** 2 - usual, 0)

    @property
    def lasting(self) -> Array:
        """f without its short-term components, each row's from the other rows alone."""
        return sum((block.lasting for block in self.blocks), self.offset)

    def warm_start(self, other: "Solver") -> None:
        """Take another fit's variances for the components that this one shares with it."""
        self.noise, self.iterations = other.noise, priors.WARM_UP - 1
        for block, source in zip(self.blocks, other.blocks, strict=True):
            moving = np.unique(source.design.state_owners)
            block.variances.logs[: len(moving)] = source.variances.logs[moving]
            if self.points is other.points:
                block.factors, block.shifts = source.factors[:, moving], source.shifts
                block.mean, block.variance = source.mean.copy(), source.variance.copy()
                self.noise_factors, self.f = other.noise_factors, other.f.copy()
