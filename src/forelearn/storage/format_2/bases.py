"""Terms that are blocks of basis functions times their weights."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from forelearn.embeddings.auto.features import CycleFeatures
from forelearn.embeddings.auto.pattern import Cycle, Pattern
from forelearn.embeddings.auto.ticks import Ticks
from forelearn.rows import Array
from forelearn.storage.format_2.points import DAY, YEAR, Effects, Points, Term, positions

Sparse = tuple[Array, Array]
"""Each row's columns and their values. Columns outside the block are ignored."""
Blocks = Iterator[Array | Sparse]


def product(block: Array | Sparse, weights: Array) -> Array:
    if not isinstance(block, tuple):
        return block @ weights
    columns, values = np.broadcast_arrays(*block)
    values = values * ((columns >= 0) & (columns < len(weights)))
    entries = zip(columns.T, values.T, strict=True)
    return np.sum([(weights.take(c, 0, mode="clip").T * v).T for c, v in entries], axis=0)


def one_hot(group: Array, where: Array | bool = True) -> Sparse:
    return group[:, None], np.reshape(where, (-1, 1))


def cyclic_splines(phase: Array, knots: int, group: Array | int = 0) -> Sparse:
    below, fraction = np.divmod((phase % 1 * knots).round(6), 1)
    columns = (below.astype(int)[:, None] + [0, 1]) % knots + knots * np.reshape(group, (-1, 1))
    return columns, np.column_stack([1 - fraction, fraction])


def times_ramps(columns: Array, points: Points, n_bins: int) -> Array:
    """Return the columns times a ramp for each time bin, which falls to zero during that bin."""
    ramps = np.clip(-points.horizon[:, None, None] * n_bins - np.arange(n_bins), 0, 1)
    return (columns[:, :, None] * ramps).reshape(len(columns), columns.shape[1] * n_bins)


def times_indicators(columns: Array, points: Points, n_bins: int) -> Sparse:
    """Return the columns times an indicator of each time bin."""
    time_bin = (
        np.ceil((points.t - points.timeline.start + 1e-9) / points.timeline.span * n_bins) - 1
    )
    time_bin = np.where(points.t > points.timeline.end, -1, time_bin).astype(int)
    return time_bin[:, None] * columns.shape[1] + np.arange(columns.shape[1]), columns


@dataclass
class Linear(Term):
    name: ClassVar[str]
    weights: list[Array] = field(default_factory=list, kw_only=True)
    """For each block, with a column for each class if there are many."""
    variances: list[float] = field(default_factory=list, kw_only=True)

    def blocks(self, points: Points) -> Blocks:
        raise NotImplementedError

    def effects(self, points: Points) -> Effects:
        pairs = zip(self.blocks(points), self.weights, strict=True)
        return {self.name: np.sum([product(*pair) for pair in pairs], axis=0)}


@dataclass
class Day(Linear):
    name = "day"
    knots: list[int]
    centre: Array

    def blocks(self, points: Points) -> Blocks:
        yield from (cyclic_splines(points.t / DAY, knots) for knots in self.knots)
        parts = product(cyclic_splines(points.t / DAY, 6), np.eye(6))
        yield times_ramps(parts - self.centre, points, 4)


@dataclass
class Week(Linear):
    name = "week"
    knots: int
    centre: Array

    def blocks(self, points: Points) -> Blocks:
        yield (days := np.eye(7)[points.weekday])
        yield times_ramps(days - self.centre, points, 8 if self.knots == 1 else 4)
        if self.knots > 1:
            yield cyclic_splines(points.t / DAY, self.knots, points.day_off - 1)
            yield cyclic_splines(points.t / DAY, self.knots // 2, points.weekday)


@dataclass
class Month(Linear):
    name = "month"

    def blocks(self, points: Points) -> Blocks:
        since, until = points.in_month()
        yield cyclic_splines(since / (since + until + 1), 6)
        yield from map(one_hot, (since, since, until, until - 1))


@dataclass
class Year(Linear):
    name = "year"

    def blocks(self, points: Points) -> Blocks:
        angle = 2 * np.pi * points.t / YEAR
        yield np.column_stack([np.sin(angle), np.cos(angle)])
        yield from (cyclic_splines(points.t / YEAR, knots) for knots in (6, 24))


@dataclass
class Holidays(Linear):
    name = "holidays"

    def blocks(self, points: Points) -> Blocks:
        since, kind, workday = points.since_holiday, points.holiday_kind, points.weekday < 5
        yield one_hot(since, workday)
        yield one_hot(kind, (since == 0) & workday)
        yield one_hot(kind, since == 0)
        yield one_hot(since + 3)
        yield one_hot(2 * kind + (since > 0), (np.abs(since) == 1) & workday)


@dataclass
class SpecialDays(Linear):
    name = "holidays"
    days: Array
    """Codes for a date, a month's n-th or last such weekday, or the days since Easter."""

    def blocks(self, points: Points) -> Blocks:
        from dateutil.easter import easter

        (since, until), dates = points.in_month(), points.dates
        month = dates.astype("datetime64[M]").astype(int) % 12
        years, which = np.unique(dates.astype("datetime64[Y]").astype(int), return_inverse=True)
        easters = np.array([easter(year + 1970) for year in years], dtype="datetime64[D]")
        slot, since_easter = 7 * month + points.weekday, (dates - easters[which]).astype(int)
        codes = [
            31 * month + since,
            1000 + 5 * slot + since // 7,
            np.where(until < 7, 2000 + slot, -1),
            np.where(np.abs(since_easter) < 64, 3000 + since_easter, -1),
        ]
        yield (on := (np.array(codes)[:, :, None] == self.days).any(axis=0))
        yield on & (points.weekday < 5)[:, None]


@dataclass
class FoundCycle(Linear):
    name = "cycle"
    title: str
    ticks: Ticks
    cycle: Cycle

    def blocks(self, points: Points) -> Blocks:
        shapes = self.cycle.shapes(self.ticks.count(points.t))
        arcs, waves = np.hsplit(shapes, [shapes.shape[1] - 2 * self.cycle.harmonics])
        yield from (arcs, waves, times_ramps(waves, points, 3 if self.cycle.harmonics < 13 else 0))

    def effects(self, points: Points) -> Effects:
        return {self.title: super().effects(points)[self.name]}


@dataclass
class ChangingRule(Linear):
    name = "changing rule"
    found: CycleFeatures
    output: int | list[int]

    def blocks(self, points: Points) -> Blocks:
        found = self.found
        assert found.score and found.basis and found.ticks
        shapes = found.pattern.shapes(found.ticks.count(points.t))
        score = found.score(found.basis(points.X), shapes)[:, np.ravel(self.output)]
        yield np.log(score + 1e-9) - np.log(1 - score + 1e-9) if found.score.glm.classify else score


@dataclass
class Level(Linear):
    name = "level"
    eras: int
    """The number of time bins."""
    series: int

    def variance(self, points: Points) -> Array:
        coarse, fine, transient = self.variances[:3] if self.eras else (0, 0, 0)
        bins_ahead = self.eras * points.horizon.clip(0)
        return (coarse / 4 + fine) * bins_ahead + transient * np.minimum(bins_ahead, 1)

    def blocks(self, points: Points) -> Blocks:
        ones = np.ones((len(points.t), 1))
        if self.eras:
            yield from (times_ramps(ones, points, n_bins) for n_bins in (self.eras // 4, self.eras))
            yield times_indicators(ones, points, self.eras)
        if self.series > 1:
            yield one_hot(points.series)
            if n_bins := min(400 // self.series, 8, self.eras):
                yield (
                    n_bins * points.series[:, None] + np.arange(n_bins),
                    times_ramps(ones, points, n_bins),
                )


@dataclass
class Trend(Linear):
    name = "trend"
    reach: float = np.inf

    def blocks(self, points: Points) -> Blocks:
        yield points.horizon.clip(max=self.reach)[:, None]


@dataclass
class Numbers(Linear):
    name = "features"
    columns: Array
    mean: Array
    spread: Array
    low: Array
    high: Array
    knots: Array
    eras: int
    """The number of time bins."""
    reach: float = np.inf
    """The horizon beyond which trends are held constant."""

    def variance(self, points: Points) -> Array:
        persistent, _, transient = self.variances[-3:] if self.eras else (0, 0, 0)
        squares = np.sum(self._scaled(points)[:, :8] ** 2, axis=1)
        return squares * (transient + persistent * self.eras * points.horizon.clip(0))

    def blocks(self, points: Points) -> Blocks:
        X, (n_splines, size) = self._scaled(points), self.knots.shape
        yield from np.hsplit(X, [edge for edge in (1, 4, 16) if edge < X.shape[1]])
        position = np.column_stack(
            [np.interp(X[:, j], knots, np.arange(size)) for j, knots in enumerate(self.knots)]
        )
        below = np.minimum(position.astype(int), size - 2)
        knot = np.hstack([below, below + 1])
        weights = np.hstack([below + 1 - position, position - below]) * (knot % (size - 1) > 0)
        yield knot + np.tile(size * np.arange(n_splines), 2), weights
        if self.eras:
            yield times_ramps(X[:, :8], points, self.eras)
            yield X[:, :8] * points.horizon.clip(max=self.reach)[:, None]
            yield times_indicators(X[:, :8], points, 2 * self.eras)

    def _scaled(self, points: Points) -> Array:
        scaled = (points.X[:, self.columns] - self.mean) / self.spread
        return np.nan_to_num(scaled).clip(self.low, self.high)


@dataclass
class Category(Linear):
    name = "features"
    column: int
    codes: Array

    def blocks(self, points: Points) -> Blocks:
        yield one_hot(positions(self.codes, points.X[:, self.column]))


@dataclass
class KernelRidge(Linear):
    name = "features"
    centre: Array
    axes: Array
    ticks: Ticks | None
    pattern: Pattern
    anchors: Array
    """The training rows, projected on the `axes`."""
    phases: Array
    any_phase: float
    loads: Array
    """The dual coefficients."""
    left_out: Array
    """Each anchor's leave-one-out prediction, which a row of the past gets."""

    def blocks(self, points: Points) -> Blocks:
        yield points.in_batches(self.predict, 2000)[:, None]

    def predict(self, points: Points) -> Array:
        phases = self.pattern.shapes(self.ticks.count(points.t) if self.ticks else points.t)
        projected = np.nan_to_num(points.X - self.centre) @ self.axes
        phase_kernel = np.exp(-2 * _squared_distances(phases, self.phases))
        kernel = np.exp(-_squared_distances(projected, self.anchors))
        kernel *= self.any_phase + (1 - self.any_phase) * phase_kernel
        in_training = (kernel.max(axis=1) > 1 - 1e-9) & (points.t <= points.timeline.end)
        values = kernel @ self.loads
        values[in_training] = self.left_out[kernel[in_training].argmax(axis=1)]
        return values


def _squared_distances(rows: Array, anchors: Array) -> Array:
    squares = np.sum(rows**2, axis=1)[:, None] + np.sum(anchors**2, axis=1) - 2 * rows @ anchors.T
    return squares / (anchors.var(axis=0).sum() or 1)
