"""A fitted model with its manifest, and the reading and validation of new tables for it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from forelearn.errors import InputError, option
from forelearn.estimator.frozen import Frozen, FrozenClassifier
from forelearn.rows import Array
from forelearn.storage import load_with_manifest
from forelearn.tables.cells import Cells
from forelearn.tables.columns import as_text, listed, name_key
from forelearn.tables.options import UTF_8, Reading
from forelearn.tables.reader import read_new_rows, read_new_target
from forelearn.tables.times import Times

MIN_ROWS_TO_COMPARE = 3
MAX_UNUSABLE_INCREASE = 0.5
"""How much larger than in the past the share of a column's empty or unseen cells may be."""
MAX_MEDIAN_OFFSET = 10
"""How far outside the past's range a column's median may be, in multiples of that range."""


@dataclass
class NewRows:
    cells: Cells
    features: pd.DataFrame
    times: Times
    notes: list[str]
    reading: Reading


@dataclass
class Saved:
    model: Frozen
    reading: Reading | None
    promise: dict[str, Any]
    """Empty unless `assess` saved the model, as is `settings`."""
    settings: dict[str, Any]

    @classmethod
    def open(cls, path: Path, frozen: bool = True) -> Self:
        model, manifest = load_with_manifest(path, frozen=frozen)
        if not isinstance(model, Frozen):
            raise InputError(f"{path} holds a pipeline, which only `forelearn.load` can use.")
        reading = Reading(**manifest["reading"]) if manifest["reading"] else None
        return cls(model, reading, manifest["promise"] or {}, manifest["settings"] or {})

    def read(
        self, source: Any, allow_mismatch: bool = False, for_update: bool = False, **options: Any
    ) -> NewRows:
        """Read a table as the first was read, but with its own encoding, sheet and `options`.

        Rows that are `for_update` may all be of new series.
        """
        model = self.model
        given = {name: value for name, value in options.items() if value is not None}
        reading = replace(self.reading or _reading_for(model), encoding=UTF_8, sheet=None)
        reading = replace(reading, **given)
        cells, features, times = read_new_rows(source, reading, optional=model.static_)
        known = {name: levels for name, levels in self._categories().items() if name in features}
        for name, categories in known.items():
            features[name] = match_categories(features[name], categories)
        problems = list(self._problems(features, known, reading.series, for_update))
        if problems and not allow_mismatch:
            raise InputError(
                f"This table no longer matches the model. {' '.join(problems)} Correct it, assess "
                f"again on newer rows, or pass {option('allow_mismatch')} to go on regardless."
            )
        for name in model.static_.keys() - set(features):
            features[name] = self._static_column(name, features)
        notes = [
            f"Rows with a {name!r} that the model never saw: {len(unseen):,}, such as "
            f"{listed(unseen.unique()[:3])}."
            for name, categories in known.items()
            if len(unseen := features[name][~features[name].isin(categories)].dropna())
        ]
        return NewRows(cells, features[list(reading.features or ())], times, notes, reading)

    def _categories(self) -> dict[str, list[str]]:
        """Return the known values of each categorical feature and series column."""
        encoding, panel = self.model.encoding_, self.model.panel_
        pairs = zip(encoding.names, encoding.categories, strict=True)
        categories = {name: levels for name, levels in pairs if levels is not None}
        if panel:
            categories |= {
                n: as_text(column).unique().tolist() for n, column in panel.table.items()
            }
        return categories

    def _problems(
        self,
        features: pd.DataFrame,
        known: dict[str, list[str]],
        series: tuple[str, ...],
        for_update: bool,
    ) -> Iterator[str]:
        statistics = self.promise.get("columns", {})
        for name, column in features.drop(columns=list(series)).items():
            if not (for_update and name in self.model.static_):
                yield from _mismatches(column, known.get(name), statistics.get(name, {}))
        for name in series:
            # A panel may gain series, but not lose all that the model knows.
            if not for_update and not features[name].isin(known[name]).any():
                yield from _mismatches(features[name], known[name], {})

    def _static_column(self, name: str, features: pd.DataFrame) -> Any:
        """Fill in a feature that has had one value in each series. For a new one it is missing."""
        model, encoding = self.model, self.model.encoding_
        values = pd.Series([*model.static_[name], None if model.panel_ else np.nan])
        numeric = encoding.categories[encoding.names.index(name)] is None
        values = values.astype(float if numeric else "string[pyarrow]")
        return values.array[model.series_numbers(features)]

    def target(self, rows: NewRows) -> pd.Series:
        """Return the rows' target as the first file's was read. It may have missing cells."""
        model = self.model
        text_labels = isinstance(model, FrozenClassifier) and model.classes_.dtype == object
        target = read_new_target(rows.cells, rows.reading, text=text_labels)
        return match_categories(target, model.classes_) if text_labels else target

    def labels(self, target: pd.Series) -> Array:
        threshold, values = self.promise["threshold"], target.to_numpy()
        return values if threshold is None else (values > threshold).astype(int)


def column_statistics(features: pd.DataFrame) -> dict[str, dict[str, float]]:
    """Describe the past's columns, for `Saved.read` to compare new ones with."""
    statistics = {}
    for name, column in features.items():
        statistics[name] = {"unusable": float(column.isna().mean())}
        if not is_numeric_dtype(column):
            # The Good-Turing estimate of how often a later row will have an unseen category.
            statistics[name]["unusable"] += float((column.value_counts() == 1).sum() / len(column))
        elif column.nunique() > 1:
            statistics[name] |= {"low": float(column.min()), "high": float(column.max())}
    return statistics


def match_categories(column: pd.Series, known: Iterable[str]) -> pd.Series:
    """Give a category its known spelling, where 7.0 or 007 was 7, or NORTH was North."""
    keys = {name: _category_key(name) for name in known}
    counts = Counter(keys.values())
    by_key = {key: name for name, key in keys.items() if counts[key] == 1}
    spelling = {
        value: value if value in keys else by_key.get(_category_key(value), value)
        for value in column.dropna().unique()
    }
    return column.map(spelling).astype("string[pyarrow]")


def _category_key(category: str) -> str:
    integer = re.fullmatch(r"(-?)0*(\d+)(?:[.,]0+)?", category)
    return integer[1] + integer[2] if integer else name_key(category)


def _mismatches(
    column: pd.Series, known: list[str] | None, statistics: dict[str, float]
) -> Iterator[str]:
    if len(column) < MIN_ROWS_TO_COMPARE:
        return
    empty = column.isna()
    unseen = ~empty & (False if known is None else ~column.isin(known))
    unusable, allowed = empty | unseen, statistics.get("unusable", 0) + MAX_UNUSABLE_INCREASE
    # A short table may lack a few cells by chance.
    if unusable.mean() > allowed and unusable.sum() >= MIN_ROWS_TO_COMPARE:
        if unseen.sum() > empty.sum():
            yield (
                f"In column {column.name!r}, {unseen.mean():.0%} of the rows have a category that "
                f"it never saw, such as {listed(column[unseen].unique()[:3])}; it knows "
                f"{listed(known or [], most=3)}."
            )
        else:
            yield f"Column {column.name!r} is empty in {empty.mean():.0%} of the rows."
    elif "low" in statistics and not empty.all():
        low, high, median = statistics["low"], statistics["high"], column.median()
        if np.maximum(low - median, median - high) > MAX_MEDIAN_OFFSET * (high - low):
            yield (
                f"Column {column.name!r} is typically {median:.4g}, but was between {low:.4g} and "
                f"{high:.4g}: is it in another unit?"
            )


def _reading_for(model: Frozen) -> Reading:
    """Work out how to read a file for a model that was saved from Python."""
    if not all(isinstance(name, str) for name in model.columns_):
        raise InputError("This model was fitted on columns without names, so no file can match it.")
    encoding = model.encoding_
    time, series = model.time_columns, model.panel_.columns if model.panel_ else []
    texts = [n for n, c in zip(encoding.names, encoding.categories, strict=True) if c is not None]
    return Reading(
        time=tuple(time),
        target="",
        series=tuple(series),
        features=tuple(name for name in model.columns_ if name not in time),
        categorical=(*texts, *series),
        time_format=model.clock_.form,
    )
