"""SIMD vectors of float32 in LLVM code, from which `products.py` builds its microkernels.

These functions run while Numba compiles: arithmetic on a `Vector` emits the instruction.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from llvmlite import binding, ir
from numba import extending

intrinsic: Any = extending.intrinsic  # Its type stubs wrongly expect callers to pass the context.
AVX_512 = binding.get_host_cpu_features().get("avx512f")
BYTES = 4
FLOAT, LANE = ir.FloatType(), ir.IntType(32)
FUSED = ["contract"]  # Allows fused multiply-adds, and no reordering.


def broadcast(code: Any, scalar: Any, lanes: int) -> Any:
    first = code.insert_element(ir.VectorType(scalar.type, lanes)(None), scalar, LANE(0))
    return code.shuffle_vector(first, first, ir.VectorType(LANE, lanes)(None))


@dataclass
class Vector:
    code: Any
    value: Any

    @classmethod
    def load(cls, code: Any, address: Any, lanes: int) -> Self:
        pointer = code.inttoptr(address, ir.VectorType(FLOAT, lanes).as_pointer())
        return cls(code, code.load(pointer, align=BYTES))

    @classmethod
    def broadcast(cls, code: Any, scalar: Any, lanes: int) -> Self:
        return cls(code, broadcast(code, scalar, lanes))

    def store(self, address: Any) -> None:
        pointer = self.code.inttoptr(address, self.value.type.as_pointer())
        self.code.store(self.value, pointer, align=BYTES)

    def __add__(self, other: Vector) -> Vector:
        return Vector(self.code, self.code.fadd(self.value, other.value, flags=FUSED))

    def __sub__(self, other: Vector) -> Vector:
        return Vector(self.code, self.code.fsub(self.value, other.value, flags=FUSED))

    def __mul__(self, other: Vector) -> Vector:
        return Vector(self.code, self.code.fmul(self.value, other.value, flags=FUSED))

    def where_positive(self, other: Vector) -> Vector:
        """Return zero in the lanes where `other` is at most zero, which a NaN is not."""
        zeros = self.value.type(None)
        positive = self.code.fcmp_unordered(">", other.value, zeros)
        return Vector(self.code, self.code.select(positive, self.value, zeros))


def horizontal_sums(vectors: Sequence[Vector]) -> Vector:
    """Return the sum of each vector, in one vector. There are as many of them as lanes."""
    if len(vectors) == 1:
        return vectors[0]
    code, lanes, half = vectors[0].code, vectors[0].value.type.count, len(vectors) // 2
    pair = horizontal_sums(vectors[:half]).value, horizontal_sums(vectors[half:]).value
    even, odd = (
        code.shuffle_vector(*pair, ir.VectorType(LANE, lanes)(list(range(first, 2 * lanes, 2))))
        for first in (0, 1)
    )
    return Vector(code, even) + Vector(code, odd)


def accumulate(
    code: Any, steps: Any, shape: tuple[int, int], terms: Callable[[Any], list[Vector]]
) -> list[Vector]:
    """Sum `terms(k)` in order for k below `steps`, in registers. `shape` is (vectors, lanes)."""
    entry, (test, body, end) = code.block, (code.append_basic_block() for _ in range(3))
    code.branch(test)
    code.position_at_end(test)
    k = code.phi(steps.type)
    sums = [Vector(code, code.phi(ir.VectorType(FLOAT, shape[1]))) for _ in range(shape[0])]
    code.cbranch(code.icmp_signed("<", k, steps), body, end)

    code.position_at_end(body)
    updates = [(k, code.add(k, steps.type(1)))]
    for total, term in zip(sums, terms(k), strict=True):
        updates.append((total.value, (total + term).value))
    code.branch(test)
    for variable, value in updates:
        variable.add_incoming(variable.type(None), entry)  # None stands for zeros.
        variable.add_incoming(value, body)

    code.position_at_end(end)
    return sums
