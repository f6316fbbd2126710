"""The exact posterior of one block, given Gaussian observations and the variances."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.linalg.blas import dtrmm

from forelearn.rows import Array
from forelearn.terms import kalman
from forelearn.terms.components.base import Block
from forelearn.terms.timeline import Points

MOST_GAPS = 2000


class Design:
    """A block's matrices, with the rows sorted by group and then by time."""

    def __init__(self, block: Block, points: Points) -> None:
        self.block = block
        self.codes, group = np.unique(block.codes(points), return_inverse=True)
        self.order = np.argsort(group, kind="stable")
        self.inverse = np.argsort(self.order)
        points, self.group = points[self.order], group[self.order]
        self.t = points.t
        self.Z, self.state_owners = block.design(points, moving=True)
        self.X, self.column_owners = block.design(points, moving=False)
        first = np.diff(self.group, prepend=-1) > 0
        self.starts = np.flatnonzero(first)
        gap = np.diff(self.t, prepend=0) * ~first
        if len(np.unique(gap)) > MOST_GAPS:
            fraction, exponent = np.frexp(gap)
            gap = np.ldexp(np.round(fraction * 128) / 128, exponent)
        gaps, step = np.unique(gap, return_inverse=True)
        self.step = np.where(first, len(gaps), np.where(gap > 0, step, -1))
        self.table = block.transitions(gaps, self.state_owners)

    def keep(self, kept: Array) -> None:
        """Drop the components that are not marked."""
        components = [each for each, keep in zip(self.block.components, kept, strict=True) if keep]
        self.block, place = Block(self.block.by, components), np.cumsum(kept) - 1
        states, columns = kept[self.state_owners], kept[self.column_owners]
        self.Z, self.table = self.Z.compress(states, 1), self.table.compress(states, 2)
        self.X = self.X.compress(columns, 1)
        self.state_owners = place[self.state_owners[states]]
        self.column_owners = place[self.column_owners[columns]]

    def knots(self, most: int) -> Array:
        """Return about `most` rows of each group that end a time, with its last among them."""
        part = np.floor((self.t - self.t.max()) / (np.ptp(self.t) or 1) * most)
        return np.flatnonzero(np.append((np.diff(part) != 0) | (np.diff(self.group) > 0), True))

    def members(self, owners: Array) -> Array:
        """Return the matrix that sums states or columns by their component."""
        return np.eye(len(self.block.components))[owners]

    def by_group(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts)


@dataclass(eq=False)
class Regression:
    """The augmented Kalman filter: it whitens the fixed columns too, and a ridge solves for them.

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
        self.state_variances = self.variances.take(d.state_owners, axis=1)
        self.K, self.F, self.covariance = kalman.gains(
            d.Z, d.table, d.step, d.group, self.state_variances, self.shifts, self.noise
        )
        self.X, self.on_columns = self.whiten(d.X)
        self.spread = np.sqrt(self.variances[0, d.column_owners])
        gram = self.X.T @ self.X * np.outer(self.spread, self.spread)
        # The small ridge outweighs the rounding in `gram`, where columns repeat each other.
        lower = cholesky(gram + np.diag(1 + 1e-12 * np.diag(gram)), lower=True, check_finite=False)
        self.root = solve_triangular(lower, np.diag(self.spread), lower=True, check_finite=False)
        """The coefficients' posterior covariance is root' root."""
        self.innovations = self.whiten(self.z[:, None])[0][:, 0]
        self.coefficients = self.root.T @ (self.root @ (self.innovations @ self.X))

        E = np.empty((len(self.z), 1 + self.X.shape[1]))
        E[:, 0] = self.innovations - self.X @ self.coefficients
        if self.X.size:
            E[:, 1:] = dtrmm(1.0, self.root, self.X.T, lower=1).T
        filtered = (d.Z, d.table, d.step, d.group, self.K, self.F)
        self.alpha, r, u_squares, r_squares, forms = kalman.smooth(*filtered, E)
        D, N, traces = kalman.information(*filtered)
        self.precision = np.maximum(D - u_squares, 1e-9 * D)
        self.shock_score, self.shock_precision = r, N - r_squares
        """Of an extra disturbance to each state at each row."""
        self.state_freedom = (traces - forms) * self.state_variances
        self.states = kalman.smoothed_states(
            d.table, d.step, d.group, self.state_variances, self.shifts, r
        )

    def whiten(self, Y: Array) -> tuple[Array, Array]:
        d = self.design
        return kalman.whiten(d.Z, d.table, d.step, self.K, self.F, np.ascontiguousarray(Y))

    @cached_property
    def moving_effects(self) -> Array:
        """Each component's posterior mean at each row, and zero for a fixed one."""
        return (self.design.Z * self.states) @ self.design.members(self.design.state_owners)

    @cached_property
    def statistics(self) -> tuple[Array, Array]:
        """Each group's and component's penalty and effective degrees of freedom.

        Half their difference is the derivative of the log evidence by the log variance.
        """
        d, columns = self.design, self.design.members(self.design.column_owners)
        penalty = d.by_group(self.alpha[:, None] * self.moving_effects)
        shifted = d.by_group(self.shifts * self.shock_score[:, 0] ** 2)
        penalty[:, d.state_owners[0]] -= shifted
        freedom = self.state_freedom @ d.members(d.state_owners)
        penalty[0] += (self.coefficients / self.spread) ** 2 @ columns
        freedom[0] += (1 - np.sum((self.root / self.spread) ** 2, axis=0)) @ columns
        return penalty.clip(min=1e-12), freedom.clip(min=1e-12)

    def products(self, whitened: Array) -> Array:
        """Return Y' V^-1 Y, given the innovations of Y."""
        explained = self.root @ (self.X.T @ whitened)
        return whitened.T @ whitened - explained.T @ explained

    def average_information(self, noise_terms: Array) -> Array:
        """Return the curvature of the log evidence in the log variances (Gilmour et al., 1995).

        The components come first, and then the terms that add up to the noise.
        """
        d = self.design
        effects = np.hstack([self.moving_effects, noise_terms * self.alpha[:, None]])
        moving = np.r_[np.unique(d.state_owners), len(d.block.components) : effects.shape[1]]
        whitened = np.zeros_like(effects)
        whitened[:, moving] = self.whiten(effects[:, moving])[0]
        fixed, starts = np.unique(d.column_owners, return_index=True)
        if len(fixed):
            whitened[:, fixed] = np.add.reduceat(self.X * self.coefficients, starts, axis=1)
        return self.products(whitened) / 2
