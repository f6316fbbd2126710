"""How sure a mean loss is. Neighbouring losses are alike, so this goes by the means of batches."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import gammaincinv, stdtrit

from forelearn.rows import Array

BATCHES = 10
BATCHES_PER_RUN = 4
WORTHWHILE = 0.02
"""The share of a risk that another model must remove to be clearly better."""
LARGE = 0.25
STARTS_TRIED = 200
WHOLE, TAIL = 0.995, 0.9999
"""All the rows are one test. The many shorter tails are each held to a stricter level."""


def batch_means(values: Array, batches: int) -> Array:
    return np.array([each.mean() for each in np.array_split(values, min(batches, len(values)))])


def interval(values: Array) -> tuple[float, float]:
    """Return the 95 % interval of the mean of values that are in time order."""
    means = batch_means(values, BATCHES)
    if len(means) < 2:
        return -2 * abs(float(means[0])), 2 * abs(float(means[0]))
    half = stdtrit(len(means) - 1, 0.975) * means.std(ddof=1) / np.sqrt(len(means))
    return float(values.mean() - half), float(values.mean() + half)


def beats(losses: Array, others: Array, by: float = WORTHWHILE) -> bool:
    """Say whether a risk is surely below another on the same rows, and by at least that share."""
    if not len(losses) or losses.mean() > (1 - by) * others.mean():
        return False
    if interval(losses - others)[1] < 0:
        return True
    # A large gain that varies from batch to batch shows in the ratios, but not in the differences.
    ours, theirs = batch_means(losses, BATCHES), batch_means(others, BATCHES)
    relative = (ours - theirs) / (np.abs(ours) + np.abs(theirs) + np.finfo(float).tiny)
    return bool(losses.mean() < (1 - LARGE) * others.mean() and interval(relative)[1] < 0)


@dataclass
class Promise:
    """The mean loss to expect on later rows. Its variances are relative to its square."""

    risk: float
    rows: float
    """In one run, the stretch for which a model was kept."""
    runs: int
    run_variance: float
    row_variance: float

    @classmethod
    def of(cls, runs: list[Array]) -> Self:
        losses = np.concatenate(runs)
        risk, scale = float(losses.mean()), losses.mean() or 1.0
        batches = batch_means(losses / scale, BATCHES_PER_RUN * len(runs))
        variance = max(
            np.var([run.mean() / scale for run in runs], ddof=1) if len(runs) > 1 else 0,
            batches.var(ddof=1) * len(runs) / len(batches) if len(batches) > 1 else 2,
            np.var(losses / scale) * len(runs) / len(losses),
        )
        rows = len(losses) / len(runs)
        return cls(risk, rows, len(runs), float(variance), float(np.var(losses / scale)))

    def quantile(self, level: float, rows: float | Array | None = None) -> Array:
        """Return a quantile of the mean loss on that many later rows, by default one run's."""
        shorter = np.maximum(self.rows / (self.rows if rows is None else rows), 1)
        own = np.minimum(self.run_variance * shorter, max(self.row_variance, self.run_variance))
        # The variances come from few batches, for which Student's t allows.
        allowance = (stdtrit(BATCHES_PER_RUN * self.runs - 1, 0.975) / 1.96) ** 2
        variance = np.maximum(allowance * (own + self.run_variance / self.runs), 1e-12)
        return self.risk * variance * gammaincinv(1 / variance, level)

    @property
    def interval(self) -> tuple[float, float]:
        return float(self.quantile(0.025)), float(self.quantile(0.975))

    def broken_since(self, losses: Array) -> int | None:
        """Return the row from which later losses, in time order, are too high, if they are."""
        lengths = np.unique(np.geomspace(1, len(losses), STARTS_TRIED).round().astype(int))
        sums = np.cumsum(losses[::-1])
        whole = losses.mean() > self.quantile(WHOLE, len(losses))
        tails = sums[lengths - 1] / lengths > self.quantile(TAIL, lengths)
        if not (whole or tails[lengths >= 3].any()):
            return None
        # The likeliest start, were the losses Gamma with the promised mean before it.
        counts = np.arange(1, len(losses) + 1)
        ratio = np.maximum(sums / counts / max(self.risk, 1e-12 * losses.mean()), 1)
        return len(losses) - 1 - int(np.argmax(counts * (ratio - 1 - np.log(ratio))))
