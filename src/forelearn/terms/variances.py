"""Empirical Bayes: Newton steps on the log posterior of the log variances."""

import numpy as np

from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.components.base import Prior

MAX_STEP = 2.5


class Variances:
    """Each log variance has its own trust region, which halves when a step turns back."""

    def __init__(self, hyperpriors: list[Prior], centre: Prior, logs: Array) -> None:
        """`centre` is the prior for each family's centre."""
        self.centre, self.logs = centre, logs
        self.radius, self.last_step = np.full(len(logs), MAX_STEP), np.zeros(len(logs))
        self._set(hyperpriors)

    def _set(self, hyperpriors: list[Prior]) -> None:
        self.priors = hyperpriors
        families, self.means, self.scales, self.costs, self.low, self.high = map(
            np.array, zip(*hyperpriors, strict=True)
        )
        self.same_family = (families[:, None] == families).astype(float)

    def keep(self, kept: Array) -> None:
        self._set([prior for prior, keep in zip(self.priors, kept, strict=True) if keep])
        self.logs, self.radius = self.logs[kept], self.radius[kept]
        self.last_step = self.last_step[kept]

    def prior(self) -> tuple[Array, Array]:
        """Return the log prior's gradient and negative Hessian, with the centres integrated out.

        Student's t is handled by iterative reweighting, as a scale mixture of normals.
        """
        same, deviation = self.same_family, self.logs - self.means - self.centre.mean
        weights, df = self.scales**-2.0, priors.PRIOR_DF
        for _ in range(3):
            total = same @ weights + self.centre.scale**-2
            from_centre = deviation - same @ (weights * deviation) / total
            weights = (df + 1) / (df * self.scales**2 + from_centre**2)
        total = same @ weights + self.centre.scale**-2
        precision = np.diag(weights) - same * weights[:, None] * (weights / total)
        return -precision @ deviation, precision

    def step(self, statistics: Array, information: Array, learned: Array) -> float:
        """Take a Newton step in the `learned` ones, and return about how many nats it gains."""
        penalty, edf = statistics
        gradient, precision = self.prior()
        gradient += (penalty - edf) / 2
        # So scaled, a step far from the optimum is MacKay's update: log(penalty / edf).
        # Only a level shift, which is in the information but not in the penalty, breaks the bound.
        bound = np.maximum(penalty, 2 * information.diagonal())
        scale = np.sqrt(_logarithmic_mean(penalty, edf) / bound)
        hessian = information * scale[:, None] * scale + precision
        free = learned & ((self.logs > self.low) | (gradient > 0))
        free &= (self.logs < self.high) | (gradient < 0)
        step = np.zeros(len(free))
        step[free] = np.linalg.solve(hessian[free][:, free], gradient[free])
        radius = np.where(step * self.last_step < 0, np.abs(self.last_step) / 2, 1.5 * self.radius)
        self.radius = radius.clip(0.02, MAX_STEP)
        self.last_step = step.clip(-self.radius, self.radius)
        self.logs = (self.logs + self.last_step).clip(self.low, self.high)
        return abs(float(gradient @ step)) / 2


def group_factors(logs: Array, penalty: Array, edf: Array) -> Array:
    """Return the next logs of each group's factors on the variances, under Student's t prior."""
    precision = (priors.PRIOR_DF + 1) / (priors.PRIOR_DF * priors.GROUP_SCALE**2 + logs**2)
    gradient = (penalty - edf) / 2 - precision * logs
    hessian = _logarithmic_mean(penalty, edf) / 2 + precision
    # What the groups' steps have in common is left to the variances' own step.
    step = gradient / hessian - gradient.sum(axis=0) / hessian.sum(axis=0)
    return (logs + step.clip(-MAX_STEP, MAX_STEP)).clip(max=12)


def _logarithmic_mean(a: Array, b: Array) -> Array:
    log = np.log(a / b)
    return np.divide(a - b, log, out=a.copy(), where=np.abs(log) >= 1e-6)
