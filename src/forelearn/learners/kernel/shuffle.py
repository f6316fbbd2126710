"""NumPy's shuffle, draw for draw, in less than half its time: an eighth of a small model's."""

import numpy as np
from numba.np.random.generator_core import next_uint32

from forelearn.compiled import compiled
from forelearn.rows import Array


@compiled
def shuffle_each(orders: Array, rng: np.random.Generator) -> None:
    """Do what `rng.permuted(orders, axis=1, out=orders)` does."""
    u = np.uint32
    for order in orders:
        last, mask = u(len(order) - 1), u(2**32 - 1)
        while last:
            while mask >> u(1) >= last:
                mask = u(mask >> u(1))
            # A draw past `last` is rejected. It swaps nothing, which spares a branch at random.
            drawn = u(next_uint32(rng.bit_generator) & mask)
            other = min(drawn, last)
            order[last], order[other] = order[other], order[last]
            last = u(last - u(drawn <= last))
