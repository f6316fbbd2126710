"""The candidate components for a past. Empirical Bayes then decides how large each one is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from forelearn.embeddings.auto.features import CycleFeatures
from forelearn.embeddings.auto.pattern import Pattern
from forelearn.embeddings.calendar import DAY, HOUR, MONTH, WEEK, YEAR
from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.components.base import (
    SERIES,
    SHORT_TERM,
    Basis,
    Blocks,
    Component,
    Intercept,
    Prior,
    Product,
    Proposal,
)
from forelearn.terms.components.calendar import (
    Anniversaries,
    DayOff,
    DayOfMonth,
    Events,
    Months,
    Weekdays,
    Weekend,
    Workday,
)
from forelearn.terms.components.features import Linear, NotMissing, OneHot, Spline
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
from forelearn.terms.priors import MAJOR, MINOR, RARE, USUAL
from forelearn.terms.screening import (
    anniversaries,
    changing_rule,
    non_calendar_cycles,
    ranked_numbers,
)
from forelearn.terms.timeline import Points

Proposals = Iterator[Proposal]


def _propose(name: str, basis: Basis, prior: Prior, kernel: Kernel | None = None) -> Proposal:
    return Component(name, basis, kernel), prior


@dataclass
class Catalogue:
    points: Points
    z: Array
    """The target, roughly on the latent scale, with a column for each class or else one."""
    categorical: Sequence[int]
    found: CycleFeatures | None
    """None for a model that ignores time."""
    growth: float = 0.0

    def __post_init__(self) -> None:
        timeline, found = self.points.timeline, self.found
        self.span, self.tick = timeline.span, timeline.tick
        # Which of the calendar's cycles the rows are frequent enough, and span enough, to show.
        self.days = bool(found) and timeline.has_days
        self.hours = self.days and len(np.unique(self.points.t % DAY // HOUR)) > 2
        self.hours &= self.span > 1.5 * DAY
        self.week = self.days and self.span > 0.7 * WEEK
        self.years = self.span / YEAR * (bool(found) and timeline.dated and self.tick < YEAR / 1.5)
        self.cycles = non_calendar_cycles(found, timeline) if found else {}
        self.rule = changing_rule(found, self.points) if found else None
        self.numbers = ranked_numbers(self.points.X, self.z, self.categorical)
        self.levels = {column: np.unique(self.points.X[:, column]) for column in self.categorical}
        self.ids = [k for k, each in self.levels.items() if len(each) > priors.MAX_LEVELS]

    @property
    def typical(self) -> Array:
        """Evenly spaced quantiles of each feature. Missing values come last."""
        X = np.sort(self.points.X[:: len(self.points) // 2000 + 1], axis=0)
        return X[
            ((np.arange(priors.BACKGROUND_SIZE) + 0.5) / priors.BACKGROUND_SIZE * len(X)).astype(
                int
            )
        ]

    def blocks(self, scaled: bool = False) -> Blocks:
        """`scaled` says that the likelihood gives each series a unit of its own."""
        shared = [*self.level(), _propose("level", Intercept(), priors.INTERCEPT, Constant())]
        shared += [*self.short_term(), *self.year(), *self.day(), *self.weekdays(), *self.month()]
        shared += [_propose(name, cycle, MAJOR) for name, cycle in self.cycles.items()]
        blocks: Blocks = {None: [*shared, *self.holidays(), *self.features(), *self.drift()]}
        if self.found and self.points.groups is not None:
            for k in range(self.points.groups.shape[1]):
                blocks[SERIES - 1 - k] = [*self.level(trends=False), *self.short_term()]
        if (series := len(np.unique(self.points.series))) > 1:
            mean = priors.SCALED_GROUP if scaled else priors.GROUP
            blocks[SERIES] = [*self.random_effects(series, mean), *self.own_slopes()]
        for column in self.ids:
            blocks[column] = [
                (each if each.name == SHORT_TERM else replace(each, name="features"), prior)
                for each, prior in self.random_effects(len(self.levels[column]), priors.GROUP)
            ]
        return blocks

    def level(self, trends: bool = True, line: Kernel | None = None) -> Proposals:
        """The random walk and the AR(1) level come first: shifts are added to their states."""
        if not self.found:
            return
        one, span = Intercept(), self.span
        yield _propose("level", one, priors.RANDOM_WALK, RandomWalk(span))
        yield _propose(
            "level", one, priors.AR_LEVEL, OrnsteinUhlenbeck(priors.AR_LENGTHSCALE * span)
        )
        if trends:
            for lengthscale, prior in priors.TRENDS.items():
                yield _propose("trend", one, prior, DampedTrend(lengthscale * span, span))
            yield _propose("trend", Growth(), priors.GROUP_LINE if line else priors.LINE, line)
            if self.growth > 0.05 and not line:
                yield _propose("trend", Growth(min(self.growth, 0.9)), priors.GROWTH)

    def short_term(self) -> Proposals:
        """Yield log-spaced lengthscales, from below the AR(1) level's down to about a row's."""
        longest = priors.AR_LENGTHSCALE * self.span / 4
        if not self.found or longest < self.tick / 3:
            return
        count = int(np.clip(np.log(longest / self.tick) / np.log(5) + 1.5, 1, 4))
        for lengthscale in np.geomspace(longest, self.tick, count).tolist():
            yield _propose(SHORT_TERM, Intercept(), priors.SHORT, OrnsteinUhlenbeck(lengthscale))
        for lengthscale in (1.5 * self.tick, 6 * self.tick):
            if lengthscale < 1.5 * longest:
                yield _propose(SHORT_TERM, Intercept(), priors.SMOOTH_SHORT, Matern(lengthscale))

    def bands(self, period: float) -> list[Fourier]:
        """Return a smooth, a sharp and a fine Fourier series, as far as the rows can show them."""
        tick = min(self.tick, HOUR) if period == DAY else self.tick
        each = (priors.SMOOTH, priors.SHARP, priors.FINE)
        return [basis for band in each if len((basis := Fourier.of(period, tick, *band)).waves)]

    def year(self) -> Proposals:
        yield from self.seasons(priors.YEAR)
        if self.years > priors.YEARS[1] and not self.hours:
            yield from self.seasons(priors.YEAR_DRIFT, RandomWalk(self.span))

    def seasons(self, by_band: Sequence[Prior], kernel: Kernel | None = None) -> Proposals:
        if self.years > priors.YEARS[0]:
            cost = priors.SHORT_YEAR_COSTS[self.years > priors.YEAR_REPEATS]
            min_cost = cost * (self.years < priors.YEARS[1])
            for basis, prior in zip(self.bands(YEAR), by_band, strict=False):
                yield _propose(
                    "year", basis, prior._replace(cost=max(prior.cost, min_cost)), kernel
                )

    def day(self) -> Proposals:
        if not self.hours:
            return
        smooth, sharp, fine = self.bands(DAY)
        yield from (
            _propose("day", smooth, MAJOR),
            _propose("day", sharp, MAJOR),
            _propose("day", fine, MINOR),
        )
        for basis in (Fourier.of(DAY, HOUR, *priors.DAY_DRIFT), smooth):
            yield _propose("day", basis, MINOR, RandomWalk(self.span))
        # The day's broad swing follows the weather.
        yield _propose("day", smooth, MINOR, OrnsteinUhlenbeck(2 * DAY))
        if self.week:
            yield _propose("week", Product(DayOff(), sharp), MINOR)
            yield _propose("week", Product(DayOff(), fine), RARE)
            yield _propose("week", Product(Weekdays(), smooth), MINOR)

    def weekdays(self) -> Proposals:
        if not self.week:
            return
        yield from (_propose("week", Weekend(), MAJOR), _propose("week", Weekdays(), USUAL))
        yield _propose("week", Weekend(), MINOR, RandomWalk(self.span))
        # Else one unusual weekend would be taken for a lasting change.
        for lengthscale in (2 * DAY, 4 * WEEK):
            yield _propose(SHORT_TERM, Weekend(), RARE, OrnsteinUhlenbeck(lengthscale))
        if not self.hours:
            yield _propose("week", Weekdays(), MINOR, RandomWalk(self.span))
        if self.years > 1:
            yield _propose("week", Product(Weekend(), self.bands(YEAR)[1]), RARE)

    def month(self) -> Proposals:
        if self.days and self.span > YEAR / 4:
            yield _propose("month", self.bands(MONTH)[0], RARE)
            yield _propose("month", DayOfMonth(np.array([0, -1])), RARE)
            yield _propose("month", DayOfMonth(np.arange(-3, 0 if self.hours else 28)), RARE)

    def holidays(self) -> Proposals:
        def events(by_kind: bool, *windows: tuple[int, int]) -> Basis:
            return Events(np.array(windows), by_kind)

        bases: list[Basis] = []
        given = self.found and len(self.points.holidays.days)
        if given and self.days:
            bases += [Product(Workday(), events(kind, (0, 0))) for kind in (False, True)]
            bases += [events(True, (0, 0)), events(False, *((day, day) for day in range(-3, 4)))]
            bases += [Product(Workday(), events(True, (-1, -1), (1, 1)))]
        elif given and self.points.timeline.monthly:
            bases += [events(True, (0, 0))]
        elif given:  # A row may be stamped with its first day or with its last.
            days = round(self.tick / DAY)
            bases += [events(True, each) for each in ((1 - days, 0), (0, days - 1), (1, days))]
        yield from (_propose("holidays", basis, USUAL) for basis in bases)
        if self.days and self.years > 1 and len(found := anniversaries(self.points, self.z)):
            yield _propose("holidays", Anniversaries(found), USUAL)
            yield _propose("holidays", Product(Workday(), Anniversaries(found)), RARE)

    @cached_property
    def indicators(self) -> list[NotMissing | OneHot]:
        """Those of missing values, and of the categories that have few levels."""
        X, observed = self.points.X, np.mean(~np.isnan(self.points.X), axis=0)
        missing = [NotMissing(k, observed[k]) for k in np.flatnonzero(observed % 1).tolist()]
        few = [k for k, each in self.levels.items() if len(each) > 1 and k not in self.ids]
        categories = [OneHot.fit(X, k, self.levels[k]) for k in few[: priors.MAX_LINEAR]]
        return [*categories, *missing[: priors.MAX_LINEAR]]

    def line(self, columns: Array) -> Linear:
        return Linear.fit(self.points.X, np.atleast_1d(columns))

    def features(self) -> Proposals:
        found = self.found
        pattern = Pattern(found.pattern.cycles if found else [])
        if smoother := kernel_ridge(self.points, self.z, found.ticks if found else None, pattern):
            yield _propose("features", smoother, priors.STACKED)
        elif self.rule:
            yield _propose("changing rule", self.rule, priors.STACKED)
        strongest, others = np.split(self.numbers, [priors.MAX_SPLINES])
        for column in strongest:
            yield _propose("features", self.line(column), priors.SLOPE)
            if len((spline := Spline.fit(self.points, column)).knots) > 2:
                yield _propose("features", spline, priors.SLOPE_DEVIATION)
        if len(others):
            yield _propose("features", self.line(others), priors.SLOPE_DEVIATION)
        yield from (_propose("features", basis, priors.CATEGORY) for basis in self.indicators)

    def drift(self) -> Proposals:
        """Yield how the strongest slopes change with time: permanently, briefly, or linearly."""
        if self.found and len(self.numbers):
            lines, prior = self.line(self.numbers[: priors.MAX_DRIFTING]), priors.SLOPE_DEVIATION
            yield _propose("features", lines, prior, RandomWalk(self.span))
            yield _propose(
                SHORT_TERM, lines, prior, OrnsteinUhlenbeck(priors.AR_LENGTHSCALE * self.span)
            )
            # An undone stretch makes a slope fade, which this would carry on through zero.
            if not self.points.given:
                yield _propose("features", Product(lines, Growth()), prior)

    def random_effects(self, groups: int, mean: Prior) -> Proposals:
        """Yield each series' or id's deviations from the shared components, if it has the rows."""
        rows = len(self.points) / groups
        yield from self.level(trends=rows > 8, line=Constant())
        yield _propose("level", Intercept(), mean, Constant())
        if rows > 30:
            yield from self.short_term()
        seasons: list[tuple[str, Basis]] = list(self.cycles.items())
        if rows > 8:
            yield from self.seasons(priors.YEAR_DRIFT[: 1 if self.days else 2], Constant())
        if self.week:
            seasons += [("week", Weekend()), ("week", Weekdays())]
        if self.hours:
            seasons += [("day", self.bands(DAY)[1])]
        yield from (
            _propose(name, basis, MINOR, Constant()) for name, basis in seasons * (rows > 8)
        )

    def own_slopes(self) -> Proposals:
        for column in self.numbers[: priors.MAX_DRIFTING]:
            yield _propose("features", self.line(column), priors.SLOPE_DEVIATION, Constant())

    def volatility(self) -> Proposals:
        """Yield what the size of the noise may depend on."""
        yield _propose("level", Intercept(), priors.INTERCEPT, Constant())
        if self.found:  # Volatility clusters, which must not be taken for a season.
            yield _propose(SHORT_TERM, Intercept(), MINOR, OrnsteinUhlenbeck(self.span / 200))
        bases: list[Basis] = [*self.indicators[: priors.MAX_SPLINES]]
        bases += [Spline.fit(self.points, each) for each in self.numbers[: priors.MAX_DRIFTING]]
        bases += [DayOff()] * self.week + self.bands(DAY)[: self.hours * 1]
        bases += [self.bands(YEAR)[0], Months()] if self.years > 1 else []
        yield from (_propose("noise", basis, MINOR) for basis in bases)
