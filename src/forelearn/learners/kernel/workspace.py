"""The arrays in which the compiled loops train one perceptron after another."""

import math
from collections.abc import Iterator

import numpy as np

from forelearn.learners.base import Past
from forelearn.learners.course import Course, Recipe, targets
from forelearn.learners.kernel.loops import TILE, Product, descend
from forelearn.rows import Array


def _padded(size: int) -> int:
    return math.ceil(size / TILE) * TILE


def _matrices(shapes: list[tuple[int, int]]) -> tuple[Array, list[Array]]:
    """Return zeros that start on a cache line, and the matrices into which they are cut."""
    ends = np.cumsum([0, *map(math.prod, shapes)])
    memory = np.zeros(ends[-1] + 16, np.float32)
    flat = memory[-memory.ctypes.data % 64 // 4 :][: ends[-1]]
    return flat, [flat[at:][: math.prod(s)].reshape(s) for at, s in zip(ends, shapes, strict=False)]


def _product(out: Array, left: Array, right: Array, rows: int, depth: int) -> tuple[int, ...]:
    return (
        *(out.ctypes.data, out.strides[0]),
        *(left.ctypes.data, *left.strides),
        *(right.ctypes.data, right.strides[0]),
        *(rows, depth, right.shape[1]),
    )


class Workspace:
    """A layer's input ends in a column of ones, so its bias is one more row of its weights.

    The padding's weights start at zero and get no gradient, so they stay there.
    """

    def __init__(self, sizes: tuple[int, ...], batch: int) -> None:
        self.sizes, self.batch = sizes, batch
        units = [sizes[0], *map(_padded, sizes[1:])]
        by_row = [(_padded(batch), _padded(count + 1)) for count in units]
        self.values, values = _matrices(by_row)
        self.errors, errors = _matrices(by_row)
        self.edges = np.cumsum([0, *map(math.prod, by_row)], dtype=np.uint64)
        self.width = by_row[0][1]
        for matrix, count in zip(values, units, strict=True):
            matrix[:, count] = 1

        layers = range(len(sizes) - 1)
        by_weight = [(_padded(units[k] + 1), units[k + 1]) for k in layers]
        self.weights, weights = _matrices(by_weight)
        self.gradient, gradients = _matrices(by_weight)
        self.velocity, _ = _matrices(by_weight)
        # Errors flow back through each layer but the first.
        self.transposed, backward = _matrices([(sizes[k + 1] * (k > 0), units[k]) for k in layers])
        products = [
            [
                _product(values[k + 1], values[k], weights[k], batch, units[k] + 1),
                _product(
                    gradients[k], values[k].T, errors[k + 1][:, : units[k + 1]], units[k] + 1, batch
                ),
                _product(errors[k], errors[k + 1], backward[k], batch, sizes[k + 1]),
            ]
            for k in layers
        ]
        self.products = np.array(products, Product)

        starts = np.cumsum([0, *map(math.prod, by_weight)])
        places = [starts[k] + np.arange(weights[k].size).reshape(by_weight[k]).T for k in layers]
        self.transposed_from = np.concatenate(
            [places[k][: len(backward[k]), : units[k]].ravel() for k in layers]
        ).astype(np.uint32)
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
