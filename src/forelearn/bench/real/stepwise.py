"""Peers that continue each series on its grid of steps."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
lazy from pandas import DataFrame

from forelearn.bench.real.dated import DatedLearner, DatedRows, Forecast
from forelearn.rows import Array
from forelearn.settings import settings


def seasons(step: str, days_in_year: int = 365) -> list[int]:
    """Return the steps in a day, a week and a year, for those that span several."""
    import pandas as pd

    times = pd.date_range("2001-01-01", "2002-01-01", freq=step, inclusive="left")
    if len(times) <= 12:
        return [len(times)] if len(times) > 1 else []
    counts = [int((times < times[0] + pd.Timedelta(days=days)).sum()) for days in (1, 7)]
    counts.append(round(pd.Timedelta(days=days_in_year) / (times[1] - times[0])))
    # Business days are those of markets and offices, whose years do not repeat day by day.
    return [count for count in counts[: 2 if step == "B" else 3] if count > 1]


class Stepwise(DatedLearner):
    families: ClassVar[tuple[str, ...]] = ("series", "panel")

    @abstractmethod
    def continued(
        self, histories: list[Array], steps: int, step: str, holiday: Array | None
    ) -> list[Array]:
        """Return the next `steps` values of each history, which are each one `step` apart.

        `holiday` flags each step from the start of the longest history to the end of the future.
        """

    def learn(self, past: DataFrame, rows: DatedRows) -> Forecast:
        import pandas as pd

        step = rows.step
        assert step
        wide = past.assign(series=past.get("series", "")).pivot_table("y", "t", "series")
        # Gaps are filled from the past alone, and each series starts at its first value.
        wide = wide.reindex(pd.date_range(wide.index[0], wide.index[-1], freq=step))
        histories = [wide[name].interpolate().dropna().to_numpy() for name in wide]

        def forecast(future: DataFrame) -> Array:
            grid = pd.date_range(wide.index[-1], future["t"].max(), freq=step)[1:]
            holiday = rows.on_holiday(wide.index.append(grid)) if rows.holidays else None
            ahead = np.array(self.continued(histories, len(grid), step, holiday))
            # A series that is new gets the median of the others.
            ahead = np.vstack([ahead, np.median(ahead, axis=0)])
            series = wide.columns.get_indexer(future["series"] if rows.panel else [""])
            return ahead[series, grid.get_indexer(future["t"], method="nearest")]

        return forecast


@settings
class SeasonalNaive(Stepwise):
    """Repeats the longest season of which the past holds a whole one."""

    def continued(
        self, histories: list[Array], steps: int, step: str, holiday: Array | None
    ) -> list[Array]:
        # A year of 52 weeks keeps the weekdays in place.
        cycles = seasons(step, days_in_year=364)
        lengths = [max([1, *(c for c in cycles if c <= len(history))]) for history in histories]
        return [np.resize(y[-length:], steps) for y, length in zip(histories, lengths, strict=True)]
