"""The models that are compared, and the baselines that they must beat."""

import warnings
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from forelearn.embeddings.calendar import DAY, HOUR, WEEK
from forelearn.estimator.prospective import (
    Prospective,
    ProspectiveClassifier,
    ProspectiveRegressor,
)
from forelearn.rows import Array
from forelearn.tables.reader import Labelled
from forelearn.terms.holidays import HolidaySpec

EMBEDDINGS = {
    "constant": "none",
    "no_time": "none",
    "auto": "auto",
    "recent": "auto",
    "calendar": "calendar",
    "fourier": "fourier",
}
"""The models that can be saved. The first three are always tried, simplest first."""
NAMES = {
    "constant": "a constant",
    "no_time": "no time",
    "auto": "with time (auto)",
    "recent": "auto, on the rows since the last change",
    "calendar": "calendar features",
    "fourier": "Fourier features",
    "seasonal_naive": "the last season, repeated",
    "last_label": "the last known label",
    "refit": "no time, refitted",
    "refit_auto": "auto, refitted",
    "refit_recent": "auto, refitted on recent rows",
}
ROWS_OF_PRIOR = 1.0


@dataclass
class Models:
    """Fits models on runs of a table's rows. Classes are numbered as in `classes`."""

    table: Labelled
    holidays: HolidaySpec = None
    bounds: tuple[float | None, float | None] | None = None
    _fitted: dict[tuple[str, int, int], Prospective] = field(default_factory=dict, init=False)

    @cached_property
    def classes(self) -> pd.Index:
        labels = self.table.labels(len(self.table))
        return pd.Index(pd.factorize(labels, sort=True)[1] if self.table.classify else [])

    @cached_property
    def series(self) -> Array:
        name = self.table.reading.series
        if name is None:
            return np.zeros(len(self.table), dtype=int)
        return pd.factorize(self.table.features[name], use_na_sentinel=False)[0]

    @property
    def converged(self) -> bool:
        return all(model.converged_ for model in self._fitted.values())

    def truth(self, known: int) -> Array:
        labels = self.table.labels(known)
        return self.classes.get_indexer(labels) if self.table.classify else labels.astype(float)

    def fit(self, name: str, known: int, first: int = 0) -> Prospective:
        series = [self.table.reading.series] if self.table.reading.series else []
        if name == "no_time" and list(self.table.features) == series:
            name = "constant"
        key = ("auto" if name == "recent" else name, first, known)
        if key not in self._fitted:
            past, reading = self.table[first:known], self.table.reading
            estimator = (ProspectiveClassifier if past.classify else ProspectiveRegressor)(
                time=reading.time[0] if len(reading.time) == 1 else list(reading.time),
                embedding=EMBEDDINGS[name],
                time_format=reading.time_format,
                time_zone=reading.time_zone,
                series=reading.series if EMBEDDINGS[name] in ("auto", "none") else None,
                holidays=self.holidays if EMBEDDINGS[name] == "auto" else None,
            )
            if self.bounds:
                estimator.set_params(bounds=self.bounds)
            features = past.features[series] if name == "constant" else past.features
            labels = self.table.labels(known)[first:known]
            with warnings.catch_warnings():
                # The assessment reports short histories and outliers itself.
                warnings.filterwarnings("ignore", category=UserWarning, module="forelearn")
                estimator.fit_parsed(features, past.times, labels, [*reading.time, *features])
            self._fitted[key] = estimator
        return self._fitted[key]

    def output(self, model: Prospective, rows: slice) -> Array:
        """Return values, or a probability for each of the table's classes."""
        part = self.table[rows]
        output = model.output(part.features, part.times)
        if not isinstance(model, ProspectiveClassifier):
            return output
        probabilities = np.zeros((len(part), len(self.classes)))
        probabilities[:, self.classes.get_indexer(model.classes_)] = output
        return probabilities

    def sampled_terms(self, known: int, most: int) -> tuple[Array, pd.DataFrame]:
        """Return some of the first `known` rows, and the components of `auto` on them."""
        rows = np.random.default_rng(0).permutation(known)[:most]
        sample = self.table[rows]
        return rows, self.fit("auto", known).components_parsed(sample.features, sample.times)

    def last_label(self, known: int, rows: slice, delay: float, constant: Array) -> Array:
        """Repeat the series' newest label that has arrived. It keeps learning after `known`."""
        t = self.table.times.elapsed
        arrived = pd.DataFrame({"t": t + delay, "series": self.series, "row": np.arange(len(t))})
        asked = pd.DataFrame({"t": t[rows], "series": self.series[rows]})
        row = pd.merge_asof(asked, arrived, on="t", by="series", allow_exact_matches=delay > 0)[
            "row"
        ]
        found = row.notna().to_numpy()
        totals = self._targets(known, row.fillna(0).to_numpy(int)) * found[:, None]
        return self._averaged(totals, found.astype(float), constant)

    def seasonal_naive(self, known: int, rows: slice, constant: Array) -> Array | None:
        """Repeat the last day, week or year of the past, if the times have such a season."""
        if (season := self._season(known)) is None:
            return None
        cycle, phase = season
        place = pd.factorize(self.series * (phase.max() + 1) + phase)[0]
        latest = pd.Series(cycle[:known]).groupby(place[:known]).transform("max").to_numpy()
        last = np.flatnonzero(cycle[:known] == latest)
        targets = self._targets(known, last)
        totals = np.zeros((place.max() + 1, targets.shape[1]))
        np.add.at(totals, place[last], targets)
        counts = np.bincount(place[last], minlength=len(totals))
        return self._averaged(totals[place[rows]], counts[place[rows]], constant)

    def _season(self, known: int) -> tuple[Array, Array] | None:
        """Return each row's cycle, and its place in it."""
        times = self.table.times
        past = np.unique(times.wall[:known])
        if not times.dated or len(past) < 2:
            return None
        step = np.median(np.diff(past))
        if step > 300 * DAY or np.ptp(past) < DAY:
            return None
        if step > 27 * DAY:
            return np.divmod(
                times.wall.astype("datetime64[s]").astype("datetime64[M]").astype(int), 12
            )
        season = 52 * WEEK if step > 6 * DAY else WEEK if np.ptp(past) > 3 * WEEK else DAY
        cycle, phase = np.divmod(times.wall, season)
        return cycle, (phase // max(step, HOUR / 4)).astype(int)

    def _targets(self, known: int, rows: Array) -> Array:
        truth = self.truth(known)[rows, None]
        return truth == np.arange(len(self.classes)) if self.table.classify else truth

    def _averaged(self, totals: Array, counts: Array, constant: Array) -> Array:
        """A few labels make no probability of 0 or 1, so the constant's is added to them."""
        if self.table.classify:
            return (totals + ROWS_OF_PRIOR * constant) / (counts[:, None] + ROWS_OF_PRIOR)
        return np.where(counts > 0, totals[:, 0] / np.maximum(counts, 1), constant)
