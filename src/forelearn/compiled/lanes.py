"""A Numba type of `LANES` float64 numbers in SIMD registers, with `+`, `-` and `*`.

Numba's own loops over a few dozen numbers are mostly set-up, and keep their sums in memory.
Nothing here checks an index.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import models, overload, register_model

from forelearn.compiled.vectors import AVX_512, FUSED, LANE, broadcast, intrinsic
from forelearn.rows import Array

# Two of the processor's vectors, so that one's additions overlap the other's.
LANES = 16 if AVX_512 else 8
_VECTOR, _BYTES = ir.VectorType(ir.DoubleType(), LANES), 8


class _Lanes(types.Type):
    pass


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _Lanes("lanes")


def _call(code: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in arguments])
    function = code.module.globals.get(name) or ir.Function(code.module, kind, name)
    return code.call(function, arguments, **options)


def _place(context: Any, code: Any, signature: Any, arguments: list[Any]) -> tuple[Any, ...]:
    """Return the pointer, alignment and mask that LLVM's masked loads and stores take."""
    if signature.args[0].layout != "C":
        raise TypeError("lanes need a C-contiguous matrix")
    _, row, column, count, *_ = arguments
    matrix = context.make_array(signature.args[0])(context, code, arguments[0])
    start = code.add(code.mul(row, code.extract_value(matrix.shape, 1)), column)
    pointer = code.bitcast(code.gep(matrix.data, [start]), _VECTOR.as_pointer())
    lanes = ir.VectorType(count.type, LANES)(list(range(LANES)))
    return pointer, LANE(_BYTES), code.icmp_signed("<", lanes, broadcast(code, count, LANES))


@intrinsic
def load(context: Any, matrix: Any, row: Any, column: Any, count: Any) -> Any:
    """Return matrix[row, column : column + count], cut or filled with zeros to `LANES` numbers."""

    def generate(context: Any, code: Any, *call: Any) -> Any:
        place = _place(context, code, *call)
        return _call(code, f"llvm.masked.load.v{LANES}f64.p0", _VECTOR, *place, _VECTOR(None))

    return _LANES(matrix, *[types.int64] * 3), generate


@intrinsic
def store(context: Any, matrix: Any, row: Any, column: Any, count: Any, values: Any) -> Any:
    """Set what `load` reads."""

    def generate(context: Any, code: Any, signature: Any, arguments: list[Any]) -> None:
        place = _place(context, code, signature, arguments)
        _call(code, f"llvm.masked.store.v{LANES}f64.p0", ir.VoidType(), arguments[-1], *place)

    return types.void(matrix, *[types.int64] * 3, _LANES), generate


@intrinsic
def zeros(context: Any) -> Any:
    return _LANES(), lambda *_: _VECTOR(None)


@intrinsic
def total(context: Any, values: Any) -> Any:
    """Return the sum of the lanes."""

    def generate(context: Any, code: Any, signature: Any, arguments: list[Any]) -> Any:
        name, zero = f"llvm.vector.reduce.fadd.v{LANES}f64", _VECTOR.element(0)
        return _call(code, name, zero.type, zero, *arguments, fastmath=["reassoc", "nsz"])

    return types.float64(_LANES), generate


def _define(instruction: str, *operators: Any) -> None:
    @intrinsic
    def apply(context: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, code: Any, signature: Any, arguments: list[Any]) -> Any:
            both = [x if x.type == _VECTOR else broadcast(code, x, LANES) for x in arguments]
            return getattr(code, instruction)(*both, flags=FUSED)

        return _LANES(left, right), generate

    def implement(left: Any, right: Any) -> Any:
        if _LANES in (left, right) and {left, right} <= {_LANES, types.float64}:
            return lambda left, right: apply(left, right)
        return None

    for each in operators:
        overload(each, strict=False)(implement)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul)


@njit
def workspace(rows: int, columns: int) -> Array:
    """Return zeros whose rows start on a cache line, and are padded to a multiple of `LANES`."""
    width = (columns + LANES - 1) // LANES * LANES
    memory = np.zeros(rows * width + LANES)
    start = -np.int64(memory.ctypes.data) % (LANES * _BYTES) // _BYTES
    return memory[start : start + rows * width].reshape(rows, width)
