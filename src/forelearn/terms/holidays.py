"""Holidays, named events and weekends, as plain data that is saved with the model."""

import re
import warnings
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import MAXYEAR, date
from functools import cache
from typing import Any

import numpy as np
from pydantic import InstanceOf

from forelearn.embeddings.calendar import DAY, FIRST_WEEKDAY
from forelearn.errors import InputError, option
from forelearn.rows import Array

YEARS_AHEAD = 50
_REMARKS = re.compile(r"^(Monday following|Alternative holiday for) | ?[(\uff08;].*")
"""What the holidays package adds to the name of a holiday that is moved, or shares its day."""


def _no_days() -> Array:
    return np.zeros(0, dtype=int)


@dataclass
class Holidays:
    days: Array = field(default_factory=_no_days)
    """Sorted days since 1970. A day on which two named events fall is listed for each."""
    kinds: Array = field(default_factory=_no_days)
    """From 0, one for each name."""
    weekend_days: tuple[int, ...] = (5, 6)
    """Monday is 0."""
    exceptions: Array = field(default_factory=_no_days)
    """Days on which `weekend_days` is wrong: working weekends, and an earlier rule's days."""
    place: str = ""
    last_year: int | None = None
    """The last year whose holidays are known; None if the user listed the dates."""

    @classmethod
    def of(cls, spec: HolidaySpec, t: Array) -> Holidays:
        """Return the holidays of the sorted times `t`, and of the years that follow them."""
        if spec is None:
            return cls()
        if isinstance(spec, Holidays):
            return spec._within(years_needed(t))
        if isinstance(spec, str):
            return _of_place(spec, years_needed(t))
        if isinstance(spec, dict):
            return cls(*_numbered((day, name) for name, days in spec.items() for day in days))
        return cls(*_numbered((day, "") for day in spec))

    @classmethod
    def of_package(cls, calendar: Any, years: range | None = None) -> Holidays:
        """Expand a copy of an object of the holidays package, by default over all its years."""
        calendar = deepcopy(calendar)
        calendar.expand = True
        # A sum of calendars has no weekend or last year of its own.
        parts = getattr(calendar, "holidays", [calendar])
        years = years or range(
            min(part.start_year for part in parts), max(part.end_year for part in parts) + 1
        )
        last_year = min(years[-1], *(part.end_year for part in parts))
        for year in years:
            calendar.get(date(year, 1, 1))
        first, last = _bounds(years)
        days = np.arange(first, last + 1)
        off = np.array([parts[0].is_weekend(day) for day in days.astype("datetime64[D]").tolist()])
        usual = tuple(sorted(_weekday(days[-7:][off[-7:]]).tolist()))
        off &= ~np.isin(days, _days(getattr(parts[0], "weekend_workdays", ())))
        codes = (getattr(parts[0], name, None) for name in ("country", "market", "subdiv"))
        return cls(
            *_numbered((day, _REMARKS.sub("", name)) for day, name in calendar.items()),
            weekend_days=usual,
            exceptions=days[off != np.isin(_weekday(days), usual)],
            place="-".join(str(code) for code in codes if code) or "the given calendar",
            last_year=last_year,
        )

    def weekend(self, days: Array) -> Array:
        """Say which days since 1970 are the place's weekend, and are not worked."""
        return np.isin(_weekday(days), self.weekend_days) ^ np.isin(days, self.exceptions)

    def warn_beyond(self, days: Array) -> None:
        """Warn of days whose holidays are not known. Ordinary days are still forecast well."""
        if self.last_year is not None and len(days) and _year(np.max(days)) > self.last_year:
            warnings.warn(
                f"The holidays of {self.place} are known only up to {self.last_year}, so later "
                f"days, here up to {_year(np.max(days))}, count as ordinary days. To include "
                f"later holidays, list their dates in {option('holidays')}.",
                stacklevel=2,
            )

    def _within(self, years: range) -> Holidays:
        first, last = _bounds(years)
        kept = (self.days >= first) & (self.days <= last)
        return replace(
            self,
            days=self.days[kept],
            kinds=np.unique(self.kinds[kept], return_inverse=True)[1],
            last_year=self.last_year and min(self.last_year, years[-1]),
        )


type HolidaySpec = (
    str | tuple[date, ...] | dict[str, tuple[date, ...]] | InstanceOf[Holidays] | None
)
"""A place, dates of one kind, each event's dates, or a calendar that is expanded already."""


def is_package_calendar(value: Any) -> bool:
    """Say whether it is an object of the holidays package, without importing that."""
    return isinstance(value, dict) and hasattr(value, "weekend")


def years_needed(t: Array) -> range:
    """Return the years of the sorted times `t`, and those for which holidays are stored."""
    return range(_year(t[0] // DAY), min(_year(t[-1] // DAY) + YEARS_AHEAD, MAXYEAR) + 1)


@cache
def _of_place(place: str, years: range) -> Holidays:
    from holidays import country_holidays

    code, _, region = place.strip().partition("-")
    try:
        country = country_holidays(code.upper())
    except NotImplementedError:
        raise InputError(
            f"{option('holidays')} must be a country's code, such as US, or a region's, such as "
            f"ES-MD, that the holidays package knows; it is {place!r}."
        ) from None
    names = (*country.subdivisions_aliases, *country.subdivisions)
    regions = {"": None} | {name.casefold(): name for name in names}
    if region.casefold() not in regions:
        raise InputError(
            f"{option('holidays')} is {place!r}, but the holidays package knows no region "
            f"{region!r} of {code.upper()}; it knows {', '.join(country.subdivisions) or 'none'}."
        )
    calendar = country_holidays(code.upper(), regions[region.casefold()], language="en_US")
    return Holidays.of_package(calendar, years)


def _numbered(named: Iterable[tuple[date, str]]) -> tuple[Array, Array]:
    """Return sorted days since 1970, and a number for each one's name."""
    pairs = sorted(set(named))
    kinds = np.unique([name for _, name in pairs], return_inverse=True)[1]
    return _days(day for day, _ in pairs), kinds


def _days(dates: Iterable[date]) -> Array:
    return np.array(list(dates), dtype="datetime64[D]").astype(int)


def _bounds(years: range) -> Array:
    return _days([date(years[0], 1, 1), date(years[-1], 12, 31)])


def _weekday(days: Array) -> Array:
    return (np.asarray(days) + FIRST_WEEKDAY) % 7


def _year(day: float) -> int:
    return int(np.datetime64(int(day), "D").astype("datetime64[Y]").astype(int)) + 1970
