"""The contract of a learner, and of the frozen model that it returns."""

import os
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from forelearn.rows import Array, Rows


@dataclass(frozen=True, eq=False)
class Past:
    """All that a learner is given: the embedded rows before one cutoff."""

    rows: Rows
    """At least one row and one float32 column. A class may be absent."""
    seed: int = 0
    weight: Array | None = None
    """Positive row weights with mean 1, or None for equal weights."""
    stream: object = field(default_factory=object)
    """Pasts that share a stream share a seed, and each is a prefix of the longest."""


def chosen_accelerator() -> str:
    """Return the workflow's `accelerator`, which its jobs get through the environment."""
    return os.environ.get("FORELEARN_ACCELERATOR", "cpu")


def by_stream(pasts: Iterable[Past]) -> list[list[Past]]:
    """Group pasts that can share one pass over the rows, shortest first in each group."""
    groups = defaultdict(list)
    for past in pasts:
        groups[past.stream].append(past)
    return [sorted(group, key=lambda past: len(past.rows)) for group in groups.values()]


class Model(ABC):
    """A frozen function of the features and, for a model that embeds time itself, of `t`."""

    @property
    def diverged(self) -> bool:
        return False

    @abstractmethod
    def predict(self, X: Array, t: Array) -> Array:
        """Return class probabilities, shaped (rows, classes), or values, shaped (rows,)."""

    def decide(self, X: Array, t: Array) -> Array:
        """Return the likeliest class, or the value. NaN marks an answer that is not finite."""
        output = self.predict(X, t)
        if output.ndim == 1:
            return output
        return np.where(np.isfinite(output).all(axis=1), output.argmax(axis=1), np.nan)


@dataclass
class Constant(Model):
    """The same answer for every row."""

    answer: Array

    @classmethod
    def fit(cls, rows: Rows, weight: Array | None = None) -> Constant:
        if not len(rows):
            return cls(
                np.full(rows.n_classes, 1 / rows.n_classes) if rows.n_classes else np.array(0.0)
            )
        target = np.eye(rows.n_classes)[rows.y] if rows.n_classes else rows.y
        return cls(np.asarray(np.average(target, axis=0, weights=weight)))

    def predict(self, X: Array, t: Array) -> Array:
        return np.repeat(self.answer[None], len(t), axis=0)


class Learner(ABC):
    accepts_missing: ClassVar[bool] = True
    accepts_weights: ClassVar[bool] = True
    reads_time: ClassVar[bool] = False
    """True for a learner that embeds `t` itself, and so can learn from no columns at all."""
    reads_categories: ClassVar[bool] = False
    """True for a learner that takes `Rows.categorical` columns as they are, not as indicators."""
    uses_accelerator: ClassVar[bool] = False
    requires: ClassVar[str | None] = None
    """An optional module without which studies leave this learner out."""

    def seconds(self, past_sizes: Array) -> float:
        """Estimate generously how long pasts of these sizes take, for a cluster's time limit."""
        return float(np.sum(1 + 2e-3 * past_sizes))

    @abstractmethod
    def fit(self, past: Past) -> Model:
        """Return the frozen model of this past, and leave the learner as it was."""

    def fit_many(self, pasts: Sequence[Past]) -> list[Model]:
        """Return what `fit` would for each past. Override it to share work between them."""
        return [self.fit(past) for past in pasts]
