"""Rows that know their calendar, and the learners that need one."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
lazy from pandas import DataFrame, DatetimeIndex

from forelearn.errors import InputError
from forelearn.learners.base import Learner, Model, Past
from forelearn.rows import Array, Rows

FAMILIES = ("series", "panel", "regression", "classification")
Forecast = Callable[["DataFrame"], Array]


@dataclass(frozen=True, eq=False)
class DatedRows(Rows):
    """`t` is seconds since 1970 on the local clock."""

    step: str | None = None
    """The usual distance between times, as one of pandas' frequencies."""
    holidays: str | None = None
    panel: bool = False
    """Whether the last column of `X` numbers each row's series."""

    def on_holiday(self, times: DatetimeIndex) -> Array:
        import holidays

        nation, _, region = (self.holidays or "").partition("-")
        days_off = holidays.country_holidays(nation, region or None) if nation else {}
        return np.array([day in days_off for day in times.date], dtype=bool)

    def frame(self, X: Array, t: Array) -> DataFrame:
        """Return any rows of this table with columns `t`, `x0`, `x1`, ... and perhaps `series`."""
        import pandas as pd

        columns = {}
        for index, column in enumerate(X.T):
            name = "series" if self.panel and index == X.shape[1] - 1 else f"x{index}"
            numbered = index in self.categorical
            columns[name] = (
                pd.Series(column).astype("Int64").astype("string") if numbered else column
            )
        return pd.DataFrame({"t": pd.to_datetime(t, unit="s"), **columns})


class DatedLearner(Learner):
    reads_time: ClassVar[bool] = True
    reads_categories: ClassVar[bool] = True
    accepts_weights: ClassVar[bool] = False
    families: ClassVar[tuple[str, ...]] = FAMILIES
    """The kinds of table that it applies to."""

    def missing(self) -> str | None:
        """Name anything but a package without which it cannot run here."""
        return None

    @abstractmethod
    def learn(self, past: DataFrame, rows: DatedRows) -> Forecast:
        """Return the function from a frame of rows to values, or to the event's probability."""

    def fit(self, past: Past) -> Model:
        rows = past.rows
        if not isinstance(rows, DatedRows):
            raise InputError(f"{type(self).__name__} needs dates, which only study 'real' has")
        return _Frozen(self.learn(rows.frame(rows.X, rows.t).assign(y=rows.y), rows), rows[:0])


@dataclass
class _Frozen(Model):
    forecast: Forecast
    layout: DatedRows

    def predict(self, X: Array, t: Array) -> Array:
        values = np.asarray(self.forecast(self.layout.frame(X, t)), dtype=float)
        return np.column_stack([1 - values, values]) if self.layout.n_classes else values
