"""Fitting an estimator's method, and choosing between wall-clock and elapsed time."""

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

MAX_VALIDATION_ROWS = 20_000
HELD_OUT = 0.3
LOSS_RATIO_TO_SWITCH = 0.98
"""Elapsed time is chosen if its validation loss is below this multiple of the wall clock's."""
Lengths = Sequence[float]


class Trained(NamedTuple):
    predictor: Predictor
    outliers: Array
    """The positions of the rows that were left out as outliers."""


@dataclass
class Training:
    method: Method
    seed: int
    order: Array
    """The positions of the rows to learn from, in chronological order."""
    weight: Array | None

    def fit(self, rows: Rows) -> Trained:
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

    def fit_on_best_clock(self, wall: Rows, elapsed_time: Array) -> tuple[Trained, bool]:
        """Return the better of the two clocks' models, and whether it is the wall clock's."""
        trained, elapsed = self.fit(wall), replace(wall, t=elapsed_time)
        periods = periods_of(trained.predictor)

        def elapsed_wins(elapsed_periods: list[float]) -> bool:
            return _prefers_elapsed(wall[self.order], periods, elapsed[self.order], elapsed_periods)

        # Most tables follow the wall clock, and for them this avoids a second fit.
        if not periods or (all(map(_is_calendar_period, periods)) and not elapsed_wins(periods)):
            return trained, True
        other = self.fit(elapsed)
        return (other, False) if elapsed_wins(periods_of(other.predictor)) else (trained, True)


def fitted_attribute(predictor: Predictor, attribute: str) -> Any:
    """Return a fitted attribute of the embedding, or else of the model."""
    embedding = predictor.embedding
    inner = embedding.inner if isinstance(embedding, Scaled) else embedding
    return getattr(inner, attribute, None) or getattr(predictor.model, attribute, None)


def periods_of(predictor: Predictor) -> list[float]:
    finding = fitted_attribute(predictor, "finding_")
    found = [period.length for period in finding.periods] if finding else []
    found += [
        *(fitted_attribute(predictor, "periods_") or []),
        getattr(predictor.model, "period", None),
    ]
    return list(dict.fromkeys(float(period) for period in found if period))


def _is_calendar_period(period: float) -> bool:
    return bool(np.isclose(period, CALENDAR, rtol=1e-4).any())


def _prefers_elapsed(wall: Rows, periods: Lengths, elapsed: Rows, elapsed_periods: Lengths) -> bool:
    """Return whether the cycles found on elapsed time fit better than those on the wall clock."""
    if not elapsed_periods:
        return False
    if not np.ptp(wall.t - elapsed.t):
        # The past shows no change of clocks, so only the periods' lengths can tell.
        return not _is_calendar_period(elapsed_periods[0])
    return _validation_loss(elapsed, elapsed_periods) < LOSS_RATIO_TO_SWITCH * _validation_loss(
        wall, periods
    )


def _validation_loss(rows: Rows, periods: Lengths) -> float:
    """Return the squared error of small boosted trees on the held-out end of the past."""
    sample = np.random.default_rng(0).permutation(len(rows))[:MAX_VALIDATION_ROWS]
    rows = rows[sample[np.argsort(rows.t[sample], kind="stable")]]
    cut = int(len(rows) * (1 - HELD_OUT))
    trees = BoostedTrees(trees=40, depth=5, rate=0.3, min_child_weight=1)
    predictor, held_out = Method(Periods(periods=tuple(periods)), trees).fit(rows[:cut]), rows[cut:]
    truth = np.eye(held_out.n_classes)[held_out.y] if held_out.n_classes else held_out.y
    return float(np.mean((predictor.predict(held_out.X, held_out.t) - truth) ** 2))
