"""A step in time of a Kalman filter's covariance, for the filters that fit and that update."""

from forelearn.compiled import compiled
from forelearn.rows import Array
from forelearn.terms.components.kernels import COVARIANCE, DECAY, SHEAR, VARIANCE


@compiled
def propagate(P: Array, transition: Array, variances: Array) -> None:
    s = len(P)
    for j in range(s - 1):
        shear = transition[SHEAR, j]
        if shear:
            for k in range(s):
                P[j, k] += shear * P[j + 1, k]
            for k in range(s):
                P[k, j] += shear * P[k, j + 1]
    decay = transition[DECAY]
    for j in range(s):
        d = decay[j]
        for k in range(s):
            P[j, k] *= d * decay[k]
    for j in range(s):
        P[j, j] += transition[VARIANCE, j] * variances[j]
    for j in range(s - 1):
        P[j, j + 1] += transition[COVARIANCE, j] * variances[j]
        P[j + 1, j] = P[j, j + 1]
