"""Meta's Prophet, with the country's holidays and one tuned model for each series."""

import logging
from typing import Any, ClassVar

import numpy as np
lazy from pandas import DataFrame

from forelearn.bench.real.dated import DatedLearner, DatedRows, Forecast
from forelearn.rows import Array
from forelearn.settings import settings

MODES = ("additive", "multiplicative")
HELD_OUT = 0.2
MIN_TO_TUNE = 10


@settings
class Prophet(DatedLearner):
    """Chooses additive or multiplicative seasons on the end of the past."""

    requires: ClassVar[str | None] = "prophet"
    families: ClassVar[tuple[str, ...]] = ("series", "panel")

    def learn(self, past: DataFrame, rows: DatedRows) -> Forecast:
        import prophet

        logging.getLogger("cmdstanpy").disabled = logging.getLogger("prophet").disabled = True
        numeric = list(past.drop(columns=["t", "y"]).select_dtypes("number"))

        def parts(frame: DataFrame) -> dict[str, DataFrame]:
            filled = frame.fillna(past[numeric].median()).rename(columns={"t": "ds"})
            return dict(iter(filled.groupby("series"))) if rows.panel else {"": filled}

        def fitted(part: DataFrame, mode: Any) -> Any:
            model = prophet.Prophet(seasonality_mode=mode, uncertainty_samples=0)
            if rows.holidays:
                model.add_country_holidays(rows.holidays.partition("-")[0])
            for name in numeric:
                model.add_regressor(name)
            return model.fit(part[["ds", "y", *numeric]], seed=0)

        def tuned(part: DataFrame) -> Any:
            cut = int((1 - HELD_OUT) * len(part))
            early, late = part[:cut], part[cut:]

            def error(mode: str) -> float:
                predicted = fitted(early, mode).predict(late[["ds", *numeric]])["yhat"]
                return np.mean((predicted.to_numpy() - late["y"].to_numpy()) ** 2)

            return fitted(part, min(MODES, key=error) if cut >= MIN_TO_TUNE else MODES[0])

        models = {series: tuned(part) for series, part in parts(past).items()}

        def forecast(future: DataFrame) -> Array:
            values = np.full(len(future), past["y"].median())
            for series, part in parts(future).items():
                if series in models:
                    values[part.index] = models[series].predict(part[["ds", *numeric]])["yhat"]
            return values

        return forecast
