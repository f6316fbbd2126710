"""The one way in which the package compiles a loop."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

# Numba's cache notices edits only to a function's own file, so its name stands for these too.
_SHARED = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


def compiled(function: Callable[..., Any]) -> Any:
    """Compile on the first call, and keep the result for later processes."""
    function.__qualname__ += f"_{_SHARED:x}"
    options: Any = {"fastmath": True, "error_model": "numpy"}
    try:
        return njit(function, cache=True, **options)
    except RuntimeError:  # No folder can hold Numba's cache, so each process compiles.
        return njit(function, **options)
