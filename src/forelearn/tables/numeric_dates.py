"""Telling dates that a file writes as numbers from plain numbers."""

import pandas as pd

from forelearn.errors import option
from forelearn.tables.columns import as_text, refuse_cells
from forelearn.tables.dates import parse_with_pattern

COMPACT = {
    "%Y%m": 6,
    "%G%V": 6,
    "%Y%m%d": 8,
    "%Y%m%d%H": 10,
    "%Y%m%d%H%M": 12,
    "%Y%m%d%H%M%S": 14,
}
"""Each pattern's digits, for the years 1900 to 2099."""
PER_SECOND = {"unix": 1, "unix-ms": 1e3, "unix-us": 1e6, "unix-ns": 1e9}
# A spreadsheet's days from 1980 to 2039, and Unix times that start before 2001, may be counters.
AMBIGUOUS_RANGES = {"spreadsheet": (29_221, 51_136), "unix": (3e8, 4e9)}
MIN_VALUES_FOR_AMBIGUITY = 12


def numeric_format(numbers: pd.Series) -> str:
    """Return the `time_format` of a column of numbers, or refuse it if it may be either."""
    distinct = numbers.dropna().drop_duplicates()
    for pattern, digits in COMPACT.items():
        within = distinct.between(19 * 10 ** (digits - 2), 21 * 10 ** (digits - 2)).all()
        # Unlike weeks, a counter from 200001 to 200050 never jumps to another year.
        if (
            within
            and _all_parse(distinct, pattern)
            and (pattern != "%G%V" or _has_rollover(distinct))
        ):
            return pattern
    for form, per_second in PER_SECOND.items():
        if (distinct / per_second).between(1e9, 4e9).all():
            return form
    possible = [
        form for form, bounds in AMBIGUOUS_RANGES.items() if distinct.between(*bounds).all()
    ]
    if len(distinct) >= MIN_VALUES_FOR_AMBIGUITY:
        if distinct.between(200_001, 205_000).all() and _all_parse(distinct, "%G%V"):
            possible.append("%G%V")
        if (
            distinct.between(1e5, 1e6).all()
            and _all_parse(distinct, "%y%m%d")
            and _has_rollover(distinct)
        ):
            possible.append("%y%m%d")
    if possible:
        choices = " or ".join(option("time_format", form) for form in [*possible, "number"])
        refuse_cells(as_text(numbers), [True], f"may be a date or a plain number. Pass {choices}.")
    return "number"


def _all_parse(numbers: pd.Series, pattern: str) -> bool:
    return bool(parse_with_pattern(as_text(numbers), pattern).notna().all())


def _has_rollover(numbers: pd.Series) -> bool:
    """Say whether the digits before the last two ever change, as a date's do."""
    return (numbers // 100).nunique() > 1
