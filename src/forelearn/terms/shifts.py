"""Level shifts: steps so large that each gets a variance of its own (de Jong and Penzer, 1998)."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.components.base import Component, Intercept
from forelearn.terms.components.kernels import Matern, OrnsteinUhlenbeck
from forelearn.terms.regression import Regression


def find_shifts(r: Regression, shifts: Array, adding: bool) -> float:
    """Review the `shifts`, perhaps add the clearest new steps, and return the nats gained.

    A step that has lasted goes to the random walk's state, and a recent one to the fading level's.
    """
    d, rows = r.design, np.arange(len(shifts))
    sizes = np.diff(d.starts, append=len(rows))[d.group]
    later = d.starts[d.group] + sizes - rows
    state = (later < np.maximum(priors.LASTED[0], priors.LASTED[1] * sizes)) * 1
    precision, now = r.shock_precision[rows, state].clip(min=1e-9), shifts[rows, state]
    step = r.shock_score[rows, state] / precision
    squared_t = step**2 * precision / np.maximum(1 - now * precision, 1e-9) * (d.step > 0)
    squared_t[d.starts] = 0
    significant = squared_t > 2 * np.log(len(rows)) + priors.SHIFT

    # Where the level comes and goes by as much anyway, nothing says that a step will last.
    passing = r.variances @ [_passes(each) for each in d.block.components]
    significant &= step**2 > priors.SHIFT_SIZE**2 * passing[d.group]

    # A sharp kink and a short dip leave the mean where it was.
    sums, window = np.append(0, r.z.cumsum()), sizes // 20 + 3
    after, before = np.minimum(window, later), np.minimum(window, sizes - later).clip(min=1)
    moved = (sums[rows + after] - sums[rows]) / after - (sums[rows] - sums[rows - before]) / before
    significant &= moved * step > step**2 / 2

    outlier = r.alpha**2 / r.precision
    new = squared_t * (significant & (now == 0) & adding)
    new *= squared_t > 2 + np.maximum(outlier, np.roll(outlier, 1))
    new *= new == maximum_filter1d(new, 2 * priors.LASTED[0])
    shifts[rows, state] = np.where(now > 0, significant, new > 0) * step**2
    return float(new.sum() / 2)


def _passes(component: Component) -> bool:
    stationary = isinstance(component.kernel, OrnsteinUhlenbeck | Matern)
    return stationary and isinstance(component.basis, Intercept)
