"""The compiled loops of a perceptron. They check no index: `workspace.py` lays out their arrays.

They share a file because Numba's cache notices edits only to the file of the function called.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from forelearn.compiling import compiled
from forelearn.rows import Array

# Matrices are padded to whole tiles of this many rows and columns.
TILE = 8
# Two of the processor's vectors.
WIDE = 32 if binding.get_host_cpu_features().get("avx512f") else 16

Product = np.dtype(
    [
        (field, np.int64)
        for field in (
            *("out", "out_row"),
            *("left", "left_row", "left_column"),
            *("right", "right_row"),
            *("rows", "depth", "columns"),
        )
    ]
)
"""out = left @ right: three matrices' addresses, their strides in bytes, and the sizes."""


def _tile(rows: int, columns: int) -> Any:
    """Return a function that computes one tile of a product, with all its sums in registers.

    At these sizes BLAS spends as long on packing as on arithmetic, and Numba's own loops keep
    their sums in memory. Either takes twice as long.
    """
    number = ir.FloatType()
    vector, lanes = ir.VectorType(number, columns), ir.VectorType(ir.IntType(32), columns)

    def write(context: Any, code: Any, signature: Any, arguments: list[Any]) -> None:
        out, out_row, left, left_row, left_column, right, right_row, depth = arguments

        def at(start: Any, index: Any, stride: Any) -> Any:
            return code.add(start, code.mul(index, stride))

        def load(address: Any, kind: Any) -> Any:
            return code.load(code.inttoptr(address, kind.as_pointer()), align=4)

        sums = {
            depth.type(row): cgutils.alloca_once(code, vector, zfill=True) for row in range(rows)
        }
        with cgutils.for_range(code, depth) as loop:
            factors = load(at(right, loop.index, right_row), vector)
            for row, total in sums.items():
                one = load(at(at(left, row, left_row), loop.index, left_column), number)
                first = code.insert_element(vector(None), one, ir.IntType(32)(0))
                spread = code.shuffle_vector(first, first, lanes(None))
                term = code.fmul(spread, factors, flags=["contract"])
                code.store(code.fadd(code.load(total), term, flags=["contract"]), total)
        for row, total in sums.items():
            place = code.inttoptr(at(out, row, out_row), vector.as_pointer())
            code.store(code.load(total), place, align=4)

    @intrinsic
    def tile(context, out, out_row, left, left_row, left_column, right, right_row, depth):  # type: ignore[no-untyped-def]
        return types.void(*[types.int64] * 8), write

    return tile


_wide_tile, _narrow_tile = _tile(TILE // 2, WIDE), _tile(TILE, TILE)


@njit
def _multiply(p: Any) -> None:
    wide = p.columns % WIDE == 0
    for column in range(0, 4 * p.columns, 4 * (WIDE if wide else TILE)):
        for row in range(0, p.rows, TILE // 2 if wide else TILE):
            out, left = p.out + row * p.out_row + column, p.left + row * p.left_row
            tile = out, p.out_row, left, p.left_row, p.left_column, p.right + column, p.right_row
            if wide:
                _wide_tile(*tile, p.depth)
            else:
                _narrow_tile(*tile, p.depth)


@njit(fastmath={"contract"}, forceinline=True)
def _exp(x: Any) -> Any:
    """exp of x <= 0 to five digits, as (exp(x / 64)) ** 64. Unlike the library's, it vectorises.

    It stops at 1e-13, whose products stay clear of subnormal numbers, on which processors crawl.
    """
    small, total = max(x, np.float32(-30)) * np.float32(1 / 64), np.float32(1)
    for power in range(7, 0, -1):
        total = np.float32(1) + small * np.float32(1 / power) * total
    for _ in range(6):
        total *= total
    return total


@njit(fastmath={"contract"}, error_model="numpy", forceinline=True)
def _softmax(scores: Array, scratch: Array) -> None:
    """Turn each column into probabilities."""
    classes, size = scores.shape
    for b in range(size):
        scratch[b] = scores[0, b]
    for k in range(1, classes):
        for b in range(size):
            scratch[b] = np.fmax(scratch[b], scores[k, b])
    for k in range(classes):
        for b in range(size):
            scores[k, b] = _exp(scores[k, b] - scratch[b])
    for b in range(size):
        scratch[b] = scores[0, b]
    for k in range(1, classes):
        for b in range(size):
            scratch[b] += scores[k, b]
    for k in range(classes):
        for b in range(size):
            scores[k, b] /= scratch[b]


@compiled
def descend(
    batches: Array,
    table: tuple[Array, Array, Array],
    products: Array,
    edges: Array,
    values: Array,
    errors: Array,
    weights: Array,
    gradient: Array,
    velocity: Array,
    transposed: Array,
    transposed_from: Array,
    settings: tuple[float, float, float],
) -> None:
    """Take a step of SGD with Nesterov momentum on each batch of row numbers."""
    features, targets, row_weights = table
    rate, momentum, decay = settings
    size, outputs, layers = batches.shape[1], targets.shape[1], len(products)
    u = np.uint64  # Unsigned indices spare the test for negative ones, so the loops vectorise.
    width, last = u(features.shape[1]), u(edges[layers])
    last_width = u(products[layers - 1, 0].out_row // 4)
    answers, scratch = np.empty((outputs, size), np.float32), np.empty(size, np.float32)
    for step in range(len(batches)):
        for b in range(size):
            row = u(batches[step, b])
            for i in range(width):
                values[u(b) * width + i] = features[row, i]
        for layer in range(layers):
            _multiply(products[layer, 0])
            if layer + 1 < layers:
                for i in range(u(edges[layer + 1]), u(edges[layer + 2])):
                    values[i] = (values[i] + abs(values[i])) * np.float32(0.5)

        for k in range(outputs):
            for b in range(size):
                answers[k, b] = values[last + u(b) * last_width + u(k)]
        if outputs > 1:
            _softmax(answers, scratch)
        # Cross-entropy and half the squared error both have the gradient "prediction - target".
        for k in range(outputs):
            for b in range(size):
                row = u(batches[step, b])
                error = (answers[k, b] - targets[row, k]) * row_weights[row]
                errors[last + u(b) * last_width + u(k)] = error

        for i in range(len(transposed)):
            transposed[i] = weights[transposed_from[i]]
        for layer in range(layers - 1, -1, -1):
            _multiply(products[layer, 1])
            if layer:
                _multiply(products[layer, 2])
                for i in range(u(edges[layer]), u(edges[layer + 1])):
                    errors[i] *= min(values[i] * np.float32(1e38), np.float32(1))
        for i in range(len(weights)):
            slope = gradient[i] + decay * weights[i]
            velocity[i] = momentum * velocity[i] + slope
            weights[i] -= rate * (slope + momentum * velocity[i])
