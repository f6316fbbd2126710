"""The perceptrons on a GPU: one torch module of batched weights, trained as users' modules are.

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
from forelearn.learners.course import Course, Recipe, shared_passes, targets
from forelearn.learners.lightning import run_trainer
from forelearn.learners.module_training import Fitting
from forelearn.learners.network import split_layers
from forelearn.rows import Array


def train(recipe: Recipe, courses: list[Course]) -> dict[Past, Array]:
    """Run courses that share layer sizes and a batch size; return each past's parameters."""
    steps = Steps(courses)
    stack = Stack(steps.features, [each.initial for each in courses], recipe.sizes(courses[0].past))
    optimiser = partial(
        torch.optim.SGD,
        stack.parameters(),
        recipe.rate,
        recipe.momentum,
        weight_decay=recipe.weight_decay,
        nesterov=recipe.momentum > 0,
    )
    run_trainer(Fitting(stack, optimiser), iter(steps), chosen_accelerator(), callbacks=[steps])
    return steps.trained


class Stack(torch.nn.Module):
    features: Tensor

    def __init__(self, features: Array, initial: list[Array], sizes: tuple[int, ...]) -> None:
        super().__init__()
        self.sizes = sizes
        self.register_buffer("features", torch.from_numpy(features))
        self.weights = torch.nn.Parameter(torch.from_numpy(np.stack(initial)))

    def forward(self, rows: Tensor, t: Tensor) -> Tensor:
        """Take row numbers, shaped (models, batch size), and return one model's after another."""
        values = self.features[rows].mT
        for depth, (weight, bias) in enumerate(split_layers(self.weights, self.sizes)):
            values = torch.baddbmm(bias, weight, values.relu() if depth else values)
        return values.mT.flatten(0, 1)


class Steps(Callback):
    """Gives every model's next batch at once, and keeps each model as its pasts come due."""

    def __init__(self, courses: list[Course]) -> None:
        self.courses = courses
        # Each stream's rows are held once, however many models train on its prefixes.
        groups = shared_passes([course.past for course in courses])
        longest = [group[-1] for group in groups]
        starts = np.cumsum([0] + [len(past.rows) for past in longest])
        first_row = {past: at for group, at in zip(groups, starts, strict=False) for past in group}
        self.first_rows = np.array([[first_row[course.past]] for course in courses])
        self.features = np.concatenate([past.rows.X for past in longest], dtype=np.float32)
        classify = longest[0].rows.n_classes > 0
        self.y = np.concatenate([p.rows.y if classify else targets(p)[:, 0] for p in longest])
        weights = [np.ones(len(p.rows)) if p.weight is None else p.weight for p in longest]
        # Each model is to have the whole of its own loss, which is half of a squared error.
        self.weight = np.concatenate(weights, dtype=np.float32) * len(courses) / (2 - classify)
        self.due: dict[int, list[tuple[int, Past]]] = defaultdict(list)
        for model, course in enumerate(courses):
            for step, pasts in course.snapshots.items():
                self.due[step] += [(model, past) for past in pasts]
        self.trained: dict[Past, Array] = {}

    def __iter__(self) -> Iterator[tuple[Tensor, ...]]:
        # A model whose course has ended is kept already, so it may as well go on with any rows.
        idle = np.zeros(self.courses[0].batch_size, int)
        each = (chain.from_iterable(course.batches()) for course in self.courses)
        for batches in zip_longest(*each, fillvalue=idle):
            rows = np.stack(batches) + self.first_rows
            parts = rows, np.empty(0, np.float32), self.y[rows.ravel()], self.weight[rows.ravel()]
            yield tuple(map(torch.from_numpy, parts))

    def on_train_batch_end(self, trainer: Trainer, fitting: Any, *batch: Any) -> None:
        for model, past in self.due[trainer.global_step]:
            self.trained[past] = fitting.module.weights[model].numpy(force=True).copy()
