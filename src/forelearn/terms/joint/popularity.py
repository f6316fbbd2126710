"""The slow terms as columns. Each of many classes has too few rows to show more than these do."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from forelearn.embeddings.calendar import YEAR
from forelearn.rows import Array
from forelearn.terms.motions import has_seasons
from forelearn.terms.shapes import Shape, drifting, marks, passing, scattered, tents
from forelearn.terms.timeline import Points

ERAS = 48
MOST_SERIES = 400
MOST_SERIES_ERAS = 8


@dataclass
class Level(Shape):
    """Changes that last, on a coarse and a fine grid of eras, and changes that pass."""

    name: ClassVar[str] = "level"
    eras: int
    series: int

    def doubt(self, points: Points) -> Array:
        """The level will go on changing as it has."""
        if not self.eras:
            return np.zeros(len(points))
        coarse, fine, brief = self.variances[:3]
        eras = self.eras * np.maximum(points.t - points.timeline.end, 0) / points.timeline.span
        return (coarse / 4 + fine) * eras + brief * np.minimum(eras, 1)

    def blocks(self, points: Points) -> Iterator[csr_array]:
        ones = np.ones((len(points), 1))
        if self.eras:
            yield drifting(ones, points, self.eras // 4)
            yield drifting(ones, points, self.eras)
            yield passing(ones, points, self.eras)
        if self.series > 1:
            yield marks(points.series, self.series)
            if eras := min(MOST_SERIES // self.series, MOST_SERIES_ERAS, self.eras):
                places = eras * points.series[:, None] + np.arange(eras)
                yield scattered(places, drifting(ones, points, eras).toarray(), eras * self.series)


@dataclass
class Trend(Shape):
    name: ClassVar[str] = "trend"
    reach: float = np.inf
    """It is carried this far, in spans of the past, and then held."""

    def blocks(self, points: Points) -> Iterator[csr_array]:
        ahead = (points.t - points.timeline.end) / points.timeline.span
        yield csr_array(ahead.clip(max=self.reach)[:, None])


@dataclass
class Year(Shape):
    name: ClassVar[str] = "year"
    period: ClassVar[float] = YEAR

    def blocks(self, points: Points) -> Iterator[csr_array]:
        angle = 2 * np.pi * points.t / YEAR
        yield csr_array(np.column_stack([np.sin(angle), np.cos(angle)]))
        yield tents(points.t / YEAR, 6)
        yield tents(points.t / YEAR, 24)


def slow_shapes(points: Points, timed: bool) -> Iterator[Shape]:
    eras, series = ERAS * timed, int(points.series.max()) + 1
    if eras or series > 1:
        yield Level(eras, series)
    if timed:
        yield Trend()
    if timed and has_seasons(points.timeline):
        yield Year()
