"""The paper's one-pass multilayer perceptron."""

from collections.abc import Sequence

import numpy as np

from forelearn.learners.base import Past
from forelearn.learners.perceptron import Momentum, Perceptron
from forelearn.learners.training_run import TrainingRun, shared_passes
from forelearn.rows import Array
from forelearn.settings import NonNegative, Positive, settings


@settings
class OnlineMlp(Perceptron):
    """Plain SGD on each row once, in time order."""

    rate: Positive = 0.01
    momentum: Momentum = 0.0
    weight_decay: NonNegative = 0.0

    def seconds(self, past_sizes: Array) -> float:
        return 1e-3 * past_sizes.max() + 1e-6 * past_sizes.sum()

    def training_runs(self, pasts: Sequence[Past]) -> list[TrainingRun]:
        return [
            self.one_pass(each, np.arange(len(each[-1].rows))[:, None])
            for each in shared_passes(pasts)
        ]
