"""A task cycle on real images.

The 8 x 8 digits ship with scikit-learn (Alpaydin and Kaynak, UCI, doi:10.24432/C50P49).
"""

from functools import cache

import numpy as np

from forelearn.processes.base import Simulated
from forelearn.rows import Array
from forelearn.settings import Count, Positive, Whole, settings


@cache
def _digits() -> tuple[Array, Array]:
    from sklearn.datasets import load_digits

    pixels, digit = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(digit))
    return pixels[order] / 16, digit[order]


@settings
class DigitCycle(Simulated):
    """A cycle of tasks on scikit-learn's digits. Task k labels an image (digit + k) mod 10.

    Parameters
    ----------
    period : float, default 30
        The steps in which all tasks pass.
    n_tasks : int, default 3
    unseen_from : int, default 2000
        Earlier steps draw on one half of the images, and later steps on the other half.
    """

    period: Positive = 30
    n_tasks: Count = 3
    unseen_from: Whole = 2000

    @property
    def n_classes(self) -> int:
        return 10

    def tasks(self, rng: np.random.Generator) -> Array:
        return np.arange(self.steps)

    def emit(self, task: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        pixels, digit = _digits()
        half = len(digit) // 2
        image = rng.integers(half, size=len(task)) + np.where(task >= self.unseen_from, half, 0)
        shift = (task % self.period * self.n_tasks // self.period).astype(int)
        return pixels[image], (digit[image] + shift) % 10
