"""Forecasts from many origins, each as far ahead as the model will be used.

The models are those of the comparison's cutoffs. Between two cutoffs, those with time are updated.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

import numpy as np
import pandas as pd

from forelearn.assess.baselines import repeated
from forelearn.assess.metrics import METRICS, measures
from forelearn.assess.trials import Comparison, Trial
from forelearn.assess.uncertainty import Promise, beats
from forelearn.estimator.ahead import as_column
from forelearn.estimator.frozen import tails
from forelearn.estimator.updating import expecting
from forelearn.rows import Array
from forelearn.terms.update import updated

ORIGINS, ROWS_FOR_AN_ORIGIN = (40, 200), 40
"""Each origin costs an update and a forecast, so only a long table gets many."""
MOST_ROWS, FEWEST_ORIGINS = 100_000, 4
UPDATED = ("auto", "recent")
LEVEL = 0.9


@dataclass
class Origin:
    trial: int
    """The last cutoff before it."""
    known: int
    """How many rows had their labels."""
    start: int
    rows: Array
    """Those that are scored."""


@dataclass
class Backtest:
    comparison: Comparison
    growth: Array
    """For each row of the table, how many times larger errors will be next than they were there."""
    outputs: dict[str, Array] = field(default_factory=dict, init=False)
    """Each model's on the `rows`."""
    intervals: dict[str, Array] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        comparison, models = self.comparison, self.comparison.models
        t, trials = comparison.t, comparison.trials
        longest = float(t[-1] - t[trials[0].start - 1])
        self.horizon = min(comparison.horizon, longest)
        self.horizon = comparison.pace if comparison.horizon == np.inf else self.horizon
        self.origins = [each for each in self._origins() if len(each.rows)]
        self.rows = np.concatenate([each.rows for each in self.origins])
        self.origin = np.repeat(range(len(self.origins)), [len(o.rows) for o in self.origins])
        self.truth = np.concatenate([models.truth(a.signs.known)[b] for a, b in self._by_trial()])
        for name in trials[-1].outputs.keys() - {*UPDATED, "seasonal_naive"}:
            self.outputs[name] = np.concatenate(
                [a.outputs[a.stand_in(name)][b - a.start] for a, b in self._by_trial()]
            )
        known = np.array([each.known for each in self.origins])[self.origin]
        for name, seasonal in (("seasonal_naive", True), ("naive", False)):
            output = repeated(models, known, self.rows, self.outputs["constant"], seasonal)
            self.outputs |= {} if output is None else {name: output}
        self.add("auto")

    def add(self, name: str) -> None:
        """Make sure that this model has its outputs and, if it can give any, its intervals."""
        comparison, table = self.comparison, self.comparison.table
        if name in UPDATED and name not in self.outputs:
            output, interval = zip(*self._updated(name), strict=True)
            self.outputs[name] = np.concatenate(output)
            self.intervals |= {} if table.classify else {name: np.concatenate(interval)}
        elif name in ("no_time", "constant") and name not in self.intervals and not table.classify:
            parts = [(comparison.model(name, a), table[b]) for a, b in self._by_trial()]
            self.intervals[name] = np.concatenate(
                [model.interval_parsed(rows.features, rows.times, LEVEL) for model, rows in parts]
            )

    def _origins(self) -> Iterator[Origin]:
        """Spread them over the later half, so that each horizon ends within the table."""
        comparison, t = self.comparison, self.comparison.t
        cutoffs = [each.start for each in comparison.trials]
        starts = np.unique(t, return_index=True)[1]
        starts = starts[starts >= cutoffs[0]]
        self.step = step = float(np.median(t[starts] - t[starts - 1]))
        # Half a step allows for months of unequal length.
        stops = np.searchsorted(t, t[starts] + max(self.horizon - step / 2, step / 4))
        whole = max(int(np.searchsorted(stops, len(t))) + 1, min(FEWEST_ORIGINS, len(starts)))
        count = int(np.clip(len(t) // ROWS_FOR_AN_ORIGIN, *ORIGINS))
        count = max(min(count, MOST_ROWS // int(stops[0] - starts[0])), FEWEST_ORIGINS)
        if self.horizon > 0.9 * comparison.pace:
            count = min(count, ORIGINS[0])  # More would only overlap.
        # Even steps could fall on the same hour or weekday each time.
        even = np.arange(count) + np.pad(np.random.default_rng(0).random(count - 2) - 0.5, 1)
        places = np.arange(whole) if whole <= count else even * (whole - 1) / (count - 1)
        for k in np.unique(places.round().astype(int).clip(max=len(starts) - 1)).tolist():
            number = int(np.searchsorted(cutoffs, starts[k], "right")) - 1
            rows = np.arange(starts[k], stops[k])
            rows = rows[comparison.trials[number].scored[rows - cutoffs[number]]]
            yield Origin(number, comparison.known_at(starts[k]), starts[k], rows)

    def _runs(self) -> Iterator[tuple[Trial, list[Origin]]]:
        for number, origins in groupby(self.origins, lambda each: each.trial):
            yield self.comparison.trials[number], list(origins)

    def _by_trial(self) -> Iterator[tuple[Trial, Array]]:
        return ((a, np.concatenate([each.rows for each in b])) for a, b in self._runs())

    def _updated(self, name: str) -> Iterator[tuple[Array, Array]]:
        """Yield each origin's outputs and intervals. Rows are encoded once for each cutoff."""
        models = self.comparison.models
        for trial, origins in self._runs():
            first = trial.signs.known
            later = models.table[first : max(each.rows[-1] for each in origins) + 1]
            estimator = expecting(self.comparison.model(name, trial), later.features)
            (X, t), y = estimator.embedded(later.features, later.times), models.truth(first)[first:]
            model, seen = estimator.current("update"), 0
            if later.classify:
                places = models.classes.get_indexer(estimator.classes_)
                y = pd.Index(places).get_indexer(y)
            for origin in origins:
                new, ahead = np.arange(seen, origin.known - first), origin.rows - first
                seen, new = origin.known - first, new[y[new] >= 0] if later.classify else new
                if len(new := new[np.argsort(t[new], kind="stable")]):
                    model = updated(model, X[new], t[new], y[new])
                if later.classify:
                    output = np.zeros((len(ahead), len(models.classes)))
                    output[:, places] = model.predict(X[ahead], t[ahead])
                    yield output, output
                else:
                    both = model.mean_and_quantiles(X[ahead], t[ahead], tails(LEVEL))
                    yield both[:, 0], both[:, 1:]

    def grown(self, name: str) -> Array:
        """Return the outputs, with errors of the size that the next ones will have."""
        output = self.outputs[name]
        if output.ndim > 1:
            return output
        return self.truth + (output - self.truth) * self.growth[self.rows]

    def _split(self, values: Array) -> list[Array]:
        """AUC ranks the rows among those of the same cutoff."""
        trial = np.array([each.trial for each in self.origins])[self.origin]
        return np.split(values, np.flatnonzero(np.diff(trial)) + 1)

    def losses(self, metric: str, name: str) -> Array:
        parts = self._split(self.grown(name)), self._split(self.truth)
        return np.concatenate(list(map(METRICS[metric].loss, *parts, strict=True)))

    def measures(self, name: str) -> dict[str, float]:
        return measures(self._split(self.grown(name)), self._split(self.truth))

    @cached_property
    def apart(self) -> list[int]:
        """The origins whose horizons hardly overlap."""
        t, least = self.comparison.t, 0.8 * min(self.horizon, self.comparison.pace)
        kept = [len(self.origins) - 1]
        for k in range(kept[0] - 1, -1, -1):
            kept += [k] * bool(t[self.origins[kept[-1]].start] - t[self.origins[k].start] >= least)
        return kept[::-1]

    def beats(self, metric: str, name: str, other: str) -> bool:
        """Overlapping horizons repeat the same luck, so only those that are apart are evidence."""
        ours, theirs = self.losses(metric, name), self.losses(metric, other)
        apart = np.isin(self.origin, self.apart)
        return bool(ours.mean() < theirs.mean()) and beats(ours[apart], theirs[apart])

    def promise(self, metric: str, name: str) -> Promise:
        losses = self.losses(metric, name)
        runs = np.split(losses, np.flatnonzero(np.diff(self.origin)) + 1)
        promise = Promise.of([runs[k] for k in self.apart])
        promise.risk = float(losses.mean())
        return promise

    @cached_property
    def leads(self) -> Array:
        """How far ahead each row is. An origin's first time is one step ahead."""
        t = self.comparison.t
        return t[self.rows] - t[[each.start for each in self.origins]][self.origin] + self.step

    def table(self, name: str) -> pd.DataFrame:
        """Return the content of `backtest.csv`."""
        models, table = self.comparison.models, self.comparison.table
        last = np.array([each.known - 1 for each in self.origins])[self.origin]
        time = table.reading.time[0] if len(table.reading.time) == 1 else "time"
        given = {time: as_column(table.times[self.rows])}
        given |= {each: table.features[each].array[self.rows] for each in table.reading.series}
        output, interval = self.outputs[name], self.intervals.get(name, np.full((1, 2), np.nan))
        own = {"actual": self.truth, "prediction": output}
        own |= dict(
            zip(("lower", "upper"), np.broadcast_to(interval, (len(last), 2)).T, strict=True)
        )
        if table.classify:
            labels = models.classes.to_numpy()
            own |= {"actual": labels[self.truth], "prediction": labels[output.argmax(axis=1)]}
            own |= {f"probability_{a}": b for a, b in zip(labels, output.T, strict=True)}
        given = {f"{k} (given)" if k in ("cutoff", *own) else k: each for k, each in given.items()}
        return pd.DataFrame({"cutoff": as_column(table.times[last]), **given, **own})
