"""The exact posterior of one block, given Gaussian observations and the variances."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.blas import dtrmm, dtrsm

from forelearn.rows import Array
from forelearn.terms import kalman
from forelearn.terms.components.base import Block
from forelearn.terms.timeline import Points

MAX_DISTINCT_GAPS = 2000


class Design:
    """A block's design matrices, with the rows sorted by group and then by time."""

    def __init__(self, block: Block, points: Points) -> None:
        self.codes, group = np.unique(block.codes(points), return_inverse=True)
        self.order = np.argsort(group, kind="stable")
        self.inverse = np.argsort(self.order)
        points, self.group = points[self.order], group[self.order]
        self.t = points.t
        Z, self.state_owners = block.design(points, states=True)
        X, self.column_owners = block.design(points, states=False)
        self.Z, self.augmented = np.ascontiguousarray(Z), np.zeros((len(X), X.shape[1] + 1))
        """The states' loadings; and the fixed effects' columns, with room for the target."""
        self.augmented[:, :-1] = X
        first = np.diff(self.group, prepend=-1) > 0
        self.starts = np.flatnonzero(first)
        gap = np.diff(self.t, prepend=0) * ~first
        if len(np.unique(gap)) > MAX_DISTINCT_GAPS:
            fraction, exponent = np.frexp(gap)
            gap = np.ldexp(np.round(fraction * 128) / 128, exponent)
        gaps, step = np.unique(gap, return_inverse=True)
        self.step = np.where(first, len(gaps), step)
        self.table = block.transitions(gaps, self.state_owners)
        self._set(block)

    def _set(self, block: Block) -> None:
        self.block, identity = block, np.eye(len(block.components))
        self.names = np.array([component.name for component in block.components])
        self.with_states = np.unique(self.state_owners)
        """The positions of the components that have states."""
        self.sum_states, self.sum_columns = (
            identity[self.state_owners],
            identity[self.column_owners],
        )
        """The matrices that sum states, and columns, by their component."""

    @property
    def X(self) -> Array:
        return self.augmented[:, :-1]

    def keep(self, kept: Array) -> None:
        """Drop the components that are not marked."""
        components = [each for each, keep in zip(self.block.components, kept, strict=True) if keep]
        position = np.cumsum(kept) - 1
        states, columns = kept[self.state_owners], kept[self.column_owners]
        self.Z, self.table = self.Z.compress(states, 1), self.table.compress(states, 2)
        self.augmented = self.augmented.compress(np.append(columns, True), 1)
        self.state_owners = position[self.state_owners[states]]
        self.column_owners = position[self.column_owners[columns]]
        self._set(Block(self.block.by, components))

    def knots(self, count: int) -> Array:
        """Return about `count` rows of each group that end a time, with its last among them."""
        part = np.floor((self.t - self.t.max()) / (np.ptp(self.t) or 1) * count)
        return np.flatnonzero(np.append((np.diff(part) != 0) | (np.diff(self.group) > 0), True))

    def named(self, name: str) -> Array:
        return self.names == name

    def by_group(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts)


@dataclass(eq=False)
class Regression:
    """The augmented Kalman filter (de Jong, 1991): it whitens the fixed effects' columns too, and a
    ridge regression solves for them.

    With V the covariance of the observations, `alpha` is V^-1 z and `precision` is diag(V^-1).
    Arrays with a row for each observation are in the design's order.
    """

    design: Design
    z: Array
    noise: Array
    variances: Array
    """For each group and component."""
    shifts: Array

    def __post_init__(self) -> None:
        d = self.design
        state_variances = self.variances.take(d.state_owners, axis=1)
        self.K, self.F, self.covariance = kalman.gains(
            d.Z, d.table, d.step, d.group, state_variances, self.shifts, self.noise
        )
        d.augmented[:, -1] = self.z
        whitened, last_states = self.whiten(d.augmented)
        self.X, self.innovations = whitened[:, :-1], whitened[:, -1]
        self.on_columns = last_states[:, :-1]
        self.prior_std = np.sqrt(self.variances[0, d.column_owners])
        residuals = self._solve_fixed_effects(whitened)

        r, e = np.empty(d.Z.shape), np.ascontiguousarray(residuals[:, -1])
        self.alpha = kalman.smoothing_errors(d.Z, d.table, d.step, self.K, self.F, e, r)
        filtered = (d.Z, d.table, d.step, d.group, self.K, self.F, self.shifts.shape[1])
        u_squares, r_squares, forms = kalman.smoothing_squares(*filtered, residuals)
        D, N, traces = kalman.information(*filtered)
        self.precision = np.maximum(D - u_squares, 1e-9 * D)
        self.shock_score, self.shock_precision = r[:, : N.shape[1]], N - r_squares
        """Of an extra disturbance, at each row, to each state that can shift."""
        self.state_edf = (traces - forms) * state_variances
        self.states = kalman.smoothed_states(
            d.table, d.step, d.group, state_variances, self.shifts, r
        )
        self.state_effects = (d.Z * self.states) @ d.sum_states[:, d.with_states]
        """The posterior mean at each row of each component that has states."""

    def _solve_fixed_effects(self, whitened: Array) -> Array:
        """Set the coefficients' posterior, whose covariance is root' root.

        Return the whitened columns times root', and last the target's whitened residual.
        """
        if not len(std := self.prior_std):
            self.gram = self.root = np.zeros((0, 0))
            self.coefficients = np.zeros(0)
            return whitened
        gram = whitened.T @ whitened
        self.gram = gram[:-1, :-1]
        scaled = self.gram * std[:, None] * std
        # The small extra ridge outweighs the rounding in `gram`, where columns are collinear.
        lower = np.linalg.cholesky(scaled + np.diag(1 + 1e-12 * scaled.diagonal()))
        self.root = dtrsm(1.0, lower, np.diag(std), lower=1)
        self.coefficients = self.root.T @ (self.root @ gram[:-1, -1])
        mixing = np.eye(len(gram), order="F")
        mixing[:-1, :-1], mixing[-1, :-1] = self.root, -self.coefficients
        return dtrmm(1.0, mixing, whitened.T, lower=1).T

    def whiten(self, Y: Array) -> tuple[Array, Array]:
        d = self.design
        return kalman.whiten(d.Z, d.table, d.step, self.K, self.F, np.ascontiguousarray(Y))

    def inverse(self, values: Array) -> Array:
        """Return V^-1 times the values. Both are in the points' order."""
        d = self.design
        filtered = (d.Z, d.table, d.step, self.K, self.F)
        innovations = kalman.innovations(*filtered, values[d.order])
        if len(self.root):
            innovations -= self.X @ (self.root.T @ (self.root @ (self.X.T @ innovations)))
        return kalman.smoothing_errors(*filtered, innovations, np.empty((0, 0)))[d.inverse]

    @cached_property
    def statistics(self) -> tuple[Array, Array]:
        """Each group's and component's penalty and effective degrees of freedom (edf).

        Half their difference is the derivative of the log evidence by the log variance.
        """
        d, penalty = self.design, np.zeros(self.variances.shape)
        penalty[:, d.with_states] = d.by_group(self.alpha[:, None] * self.state_effects)
        if self.shifts.any():
            shifted = d.by_group(self.shifts * self.shock_score**2)
            penalty[:, d.state_owners[: shifted.shape[1]]] -= shifted
        edf = self.state_edf @ d.sum_states
        penalty[0] += (self.coefficients / self.prior_std) ** 2 @ d.sum_columns
        edf[0] += (1 - ((self.root / self.prior_std) ** 2).sum(axis=0)) @ d.sum_columns
        return np.maximum(penalty, 1e-12), np.maximum(edf, 1e-12)

    def products(self, whitened: Array) -> Array:
        """Return Y' V^-1 Y, given the innovations of Y."""
        explained = self.root @ (self.X.T @ whitened)
        return whitened.T @ whitened - explained.T @ explained

    def average_information(self, noise_terms: Array) -> Array:
        """Return the average information matrix of the log variances (Gilmour et al., 1995).

        The components come first, and then the terms that add up to the noise.
        """
        d, components = self.design, len(self.design.names)
        effects = np.concatenate([self.state_effects, noise_terms * self.alpha[:, None]], axis=1)
        whitened, identity = self.whiten(effects)[0], np.eye(components + noise_terms.shape[1])
        # A fixed component's effect is X times its coefficients, so its products follow from X's.
        fixed = identity[d.column_owners] * self.coefficients[:, None]
        others = np.concatenate([identity[d.with_states], identity[components:]])
        crossed = self.X.T @ whitened @ others
        with_columns = self.gram @ fixed + crossed
        total = fixed.T @ with_columns + crossed.T @ fixed
        total += others.T @ (whitened.T @ whitened) @ others
        explained = self.root @ with_columns
        return (total - explained.T @ explained) / 2
