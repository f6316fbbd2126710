"""A fitted block, and what it says of any rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from forelearn.rows import Array
from forelearn.terms.components.base import SHORT_TERM, Block
from forelearn.terms.components.kernels import DECAY, SHEAR, VARIANCE
from forelearn.terms.timeline import Points, positions

KNOTS = 2000
"""About so many past states are kept, for predictions at past times."""


@dataclass
class Posterior:
    block: Block
    codes: Array
    """The groups, sorted."""
    knot_groups: Array
    knot_times: Array
    """Where states are kept: at each group's last time, and at some before it."""
    states: Array
    """The smoothed states, as (knots, states, outputs)."""
    covariance: Array
    """Of each group's last state given the coefficients, as (outputs, groups, states, states)."""
    variances: Array
    """Each state's prior variance in each group, and last in a new group."""
    coefficients: Array
    """The fixed ones, as (columns, outputs)."""
    root: Array
    """Their posterior covariance is root' root. The commonest class stands for all."""
    on_columns: Array
    """How the last state falls as each fixed coefficient rises."""

    @property
    def last(self) -> Array:
        """Each group's last knot."""
        return np.searchsorted(self.knot_groups, np.arange(len(self.codes)), "right") - 1


def joined(parts: list[Posterior]) -> Posterior:
    """Return the posterior of one block from those of consecutive runs of its groups."""
    before = np.cumsum([0, *(len(each.codes) for each in parts[:-1])])
    return replace(
        parts[0],
        codes=np.concatenate([each.codes for each in parts]),
        knot_groups=np.concatenate([a.knot_groups + b for a, b in zip(parts, before, strict=True)]),
        knot_times=np.concatenate([each.knot_times for each in parts]),
        states=np.concatenate([each.states for each in parts]),
        covariance=np.concatenate([each.covariance for each in parts], axis=1),
        variances=np.vstack([*(each.variances[:-1] for each in parts), parts[0].variances[-1]]),
    )


class Forecast:
    """A block's posterior at some points: each state is carried on from the knot before."""

    def __init__(self, posterior: Posterior, points: Points) -> None:
        self.posterior, block, timeline = posterior, posterior.block, points.timeline
        self.names = np.array([each.name for each in block.components])
        self.X, self.column_owners = block.design(points, states=False)
        self.Z, self.state_owners = block.design(points, states=True)
        self.group = positions(posterior.codes, block.codes(points))
        new, group = self.group < 0, self.group.clip(min=0)
        span = timeline.span + timeline.updated

        def key(group: Array, t: Array) -> Array:
            return 2 * group + ((t - timeline.start) / span).clip(0, 1)

        knots = key(posterior.knot_groups, posterior.knot_times)
        bounds = np.searchsorted(posterior.knot_groups, np.arange(len(posterior.codes) + 1))
        first, last = bounds[group], bounds[group + 1] - 1
        self.knot = np.maximum(np.searchsorted(knots, key(group, points.t), "right") - 1, first)
        since = np.where(new, timeline.start, posterior.knot_times[self.knot])
        self.since, self.late = since, ~new & (points.t < posterior.knot_times[last])
        """The time of the knot, and whether the row is before its group's last."""
        gaps, self.step = np.unique(np.maximum(points.t - since, 0), return_inverse=True)
        self.table = block.transitions(gaps, self.state_owners)
        # Short-term states are known only at a group's end: elsewhere they are like noise.
        self.short = self.names[self.state_owners] == SHORT_TERM
        self.unknown = (new | (self.short[:, None] & (self.knot < last))).T
        self.loadings = self.Z * self._transitions(DECAY) * ~self.unknown
        if self.table[:, SHEAR].any():
            self.loadings[:, 1:] += (self.loadings * self._transitions(SHEAR))[:, :-1]

    def _transitions(self, entry: int) -> Array:
        """Return it for each row and state. Like the loadings it is column-major, for speed."""
        return self.table[:, entry].T.take(self.step, axis=1).T

    @cached_property
    def disturbance(self) -> Array:
        """The variance that each state's disturbances since the knot add to each row."""
        unit = np.maximum(self._transitions(VARIANCE), self.unknown * self.table[-1, VARIANCE])
        return self.Z**2 * unit * self.posterior.variances.T.take(self.group, axis=1).T

    def mean(self, chosen: Array | None = None) -> Array:
        """Return the sum of the chosen components, or of all, as (rows, outputs)."""
        loadings, X = (self.loadings, self.X) if chosen is None else self.only(chosen)
        states = self.posterior.states.take(self.knot, axis=0)
        return np.einsum("is,iso->io", loadings, states) + X @ self.posterior.coefficients

    def only(self, chosen: Array) -> tuple[Array, Array]:
        return self.loadings * chosen[self.state_owners], self.X * chosen[self.column_owners]

    def variance(self) -> tuple[Array, Array]:
        """Return the variance of the lasting components, and that of new short-term changes."""
        lasting = self.uncertainty(self.loadings, self.X) + self.disturbance @ ~self.short[:, None]
        return lasting, self.disturbance @ self.short

    def uncertainty(self, loadings: Array, X: Array) -> Array:
        """Return the posterior variance of these sums of the last states and the coefficients."""
        posterior = self.posterior
        weighted = [
            loadings @ each[0] if len(each) == 1 else (loadings[:, None] @ each[self.group])[:, 0]
            for each in posterior.covariance
        ]
        of_states = np.einsum("ois,is->io", np.array(weighted), loadings).clip(min=0)
        of_columns = posterior.root @ (X.T - posterior.on_columns.T @ loadings.T)
        return of_states + np.einsum("ci,ci->i", of_columns, of_columns)[:, None]
