"""Level shifts: steps so large that each gets a variance of its own (de Jong and Penzer, 1998)."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.regression import Regression


def find_shifts(r: Regression, shifts: Array) -> float:
    """Add each group's clearest step to `shifts`, review the others, and return the nats gained.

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
    outlier = r.alpha**2 / r.precision
    new = squared_t * (now == 0) * (squared_t > 2 + np.maximum(outlier, np.roll(outlier, 1)))

    # A sharp kink is significant too, but leaves the mean where it was.
    sums, window = np.append(0, r.z.cumsum()), sizes // 20 + 3
    after, before = np.minimum(window, later), np.minimum(window, sizes - later).clip(min=1)
    moved = (sums[rows + after] - sums[rows]) / after - (sums[rows] - sums[rows - before]) / before
    new *= moved * step > step**2 / 2

    new *= new == maximum_filter1d(new, 2 * priors.LASTED[0])
    chosen = np.where(now > 0, squared_t, new) > 2 * np.log(len(rows)) + priors.SHIFT
    shifts[rows, state] = chosen * step**2
    return float(new @ chosen / 2)
