"""Gradient-boosted trees on XGBoost."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from forelearn.learners.base import Model, Past
from forelearn.learners.boosting import Boosting
from forelearn.learners.scikit import ScikitLearner
from forelearn.rows import Array
from forelearn.settings import Count, NonNegative, Positive, settings


def snap_to_gaps(column: Array, bins: int) -> Array:
    """Move each value down to the start of its bin. Bins start midway across wide gaps.

    XGBoost's histogram trees split only at values that they saw, so left alone they split at the
    edge of a class, or inside it. On snapped values they split between classes, like exact trees.
    """
    values = np.unique(column[~np.isnan(column)])
    if len(values) < 2:
        return column
    gaps = np.diff(values)
    strata = np.arange(len(gaps)) * (bins - 1) // len(gaps)
    by_width = np.lexsort((-gaps, strata))
    widest = by_width[np.unique(strata, return_index=True)[1]]
    # Between neighbouring floats the midpoint rounds to one of them, and it must not be the lower.
    middles = np.maximum(values[widest] + gaps[widest] / 2, np.nextafter(values[widest], np.inf))
    starts = np.concatenate([values[:1], middles])
    return np.where(np.isnan(column), column, starts[np.searchsorted(starts, column, "right") - 1])


@settings
class BoostedTrees(ScikitLearner):
    trees: Count = 1000
    depth: Count = 3
    rate: Positive = 0.1
    min_child_weight: NonNegative = 0.0
    bins: Annotated[int, Field(ge=2, le=256)] | None = 64
    """None tries every split, as the paper's trees do, at about three times the cost."""

    def fit(self, past: Past) -> Model:
        if self.bins is not None:
            X = np.column_stack([snap_to_gaps(column, self.bins) for column in past.rows.X.T])
            past = replace(past, rows=replace(past.rows, X=X))
        return super().fit(past)

    def estimator(self, classify: bool, seed: int) -> Any:
        chosen = {
            "max_depth": self.depth,
            "eta": self.rate,
            "tree_method": "exact" if self.bins is None else "hist",
            "min_child_weight": self.min_child_weight,
            "seed": seed,
        }
        return Boosting(classify, self.trees, chosen)
