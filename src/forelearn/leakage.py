"""The test that a frozen predictor answers each row from that row alone."""

from collections.abc import Callable
from copy import deepcopy

import numpy as np

from forelearn.rows import Array

KEPT_SHARE = 0.25


def leak(answer: Callable[[Array, Array], Array], X: Array, t: Array) -> str | None:
    """Say what a bound method's answer for a row depends on, if not that row's (x, t) alone.

    A random quarter of the rows stay in their places, and copies of them replace the rest. So the
    batch keeps its shape and its order in time, and a sound answer does not move even by rounding.
    """
    if len(t) < 2:
        return None
    # Each end goes too, since the first and last times are what a batch is usually scaled by.
    inner = np.arange(1, max(len(t) - 1, 2))
    rng = np.random.default_rng(len(t))
    kept = np.sort(rng.choice(inner, max(1, int(KEPT_SHARE * len(inner))), replace=False))
    nearest = kept[np.minimum(np.searchsorted(kept, np.arange(len(t))), len(kept) - 1)]

    def answers(rows: Array) -> Array:
        return np.asarray(deepcopy(answer)(X[rows], t[rows]), dtype=float)[kept]

    def moved(rows: Array) -> bool:
        size = np.abs(plain[np.isfinite(plain)]).max(initial=0)
        return not np.allclose(answers(rows), plain, rtol=0, atol=1e-6 * size, equal_nan=True)

    plain = answers(np.arange(len(t)))
    if not moved(nearest):
        return None
    return "unseeded random numbers" if moved(np.arange(len(t))) else "the other rows"
