"""An MLP's compiled loops. They check no index: `workspace.py` lays out their arrays."""

from typing import Any

import numpy as np
from numba import njit

from forelearn.compiled import compiled
from forelearn.compiled.products import multiplier, multiply_transposed
from forelearn.compiled.vectors import Vector
from forelearn.rows import Array

FORWARD, GRADIENT, BACKWARD = range(3)
u = np.uint64  # Unsigned indices skip the test for negative ones, so that loops vectorise.


@multiplier
def _multiply_and_rectify(product: Vector, out: Vector, companion: Vector) -> tuple[Vector]:
    return (product.where_positive(product),)


@multiplier
def _backpropagate(product: Vector, deltas: Vector, activations: Vector) -> tuple[Vector]:
    return (product.where_positive(activations),)


@multiplier
def _descend(
    gradient: Vector, weights: Vector, velocity: Vector, *hyperparameters: Vector
) -> tuple[Vector, Vector]:
    rate, momentum, decay = hyperparameters
    decayed = gradient + decay * weights
    velocity = momentum * velocity + decayed
    return weights - rate * (decayed + momentum * velocity), velocity


@njit(fastmath={"contract"}, forceinline=True)
def _exp(x: Any) -> Any:
    """exp(x) for x <= 0, to five digits, as exp(x / 64) ** 64. The library's does not vectorise.

    It stops at 1e-13, so that its products stay clear of subnormal numbers, which are slow.
    """
    small, total = max(x, np.float32(-30)) * np.float32(1 / 64), np.float32(1)
    for power in range(7, 0, -1):
        total = np.float32(1) + small * np.float32(1 / power) * total
    for _ in range(6):
        total *= total
    return total


@njit(fastmath={"contract"}, error_model="numpy", forceinline=True)
def _softmax(logits: Array, classes: int, size: int, top: Array, total: Array) -> None:
    """Turn each column of logits[:classes, :size] into probabilities."""
    for b in range(size):
        top[b], total[b] = logits[0, b], 0
    for k in range(1, classes):
        for b in range(size):
            top[b] = np.fmax(top[b], logits[k, b])
    for k in range(classes):
        for b in range(size):
            logits[k, b] = _exp(logits[k, b] - top[b])
            total[b] += logits[k, b]
    for k in range(classes):
        for b in range(size):
            logits[k, b] /= total[b]


@njit(forceinline=True)
def _forward(products: Array) -> None:
    last = len(products) - 1
    for layer in range(last):
        _multiply_and_rectify(products[layer, FORWARD])
    multiply_transposed(products[last, FORWARD])


@compiled
def sgd_steps(
    batches: Array,
    table: tuple[Array, Array, Array],
    products: Array,
    ends: tuple[Array, Array],
    companions: tuple[int, int],
    transposing: tuple[Array, Array, Array],
    hyperparameters: tuple[Any, Any, Any],
) -> None:
    """Take a step of SGD with Nesterov momentum on each batch of row numbers."""
    features, targets, row_weights = table
    inputs, outputs = ends
    to_activations, to_velocity = companions
    weights, transposed, transposed_from = transposing
    size, n_outputs = batches.shape[1], targets.shape[1]
    top, total = np.empty(size, np.float32), np.empty(size, np.float32)
    for step in range(len(batches)):
        for b in range(size):
            row = u(batches[step, b])
            for i in range(features.shape[1]):
                inputs[b, i] = features[row, i]
        _forward(products)
        if n_outputs > 1:
            _softmax(outputs, n_outputs, size, top, total)
        # The outputs become their deltas. Cross-entropy and half the squared error both have the
        # gradient "prediction - target".
        for k in range(n_outputs):
            for b in range(size):
                row = u(batches[step, b])
                outputs[k, b] = (outputs[k, b] - targets[row, k]) * row_weights[row]

        for j in range(len(transposed)):
            transposed[j] = weights[transposed_from[j]]
        for layer in range(len(products) - 1, -1, -1):
            if layer:
                _backpropagate(products[layer, BACKWARD], to_activations)
            _descend(products[layer, GRADIENT], to_velocity, hyperparameters)


@compiled
def infer(
    X: Array,
    parameters: Array,
    products: Array,
    ends: tuple[Array, Array],
    by_weight: tuple[Array, Array],
    answers: Array,
) -> None:
    """Fill `answers`, shaped (outputs, rows).

    The parameters are loaded here, under the GIL, so that threads can share a workspace.
    """
    (inputs, outputs), (weights, indices) = ends, by_weight
    for j in range(len(indices)):
        weights[indices[j]] = parameters[j]
    for start in range(0, len(X), len(inputs)):
        size = min(len(inputs), len(X) - start)
        for b in range(size):
            for i in range(X.shape[1]):
                inputs[b, i] = X[u(start + b), i]
        _forward(products)
        for k in range(len(answers)):
            for b in range(size):
                answers[k, u(start + b)] = outputs[k, b]
