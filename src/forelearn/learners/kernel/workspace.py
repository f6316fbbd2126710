"""The arrays in which the compiled loops train or evaluate one MLP after another."""

import math
from collections.abc import Iterator

import numpy as np

from forelearn.compiled.products import CACHE_LINE, TILE, Product, aligned, padded, product
from forelearn.compiled.vectors import BYTES
from forelearn.learners.base import Past
from forelearn.learners.kernel.loops import BACKWARD, FORWARD, GRADIENT, infer, sgd_steps
from forelearn.learners.training_run import Hyperparameters, TrainingRun, targets
from forelearn.rows import Array

# Rows are copied in blocks of this type, since a loop over so few numbers is mostly overhead.
BLOCK = np.dtype([("numbers", np.float32, TILE)])


def _zeros(*shape: int) -> Array:
    numbers = aligned(*shape)
    numbers.fill(0)
    return numbers


def _stride(columns: int) -> int:
    """Start rows on cache lines, but not a power of two apart, which crowds a few cache sets."""
    line = CACHE_LINE // BYTES
    stride = columns if columns < line else padded(columns, line)
    return stride + line * (stride % 128 == 0)


def _matrices(shapes: list[tuple[int, int]]) -> tuple[Array, list[Array]]:
    """Return a buffer of zeros, and the matrices into which it is cut."""
    spaced = [(rows, _stride(columns)) for rows, columns in shapes]
    bounds = np.cumsum([0, *map(math.prod, spaced)])
    flat = _zeros(bounds[-1])
    whole = map(np.reshape, np.split(flat, bounds[1:]), spaced, strict=False)
    return flat, [matrix[:, :columns] for matrix, (_, columns) in zip(whole, shapes, strict=True)]


def _distance(start: Array, end: Array) -> int:
    return end.ctypes.data - start.ctypes.data


def _indices(flat: Array, matrix: Array) -> Array:
    """Return the index in `flat` of each of a matrix's numbers."""
    first, stride = _distance(flat, matrix), matrix.strides[0]
    return (first + stride * np.arange(len(matrix)))[:, None] // BYTES + np.arange(matrix.shape[1])


class Workspace:
    """A layer's input ends in a column of ones, so its bias is one more row of its weights.

    The last layer has too few units to fill a vector, so its weights and outputs are transposed.
    The padding's weights start at zero and get no gradient, so they stay there.
    """

    def __init__(self, sizes: tuple[int, ...], batch: int) -> None:
        self.sizes, self.batch = sizes, batch
        n_outputs, last = sizes[-1], len(sizes) - 2
        units = [sizes[0], *map(padded, sizes[1:-1])]
        widths = [padded(count + 1) for count in units]
        self.inputs = _zeros(padded(batch), widths[0])
        self.outputs = _zeros(padded(n_outputs), padded(batch))
        by_row = [(padded(batch), width) for width in widths[1:]]
        self.hidden, hidden = _matrices(by_row)
        self.deltas, deltas = _matrices(by_row)
        activations = [self.inputs, *hidden]
        for matrix, count in zip(activations, units, strict=True):
            matrix[:, count] = 1

        by_weight = [*zip(widths, units[1:], strict=False), (padded(n_outputs), widths[last])]
        self.weights, weights = _matrices(by_weight)
        self.velocity, _ = _matrices(by_weight)
        # Deltas are propagated back through each layer but the first.
        self.transposed, backward = _matrices([(sizes[k + 1], units[k]) for k in range(1, last)])
        backward = [*backward, weights[last][:, : units[last]]]

        deltas = [each[:, :count] for each, count in zip(deltas, units[1:], strict=True)]
        deltas.append(self.outputs.T)
        self.products = np.zeros((last + 1, 3), [(name, np.int64) for name in Product._fields])
        for k in range(last):
            self.products[k, [FORWARD, GRADIENT]] = [
                product(activations[k + 1], activations[k], weights[k], batch, units[k] + 1),
                product(weights[k], activations[k].T, deltas[k], units[k] + 1, batch),
            ]
        self.products[last, [FORWARD, GRADIENT]] = [
            product(self.outputs, weights[last], activations[last], n_outputs, batch),
            product(weights[last], self.outputs, activations[last], n_outputs, batch),
        ]
        for k in range(1, last + 1):
            self.products[k, BACKWARD] = product(
                deltas[k - 1], deltas[k], backward[k - 1], batch, sizes[k + 1]
            )

        # Each layer's are shaped (outputs, inputs), like a `Network`'s weights.
        indices = [_indices(self.weights, matrix).T for matrix in weights]
        indices[last] = indices[last].T
        # The spaces between rows are never read, so they may hold any weight.
        self.transposed_from = np.zeros(len(self.transposed), np.uint32)
        for k in range(1, last):
            sources = indices[k][: sizes[k + 1], : units[k]]
            self.transposed_from[_indices(self.transposed, backward[k - 1])] = sources
        self.indices = np.concatenate(
            [
                indices[k][: sizes[k + 1], columns].ravel()
                for k in range(last + 1)
                for columns in (slice(sizes[k]), units[k])
            ]
        )
        """Where each of a `Network`'s parameters is among the weights."""

    def train(self, settings: Hyperparameters, run: TrainingRun) -> Iterator[tuple[Past, Array]]:
        """Train, and yield each of its pasts with the parameters of its model."""
        for array in (self.weights, self.velocity):
            array.fill(0)
        self.weights[self.indices] = run.initial
        arguments = (
            self._table(run.past),
            self.products,
            (self.inputs.view(BLOCK), self.outputs),
            (_distance(self.deltas, self.hidden), _distance(self.weights, self.velocity)),
            (self.weights, self.transposed, self.transposed_from),
            tuple(map(np.float32, (settings.rate, settings.momentum, settings.weight_decay))),
        )
        chunks, pending, done = run.batches(), np.empty(0), 0
        for stop, pasts in sorted(run.snapshots.items()):
            while done < stop:
                pending = pending if len(pending) else np.ascontiguousarray(next(chunks))
                batches, pending = pending[: stop - done], pending[stop - done :]
                sgd_steps(batches, *arguments)
                done += len(batches)
            parameters = self.weights[self.indices]
            yield from ((past, parameters) for past in pasts)

    def infer(self, parameters: Array, X: Array) -> Array:
        """Return a network's outputs, shaped (outputs, rows)."""
        if X.shape[1:] != self.sizes[:1] or parameters.shape != self.indices.shape:
            raise ValueError(f"the features or the weights do not fit the layers {self.sizes}")
        answers = np.empty((self.sizes[-1], len(X)), np.float32)
        X, parameters = (np.ascontiguousarray(array, np.float32) for array in (X, parameters))
        ends, by_weight = (self.inputs, self.outputs), (self.weights, self.indices)
        infer(X, parameters, self.products, ends, by_weight, answers)
        return answers

    def _table(self, past: Past) -> tuple[Array, Array, Array]:
        X = past.rows.X
        features = _zeros(len(X), self.inputs.shape[1])
        features[:, : self.sizes[0]], features[:, self.sizes[0]] = X, 1
        weight = np.ones(len(X)) if past.weight is None else past.weight
        return features.view(BLOCK), targets(past), (weight / self.batch).astype(np.float32)
