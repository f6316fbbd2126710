"""A forecast: the future's rows, their predictions, and totals of them."""

from typing import Any

import numpy as np
import pandas as pd

from forelearn.errors import InputError, option
from forelearn.estimator.ahead import as_column
from forelearn.estimator.frozen import Frozen, FrozenRegressor, checked_levels, tails
from forelearn.estimator.future import Future, Known
from forelearn.estimator.totals import quantiles_of, totals_of
from forelearn.tables.columns import listed, refuse_cells
from forelearn.tables.times import Times


def forecast(
    model: Frozen,
    horizon: Any,
    level: float = 0.9,
    known: Known | None = None,
    quantiles: Any = None,
    by: Any = None,
    every: Any = None,
) -> pd.DataFrame:
    """`known` is the table of the future's features, with its times."""
    levels = np.zeros(0) if quantiles is None else checked_levels(quantiles, option("quantiles"))
    names = ["lower", "upper", *(f"quantile_{each:.10g}" for each in levels)]
    levels = np.append(tails(level), levels)
    totals = by is not None or every is not None
    if (totals or quantiles is not None) and not isinstance(model, FrozenRegressor):
        asked = option("by" if by is not None else "every" if totals else "quantiles")
        raise InputError(f"{asked} needs a regressor, and this is a classifier.")
    future = Future.of(model, horizon)
    features, times = future.rows()
    if known:
        features = _joined(model, features, times, *known)
    elif needed := model.unknown_features:
        raise InputError(
            f"This model needs the future values of {listed(needed)}. Put them in a table with "
            f"the times, and pass it as {option('features')}."
        )
    answers = {"prediction": model.predict_parsed(features, times)}
    columns = model.panel_.columns if model.panel_ else []
    if totals:
        keys, total, partial = totals_of(future, columns, by, every)
        answers["prediction"] = np.bincount(total, answers["prediction"])
        assert isinstance(model, FrozenRegressor)
        answers |= zip(names, quantiles_of(model, features, times, total, levels), strict=True)
        answers |= {} if partial is None else {"partial": partial}
    else:
        keys = features[columns].copy()
        keys.insert(0, times.name, as_column(times, future.labelled))
        if not isinstance(model, FrozenRegressor):
            probabilities = zip(model.classes_, model.output(features, times).T, strict=True)
            answers |= {f"probability_{label}": each for label, each in probabilities}
        elif model.additive or quantiles is not None:
            answers |= zip(names, model.quantiles_parsed(features, times, levels).T, strict=True)
    if taken := [name for name in keys if name in answers]:
        raise InputError(f"The forecast has its own column {listed(taken)}. Rename yours.")
    return keys.assign(**answers)


def _joined(
    model: Frozen, rows: pd.DataFrame, times: Times, given: pd.DataFrame, its_times: Times
) -> pd.DataFrame:
    """Return the rows with the features that `given` has for their series and time."""

    def keys(features: pd.DataFrame, when: Times) -> pd.DataFrame:
        t = model.clock_.read(when)
        step = model.schedule_.step if model.schedule_ else 1
        frame = pd.DataFrame({"series": model.series_numbers(features), "t": t - first})
        frame["t"] = (frame["t"] / step * 100).round()
        # A wall clock shows one hour twice.
        order = np.argsort(when.elapsed, kind="stable")
        return frame.assign(visit=frame.iloc[order].groupby(["series", "t"]).cumcount())

    first = model.clock_.read(times[:1])[0]
    asked, offered = (
        pd.MultiIndex.from_frame(keys(*each)) for each in ((rows, times), (given, its_times))
    )
    place = offered.get_indexer(asked)
    if (lacking := np.flatnonzero(place < 0)).size:
        row, panel = lacking[0], model.panel_
        whose = f" of {panel.name(asked[row][0])!r}" if panel else ""
        more = f" (and {len(lacking) - 1:,} more)" * (len(lacking) > 1)
        raise InputError(
            f"{option('features')} has no row for the time {times.show(row)}{whose}{more}. "
            f"Add what is missing, or shorten {option('horizon')}."
        )
    refuse_cells(
        pd.Series(as_column(its_times), given.index, name=its_times.name),
        offered.droplevel("visit").isin(asked.droplevel("visit")) & ~offered.isin(asked),
        f"comes again in {option('features')}. For several rows at one time, use predict.",
    )
    for name in model.encoding_.names:
        if name in given:
            rows[name] = given[name].iloc[place].reset_index(drop=True)
    return rows
