"""A saved model's predictions for a new table's rows, and its forecasts."""

from typing import Any

import pandas as pd

from forelearn.assess.metrics import INTERVAL_LEVEL
from forelearn.assess.saved import NewRows
from forelearn.errors import InputError, option
from forelearn.estimator import forecasting
from forelearn.estimator.frozen import Frozen, FrozenClassifier, FrozenRegressor
from forelearn.estimator.panel import series_columns
from forelearn.tables.columns import listed, name_key


def with_predictions(
    model: Frozen, rows: NewRows, probabilities: bool, interval: bool
) -> pd.DataFrame:
    output = model.output(rows.features, rows.times)
    if isinstance(model, FrozenClassifier):
        if interval:
            raise InputError(f"{option('interval')} needs a regressor, and this is a classifier.")
        added = {"prediction": model.classes_[output.argmax(axis=1)]}
        if probabilities:
            added |= {
                f"probability_{label}": p for label, p in zip(model.classes_, output.T, strict=True)
            }
    else:
        assert isinstance(model, FrozenRegressor)
        if probabilities:
            raise InputError(
                f"{option('probabilities')} needs a classifier, and this is a regressor."
            )
        added = {"prediction": output}
        if interval:
            ends = model.interval_parsed(rows.features, rows.times, INTERVAL_LEVEL)
            added["lower"], added["upper"] = ends.T
    if taken := [name for name in added if name in rows.cells.frame]:
        raise InputError(f"The table already has a column {listed(taken)}. Rename or remove it.")
    return rows.cells.frame.assign(**added)


def forecast(
    model: Frozen,
    horizon: Any,
    level: float,
    future: NewRows | None,
    quantiles: Any,
    by: Any,
    every: Any,
) -> pd.DataFrame:
    """`future` has the known features. The columns in `by` may be in any letter case."""
    if by is not None and model.panel_:
        columns = model.panel_.columns
        by_key = {name_key(name): name for name in columns}
        by = [
            name if name in columns else by_key.get(name_key(name), name)
            for name in series_columns(by)
        ]
    features = (future.features, future.times) if future else None
    return forecasting.forecast(model, horizon, level, features, quantiles, by, every)
