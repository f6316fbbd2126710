"""The one way in which the package compiles a loop."""

import linecache
import zlib
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

from llvmlite.binding import get_host_cpu_features, get_host_cpu_name
from numba import njit
from numba.extending import overload

OPTIONS: Any = {"fastmath": True, "error_model": "numpy"}
_PROCESSOR = (get_host_cpu_name() + get_host_cpu_features().flatten()).encode()
_SHARED = b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))


def compiled(function: Callable[..., Any]) -> Any:
    """Compile with Numba on the first call, and cache the machine code for later processes.

    The result takes positional arguments, from Python or from other compiled code.
    """
    # Numba names its cache files after the function. Under one name, processors of two kinds can
    # overwrite each other's code, and an edit to this package's shared loops would go unnoticed.
    source = "".join(linecache.getlines(function.__code__.co_filename)).encode()
    function.__qualname__ += f"_{zlib.crc32(_PROCESSOR + _SHARED + source):x}"
    uncached = njit(function, **OPTIONS)
    try:
        dispatcher = njit(function, cache=True, **OPTIONS)
    except RuntimeError:  # No folder is writable.
        dispatcher = uncached

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal dispatcher
        try:
            return dispatcher(*arguments)
        except OSError:  # The cache is full or unreadable, and the function has not run.
            dispatcher = uncached
            return dispatcher(*arguments)

    overload(call, jit_options=OPTIONS, strict=False)(lambda *arguments: function)
    return call
