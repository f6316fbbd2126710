"""A fitted model, with how to read new tables for it and what to expect of them."""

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
from forelearn.tables.columns import as_text, folded, listed
from forelearn.tables.options import UTF_8, Reading
from forelearn.tables.reader import read_new_rows, read_new_target
from forelearn.tables.times import Times

FEWEST_TO_JUDGE = 3
MOST_UNUSABLE = 0.5
"""How much larger than in the past the share of a column's empty or unseen cells may be."""
FAR_OUTSIDE = 10
"""In multiples of the past's range."""


@dataclass
class NewRows:
    cells: Cells
    features: pd.DataFrame
    times: Times
    notes: list[str]


@dataclass
class Saved:
    model: Frozen
    reading: Reading | None
    promise: dict[str, Any] | None
    """None unless `assess` saved the model."""
    settings: dict[str, Any] | None = None

    @classmethod
    def open(cls, path: Path, frozen: bool = True) -> Self:
        model, manifest = load_with_manifest(path, frozen=frozen)
        if not isinstance(model, Frozen):
            raise InputError(f"{path} holds a pipeline, which only `forelearn.load` can use.")
        reading = Reading(**manifest["reading"]) if manifest["reading"] else None
        return cls(model, reading, manifest["promise"], manifest["settings"])

    def reading_with(self, **options: Any) -> Reading:
        """A new file has its own encoding and sheet. The other options carry over unless given."""
        given = {name: value for name, value in options.items() if value is not None}
        reading = self.reading or _reading_for(self.model)
        return replace(replace(reading, encoding=UTF_8, sheet=None), **given)

    def read(
        self, source: Any, reading: Reading, allow_mismatch: bool = False, learning: bool = False
    ) -> NewRows:
        """Rows that it is `learning` from may all be of new series."""
        model = self.model
        cells, features, times = read_new_rows(source, reading, optional=model.static_)
        names, kinds = model.encoding_.names, model.encoding_.categories
        known = {name: each for name, each in zip(names, kinds, strict=True) if each is not None}
        if model.panel_:
            known |= {n: as_text(c).unique().tolist() for n, c in model.panel_.table.items()}
        known = {name: each for name, each in known.items() if name in features}
        for name, categories in known.items():
            features[name] = respelled(features[name], categories)
        usual = (self.promise or {}).get("columns", {})
        problems = [
            problem
            for name, column in features.drop(columns=list(reading.series)).items()
            for problem in _mismatches(column, known.get(name), usual.get(name, {}))
            if not (learning and name in model.static_)
        ]
        for name in () if learning else reading.series:
            # A panel may gain series, but not lose all that the model knows.
            if not features[name].isin(known[name]).any():
                problems += _mismatches(features[name], known[name], {})
        for name in model.static_.keys() - set(features):
            values = pd.Series([*model.static_[name], None if model.panel_ else np.nan])
            text = kinds[names.index(name)] is not None
            values = values.astype("string[pyarrow]" if text else float)
            features[name] = values.array[model.series_numbers(features)]
        if problems and not allow_mismatch:
            raise InputError(
                f"This table no longer matches the model. {' '.join(problems)} Correct it, assess "
                f"again on newer rows, or pass {option('allow_mismatch')} to go on regardless."
            )
        notes = [
            f"Rows with a {name!r} that the model never saw: {len(unseen):,}, such as "
            f"{listed(unseen.unique()[:3])}."
            for name, categories in known.items()
            if len(unseen := features[name][~features[name].isin(categories)].dropna())
        ]
        return NewRows(cells, features[list(reading.features or ())], times, notes)

    def target(self, rows: NewRows, reading: Reading) -> pd.Series:
        """Return the rows' target as the first file's was read. It may have missing cells."""
        model = self.model
        named = isinstance(model, FrozenClassifier) and model.classes_.dtype == object
        target = read_new_target(rows.cells, reading, text=named)
        return respelled(target, model.classes_) if named else target

    def labels(self, target: pd.Series) -> Array:
        threshold, values = (self.promise or {})["threshold"], target.to_numpy()
        return values if threshold is None else (values > threshold).astype(int)


def usual_columns(features: pd.DataFrame) -> dict[str, dict[str, float]]:
    """Describe the past's columns, for `Saved.read` to hold new ones to."""
    usual = {}
    for name, column in features.items():
        usual[name] = {"unusable": float(column.isna().mean())}
        if not is_numeric_dtype(column):
            # Values that were seen once are as common as new ones will be.
            usual[name]["unusable"] += float((column.value_counts() == 1).sum() / len(column))
        elif column.nunique() > 1:
            usual[name] |= {"low": float(column.min()), "high": float(column.max())}
    return usual


def respelled(column: pd.Series, known: Iterable[str]) -> pd.Series:
    """Give a category its known spelling, where 7.0 or 007 was 7, or NORTH was North."""
    keys = {name: _key(name) for name in known}
    counts = Counter(keys.values())
    by_key = {key: name for name, key in keys.items() if counts[key] == 1}
    spelling = {
        value: value if value in keys else by_key.get(_key(value), value)
        for value in column.dropna().unique()
    }
    return column.map(spelling).astype("string[pyarrow]")


def _key(category: str) -> str:
    whole = re.fullmatch(r"(-?)0*(\d+)(?:[.,]0+)?", category)
    return whole[1] + whole[2] if whole else folded(category)


def _mismatches(
    column: pd.Series, known: list[str] | None, usual: dict[str, float]
) -> Iterator[str]:
    if len(column) < FEWEST_TO_JUDGE:
        return
    empty = column.isna()
    unseen = ~empty & (False if known is None else ~column.isin(known))
    # A short table may lack a few cells by chance.
    allowed = usual.get("unusable", 0) + MOST_UNUSABLE
    if (empty | unseen).mean() > allowed and (empty | unseen).sum() >= FEWEST_TO_JUDGE:
        if unseen.sum() > empty.sum():
            yield (
                f"In column {column.name!r}, {unseen.mean():.0%} of the rows have a category that "
                f"it never saw, such as {listed(column[unseen].unique()[:3])}; it knows "
                f"{listed(known or [], most=3)}."
            )
        else:
            yield f"Column {column.name!r} is empty in {empty.mean():.0%} of the rows."
    elif "low" in usual and not empty.all():
        low, high, middle = usual["low"], usual["high"], column.median()
        if np.maximum(low - middle, middle - high) > FAR_OUTSIDE * (high - low):
            yield (
                f"Column {column.name!r} is typically {middle:.4g}, but was between {low:.4g} and "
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
