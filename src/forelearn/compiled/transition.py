"""A step in time of a Kalman filter's covariance, for the filters that fit and that update.

`table[at]` is one of `Kernel.transitions`. A matrix is quickest if it is a `lanes.workspace`.
"""

from numba import njit

from forelearn.compiled import OPTIONS
from forelearn.compiled.lanes import LANES, load, store
from forelearn.rows import Array

DECAY, SHEAR, VARIANCE, COVARIANCE = range(4)  # As in `kernels`, which must not load Numba.


@njit(**OPTIONS, forceinline=True)
def propagate(P: Array, table: Array, at: int, variances: Array, group: int) -> None:
    for j in range(len(P) - 1):
        add_state(P, j, j + 1, table[at, SHEAR, j])
    decay(P, table, at)
    for j in range(len(P)):
        P[j, j] += table[at, VARIANCE, j] * variances[group, j]
    for j in range(len(P) - 1):
        if table[at, COVARIANCE, j]:
            P[j, j + 1] += table[at, COVARIANCE, j] * variances[group, j]
            P[j + 1, j] = P[j, j + 1]


@njit(**OPTIONS, forceinline=True)
def add_state(P: Array, to: int, source: int, factor: float) -> None:
    """Add a multiple of one row to another, and then the same of the columns."""
    if factor:
        for k in range(len(P)):
            P[to, k] += factor * P[source, k]
        for k in range(len(P)):
            P[k, to] += factor * P[k, source]


@njit(**OPTIONS, forceinline=True)
def decay(P: Array, table: Array, at: int) -> None:
    """Multiply each row and each column by its state's decay."""
    s, whole = len(P), P.shape[1] // LANES * LANES
    for k in range(0, whole, LANES):
        across = load(table[at], DECAY, k, s - k)
        for j in range(s):
            store(P, j, k, LANES, table[at, DECAY, j] * across * load(P, j, k, LANES))
    for k in range(whole, s):
        for j in range(s):
            P[j, k] *= table[at, DECAY, j] * table[at, DECAY, k]
