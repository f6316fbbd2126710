"""The calendar features that a practitioner would try first."""

from typing import ClassVar

import numpy as np

from forelearn.embeddings.base import Embedding
from forelearn.rows import Array
from forelearn.settings import Positive, settings

HOUR = 3600.0
DAY = 24 * HOUR
WEEK = 7 * DAY
YEAR = 365.2425 * DAY
MONTH = YEAR / 12
CALENDAR = (DAY, WEEK, MONTH, YEAR)
FIRST_WEEKDAY = 3  # 1 January 1970 was a Thursday


@settings
class Calendar(Embedding):
    """The hour with its fraction, the weekday (Monday is 0) and the day of the year (from 1).

    Parameters
    ----------
    unit : float, default 1
        Seconds per unit of t.
    origin : float, default 0
        The wall clock at t = 0, in seconds since 1970.
    """

    learns: ClassVar[bool] = False
    unit: Positive = 1.0
    origin: float = 0.0

    def transform(self, X: Array, t: Array) -> Array:
        days, seconds = np.divmod(self.origin + self.unit * np.asarray(t, dtype=np.float64), DAY)
        date = days.astype(np.int64).astype("datetime64[D]")
        day_of_year = (date - date.astype("datetime64[Y]")).astype(np.int64) + 1
        return np.column_stack([X, seconds / HOUR, (days + FIRST_WEEKDAY) % 7, day_of_year])
