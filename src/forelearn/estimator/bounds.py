"""The known limits of a target."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from forelearn.errors import InputError, option
from forelearn.tables.columns import refuse_cells

UNBOUNDED = (-np.inf, np.inf)


def checked_bounds(bounds: Any) -> tuple[float, float]:
    """Return the lower and the upper bound. None becomes infinite."""
    if bounds is None:
        return UNBOUNDED
    ends = bounds.tolist() if isinstance(bounds, np.ndarray) else bounds
    is_pair = isinstance(ends, list | tuple) and len(ends) == 2
    if is_pair and all(end is None or isinstance(end, Real) for end in ends):
        low = -np.inf if ends[0] is None else float(ends[0])
        high = np.inf if ends[1] is None else float(ends[1])
        if low < high:
            return low, high
    raise InputError(
        f"{option('bounds')} must be a low end and a higher one, each a number or None; "
        f"it is {bounds!r}."
    )


def refuse_outside(target: pd.Series, bounds: tuple[float, float]) -> None:
    # In the target's own precision, a float32 of 0.1 is not above a bound of 0.1.
    low, high = bounds
    values = target.to_numpy(np.float32 if target.dtype == "f4" else float)
    problem = f"is outside {option('bounds')}, which are {low:.15g} and {high:.15g}."
    refuse_cells(target, (values < low) | (values > high), problem)
