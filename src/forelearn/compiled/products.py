"""Products of small float32 matrices inside compiled loops, near the processor's peak speed."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import njit, types
from numba.extending import register_jitable

from forelearn.compiled.vectors import (
    AVX_512,
    BYTES,
    FLOAT,
    Vector,
    accumulate,
    horizontal_sums,
    intrinsic,
)
from forelearn.rows import Array

# A narrow tile has this many rows and columns, and a wide one half the rows and `WIDE` columns.
TILE = 8
# A wide tile is two of the processor's vectors across.
WIDEST = 32
WIDE = WIDEST if AVX_512 else WIDEST // 2
CACHE_LINE = 64

Epilogue = Callable[..., tuple[Vector, ...]]
"""What is done to a product while it is still in registers.

It gets part of the product, the same part of `out` and of a companion matrix, and some scalars.
It returns the new values of `out` and, if it changes them, those of the companion.
"""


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


def _nth(code: Any, address: Any, index: Any, stride: Any) -> Any:
    return code.add(address, code.mul(index, stride))


def _tile(rows: int, columns: int, epilogue: Epilogue) -> Any:
    """Return a microkernel, which computes one tile of a product.

    At these sizes BLAS spends much of its time on packing. Each sum runs in the order of its terms,
    whatever the tile's shape.
    """

    def generate(context: Any, code: Any, signature: Any, arguments: list[Any]) -> None:
        fields, scalars = (
            [code.extract_value(values, k) for k in range(len(kind))]
            for values, kind in zip(arguments, signature.args, strict=True)
        )
        out, out_row, left, left_row, left_step, right, right_row, depth, to_companion = fields
        tile_rows = [depth.type(row) for row in range(rows)]
        lefts = [
            code.inttoptr(_nth(code, left, row, left_row), FLOAT.as_pointer()) for row in tile_rows
        ]

        def outer_product(k: Any) -> list[Vector]:
            factors = Vector.load(code, _nth(code, right, k, right_row), columns)
            column = [code.load(code.gep(start, [code.mul(k, left_step)])) for start in lefts]
            return [Vector.broadcast(code, scalar, columns) * factors for scalar in column]

        sums = accumulate(code, depth, (rows, columns), outer_product)
        constants = [Vector.broadcast(code, scalar, columns) for scalar in scalars]
        for row, total in zip(tile_rows, sums, strict=True):
            start = _nth(code, out, row, out_row)
            addresses = start, code.add(start, to_companion)
            # LLVM drops the loads that the epilogue ignores.
            old = [Vector.load(code, address, columns) for address in addresses]
            for new, address in zip(epilogue(total, *old, *constants), addresses, strict=False):
                new.store(address)

    @intrinsic
    def tile(context: Any, fields: Any, scalars: Any) -> Any:
        return types.void(types.UniTuple(types.int64, 9), scalars), generate

    return tile


def _panel(rows: int, columns: int, epilogue: Epilogue) -> Any:
    """Return a function that computes these many columns of a product, tile by tile."""
    tile = _tile(rows, columns, epilogue)

    @njit
    def panel(p: Any, column: int, to_companion: int, scalars: Any) -> None:
        right = p.right + BYTES * column, p.right_row, p.depth, to_companion
        for row in range(0, p.rows, rows):
            out, left = p.out + row * p.out_row + BYTES * column, p.left + row * p.left_row
            # Either way one stride is a constant, which frees the registers that a tile needs.
            if p.left_row == BYTES:
                tile((out, p.out_row, left, BYTES, p.left_column // BYTES, *right), scalars)
            else:
                tile((out, p.out_row, left, p.left_row, 1, *right), scalars)

    return panel


def multiplier(epilogue: Epilogue) -> Any:
    """Return a function that computes a `Product`, or a record with its fields.

    It also takes the bytes from `out` to the companion, and the epilogue's float32 scalars.
    It fills whole tiles, unchecked.
    """
    wide, narrow = _panel(TILE // 2, WIDE, epilogue), _panel(TILE, TILE, epilogue)

    @njit(forceinline=True)
    def multiply(p: Any, to_companion: int = 0, scalars: Any = ()) -> None:
        middle = p.columns - p.columns % WIDE
        for column in range(0, middle, WIDE):
            wide(p, column, np.int64(to_companion), scalars)
        for column in range(middle, p.columns, TILE):
            narrow(p, column, np.int64(to_companion), scalars)

    return multiply


multiply = multiplier(lambda product, out, companion: (product,))


@intrinsic
def _dot_tile(context: Any, fields: Any) -> Any:
    """Store the dot products of one row of `left` with `TILE` rows of `right`."""

    def generate(context: Any, code: Any, signature: Any, arguments: list[Any]) -> None:
        out, left, right, right_row, steps = (code.extract_value(arguments[0], k) for k in range(5))
        rights = [_nth(code, right, steps.type(row), right_row) for row in range(TILE)]

        def products(k: Any) -> list[Vector]:
            factors, *others = (
                Vector.load(code, _nth(code, start, k, k.type(TILE * BYTES)), TILE)
                for start in (left, *rights)
            )
            return [factors * other for other in others]

        horizontal_sums(accumulate(code, steps, (TILE, TILE), products)).store(out)

    return types.void(types.UniTuple(types.int64, 5)), generate


@njit(forceinline=True)
def multiply_transposed(p: Any) -> None:
    """Compute out[:rows] = left[:rows] @ right[:depth].T, which wastes no lane on few `rows`."""
    for column in range(0, p.depth, TILE):
        right = p.right + column * p.right_row
        for row in range(p.rows):
            out, left = p.out + row * p.out_row + BYTES * column, p.left + row * p.left_row
            _dot_tile((out, left, right, p.right_row, p.columns // TILE))
