"""The exact posterior of one block, given Gaussian observations and the variances."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular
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
        X, self.column_owners = block.design(points, moving=False)
        self.augmented = np.column_stack([X, np.zeros(len(X))])
        """The fixed columns, and room for the target."""
        first = np.diff(self.group, prepend=-1) > 0
        self.starts = np.flatnonzero(first)
        gap = np.diff(self.t, prepend=0) * ~first
        if len(np.unique(gap)) > MOST_GAPS:
            fraction, exponent = np.frexp(gap)
            gap = np.ldexp(np.round(fraction * 128) / 128, exponent)
        gaps, step = np.unique(gap, return_inverse=True)
        self.step = np.where(first, len(gaps), step)
        self.table = block.transitions(gaps, self.state_owners)

    @property
    def X(self) -> Array:
        return self.augmented[:, :-1]

    def keep(self, kept: Array) -> None:
        """Drop the components that are not marked."""
        components = [each for each, keep in zip(self.block.components, kept, strict=True) if keep]
        self.block, place = Block(self.block.by, components), np.cumsum(kept) - 1
        states, columns = kept[self.state_owners], kept[self.column_owners]
        self.Z, self.table = self.Z.compress(states, 1), self.table.compress(states, 2)
        self.augmented = self.augmented.compress(np.append(columns, True), 1)
        self.state_owners = place[self.state_owners[states]]
        self.column_owners = place[self.column_owners[columns]]

    def knots(self, most: int) -> Array:
        """Return about `most` rows of each group that end a time, with its last among them."""
        part = np.floor((self.t - self.t.max()) / (np.ptp(self.t) or 1) * most)
        return np.flatnonzero(np.append((np.diff(part) != 0) | (np.diff(self.group) > 0), True))

    def named(self, name: str) -> Array:
        return np.array([each.name == name for each in self.block.components])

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
        d.augmented[:, -1] = self.z
        whitened, last_states = self.whiten(d.augmented)
        self.X, self.innovations = whitened[:, :-1], whitened[:, -1]
        self.on_columns, gram = last_states[:, :-1], whitened.T @ whitened
        self.spread = np.sqrt(self.variances[0, d.column_owners])
        self.gram = gram[:-1, :-1]
        scaled = self.gram * np.outer(self.spread, self.spread)
        # The small ridge outweighs the rounding in `gram`, where columns repeat each other.
        lower = np.linalg.cholesky(scaled + np.diag(1 + 1e-12 * np.diag(scaled)))
        self.root = solve_triangular(lower, np.diag(self.spread), lower=True, check_finite=False)
        """The coefficients' posterior covariance is root' root."""
        self.coefficients = self.root.T @ (self.root @ gram[:-1, -1])

        # The columns become uncorrelated ones, and the target becomes its residual.
        mixing = np.eye(len(gram), order="F")
        mixing[:-1, :-1], mixing[-1, :-1] = self.root, -self.coefficients
        E = dtrmm(1.0, mixing, whitened.T, lower=1).T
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

    def inverse(self, values: Array) -> Array:
        """Return V^-1 times the values. Both are in the points' order."""
        d = self.design
        filtered = (d.Z, d.table, d.step, self.K, self.F)
        innovations = kalman.innovations(*filtered, values[d.order])
        innovations -= self.X @ (self.root.T @ (self.root @ (self.X.T @ innovations)))
        return kalman.smoothing_errors(*filtered, innovations)[d.inverse]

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
        count = self.shifts.shape[1]
        shifted = d.by_group(self.shifts * self.shock_score[:, :count] ** 2)
        penalty[:, d.state_owners[:count]] -= shifted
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
        whitened = self.whiten(effects.take(moving, axis=1))[0]
        # Sums over the rows are taken once, of the columns, and then added up by component.
        crossed, places = self.X.T @ whitened, np.eye(effects.shape[1])
        weights = np.vstack([places[d.column_owners] * self.coefficients[:, None], places[moving]])
        gram = np.block([[self.gram, crossed], [crossed.T, whitened.T @ whitened]]) @ weights
        explained = self.root @ gram[: len(crossed)]
        return (weights.T @ gram - explained.T @ explained) / 2
