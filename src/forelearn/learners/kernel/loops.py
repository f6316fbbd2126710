"""A perceptron's compiled steps. They check no index: `workspace.py` lays out their arrays."""

from typing import Any

import numpy as np
from numba import njit

from forelearn.compiled import compiled
from forelearn.compiled.products import BYTES, multiply
from forelearn.rows import Array

FORWARD, GRADIENT, BACKWARD = range(3)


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
def _softmax(scores: Array, top: Array, total: Array) -> None:
    """Turn each column into probabilities."""
    classes, size = scores.shape
    for b in range(size):
        top[b], total[b] = scores[0, b], 0
    for k in range(1, classes):
        for b in range(size):
            top[b] = np.fmax(top[b], scores[k, b])
    for k in range(classes):
        for b in range(size):
            scores[k, b] = _exp(scores[k, b] - top[b])
            total[b] += scores[k, b]
    for k in range(classes):
        for b in range(size):
            scores[k, b] /= total[b]


@compiled
def descend(
    batches: Array,
    table: tuple[Array, Array, Array],
    products: Array,
    by_row: tuple[Array, Array, Array],
    by_weight: tuple[Array, Array, Array],
    transposing: tuple[Array, Array],
    settings: Array,
) -> None:
    """Take a step of SGD with Nesterov momentum on each batch of row numbers."""
    features, targets, row_weights = table
    edges, values, errors = by_row
    weights, gradient, velocity = by_weight
    transposed, transposed_from = transposing
    rate, momentum, decay = settings[0], settings[1], settings[2]
    size, outputs, layers = batches.shape[1], targets.shape[1], len(products)
    u = np.uint64  # Unsigned indices spare the test for negative ones, so the loops vectorise.
    width, last = u(features.shape[1]), edges[layers]
    last_width = u(products[layers - 1, FORWARD].out_row // BYTES)
    scratch = np.empty((outputs + 2, size), np.float32)
    answers, top, total = scratch[:outputs], scratch[outputs], scratch[outputs + 1]
    for step in range(len(batches)):
        for b in range(size):
            row = u(batches[step, b])
            for i in range(width):
                values[u(b) * width + i] = features[row, i]
        for layer in range(layers):
            multiply(products[layer, FORWARD])
            # The ReLU and its slope are arithmetic, since a comparison compiles to a slow store.
            if layer + 1 < layers:
                for i in range(edges[layer + 1], edges[layer + 2]):
                    values[i] = (values[i] + abs(values[i])) * np.float32(0.5)

        for k in range(outputs):
            for b in range(size):
                answers[k, b] = values[last + u(b) * last_width + u(k)]
        if outputs > 1:
            _softmax(answers, top, total)
        # Cross-entropy and half the squared error both have the gradient "prediction - target".
        for k in range(outputs):
            for b in range(size):
                row = u(batches[step, b])
                error = (answers[k, b] - targets[row, k]) * row_weights[row]
                errors[last + u(b) * last_width + u(k)] = error

        for j in range(len(transposed)):
            transposed[j] = weights[transposed_from[j]]
        for layer in range(layers - 1, -1, -1):
            multiply(products[layer, GRADIENT])
            if layer:
                multiply(products[layer, BACKWARD])
                for i in range(edges[layer], edges[layer + 1]):
                    errors[i] *= min(values[i] * np.float32(1e38), np.float32(1))
        for j in range(len(weights)):
            slope = gradient[j] + decay * weights[j]
            velocity[j] = momentum * velocity[j] + slope
            weights[j] -= rate * (slope + momentum * velocity[j])
