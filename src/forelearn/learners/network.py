"""A trained ReLU network. It predicts in NumPy, so that scoring it never loads torch."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from forelearn.learners.base import Model
from forelearn.rows import Array

# Sound weights stay many orders below this. A blow-up can kill every unit and end finite.
LARGEST_SOUND_WEIGHT = 1e6
ROWS_IN_CACHE = 1024


def initial_parameters(sizes: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Draw from PyTorch's default for a linear layer: uniform within 1 / sqrt(inputs)."""
    layers = [
        rng.uniform(-1, 1, outputs * (inputs + 1)) / np.sqrt(inputs)
        for inputs, outputs in pairwise(sizes)
    ]
    return np.concatenate(layers, dtype=np.float32)


def split_layers(parameters: Any, sizes: tuple[int, ...]) -> list[tuple[Any, Any]]:
    """View the last axis as each layer's weight (outputs, inputs) and bias (outputs, 1)."""
    layers, start = [], 0
    for inputs, outputs in pairwise(sizes):
        middle, end = start + outputs * inputs, start + outputs * (inputs + 1)
        weight = parameters[..., start:middle].reshape(*parameters.shape[:-1], outputs, inputs)
        layers.append((weight, parameters[..., middle:end, None]))
        start = end
    return layers


@dataclass
class Network(Model):
    parameters: Array
    sizes: tuple[int, ...]
    target_scale: tuple[float, float] | None = None
    """In regression, the mean and spread that standardised the target."""

    @property
    def diverged(self) -> bool:
        return not np.abs(self.parameters).max() < LARGEST_SOUND_WEIGHT

    def predict(self, X: Array, t: Array) -> Array:
        outputs = self._outputs(X, np.eye(self.sizes[-1], dtype=np.float32))
        if self.target_scale is not None:
            mean, spread = self.target_scale
            return mean + spread * outputs[:, 0].astype(np.float64)
        odds = np.exp(outputs - outputs.max(axis=1, keepdims=True), dtype=np.float64)
        return odds / odds.sum(axis=1, keepdims=True)

    def decide(self, X: Array, t: Array) -> Array:
        if self.sizes[-1] != 2:
            return super().decide(X, t)
        # The workflow scores tens of thousands of these, and a softmax would double the cost.
        lead = self._outputs(X, np.array([-1, 1], np.float32))
        return np.where(np.isfinite(lead), lead > 0, np.nan)

    def _outputs(self, X: Array, mix: Array) -> Array:
        """Return the outputs times `mix`.

        relu(z + b) is max(z, -b) + b, and the next layer's bias can take that b. This spares a pass
        over the units, which costs as much as a narrow layer's product.
        """
        steps, carried = [], np.zeros(self.sizes[0], np.float32)
        for weight, bias in split_layers(self.parameters, self.sizes):
            carried = weight @ carried + bias[:, 0]
            floor = np.repeat(-carried[None], min(len(X), ROWS_IN_CACHE), axis=0)
            steps.append((weight.T, floor))
        last, pieces = steps.pop()[0] @ mix, []
        for start in range(0, max(len(X), 1), ROWS_IN_CACHE):
            values = X[start : start + ROWS_IN_CACHE]
            for weight, floor in steps:
                values = np.dot(values, weight)  # On one column it is far quicker than `@`.
                np.maximum(values, floor[: len(values)], out=values)
            pieces.append(np.dot(values, last))
        return np.concatenate(pieces) + carried @ mix
