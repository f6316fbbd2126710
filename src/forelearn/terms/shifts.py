"""Level shifts: steps so large that each gets a variance of its own (de Jong and Penzer, 1998)."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.components.base import Component, Intercept
from forelearn.terms.components.kernels import Matern, OrnsteinUhlenbeck
from forelearn.terms.regression import Regression


def find_shifts(fit: Regression, shifts: Array, adding: bool) -> float:
    """Test the `shifts` again, perhaps add the most significant new ones, and return the gain.

    A step that has lasted goes to the random walk's state, and a recent one to the AR(1) level's.
    """
    d, rows = fit.design, np.arange(len(shifts))
    threshold = 2 * np.log(len(rows)) + priors.SHIFT_THRESHOLD
    if not shifts.any() and np.all(fit.shock_score**2 <= threshold * fit.shock_precision):
        return 0.0
    sizes = np.diff(d.starts, append=len(rows))[d.group]
    later = d.starts[d.group] + sizes - rows
    state = (later < np.maximum(priors.PERMANENT_AFTER[0], priors.PERMANENT_AFTER[1] * sizes)) * 1
    precision, current = fit.shock_precision[rows, state].clip(min=1e-9), shifts[rows, state]
    step = fit.shock_score[rows, state] / precision
    squared_t = step**2 * precision / np.maximum(1 - current * precision, 1e-9) * (d.step > 0)
    squared_t[d.starts] = 0
    significant = squared_t > threshold

    # A step within the range of the stationary components may be one of their excursions.
    stationary = fit.variances @ [_is_stationary_level(each) for each in d.block.components]
    significant &= step**2 > priors.SHIFT_SIZE**2 * stationary[d.group]

    # A change of slope or a short dip leaves the local mean where it was.
    sums, window = np.append(0, fit.z.cumsum()), sizes // 20 + 3
    after, before = np.minimum(window, later), np.minimum(window, sizes - later).clip(min=1)
    moved = (sums[rows + after] - sums[rows]) / after - (sums[rows] - sums[rows - before]) / before
    significant &= moved * step > step**2 / 2

    # A new step must beat an outlier on either side of it, and the steps near it.
    outlier = fit.alpha**2 / fit.precision
    new = squared_t * (significant & (current == 0) & adding)
    new *= squared_t > 2 + np.maximum(outlier, np.roll(outlier, 1))
    new *= new == maximum_filter1d(new, 2 * priors.PERMANENT_AFTER[0])
    shifts[rows, state] = np.where(current > 0, significant, new > 0) * step**2
    return float(new.sum() / 2)


def _is_stationary_level(component: Component) -> bool:
    stationary = isinstance(component.kernel, OrnsteinUhlenbeck | Matern)
    return stationary and isinstance(component.basis, Intercept)
