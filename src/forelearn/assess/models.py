"""The models that are compared."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from forelearn.estimator.prospective import (
    Prospective,
    ProspectiveClassifier,
    ProspectiveRegressor,
)
from forelearn.estimator.updating import updated_estimator
from forelearn.rows import Array
from forelearn.tables.reader import LabelledTable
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
    "auto": "with time",
    "recent": "with time, on the rows since the last change",
    "calendar": "calendar features",
    "fourier": "Fourier features",
    "seasonal_naive": "the last season, repeated",
    "naive": "the last value, repeated",
}
MIN_ROWS_TO_UPDATE = 2000
"""From here on a fit takes so long that every other cutoff gets an update in its place."""


@dataclass
class Models:
    """Fits and caches models on ranges of a table's rows. Classes are numbered as in `classes`."""

    table: LabelledTable
    holidays: HolidaySpec = None
    bounds: tuple[float | None, float | None] | None = None
    _fitted: dict[tuple[str, int, int], Prospective] = field(default_factory=dict, init=False)

    @cached_property
    def classes(self) -> pd.Index:
        labels = self.table.labels(len(self.table))
        return pd.Index(pd.factorize(labels, sort=True)[1] if self.table.classify else [])

    @cached_property
    def series(self) -> Array:
        if not (names := list(self.table.reading.series)):
            return np.zeros(len(self.table), dtype=int)
        return self.table.features.groupby(names, sort=False, dropna=False).ngroup().to_numpy()

    @property
    def converged(self) -> bool:
        return all(model.converged_ for model in self._fitted.values())

    def targets(self, n_train: int) -> Array:
        """Return every row's value or class number. Only a median threshold uses `n_train`."""
        labels = self.table.labels(n_train)
        return self.classes.get_indexer(labels) if self.table.classify else labels.astype(float)

    def _key(self, name: str, first: int, n_train: int) -> tuple[str, int, int]:
        featureless = tuple(self.table.features) == self.table.reading.series
        equivalent = {"recent": "auto", "no_time": "constant" if featureless else "no_time"}
        return equivalent.get(name, name), first, n_train

    def update_in_place_of_fit(self, name: str, n_earlier: int, n_train: int) -> None:
        """Cache an update of an earlier fit as the fit on `n_train` rows, if those are many."""
        new, labels = self.table[n_earlier:n_train], self.table.labels(n_train)[n_earlier:n_train]
        model, key = self.fit(name, n_earlier), self._key(name, 0, n_train)
        if n_train < MIN_ROWS_TO_UPDATE or not len(new) or key in self._fitted:
            return
        if not new.classify or pd.Index(labels).isin(model.classes_).all():
            self._fitted[key] = updated_estimator(model, new.features, new.times, labels)

    def fit(self, name: str, n_train: int, first: int = 0) -> Prospective:
        series, key = list(self.table.reading.series), self._key(name, first, n_train)
        name = key[0]
        if key not in self._fitted:
            past, reading = self.table[first:n_train], self.table.reading
            estimator = (ProspectiveClassifier if past.classify else ProspectiveRegressor)(
                time=name_or_list(reading.time),
                embedding=EMBEDDINGS[name],
                time_format=reading.time_format,
                time_zone=reading.time_zone,
                series=name_or_list(series) if EMBEDDINGS[name] in ("auto", "none") else None,
                holidays=self.holidays if EMBEDDINGS[name] == "auto" else None,
            )
            if self.bounds:
                estimator.set_params(bounds=self.bounds)
            features = past.features[series] if name == "constant" else past.features
            labels = self.table.labels(n_train)[first:n_train]
            with warnings.catch_warnings():
                # The assessment reports short histories and outliers itself.
                warnings.filterwarnings("ignore", category=UserWarning, module="forelearn")
                estimator.fit_parsed(features, past.times, labels, [*reading.time, *features])
            self._fitted[key] = estimator
        return self._fitted[key]

    def predict(self, model: Prospective, rows: slice) -> Array:
        """Return values, or a probability for each of the table's classes."""
        part = self.table[rows]
        output = model.output(part.features, part.times)
        if not isinstance(model, ProspectiveClassifier):
            return output
        probabilities = np.zeros((len(part), len(self.classes)))
        probabilities[:, self.classes.get_indexer(model.classes_)] = output
        return probabilities

    def sampled_components(self, n_train: int, size: int) -> tuple[Array, pd.DataFrame]:
        """Return a sample of the first `n_train` rows, and the components of `auto` on them."""
        rows = np.random.default_rng(0).permutation(n_train)[:size]
        sample = self.table[rows]
        return rows, self.fit("auto", n_train).components_parsed(sample.features, sample.times)


def name_or_list(names: Sequence[str]) -> str | list[str] | None:
    return list(names) if len(names) > 1 else next(iter(names), None)
