"""Two cycles at once."""

from typing import Annotated

import numpy as np
from pydantic import Field

from forelearn.processes.periodic import Iid
from forelearn.rows import Array
from forelearn.settings import Positive, settings


@settings
class Superposed(Iid):
    """The labels are flipped while a sum of sine waves is negative.

    Parameters
    ----------
    periods : tuple of float, default (20, 73)
        The waves' periods, in steps.
    """

    periods: Annotated[tuple[Positive, ...], Field(min_length=1)] = (20, 73)

    def schedule(self) -> Array:
        # Sampling mid-step keeps each wave off its zero crossings.
        cycles = (np.arange(self.steps)[:, None] + 0.5) / np.array(self.periods)
        return (np.sin(2 * np.pi * cycles).sum(axis=1) < 0).astype(int)
