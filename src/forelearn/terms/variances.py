"""Empirical Bayes: steps that raise the evidence, times the prior, in the log variances."""

from dataclasses import dataclass

import numpy as np

from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.components.base import Prior


@dataclass
class Variances:
    priors: list[Prior]
    centre: Prior
    """The prior for each family's centre."""
    logs: Array

    def __post_init__(self) -> None:
        self.radius, self.last_step = np.full(len(self.logs), 2.5), np.zeros(len(self.logs))

    def keep(self, kept: Array) -> None:
        self.priors = [each for each, keep in zip(self.priors, kept, strict=True) if keep]
        self.logs, self.radius = self.logs[kept], self.radius[kept]
        self.last_step = self.last_step[kept]

    def prior(self) -> tuple[Array, Array]:
        """Return the gradient and the curvature of the log prior, with the centres integrated out.

        Student's t is a normal distribution whose variance grows with the deviation.
        """
        names, means, scales, *_ = (np.array(each) for each in zip(*self.priors, strict=True))
        same, deviation = names[:, None] == names, self.logs - means - self.centre.mean
        weights = scales**-2.0
        for _ in range(3):
            total = same @ weights + self.centre.scale**-2
            apart = deviation - same @ (weights * deviation) / total
            weights = (priors.TAILS + 1) / (priors.TAILS * scales**2 + apart**2)
        total = same @ weights + self.centre.scale**-2
        precision = np.diag(weights) - same * np.outer(weights, weights / total)
        return -precision @ deviation, precision

    def step(self, statistics: Array, information: Array, learned: Array) -> float:
        """Take a Newton step in the `learned` ones, and return about how many nats it gains."""
        penalty, freedom = statistics
        gradient, precision = self.prior()
        gradient += (penalty - freedom) / 2
        # So scaled, a step far from the peak is MacKay's: the log of penalty over freedom.
        # Only a level shift, which is in the information but not in the penalty, breaks the bound.
        bound = np.maximum(penalty, 2 * np.diag(information))
        scale = np.sqrt(_logarithmic_mean(penalty, freedom) / bound)
        curvature = information * np.outer(scale, scale) + precision
        low, high = np.array([(each.least, each.most) for each in self.priors]).T
        free = (
            learned & ((self.logs > low) | (gradient > 0)) & ((self.logs < high) | (gradient < 0))
        )
        step = np.zeros(len(free))
        step[free] = np.linalg.solve(curvature[np.ix_(free, free)], gradient[free])
        turned = step * self.last_step < 0
        self.radius = np.where(turned, np.abs(self.last_step) / 2, 1.5 * self.radius).clip(
            0.02, 2.5
        )
        self.last_step = step.clip(-self.radius, self.radius)
        self.logs = (self.logs + self.last_step).clip(low, high)
        return float(np.abs(gradient @ step) / 2)


def group_factors(logs: Array, penalty: Array, freedom: Array) -> Array:
    """Return the next logs of each group's factors on the variances, under Student's t prior."""
    precision = (priors.TAILS + 1) / (priors.TAILS * priors.GROUP_SPREAD**2 + logs**2)
    gradient = (penalty - freedom) / 2 - precision * logs
    curvature = _logarithmic_mean(penalty, freedom) / 2 + precision
    # What the groups' steps have in common is left to the variances' own step.
    step = gradient / curvature - gradient.sum(axis=0) / curvature.sum(axis=0)
    return (logs + step.clip(-2.5, 2.5)).clip(max=12)


def _logarithmic_mean(a: Array, b: Array) -> Array:
    log = np.log(a / b)
    return np.where(np.abs(log) < 1e-6, a, (a - b) / np.where(log == 0, 1, log))
