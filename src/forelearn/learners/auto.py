"""Learner `auto`: a linear model or boosted trees, chosen on a holdout of the latest rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from forelearn.glm import Glm
from forelearn.learners.base import Constant, Learner, Model, Past
from forelearn.learners.boosting import Boosting
from forelearn.learners.scikit import ScikitLearner, ScikitModel
from forelearn.rows import Array, Rows
from forelearn.settings import settings

HOLDOUT = 0.3
MIN_ROWS = 10
MAX_SELECTION_ROWS = 30_000
SMALL_TABLE = 2000
BATCHES = 8
"""The holdout errors are autocorrelated, so their standard error is from batch means."""
OUTLIER = 6.0
"""In standard deviations."""
DEPTHS = (2, 5)
PENALTIES = (1.0, 30.0)


class Candidate(NamedTuple):
    learner: Learner
    predictions: Array
    """On the holdout."""


@dataclass
class LinearModel(Model):
    glm: Glm
    seen: Array
    """The classes that occurred in the past."""
    n_classes: int
    low: Array
    high: Array
    """The limits to which each column is clipped."""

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
        outliers = np.maximum(high - glm.mean, glm.mean - low) > OUTLIER * glm.spread
        low, high = np.where(outliers, low, -np.inf), np.where(outliers, high, np.inf)
        return LinearModel(glm, seen, rows.n_classes, low, high)


@dataclass
class Trees(ScikitLearner):
    depth: int
    rounds: int
    small: bool

    def estimator(self, classify: bool, seed: int) -> Any:
        parameters = {
            "max_depth": self.depth,
            "eta": 0.3 if self.small else 0.1,
            # Only `exact` splits midway between two values, which matters when there are few.
            "tree_method": "exact" if self.small else "hist",
            "seed": seed,
        }
        return Boosting(classify, self.rounds, parameters)


@dataclass
class LinearThenTrees(Learner):
    """For regression: the line extrapolates, which trees cannot, and the trees correct it."""

    trees: Trees

    def fit(self, past: Past) -> Model:
        line, rows = Linear().fit(past), past.rows
        residuals = replace(rows, y=rows.y - line.predict(rows.X, rows.t))
        return SumModel([line, self.trees.fit(replace(past, rows=residuals))])


@dataclass
class Average(Learner):
    learners: list[Learner]

    def fit(self, past: Past) -> Model:
        return SumModel([part.fit(past) for part in self.learners], 1 / len(self.learners))


@settings
class AutoLearner(Learner):
    """Tries each candidate on the last 30 % of the past, and refits the best on all of it."""

    def fit(self, past: Past) -> Model:
        return self.choose(past).fit(past)

    def choose(self, past: Past) -> Learner:
        rows, weight = past.rows, past.weight
        kept = np.arange(len(rows))
        if len(rows) > MAX_SELECTION_ROWS:
            rng = np.random.default_rng(past.seed)
            kept = np.sort(rng.choice(kept, MAX_SELECTION_ROWS, replace=False))
        cut = int(len(kept) * (1 - HOLDOUT))
        # Rows that share a time stay together, unless that leaves too few to learn from.
        if (between_times := rows[kept].count_before(rows.t[kept[cut]])) >= cut / 2:
            cut = between_times
        if cut < MIN_ROWS:
            return Linear()
        early, late = kept[:cut], kept[cut:]
        training = Past(rows[early], past.seed, None if weight is None else weight[early])
        holdout, holdout_weight = rows[late], 1 if weight is None else weight[late]

        def tried(learner: Learner) -> Candidate:
            return Candidate(learner, learner.fit(training).predict(holdout.X, holdout.t))

        def batch_errors(candidate: Candidate) -> Array:
            errors = _squared_error(candidate.predictions, holdout) * holdout_weight
            return np.array([batch.sum() for batch in np.array_split(errors, BATCHES)])

        def error(candidate: Candidate) -> float:
            return batch_errors(candidate).sum()

        small = len(rows) <= SMALL_TABLE
        line = min((tried(Linear(penalty)) for penalty in PENALTIES), key=error)
        trees = min(_tree_candidates(training, holdout, small), key=error)
        mean = (line.predictions + trees.predictions) / 2
        simplest_first = [line, Candidate(Average([line.learner, trees.learner]), mean), trees]
        if not rows.n_classes:
            simplest_first.insert(1, tried(LinearThenTrees(Trees(4, 20 if small else 100, small))))
        errors = np.array([batch_errors(candidate) for candidate in simplest_first])
        # Failing to extrapolate a trend costs far more later than the holdout can show.
        return simplest_first[_first_near_best(errors, 1 if rows.n_classes else 2)].learner


def _first_near_best(errors: Array, tolerance: float) -> int:
    """Return the first row within `tolerance` paired standard errors of the best, as in the
    one-standard-error rule."""
    excess = errors - errors[errors.sum(axis=1).argmin()]
    return int(np.argmax(excess.mean(axis=1) <= tolerance * excess.std(axis=1) / np.sqrt(BATCHES)))


def _tree_candidates(training: Past, holdout: Rows, small: bool) -> Iterator[Candidate]:
    """Fit each depth once, and predict with its first few rounds too."""
    for depth in DEPTHS:
        trees = Trees(depth, 40 if small else 240, small)
        model = trees.fit(training)
        for rounds in (trees.rounds // 8, trees.rounds // 4, trees.rounds // 2, trees.rounds):
            if isinstance(model, ScikitModel):
                model.estimator.rounds = rounds
            yield Candidate(replace(trees, rounds=rounds), model.predict(holdout.X, holdout.t))


def _squared_error(output: Array, rows: Rows) -> Array:
    """Return each row's squared error, which for classes is the Brier score."""
    if not rows.n_classes:
        return (output - rows.y) ** 2
    return np.sum(output**2, axis=1) - 2 * output[np.arange(len(rows)), rows.y] + 1
