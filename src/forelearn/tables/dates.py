"""Dates and times written as text. One spelling must fit the whole column."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forelearn.errors import InputError
from forelearn.rows import Array
from forelearn.tables.columns import refuse_cells

_DATE = (
    r"\d{1,4}[-/. ](?:\d{1,2}|[a-z]{3,9})[-/. ]\d{1,4}|[a-z]{3,9}\.? \d{1,2},? \d{4}"
    r"|\d{8}|\d{4}[-/ ]\d{1,2}|[a-z]{3,9}[- ]\d{4}"
)
_CLOCK = (
    r"(?P<hour>\d{1,2})(?:(?P<minute>[: ]\d{1,2}|\.\d\d)(?:[:. ](?P<second>\d{1,2}(?:[.,]\d+)?))?)?"
    r" ?(?P<half>[ap]m)?"
)
_OFFSET = r"(?P<offset>z|utc|gmt|(?:utc|gmt)?[-+]\d\d(?::?\d\d)?)"
STAMP = rf"(?i)^(?P<date>{_DATE})(?:[t ,_]+{_CLOCK} ?{_OFFSET}?)?$"

# Spellings of a date, once its separators are dashes, and the order that each one implies.
SPELLINGS: dict[str, str | None] = {
    **dict.fromkeys(["%Y-%m-%d", "%Y%m%d", "%Y-%m", "%Y-%b-%d", "%b-%Y", "%B-%Y"]),
    **dict.fromkeys(["%d-%b-%Y", "%d-%B-%Y", "%d-%b-%y", "%b-%d-%Y", "%B-%d-%Y"]),
    **dict.fromkeys(["%d-%m-%Y", "%d-%m-%y"], "day-first"),
    **dict.fromkeys(["%m-%d-%Y", "%m-%d-%y"], "month-first"),
    "%y-%m-%d": "year-first",
}
ORDERS = ("day-first", "month-first", "year-first")
ADVICE = "Correct it, or give the column's pattern with --time-format, such as '%d/%m/%Y %H:%M'."


def seconds(stamps: pd.Series) -> Array:
    """Return naive datetimes as seconds since 1970, with NaN for a missing one."""
    values = stamps.to_numpy()
    whole = values.astype("datetime64[s]")
    second = np.timedelta64(1, "s")
    return (whole - np.datetime64(0, "s")) / second + (values - whole) / second


def parse_dates(text: pd.Series, form: str | None) -> tuple[Array, Array | None, str | None]:
    """Return wall-clock seconds, UTC offsets if the text has them, and the settled format."""
    pattern = form if form and "%" in form else None
    parts = _extract(text, STAMP)
    has_clock = (parts["hour"] != "").any()
    if pattern and (re.search("%[HITXc]", pattern) or not has_clock):
        return *_by_pattern(text, pattern), form
    refuse_cells(text, parts["date"] == "", f"is not a date. {ADVICE}")
    if pattern:
        days, _ = _by_pattern(parts["date"], pattern, shown=text)
    else:
        days, form = _days(parts["date"], text, form)
    return days + _time_of_day(parts, text), _offsets(parts["offset"], text), form


def _extract(text: pd.Series, pattern: str) -> pd.DataFrame:
    groups = pc.extract_regex(pa.chunked_array(pa.array(text, pa.large_string())), pattern)
    table = pa.Table.from_struct_array(groups)
    return table.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow")).fillna("")


def _by_pattern(
    text: pd.Series, pattern: str, shown: pd.Series | None = None
) -> tuple[Array, Array | None]:
    try:
        stamps = pd.to_datetime(text, format=pattern, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"--time-format {pattern!r} is not a valid pattern: {error}") from error
    refuse_cells(
        text if shown is None else shown, stamps.isna(), f"does not fit --time-format {pattern!r}."
    )
    instants = seconds(stamps.dt.tz_localize(None))
    if not re.search("%[zZ]", pattern):
        return instants, None
    offsets = _offsets(_extract(text, f"(?i){_OFFSET}$")["offset"], text)
    offsets = np.zeros(len(text)) if offsets is None else offsets
    return instants + offsets, offsets


def _days(dates: pd.Series, text: pd.Series, order: str | None) -> tuple[Array, str | None]:
    codes, distinct = pd.factorize(dates)
    dashed = pd.Series(distinct).str.replace(r"[-/., ]+", "-", regex=True)
    readings = {
        spelling: seconds(pd.to_datetime(dashed, format=spelling, errors="coerce"))
        for spelling, implied in SPELLINGS.items()
        if order is None or implied in (None, order)
    }
    fitting = {spelling: days for spelling, days in readings.items() if not np.isnan(days).any()}
    if not fitting:
        nearest = min(readings.values(), key=lambda days: np.isnan(days[codes]).sum())
        refuse_cells(text, np.isnan(nearest[codes]), f"is not a date like the others. {ADVICE}")
    # Nearly any dd/mm/yy is also some yy/mm/dd, which then scatters the rows over decades.
    if "%y-%m-%d" in fitting and any(
        np.ptp(days) < np.ptp(fitting["%y-%m-%d"]) for days in fitting.values()
    ):
        del fitting["%y-%m-%d"]
    (spelling, days), *others = fitting.items()
    choices = " or ".join(f"--time-format {SPELLINGS[spelling]}" for spelling in fitting)
    for _, other in others:
        refuse_cells(
            text,
            (other != days)[codes],
            f"is ambiguous, and no other row tells the day from the month. Pass {choices}.",
        )
    return days[codes], order or (None if others else SPELLINGS[spelling])


def _number(digits: pd.Series) -> Array:
    return digits.mask(digits == "", "0").astype("Float64").to_numpy(float)


def _time_of_day(parts: pd.DataFrame, text: pd.Series) -> Array:
    hour, minute = _number(parts["hour"]), _number(parts["minute"].str[1:])
    second = _number(parts["second"].str.replace(",", "."))
    am, pm = ((parts["half"].str.lower() == half).to_numpy(bool) for half in ("am", "pm"))
    impossible = (minute > 59) | (second >= 61) | ((am | pm) & (hour > 12))
    total = np.where(am | pm, hour % 12 + 12 * pm, hour) * 3600 + minute * 60 + second
    refuse_cells(text, impossible | (total > 24 * 3600), f"has no valid time of day. {ADVICE}")
    return total


def _offsets(written: pd.Series, text: pd.Series) -> Array | None:
    if (written == "").all():
        return None
    refuse_cells(text, written == "", "has no UTC offset, although other rows have one.")
    digits = written.str.replace(r"\D", "", regex=True)
    size = _number(digits.str[:2]) * 3600 + _number(digits.str[2:]) * 60
    refuse_cells(text, size > 18 * 3600, "has an impossible UTC offset.")
    return np.where(written.str.contains("-"), -size, size)
