"""Rolling-origin evaluation: forecasts from many origins, each over the whole horizon.

The models are those of the comparison's folds. Between two cutoffs, those with time are updated.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

import numpy as np
import pandas as pd

from forelearn.assess.baselines import naive_forecast
from forelearn.assess.comparison import Comparison, Fold
from forelearn.assess.metrics import INTERVAL_LEVEL, METRICS, all_metrics
from forelearn.assess.uncertainty import ExpectedLoss, significantly_lower
from forelearn.estimator.frozen import interval_levels
from forelearn.estimator.schedule import as_column
from forelearn.estimator.updating import with_new_levels
from forelearn.rows import Array
from forelearn.terms.update import updated

USUAL_ORIGINS, MAX_ORIGINS, ROWS_PER_ORIGIN = 40, 200, 40
"""Each origin costs an update and a forecast, so only a long table gets many."""
MAX_SCORED_ROWS, MIN_ORIGINS = 100_000, 4
ONLINE_MODELS = ("auto", "recent")


@dataclass
class Origin:
    fold: int
    """The number of the last cutoff before it."""
    n_train: int
    start: int
    """The first row after it."""
    rows: Array
    """Those that are scored."""


@dataclass
class Backtest:
    """Its arrays have an entry for each forecast: `rows` gives its row, and `origin` its origin."""

    comparison: Comparison
    error_scale: Array
    """For each row of the table, the expected size of future errors over that of errors there."""
    predictions: dict[str, Array] = field(default_factory=dict, init=False)
    intervals: dict[str, Array] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        comparison, models, t = self.comparison, self.comparison.models, self.comparison.t
        if comparison.horizon == np.inf:
            self.horizon = comparison.fold_duration
        else:
            self.horizon = min(comparison.horizon, float(t[-1] - t[comparison.folds[0].start - 1]))
        starts = np.unique(t, return_index=True)[1]
        starts = starts[starts >= comparison.folds[0].start]
        self.step = float(np.median(t[starts] - t[starts - 1]))
        self.origins = [origin for origin in self._place_origins(starts) if len(origin.rows)]
        self.rows = np.concatenate([origin.rows for origin in self.origins])
        sizes = [len(origin.rows) for origin in self.origins]
        self.origin = np.repeat(range(len(sizes)), sizes)
        self.n_train = np.repeat([origin.n_train for origin in self.origins], sizes)
        self.fold = np.repeat([origin.fold for origin in self.origins], sizes)

        by_fold = list(self._rows_by_fold())
        self.y = np.concatenate([models.targets(fold.n_train)[rows] for fold, rows in by_fold])
        for name in comparison.folds[-1].predictions.keys() - {*ONLINE_MODELS, "seasonal_naive"}:
            self.predictions[name] = np.concatenate(
                [fold.predictions[fold.resolve(name)][rows - fold.start] for fold, rows in by_fold]
            )
        for name, seasonal in (("seasonal_naive", True), ("naive", False)):
            constant = self.predictions["constant"]
            predicted = naive_forecast(models, self.n_train, self.rows, constant, seasonal)
            if predicted is not None:
                self.predictions[name] = predicted
        self.add("auto")

    def add(self, name: str) -> None:
        """Make sure that this model has its predictions and, if it can give any, its intervals."""
        comparison, table = self.comparison, self.comparison.table
        if name in ONLINE_MODELS and name not in self.predictions:
            forecasts = np.concatenate(list(self._online_forecasts(name)))
            if table.classify:
                self.predictions[name] = forecasts
            else:
                self.predictions[name], self.intervals[name] = forecasts[:, 0], forecasts[:, 1:]
        elif name in ("no_time", "constant") and name not in self.intervals and not table.classify:
            intervals = []
            for fold, rows in self._rows_by_fold():
                model, test = comparison.model(name, fold), table[rows]
                intervals.append(model.interval_parsed(test.features, test.times, INTERVAL_LEVEL))
            self.intervals[name] = np.concatenate(intervals)

    def _place_origins(self, starts: Array) -> Iterator[Origin]:
        """Spread them over the rows `starts`, so that each horizon ends within the table."""
        comparison, t = self.comparison, self.comparison.t
        # Half a step allows for months of unequal length.
        stops = np.searchsorted(t, t[starts] + max(self.horizon - self.step / 2, self.step / 4))
        eligible = max(int(np.searchsorted(stops, len(t))) + 1, min(MIN_ORIGINS, len(starts)))
        count = int(np.clip(len(t) // ROWS_PER_ORIGIN, USUAL_ORIGINS, MAX_ORIGINS))
        count = max(min(count, MAX_SCORED_ROWS // int(stops[0] - starts[0])), MIN_ORIGINS)
        if self.horizon > 0.9 * comparison.fold_duration:
            count = min(count, USUAL_ORIGINS)  # More would only overlap.
        # Without jitter, the origins could all fall on the same hour or weekday.
        jittered = np.arange(count) + np.pad(np.random.default_rng(0).random(count - 2) - 0.5, 1)
        chosen = np.arange(eligible)
        if eligible > count:
            chosen = (jittered * (eligible - 1) / (count - 1)).round().astype(int)
        cutoffs = [fold.start for fold in comparison.folds]
        for k in np.unique(chosen.clip(max=len(starts) - 1)).tolist():
            fold = int(np.searchsorted(cutoffs, starts[k], "right")) - 1
            rows = np.arange(starts[k], stops[k])
            rows = rows[comparison.folds[fold].scored[rows - cutoffs[fold]]]
            yield Origin(fold, comparison.n_labelled(starts[k]), starts[k], rows)

    def _origins_by_fold(self) -> Iterator[tuple[Fold, list[Origin]]]:
        for number, origins in groupby(self.origins, lambda origin: origin.fold):
            yield self.comparison.folds[number], list(origins)

    def _rows_by_fold(self) -> Iterator[tuple[Fold, Array]]:
        for fold, origins in self._origins_by_fold():
            yield fold, np.concatenate([origin.rows for origin in origins])

    def _online_forecasts(self, name: str) -> Iterator[Array]:
        """Yield each origin's class probabilities, or its means beside their intervals' ends."""
        models = self.comparison.models
        for fold, origins in self._origins_by_fold():
            # The rows after the fold's training set are encoded once, and indexed from `offset`.
            offset = fold.n_train
            later = models.table[offset : max(origin.rows[-1] for origin in origins) + 1]
            estimator = with_new_levels(self.comparison.model(name, fold), later.features)
            X, t = estimator.embedded(later.features, later.times)
            y = models.targets(fold.n_train)[offset:]
            if later.classify:
                class_columns = models.classes.get_indexer(estimator.classes_)
                y = pd.Index(class_columns).get_indexer(y)
            model, n_seen = estimator.default_model("update"), 0
            for origin in origins:
                new, test = np.arange(n_seen, origin.n_train - offset), origin.rows - offset
                n_seen = origin.n_train - offset
                if later.classify:
                    new = new[y[new] >= 0]  # An update cannot add a class.
                if len(new):
                    new = new[np.argsort(t[new], kind="stable")]
                    model = updated(model, X[new], t[new], y[new])
                if later.classify:
                    probabilities = np.zeros((len(test), len(models.classes)))
                    probabilities[:, class_columns] = model.predict(X[test], t[test])
                    yield probabilities
                else:
                    yield model.mean_and_quantiles(
                        X[test], t[test], interval_levels(INTERVAL_LEVEL)
                    )

    def rescaled_predictions(self, name: str) -> Array:
        """Return the predictions, with their errors scaled to the size of future ones."""
        predicted = self.predictions[name]
        if predicted.ndim > 1:
            return predicted
        return self.y + (predicted - self.y) * self.error_scale[self.rows]

    def _split_by_fold(self, name: str) -> tuple[list[Array], list[Array]]:
        """Return the predictions and the targets. AUC ranks rows only within their fold."""
        edges = np.flatnonzero(np.diff(self.fold)) + 1
        return np.split(self.rescaled_predictions(name), edges), np.split(self.y, edges)

    def losses(self, metric: str, name: str) -> Array:
        return METRICS[metric].grouped_losses(*self._split_by_fold(name))

    def all_metrics(self, name: str) -> dict[str, float]:
        return all_metrics(*self._split_by_fold(name))

    @cached_property
    def disjoint_origins(self) -> list[int]:
        """The origins whose horizons overlap by at most a fifth, taken from the last backwards."""
        min_gap = 0.8 * min(self.horizon, self.comparison.fold_duration)
        t = self.comparison.t[[origin.start for origin in self.origins]]
        chosen = [len(t) - 1]
        for k in reversed(range(len(t) - 1)):
            if t[chosen[-1]] - t[k] >= min_gap:
                chosen.append(k)
        return chosen[::-1]

    def significantly_better(self, metric: str, name: str, other: str) -> bool:
        """Overlapping horizons have correlated errors, so the test uses only disjoint ones."""
        losses, reference = self.losses(metric, name), self.losses(metric, other)
        disjoint = np.isin(self.origin, self.disjoint_origins)
        lower = bool(losses.mean() < reference.mean())
        return lower and significantly_lower(losses[disjoint], reference[disjoint])

    def expected_loss(self, metric: str, name: str) -> ExpectedLoss:
        """The mean comes from all origins, and the variances from the disjoint ones."""
        losses = self.losses(metric, name)
        windows = np.split(losses, np.flatnonzero(np.diff(self.origin)) + 1)
        expected = ExpectedLoss.from_windows([windows[k] for k in self.disjoint_origins])
        expected.risk = float(losses.mean())
        return expected

    @cached_property
    def lead_times(self) -> Array:
        """An origin's first time is one step ahead."""
        t = self.comparison.t
        return t[self.rows] - t[[origin.start for origin in self.origins]][self.origin] + self.step

    def table(self, name: str) -> pd.DataFrame:
        """Return the content of `backtest.csv`."""
        table, predicted = self.comparison.table, self.predictions[name]
        lower, upper = self.intervals.get(name, np.full((len(self.rows), 2), np.nan)).T
        results = {"actual": self.y, "prediction": predicted, "lower": lower, "upper": upper}
        if table.classify:
            labels = self.comparison.models.classes.to_numpy()
            results |= {"actual": labels[self.y], "prediction": labels[predicted.argmax(axis=1)]}
            for label, probability in zip(labels, predicted.T, strict=True):
                results[f"probability_{label}"] = probability
        time = table.reading.time[0] if len(table.reading.time) == 1 else "time"
        keys = {time: as_column(table.times[self.rows])}
        keys |= {key: table.features[key].array[self.rows] for key in table.reading.series}
        reserved = ("cutoff", *results)
        keys = {f"{key} (given)" if key in reserved else key: cells for key, cells in keys.items()}
        return pd.DataFrame({"cutoff": as_column(table.times[self.n_train - 1]), **keys, **results})
