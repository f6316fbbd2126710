"""What time adds to the hidden units over a window, in half the arithmetic of the plain product.

Seen from the window's middle, each wave is a cosine, which is the same on both sides, plus a sine,
which is opposite. So the products over one half of the window serve the other too.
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
def fill(hidden: Array, shared: Array, half: Array, start: int) -> None:
    """Set each life's units from its last rows of weights: the sines', cosines' and bias."""
    steps, periods, width = len(half), half.shape[1] // 2, hidden.shape[2]
    middle = np.empty((periods, 2), np.float32)
    for i in range(periods):
        angle = np.pi * ((start + steps - 0.5) % (2 * i + 2)) / (i + 1)
        middle[i, 0], middle[i, 1] = np.sin(angle), np.cos(angle)
    scratch = np.empty((4, max(steps, periods), width), np.float32)
    odd, even, opposite, same = scratch[0], scratch[1], scratch[2], scratch[3]
    for life in range(len(hidden)):
        units, weights = hidden[life], shared[life, shared.shape[1] - 2 * periods - 1 :]
        for i in range(periods):
            sine, cosine = middle[i, 0], middle[i, 1]
            for unit in range(width):
                on_sine, on_cosine = weights[i, unit], weights[periods + i, unit]
                odd[i, unit] = cosine * on_sine - sine * on_cosine
                even[i, unit] = sine * on_sine + cosine * on_cosine
        multiply(product(opposite, half[:, :periods], odd, steps, periods))
        multiply(product(same, half[:, periods:], even, steps, periods))
        for i in range(steps):
            for unit in range(width):
                level, swing = same[i, unit] + weights[2 * periods, unit], opposite[i, unit]
                units[steps + i, unit] = level + swing
                units[steps - 1 - i, unit] = level - swing
