"""A table's time, from one column or several, and durations."""

import datetime
import re
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype, is_timedelta64_dtype

from forelearn.embeddings.calendar import DAY, HOUR, YEAR
from forelearn.errors import InputError, option
from forelearn.rows import Array
from forelearn.tables.columns import as_text, refuse_cells
from forelearn.tables.dates import ORDERS, parse_dates, seconds
from forelearn.tables.spellings import zone_rules

# Dates written as numbers: the seconds in one unit, and the epoch as a Unix time.
EPOCH_FORMATS = {
    "unix": (1.0, 0.0),
    "unix-ms": (1e-3, 0.0),
    "unix-us": (1e-6, 0.0),
    "unix-ns": (1e-9, 0.0),
    "spreadsheet": (DAY, -25569 * DAY),
}
EARLIEST, LATEST = np.array(["1000", "3000"], dtype="datetime64[s]").astype(float)
FORMATS = (*ORDERS, *EPOCH_FORMATS, "number")


@dataclass(frozen=True, eq=False)
class Times:
    """A column of times."""

    name: str
    wall: Array
    """Seconds since 1970 on the local clock if `dated`; otherwise the user's own numbers."""
    dated: bool
    offset: Array | None = None
    """How many seconds the local clock is ahead of UTC, where that is known."""
    zone: str | None = None
    form: str | None = None
    """The `time_format` that reads the same text again without ambiguity."""

    @property
    def elapsed(self) -> Array:
        """Seconds since 1970 in UTC where offsets are known, and otherwise `wall`."""
        return self.wall if self.offset is None else self.wall - self.offset

    def __getitem__(self, index: slice | Array) -> Self:
        offset = None if self.offset is None else self.offset[index]
        return replace(self, wall=self.wall[index], offset=offset)

    def wall_clock(self) -> pd.DatetimeIndex:
        """Return the local dates and times, in whole seconds."""
        return pd.DatetimeIndex(self.wall.astype("int64").astype("datetime64[s]"))

    def in_zone(self, zone: str) -> Self:
        """Convert times that have offsets, and take the others as that zone's local times."""
        rules = zone_rules(zone)
        if not self.dated:
            raise InputError(f"Column {self.name!r} holds plain numbers, which have no time zone.")
        stamps = pd.Series(np.floor(self.elapsed).astype("int64").astype("datetime64[s]"))
        if self.offset is None:
            first = np.ones(len(stamps), dtype=bool)
            local = stamps.dt.tz_localize(rules, ambiguous=first, nonexistent="shift_forward")
            return replace(self, offset=_utc_offset(local), zone=zone)
        offset = _utc_offset(stamps.dt.tz_localize("UTC").dt.tz_convert(rules))
        return replace(self, wall=self.elapsed + offset, offset=offset, zone=zone)

    def show(self, row: int) -> str:
        if not self.dated:
            return f"{self.wall[row]:.12g}"
        return str(np.datetime64(int(self.wall[row]), "s")).replace("T", " ")

    def show_short(self, row: int) -> str:
        """Show a time for a sentence: the day alone, unless the table spans only a few."""
        if not self.dated:
            return self.show(row)
        with_time_of_day = np.ptp(self.wall) <= 30 * DAY and (self.wall % DAY).any()
        return self.show(row)[: 16 if with_time_of_day else 10]


def read_times(columns: pd.DataFrame, form: str | None = None, zone: str | None = None) -> Times:
    """Read one column, or several in the order date, hour, minute or year, month, day, hour."""
    if form and "%" not in form and form not in FORMATS:
        raise InputError(
            f"{option('time_format')} must be a pattern with % or one of {', '.join(FORMATS)}, "
            f"not {form!r}."
        )
    parts = [_with_numpy_dtype(column) for _, column in columns.items()]
    for part in parts:
        refuse_cells(part, part.isna(), "is a missing time (NaN). Every row needs its time.")
    times = _from_column(parts[0] if len(parts) == 1 else _join_columns(parts), form, zone)
    if times.dated:
        outside = (times.wall < EARLIEST) | (times.wall >= LATEST)
        refuse_cells(parts[0], outside, "is not in the years 1000 to 2999. Is it a placeholder?")
    return times.in_zone(zone) if zone else times


def _with_numpy_dtype(column: pd.Series) -> pd.Series:
    """Convert periods, categoricals and Arrow columns to NumPy's dtypes."""
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if isinstance(column.dtype, pd.CategoricalDtype | pd.ArrowDtype):
        column = column.astype(object)
    return column.infer_objects()


def _from_column(column: pd.Series, form: str | None, zone: str | None) -> Times:
    name = str(column.name)
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        rules, offset = column.dt.tz, _utc_offset(column)
        zone_name = (
            getattr(rules, "key", None) or getattr(rules, "zone", None) or _utc_if_zero(offset)
        )
        return Times(name, seconds(column.dt.tz_localize(None)), True, offset, zone_name)
    if is_datetime64_any_dtype(column):
        return Times(name, seconds(column), True)
    if is_timedelta64_dtype(column):
        return Times(name, column.dt.total_seconds().to_numpy(), False)
    if not is_numeric_dtype(column) or (form and "%" in form):
        return _from_text(as_text(column), form, zone)
    numbers = column.to_numpy(float)
    refuse_cells(column, np.isinf(numbers), "is an infinite time.")
    if form not in EPOCH_FORMATS:
        return Times(name, numbers, False, form="number")
    unit, origin = EPOCH_FORMATS[form]
    wall = np.round(numbers * unit + origin, 3)
    if form == "spreadsheet":
        return Times(name, wall, True, form=form)
    return Times(name, wall, True, np.zeros(len(wall)), "UTC", form)


def _from_text(text: pd.Series, form: str | None, zone: str | None) -> Times:
    refuse_cells(text, text == "", "is a missing time. Every row needs its time.")
    if form in (*EPOCH_FORMATS, "number"):
        form = None
    wall, offset, form = parse_dates(text, form, zone)
    return Times(str(text.name), wall, True, offset, _utc_if_zero(offset), form)


def _join_columns(parts: list[pd.Series]) -> pd.Series:
    texts = [as_text(part) for part in parts]
    for text in texts:
        refuse_cells(text, text == "", "is a missing time. Every row needs its time.")
    # Spreadsheets and Parquet store a date as its midnight, and an hour as 7.0.
    joined = texts[0].str.replace(r"[ T]00:00(:00)?$", "", regex=True)
    for text in texts[1:]:
        joined = joined + " " + text.str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    return joined.rename(" + ".join(str(part.name) for part in parts))


def _utc_offset(local: pd.Series) -> Array:
    return (local.dt.tz_localize(None) - local.dt.tz_convert(None)).dt.total_seconds().to_numpy()


def _utc_if_zero(offset: Array | None) -> str | None:
    return "UTC" if offset is not None and not offset.any() else None


def time_order(t: Array, *columns: pd.DataFrame | pd.Series) -> Array:
    """Sort rows by time, and rows of one time by content, so that a file's order never matters."""
    order = np.argsort(t, kind="stable")
    if np.diff(t[order]).all():
        return order
    nonempty = [part for part in columns if part.size]
    keys = [pd.util.hash_pandas_object(part, index=False).to_numpy() for part in nonempty]
    return np.lexsort([*keys[::-1], t])


_LENGTH = re.compile(r"(\d*\.?\d+) ?([a-z]+?)s?")
_UNITS = {
    **dict.fromkeys(["s", "sec", "second"], 1.0),
    **dict.fromkeys(["min", "minute"], 60.0),
    **dict.fromkeys(["h", "hr", "hour"], HOUR),
    **dict.fromkeys(["d", "day"], DAY),
    **dict.fromkeys(["w", "week"], 7 * DAY),
    **dict.fromkeys(["mo", "month"], YEAR / 12),
    **dict.fromkeys(["q", "quarter"], YEAR / 4),
    **dict.fromkeys(["y", "year"], YEAR),
}


def duration(value: Any, dated: bool, name: str) -> float:
    """Parse a duration: `36h` or a timedelta for dates, and a number otherwise."""
    if dated and isinstance(value, datetime.timedelta | np.timedelta64):
        value = f"{pd.Timedelta(value).total_seconds():f}s"
    text = str(value).strip().lower()
    if dated and (match := _LENGTH.fullmatch(text)) and match[2] in _UNITS:
        return float(match[1]) * _UNITS[match[2]]
    if re.fullmatch(r"\d*\.?\d+(e[-+]?\d+)?", text) and not (dated and float(text)):
        return float(text)
    expected = "a length such as 90min, 36h, 7d or 1y" if dated else "a number, as the time is"
    raise InputError(f"{name} must be {expected}, and not negative; it is {value!r}.")


def in_months(length: Any) -> bool:
    """Say whether a length is written in months, quarters or years."""
    match = _LENGTH.fullmatch(str(length).strip().lower())
    return bool(match and _UNITS.get(match[2], 0) >= YEAR / 12)


def show_duration(length: float, dated: bool, digits: int = 4) -> str:
    if not dated:
        return f"{length:.6g} time units"
    for name, size in [("year", YEAR), ("month", YEAR / 12)]:
        if abs(length / size - 1) < 1e-3:
            return f"1 {name}"
    months = length / (YEAR / 12)
    if digits <= 2 and DAY < length < 3 * YEAR and (length > 100 * DAY or months % 1 < 1e-9):
        return f"{months:.0f} months"
    units = [("years", YEAR), ("days", DAY), ("h", HOUR), ("min", 60.0)]
    name, size = next((unit for unit in units if length >= 2 * unit[1]), ("s", 1.0))
    count = length / size
    return f"{count:.{max(digits, len(str(round(count))))}g} {name}"
