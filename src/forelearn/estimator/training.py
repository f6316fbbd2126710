"""Training an estimator's method on the user's rows, on whichever clock suits them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from forelearn.embeddings.calendar import CALENDAR
from forelearn.embeddings.periods import Periods
from forelearn.embeddings.scaled import Scaled
from forelearn.errors import InputError
from forelearn.fitting import Method, Predictor
from forelearn.learners.gbt import BoostedTrees
from forelearn.rows import Array, Rows

MOST_ROWS_COMPARED = 20_000
HELD_OUT = 0.3
CLEARLY_BETTER = 0.98
Lengths = Sequence[float]


class Trained(NamedTuple):
    predictor: Predictor
    outliers: Array
    """The positions of the rows that it took for mistakes."""


@dataclass
class Training:
    method: Method
    seed: int
    order: Array
    """The positions of the rows to learn from, in the order in which they happened."""
    weight: Array | None

    def on(self, rows: Rows) -> Trained:
        learner = self.method.learner
        if self.weight is not None and not learner.accepts_weights:
            raise InputError(f"The learner {learner!r} cannot take a sample_weight.")
        order = self.order[np.argsort(rows.t[self.order], kind="stable")]  # Clocks can go back.
        weight = None if self.weight is None else self.weight[order]
        predictor = self.method.fit(rows[order], self.seed, weight)
        if predictor.model.diverged:
            raise InputError(
                f"The learner {learner!r} diverged: its weights are not finite. "
                "Lower its rate, or scale the target."
            )
        return Trained(predictor, np.sort(order[getattr(predictor.model, "outliers", [])]))

    def on_best_clock(self, wall: Rows, elapsed_time: Array) -> tuple[Trained, bool]:
        """Return the better of the two clocks' models, and whether it is the wall clock's."""
        trained, elapsed = self.on(wall), replace(wall, t=elapsed_time)
        periods = periods_of(trained.predictor)

        def prefers(its_periods: list[float]) -> bool:
            return prefers_elapsed(wall[self.order], periods, elapsed[self.order], its_periods)

        # Most tables follow the wall clock, which this shows without a second search.
        if not periods or (all(map(is_human, periods)) and not prefers(periods)):
            return trained, True
        other = self.on(elapsed)
        return (other, False) if prefers(periods_of(other.predictor)) else (trained, True)


def reported(predictor: Predictor, attribute: str) -> Any:
    """Return what the embedding or else the model says that it found."""
    embedding = predictor.embedding
    inner = embedding.inner if isinstance(embedding, Scaled) else embedding
    return getattr(inner, attribute, None) or getattr(predictor.model, attribute, None)


def periods_of(predictor: Predictor) -> list[float]:
    finding = reported(predictor, "finding_")
    found = [period.length for period in finding.periods] if finding else []
    found += [*(reported(predictor, "periods_") or []), getattr(predictor.model, "period", None)]
    return list(dict.fromkeys(float(period) for period in found if period))


def is_human(period: float) -> bool:
    return bool(np.isclose(period, CALENDAR, rtol=1e-4).any())


def prefers_elapsed(wall: Rows, periods: Lengths, elapsed: Rows, its_periods: Lengths) -> bool:
    """Say whether the cycles found on elapsed time fit better than those on the wall clock."""
    if not its_periods:
        return False
    if not np.ptp(wall.t - elapsed.t):
        # The past shows no change of clocks, so only the periods' lengths can tell.
        return not is_human(its_periods[0])
    return _forward_loss(elapsed, its_periods) < CLEARLY_BETTER * _forward_loss(wall, periods)


def _forward_loss(rows: Rows, periods: Lengths) -> float:
    """Return a small model's squared error on the last part of the past."""
    sample = np.random.default_rng(0).permutation(len(rows))[:MOST_ROWS_COMPARED]
    rows = rows[sample[np.argsort(rows.t[sample], kind="stable")]]
    cut = int(len(rows) * (1 - HELD_OUT))
    trees = BoostedTrees(trees=40, depth=5, rate=0.3, min_child_weight=1)
    predictor, late = Method(Periods(periods=tuple(periods)), trees).fit(rows[:cut]), rows[cut:]
    truth = np.eye(late.n_classes)[late.y] if late.n_classes else late.y
    return float(np.mean((predictor.predict(late.X, late.t) - truth) ** 2))
