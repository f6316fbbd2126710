"""MLPs by autograd: one torch module of batched weights, trained as users' modules are.

A GPU would idle on one small model. No operation mixes two of them, so one that diverges leaves
the others as they would be alone.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain, zip_longest
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, Trainer
from torch import Tensor

from forelearn.learners.base import Past, chosen_accelerator
from forelearn.learners.lightning import run_trainer
from forelearn.learners.module_training import Fitting
from forelearn.learners.network import split_layers
from forelearn.learners.training_run import Hyperparameters, TrainingRun, shared_passes, targets
from forelearn.rows import Array


def train(settings: Hyperparameters, runs: list[TrainingRun]) -> dict[Past, Array]:
    """Train models that share layer sizes and a batch size; return each past's parameters."""
    steps = Steps(runs)
    stack = Stack(steps.features, [each.initial for each in runs], settings.sizes(runs[0].past))
    optimiser = partial(
        torch.optim.SGD,
        stack.parameters(),
        settings.rate,
        settings.momentum,
        weight_decay=settings.weight_decay,
        nesterov=settings.momentum > 0,
        fused=True,
    )
    run_trainer(Fitting(stack, optimiser), iter(steps), chosen_accelerator(), callbacks=[steps])
    return steps.trained


class Stack(torch.nn.Module):
    features: Tensor

    def __init__(self, features: Array, initial: list[Array], sizes: tuple[int, ...]) -> None:
        super().__init__()
        self.register_buffer("features", torch.from_numpy(features))
        weights, biases = zip(*split_layers(np.stack(initial), sizes), strict=True)
        # Stored as (inputs, outputs), a weight's gradient needs no transposing.
        self.weights = torch.nn.ParameterList(torch.tensor(each.mT.copy()) for each in weights)
        self.biases = torch.nn.ParameterList(torch.tensor(each.mT.copy()) for each in biases)

    def forward(self, rows: Tensor, t: Tensor) -> Tensor:
        """Take row numbers, shaped (models, batch size), and return one model's after another."""
        values = self.features[rows]
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = torch.baddbmm(bias, values.relu() if depth else values, weight)
        return values.flatten(0, 1)

    def parameters_of(self, model: int) -> Array:
        layers = chain.from_iterable(zip(self.weights, self.biases, strict=True))
        return torch.cat([part[model].T.ravel() for part in layers]).numpy(force=True)


class Steps(Callback):
    """Gives every model's next batch at once, and keeps each model at its snapshots' steps."""

    def __init__(self, runs: list[TrainingRun]) -> None:
        self.runs = runs
        # Each stream's rows are held once, however many models train on its prefixes.
        groups = shared_passes([run.past for run in runs])
        longest = [group[-1] for group in groups]
        starts = np.cumsum([0] + [len(past.rows) for past in longest])
        first_row = {past: at for group, at in zip(groups, starts, strict=False) for past in group}
        self.first_rows = np.array([[first_row[run.past]] for run in runs])
        self.features = np.concatenate([past.rows.X for past in longest], dtype=np.float32)
        classify = longest[0].rows.n_classes > 0
        self.y = np.concatenate([p.rows.y if classify else targets(p)[:, 0] for p in longest])
        weights = [np.ones(len(p.rows)) if p.weight is None else p.weight for p in longest]
        # This undoes the mean over the models, and halves a squared error.
        self.weight = np.concatenate(weights, dtype=np.float32) * len(runs) / (2 - classify)
        self.due: dict[int, list[tuple[int, Past]]] = defaultdict(list)
        for model, run in enumerate(runs):
            for step, pasts in run.snapshots.items():
                self.due[step] += [(model, past) for past in pasts]
        self.trained: dict[Past, Array] = {}

    def __iter__(self) -> Iterator[tuple[Tensor, ...]]:
        # A model whose run has ended is kept already, so it goes on with arbitrary rows.
        idle = np.zeros(self.runs[0].batch_size, int)
        each = (chain.from_iterable(run.batches()) for run in self.runs)
        for batches in zip_longest(*each, fillvalue=idle):
            rows = np.stack(batches) + self.first_rows
            parts = rows, np.empty(0, np.float32), self.y[rows.ravel()], self.weight[rows.ravel()]
            yield tuple(map(torch.from_numpy, parts))

    def on_train_batch_end(self, trainer: Trainer, fitting: Any, *batch: Any) -> None:
        for model, past in self.due[trainer.global_step]:
            self.trained[past] = fitting.module.parameters_of(model)
