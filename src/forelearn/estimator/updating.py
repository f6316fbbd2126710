"""Updating a fitted estimator with newer rows, and the state of each series that this needs."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from forelearn.errors import InputError
from forelearn.estimator.bounds import checked_bounds, refuse_outside
from forelearn.estimator.frozen import Frozen, FrozenClassifier
from forelearn.estimator.schedule import as_column
from forelearn.rows import Array
from forelearn.tables.columns import refuse_cells
from forelearn.tables.times import Times
from forelearn.terms.update import updated


def updated_estimator[F: Frozen](before: F, features: pd.DataFrame, times: Times, y: Array) -> F:
    """Return a copy of the model, updated with these rows."""
    before.default_model("update")
    model, times = with_new_levels(before, features), before.clock_.aligned(times)
    series = model.series_numbers(features)
    stale = np.flatnonzero(times.elapsed <= before.latest(series))
    if len(stale):
        of_series = f" of {model.panel_.name(series[stale[0]])!r}" if model.panel_ else ""
        refuse_cells(
            pd.Series(as_column(times), features.index, name=times.name),
            np.isin(np.arange(len(y)), stale),
            f"is not after the last row{of_series} that the model has seen. Pass only newer rows.",
        )
    targets = _targets(before, pd.Series(y, features.index, name="y"))
    X, t = model.embedded(features, times)
    order = np.lexsort([targets, X[:, -1], t] if X.shape[1] else [targets, t])
    fitted = updated(model.default_model("update"), X[order], t[order], targets[order])
    model.predictor_ = replace(before.predictor_, model=fitted)
    model.schedule_ = before.schedule_ and before.schedule_.moved_to(float(t.max()))
    model.clock_ = before.clock_.after(times)
    model.latest_ = latest_times(model, series, times.elapsed, before.latest_)
    if before.static_:
        model.static_ = static_columns(
            model, features[list(before.static_)], series, before.static_
        )
    return model


def with_new_levels[F: Frozen](before: F, features: pd.DataFrame) -> F:
    """Return a copy that has codes for these rows' new series and categories."""
    model = copy(before)
    model.panel_ = before.panel_ and before.panel_.with_series(features)
    model.encoding_ = before.encoding_.with_categories(features)
    if model.panel_ and model.panel_ is not before.panel_ and model.panel_.grouping:
        fitted = before.default_model("update")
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
    """Return each series' last time, among `t` and the `earlier` last times."""
    latest = np.full(len(model.panel_.labels) if model.panel_ else 1, -np.inf)
    if earlier is not None:
        latest[: len(earlier)] = earlier
    np.maximum.at(latest, series, t)
    return latest


def static_columns(
    model: Frozen, features: pd.DataFrame, series: Array, earlier: Mapping[Any, list[Any]]
) -> dict[Any, list[Any]]:
    """Return the columns that are constant within each series, with their value in each.

    `earlier` has the values of the series that were seen before these rows.
    """
    numbers, first, inverse = np.unique(series, return_index=True, return_inverse=True)
    static = {}
    for name, column in features.items():
        codes = pd.factorize(column)[0]
        if (codes == codes[first][inverse]).all():
            observed, known = model.encoding_.primitives(column.iloc[first]), earlier.get(name, [])
            values = known + observed[np.searchsorted(numbers, len(known)) :]
            if [values[number] for number in numbers] == observed:
                static[name] = values
    return static
