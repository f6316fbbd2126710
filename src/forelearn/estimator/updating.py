"""Giving a fitted estimator newer rows, and the little that it keeps of each series for that."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from forelearn.errors import InputError
from forelearn.estimator.ahead import as_column
from forelearn.estimator.bounds import checked_bounds, refuse_outside
from forelearn.estimator.frozen import Frozen, FrozenClassifier
from forelearn.rows import Array
from forelearn.tables.columns import refuse_cells
from forelearn.tables.times import Times
from forelearn.terms.update import updated


def with_rows[F: Frozen](before: F, features: pd.DataFrame, times: Times, y: Array) -> F:
    """Return a copy that has also seen these rows."""
    before.current("update")
    model, times = expecting(before, features), before.clock_.aligned(times)
    series = model.series_numbers(features)
    old = np.flatnonzero(times.elapsed <= before.latest(series))
    if len(old):
        whose = f" of {model.panel_.name(series[old[0]])!r}" if model.panel_ else ""
        refuse_cells(
            pd.Series(as_column(times), features.index, name=times.name),
            np.isin(np.arange(len(y)), old),
            f"is not after the last row{whose} that the model has seen. Pass only newer rows.",
        )
    targets = _targets(before, pd.Series(y, features.index, name="y"))
    X, t = model.embedded(features, times)
    order = np.lexsort([targets, X[:, -1], t] if X.shape[1] else [targets, t])
    moved = updated(model.current("update"), X[order], t[order], targets[order])
    model.predictor_ = replace(before.predictor_, model=moved)
    model.schedule_ = before.schedule_ and before.schedule_.moved_to(float(t.max()))
    model.clock_ = before.clock_.after(times)
    model.latest_ = latest_times(model, series, times.elapsed, before.latest_)
    if before.static_:
        model.static_ = static_columns(
            model, features[list(before.static_)], series, before.static_
        )
    return model


def expecting[F: Frozen](before: F, features: pd.DataFrame) -> F:
    """Return a copy that has numbers for these rows' new series and categories."""
    model = copy(before)
    model.panel_ = before.panel_ and before.panel_.with_series(features)
    model.encoding_ = before.encoding_.with_categories(features)
    if model.panel_ and model.panel_ is not before.panel_ and model.panel_.grouping:
        fitted = before.current("update")
        layout = replace(fitted.layout, groups=np.array(model.panel_.groups))
        model.predictor_ = replace(before.predictor_, model=replace(fitted, layout=layout))
    return model


def _targets(model: Frozen, y: pd.Series) -> Array:
    if not isinstance(model, FrozenClassifier):
        numbers = pd.to_numeric(y, errors="coerce").to_numpy(float)
        refuse_cells(y, ~np.isfinite(numbers), "is not a finite number.")
        refuse_outside(y, checked_bounds(getattr(model, "bounds", None)))
        return numbers
    codes = pd.Index(model.classes_).get_indexer(y)
    if (codes < 0).any():
        raise InputError(
            f"The class {y[codes < 0].tolist()[0]!r} is new, and an update cannot add one. "
            "Fit the model again on all the rows."
        )
    return codes


def latest_times(model: Frozen, series: Array, t: Array, earlier: Array | None = None) -> Array:
    latest = np.full(len(model.panel_.labels) if model.panel_ else 1, -np.inf)
    if earlier is not None:
        latest[: len(earlier)] = earlier
    np.maximum.at(latest, series, t)
    return latest


def static_columns(
    model: Frozen, features: pd.DataFrame, series: Array, earlier: Mapping[Any, list[Any]]
) -> dict[Any, list[Any]]:
    """Return the columns that have had one value in each series, with those values."""
    numbers, first, place = np.unique(series, return_index=True, return_inverse=True)
    static = {}
    for name, column in features.items():
        codes = pd.factorize(column)[0]
        if (codes == codes[first][place]).all():
            own, known = model.encoding_.plain(column.iloc[first]), earlier.get(name, [])
            values = known + own[np.searchsorted(numbers, len(known)) :]
            if [values[each] for each in numbers] == own:
                static[name] = values
    return static
