"""What the multilayer perceptrons share. A subclass says which rows each model sees, and when."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from forelearn.learners.base import Learner, Model, Past, chosen_accelerator
from forelearn.learners.network import Network, initial_parameters
from forelearn.learners.training_run import TrainingRun, target_scale
from forelearn.rows import Array
from forelearn.settings import Count, NonNegative, Positive, settings
lazy from forelearn.learners import stack
lazy from forelearn.learners.kernel import training

# Keeps a model's random stream apart from the streams that drew its data.
MODEL_STREAM = 100
# Beyond this the weights outgrow the cache, and PyTorch's blocked products beat the kernel's.
MAX_KERNEL_PARAMETERS = 600_000
Momentum = Annotated[float, Field(ge=0, lt=1)]


@settings
class Perceptron(Learner):
    accepts_missing: ClassVar[bool] = False
    uses_accelerator: ClassVar[bool] = True
    hidden: tuple[Count, ...] = (32,)
    rate: Positive = 0.1
    momentum: Momentum = 0.9
    weight_decay: NonNegative = 1e-5

    @abstractmethod
    def training_runs(self, pasts: Sequence[Past]) -> list[TrainingRun]: ...

    def one_pass(self, prefixes: list[Past], order: Array) -> TrainingRun:
        """Return a run through the longest past. `order` has as many batches for each row."""
        longest = prefixes[-1]
        snapshots = defaultdict(list)
        for past in prefixes:
            snapshots[len(order) // len(longest.rows) * len(past.rows)].append(past)
        rng = np.random.default_rng([longest.seed, MODEL_STREAM])
        initial = initial_parameters(self.sizes(longest), rng)
        return TrainingRun(longest, initial, order.shape[1], lambda: iter([order]), snapshots)

    def sizes(self, past: Past) -> tuple[int, ...]:
        return past.rows.X.shape[1], *self.hidden, past.rows.n_classes or 1

    def fit(self, past: Past) -> Model:
        return self.fit_many([past])[0]

    def fit_many(self, pasts: Sequence[Past]) -> list[Model]:
        by_shape = defaultdict(list)
        for run in self.training_runs(pasts):
            by_shape[self.sizes(run.past), run.batch_size].append(run)
        trained: dict[Past, Array] = {}
        for runs in by_shape.values():
            if chosen_accelerator() != "cpu":
                trained |= stack.train(self, runs)
            elif len(runs[0].initial) <= MAX_KERNEL_PARAMETERS:
                trained |= training.train(self, runs)
            else:
                for run in runs:
                    trained |= stack.train(self, [run])
        return [Network(trained[past], self.sizes(past), target_scale(past)) for past in pasts]
