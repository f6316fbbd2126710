"""Less garbage collection in commands, since at import and exit it would add a third."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

THRESHOLD = 100_000


@contextmanager
def collecting_rarely() -> Iterator[None]:
    default = gc.get_threshold()
    gc.set_threshold(THRESHOLD)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*default)
