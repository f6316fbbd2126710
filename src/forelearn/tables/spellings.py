"""Rewriting less common formats of dates and time zones as the standard ones."""

import datetime
import re
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import pandas as pd

from forelearn.errors import InputError

_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\.?"
_REWRITES = [
    (r" {2,}", " "),
    (rf"^{_WEEKDAY},? |,? \(?{_WEEKDAY}\)?$", ""),
    (r"(\d)(?:st|nd|rd|th)\b(?: of)?", r"\1"),
    (r"^(\d{1,2})\.? ([a-z]{3,9})\.?,? ", r"\1 \2 "),
    (r"^(\d{1,2})\. (\d{1,2})\. ", r"\1.\2."),
    (r"^(\d{1,2})([a-z]{3})(\d{4}|\d\d):?", r"\1-\2-\3 "),
    (r"^([a-z]{3} \d{1,2}) ([\d:.]+(?: \S+)?) (\d{4})$", r"\1 \3 \2"),
    (r"^([a-z]{3,9})[., ']+(\d{4}|\d\d)$", r"\1 \2"),
    (r"^(\d{8})[t _](\d\d)(\d\d)(\d\d)", r"\1 \2:\3:\4"),
    (r"^(\d{8})[t _](\d\d)(\d\d)", r"\1 \2:\3"),
    (r" at ", " "),
    (r"([ap])\.m\.", r"\1m"),
    (r"^(\d{4})[- ]?m(\d{1,2})$", r"\1-\2"),
    (r"^(?:q([1-4])[-/ ']*|([1-4])q[-/ ']*)(\d{4}|\d\d)$", r"\3q\1\2"),
    (r"^(\d{4}|\d\d)[-/: ]?q1$", r"jan \1"),
    (r"^(\d{4}|\d\d)[-/: ]?q2$", r"apr \1"),
    (r"^(\d{4}|\d\d)[-/: ]?q3$", r"jul \1"),
    (r"^(\d{4}|\d\d)[-/: ]?q4$", r"oct \1"),
    (r"^w(\d{1,2})[-/ ](\d{4})$", r"\2w\1"),
    (r"^(\d{4})[- ]?w(\d{1,2})$", r"\1-w\2-1"),
    (r" $", ""),
]
# In hours. The American ones are those of RFC 2822.
_ZONE_OFFSETS: dict[str, float] = {
    **{"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3},
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"JST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}


def zone_rules(zone: str) -> ZoneInfo:
    try:
        return ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise InputError(f"{zone!r} is not a time zone, such as Europe/Rome.") from error


def normalise_dates(text: pd.Series) -> pd.Series:
    """Drop weekdays and ordinals, and write a quarter or a week as its first day."""
    text = text.str.lower()
    for pattern, replacement in _REWRITES:
        text = text.str.replace(pattern, replacement, regex=True)
    return text


def zones_to_offsets(text: pd.Series, zone: str | None) -> pd.Series:
    """Write CET as +0100, and so on. The abbreviations of `zone` mean what they mean there."""
    hours = dict(_ZONE_OFFSETS)
    for month in (1, 7) if zone else ():
        moment = datetime.datetime(2020, month, 15, tzinfo=zone_rules(str(zone)))
        hours[str(moment.tzname())] = (
            moment.utcoffset() or datetime.timedelta()
        ).total_seconds() / 3600
    words = text.str.replace(r"[^A-Za-z]+", " ", regex=True).unique()
    for name in hours.keys() & {word.upper() for phrase in words for word in phrase.split()}:
        whole, minutes = divmod(round(abs(hours[name]) * 60), 60)
        offset = f"{'-' if hours[name] < 0 else '+'}{whole:02}{minutes:02}"
        text = text.str.replace(rf"(?i)\b{re.escape(name)}( |$)", rf"{offset}\1", regex=True)
    return text
