"""The arrays in which the compiled loops train or evaluate one MLP after another."""

import math
from collections.abc import Iterator

import numpy as np

from forelearn.compiled.products import BYTES, Product, aligned, padded, product
from forelearn.learners.base import Past
from forelearn.learners.kernel.loops import infer, sgd_steps
from forelearn.learners.training_run import Hyperparameters, TrainingRun, targets
from forelearn.rows import Array


def _matrices(shapes: list[tuple[int, int]]) -> tuple[Array, list[Array]]:
    """Return a buffer of zeros, and the matrices into which it is cut."""
    # Rows whose stride is a power of two would map to the same few cache sets.
    spaced = [(rows, columns + 16 * (columns % 128 == 0)) for rows, columns in shapes]
    ends = np.cumsum([math.prod(shape) for shape in spaced])
    flat = aligned(ends[-1])
    flat.fill(0)
    whole = map(np.reshape, np.split(flat, ends[:-1]), spaced, strict=True)
    return flat, [matrix[:, :columns] for matrix, (_, columns) in zip(whole, shapes, strict=True)]


def _indices(flat: Array, matrix: Array) -> Array:
    """Return the index in `flat` of each of a matrix's numbers."""
    first, stride = matrix.ctypes.data - flat.ctypes.data, matrix.strides[0]
    return (first + stride * np.arange(len(matrix)))[:, None] // BYTES + np.arange(matrix.shape[1])


class Workspace:
    """A layer's input ends in a column of ones, so its bias is one more row of its weights.

    The padding's weights start at zero and get no gradient, so they stay there.
    """

    def __init__(self, sizes: tuple[int, ...], batch: int) -> None:
        self.sizes, self.batch = sizes, batch
        units = [sizes[0], *map(padded, sizes[1:])]
        by_row = [(padded(batch), padded(count + 1)) for count in units]
        self.activations, activations = _matrices(by_row)
        self.deltas, deltas = _matrices(by_row)
        self.offsets = np.array(
            [_indices(self.activations, each)[0, 0] for each in activations], np.uint64
        )
        self.width = activations[0].strides[0] // BYTES
        for matrix, count in zip(activations, units, strict=True):
            matrix[:, count] = 1

        layers = range(len(sizes) - 1)
        by_weight = [(padded(units[k] + 1), units[k + 1]) for k in layers]
        self.weights, weights = _matrices(by_weight)
        self.gradient, gradients = _matrices(by_weight)
        self.velocity, _ = _matrices(by_weight)
        # Deltas are propagated back through each layer but the first.
        self.transposed, backward = _matrices([(sizes[k + 1] * (k > 0), units[k]) for k in layers])
        products = [
            [
                product(activations[k + 1], activations[k], weights[k], batch, units[k] + 1),
                product(
                    gradients[k],
                    activations[k].T,
                    deltas[k + 1][:, : units[k + 1]],
                    units[k] + 1,
                    batch,
                ),
                product(deltas[k], deltas[k + 1], backward[k], batch, sizes[k + 1]),
            ]
            for k in layers
        ]
        self.products = np.array(products, [(name, np.int64) for name in Product._fields])

        indices = [_indices(self.weights, matrix).T for matrix in weights]
        # The spaces between rows are never read, so they may hold any weight.
        self.transposed_from = np.zeros(len(self.transposed), np.uint32)
        for k in layers[1:]:
            sources = indices[k][: sizes[k + 1], : units[k]]
            self.transposed_from[_indices(self.transposed, backward[k])] = sources
        self.indices = np.concatenate(
            [
                indices[k][: sizes[k + 1], columns].ravel()
                for k in layers
                for columns in (slice(sizes[k]), units[k])
            ]
        )
        """Where each of a `Network`'s parameters is among the weights."""

    def train(self, settings: Hyperparameters, run: TrainingRun) -> Iterator[tuple[Past, Array]]:
        """Train, and yield each of its pasts with the parameters of its model."""
        for array in (self.weights, self.velocity):
            array.fill(0)
        self.weights[self.indices] = run.initial
        hyperparameters = np.array(
            [settings.rate, settings.momentum, settings.weight_decay], np.float32
        )
        arrays = (
            self._table(run.past),
            self.products,
            (self.offsets, self.activations, self.deltas),
            (self.weights, self.gradient, self.velocity),
            (self.transposed, self.transposed_from),
        )
        chunks, pending, done = run.batches(), np.empty(0), 0
        for stop, pasts in sorted(run.snapshots.items()):
            while done < stop:
                pending = pending if len(pending) else np.ascontiguousarray(next(chunks))
                batches, pending = pending[: stop - done], pending[stop - done :]
                sgd_steps(batches, *arrays, hyperparameters)
                done += len(batches)
            parameters = self.weights[self.indices]
            yield from ((past, parameters) for past in pasts)

    def outputs(self, parameters: Array, X: Array) -> Array:
        """Return a network's outputs, shaped (outputs, rows)."""
        if X.shape[1:] != self.sizes[:1] or parameters.shape != self.indices.shape:
            raise ValueError(f"the features or the weights do not fit the layers {self.sizes}")
        outputs = np.empty((self.sizes[-1], len(X)), np.float32)
        X, parameters = (np.ascontiguousarray(array, np.float32) for array in (X, parameters))
        by_row, by_weight = (self.offsets, self.activations), (self.weights, self.indices)
        infer(X, parameters, self.products, by_row, by_weight, outputs)
        return outputs

    def _table(self, past: Past) -> tuple[Array, Array, Array]:
        X = past.rows.X
        features = np.zeros((len(X), self.width), np.float32)
        features[:, : self.sizes[0]], features[:, self.sizes[0]] = X, 1
        weight = np.ones(len(X)) if past.weight is None else past.weight
        return features, targets(past), (weight / self.batch).astype(np.float32)
