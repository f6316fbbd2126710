"""An MLP's compiled loops. They check no index: `workspace.py` lays out their arrays."""

from typing import Any

import numpy as np
from numba import njit

from forelearn.compiled import compiled
from forelearn.compiled.products import BYTES, multiply
from forelearn.rows import Array

FORWARD, GRADIENT, BACKWARD = range(3)
u = np.uint64  # Unsigned indices skip the test for negative ones, so that loops vectorise.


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
def _softmax(logits: Array, top: Array, total: Array) -> None:
    """Turn each column into probabilities."""
    classes, size = logits.shape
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
def _forward(products: Array, offsets: Array, activations: Array, outputs: Array) -> None:
    """Take the batch in the first layer's activations to `outputs`, shaped (outputs, batch)."""
    layers = len(products)
    for layer in range(layers):
        multiply(products[layer, FORWARD])
        # The ReLU and its derivative are arithmetic, since a comparison compiles to a slow store.
        if layer + 1 < layers:
            for i in range(offsets[layer + 1], offsets[layer + 2]):
                activations[i] = (activations[i] + abs(activations[i])) * np.float32(0.5)
    last, stride = offsets[layers], u(products[layers - 1, FORWARD].out_row // BYTES)
    for k in range(outputs.shape[0]):
        for b in range(outputs.shape[1]):
            outputs[k, b] = activations[last + u(b) * stride + u(k)]


@compiled
def sgd_steps(
    batches: Array,
    table: tuple[Array, Array, Array],
    products: Array,
    by_row: tuple[Array, Array, Array],
    by_weight: tuple[Array, Array, Array],
    transposing: tuple[Array, Array],
    hyperparameters: Array,
) -> None:
    """Take a step of SGD with Nesterov momentum on each batch of row numbers."""
    features, targets, row_weights = table
    offsets, activations, deltas = by_row
    weights, gradient, velocity = by_weight
    transposed, transposed_from = transposing
    rate, momentum, decay = hyperparameters[0], hyperparameters[1], hyperparameters[2]
    size, n_outputs, layers = batches.shape[1], targets.shape[1], len(products)
    width, last = u(features.shape[1]), offsets[layers]
    last_width = u(products[layers - 1, FORWARD].out_row // BYTES)
    scratch = np.empty((n_outputs + 2, size), np.float32)
    outputs, top, total = scratch[:n_outputs], scratch[n_outputs], scratch[n_outputs + 1]
    for step in range(len(batches)):
        for b in range(size):
            row = u(batches[step, b])
            for i in range(width):
                activations[u(b) * width + i] = features[row, i]
        _forward(products, offsets, activations, outputs)
        if n_outputs > 1:
            _softmax(outputs, top, total)
        # Cross-entropy and half the squared error both have the gradient "prediction - target".
        for k in range(n_outputs):
            for b in range(size):
                row = u(batches[step, b])
                delta = (outputs[k, b] - targets[row, k]) * row_weights[row]
                deltas[last + u(b) * last_width + u(k)] = delta

        for j in range(len(transposed)):
            transposed[j] = weights[transposed_from[j]]
        for layer in range(layers - 1, -1, -1):
            multiply(products[layer, GRADIENT])
            if layer:
                multiply(products[layer, BACKWARD])
                for i in range(offsets[layer], offsets[layer + 1]):
                    deltas[i] *= min(activations[i] * np.float32(1e38), np.float32(1))
        for j in range(len(weights)):
            decayed = gradient[j] + decay * weights[j]
            velocity[j] = momentum * velocity[j] + decayed
            weights[j] -= rate * (decayed + momentum * velocity[j])


@compiled
def infer(
    X: Array,
    parameters: Array,
    products: Array,
    by_row: tuple[Array, Array],
    by_weight: tuple[Array, Array],
    outputs: Array,
) -> None:
    """Fill `outputs`, shaped (outputs, rows).

    The parameters are loaded here, under the GIL, so that threads can share a workspace.
    """
    (offsets, activations), (weights, indices) = by_row, by_weight
    for j in range(len(indices)):
        weights[indices[j]] = parameters[j]
    batch, width = products[0, FORWARD].rows, u(products[0, FORWARD].left_row // BYTES)
    for start in range(0, len(X), batch):
        for b in range(min(batch, len(X) - start)):
            for i in range(u(X.shape[1])):
                activations[u(b) * width + i] = X[u(start + b), i]
        _forward(products, offsets, activations, outputs[:, start : start + batch])
