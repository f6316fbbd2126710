"""The default learner: from a past to a fitted sum of terms."""

from dataclasses import replace
from datetime import date
from typing import ClassVar

import numpy as np

from forelearn.embeddings.auto.features import CycleFeatures
from forelearn.embeddings.auto.finding import Finding, FoundPeriod
from forelearn.embeddings.auto.history import find_pattern
from forelearn.embeddings.auto.peaks import FEWEST_CYCLES
from forelearn.embeddings.auto.search import CLAIM, USE
from forelearn.embeddings.calendar import CALENDAR, YEAR
from forelearn.errors import InputError
from forelearn.learners.base import Learner, Model, Past
from forelearn.rows import Array, Rows
from forelearn.settings import settings
from forelearn.terms.cycles import own_cycles
from forelearn.terms.days import holiday_table
from forelearn.terms.joint.fit import fit_jointly
from forelearn.terms.joint.model import JointLabels
from forelearn.terms.links import Bent, Odds
from forelearn.terms.model import Labels, Layout, Values
from forelearn.terms.outliers import gross_outliers
from forelearn.terms.plan import SURE_TREND, Evidence, Plan
from forelearn.terms.timeline import Points, Timeline
from forelearn.threads import one_blas_thread

FEWEST_TIMES = 8
MOST_YEARS = 40
"""Older rows are left out, unless rows are a year apart: wider cells would blur the seasons."""
SEARCHED_ROWS = 3000
BENDS = 5
MULTIPLIES = 0.3
"""From this bend on, noise shrinks with the level, so the target stops at zero."""
TREND_USED = 1.0
CAUTION = 1.5


@settings
class Terms(Learner):
    """A level that wanders, the calendar, found cycles and the features, as one sum of terms."""

    reads_time: ClassVar[bool] = True
    reads_categories: ClassVar[bool] = True

    dated: bool = False
    """Whether t is seconds since 1970 on a wall clock, so that the calendar applies."""
    holidays: str | tuple[date, ...] | None = None
    panel: bool = False
    """Whether the last column of X numbers the series."""
    timed: bool = True
    """False leaves only the terms that ignore time."""

    def fit(self, past: Past) -> Model:
        with one_blas_thread():
            return self._fit(past)

    def _fit(self, past: Past) -> Model:
        if self.holidays and not self.dated:
            raise InputError("Holidays need dates, and the time is a plain number.")
        rows = past.rows
        weight = np.ones(len(rows)) if past.weight is None else past.weight
        layout = self._layout(rows)
        wild = np.zeros(len(rows), dtype=bool)
        if not rows.n_classes:
            wild = gross_outliers(layout.points(rows.X, rows.t), rows.y)
        kept = ~wild
        if layout.timed and self.dated and layout.timeline.tick < YEAR / 1.5:
            kept &= rows.t > rows.t[-1] - MOST_YEARS * YEAR
        found = None
        if layout.timed:
            points = layout.points(rows.X, rows.t)
            found = self._search(points[kept], rows.y[kept], bool(rows.n_classes))
            if own_cycles(found, layout.timeline):
                kept &= points.t >= found.since
        if not kept.all():
            rows, weight = rows[kept], weight[kept]
            layout = self._layout(rows)
        if found and found.ticks and found.slopes.any():
            layout.slopes, layout.origin = found.slopes / found.ticks.length, found.ticks.origin
            layout.slopes[list(rows.categorical)] = 0
        points = layout.points(rows.X, rows.t)
        classes = len(np.unique(rows.y)) if rows.n_classes else 0
        plan = Plan(points, weight, rows.categorical, found, classes, past.seed)
        if rows.n_classes:
            return self._labels(plan, layout, rows)
        return self._values(plan, layout, rows.y, np.flatnonzero(wild))

    def _layout(self, rows: Rows) -> Layout:
        timeline = Timeline.fit(rows.t, self.dated, *holiday_table(self.holidays, rows.t))
        timed = self.timed and len(np.unique(rows.t)) >= FEWEST_TIMES
        if not timed:
            timeline = replace(timeline, start=timeline.end)
        return Layout(
            timeline, np.unique(rows.X[:, -1]) if self.panel else None, timed, np.zeros(0)
        )

    def _search(self, points: Points, y: Array, classify: bool) -> CycleFeatures:
        if not classify:
            _, series = np.unique(points.series, return_inverse=True)
            origin, sizes, bends = _units(y, series)
            y = Bent(bends.mean()).transform((y - origin) / sizes[series])
            y = points.less_series_means(y)
        most = max(SEARCHED_ROWS, len(y) // 10)
        return find_pattern(points.X, y, points.t, self.dated, most)

    def _labels(self, plan: Plan, layout: Layout, rows: Rows) -> Model:
        if plan.joint:
            classes, labels = np.unique(rows.y, return_inverse=True)
            total, evidence = fit_jointly(plan, labels)
            finding = self._finding(plan, [evidence])
            return JointLabels(layout, finding, total, classes.tolist(), rows.n_classes)
        seen = np.unique(rows.y).tolist()
        fits = {
            label: plan.fit((rows.y == label) * 1.0, Odds()) for label in seen[len(seen) <= 2 :]
        }
        sums = {label: fit.sum for label, fit in fits.items()}
        finding = self._finding(plan, [fit.evidence for fit in fits.values()])
        return Labels(layout, finding, sums, seen, rows.n_classes)

    def _values(self, plan: Plan, layout: Layout, y: Array, outliers: Array) -> Values:
        series = plan.points.series
        origin, sizes, bends = _units(y, series)
        fit = plan.fit((y - origin) / sizes[series], Bent(bends.mean()), bends)
        assert isinstance(fit.sum.link, Bent)
        stops = y.min() == 0 or not (y % 1).any() or fit.sum.link.bend > MULTIPLIES
        squares = np.bincount(series, fit.left**2, len(sizes)) / (np.mean(fit.left**2) + 1e-300)
        noisiness = np.sqrt((squares + 8) / (np.bincount(series, minlength=len(sizes)) + 8))
        return Values(
            layout,
            self._finding(plan, [fit.evidence]),
            fit.sum,
            origin,
            sizes,
            least=0.0 if y.min() >= 0 and stops else -np.inf,
            noise=np.quantile(fit.left / noisiness[series], np.linspace(0, 1, 401)),
            noisiness=noisiness,
            caution=CAUTION,
            outliers=outliers,
        )

    def _finding(self, plan: Plan, fits: list[Evidence]) -> Finding:
        if not plan.found:
            return Finding(too_little_history=self.timed)

        def evidence(key: float | str) -> float:
            each = [fit.get(key, 0.0) for fit in fits]
            return max(each, default=0.0) - np.log(max(len(each), 1))

        searched, span = plan.found.finding, plan.points.timeline.span
        own = [cycle.length for cycle in plan.cycles]
        periods = [each for each in searched.periods if each.length in own or plan.rule]
        periods += [
            FoundPeriod(length, span / length, float(np.exp(-nats)), bool(nats > CLAIM))
            for length in CALENDAR
            if (nats := evidence(length)) > USE
            and span > FEWEST_CYCLES * length
            and not np.isclose(length, [each.length for each in periods], rtol=2e-3).any()
        ]
        moving = bool(plan.rule or plan.found.slopes.any())
        return Finding(
            periods,
            trend=bool(evidence("trend") > TREND_USED or (moving and searched.trend)),
            trend_claimed=bool(
                evidence("trend") > SURE_TREND or (moving and searched.trend_claimed)
            ),
        )


def _units(y: Array, series: Array) -> tuple[float, Array, Array]:
    """Return an origin and units that put the values around 1, and the bends that they allow.

    There is a unit for each series, and last one for a new series.
    """
    sizes = np.bincount(series, np.abs(y)) / np.bincount(series)
    if y.std() < 1e-3 * sizes[0] or (y.min() < 0 and len(sizes) == 1):
        spread = y.std() or 1.0
        return float(y.mean() - spread), np.full(len(sizes) + 1, spread), np.zeros(BENDS)
    usual = np.median(sizes[sizes > 0]) if sizes.any() else 1.0
    # A full product cannot reach zero.
    most = 1 if y.min() > 0 else 0.8 if y.min() == 0 else 0
    return 0.0, np.append(np.where(sizes > 0, sizes, usual), usual), np.linspace(0, most, BENDS)
