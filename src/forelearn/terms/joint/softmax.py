"""Multinomial regression on the shapes' columns, with a prior that the classes share.

A block's weights are a sum of parts: one in which each class moves by itself, and one for each
*direction* in which classes move together, as ordered ones do. Each part has a variance for each
block. All classes are taken to spread their information over the rows alike, so one product of the
columns serves them all, both to learn the variances and to precondition the exact fit.
"""

from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import minimize

from forelearn.glm import softmax
from forelearn.rows import Array
from forelearn.terms.backfit import correlation_factor
from forelearn.terms.ridge import THRIFT, VANISHED, Ridge, block_evidence, posterior_root
from forelearn.terms.shapes import Shape
from forelearn.terms.timeline import Points

MOST_DIRECTIONS = 8
CLEAR = 1.2
"""How many times as strong as the strongest in noise a direction must be."""
ALIKE = 4.0
"""Classes whose shares are within this factor use one factorisation."""
ROUNDS, UPDATES, MOST_STEPS = 3, 3, 20
FIRST_GUESS, REVIVED = 0.05, 1e-3
CONVERGED = 4e-5
"""The share of the cost that a step must remove."""


def log_losses(chances: Array, y: Array) -> Array:
    return -np.log(chances[np.arange(len(y)), y].astype(float) + 1e-30)


def errors(chances: Array, y: Array, weight: Array) -> Array:
    """Return each row's label, as indicators, less its chances, times its weight."""
    left = chances * -weight[:, None].astype(chances.dtype)
    left[np.arange(len(y)), y] += weight
    return left


@dataclass
class Part:
    axes: Array
    """Each row is a way in which the classes' log odds can move."""
    variances: Array
    """By block. Parts may share it."""
    weights: Array
    """Shaped (columns, axes)."""
    peak: Array = field(init=False)
    """The weights at the peak of the likelihood's quadratic about `weights`."""
    live: Array = field(init=False)
    """The columns whose blocks have not vanished, which the `root` of the covariance covers."""
    root: Array = field(init=False)


class Softmax:
    def __init__(
        self, shapes: list[Shape], points: Points, y: Array, weight: Array, classes: int
    ) -> None:
        self.ridge, self.y, self.weight = Ridge(shapes, points), y, weight
        self.block, self.by_series = self.ridge.block, np.argsort(points.series, kind="stable")
        self.centre = self.ridge.columns.T @ weight / weight.sum()
        self.gram = self.ridge.products(weight) / weight.sum() - np.outer(self.centre, self.centre)
        self.columns = self.ridge.columns.astype(np.float32).toarray()
        self.columns -= self.centre.astype(np.float32)
        self.shares = (np.bincount(y, weight, classes) + 0.5) / (weight.sum() + 0.5 * classes)
        self.intercept = np.log(self.shares)
        self.given: Array | float = 0.0
        """What other terms add to the log odds."""
        self.parts: list[Part] = []
        self.first: list[Part] = []
        self.trust = self.first_trust = 1.0
        """What a row counts for, which is less if neighbours err alike."""

    @property
    def weights(self) -> Array:
        nothing = np.zeros((len(self.block), len(self.shares)))
        return sum((part.weights @ part.axes for part in self.parts), nothing)

    @property
    def odds(self) -> Array:
        odds = self.columns @ self.weights.astype(np.float32)
        odds += (self.intercept + self.given).astype(np.float32)
        return odds

    def fit(self) -> None:
        if not len(self.block):
            return
        classes = np.eye(len(self.shares))
        rarity = np.log(self.shares.max() / self.shares) // np.log(ALIKE)
        alone = self._parts([classes[rarity == each] for each in np.unique(rarity)])
        together = [self._parts([axis[None]]) for axis in self._directions(alone)]
        self.first, self.first_trust = deepcopy(alone), self.trust
        self.parts = [part for parts in (*together, alone) for part in parts]
        for done in range(ROUNDS):
            self._learn_variances([*together, alone], revive=done < 2)
            self._descend()

    def _parts(self, axes: list[Array]) -> list[Part]:
        variances = np.full(len(self.ridge.variances), FIRST_GUESS)
        return [Part(each, variances, np.zeros((len(self.block), len(each)))) for each in axes]

    def _linearise(self) -> Array:
        """Return the likelihood's slope in the weights, and keep its curvature in the classes."""
        chances = softmax(self.odds)
        left = errors(chances, self.y, self.weight)
        self.trust = 1 / correlation_factor(left[self.by_series])
        weighted = chances * (self.trust * self.weight[:, None]).astype(np.float32)
        self.information = np.diag(weighted.sum(axis=0, dtype=float)) - weighted.T @ chances
        return self.trust * (self.columns.T @ left).astype(float)

    def _directions(self, alone: list[Part]) -> Array:
        """Return the directions in which the columns move the classes clearly more than noise."""
        slope = self._linearise()
        self._learn_variances([alone], revive=True)
        spread = np.sqrt(np.maximum(alone[0].variances, REVIVED) * len(self.shares) / 4)[self.block]
        gram = self.gram * self.information.trace() / len(self.shares)
        root = posterior_root(gram, spread)
        freedom = np.sum(1 - np.sum(root**2, axis=0) / spread**2)
        seen = root @ slope / np.sqrt(self.shares * len(self.shares))
        _, sizes, axes = np.linalg.svd(seen, full_matrices=False)
        clear = sizes**2 > CLEAR * (np.sqrt(max(freedom, 0)) + np.sqrt(len(self.shares))) ** 2
        # A rare class shows little of its place along a direction.
        shown = sizes[clear, None] ** 2 * self.shares
        axes = axes[clear] / np.sqrt(self.shares) * shown / (shown + 1)
        return axes[:MOST_DIRECTIONS]

    def _learn_variances(self, groups: list[list[Part]], revive: bool) -> None:
        """Apply MacKay's rule to each group of parts, in the quadratic about the present fit."""
        slope, blocks = self._linearise(), len(self.ridge.variances)
        every = [part for parts in groups for part in parts]
        for part in every:
            part.peak = part.weights
        for update in range(UPDATES + 1):
            for parts in groups:
                variances, size, count = parts[0].variances, np.zeros(blocks), np.zeros(blocks)
                if revive and not update:
                    np.maximum(variances, REVIVED, out=variances)
                for part in parts:
                    settled = self._solve(part, slope)
                    size += np.bincount(self.block, np.sum(part.peak**2, axis=1), blocks)
                    count += np.bincount(self.block[part.live], settled, blocks) * len(part.axes)
                if update < UPDATES:
                    variances[:] = size / (count + THRIFT) * (count > VANISHED)
        # The weights stay, since for a rare class the peak lies far beyond the answer.
        for part in every:
            part.weights = part.weights * (part.variances[self.block, None] > 0)

    def _solve(self, part: Part, slope: Array) -> Array:
        """Find a part's peak, given the others', and return how settled each live weight is."""
        live = part.live = np.flatnonzero(part.variances[self.block])
        pull = part.axes @ self.information
        information = np.sum(pull * part.axes) / len(part.axes)
        variances = part.variances[self.block[live]]
        part.root = posterior_root(information * self.gram[np.ix_(live, live)], np.sqrt(variances))
        moments = slope[live] @ part.axes.T + information * (self.gram[live] @ part.peak)
        weights = np.zeros_like(part.weights)
        weights[live] = part.root.T @ (part.root @ moments)
        slope -= self.gram @ (weights - part.peak) @ pull
        part.peak = weights
        return 1 - np.sum(part.root**2, axis=0) / variances

    def _descend(self) -> None:
        """Find the likeliest weights under the variances, in units of their covariance."""
        starts = [part.weights[part.live] for part in self.parts]
        ends = np.cumsum([start.size for start in starts])
        intercept, unit = self.intercept, 1 / np.sqrt(np.diag(self.information) + 1)
        weight = self.trust * self.weight

        def move(steps: Array) -> None:
            *each, last = np.split(steps, ends)
            for part, start, step in zip(self.parts, starts, each, strict=True):
                part.weights[part.live] = start + part.root.T @ step.reshape(start.shape)
            self.intercept = intercept + unit * last

        def cost(steps: Array) -> tuple[float, Array]:
            move(steps)
            chances = softmax(self.odds)
            left = errors(chances, self.y, weight)
            slope, total, slopes = self.columns.T @ left, weight @ log_losses(chances, self.y), []
            for part in self.parts:
                own = part.weights[part.live]
                pull = own / part.variances[self.block[part.live], None]
                total += np.sum(own * pull) / 2
                slopes.append((part.root @ (pull - slope[part.live] @ part.axes.T)).ravel())
            return float(total), np.concatenate([*slopes, -unit * left.sum(axis=0, dtype=float)])

        options = {"maxiter": MOST_STEPS, "ftol": CONVERGED, "maxcor": 6}
        start = np.zeros(ends[-1] + len(unit))
        move(minimize(cost, start, jac=True, method="L-BFGS-B", options=options).x)

    def evidence(self, shape: Shape, rows_as_one: float, block: int | None = None) -> float:
        """Return the nats that a shape, or one block, adds to the likelihood.

        It is judged before the fit: directions were chosen to suit the past, and near certainty
        the likelihood is too flat to show how much a weight matters. `rows_as_one` is how many
        rows are worth an independent one.
        """
        noise = np.sqrt(max(self.first_trust * rows_as_one, 1))
        own, nats, blocks = self.ridge.owned(shape, block), 0.0, set()
        for part in self.first:
            live = part.live[own[part.live]]
            spread = np.sqrt(part.variances[self.block[live]])
            root = part.root[:, own[part.live]] / spread
            nats += block_evidence(root, part.peak[live] / spread[:, None] / noise)
            blocks |= set(self.block[live])
        return nats - len(blocks)

    def freeze(self) -> Array:
        """Hand the shapes their weights, and return the log odds where all columns are zero."""
        self.ridge.weights = self.weights.astype(np.float32)
        for part in self.parts:
            spread = part.axes**2 @ self.shares - (part.axes @ self.shares) ** 2
            self.ridge.variances += part.variances * spread.sum()
        self.ridge.freeze()
        return self.intercept - self.centre @ self.ridge.weights
