"""The arrays in which the compiled loops train one perceptron after another."""

import math
from collections.abc import Iterator

import numpy as np

from forelearn.compiled.products import BYTES, Product, aligned, padded, product
from forelearn.learners.base import Past
from forelearn.learners.course import Course, Recipe, targets
from forelearn.learners.kernel.loops import descend
from forelearn.rows import Array


def _matrices(shapes: list[tuple[int, int]]) -> tuple[Array, list[Array]]:
    """Return a run of zeros, and the matrices into which it is cut."""
    # Long rows of a round length would all compete for the same few lines of the cache.
    spaced = [(rows, columns + 16 * (columns % 128 == 0)) for rows, columns in shapes]
    ends = np.cumsum([math.prod(shape) for shape in spaced])
    flat = aligned(ends[-1])
    flat.fill(0)
    whole = map(np.reshape, np.split(flat, ends[:-1]), spaced, strict=True)
    return flat, [matrix[:, :columns] for matrix, (_, columns) in zip(whole, shapes, strict=True)]


def _places(flat: Array, matrix: Array) -> Array:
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
        self.values, values = _matrices(by_row)
        self.errors, errors = _matrices(by_row)
        self.edges = np.array([_places(self.values, each)[0, 0] for each in values], np.uint64)
        self.width = values[0].strides[0] // BYTES
        for matrix, count in zip(values, units, strict=True):
            matrix[:, count] = 1

        layers = range(len(sizes) - 1)
        by_weight = [(padded(units[k] + 1), units[k + 1]) for k in layers]
        self.weights, weights = _matrices(by_weight)
        self.gradient, gradients = _matrices(by_weight)
        self.velocity, _ = _matrices(by_weight)
        # Errors flow back through each layer but the first.
        self.transposed, backward = _matrices([(sizes[k + 1] * (k > 0), units[k]) for k in layers])
        products = [
            [
                product(values[k + 1], values[k], weights[k], batch, units[k] + 1),
                product(
                    gradients[k], values[k].T, errors[k + 1][:, : units[k + 1]], units[k] + 1, batch
                ),
                product(errors[k], errors[k + 1], backward[k], batch, sizes[k + 1]),
            ]
            for k in layers
        ]
        self.products = np.array(products, [(name, np.int64) for name in Product._fields])

        places = [_places(self.weights, matrix).T for matrix in weights]
        # The spaces between rows are never read, so they may hold any weight.
        self.transposed_from = np.zeros(len(self.transposed), np.uint32)
        for k in layers[1:]:
            sources = places[k][: sizes[k + 1], : units[k]]
            self.transposed_from[_places(self.transposed, backward[k])] = sources
        self.places = np.concatenate(
            [
                places[k][: sizes[k + 1], columns].ravel()
                for k in layers
                for columns in (slice(sizes[k]), units[k])
            ]
        )
        """Where each of a `Network`'s parameters is among the weights."""

    def train(self, recipe: Recipe, course: Course) -> Iterator[tuple[Past, Array]]:
        """Run the course, and yield each of its pasts with the parameters of its model."""
        for array in (self.weights, self.velocity):
            array.fill(0)
        self.weights[self.places] = course.initial
        settings = np.array([recipe.rate, recipe.momentum, recipe.weight_decay], np.float32)
        arrays = (
            self._table(course.past),
            self.products,
            (self.edges, self.values, self.errors),
            (self.weights, self.gradient, self.velocity),
            (self.transposed, self.transposed_from),
        )
        pieces, held, done = course.batches(), np.empty(0), 0
        for stop, pasts in sorted(course.snapshots.items()):
            while done < stop:
                held = held if len(held) else np.ascontiguousarray(next(pieces))
                batches, held = held[: stop - done], held[stop - done :]
                descend(batches, *arrays, settings)
                done += len(batches)
            parameters = self.weights[self.places]
            yield from ((past, parameters) for past in pasts)

    def _table(self, past: Past) -> tuple[Array, Array, Array]:
        X = past.rows.X
        features = np.zeros((len(X), self.width), np.float32)
        features[:, : self.sizes[0]], features[:, self.sizes[0]] = X, 1
        weight = np.ones(len(X)) if past.weight is None else past.weight
        return features, targets(past), (weight / self.batch).astype(np.float32)
