"""Terms that are weighted sums of columns, and the kinds of column that they use."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from forelearn.rows import Array
from forelearn.terms.base import Term
from forelearn.terms.timeline import Points


@dataclass
class Shape(Term):
    """Columns come in blocks. The past decides how large each block's weights may be."""

    name: ClassVar[str]
    period: ClassVar[float | None] = None
    """Set if it stands for one of the calendar's cycles."""
    weights: list[Array] = field(default_factory=list, kw_only=True)
    variances: list[float] = field(default_factory=list, kw_only=True)

    @abstractmethod
    def blocks(self, points: Points) -> Iterator[csr_array]: ...

    @property
    def main_blocks(self) -> int:
        """How many blocks are a main effect, which may be as large as any that modifies it."""
        return 0

    @property
    def label(self) -> str:
        return self.name

    def effects(self, points: Points) -> dict[str, Array]:
        nothing = np.zeros((len(points), *self.weights[0].shape[1:]))
        parts = zip(self.blocks(points), self.weights, strict=True)
        return {self.label: sum((block @ weights for block, weights in parts), nothing)}


def scattered(columns: Array, values: Array, width: int) -> csr_array:
    """Return a matrix with `values` at `columns`, which are both shaped (rows, entries)."""
    columns, values = np.broadcast_arrays(columns, values)
    kept = (values != 0) & (columns >= 0) & (columns < width)
    places, ends = columns[kept].astype(np.int32), np.append(0, kept.sum(axis=1).cumsum())
    return csr_array(
        (values[kept].astype(float), places, ends.astype(np.int32)), (len(kept), width)
    )


def marks(group: Array, groups: int, where: Array | bool = True) -> csr_array:
    """Return an indicator for each group. Rows outside 0 to `groups - 1` get none."""
    return scattered(group[:, None], np.reshape(where, (-1, 1)), groups)


def tents(turns: Array, knots: int, group: Array | int = 0, groups: int = 1) -> csr_array:
    """Return columns that draw straight lines between knots round a cycle, for each group."""
    below, share = np.divmod((turns % 1 * knots).round(6), 1)
    columns = (below.astype(int)[:, None] + [0, 1]) % knots + knots * np.reshape(group, (-1, 1))
    return scattered(columns, np.column_stack([1 - share, share]), knots * groups)


def drifting(columns: Array, points: Points, eras: int) -> csr_array:
    """Return a copy of the columns for each era, which says how it differed from the next one.

    All are zero in the future, which so keeps the latest shape. The columns must be centred, or
    they would take the level's changes for their own.
    """
    age = (points.timeline.end - points.t) / points.timeline.span * eras
    copies = columns[:, :, None] * np.clip(age[:, None, None] - np.arange(eras), 0, 1)
    width = columns.shape[1] * eras
    return scattered(np.arange(width), copies.reshape(len(points), width), width)


def passing(columns: Array, points: Points, eras: int) -> csr_array:
    """Return a copy of the columns for each era, which holds only then."""
    era = np.ceil((points.t - points.timeline.start + 1e-9) / points.timeline.span * eras) - 1
    era = np.where(points.t > points.timeline.end, -1, era).astype(int)
    return scattered(
        era[:, None] * columns.shape[1] + np.arange(columns.shape[1]),
        columns,
        eras * columns.shape[1],
    )
