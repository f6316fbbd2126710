"""Every model's loss on the true future of each cutoff."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from forelearn.assess.bootstrap import Paired
from forelearn.embeddings.auto.finding import Finding
from forelearn.estimator.prospective import (
    Prospective,
    ProspectiveClassifier,
    ProspectiveRegressor,
)
from forelearn.risk import losses, step_means
from forelearn.rows import Array
from forelearn.tables.reader import Labelled

NAMES = {
    "constant": "majority or mean",
    "no_time": "no time",
    "fourier": "the paper's embedding",
    "calendar": "calendar features",
    "auto": "auto",
    "refit": "regular refitting",
    "refit_recent": "regular refitting on recent rows",
    "last_label": "the last known label",
}
TIME_AWARE = ("auto", "calendar", "fourier")
REFITTED = ("refit", "refit_recent")
RUNS = 16
"""The timestamps are cut into this many equal runs, and refitting happens between them."""
CUTOFF_RUNS = (4, 8, 12)


def fit_model(name: str, table: Labelled, labels: Array) -> Prospective:
    reading = table.reading
    estimator = (ProspectiveClassifier if table.classify else ProspectiveRegressor)(
        time=reading.time[0] if len(reading.time) == 1 else list(reading.time),
        embedding=name if name in TIME_AWARE else "none",
        time_format=reading.time_format,
        time_zone=reading.time_zone,
    )
    features = table.features.iloc[:, :0] if name == "constant" else table.features
    return estimator.fit_parsed(features, table.times, labels, [*reading.time, *table.features])


def run_edges(t: Array) -> Array:
    """Return the row at which each run of timestamps starts, and then the number of rows."""
    starts = np.append(np.unique(t, return_index=True)[1], len(t))
    return starts[np.arange(RUNS + 1) * (len(starts) - 1) // RUNS]


@dataclass
class Trial:
    """One cutoff, and what each model lost at each later timestamp."""

    row: int
    threshold: float | None
    steps: Array
    losses: dict[str, Array]
    finding: Finding | None


@dataclass
class Comparison:
    table: Labelled
    horizon: float
    label_delay: float
    progress: Callable[[str], None]
    _refits: dict[tuple[int, int, float | None], Prospective] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.t = self.table.times.elapsed
        self.edges = run_edges(self.t)
        self.trials = [self._trial(number) for number in range(len(CUTOFF_RUNS))]
        self._refits.clear()

    @property
    def refit_every(self) -> float:
        return float(np.median(np.diff(self.t[self.edges[:-1]])))

    def pooled(self, before: float = np.inf, first: int = 0) -> Paired:
        """Pool the losses of the cutoffs from `first` on, at the timestamps before a time."""
        trials = self.trials[first:]
        steps = np.concatenate([trial.steps for trial in trials])
        order = np.argsort(steps, kind="stable")
        order = order[steps[order] < before]
        return Paired(
            {
                name: np.concatenate([trial.losses[name] for trial in trials])[order]
                for name in trials[0].losses
            }
        )

    def choosing(self, first: int = 0) -> Paired:
        """Return the losses that may choose a model: none from the last cutoff's future."""
        return self.pooled(self.t[self.trials[-1].row], first)

    def _trial(self, number: int) -> Trial:
        table, cut = self.table, int(self.edges[CUTOFF_RUNS[number]])
        end = max(int(np.searchsorted(self.t, self.t[cut] + self.horizon)), cut + 1)
        labels, future = table.labels(cut), table[cut:end]
        stage = f"Cutoff {number + 1} of {len(CUTOFF_RUNS)} ({table.times.show(cut)})"
        predictions, finding = {}, None
        for name in NAMES:
            if name == "calendar" and not table.times.dated:
                continue
            self.progress(f"{stage}: {NAMES[name]}")
            if name == "last_label":
                predictions[name] = labels[self._known_at(self.t[cut:end], cut) - 1]
            elif name in REFITTED:
                runs = self._refitted(name == "refit_recent", labels, cut, end)
                predictions[name] = np.concatenate(list(runs))
            else:
                model = fit_model(name, table[:cut], labels[:cut])
                predictions[name] = model.predict_parsed(future.features, future.times)
                if name == "no_time":
                    self._refits[0, cut, table.threshold(cut)] = model
                elif name == "auto":
                    finding = model.finding_
        truth, t = labels[cut:end], self.t[cut:end]
        step_losses = {
            name: step_means(losses(predicted, truth, table.classify), t)[1]
            for name, predicted in predictions.items()
        }
        return Trial(cut, table.threshold(cut), np.unique(t), step_losses, finding)

    def _known_at(self, t: Array, cut: int) -> Array:
        """Count the rows whose labels have arrived. Every model starts with those before `cut`."""
        arrived = np.searchsorted(self.t, t - self.label_delay, side="right")
        return np.maximum(np.minimum(arrived, np.searchsorted(self.t, t)), cut)

    def _refitted(self, recent: bool, labels: Array, cut: int, end: int) -> Iterator[Array]:
        for start, stop in pairwise(self.edges[self.edges >= cut]):
            if start < end:
                known = int(self._known_at(self.t[start], cut))
                first = self.recent_start(known) if recent else 0
                key = (first, known, self.table.threshold(cut))
                if key not in self._refits:
                    past = slice(first, known)
                    self._refits[key] = fit_model("no_time", self.table[past], labels[past])
                run = self.table[start : min(stop, end)]
                yield self._refits[key].predict_parsed(run.features, run.times)

    def recent_start(self, known: int) -> int:
        """Return the first row of a recent window, which is as long as the first run."""
        return int(np.searchsorted(self.t, self.t[max(known - self.edges[1], 0)]))
