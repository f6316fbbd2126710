"""The comparison: fit every model on the rows before a cutoff, and score it on those after."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from forelearn.assess.baselines import last_label, repeated
from forelearn.assess.changes import Change, Scores, scores
from forelearn.assess.metrics import METRICS, proper_metric
from forelearn.assess.models import Models
from forelearn.embeddings.auto.finding import Finding
from forelearn.errors import InputError, option
from forelearn.estimator.prospective import Prospective
from forelearn.rows import Array

CUTOFFS = np.array([4, 5, 6, 7]) / 8
"""As shares of the timestamps."""
ALWAYS_TRIED = ("constant", "no_time", "auto")
FEWEST_RECENT_ROWS = 20


@dataclass
class Signs:
    """What the rows before a cutoff show about time."""

    known: int
    finding: Finding
    change: Change | None
    """In the errors of the model without time."""
    memory: float
    unexplained: Change | None
    """In the errors of the model with time."""

    @property
    def cyclic(self) -> bool:
        return any(period.claimed for period in self.finding.periods)

    @property
    def patterned(self) -> bool:
        return self.cyclic or bool(self.finding.trend_claimed or self.finding.motion)

    @property
    def plain_change(self) -> Change | None:
        """The model with time follows the level, so of what it leaves only a feature's counts."""
        unexplained = self.unexplained
        return self.change or (
            unexplained if unexplained and unexplained.feature is not None else None
        )

    @property
    def recent_start(self) -> int | None:
        """The first row after the last change, other than one of level that time explains."""
        of_feature = self.change if self.change and self.change.feature is not None else None
        start = change.latest if (change := self.unexplained or of_feature) else None
        return start if start and self.known - start >= FEWEST_RECENT_ROWS else None


@dataclass
class Trial:
    """One cutoff. Its run lasts until the next."""

    signs: Signs
    start: int
    run: int
    """How many rows the run has."""
    reach: int
    """How many rows are within the horizon."""
    recent_start: int | None
    scored: Array
    """Which of the later rows count: not those of a series that began after the cutoff."""
    outputs: dict[str, Array]
    """On every later row."""
    losses: dict[str, dict[str, Array]]
    """By metric and model, on every later row."""

    def on_run(self, metric: str, name: str) -> Array:
        return self.later(metric, name)[: self.run]

    def in_reach(self, metric: str, name: str) -> Array:
        return self.later(metric, name)[: self.reach]

    def later(self, metric: str, name: str) -> Array:
        return self.losses[metric][self.stand_in(name)]

    def stand_in(self, name: str) -> str:
        """With no change in the past, the recent rows are all of them."""
        return name if name in self.outputs else {"recent": "auto"}.get(name, "constant")


def cutoff_rows(t: Array) -> list[int]:
    starts = np.unique(t, return_index=True)[1]
    return starts[(CUTOFFS * len(starts)).astype(int)].tolist()


@dataclass
class Comparison:
    models: Models
    metric: str
    horizon: float
    label_delay: float
    also_tried: tuple[str, ...]
    progress: Callable[[str], None]

    def __post_init__(self) -> None:
        self.table, self.t = self.models.table, self.models.table.times.elapsed
        self.proper = proper_metric(self.table.classify)
        starts = cutoff_rows(self.t)
        if 2 * self.known_at(starts[0]) < starts[0]:
            raise InputError(
                f"{option('label_delay')} is so long that it leaves too few of the table's rows "
                "to learn from. Bring a longer history."
            )
        self.pace = float(np.median(np.diff(self.t[starts])))
        stops = [*starts[1:], len(self.t)]
        self.trials: list[Trial] = []
        for start, stop in zip(starts, stops, strict=True):
            self.trials.append(self.trial(start, stop, carried=len(self.trials) % 2 == 1))
        self.progress("Looking for patterns and changes in all the rows")
        self.signs = self._signs(len(self.t), self._outputs(len(self.t)))

    @property
    def trend(self) -> bool:
        """Whether a trend is sure, and had been found by the last cutoff."""
        return bool(self.signs.finding.trend_claimed and self.trials[-1].signs.finding.trend)

    def model(self, name: str, trial: Trial) -> Prospective:
        first = trial.recent_start if name == "recent" else None
        return self.models.fit(name, trial.signs.known, first or 0)

    def trial(
        self, start: int, stop: int, recent_start: int | None = None, carried: bool = True
    ) -> Trial:
        """In a long table, models that are `carried` on from the last cutoff are only updated."""
        self.progress(f"Fitting on the rows before {self.table.times.show(start)}")
        known = self.known_at(start)
        for name in ALWAYS_TRIED * carried:
            self.models.carry(name, self.trials[-1].signs.known, known)
        end = max(int(np.searchsorted(self.t, self.t[start] + self.horizon)), start + 1)
        whole, future = self._outputs(known), slice(start, None)
        signs = self._signs(known, whole)
        outputs = {name: output[future] for name, output in whole.items()}
        for name in self.also_tried:
            outputs[name] = self.models.output(self.models.fit(name, known), future)
        recent_start = recent_start or signs.recent_start
        if recent_start and recent_start < known:
            model = self.models.fit("recent", known, recent_start)
            outputs["recent"] = self.models.output(model, future)
        constant = outputs["constant"]
        later = np.arange(start, len(self.t))
        if (seasonal := repeated(self.models, 0 * later + known, later, constant)) is not None:
            outputs["seasonal_naive"] = seasonal
        outputs["last_label"] = last_label(self.models, known, future, self.label_delay, constant)
        truth, run = self.models.truth(known)[future], stop - start
        scored = np.isin(self.models.series[future], self.models.series[:known])
        scored |= not scored[:run].any()
        losses = {
            metric: {
                name: _losses(metric, each, truth, run, scored) for name, each in outputs.items()
            }
            for metric in {self.metric, self.proper}
        }
        first = recent_start if "recent" in outputs else None
        return Trial(signs, start, run, end - start, first, scored, outputs, losses)

    def known_at(self, start: int) -> int:
        """Count the rows whose labels have arrived when the row `start` is predicted."""
        return min(int(np.searchsorted(self.t, self.t[start] - self.label_delay, "right")), start)

    def _outputs(self, known: int) -> dict[str, Array]:
        return {
            name: self.models.output(self.models.fit(name, known), slice(None))
            for name in ALWAYS_TRIED
        }

    def _signs(self, known: int, outputs: dict[str, Array]) -> Signs:
        def scored(name: str) -> Scores:
            truth, features = self.models.truth(known), self.table.features
            return scores(outputs[name][:known], truth, features, self.t, self.models.series)

        blind, finding = scored("no_time"), self.models.fit("auto", known).finding_
        timed = scored("auto")
        return Signs(known, finding or Finding(), blind.change(), blind.memory(), timed.change())


def _losses(metric: str, output: Array, truth: Array, run: int, scored: Array) -> Array:
    """A row that is not scored gets the mean loss of those that are, and so changes no risk."""
    losses = np.zeros(len(truth))
    # A row's loss under AUC depends on the other rows, so the run is scored by itself.
    for rows in np.split(np.arange(len(truth)), [run]):
        own = rows[scored[rows]] if scored[rows].any() else rows
        if len(own):
            each = METRICS[metric].loss(output[own], truth[own])
            losses[rows] = each.mean()
            losses[own] = each
    return losses


def rolling(trials: list[Trial], metric: str, name: str) -> Array:
    """Return the losses of a model that is refitted at every cutoff."""
    return np.concatenate([np.empty(0), *(trial.on_run(metric, name) for trial in trials)])
