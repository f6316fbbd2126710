"""Which terms a past calls for, and the order in which they are fitted."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from forelearn.embeddings.auto.features import CycleFeatures
from forelearn.embeddings.auto.pattern import Pattern
from forelearn.embeddings.auto.search import CLAIM
from forelearn.embeddings.calendar import DAY, MONTH, WEEK, YEAR
from forelearn.rows import Array
from forelearn.terms.backfit import Backfit
from forelearn.terms.base import Term
from forelearn.terms.calendar import calendar_for
from forelearn.terms.cells import edges_for
from forelearn.terms.cycles import ChangingRule, FoundCycle, own_cycles, rule_changes
from forelearn.terms.days import MOST_DAYS, Holidays, SpecialDays, special_days
from forelearn.terms.features import STEADY_CHANGE, Numbers, features_for
from forelearn.terms.habits import Habits
from forelearn.terms.joint.popularity import MOST_SERIES
from forelearn.terms.likeness import likeness_for
from forelearn.terms.links import Link, Odds
from forelearn.terms.model import Sum, in_parts
from forelearn.terms.motions import motions_for
from forelearn.terms.shapes import Shape
from forelearn.terms.slow import Slow
from forelearn.terms.timeline import Points
from forelearn.terms.trees import Trees

MOST_STRETCHES, MOST_LONG_STEPS = 300, 490
"""Weeks and months get more cells, since merging them would blur the year."""
LABELS_PER_CELL = 8
MOST_ROWS, MOST_CELLS = 100_000, 30_000
"""The shapes and trees learn from this many. The levels always see all the rows."""
FEWEST_EVENTS = 12
SURE_TREND = 2.5
"""In nats. A walk is so able a rival that about one in a hundred reaches this."""
UNSURE_REACH = 0.5
"""In spans of the past. Carried on for ever, a slope that is noise would swamp all else."""
RULE_ROWS = 2000
FEWEST_TREE_ROWS = 60
YEARS_FOR_TREES = 0.85
FEW_CLASSES, FEW_ALIKE_CLASSES = 4, 10
"""Up to so many classes are each fitted by themselves, without and with a likeness."""
CLASSES_FOR_DAYS = 10
Evidence = dict[float | str, float]
"""In nats, for "trend" and for each of the calendar's periods."""


@dataclass
class Fitted:
    sum: Sum
    left: Array
    """Each row's error on the terms' scale."""
    evidence: Evidence


class Plan:
    def __init__(
        self,
        points: Points,
        weight: Array,
        categorical: Sequence[int],
        found: CycleFeatures | None,
        classes: int,
        seed: int,
    ) -> None:
        """`found` is None for a model that ignores time."""
        self.points, self.weight, self.categorical = points, weight, categorical
        self.found, self.seed, timeline = found, seed, points.timeline
        most = MOST_LONG_STEPS if timeline.dated and not timeline.has_days else MOST_STRETCHES
        most = min(most, max(len(points) // LABELS_PER_CELL, 1)) if classes else most
        self.edges = edges_for(timeline, most) if found else np.zeros(0)
        self.joint = classes > FEW_CLASSES and points.series.max() < MOST_SERIES
        self.sample = self._sample()
        self.some = points[self.sample]
        self.cycles = own_cycles(found, timeline) if found else []
        self.rule = found if found and rule_changes(found, self.some[-RULE_ROWS:]) else None
        pattern = Pattern(found.pattern.cycles if found else [])
        self.likeness = likeness_for(self.some, found.ticks if found else None, pattern)
        self.joint &= not self.likeness or classes > FEW_ALIKE_CLASSES

    def fit(self, y: Array, link: Link, bends: Array | None = None) -> Fitted:
        sample, some = self.sample, self.some
        growth = _growth(self.points, y) if bends is not None and bends.any() else 0.0
        motions = motions_for(some.timeline, growth) if self.found else []
        edges, rare = self.edges, False
        if isinstance(link, Odds):
            # A rare class can show only a little, so it gets fewer cells and no calendar.
            events = max(min(y.sum(), len(y) - y.sum()), 1)
            edges, rare = edges[:: -int(len(edges) // events + 1)][::-1], events < FEWEST_EVENTS
        shapes = list(self.shapes(link.transform(y[sample]), calendar=not rare))
        fit = Backfit(some, y[sample], self.weight[sample], link, edges, motions, shapes)
        fit.fit(bends)
        if bends is not None and self._drop_idle_cycles(fit):
            return self.fit(y, link, bends)
        fit.ridge.freeze()
        evidence: Evidence = {
            shape.period: fit.ridge.evidence(shape) / self._alike_within_days(fit, shape)
            for shape in shapes
            if shape.period
        }
        for shape in shapes:
            if isinstance(shape, Numbers) and fit.ridge.evidence(shape, STEADY_CHANGE) < CLAIM:
                shape.reach = UNSURE_REACH
        trees = self._trees(fit)
        if len(some) < len(y):
            learned = fit
            fit = Backfit(self.points, y, self.weight, fit.link, edges, motions, [])
            fit.given = in_parts(trees.total, self.points)
            fit.given[sample] = learned.fast + learned.given
            fit.fit()
        habits = list(self._habits(fit))
        fit.update(*fit.working(), shapes=False)
        evidence["trend"] = fit.levels.evidence("trend")
        evidence[YEAR] = fit.levels.evidence("year")
        if evidence["trend"] < SURE_TREND and isinstance(shared := fit.slow_terms[0], Slow):
            shared.reach = UNSURE_REACH
        terms: list[Term] = [*fit.slow_terms, trees, *habits]
        # Errors on the rows that were fitted are too small, by the share of freedom that was spent.
        left = (fit.link.transform(y) - fit.total) / max(1 - fit.ridge.freedom / len(y), 0.2)
        return Fitted(Sum(terms, fit.link), left, evidence)

    def _alike_within_days(self, fit: Backfit, shape: Shape) -> float:
        """Return how much the month's evidence is overstated, since a day's rows err together."""
        if shape.period != MONTH:
            return 1.0
        z, weight = fit.working()
        left = weight * (z - fit.total + shape.total(self.some))
        days = np.bincount(np.unique(self.some.dates, return_inverse=True)[1], left)
        return max(float(days @ days / (left @ left + 1e-300)), 1.0)

    def _drop_idle_cycles(self, fit: Backfit) -> bool:
        """Drop the found cycles that the other terms account for about as well."""
        fitted = [shape for shape in fit.ridge.shapes if isinstance(shape, FoundCycle)]
        needed = np.log(self.some.timeline.span / self.some.timeline.tick) + CLAIM
        before = len(self.cycles)
        self.cycles = [
            cycle
            for cycle, shape in zip(self.cycles, fitted, strict=True)
            if self.rule or fit.ridge.evidence(shape) > needed
        ]
        return len(self.cycles) < before

    def _sample(self) -> slice | Array:
        """Choose whole series while there are too many cells, and then single rows."""
        series, rng = self.points.series, np.random.default_rng(self.seed)
        count, most = series.max() + 1, MOST_CELLS // (len(self.edges) + 1)
        most = count if self.joint else most
        if count <= most and len(series) <= MOST_ROWS:
            return slice(None)
        rows = np.flatnonzero(rng.permutation(count)[series] < most)
        return np.sort(rng.permutation(rows)[:MOST_ROWS])

    def shapes(self, z: Array, calendar: bool) -> Iterator[Shape]:
        """`z` is the target on the terms' scale, or has an indicator for each class."""
        some, timeline = self.some, self.some.timeline
        z = some.less_series_means(z) if z.ndim == 1 else z
        if self.found and calendar:
            yield from calendar_for(some)
            if timeline.has_days and len(timeline.holidays):
                yield Holidays()
            if timeline.has_days and timeline.span > YEAR and len(days := self._special_days(z)):
                yield SpecialDays(days)
        yield from deepcopy(self.cycles)
        yield from features_for(some.X, z, self.categorical, timed=bool(self.found))
        if self.likeness and z.ndim == 1:
            yield self.likeness(z)
        elif self.rule and not self.likeness:
            yield ChangingRule.fit(self.rule, some[-RULE_ROWS:], z[-RULE_ROWS:])

    def _special_days(self, z: Array) -> Array:
        if z.ndim == 1:
            return special_days(self.some, z)
        commonest = z[:, np.argsort(-z.sum(axis=0), kind="stable")[:CLASSES_FOR_DAYS]].T.astype(
            float
        )
        each = [special_days(self.some, self.some.less_series_means(one)) for one in commonest]
        return np.unique(np.concatenate(each)[:MOST_DAYS])

    def tree_times(self) -> tuple[list[float], bool]:
        """Return the periods whose phases the trees see, and whether they see the calendar."""
        timeline = self.some.timeline
        calendar = bool(self.found) and timeline.has_days
        periods = [each.length for each in self.cycles] + [DAY] * calendar
        if self.found and timeline.dated and timeline.span > YEARS_FOR_TREES * YEAR:
            periods.append(YEAR)
        return periods, calendar

    @property
    def grows_trees(self) -> bool:
        return len(self.some) >= FEWEST_TREE_ROWS and bool(
            self.some.X.shape[1] or self.tree_times()[1]
        )

    def _trees(self, fit: Backfit) -> Trees:
        trees = Trees(fit.ridge.shapes, *self.tree_times())
        if self.grows_trees:
            odds = fit.total if isinstance(fit.link, Odds) else None
            y = fit.working()[0] - fit.total if odds is None else fit.y
            fit.given += trees.fit(self.some, y, fit.weight, odds, self.seed)
        return trees

    def _habits(self, fit: Backfit) -> Iterator[Habits]:
        timeline = self.points.timeline
        cycles = {each.title: (each.length, each.length / timeline.tick) for each in self.cycles}
        if timeline.has_days:
            cycles |= {"week": (WEEK, 7), "day": (DAY, DAY / timeline.tick)}
        for name, (period, ticks) in cycles.items():
            if self.found and fit.levels.own and (parts := min(round(ticks), 24)) > 1:
                z, weight = fit.working()
                habits = Habits.fit(name, period, parts, self.points, z - fit.total, weight)
                fit.given += habits.total(self.points)
                yield habits


def _growth(points: Points, y: Array) -> float:
    """Return the share of a straight line's last value that it gained over the past."""
    age = (points.timeline.end - points.t) / points.timeline.span
    gain = -np.cov(age, y, bias=True)[0, 1] / (age.var() or 1)
    return float(gain / (y.mean() + abs(gain) * age.mean())) if gain > 0 else 0.0
