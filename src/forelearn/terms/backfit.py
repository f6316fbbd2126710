"""Fitting the shapes and the slow terms to one target, each given the other."""

import numpy as np

from forelearn.rows import Array
from forelearn.terms.cells import Cells
from forelearn.terms.levels import Levels
from forelearn.terms.links import Bent, Link, Odds
from forelearn.terms.motions import Motion
from forelearn.terms.ridge import Ridge
from forelearn.terms.shapes import Shape
from forelearn.terms.timeline import Points

TELLING_ROWS = 35
"""Real noise is neither normal nor independent, so the bend is judged as if on this many rows."""
LEAST_NOISE = 1e-7
"""As a share of the variance. Less would drown in rounding errors."""
MOST_ALIKE = 0.98
WILD = 5.0
SURPRISE = 3.0
"""A label's longest step in log odds, in about those of the rarer label from the base rate."""
NOTICEABLE_SKEW = 0.2
FEWEST_EVENTS = 4
MOST_NEWTON_STEPS, CONVERGED = 6, 0.05


def correlation_factor(left: Array) -> float:
    """Return how many rows are worth one independent row, given their errors in order."""
    alike = float(np.vdot(left[1:], left[:-1])) / (float(np.vdot(left, left)) + 1e-300)
    alike = min(max(alike, 0), MOST_ALIKE)
    return (1 + alike) / (1 - alike)


class Backfit:
    """`fast`, `slow` and `given` are the sums on the rows of the shapes, slow terms and others."""

    def __init__(
        self,
        points: Points,
        y: Array,
        weight: Array,
        link: Link,
        edges: Array,
        motions: list[Motion],
        shapes: list[Shape],
    ) -> None:
        self.y, self.weight, self.link, self.odds = y, weight, link, isinstance(link, Odds)
        self.cells = Cells(points, edges)
        self.levels = Levels(points.timeline, motions, self.cells, self.odds)
        self.ridge = Ridge(shapes, points)
        self.fast, self.slow = np.zeros(len(points)), np.zeros(len(points))
        self.given = np.zeros(len(points))
        # Labels show a level only over several events, so a shock must be long enough for that.
        events = len(y) * y.var() / np.prod(self.cells.shape) + 1e-9
        self.shortest = max(FEWEST_EVENTS / events, 1) if self.odds else 1
        self.by_series = np.argsort(points.series, kind="stable")

    @property
    def total(self) -> Array:
        return self.fast + self.slow + self.given

    @property
    def sharp(self) -> bool:
        """Whether trees have been added to log odds, which can bring them near certainty."""
        return self.odds and bool(self.given.any())

    def fit(self, bends: Array | None = None) -> None:
        """Fit from the start, and choose among the `bends` if there are any."""
        if isinstance(self.link, Bent):
            self._fit_values(self.link, bends)
        else:
            self._fit_labels()

    def working(self) -> tuple[Array, Array]:
        """Return the target on the terms' scale, to first order, and its weights."""
        residual, newton = self.link.linearised(self.y, self.total)
        if not self.odds:
            most = max(WILD * residual.std(), np.quantile(np.abs(residual), 0.998))
            residual = residual.clip(-most, most)
        elif self.sharp:
            # Near certainty the likelihood is so flat that a wrong label's step would overshoot.
            excess = np.maximum(np.abs(residual) * self.y.var() / SURPRISE, 1)
            residual, newton = residual / excess, newton * excess
        return self.total + residual, self.weight * newton

    def update(self, z: Array, weight: Array, shocks: bool = True, shapes: bool = True) -> None:
        """Learn the slow terms' variances, then the shapes', and then the values of both."""
        ridge, levels, z = self.ridge, self.levels, z - self.given
        averaging, total = self.cells.averaging(weight)

        def left() -> Array:
            return (averaging @ (z - self.fast)).reshape(total.shape)

        scale = 1.0 if self.odds else max(float(z.var()), 1e-20)
        if shapes:
            ridge.revive(scale)
        shortest = self.shortest if shocks else np.inf
        levels.learn_own(left(), total, shortest, LEAST_NOISE * scale, self.sharp)
        gram, common = self._gram((z - z.mean())[:, None], weight)
        # The common path is judged with the weights that it alone could settle left open.
        weights, root = ridge.given(gram[:-1, :-1], gram[:-1, -1])
        unsure = common[:, :-1] @ root.T
        levels.learn_shared(common[:, -1] - common[:, :-1] @ weights, unsure @ unsure.T)
        if shapes:
            gram += common.T @ levels.common.precision @ common
            ridge.solve(gram[:-1, :-1], gram[:-1, -1])
            self.fast = ridge.columns @ ridge.weights
        levels.settle(left())
        self.slow_terms, fitted = levels.freeze()
        self.slow = fitted.ravel()[self.cells.of_row]

    def _fit_values(self, link: Bent, bends: Array | None) -> None:
        z, weight = link.transform(self.y), self.weight
        if len(self.ridge.weights):
            self.update(z, weight, shocks=False)
        self.update(z, weight)
        if bends is not None and bends.any():
            self.link = link = Bent(self._choose_bend(z, bends))
            z = link.transform(self.y)
        self.update(z, weight)
        self.ridge.prune()
        # So far the terms follow the transformed target's mean, which is not the target's mean.
        if link.bend * np.std(z - self.total) > NOTICEABLE_SKEW:
            self.slow += link.shortfall(self.y, self.total, weight)
            self.update(*self.working())

    def _fit_labels(self) -> None:
        share = (self.weight @ self.y + 0.5) / (self.weight.sum() + 1)
        self.slow += np.log(share / (1 - share)) - np.mean(self.given)
        point = self.total
        for step in range(MOST_NEWTON_STEPS):
            residual, newton = self.link.linearised(self.y, point)
            self.update(point + residual, self.weight * newton, shocks=step > 0)
            moved = np.abs(self.link.mean(self.total) - self.link.mean(point)).mean()
            if step and moved < CONVERGED * min(share, 1 - share):
                break
            if step >= 2:
                self.ridge.prune()
            # For a rare class a full step lands far beyond the answer.
            point = point + (self.total - point).clip(-1.5 - step / 2, 1.5 + step / 2)

    def _gram(self, targets: Array, weight: Array) -> tuple[Array, Array]:
        """Return the columns' and targets' products apart from their common path, and that path.

        As in generalised least squares, the products are in units of the noise.
        """
        columns, (averaging, total) = self.ridge.columns, self.cells.averaging(weight)
        means = np.hstack([(averaging @ columns).toarray(), averaging @ targets])
        common, apart = self.levels.split(means.reshape(*total.shape, -1))
        if means.shape[1] == 1:  # There is no weight to learn, and no bend to choose.
            return np.zeros((1, 1)), common
        gram = self.levels.own_gram(apart)
        if freedom := len(weight) - int(np.count_nonzero(total)):
            across = columns.T @ (weight[:, None] * targets)
            within = np.block(
                [[self.ridge.products(weight), across], [across.T, targets.T * weight @ targets]]
            )
            within[np.diag_indices_from(within)] *= 1 + 1e-10
            within -= means.T * total.ravel() @ means
            width, least = columns.shape[1], self.levels.least
            fast = self.fast
            if not fast.any():  # A first guess, so that the shapes do not count as noise.
                rough = within / (1.0 if self.odds else max(within[width, width] / freedom, least))
                fast = columns @ self.ridge.given(rough[:width, :width], rough[:width, width])[0]
            left = targets[:, 0] - fast
            left = np.sqrt(weight) * (left - (averaging @ left)[self.cells.of_row])
            gram += within / self._noise(left[self.by_series], freedom, least)
        return gram, common

    def _noise(self, left: Array, freedom: int, least: float) -> float:
        """Return a row's noise variance within its cell, raised if neighbours err alike."""
        freedom_left = freedom * max(1 - self.ridge.freedom / len(left), 0.1)
        variance = 1.0 if self.odds else max(left @ left / freedom_left, least)
        return float(variance * correlation_factor(left))

    def _choose_bend(self, z: Array, bends: Array) -> float:
        """Average the bends by how well each explains the past, as Box and Cox would judge it."""
        targets = np.column_stack([z, *(Bent(bend).transform(self.y) for bend in bends)])
        gram, common = self._gram(targets - targets.mean(axis=0), self.weight)
        gram += common.T @ self.levels.common.precision @ common
        width = len(self.ridge.weights)
        left = np.diag(gram)[width + 1 :]
        if width:
            left = left - self.ridge.explained(gram[:width, width + 1 :])
        stretch = np.array([np.log(Bent(bend).slope(self.y)).mean() for bend in bends])
        fit = min(len(z), TELLING_ROWS) * (-np.log(np.maximum(left, 1e-9)) / 2 - stretch)
        odds = np.exp(fit - fit.max())
        return float(bends @ odds / odds.sum())
