"""Dates and times written as text. One format must match the whole column."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forelearn.errors import InputError, option
from forelearn.rows import Array
from forelearn.tables.columns import full_match, refuse_cells
from forelearn.tables.spellings import normalise_dates, zones_to_offsets

_DATE = (
    r"\d{1,4}[-/. ](?:\d{1,2}|[a-z]{3,9})[-/. ]\d{1,4}|[a-z]{3,9}\.?[-/ ]\d{1,2},?[-/ ]\d{4}"
    r"|\d{8}|\d{4}[-/ ](?:\d{1,2}|[a-z]{3,9})|\d{1,2}[-/. ]\d{4}|[a-z]{3,9}[-/ ](?:\d{4}|\d\d)"
    r"|\d{4}-w\d{1,2}-[1-7]"
)
_TIME_OF_DAY = (
    r"(?P<hour>\d{1,2})(?:(?P<minute>[: ]\d{1,2}|\.\d\d)(?:[:. ](?P<second>\d{1,2}(?:[.,]\d+)?))?)?"
    r" ?(?P<half>[ap]m)?"
)
_OFFSET = r"(?P<offset>z|utc|gmt|(?:utc|gmt)?[-+]\d\d(?::?\d\d)?)"
TIMESTAMP = rf"(?i)^(?P<date>{_DATE})(?:[t ,_]+{_TIME_OF_DAY} ?{_OFFSET}?)?$"
ISO_TIMESTAMP = r"[12]\d{3}-\d\d-\d\d(?:[ T](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d)?"

MONTH_AND_SHORT_YEAR = ("%b-%y", "%B-%y")
LAST_TWO_DIGIT_YEAR = 2044
# `strptime` patterns, once separators are dashes, and the field order that each one implies.
DATE_PATTERNS: dict[str, str | None] = {
    **dict.fromkeys(["%Y-%m-%d", "%Y%m%d", "%Y-%m", "%Y-%b-%d", "%b-%Y", "%B-%Y"]),
    **dict.fromkeys(["%d-%b-%Y", "%d-%B-%Y", "%d-%b-%y", "%b-%d-%Y", "%B-%d-%Y"]),
    **dict.fromkeys(["%Y-%b", "%Y-%B", "%Y-%B-%d", "%m-%Y", "%G-w%V-%u", *MONTH_AND_SHORT_YEAR]),
    **dict.fromkeys(["%d-%m-%Y", "%d-%m-%y"], "day-first"),
    **dict.fromkeys(["%m-%d-%Y", "%m-%d-%y"], "month-first"),
    "%y-%m-%d": "year-first",
}
ORDERS = ("day-first", "month-first", "year-first")


def _advice() -> str:
    example = option("time_format", "%d/%m/%Y %H:%M")
    return f"Correct it, or give the column's pattern, as in {example}."


def seconds(stamps: pd.Series) -> Array:
    """Return naive datetimes as seconds since 1970, with NaN for a missing one."""
    values = stamps.to_numpy()
    whole = values.astype("datetime64[s]")
    second = np.timedelta64(1, "s")
    return (whole - np.datetime64(0, "s")) / second + (values - whole) / second


def parse_dates(
    text: pd.Series, form: str | None, zone: str | None
) -> tuple[Array, Array | None, str | None]:
    """Return wall-clock seconds, UTC offsets if the text has them, and the inferred format."""
    if form is None and full_match(text, ISO_TIMESTAMP).all():
        # A fast path. The general one names the cell if a date is impossible.
        with suppress(pa.ArrowInvalid):
            stamps = pc.cast(pa.array(text, pa.large_string()), pa.timestamp("s"))
            return np.asarray(stamps).astype(float), None, None
    pattern = form if form and "%" in form else None
    parts = _extract_groups(text, TIMESTAMP)
    has_time_of_day = (parts["hour"] != "").any()
    if pattern and (re.search("%[HITXc]", pattern) or not has_time_of_day):
        return *_wall_and_offsets(text, pattern, zone), form
    if (parts["date"] == "").any():
        parts = _extract_groups(zones_to_offsets(normalise_dates(text), zone), TIMESTAMP)
    refuse_cells(text, parts["date"] == "", f"is not a date. {_advice()}")
    if pattern:
        days = _parse_or_refuse(parts["date"], pattern, text)
    else:
        days, form = _infer_dates(parts["date"], text, form)
    return days + _time_of_day(parts, text), _offsets(parts["offset"], text), form


def _extract_groups(text: pd.Series, pattern: str) -> pd.DataFrame:
    groups = pc.extract_regex(pa.chunked_array(pa.array(text, pa.large_string())), pattern)
    table = pa.Table.from_struct_array(groups)
    return table.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow")).fillna("")


def parse_with_pattern(text: pd.Series, pattern: str) -> pd.Series:
    """Return the times in UTC, or as written if they name no zone. A mismatch gives NaT."""
    # A week alone means its Monday.
    monday = bool(re.search("%[VWU]", pattern)) and not re.search("%[uwaA]", pattern)
    try:
        stamps = pd.to_datetime(
            text + " 1" if monday else text,
            format=pattern + " %u" if monday else pattern,
            errors="coerce",
            utc=True,
        )
    except (ValueError, re.error) as error:
        given = option("time_format", pattern)
        raise InputError(f"{given} is not a valid pattern: {error}") from error
    return stamps.dt.tz_localize(None)


def _parse_or_refuse(
    text: pd.Series, pattern: str, shown: pd.Series, given: str | None = None
) -> Array:
    stamps = parse_with_pattern(text, pattern)
    refuse_cells(shown, stamps.isna(), f"does not fit {option('time_format', given or pattern)}.")
    return seconds(stamps)


def _wall_and_offsets(
    text: pd.Series, pattern: str, zone: str | None
) -> tuple[Array, Array | None]:
    if not re.search("%[zZ]", pattern):
        return _parse_or_refuse(text, pattern, text), None
    written, zoned = text, pattern
    if "%z" not in pattern and ((with_offset := zones_to_offsets(text, zone)) != text).all():
        written, zoned = with_offset, pattern.replace("%Z", "%z")
    instants = _parse_or_refuse(written, zoned, text, pattern)
    # Removing the last offset or zone name leaves the wall-clock time.
    word = r"[-+]\d\d:?\d\d|[-+]\d\d$|Z$" if "%z" in zoned else r"[A-Z][\w/+-]+$"
    local = written.str.replace(
        rf"^(.*\d.*)(?:{word})" if "%z" in zoned else rf"(^|\s){word}", r"\1", regex=True
    )
    wall = _parse_or_refuse(local.str.strip(), re.sub("%[zZ]", "", zoned).strip(), text, pattern)
    return wall, np.round(wall - instants)


def _infer_dates(dates: pd.Series, text: pd.Series, order: str | None) -> tuple[Array, str | None]:
    """Parse dates by the one pattern that matches all of them. Return its field order too."""
    codes, distinct = pd.factorize(dates)
    dashed = pd.Series(distinct).str.lower().str.replace(r"[-/., ]+", "-", regex=True)
    dashed = dashed.str.replace(r"sept\b", "sep", regex=True)
    allowed = [
        pattern
        for pattern, implied in DATE_PATTERNS.items()
        if order in (None, implied) or not implied
    ]

    def read(dates: pd.Series, pattern: str) -> Array:
        return seconds(
            _fix_century(pd.to_datetime(dates, format=pattern, errors="coerce"), pattern)
        )

    # Failed parses are slow, so screen the patterns on the first date alone.
    parsed = {
        pattern: read(dashed, pattern)
        for pattern in allowed
        if not np.isnan(read(dashed[:1], pattern)[0])
    }
    matching = {pattern: days for pattern, days in parsed.items() if not np.isnan(days).any()}
    if not matching:
        parsed = {pattern: read(dashed, pattern) for pattern in allowed}
        closest = min(parsed.values(), key=lambda days: np.isnan(days[codes]).sum())
        refuse_cells(text, np.isnan(closest[codes]), f"is not a date like the others. {_advice()}")
    # Nearly any dd/mm/yy is also some yy/mm/dd, which then scatters the rows over decades.
    if "%y-%m-%d" in matching and any(
        np.ptp(days) < np.ptp(matching["%y-%m-%d"]) for days in matching.values()
    ):
        del matching["%y-%m-%d"]
    (pattern, days), *others = matching.items()
    if (
        pattern in MONTH_AND_SHORT_YEAR
        and not text.str.contains("(?i)q").all()
        and _may_be_days(days)
    ):
        months = option("time_format", "%b-%y")
        refuse_cells(
            text, [True], f"may be a day without its year. Add the year, or pass {months}."
        )
    choices = " or ".join(option("time_format", DATE_PATTERNS[pattern]) for pattern in matching)
    for _, other in others:
        refuse_cells(
            text,
            (other != days)[codes],
            f"is ambiguous, and no other row tells the day from the month. Pass {choices}.",
        )
    return days[codes], order or (None if others else DATE_PATTERNS[pattern])


def _fix_century(stamps: pd.Series, pattern: str) -> pd.Series:
    if "%y" not in pattern:
        return stamps
    return stamps.mask(stamps.dt.year > LAST_TWO_DIGIT_YEAR, stamps - pd.DateOffset(years=100))


def _may_be_days(days: Array) -> bool:
    """Say whether Jan-12 may be 12 January: as months, such dates leave gaps or span decades."""
    months = np.unique(days.astype("datetime64[s]").astype("datetime64[M]").astype(int))
    numbers = np.unique((1970 + months // 12) % 100)
    gaps = np.diff(months)
    regular = len(gaps) < 2 or (np.median(gaps) <= 3 and gaps.mean() < 1.25 * np.median(gaps))
    return bool(numbers[0] >= 1 and numbers[-1] <= 31 and (len(numbers) >= 28 or not regular))


def _number(digits: pd.Series) -> Array:
    return digits.mask(digits == "", "0").astype("Float64").to_numpy(float)


def _time_of_day(parts: pd.DataFrame, text: pd.Series) -> Array:
    hour, minute = _number(parts["hour"]), _number(parts["minute"].str[1:])
    second = _number(parts["second"].str.replace(",", "."))
    am, pm = ((parts["half"].str.lower() == half).to_numpy(bool) for half in ("am", "pm"))
    impossible = (minute > 59) | (second >= 61) | ((am | pm) & (hour > 12))
    total = np.where(am | pm, hour % 12 + 12 * pm, hour) * 3600 + minute * 60 + second
    refuse_cells(text, impossible | (total > 24 * 3600), f"has no valid time of day. {_advice()}")
    return total


def _offsets(written: pd.Series, text: pd.Series) -> Array | None:
    if (written == "").all():
        return None
    refuse_cells(text, written == "", "has no UTC offset, although other rows have one.")
    digits = written.str.replace(r"\D", "", regex=True)
    size = _number(digits.str[:2]) * 3600 + _number(digits.str[2:]) * 60
    refuse_cells(text, size > 18 * 3600, "has an impossible UTC offset.")
    return np.where(written.str.contains("-"), -size, size)
