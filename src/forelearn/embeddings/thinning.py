"""The random subsample that bounds the cost of a search."""

import numpy as np

from forelearn.rows import Array


def thinned(rows: int, limit: int) -> Array:
    """Return at most `limit` row numbers, in order. Every k-th row would alias frequencies."""
    if rows <= limit:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, limit, replace=False))
