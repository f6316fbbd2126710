"""Products of small float32 matrices inside compiled loops, near the processor's peak speed."""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba import njit, types
from numba.extending import intrinsic, register_jitable

from forelearn.rows import Array

# A tile has this many rows and columns or, if `WIDE` divides the columns, half the rows and `WIDE`.
TILE = 8
# A wide tile is two of the processor's vectors across.
WIDEST = 32
WIDE = WIDEST if binding.get_host_cpu_features().get("avx512f") else WIDEST // 2
BYTES = 4
CACHE_LINE = 64


class Product(NamedTuple):
    """out = left @ right, as addresses and strides in bytes. Only `left` may be a transpose."""

    out: Any
    out_row: int
    left: Any
    left_row: int
    left_column: int
    right: Any
    right_row: int
    rows: int
    depth: int
    columns: int


def padded(size: int, multiple: int = TILE) -> int:
    return math.ceil(size / multiple) * multiple


def aligned(*shape: int) -> Array:
    """Return unset numbers that start on a cache line, as vector loads like and NumPy's do not."""
    memory = np.empty(math.prod(shape) + CACHE_LINE // BYTES, np.float32)
    return memory[-memory.ctypes.data % CACHE_LINE // BYTES :][: math.prod(shape)].reshape(shape)


@register_jitable
def product(out: Array, left: Array, right: Array, rows: int, depth: int) -> Product:
    """Describe out[:rows] = left[:rows, :depth] @ right[:depth]. Keep the arrays alive."""
    return Product(
        np.int64(out.ctypes.data), out.strides[0],
        np.int64(left.ctypes.data), left.strides[0], left.strides[1],
        np.int64(right.ctypes.data), right.strides[0],
        rows, depth, right.shape[1],
    )  # fmt: skip


def _tile(rows: int, columns: int) -> Any:
    """Return a microkernel: it computes one tile of a product, with its accumulators in registers.

    Numba's own loops would keep them in memory, and at these sizes BLAS spends much of its time on
    packing. Each sum runs in the order of its terms, whatever the tile's shape.
    """
    number = ir.FloatType()
    vector, lanes = ir.VectorType(number, columns), ir.VectorType(ir.IntType(32), columns)

    def generate(context: Any, code: Any, signature: Any, arguments: list[Any]) -> None:
        fields = [code.extract_value(arguments[0], k) for k in range(8)]
        out, out_row, left, left_row, left_step, right, right_row, depth = fields

        def start_of(address: Any, row: Any, stride: Any, kind: Any) -> Any:
            return code.inttoptr(code.add(address, code.mul(row, stride)), kind.as_pointer())

        tile_rows = [depth.type(row) for row in range(rows)]
        lefts = [start_of(left, row, left_row, number) for row in tile_rows]
        entry, (test, body, end) = code.block, (code.append_basic_block() for _ in range(3))
        code.branch(test)
        code.position_at_end(test)
        k, *sums = variables = [code.phi(kind) for kind in (depth.type, *[vector] * rows)]
        code.cbranch(code.icmp_signed("<", k, depth), body, end)

        code.position_at_end(body)
        factors = code.load(start_of(right, k, right_row, vector), align=BYTES)
        updated = [code.add(k, depth.type(1))]
        for start, total in zip(lefts, sums, strict=True):
            scalar = code.load(code.gep(start, [code.mul(k, left_step)]))
            first = code.insert_element(vector(None), scalar, ir.IntType(32)(0))
            broadcast = code.shuffle_vector(first, first, lanes(None))
            term = code.fmul(broadcast, factors, flags=["contract"])
            updated.append(code.fadd(total, term, flags=["contract"]))
        code.branch(test)
        for variable, value in zip(variables, updated, strict=True):
            variable.add_incoming(variable.type(None), entry)  # None stands for zeros.
            variable.add_incoming(value, body)

        code.position_at_end(end)
        for row, total in zip(tile_rows, sums, strict=True):
            code.store(total, start_of(out, row, out_row, vector), align=BYTES)

    @intrinsic
    def tile(context: Any, fields: Any) -> Any:
        return types.void(types.UniTuple(types.int64, 8)), generate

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
def multiply(p: Any) -> None:
    """Compute a `Product`, or a record with its fields. It fills whole tiles, unchecked."""
    # Either way one stride is a constant, which frees the registers that a tile needs.
    if p.left_row == BYTES:
        _by_tiles(p, np.int64(BYTES), p.left_column // BYTES)
    else:
        _by_tiles(p, p.left_row, np.int64(1))
