"""NumPy's shuffle, draw for draw, in less than half its time: an eighth of a small model's."""

from typing import Any

import numpy as np

from forelearn.compiled import compiled
from forelearn.rows import Array


def shuffle_each(orders: Array, rng: np.random.Generator) -> None:
    """Do what `rng.permuted(orders, axis=1, out=orders)` does."""
    interface = rng.bit_generator.ctypes  # NumPy's documented way to draw from compiled code.
    _fisher_yates(orders, interface.next_uint32, interface.state_address)


@compiled
def _fisher_yates(orders: Array, next_uint32: Any, state: int) -> None:
    u = np.uint32
    for order in orders:
        last, mask = u(len(order) - 1), u(2**32 - 1)
        while last:
            while mask >> u(1) >= last:
                mask = u(mask >> u(1))
            # A rejected draw swaps `last` with itself, which avoids an unpredictable branch.
            drawn = u(next_uint32(state) & mask)
            other = min(drawn, last)
            order[last], order[other] = order[other], order[last]
            last = u(last - u(drawn <= last))
