import warnings
from datetime import date

import holidays
import numpy as np
import pandas as pd
import pytest

from forelearn.errors import InputError
from forelearn.terms.holidays import Holidays

PAST = np.array([pd.Timestamp(day).timestamp() for day in ("2019-03-01", "2024-06-01")])


def days(*dates):
    return np.array(dates, dtype="datetime64[D]").astype(int)


def kinds(table, *dates):
    return [table.kinds[table.days == day].item() for day in days(*dates)]


def test_without_a_place_the_weekend_is_saturday_and_sunday_and_the_time_is_not_read():
    table = Holidays.of(None, np.array([1e300]))
    assert not len(table.days)
    week = days("2024-01-01") + np.arange(7)
    assert table.weekend(week).tolist() == [False] * 5 + [True] * 2


@pytest.mark.parametrize(
    ("place", "day", "weekend"),
    [
        ("IL", "2024-03-01", True),  # A Friday.
        ("IL", "2024-03-03", False),
        ("AE", "2021-12-24", True),  # The last Fridays off.
        ("AE", "2022-01-07", False),
        ("AE", "2022-01-09", True),
        ("CN", "2024-02-04", False),  # A Sunday that was worked.
        ("CN", "2024-02-03", True),
    ],
)
def test_each_place_has_its_own_weekend(place, day, weekend):
    assert Holidays.of(place, PAST).weekend(days(day)).item() == weekend


@pytest.mark.parametrize("place", ["ES-MD", "es-md", "ES-madrid"])
def test_a_region_is_found_in_any_letter_case_and_by_its_alias(place):
    assert days("2023-05-02") in Holidays.of(place, PAST).days
    assert days("2023-05-02") not in Holidays.of("ES", PAST).days


@pytest.mark.parametrize(("place", "named"), [("XX", "'XX'"), ("ES-Narnia", "'Narnia'.*MD")])
def test_an_unknown_place_is_named(place, named):
    with pytest.raises(InputError, match=named):
        Holidays.of(place, PAST)


def test_a_moved_holiday_keeps_its_kind():
    fourth, observed, christmas = kinds(
        Holidays.of("US", PAST), "2019-07-04", "2020-07-03", "2019-12-25"
    )
    assert fourth == observed != christmas
    assert len(set(kinds(Holidays.of("ES-MD", PAST), "2020-12-25", "2022-12-26"))) == 1


def test_named_events_have_a_kind_each_even_on_one_day():
    first, second = date(2024, 1, 5), date(2024, 3, 1)
    table = Holidays.of({"sale": (second, first), "match": (second,)}, PAST)
    assert table.days.tolist() == days(first, second, second).tolist()
    assert table.kinds.tolist() == [1, 0, 1]


def test_a_packages_calendar_is_expanded_with_its_weekend_and_additions_and_left_as_it_was():
    given = holidays.country_holidays("IL", years=2020)
    given["2020-02-03"] = "Stocktaking"
    table = Holidays.of(Holidays.of_package(given), PAST)
    expected = {*holidays.country_holidays("IL", years=range(2019, 2075)), date(2020, 2, 3)}
    assert table.days.tolist() == days(*sorted(expected)).tolist()
    assert table.weekend_days == (4, 5) and given.years == {2020}


def test_days_whose_holidays_are_not_known_get_a_warning():
    table = Holidays.of("US", PAST)
    with warnings.catch_warnings(action="error"):
        table.warn_beyond(days("2074-12-31"))
        Holidays.of((date(2020, 1, 1),), PAST).warn_beyond(days("2200-01-01"))
    with pytest.warns(UserWarning, match="US.* 2074.* 2075"):
        table.warn_beyond(days("2075-01-01"))
    last = holidays.country_holidays("LK").end_year
    with pytest.warns(UserWarning, match=f"LK.* {last}"):
        Holidays.of("LK", PAST).warn_beyond(days(f"{last + 1}-01-01"))
