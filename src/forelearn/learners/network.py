"""A trained ReLU network. It predicts in NumPy, so that scoring it never loads torch."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from forelearn.learners.base import Model
from forelearn.rows import Array

# Sound weights stay many orders below this. A blow-up can kill every unit and end finite.
LARGEST_SOUND_WEIGHT = 1e6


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
        outputs = self._outputs(X)
        if self.target_scale is not None:
            mean, spread = self.target_scale
            return mean + spread * outputs[0].astype(np.float64)
        odds = np.exp(outputs - outputs.max(axis=0), dtype=np.float64)
        return (odds / odds.sum(axis=0)).T

    def decide(self, X: Array, t: Array) -> Array:
        if self.sizes[-1] != 2:
            return super().decide(X, t)
        # The workflow scores tens of thousands of these, and a softmax would double the cost.
        first, second = self._outputs(X)
        return np.heaviside(second - first, 0)

    def _outputs(self, X: Array) -> Array:
        values = X.T
        for depth, (weight, bias) in enumerate(split_layers(self.parameters, self.sizes)):
            # `clip` and `dot` are several times faster here than `maximum` and `@`.
            if depth:
                values.clip(0, np.inf, out=values)
            values = np.dot(weight, values)
            values += bias
        return values
