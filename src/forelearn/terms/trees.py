"""Boosted trees for what the other terms miss: how features and the calendar act together."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from forelearn.rows import Array
from forelearn.terms.base import Term, add_up
from forelearn.terms.shapes import Shape
from forelearn.terms.timeline import Points
from forelearn.threads import tree_threads

FOLDS, STRETCHES = 3, 18
MOST_ROUNDS, ROUNDS_AT_ONCE = 300, 8
LEAST_GAIN = 2e-4
"""The share of the held-out loss that a round must remove."""
GRAIN = 0.25
SURE = 1.5
"""In standard errors of the held-out gain."""
SETTINGS = {"max_depth": 7, "eta": 0.15, "lambda": 5, "colsample_bynode": 0.7, "max_bin": 128}
LEAF = 10


def tree_inputs(points: Points, total: Array, periods: list[float], calendar: bool) -> Array:
    # The fine detail of a fitted sum is the noise of the very rows that judge the trees.
    columns = [points.X, points.series, np.round(total)]
    columns += [(points.t / period).round(6) % 1 for period in periods]
    if calendar:
        columns += [points.weekday, points.day_off, points.nearest_holiday[0]]
    return np.column_stack(columns).astype(np.float32)


def folds_of(rows: int) -> list[Array]:
    """Mark the stretches of time that each booster does not see."""
    fold = np.arange(rows) * STRETCHES // rows % FOLDS
    return [fold == each for each in range(FOLDS)]


def clearly_helps(gain: Array) -> bool:
    return bool(gain.sum() >= SURE * np.sqrt(len(gain)) * gain.std())


@dataclass
class Trees(Term):
    """Holds the shapes too, since their sum is among its inputs."""

    shapes: list[Shape]
    periods: list[float]
    """Those whose phases are inputs."""
    calendar: bool
    boosters: list[Any] = field(default_factory=list)
    unit: float = 1.0
    grain: float = 1.0

    def effects(self, points: Points) -> dict[str, Array]:
        effects = [shape.effects(points) for shape in self.shapes]
        if self.boosters:
            inputs = self._inputs(points, effects)
            each = [trees.inplace_predict(inputs, predict_type="margin") for trees in self.boosters]
            effects.append({"interactions": self.unit * np.mean(each, axis=0, dtype=float)})
        return add_up(effects)

    def doubt(self, points: Points) -> Array:
        return sum((shape.doubt(points) for shape in self.shapes), np.zeros(len(points)))

    def _inputs(self, points: Points, effects: list[dict[str, Array]]) -> Array:
        total = sum(add_up(effects).values(), np.zeros(len(points)))
        return tree_inputs(points, total / self.grain, self.periods, self.calendar)

    def fit(self, points: Points, y: Array, weight: Array, odds: Array | None, seed: int) -> Array:
        """Fit residuals, or labels from the log `odds` so far. Return out-of-fold effects.

        Each booster leaves out some stretches of time, and all stop when those stop improving.
        """
        from xgboost import Booster, DMatrix

        self.unit = (float(y.std()) or 1.0) if odds is None else 1.0
        self.grain = GRAIN * self.unit
        inputs = self._inputs(points, [shape.effects(points) for shape in self.shapes])
        y, start = y / self.unit, np.zeros(len(y)) if odds is None else odds
        weight = weight / weight.mean()
        settings = SETTINGS | {
            "objective": "reg:squarederror" if odds is None else "binary:logistic",
            "base_score": 0.0 if odds is None else 0.5,
            "min_child_weight": LEAF if odds is None else LEAF / 10,
            "seed": seed,
            "nthread": (threads := tree_threads(inputs)),
        }
        folds = []
        for held in folds_of(len(y)):
            seen, unseen = (
                DMatrix(
                    inputs[rows],
                    y[rows],
                    weight=weight[rows],
                    base_margin=start[rows],
                    nthread=threads,
                )
                for rows in (~held, held)
            )
            folds.append((Booster(settings, [seen, unseen]), seen, unseen, held))

        def losses(total: Array) -> Array:
            return weight * (
                (y - total) ** 2 if odds is None else np.logaddexp(0, total) - y * total
            )

        best, kept, done = start, 0, 0
        while done < MOST_ROUNDS and done <= kept + ROUNDS_AT_ONCE * (kept > 0):
            total, more = start.copy(), min(ROUNDS_AT_ONCE, max(done, 2))
            for booster, seen, unseen, held in folds:
                for step in range(done, done + more):
                    booster.update(seen, step)
                total[held] = booster.predict(unseen, output_margin=True)
            done += more
            if losses(total).sum() < (1 - LEAST_GAIN * (done - kept)) * losses(best).sum():
                best, kept = total, done
        if not clearly_helps(losses(start) - losses(best)):
            best, kept = start, 0
        self.boosters = [booster[:kept] for booster, *_ in folds if kept]
        return self.unit * (best - start)
