"""The actor-critics' inner loops, compiled because each step has to wait for the one before.

The first axis of an array is the life and the second is the step within the window. No loop mixes
lives, so a life's numbers are the same to the last bit whichever lives run beside it.

The loops share a file with their building blocks because Numba's cache watches one file only.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core.cgutils import get_item_pointer, get_or_insert_function, unpack_tuple

from forelearn.rows import Array

# A block holds 32 hidden units in the processor's vector registers. Plain loops over the units
# take twice as long, because they write every partial sum back to memory.
UNITS = 32
VECTOR = ir.VectorType(ir.FloatType(), UNITS)
# `share_of_time` works on this many steps at once.
STRIDE = 4

intrinsic: Any = extending.intrinsic
compiled = njit(cache=True, fastmath=True, error_model="numpy")


class Block(types.Type):
    def __init__(self) -> None:
        super().__init__("Block")


@extending.register_model(Block)
class _BlockInRegisters(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, block: Block) -> None:
        super().__init__(manager, block, VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = unpack_tuple(builder, arguments[1])
    first = get_item_pointer(context, builder, signature.args[0], array, index)
    return builder.bitcast(first, VECTOR.as_pointer())


@intrinsic
def _load(typing: Any, array: Any, index: Any) -> Any:
    """Return the block that starts at `array[index]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return Block()(array, index), emit


@intrinsic
def _store(typing: Any, array: Any, index: Any, block: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, index, block), emit


@intrinsic
def _fill(typing: Any, number: Any) -> Any:
    """Return a block of 32 copies of a number."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), UNITS)(None))

    return Block()(types.float32), emit


@intrinsic
def _add_product(typing: Any, total: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(*arguments[1:], flags=["contract"])
        return builder.fadd(arguments[0], product, flags=["contract"])

    return Block()(total, a, b), emit


@intrinsic
def _relu(typing: Any, block: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        positive = builder.fcmp_ordered(">", arguments[0], VECTOR(None))
        return builder.select(positive, arguments[0], VECTOR(None))

    return Block()(block), emit


@intrinsic
def _sum(typing: Any, start: Any, block: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = ir.FunctionType(ir.FloatType(), [ir.FloatType(), VECTOR])
        add = get_or_insert_function(builder.module, shape, f"llvm.vector.reduce.fadd.v{UNITS}f32")
        return builder.call(add, arguments, fastmath=["reassoc"])

    return types.float32(types.float32, block), emit


@compiled
def clock(waves: Array, start: int, steps: int) -> Array:
    """Return each step's time features, then a 1 for the bias, from the first rows of the waves."""
    features = np.ones((steps, len(waves) + 1), np.float32)
    for column in range(len(waves)):
        period = 2 * (column % (len(waves) // 2) + 1)
        phase = start % period
        for step in range(steps):
            features[step, column] = waves[phase, column]
            phase = phase + 1 if phase + 1 < period else 0
    return features


@compiled
def share_of_time(clock: Array, timing: Array) -> Array:
    """Return `clock @ timing`, for a clock whose length is a multiple of `STRIDE`."""
    lives, features, width = timing.shape
    hidden = np.empty((lives, len(clock), width), np.float32)
    for life in range(lives):
        for unit in range(0, width, UNITS):
            for step in range(0, len(clock), STRIDE):
                a = b = c = d = _fill(0)
                for feature in range(features):
                    weights = _load(timing, (life, feature, unit))
                    a = _add_product(a, weights, _fill(clock[step, feature]))
                    b = _add_product(b, weights, _fill(clock[step + 1, feature]))
                    c = _add_product(c, weights, _fill(clock[step + 2, feature]))
                    d = _add_product(d, weights, _fill(clock[step + 3, feature]))
                for offset, block in enumerate((a, b, c, d)):
                    _store(hidden, (life, step + offset, unit), block)
    return hidden


@njit(fastmath=True, error_model="numpy", inline="always")
def _forward(
    life: int, step: int, tape: Array, recall: Array, heads: Array, hidden: Array, outputs: Array
) -> None:
    """Add the past to the hidden units, and fill in the actions' probabilities and the value."""
    _, inputs, width = recall.shape
    stay = left = right = value = _fill(0)
    for unit in range(0, width, UNITS):
        a, b, c = _load(hidden, (life, step, unit)), _fill(0), _fill(0)
        for lag in range(inputs // 3):
            row = np.uintp(step + lag)
            a = _add_product(a, _fill(tape[life, row, 0]), _load(recall, (life, 3 * lag, unit)))
            b = _add_product(b, _fill(tape[life, row, 1]), _load(recall, (life, 3 * lag + 1, unit)))
            c = _add_product(c, _fill(tape[life, row, 2]), _load(recall, (life, 3 * lag + 2, unit)))
        active = _relu(_add_product(_add_product(a, b, _fill(1)), c, _fill(1)))
        _store(hidden, (life, step, unit), active)
        stay = _add_product(stay, active, _load(heads, (life, 0, unit)))
        left = _add_product(left, active, _load(heads, (life, 1, unit)))
        right = _add_product(right, active, _load(heads, (life, 2, unit)))
        value = _add_product(value, active, _load(heads, (life, 3, unit)))
    logits = (
        _sum(heads[life, 0, width], stay),
        _sum(heads[life, 1, width], left),
        _sum(heads[life, 2, width], right),
    )
    top = max(logits)
    odds = np.exp(logits[0] - top), np.exp(logits[1] - top), np.exp(logits[2] - top)
    for action in range(3):
        outputs[life, step, action] = odds[action] / (odds[0] + odds[1] + odds[2])
    outputs[life, step, 3] = _sum(heads[life, 3, width], value)


@compiled
def run(
    network: tuple[Array, Array, Array, Array, Array, Array],
    first: int,
    moves: Array,
    payouts: Array,
    start: int,
    positions: Array,
    luck: Array,
    noise: Array,
) -> tuple[Array, Array]:
    """Act from step `first` of the window and time `start`, writing what happens on the tape."""
    tape, centre, recall, heads, hidden, outputs = network
    history = recall.shape[1] // 3
    taken, reached = np.empty(luck.shape, np.intp), np.empty(luck.shape, np.intp)
    for life in range(len(luck)):
        position = positions[life]
        for i in range(luck.shape[1]):
            step = first + i
            _forward(life, step, tape, recall, heads, hidden, outputs)
            stay, left = outputs[life, step, 0], outputs[life, step, 1]
            action = int(luck[life, i] >= stay) + int(luck[life, i] >= stay + left)
            position = moves[position, action]
            reward = payouts[(start + i) % len(payouts), position] + noise[life, i]
            tape[life, history + step, 0] = reward - centre[0]
            tape[life, history + step, 1] = action - centre[1]
            tape[life, history + step, 2] = position - centre[2]
            taken[life, i], reached[life, i] = action, position
    return taken, reached


@compiled
def heads_gradient(slopes: Array, hidden: Array, heads: Array) -> Array:
    """Backpropagate the slopes of the four outputs to the heads' weights and biases."""
    lives, steps, _ = slopes.shape
    width = hidden.shape[2]
    gradient = np.zeros_like(heads)
    for life in range(lives):
        for output in range(4):
            for unit in range(0, width, UNITS):
                total = _fill(0)
                for step in range(steps):
                    slope = _fill(slopes[life, step, output])
                    total = _add_product(total, slope, _load(hidden, (life, step, unit)))
                _store(gradient, (life, output, unit), total)
            for step in range(steps):
                gradient[life, output, width] += slopes[life, step, output]
    return gradient
