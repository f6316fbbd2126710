"""The usual answer to drift: train on all of the past, and then some more on its latest part."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from forelearn.learners.base import Past
from forelearn.learners.mlp import Mlp
from forelearn.learners.perceptron import MODEL_STREAM
from forelearn.learners.training_run import TrainingRun
from forelearn.rows import Array
from forelearn.settings import Count, settings


@settings
class FineTuned(Mlp):
    """`Mlp`, followed by `tuning_steps` batches from the `latest` share of the rows."""

    latest: Annotated[float, Field(gt=0, le=1)] = 0.1
    tuning_steps: Count = 200

    def _training_run(self, past: Past) -> TrainingRun:
        run, rows = super()._training_run(past), len(past.rows)

        def batches() -> Iterator[Array]:
            yield from run.batches()
            rng = np.random.default_rng([past.seed, MODEL_STREAM, rows, self.tuning_steps])
            first = int(rows * (1 - self.latest))
            yield rng.integers(first, rows, (self.tuning_steps, run.batch_size))

        return replace(run, batches=batches, snapshots={run.steps + self.tuning_steps: [past]})
