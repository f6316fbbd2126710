"""The one way in which the package compiles a loop."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any]) -> Any:
    """Compile on the first call, and keep the result for later processes."""
    options: Any = {"fastmath": True, "error_model": "numpy"}
    try:
        return njit(function, cache=True, **options)
    except RuntimeError:  # No folder can hold Numba's cache, so each process compiles.
        return njit(function, **options)
