"""LightGBM at its default settings, with no time, a calendar, or a calendar and the date."""

from typing import ClassVar

import numpy as np
lazy from pandas import DataFrame, DatetimeIndex

from forelearn.bench.real.dated import DatedLearner, DatedRows, Forecast
from forelearn.rows import Array
from forelearn.settings import settings


@settings
class NoTimeBoosting(DatedLearner):
    requires: ClassVar[str | None] = "lightgbm"

    def features(self, frame: DataFrame, rows: DatedRows) -> DataFrame:
        # LightGBM needs a column, even where the table has no features.
        return frame.drop(columns="t").assign(constant=0)

    def learn(self, past: DataFrame, rows: DatedRows) -> Forecast:
        import lightgbm
        import pandas as pd

        def features(frame: DataFrame) -> DataFrame:
            named = frame.select_dtypes("string").columns
            return self.features(frame.astype(dict.fromkeys(named, "category")), rows)

        def scale(frame: DataFrame) -> Array | float:
            """Put a panel's series on one scale, so that they can share trees."""
            if not rows.panel:
                return 1.0
            sizes = past["y"].abs().groupby(past["series"]).mean().replace(0, 1)
            return frame["series"].map(sizes).astype(float).fillna(sizes.median()).to_numpy()

        options = {
            "objective": "binary" if rows.n_classes else "regression",
            # The default of 20 would allow a short series only a few leaves.
            "min_data_in_leaf": min(20, max(3, len(past) // 25)),
            "deterministic": True,
            "force_row_wise": True,
            "verbose": -1,
        }
        target = pd.Series(past["y"] / scale(past))
        trees = lightgbm.train(options, lightgbm.Dataset(features(past.drop(columns="y")), target))
        return lambda future: np.asarray(trees.predict(features(future))) * scale(future)


@settings
class CalendarBoosting(NoTimeBoosting):
    def features(self, frame: DataFrame, rows: DatedRows) -> DataFrame:
        t = frame["t"].dt
        return frame.drop(columns="t").assign(
            hour=t.hour + t.minute / 60,
            weekday=t.day_of_week,
            month=t.month,
            day_of_year=t.day_of_year,
            holiday=rows.on_holiday(DatetimeIndex(frame["t"])),
        )


@settings
class CalendarTimeBoosting(CalendarBoosting):
    """Splits on the date itself let it keep the latest level."""

    def features(self, frame: DataFrame, rows: DatedRows) -> DataFrame:
        return (
            super()
            .features(frame, rows)
            .assign(time=frame["t"].astype("datetime64[s]").astype("int64"))
        )
