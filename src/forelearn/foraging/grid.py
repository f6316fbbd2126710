"""A grid whose patches each have their own rewards and schedule."""

import math
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field

from forelearn.errors import InputError
from forelearn.foraging.habitat import (
    MAX_GRAPH_COST,
    MAX_TABLE_SIZE,
    Habitat,
    grid_moves,
    is_tractable,
)
from forelearn.rows import Array
from forelearn.settings import Count, NonNegative, Positive, Probability, Whole, settings

Side = Annotated[int, Field(ge=1, le=1000)]
MAX_CELLS = 1000


@settings
class Patch:
    """A cell of a `Grid` that pays on a schedule of its own.

    Parameters
    ----------
    cell : tuple of two int
        Its row and column, from 0.
    period, first : int, default 20 and 0
        It pays its peak at step `first`, and every `period` steps.
    lasts : int, default 10
        The steps for which it then pays.
    peak, decay : float, default 10 and 0.6
        The first reward, and the factor by which it falls at each step.
    """

    cell: tuple[Whole, Whole]
    period: Count = 20
    first: Whole = 0
    lasts: Count = 10
    peak: Positive = 10.0
    decay: Probability = 0.6

    def rewards(self, t: Array) -> Array:
        """Return what the patch pays at each of these steps."""
        age = (t - self.first) % self.period
        return np.where(age < self.lasts, self.peak * self.decay**age, 0.0)


@settings
class Grid(Habitat):
    """A world of rows and columns, whose cells are numbered row by row.

    A grid of one row is a track, with only three actions.

    Parameters
    ----------
    rows, columns : int, default 4
    patches : tuple of Patch
    birthplace : tuple of two int, default (0, 0)
        The row and column of the start.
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
    >>> from forelearn.foraging import Grid, Patch
    >>> Grid(patches=[Patch(cell=(2, 2)), Patch(cell=(0, 2), period=30)]).cycle
    60
    """

    rows: Side = 4
    columns: Side = 4
    patches: Annotated[tuple[Patch, ...], Field(min_length=1)] = (
        Patch(cell=(0, 3)),
        Patch(cell=(3, 1), period=30, first=10, peak=20, decay=0.5),
    )
    birthplace: tuple[Whole, Whole] = (0, 0)
    noise: NonNegative = 0.0
    slip: Probability = 0.0
    regrowth: Whole = 0
    depletion: Annotated[float, Field(gt=0, le=1)] = 1.0

    def __post_init__(self) -> None:
        for row, column in (self.birthplace, *(patch.cell for patch in self.patches)):
            if row >= self.rows or column >= self.columns:
                size = f"{self.rows} x {self.columns}"
                raise InputError(f"cell [{row}, {column}] is off the {size} grid; count from 0")
        cells = self.rows * self.columns
        if cells > MAX_CELLS or not is_tractable(self.cycle, cells, line=self.rows == 1):
            raise InputError(
                f"{cells:,} cells whose periods repeat together after {self.cycle:,} steps are "
                f"above a limit: {MAX_CELLS:,} cells, {MAX_TABLE_SIZE:,} for cells x steps, and "
                f"with several rows {MAX_GRAPH_COST:,} for cells x cells x steps"
            )

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def start(self) -> int:
        return self._index(self.birthplace)

    @cached_property
    def cycle(self) -> int:
        return math.lcm(*(patch.period for patch in self.patches))

    @cached_property
    def moves(self) -> Array:
        return grid_moves(self.columns, self.rows)

    @cached_property
    def payouts(self) -> Array:
        table = np.zeros((self.cycle, self.rows * self.columns))
        for patch in self.patches:
            table[:, self._index(patch.cell)] += patch.rewards(np.arange(self.cycle))
        return table

    def _index(self, cell: tuple[int, int]) -> int:
        return cell[0] * self.columns + cell[1]
