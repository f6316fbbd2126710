"""A step in time of a Kalman filter's covariance, for the filters that fit and that update."""

from forelearn.compiled import compiled
from forelearn.rows import Array


@compiled
def propagate(P: Array, transition: Array, variances: Array) -> None:
    """`transition` is one of `Kernel.transitions`."""
    s, decay, shears = len(P), transition[0], transition[1]
    variance, covariance = transition[2], transition[3]
    for j in range(s - 1):
        shear = shears[j]
        if shear:
            for k in range(s):
                P[j, k] += shear * P[j + 1, k]
            for k in range(s):
                P[k, j] += shear * P[k, j + 1]
    for j in range(s):
        d = decay[j]
        for k in range(s):
            P[j, k] *= d * decay[k]
    for j in range(s):
        P[j, j] += variance[j] * variances[j]
    for j in range(s - 1):
        P[j, j + 1] += covariance[j] * variances[j]
        P[j + 1, j] = P[j, j + 1]
