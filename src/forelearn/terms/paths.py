"""Joint draws of a block at future rows, less its mean."""

import numpy as np
from numpy.random import Generator

from forelearn.rows import Array
from forelearn.terms.components.kernels import COVARIANCE, DECAY, SHEAR, VARIANCE
from forelearn.terms.posterior import Forecast, Posterior
from forelearn.terms.timeline import Points


class Paths:
    """Draws the last states and the coefficients once, and the disturbances as time passes.

    Successive calls must go forward in time. All groups that the past did not hold count as one.
    """

    def __init__(self, posterior: Posterior, n: int, rng: Generator) -> None:
        self.posterior, self.rng, self.block = posterior, rng, posterior.block.undamped()
        (outputs, groups, states, _), self.n = posterior.covariance.shape, n
        self.coefficients = posterior.root.T @ self._normal(len(posterior.root), n * outputs)
        # Pages of zeros cost nothing until a group is asked for.
        self.last, self.moved = np.zeros((2, groups + 1, states, n * outputs), np.float32)
        self.now = np.full(groups + 1, np.nan)

    def draw(self, points: Points) -> tuple[Array, Array]:
        """Return the lasting and the short-term deviations, each as (rows, n, outputs).

        Their variances are those of `Forecast.variance`.
        """
        forecast = Forecast(self.posterior, points)
        group, late, short = forecast.group, forecast.late, forecast.short
        self._begin(forecast, np.flatnonzero(np.isnan(self.now[group])))
        columns = forecast.X - forecast.loadings @ self.posterior.on_columns
        draws = np.zeros((2, len(points), self.last.shape[2]))
        draws[0] = columns @ self.coefficients
        kinds = np.array([~short, short])
        Z = (forecast.Z[:, None] * kinds * ~late[:, None, None]).astype(np.float32)
        loadings = forecast.loadings[:, None].astype(np.float32)
        starts = np.unique(points.t, return_index=True)[1]
        transitions = self._transitions(forecast, points.t, starts)
        for rows, (moving, table) in zip(
            np.split(np.arange(len(points)), starts[1:]), transitions, strict=True
        ):
            self._advance(moving, table)
            # A single group is broadcast, not copied for each row.
            own = moving if len(moving) == 1 else group[rows]
            draws[:, rows] += (Z[rows] @ self.moved[own]).swapaxes(0, 1)
            draws[0, rows] += (loadings[rows] @ self.last[own])[:, 0]
        # The past's states are kept at a few knots only, so its rows are drawn one by one.
        std = np.sqrt(kinds @ forecast.disturbance[late].T)
        draws[:, late] += std[..., None] * self._normal(*draws[:, late].shape)
        lasting, short_term = draws.reshape(2, len(points), -1, self.n).swapaxes(2, 3)
        return lasting, short_term

    def _begin(self, forecast: Forecast, rows: Array) -> None:
        """Draw the last states of the groups that these rows are the first to ask for."""
        groups = np.unique(forecast.group[rows])
        known = groups[groups >= 0]
        sizes, axes = np.linalg.eigh(self.posterior.covariance[:, known])
        roots = (axes * np.sqrt(sizes.clip(min=0))[..., None, :]).astype(np.float32)
        self.last[known] = np.concatenate(roots @ self._normal(*sizes.shape, self.n), axis=-1)
        self.now[known] = self.posterior.knot_times[self.posterior.last[known]]
        if len(known) < len(groups):
            self._advance(groups[:1], self.block.transitions(np.zeros(0), forecast.state_owners))
            self.now[-1] = forecast.since[forecast.group < 0][0]

    def _transitions(
        self, forecast: Forecast, t: Array, starts: Array
    ) -> list[tuple[Array, Array]]:
        """Return, for each time, the groups that have rows then and their transitions."""
        groups, gaps = [np.unique(each) for each in np.split(forecast.group, starts[1:])], []
        for time, moving in zip(t[starts], groups, strict=True):
            gaps.append((time - self.now[moving]).clip(min=0))
            self.now[moving] += gaps[-1]
        distinct = np.unique(np.concatenate(gaps))
        table = self.block.transitions(distinct, forecast.state_owners)
        return [(a, table[distinct.searchsorted(b)]) for a, b in zip(groups, gaps, strict=True)]

    def _advance(self, groups: Array, table: Array) -> None:
        x, moving = self.moved[groups], np.flatnonzero(table[:, VARIANCE].any(axis=0))
        # Each pair of states has a 2 by 2 covariance, and this is its Cholesky factor.
        variance = table[:, VARIANCE].clip(min=0)
        below = table[:, COVARIANCE] / np.sqrt(variance + 1e-300)
        own = np.sqrt((variance - np.roll(below, 1, axis=1) ** 2).clip(min=0))
        std = np.sqrt(self.posterior.variances[groups])
        decay, shear, own, below = np.array(
            [table[:, DECAY], table[:, SHEAR], own * std, below * std], np.float32
        )[..., None]
        paired = np.flatnonzero(shear.any(axis=0) | below.any(axis=0))
        x[:, paired] += shear[:, paired] * x[:, paired + 1]
        x *= decay
        shocks = self._normal(len(groups), len(moving), x.shape[2])
        x[:, moving] += own[:, moving] * shocks
        first = np.flatnonzero(below[:, moving].any(axis=0))
        x[:, moving[first] + 1] += below[:, moving[first]] * shocks[:, first]
        self.moved[groups] = x

    def _normal(self, *shape: int) -> Array:
        return self.rng.standard_normal(shape, dtype=np.float32)
