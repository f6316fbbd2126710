"""The losses that score predictions. Lower is better, and classes are numbered from 0."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from forelearn.rows import Array

MIN_PROBABILITY = 1e-6


def log_loss(probabilities: Array, y: Array) -> Array:
    return -np.log(np.maximum(probabilities[np.arange(len(y)), y], MIN_PROBABILITY))


def brier(probabilities: Array, y: Array) -> Array:
    """Half the usual sum over the classes, which for two is the squared error of either."""
    return ((probabilities**2).sum(axis=1) - 2 * probabilities[np.arange(len(y)), y] + 1) / 2


def misranked(probabilities: Array, y: Array, weight: Array | None = None) -> Array:
    """Return losses whose weighted mean is 1 - AUC, and whose spread is that of DeLong's method.

    With more than two classes, it is the mean for each that occurs against the rest.
    """
    weight = np.ones(len(y)) if weight is None else weight
    present, each = np.unique(y[weight > 0]), []
    for label in present[1:] if len(present) <= 2 else present:
        score, one = probabilities[:, label], y == label
        discordant = np.empty(len(y))
        discordant[one] = 1 - _share_below(score[one], score[~one], weight[~one])
        discordant[~one] = _share_below(score[~one], score[one], weight[one])
        share = np.where(one, weight[one].sum(), weight[~one].sum()) / weight.sum()
        mean = np.average(discordant, weights=weight)
        each.append(mean + (discordant - mean) / share)
    return np.mean(each, axis=0) if each else np.full(len(y), 0.5)


def _share_below(scores: Array, others: Array, weight: Array) -> Array:
    order = np.argsort(others)
    total = np.append(0, weight[order].cumsum())
    below, up_to = (np.searchsorted(others[order], scores, side) for side in ("left", "right"))
    return (total[below] + total[up_to]) / (2 * total[-1])


@dataclass(frozen=True)
class Loss:
    label: str
    classify: bool
    of_rows: Callable[..., Array]
    """From the predictions and the truth to each row's loss."""
    probabilistic: bool = False
    """Whether its predictions are class probabilities, as opposed to decisions or values."""
    pooled: bool = False
    """Whether a row's loss depends on the others, so that `of_rows` also takes their weights."""

    def lowest(self, mass: Array) -> float:
        """Return the risk of the best predictions, given the probability of each (cell, class)."""
        if not self.probabilistic:
            return float(mass.sum() - mass.max(axis=1).sum())
        cell, y = np.nonzero(mass)
        posterior, weight = mass[cell] / mass[cell].sum(axis=1, keepdims=True), mass[cell, y]
        return float(weight @ self.of_rows(posterior, y, *[weight] * self.pooled))


LOSSES = {
    "error": Loss("0-1 error", True, lambda decided, y: (decided != y).astype(float)),
    "log_loss": Loss("log-loss", True, log_loss, probabilistic=True),
    "brier": Loss("Brier score", True, brier, probabilistic=True),
    "auc": Loss("1 - AUC", True, misranked, probabilistic=True, pooled=True),
    "mae": Loss("absolute error", False, lambda value, y: np.abs(value - y)),
    "squared_error": Loss("squared error", False, lambda value, y: (value - y) ** 2),
}


def default_loss(n_classes: int) -> str:
    return "error" if n_classes else "squared_error"
