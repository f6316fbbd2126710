"""The fitted latent function f."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from forelearn.rows import Array
from forelearn.terms.posterior import Forecast, Posterior
from forelearn.terms.timeline import Points
from forelearn.terms.trees import Trees
from forelearn.threads import one_blas_thread

BATCH_ROWS = 4000


def in_batches(function: Callable[[Points], Array], points: Points) -> Array:
    starts = range(0, max(len(points), 1), BATCH_ROWS)
    with one_blas_thread() if len(points) > BATCH_ROWS / 8 else nullcontext():
        return np.concatenate([function(points[start : start + BATCH_ROWS]) for start in starts])


@dataclass
class Latent:
    """f: the sum of the blocks, of which the first is the shared one, and of the trees."""

    posteriors: list[Posterior]
    directions: Array
    """From the blocks' outputs to the columns of f."""
    tried: list[str]
    """The components' names. One that was dropped stays, as zeros."""
    trees: Trees | None = None
    intercepts: Array | float = 0.0
    """What each class adds to the level."""

    @property
    def names(self) -> list[str]:
        return self.tried + ["interactions"] * bool(self.trees)

    def moments(self, points: Points) -> tuple[Array, Array, Array]:
        """Return the mean, the variance of the lasting components, and that of the short term."""
        forecasts = [Forecast(each, points) for each in self.posteriors]
        variances = zip(*(each.variance() for each in forecasts), strict=True)
        lasting, short_term = (np.sum(each, axis=0) for each in variances)
        mean = self.intercepts + sum(each.mean() for each in forecasts) @ self.directions
        squares = self.directions**2
        short_term = short_term[:, None] * squares.sum(axis=0)
        return mean + self.interactions(forecasts, points), lasting @ squares, short_term

    def mean(self, points: Points, without: int | None = None) -> Array:
        """Return the mean, or else the mean less one block."""
        forecasts = [Forecast(each, points) for each in self.posteriors]
        others = (each.mean() for k, each in enumerate(forecasts) if k != without)
        return (
            self.intercepts + sum(others) @ self.directions + self.interactions(forecasts, points)
        )

    def volatility(self, points: Points) -> Array:
        """Return the factor on a variance, if this f is the log of one."""
        return np.exp(self.mean(points)[:, 0].clip(-3, 3))

    def terms(self, points: Points) -> Array:
        """Return the mean of each of the `names`, as (rows, names, outputs)."""
        forecasts = [Forecast(each, points) for each in self.posteriors]
        terms = [
            sum(each.mean(each.names == name) for each in forecasts) @ self.directions
            for name in self.names
        ]
        terms[0] += self.intercepts
        terms[-1] += self.interactions(forecasts, points)
        return np.stack(terms, axis=1)

    def interactions(self, forecasts: list[Forecast], points: Points) -> Array | float:
        if not self.trees:
            return 0.0
        ids = [each.mean() for each in forecasts[1:] if each.posterior.block.of_ids]
        return self.trees(points, forecasts[0].X, ids)
