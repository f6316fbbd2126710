"""A trained ReLU network. It predicts with the compiled loops, so scoring never loads torch."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from forelearn.learners.base import Model
from forelearn.rows import Array
lazy from forelearn.learners.kernel.workspace import Workspace

# Larger weights mean divergence, which can kill every ReLU and so end without a NaN.
MAX_WEIGHT = 1e6
INFERENCE_BATCH = 64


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
    """In regression, the mean and standard deviation that standardised the target."""

    @property
    def diverged(self) -> bool:
        return not np.abs(self.parameters).max() < MAX_WEIGHT

    def predict(self, X: Array, t: Array) -> Array:
        outputs = _workspace(self.sizes).infer(self.parameters, X)
        if self.target_scale is not None:
            mean, scale = self.target_scale
            return mean + scale * outputs[0].astype(np.float64)
        unnormalised = np.exp(outputs - outputs.max(axis=0), dtype=np.float64)
        return (unnormalised / unnormalised.sum(axis=0)).T

    def decide(self, X: Array, t: Array) -> Array:
        if self.sizes[-1] != 2:
            return super().decide(X, t)
        # The workflow scores tens of thousands of these, and a softmax would double the cost.
        first, second = _workspace(self.sizes).infer(self.parameters, X)
        logit = second - first
        decisions = (logit > 0).astype(np.float64)
        decisions[~np.isfinite(logit)] = np.nan
        return decisions


@lru_cache(maxsize=4)
def _workspace(sizes: tuple[int, ...]) -> Workspace:
    return Workspace(sizes, INFERENCE_BATCH)
