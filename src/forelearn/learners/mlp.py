"""The paper's batch multilayer perceptron."""

from collections.abc import Iterator, Sequence

import numpy as np

from forelearn.learners.base import Past
from forelearn.learners.network import initial_parameters
from forelearn.learners.perceptron import MODEL_STREAM, Perceptron
from forelearn.learners.training_run import TrainingRun
from forelearn.rows import Array
from forelearn.settings import Count, settings

SMALL_BATCH = 2
# How many row numbers a model shuffles at a time.
_ROWS_PER_DRAW = 100_000


@settings
class Mlp(Perceptron):
    """Shuffled minibatches with Nesterov momentum; the last partial batch is dropped."""

    epochs: Count = 100
    batch_size: Count = 32

    def seconds(self, past_sizes: Array) -> float:
        return 2e-6 * self.epochs * past_sizes.sum()

    def training_runs(self, pasts: Sequence[Past]) -> list[TrainingRun]:
        return [self._training_run(past) for past in pasts]

    def _training_run(self, past: Past) -> TrainingRun:
        rows = len(past.rows)
        size = self.batch_size if rows > self.batch_size else min(SMALL_BATCH, rows)
        rng = np.random.default_rng([past.seed, MODEL_STREAM, rows])
        initial = initial_parameters(self.sizes(past), rng)
        snapshots = {self.epochs * (rows // size): [past]}
        return TrainingRun(past, initial, size, lambda: self._shuffled(rows, size, rng), snapshots)

    def _shuffled(self, rows: int, size: int, rng: np.random.Generator) -> Iterator[Array]:
        from forelearn.learners.kernel.shuffle import shuffle_each

        epochs_per_draw = max(1, _ROWS_PER_DRAW // rows)
        for done in range(0, self.epochs, epochs_per_draw):
            orders = np.tile(np.arange(rows), (min(epochs_per_draw, self.epochs - done), 1))
            shuffle_each(orders, rng)
            yield orders[:, : rows // size * size].reshape(-1, size)
