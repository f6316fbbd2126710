"""A saved model's forecast, with the future's features read as its first file was."""

from typing import Any

import pandas as pd

from forelearn.assess.saved import Saved
from forelearn.estimator.panel import series_columns
from forelearn.estimator.planning import forecast as planned
from forelearn.tables.columns import folded


def forecast(
    saved: Saved,
    horizon: Any,
    level: float,
    features: Any,
    quantiles: Any,
    by: Any,
    every: Any,
    allow_mismatch: bool = False,
    **reading: Any,
) -> pd.DataFrame:
    known, model = None, saved.model
    if features is not None:
        rows = saved.read(features, saved.reading_with(**reading), allow_mismatch)
        known = rows.features, rows.times
    if by is not None and model.panel_:
        spelled = {folded(name): name for name in model.panel_.columns}
        by = [
            name if name in spelled.values() else spelled.get(folded(name), name)
            for name in series_columns(by)
        ]
    return planned(model, horizon, level, known, quantiles, by, every)
