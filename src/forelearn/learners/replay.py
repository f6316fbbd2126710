"""Online SGD as the predecessor paper ran it: a pass over the latest rows at each step."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from forelearn.learners.base import Past
from forelearn.learners.perceptron import Perceptron
from forelearn.learners.training_run import TrainingRun, shared_passes
from forelearn.rows import Array
from forelearn.settings import Count, Positive, settings


def replayed(rows: int, batches: int, size: int) -> Array:
    """Return the batches of row numbers that follow each new row. The first row fills any lack."""
    ages = np.arange(batches * size)[::-1]
    return np.maximum(np.arange(rows)[:, None] - ages, 0).reshape(-1, size)


@settings
class ReplaySgd(Perceptron):
    """After each new row, steps on `batches` batches that hold the latest rows, oldest first."""

    accepts_weights: ClassVar[bool] = False
    rate: Positive = 0.01
    batches: Count = 2
    batch_size: Count = 8

    def seconds(self, past_sizes: Array) -> float:
        return 2e-3 * self.batches * past_sizes.max()

    def training_runs(self, pasts: Sequence[Past]) -> list[TrainingRun]:
        return [
            self.one_pass(each, replayed(len(each[-1].rows), self.batches, self.batch_size))
            for each in shared_passes(pasts)
        ]
