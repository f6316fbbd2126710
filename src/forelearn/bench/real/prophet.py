"""Meta's Prophet at its defaults, with the country's holidays and one model for each series."""

import logging
from typing import ClassVar

import numpy as np
lazy from pandas import DataFrame

from forelearn.bench.real.dated import DatedLearner, DatedRows, Forecast
from forelearn.rows import Array
from forelearn.settings import settings


@settings
class Prophet(DatedLearner):
    requires: ClassVar[str | None] = "prophet"
    families: ClassVar[tuple[str, ...]] = ("series", "panel")

    def learn(self, past: DataFrame, rows: DatedRows) -> Forecast:
        import prophet

        logging.getLogger("cmdstanpy").disabled = logging.getLogger("prophet").disabled = True
        numeric = list(past.drop(columns=["t", "y"]).select_dtypes("number"))

        def parts(frame: DataFrame) -> dict[str, DataFrame]:
            filled = frame.fillna(past[numeric].median()).rename(columns={"t": "ds"})
            return dict(iter(filled.groupby("series"))) if rows.panel else {"": filled}

        models = {}
        for series, part in parts(past).items():
            model = prophet.Prophet(uncertainty_samples=0)
            if rows.holidays:
                model.add_country_holidays(rows.holidays.partition("-")[0])
            for name in numeric:
                model.add_regressor(name)
            models[series] = model.fit(part[["ds", "y", *numeric]], seed=0)

        def forecast(future: DataFrame) -> Array:
            values = np.full(len(future), past["y"].median())
            for series, part in parts(future).items():
                if series in models:
                    values[part.index] = models[series].predict(part[["ds", *numeric]])["yhat"]
            return values

        return forecast
