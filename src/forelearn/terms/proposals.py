"""Which components a past calls for. The evidence then decides how large each one is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from forelearn.embeddings.auto.features import CycleFeatures
from forelearn.embeddings.auto.pattern import Pattern
from forelearn.embeddings.calendar import DAY, HOUR, MONTH, WEEK, YEAR
from forelearn.glm import mean_and_spread, standardised
from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.components import calendar
from forelearn.terms.components.base import (
    SERIES,
    SHORT_TERM,
    Basis,
    Component,
    Intercept,
    Prior,
    Product,
    Proposal,
)
from forelearn.terms.components.features import Linear, OneHot, Spline, Written
from forelearn.terms.components.kernel_ridge import kernel_ridge
from forelearn.terms.components.kernels import (
    Constant,
    DampedTrend,
    Kernel,
    Matern,
    OrnsteinUhlenbeck,
    RandomWalk,
)
from forelearn.terms.components.seasons import Fourier, Growth
from forelearn.terms.screening import anniversaries, changing_rule, own_cycles
from forelearn.terms.timeline import Points

Proposals = Iterator[Proposal]


def _one(name: str, basis: Basis, prior: Prior, kernel: Kernel | None = None) -> Proposal:
    return Component(name, basis, kernel), prior


@dataclass
class Catalogue:
    points: Points
    z: Array
    """The target, roughly on the latent scale, as (rows, outputs)."""
    categorical: Sequence[int]
    found: CycleFeatures | None
    """None for a model that ignores time."""
    growth: float = 0.0

    def __post_init__(self) -> None:
        self.timeline = self.points.timeline
        self.span, self.tick = self.timeline.span, self.timeline.tick
        self.days = bool(self.found) and self.timeline.has_days
        self.hours = self.days and len(np.unique(self.points.t % DAY // HOUR)) > 2
        self.hours &= self.span > 1.5 * DAY
        self.week = self.days and self.span > 0.7 * WEEK
        self.year = bool(self.found) and self.timeline.dated and self.tick < YEAR / 1.5
        self.year &= self.span > priors.FEWEST_YEARS * YEAR
        self.cycles = own_cycles(self.found, self.timeline) if self.found else {}
        self.rule = changing_rule(self.found, self.points) if self.found else None
        self.levels = {column: np.unique(self.points.X[:, column]) for column in self.categorical}

    def blocks(self) -> dict[int | None, list[Proposal]]:
        """Return the components of each block, by the column that groups its rows."""
        panel = self.points.series.any()
        shared = [*self.level(), _one("level", Intercept(), priors.INTERCEPT, Constant())]
        shared += [*self.short_term(), *self.seasons(), *self.holidays(), *self.features()]
        blocks: dict[int | None, list[Proposal]] = {None: shared}
        if panel:
            blocks[SERIES] = list(self.own(len(np.unique(self.points.series))))
        for column in self.ids:
            each = self.own(len(self.levels[column]), False)
            blocks[column] = [
                (part if part.name == SHORT_TERM else replace(part, name="features"), prior)
                for part, prior in each
            ]
        return blocks

    def level(self, trends: bool = True, fixed: Kernel | None = None) -> Proposals:
        if not self.found:
            return
        yield _one("level", Intercept(), priors.WALK, RandomWalk(self.span))
        yield _one(
            "level", Intercept(), priors.FADING, OrnsteinUhlenbeck(priors.MEMORY * self.span)
        )
        if trends:
            for memory, prior in priors.TRENDS.items():
                yield _one("trend", Intercept(), prior, DampedTrend(memory * self.span, self.span))
            yield _one("trend", Growth(), priors.LINE_TREND, fixed)

    def short_term(self) -> Proposals:
        """Yield a ladder of memories, from the level's shortest down to about one row's."""
        longest = priors.MEMORY * self.span / 4
        if not self.found or longest < self.tick / 3:
            return
        rungs = int(np.clip(np.log(longest / self.tick) / np.log(5) + 1.5, 1, 4))
        for memory in np.geomspace(longest, self.tick, rungs):
            yield _one(SHORT_TERM, Intercept(), priors.SHORT, OrnsteinUhlenbeck(memory))
        for ticks in priors.SMOOTH_MEMORIES:
            if ticks * self.tick < 1.5 * longest:
                yield _one(SHORT_TERM, Intercept(), priors.SMOOTH_SHORT, Matern(ticks * self.tick))

    def fourier(self, period: float, band: tuple[range, float]) -> Fourier:
        return Fourier.of(period, self.tick, *band)

    def waves(self, period: float) -> list[Fourier]:
        return [self.fourier(period, band) for band in (priors.SMOOTH, priors.SHARP, priors.FINE)]

    def seasons(self) -> Proposals:
        if self.growth > 0.05:
            yield _one("trend", Growth(min(self.growth, 0.9)), priors.GROWTH)
        bands = priors.SMOOTH, priors.SHARP, priors.FINE
        if self.year:
            waves = [self.fourier(YEAR, band) for band in bands]
            for basis, prior in zip(waves, priors.YEAR_PRIORS, strict=True):
                if len(basis.waves):
                    yield _one("year", basis, prior)
            if not self.hours and self.span > YEAR:
                for basis, prior in zip(waves, priors.YEAR_DRIFT, strict=False):
                    yield _one("year", basis, prior, OrnsteinUhlenbeck(priors.YEAR_MEMORY * YEAR))
        if self.hours:
            smooth, sharp, fine = (Fourier.of(DAY, min(self.tick, HOUR), *band) for band in bands)
            yield _one("day", smooth, priors.CYCLE)
            yield _one("day", sharp, priors.CYCLE)
            yield _one("day", fine, priors.DETAIL)
            for band, days in priors.DAY_DRIFT:
                yield _one(
                    "day",
                    Fourier.of(DAY, HOUR, *band),
                    priors.CYCLE_DRIFT,
                    OrnsteinUhlenbeck(days * DAY),
                )
            if self.week:
                yield _one("week", Product(calendar.DayOff(), sharp), priors.DETAIL)
                yield _one("week", Product(calendar.DayOff(), fine), priors.MONTHLY)
                yield _one(
                    "week",
                    Product(calendar.Weekdays(), Fourier.of(DAY, HOUR, *priors.BY_WEEKDAY)),
                    priors.DETAIL,
                )
        if self.week:
            yield _one("week", calendar.Weekend(), priors.CYCLE)
            yield _one("week", calendar.Weekdays(), priors.HOLIDAY)
            drift = RandomWalk(self.span)
            yield _one("week", calendar.Weekend(), priors.CYCLE_DRIFT, drift)
            for weeks in (0.3, 4):
                fading = OrnsteinUhlenbeck(weeks * WEEK)
                yield _one(SHORT_TERM, calendar.Weekend(), priors.MONTHLY, fading)
            if not self.hours:
                yield _one("week", calendar.Weekdays(), priors.CYCLE_DRIFT, drift)
            if self.year and self.span > YEAR:
                seasonal = Product(calendar.Weekend(), self.fourier(YEAR, priors.SHARP))
                yield _one("week", seasonal, priors.MONTHLY)
        if self.days and self.span > YEAR / 4:
            yield _one("month", self.fourier(MONTH, priors.SMOOTH), priors.MONTHLY)
            yield _one("month", calendar.DayOfMonth(np.array([0, -1])), priors.MONTHLY)
            days = np.arange(-3, 0) if self.hours else np.arange(-3, 28)
            yield _one("month", calendar.DayOfMonth(days), priors.MONTHLY)
        for name, cycle in self.cycles.items():
            yield _one(name, cycle, priors.CYCLE)

    def holidays(self) -> Proposals:
        def events(by_kind: bool, *windows: tuple[int, int]) -> Basis:
            return calendar.Events(np.array(windows), by_kind)

        bases: list[Basis] = []
        workday, given = calendar.Workday(), self.found and len(self.points.holidays.days)
        if given and self.days:
            bases += [Product(workday, events(kind, (0, 0))) for kind in (False, True)]
            bases += [events(True, (0, 0)), events(False, *((day, day) for day in range(-3, 4)))]
            bases += [Product(workday, events(True, (-1, -1), (1, 1)))]
        elif given and self.timeline.monthly:
            bases += [events(True, (0, 0))]
        elif given:  # A row may be stamped with its first day or with its last.
            reach = round(self.tick / DAY) - 1
            bases += [events(True, (-reach, 0)), events(True, (0, reach))]
            bases += [events(True, (1, reach + 1))]
        if self.days and self.span > YEAR and len(days := anniversaries(self.points, self.z)):
            bases += [calendar.Anniversaries(days), Product(workday, calendar.Anniversaries(days))]
        yield from (_one("holidays", basis, priors.HOLIDAY) for basis in bases)

    @cached_property
    def ids(self) -> list[int]:
        """The categories with so many levels that each gets a block."""
        many = [column for column, each in self.levels.items() if len(each) > priors.MOST_LEVELS]
        return sorted(many, key=lambda column: -len(self.levels[column]))

    @cached_property
    def numbers(self) -> Array:
        """The columns of numbers that vary, those most correlated with the target first."""
        X = self.points.X
        varying = np.flatnonzero(np.fmax.reduce(X, axis=0) > np.fmin.reduce(X, axis=0))
        columns = np.setdiff1d(varying, self.categorical).astype(int)
        x, z = (standardised(each, *mean_and_spread(each)) for each in (X[:, columns], self.z))
        squares = np.max((z.T @ x) ** 2, axis=0) / len(z)
        best = np.argsort(-squares, kind="stable")[: priors.MOST_LINES]
        if len(best) < len(squares):  # Columns that were picked by luck would seem to help.
            best = best[: max(np.sum(squares > 2 * np.log(len(squares) * z.shape[1])), 1)]
        return columns[best]

    @property
    def strongest(self) -> Array:
        few = [column for column in self.levels if column not in self.ids]
        return np.array([*self.numbers[: priors.MOST_CURVES], *few[: priors.MOST_CURVES]], int)

    def volatility(self) -> Proposals:
        """Yield what the size of the noise may depend on."""
        yield _one("level", Intercept(), priors.INTERCEPT, Constant())
        if self.found:  # Sizes come in runs, which must not be taken for a season.
            for memory in (self.span / 200,):
                yield _one(SHORT_TERM, Intercept(), priors.DETAIL, OrnsteinUhlenbeck(memory))
        bases: list[Basis] = [calendar.DayOff()] * self.week
        bases += [Fourier.of(DAY, HOUR, *priors.SMOOTH)] * self.hours
        if self.year and self.span > YEAR:
            bases += [each for each in self.waves(YEAR) if len(each.waves)]
        bases += [Spline.fit(self.points, each) for each in self.numbers[: priors.MOST_DRIFTING]]
        for column in np.intersect1d(self.strongest, self.categorical).astype(int):
            bases += [OneHot.fit(self.points.X, column, self.levels[column])]
        bases += self.blanks()[: priors.MOST_CURVES]
        yield from (_one("noise", basis, priors.DETAIL) for basis in bases)

    def blanks(self) -> list[Written]:
        written = np.mean(~np.isnan(self.points.X), axis=0)
        return [Written(column, written[column]) for column in np.flatnonzero(written % 1).tolist()]

    def features(self) -> Proposals:
        X, found = self.points.X, self.found
        pattern = Pattern(found.pattern.cycles if found else [])
        if smoother := kernel_ridge(self.points, self.z, found.ticks if found else None, pattern):
            yield _one("features", smoother, priors.RULE)
            return
        if self.rule:
            yield _one("changing rule", self.rule, priors.RULE)
        for column in self.numbers[: priors.MOST_CURVES].tolist():
            yield _one("features", Linear.fit(X, np.array([column])), priors.LINE)
            if len((spline := Spline.fit(self.points, column)).knots) > 2:
                yield _one("features", spline, priors.CURVE)
        if len(others := self.numbers[priors.MOST_CURVES :]):
            yield _one("features", Linear.fit(X, others), priors.CURVE)
        for written in self.blanks()[: priors.MOST_LINES]:
            yield _one("features", written, priors.CATEGORY)
        for column, levels in list(self.levels.items())[: priors.MOST_LINES]:
            if 1 < len(levels) <= priors.MOST_LEVELS:
                yield _one("features", OneHot.fit(X, column, levels), priors.CATEGORY)
        if found and len(self.numbers):
            lines = Linear.fit(X, self.numbers[: priors.MOST_DRIFTING])
            yield _one("features", lines, priors.SLOPE_DRIFT, RandomWalk(self.span))
            fading = OrnsteinUhlenbeck(priors.MEMORY * self.span)
            yield _one(SHORT_TERM, lines, priors.SLOPE_DRIFT, fading)
            yield _one("features", Product(lines, Growth()), priors.SLOPE_DRIFT)

    def own(self, groups: int, series=True) -> Proposals:
        """Yield how each group, such as a series, departs from what all share."""
        rows = len(self.points) / groups
        yield from self.level(rows > 8, Constant())
        yield _one("level", Intercept(), priors.GROUP, Constant())
        if rows > 30:
            yield from self.short_term()
        if rows < 8 or not (series or priors.ID_SEASONS):
            return
        seasons: list[tuple[str, Basis]] = list(self.cycles.items())
        if self.year:
            seasons += [("year", self.fourier(YEAR, priors.SMOOTH))]
            seasons += [("year", self.fourier(YEAR, priors.SHARP))] * (not self.days)
        if self.week:
            seasons += [("week", calendar.Weekend()), ("week", calendar.Weekdays())]
        if self.hours:
            seasons += [("day", Fourier.of(DAY, HOUR, *priors.SHARP))]
        yield from (_one(name, basis, priors.CYCLE_DRIFT, Constant()) for name, basis in seasons)
        for column in self.numbers[: priors.MOST_DRIFTING if series else priors.ID_SLOPES]:
            line = Linear.fit(self.points.X, np.array([column]))
            yield _one("features", line, priors.OWN_SLOPE, Constant())
