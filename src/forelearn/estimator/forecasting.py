"""A forecast: the future's rows, their predictions, and totals of them."""

from typing import Any

import numpy as np
import pandas as pd

from forelearn.errors import InputError, option
from forelearn.estimator.frozen import Frozen, FrozenRegressor, checked_levels, interval_levels
from forelearn.estimator.future import Future, ParsedRows
from forelearn.estimator.schedule import as_column
from forelearn.estimator.totals import assign_totals, total_quantiles
from forelearn.rows import Array
from forelearn.tables.columns import listed, refuse_cells
from forelearn.tables.times import Times


def forecast(
    model: Frozen,
    horizon: Any,
    level: float = 0.9,
    known: ParsedRows | None = None,
    quantiles: Any = None,
    by: Any = None,
    every: Any = None,
) -> pd.DataFrame:
    """See `Prospective.forecast`. `known` is its table of `features`, already parsed."""
    levels = np.zeros(0) if quantiles is None else checked_levels(quantiles, option("quantiles"))
    names = ["lower", "upper", *(f"quantile_{q:.10g}" for q in levels)]
    levels = np.append(interval_levels(level), levels)
    totals = by is not None or every is not None
    if (totals or quantiles is not None) and not isinstance(model, FrozenRegressor):
        options = {"by": by, "every": every, "quantiles": quantiles}
        given = next(name for name, value in options.items() if value is not None)
        raise InputError(f"{option(given)} needs a regressor, and this is a classifier.")
    future = Future.of(model, horizon)
    features, times = future.rows()
    if known:
        features = _join_features(model, features, times, *known)
    elif needed := model.unknown_features:
        raise InputError(
            f"This model needs the future values of {listed(needed)}. Put them in a table with "
            f"the times, and pass it as {option('features')}."
        )
    columns = model.panel_.columns if model.panel_ else []
    if times.name in columns:
        raise InputError(f"The forecast has its own column {times.name!r}. Rename yours.")
    outputs: dict[str, Array]
    if totals:
        assert isinstance(model, FrozenRegressor)
        keys, total, partial = assign_totals(future, columns, by, every)
        outputs = {"prediction": np.bincount(total, model.output(features, times))}
        outputs |= zip(names, total_quantiles(model, features, times, total, levels), strict=True)
        if partial is not None:
            outputs["partial"] = partial
    else:
        keys = {times.name: as_column(times, future.with_offset)}
        keys |= {name: features[name] for name in columns}
        if not isinstance(model, FrozenRegressor):
            outputs = _class_columns(model.classes_, model.output(features, times))
        elif model.additive or quantiles is not None:
            values = model.mean_and_quantiles(features, times, levels)
            outputs = dict(zip(["prediction", *names], values.T, strict=True))
        else:
            outputs = {"prediction": model.output(features, times)}
    if clashing := [name for name in keys if name in outputs]:
        raise InputError(f"The forecast has its own column {listed(clashing)}. Rename yours.")
    return pd.DataFrame(keys | outputs)


def _class_columns(classes: Array, probabilities: Array) -> dict[str, Array]:
    by_class = zip(classes, probabilities.T, strict=True)
    prediction = {"prediction": classes[probabilities.argmax(axis=1)]}
    return prediction | {f"probability_{label}": column for label, column in by_class}


def _join_features(
    model: Frozen, rows: pd.DataFrame, times: Times, given: pd.DataFrame, given_times: Times
) -> pd.DataFrame:
    """Return the rows with the features that `given` has for their series and time."""

    origin = model.clock_.read(times[:1])[0]
    step = model.schedule_.step if model.schedule_ else 1

    def keys(features: pd.DataFrame, when: Times) -> pd.MultiIndex:
        # Times match if they agree to a hundredth of a step.
        t = ((model.clock_.read(when) - origin) / step * 100).round()
        frame = pd.DataFrame({"series": model.series_numbers(features), "t": t})
        # When the clocks go back, a wall-clock time occurs twice.
        order = np.argsort(when.elapsed, kind="stable")
        frame["occurrence"] = frame.iloc[order].groupby(["series", "t"]).cumcount()
        return pd.MultiIndex.from_frame(frame)

    required, available = keys(rows, times), keys(given, given_times)
    position = available.get_indexer(required)
    if (missing := np.flatnonzero(position < 0)).size:
        row, panel = missing[0], model.panel_
        of_series = f" of {panel.name(required[row][0])!r}" if panel else ""
        more = f" (and {len(missing) - 1:,} more)" if len(missing) > 1 else ""
        raise InputError(
            f"{option('features')} has no row for the time {times.show(row)}{of_series}{more}. "
            f"Add what is missing, or shorten {option('horizon')}."
        )
    refuse_cells(
        pd.Series(as_column(given_times), given.index, name=given_times.name),
        available.droplevel("occurrence").isin(required.droplevel("occurrence"))
        & ~available.isin(required),
        f"comes again in {option('features')}. For several rows at one time, use predict.",
    )
    for name in model.encoding_.names:
        if name in given:
            rows[name] = given[name].iloc[position].reset_index(drop=True)
    return rows
