"""Learner `auto`: a linear model or boosted trees, whichever foresees the recent past best."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from forelearn.glm import Glm
from forelearn.learners.base import Constant, Learner, Model, Past
from forelearn.learners.boosting import Boosting
from forelearn.learners.scikit import ScikitLearner, ScikitModel
from forelearn.rows import Array, Rows
from forelearn.settings import settings

HELD_OUT = 0.3
FEWEST_ROWS = 10
MOST_TRIAL_ROWS = 30_000
SMALL = 2000
BLOCKS = 8
WILD = 6.0
DEPTHS = (2, 5)
PENALTIES = (1.0, 30.0)

Forecast = tuple[Learner, Array]


@dataclass
class LinearModel(Model):
    glm: Glm
    seen: Array
    n_classes: int
    low: Array
    high: Array

    def predict(self, X: Array, t: Array) -> Array:
        X = np.clip(X, self.low, self.high)
        if not self.n_classes:
            return self.glm.predict(X)[:, 0]
        probabilities = np.zeros((len(X), self.n_classes))
        probabilities[:, self.seen] = self.glm.predict(X)
        return probabilities


@dataclass
class SumModel(Model):
    parts: list[Model]
    scale: float = 1.0

    def predict(self, X: Array, t: Array) -> Array:
        return self.scale * np.sum([part.predict(X, t) for part in self.parts], axis=0)


@dataclass
class Linear(Learner):
    penalty: float = 1.0

    def fit(self, past: Past) -> Model:
        rows = past.rows
        seen, label = np.unique(rows.y, return_inverse=True)
        if len(seen) == 1:
            return Constant.fit(rows)
        y, seen = (label, seen) if rows.n_classes else (rows.y, seen[:0])
        glm = Glm.fit(rows.X, y, rows.n_classes > 0, self.penalty, past.weight)
        # A column with outliers in the past will have worse ones, which a line would follow.
        low, high = np.fmin.reduce(rows.X), np.fmax.reduce(rows.X)
        wild = np.maximum(high - glm.mean, glm.mean - low) > WILD * glm.spread
        low, high = np.where(wild, low, -np.inf), np.where(wild, high, np.inf)
        return LinearModel(glm, seen, rows.n_classes, low, high)


@dataclass
class Trees(ScikitLearner):
    depth: int
    rounds: int
    small: bool

    def estimator(self, classify: bool, seed: int) -> Any:
        chosen = {
            "max_depth": self.depth,
            "eta": 0.3 if self.small else 0.1,
            # Only `exact` splits midway between two values, which matters when there are few.
            "tree_method": "exact" if self.small else "hist",
            "seed": seed,
        }
        return Boosting(classify, self.rounds, chosen)


@dataclass
class LinearThenTrees(Learner):
    """For regression: the line extrapolates, which trees cannot, and the trees correct it."""

    trees: Trees

    def fit(self, past: Past) -> Model:
        line, rows = Linear().fit(past), past.rows
        rest = replace(rows, y=rows.y - line.predict(rows.X, rows.t))
        return SumModel([line, self.trees.fit(replace(past, rows=rest))])


@dataclass
class Average(Learner):
    learners: list[Learner]

    def fit(self, past: Past) -> Model:
        return SumModel([each.fit(past) for each in self.learners], 1 / len(self.learners))


@settings
class AutoLearner(Learner):
    """Tries each candidate on the last 30 % of the past, and refits the best on all of it."""

    def fit(self, past: Past) -> Model:
        return self.choose(past).fit(past)

    def choose(self, past: Past) -> Learner:
        rows, weight = past.rows, past.weight
        kept = np.arange(len(rows))
        if len(rows) > MOST_TRIAL_ROWS:
            rng = np.random.default_rng(past.seed)
            kept = np.sort(rng.choice(kept, MOST_TRIAL_ROWS, replace=False))
        cut = int(len(kept) * (1 - HELD_OUT))
        # Rows that share a time stay together, unless that leaves too few to learn from.
        if (between_times := rows[kept].count_before(rows.t[kept[cut]])) >= cut / 2:
            cut = between_times
        if cut < FEWEST_ROWS:
            return Linear()
        early, late = kept[:cut], kept[cut:]
        trial = Past(rows[early], past.seed, None if weight is None else weight[early])
        held_out, held_weight = rows[late], 1 if weight is None else weight[late]

        def errors(forecast: Forecast) -> Array:
            each = _squared_error(forecast[1], held_out) * held_weight
            return np.array([block.sum() for block in np.array_split(each, BLOCKS)])

        def error(forecast: Forecast) -> float:
            return errors(forecast).sum()

        small = len(rows) <= SMALL
        line = min((_forecast(Linear(each), trial, held_out) for each in PENALTIES), key=error)
        trees = min(_tree_forecasts(trial, held_out, small), key=error)
        finalists = [line, (Average([line[0], trees[0]]), (line[1] + trees[1]) / 2), trees]
        if not rows.n_classes:
            both = LinearThenTrees(Trees(4, 20 if small else 100, small))
            finalists.insert(1, _forecast(both, trial, held_out))
        # Failing to extrapolate a trend costs far more later than the held-out rows can show.
        return _simplest_good(finalists, errors, tolerance=1 if rows.n_classes else 2)


def _simplest_good(
    finalists: list[Forecast], errors: Callable[[Forecast], Array], tolerance: float
) -> Learner:
    """Return the first finalist within `tolerance` paired standard errors of the best."""
    table = np.array([errors(each) for each in finalists])
    excess = table - table[table.sum(axis=1).argmin()]
    close = excess.mean(axis=1) <= tolerance * excess.std(axis=1) / np.sqrt(BLOCKS)
    return finalists[int(close.argmax())][0]


def _forecast(learner: Learner, past: Past, held_out: Rows) -> Forecast:
    return learner, learner.fit(past).predict(held_out.X, held_out.t)


def _tree_forecasts(past: Past, held_out: Rows, small: bool) -> Iterator[Forecast]:
    for depth in DEPTHS:
        trees = Trees(depth, 40 if small else 240, small)
        model = trees.fit(past)
        for rounds in (trees.rounds // 8, trees.rounds // 4, trees.rounds // 2, trees.rounds):
            if isinstance(model, ScikitModel):
                model.estimator.rounds = rounds
            yield replace(trees, rounds=rounds), model.predict(held_out.X, held_out.t)


def _squared_error(output: Array, rows: Rows) -> Array:
    """Return each row's squared error, which for classes is the Brier score."""
    if not rows.n_classes:
        return (output - rows.y) ** 2
    return np.sum(output**2, axis=1) - 2 * output[np.arange(len(rows)), rows.y] + 1
