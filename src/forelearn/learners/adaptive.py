"""A stream learner from river that follows change but does not anticipate it."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from math import isnan
from typing import Any, ClassVar

import numpy as np

from forelearn.learners.base import Learner, Model, Past
from forelearn.learners.training_run import shared_passes
from forelearn.rows import Array
from forelearn.settings import Count, settings


@dataclass
class RiverModel(Model):
    tree: Any
    n_classes: int
    origin: float = 0.0
    unit: float = 1.0

    def predict(self, X: Array, t: Array) -> Array:
        if not self.n_classes:
            values = [self.tree.predict_one(row) for row in _records(X)]
            return self.origin + self.unit * np.array(values, dtype=float)
        # The small constant makes a row without any vote uniform.
        votes = np.full((len(X), self.n_classes), 1e-12)
        for index, row in enumerate(_records(X)):
            for label, share in self.tree.predict_proba_one(row).items():
                votes[index, label] += share
        return votes / votes.sum(axis=1, keepdims=True)


@settings
class Adaptive(Learner):
    """The Hoeffding adaptive tree, which regrows a branch when its error rises."""

    accepts_weights: ClassVar[bool] = False
    requires: ClassVar[str | None] = "river"

    grace_period: Count = 200
    """How many rows a leaf sees between attempts to split."""

    def fit(self, past: Past) -> Model:
        return self.fit_many([past])[0]

    def fit_many(self, pasts: Sequence[Past]) -> list[Model]:
        from river.tree import HoeffdingAdaptiveTreeClassifier, HoeffdingAdaptiveTreeRegressor

        models: dict[Past, Model] = {}
        n_classes = pasts[0].rows.n_classes
        for group in shared_passes(pasts):
            y, done = group[0].rows.y, 0
            origin, unit = (0, 1) if n_classes else (float(y.mean()), float(y.std()) or 1.0)
            kind = HoeffdingAdaptiveTreeClassifier if n_classes else HoeffdingAdaptiveTreeRegressor
            tree = kind(grace_period=self.grace_period, seed=group[0].seed)
            for past in group:
                new, done = past.rows[done:], len(past.rows)
                labels = new.y if n_classes else (new.y - origin) / unit
                for row, label in zip(_records(new.X), labels.tolist(), strict=True):
                    tree.learn_one(row, label)
                models[past] = RiverModel(deepcopy(tree), n_classes, origin, unit)
        return [models[past] for past in pasts]


def _records(X: Array) -> list[dict[int, float]]:
    """River marks a missing value by leaving its key out."""
    return [{j: x for j, x in enumerate(row) if not isnan(x)} for row in X.tolist()]
