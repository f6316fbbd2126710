"""From each row's loss to the prospective risk."""

from collections.abc import Callable

import numpy as np

from forelearn.losses import LOSSES, Loss, default_loss
from forelearn.rows import Array


def losses(decisions: Array, truth: Array, classify: bool) -> Array:
    """Return each row's 0-1 loss, or its squared error in regression."""
    return LOSSES[default_loss(classify)].of_rows(decisions, truth)


class Steps:
    """The distinct times among some rows that are in time order."""

    def __init__(self, t: Array) -> None:
        new = np.ones(len(t), dtype=bool)
        np.not_equal(t[1:], t[:-1], out=new[1:])
        self.starts = None if new.all() else np.flatnonzero(new)
        self.times = t if self.starts is None else t[self.starts]
        self.counts = 1 if self.starts is None else np.diff(self.starts, append=len(t))

    def means(self, values: Array) -> Array:
        if self.starts is None:
            return values
        return np.add.reduceat(values, self.starts, dtype=float) / self.counts

    def losses(self, loss: Loss, answers: Array, y: Array, weights: Array) -> Array:
        """Return the loss at each step. Their mean under the steps' `weights` is the risk."""
        if loss.pooled:
            return self.means(
                loss.of_rows(answers, y, np.repeat(weights / self.counts, self.counts))
            )
        return self.means(loss.of_rows(answers, y))


def step_means(loss: Array, t: Array) -> tuple[Array, Array]:
    """Return the distinct times in the sorted `t`, and the mean loss at each."""
    steps = Steps(t)
    return steps.times, steps.means(loss)


def weighted_risk(
    steps: Array, step_loss: Array, cutoff: float, weighting: Callable[[Array], Array]
) -> float:
    """Return the prospective risk, or NaN if no step with samples has any weight."""
    weights = weighting(steps - cutoff)
    total = weights.sum()
    return float(weights @ step_loss / total) if total > 0 else np.nan
