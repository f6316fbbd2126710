"""The time features' term in the hidden layer over a window, at half the plain product's cost.

By the angle-addition formulas, each feature is an even plus an odd function of the time from the
window's middle. So the products over one half of the window also give the other half.
"""

from functools import lru_cache

import numpy as np

from forelearn.compiled import compiled
from forelearn.compiled.products import multiply, product
from forelearn.embeddings.fourier import waves
from forelearn.rows import Array


@lru_cache(maxsize=8)
def half_window(steps: int, features: int) -> Array:
    """Return the time features from the middle of an even number of steps to their end."""
    return waves(np.arange(steps // 2) + 0.5, np.arange(2, features + 1, 2)).astype(np.float32)


@compiled
def write_preactivations(hidden: Array, shared: Array, half: Array, start: int) -> None:
    """Set each life's pre-activations from its last rows of weights: sines, cosines and bias."""
    steps, periods, width = len(half), half.shape[1] // 2, hidden.shape[2]
    middle = np.empty((periods, 2), np.float32)
    for i in range(periods):
        angle = np.pi * ((start + steps - 0.5) % (2 * i + 2)) / (i + 1)
        middle[i, 0], middle[i, 1] = np.sin(angle), np.cos(angle)
    scratch = np.empty((4, max(steps, periods), width), np.float32)
    odd_weights, even_weights, odd_part, even_part = scratch[0], scratch[1], scratch[2], scratch[3]
    for life in range(len(hidden)):
        units, weights = hidden[life], shared[life, shared.shape[1] - 2 * periods - 1 :]
        for i in range(periods):
            sine, cosine = middle[i, 0], middle[i, 1]
            for unit in range(width):
                w_sine, w_cosine = weights[i, unit], weights[periods + i, unit]
                odd_weights[i, unit] = cosine * w_sine - sine * w_cosine
                even_weights[i, unit] = sine * w_sine + cosine * w_cosine
        multiply(product(odd_part, half[:, :periods], odd_weights, steps, periods))
        multiply(product(even_part, half[:, periods:], even_weights, steps, periods))
        for i in range(steps):
            for unit in range(width):
                even, odd = even_part[i, unit] + weights[2 * periods, unit], odd_part[i, unit]
                units[steps + i, unit] = even + odd
                units[steps - 1 - i, unit] = even - odd
