"""The paper's track, whose patches pay in turn."""

from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field

from forelearn.errors import InputError
from forelearn.foraging.habitat import MAX_TABLE_SIZE, Habitat, grid_moves
from forelearn.rows import Array
from forelearn.settings import Count, NonNegative, Positive, Probability, Whole, settings


@settings
class World(Habitat):
    """The paper's track, whose patches pay in turn.

    Parameters
    ----------
    length : int, default 7
        The number of cells, from 2 to 1,000.
    patches : tuple of int, default (1, 5)
        The cells that pay, in the order of their turns. A life starts on the first.
    switch_every : int, default 10
        The steps in a patch's turn.
    peak : float, default 10
        What a patch pays at the first step of its turn.
    decay : float, default 0.6
        The factor by which that falls at each step.
    noise : float, default 0
        The standard deviation of normal noise on every reward.
    slip : float, default 0
        The probability that a move is replaced by any of the actions.
    regrowth : int, default 0
        The steps in which an empty patch refills. With 0, patches never deplete.
    depletion : float, default 1
        The fraction of a full patch that one step on it consumes.

    Examples
    --------
    >>> from forelearn.foraging import World
    >>> World(length=3, patches=(0, 2), switch_every=2, decay=0.5).payouts
    array([[10.,  0.,  0.],
           [ 5.,  0.,  0.],
           [ 0.,  0., 10.],
           [ 0.,  0.,  5.]])
    """

    length: Annotated[int, Field(ge=2, le=1000)] = 7
    patches: tuple[int, ...] = (1, 5)
    switch_every: Count = 10
    peak: Positive = 10.0
    decay: Probability = 0.6
    noise: NonNegative = 0.0
    slip: Probability = 0.0
    regrowth: Whole = 0
    depletion: Annotated[float, Field(gt=0, le=1)] = 1.0

    def __post_init__(self) -> None:
        if len(self.patches) < 2 or len(set(self.patches)) < len(self.patches):
            raise InputError(f"patches must be two or more different cells, not {self.patches}")
        if not all(0 <= patch < self.length for patch in self.patches):
            raise InputError(
                f"patches {self.patches} must lie on the track, in cells 0 to {self.length - 1}"
            )
        if self.cycle * self.length > MAX_TABLE_SIZE:
            raise InputError(
                f"length x switch_every x the number of patches is {self.cycle * self.length:,}, "
                f"above the limit of {MAX_TABLE_SIZE:,}"
            )

    @property
    def start(self) -> int:
        return self.patches[0]

    @property
    def cycle(self) -> int:
        return self.switch_every * len(self.patches)

    @cached_property
    def moves(self) -> Array:
        return grid_moves(self.length)

    @cached_property
    def payouts(self) -> Array:
        phase = np.arange(self.cycle)
        turn, age = np.divmod(phase, self.switch_every)
        table = np.zeros((self.cycle, self.length))
        table[phase, np.take(self.patches, turn)] = self.peak * self.decay**age
        return table
