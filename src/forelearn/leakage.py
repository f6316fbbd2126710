"""The test that a frozen predictor predicts each row from that row alone."""

from collections.abc import Callable
from copy import deepcopy

import numpy as np

from forelearn.rows import Array

KEPT_FRACTION = 0.25


def leak(predict: Callable[[Array, Array], Array], X: Array, t: Array) -> str | None:
    """Return what a bound method's prediction depends on besides its row's (x, t), or None.

    A random quarter of the rows stay in their places, and copies of them replace the rest. So the
    batch keeps its shape and its order in time, and a valid prediction is exactly unchanged.
    """
    if len(t) < 2:
        return None
    # The first and last rows are always replaced, since a batch is often scaled by its range.
    inner = np.arange(1, max(len(t) - 1, 2))
    rng = np.random.default_rng(len(t))
    kept = np.sort(rng.choice(inner, max(1, int(KEPT_FRACTION * len(inner))), replace=False))
    nearest = kept[np.minimum(np.searchsorted(kept, np.arange(len(t))), len(kept) - 1)]

    def predictions(rows: Array) -> Array:
        return np.asarray(deepcopy(predict)(X[rows], t[rows]), dtype=float)[kept]

    def changes(rows: Array) -> bool:
        scale = np.abs(original[np.isfinite(original)]).max(initial=0)
        return not np.allclose(
            predictions(rows), original, rtol=0, atol=1e-6 * scale, equal_nan=True
        )

    original = predictions(np.arange(len(t)))
    if not changes(nearest):
        return None
    return "unseeded random numbers" if changes(np.arange(len(t))) else "the other rows"
