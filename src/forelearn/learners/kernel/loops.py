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
BYTES = 4
FORWARD, GRADIENT, BACKWARD = range(3)

_FIELDS = "out out_row left left_row left_column right right_row rows depth columns"
Product = np.dtype([(field, np.int64) for field in _FIELDS.split()])
"""out = left @ right: three matrices' addresses, their strides in bytes, and the sizes.

Only `left` may be a transpose.
"""


def _tile(rows: int, columns: int) -> Any:
    """Return a function that computes one tile of a product, with all its sums in registers.

    Numba's own loops would keep the sums in memory, and at these sizes BLAS spends much of its
    time on copying. Each sum runs in the order of its terms, whatever the tile's shape.
    """
    number = ir.FloatType()
    vector, lanes = ir.VectorType(number, columns), ir.VectorType(ir.IntType(32), columns)

    def write(context: Any, code: Any, signature: Any, arguments: list[Any]) -> None:
        fields = cgutils.unpack_tuple(code, arguments[0])
        out, out_row, left, left_row, left_step, right, right_row, depth = fields

        def start_of(address: Any, row: Any, stride: Any, kind: Any) -> Any:
            return code.inttoptr(code.add(address, code.mul(row, stride)), kind.as_pointer())

        each = [depth.type(row) for row in range(rows)]
        lefts = [start_of(left, row, left_row, number) for row in each]
        sums = [cgutils.alloca_once(code, vector, zfill=True) for _ in each]
        with cgutils.for_range(code, depth) as loop:
            factors = code.load(start_of(right, loop.index, right_row, vector), align=BYTES)
            for start, total in zip(lefts, sums, strict=True):
                one = code.load(code.gep(start, [code.mul(loop.index, left_step)]))
                first = code.insert_element(vector(None), one, ir.IntType(32)(0))
                spread = code.shuffle_vector(first, first, lanes(None))
                term = code.fmul(spread, factors, flags=["contract"])
                code.store(code.fadd(code.load(total), term, flags=["contract"]), total)
        for row, total in zip(each, sums, strict=True):
            code.store(code.load(total), start_of(out, row, out_row, vector), align=BYTES)

    @intrinsic
    def tile(context: Any, fields: Any) -> Any:
        return types.void(types.UniTuple(types.int64, 8)), write

    return tile


_wide_tile, _narrow_tile = _tile(TILE // 2, WIDE), _tile(TILE, TILE)


@njit(forceinline=True)
def _by_tiles(p: Any, left_row: Any, left_step: Any) -> None:
    wide = p.columns % WIDE == 0
    for column in range(0, BYTES * p.columns, BYTES * (WIDE if wide else TILE)):
        for row in range(0, p.rows, TILE // 2 if wide else TILE):
            out, left = p.out + row * p.out_row + column, p.left + row * left_row
            tile = out, p.out_row, left, left_row, left_step, p.right + column, p.right_row, p.depth
            if wide:
                _wide_tile(tile)
            else:
                _narrow_tile(tile)


@njit
def _multiply(p: Any) -> None:
    # Either way one stride is a constant, which frees the registers that a tile needs.
    if p.left_row == BYTES:
        _by_tiles(p, np.int64(BYTES), p.left_column // BYTES)
    else:
        _by_tiles(p, p.left_row, np.int64(1))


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
            _multiply(products[layer, FORWARD])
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
            _multiply(products[layer, GRADIENT])
            if layer:
                _multiply(products[layer, BACKWARD])
                for i in range(edges[layer], edges[layer + 1]):
                    errors[i] *= min(values[i] * np.float32(1e38), np.float32(1))
        for j in range(len(weights)):
            slope = gradient[j] + decay * weights[j]
            velocity[j] = momentum * velocity[j] + slope
            weights[j] -= rate * (slope + momentum * velocity[j])
