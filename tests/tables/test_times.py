import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forelearn.errors import InputError
from forelearn.tables.options import Reading
from forelearn.tables.reader import read_table
from forelearn.tables.times import duration, read_times, show_duration


def times(*columns, form=None, zone=None):
    return read_times(pd.DataFrame({f"c{i}": c for i, c in enumerate(columns)}), form, zone)


def shown(read):
    return [read.show(row) for row in range(len(read.wall))]


EXPECTED = ["2004-03-10 18:00:00", "2004-03-14 00:00:00"]


@pytest.mark.parametrize(
    ("columns", "form"),
    [
        ([["2004-03-10T18:00:00.000", "2004-03-14"]], None),
        ([["10/03/2004", "14/03/2004"], ["18.00.00", "00.00.00"]], None),
        ([["3/10/04", "3/14/04"], [18, 0]], None),
        ([["3/10/04", "3/13/04"], [18.0, 24.0]], None),
        ([["3/10/2004 6:00 PM", "3/14/2004 12:00 am"]], None),
        ([["10 Mar 2004 18:00", "14 MAR 2004 0:00"]], None),
        ([["March 10, 2004, 18:00", "March 14, 2004"]], None),
        ([[2004, 2004], [3, 3], [10, 14], [18, 0], [0, 0]], None),
        ([[20040310, 20040314], ["18:00", "00:00"]], None),
        ([pd.to_datetime(["2004-03-10", "2004-03-14"]), [dt.time(18), dt.time(0)]], None),
        ([[dt.datetime(2004, 3, 10, 18), dt.datetime(2004, 3, 14)]], None),
        ([["10.03.2004 18:00", "14.03.2004 00:00"]], "%d.%m.%Y"),
        ([["10.03.2004", "14.03.2004"], ["18h", "0h"]], "%d.%m.%Y %Hh"),
        ([["Wed, 10 Mar 2004 18:00:00 +0100", "Sun, 14 Mar 2004 00:00:00 +0100"]], None),
        ([["Wednesday, March 10, 2004 at 6:00 p.m.", "Sunday, March 14, 2004"]], None),
        ([["10th March 2004 18:00", "14th of March, 2004"]], None),
        ([["Wed Mar 10 18:00:00 CET 2004", "Sun Mar 14 00:00:00 CET 2004"]], None),
        ([["10MAR2004:18:00:00", "14MAR2004:00:00:00"]], None),
        ([["20040310T1800", "20040314T000000"]], None),
        ([["10. 3. 2004 18:00", "14. 3. 2004 0:00"]], None),
        ([["2004-03-10 18:00 EST", "2004-03-14 00:00 EST"]], None),
        ([["2004-03-10 18:00 CET", "2004-03-14 00:00 CEST"]], "%Y-%m-%d %H:%M %Z"),
        ([["2004-03-10 18:00 Europe/Rome", "2004-03-14 00:00 UTC"]], "%Y-%m-%d %H:%M %Z"),
        ([["10-03-2004 18:00 -0500", "14-03-2004 00:00 -05:00"]], "%d-%m-%Y %H:%M %z"),
        ([[1078941600, 1079222400]], "unix"),
        ([[38056.75, 38060]], "spreadsheet"),
    ],
)
def test_spellings_of_the_same_times(columns, form):
    assert shown(times(*columns, form=form)) == EXPECTED


@pytest.mark.parametrize("cells", [(2004031018, 2004031400), (1078941600000, 1079222400000)])
def test_a_file_may_write_dates_as_numbers(tmp_path, cells):
    (tmp_path / "t.csv").write_text("t,y\n{},1.5\n{},2.5\n".format(*cells))
    table = read_table(tmp_path / "t.csv", Reading(time="t", target="y"))
    assert shown(table.times) == EXPECTED
    assert "time_format=" in table.notes[0]


def in_file(cells, **options):
    frame = pd.DataFrame({"t": list(map(str, cells)), "y": np.arange(len(cells)) + 0.5})
    return read_table(frame, Reading(time="t", target="y", **options))


MONTHS = ["%Y%m", "%b-%y", "%m/%Y", "%YM%m", "%Y %b", "%B %Y", "%m.%Y", "%b '%y", "%Y-%B"]
QUARTERS = ["%YQ%q", "%Y-Q%q", "Q%q %Y", "%Y Q%q", "%qQ%y", "Q%q-%y"]


@pytest.mark.parametrize("year", [1949, 2011])
@pytest.mark.parametrize("spelling", MONTHS + QUARTERS)
def test_a_month_or_a_quarter_is_its_first_day(spelling, year):
    periods = pd.period_range(str(year), periods=30, freq="M" if spelling in MONTHS else "Q")
    assert shown(in_file(periods.strftime(spelling)).times) == list(map(str, periods.start_time))


@pytest.mark.parametrize("spelling", ["%G-W%V", "%GW%V", "%G-W%V-%u", "W%V %G", "%G%V"])
def test_a_week_is_its_monday(spelling):
    mondays = pd.date_range("2020-01-06", periods=60, freq="7D")
    assert shown(in_file(mondays.strftime(spelling)).times) == list(map(str, mondays))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (range(45292, 45392), "'45292' may be a date.*'spreadsheet' or time_format='number'"),
        (range(900_000_000, 900_000_100), "'unix' or time_format='number'"),
        (pd.date_range("2024", periods=90).strftime("%y%m%d"), "%y%m%d"),
        (pd.date_range("2024", periods=365).strftime("%b-%d"), "a day without its year"),
        (pd.date_range("2024", periods=40, freq="7D").strftime("%b %d"), "a day without its year"),
    ],
)
def test_what_may_be_two_kinds_of_time_is_refused(cells, message):
    with pytest.raises(InputError, match=message):
        in_file(cells)


@pytest.mark.parametrize("start", [0, 1990, 200_001, 240_101])
def test_a_counter_stays_a_number(start):
    assert in_file(range(start, start + 500)).times.wall[0] == start


def test_an_abbreviation_means_what_it_means_in_the_given_zone():
    chicago, shanghai = (times(["2024-01-01 12:00 CST"], zone=z) for z in (None, "Asia/Shanghai"))
    assert (chicago.offset[0], shanghai.offset[0]) == (-6 * 3600, 8 * 3600)
    assert shown(chicago) == shown(shanghai) == ["2024-01-01 12:00:00"]


@pytest.mark.parametrize("stray", ["1970-01-01", "2042-02-10"])
def test_a_date_far_from_all_others_is_named_and_left_out(stray):
    days = list(pd.date_range("2024", periods=100).strftime("%F"))
    table = in_file([*days[:40], stray, *days[41:]])
    assert len(table) == 99 and f"row 40 ({stray}" in table.notes[0]
    assert len(in_file(days[:20] + days[80:])) == 40


def test_a_day_and_month_that_no_row_settles_are_refused():
    dates = ["01/02/2024", "01/03/2024"]
    with pytest.raises(InputError, match="time_format='day-first' or time_format='month-first'"):
        times(dates)
    assert times(dates, form="day-first").show(0) == "2024-02-01 00:00:00"
    assert times(dates, form="month-first").show(0) == "2024-01-02 00:00:00"


def test_two_digit_years_in_front_are_not_taken_for_days():
    with pytest.raises(InputError, match="year-first"):
        times(["21-03-14", "21-03-15", "21-03-16"])
    assert times(["14-03-21", "15-03-21", "16-03-21"]).show(0) == "2021-03-14 00:00:00"


@pytest.mark.parametrize("form", [None, "%Y-%m-%dT%H:%M%z"])
def test_offsets_keep_both_the_wall_clock_and_the_instant(form):
    read = times(["2024-03-10T01:00-05:00", "2024-03-10T03:00-0400"], form=form)
    assert (np.diff(read.wall), np.diff(read.elapsed)) == (7200, 3600)
    assert read.elapsed[0] == dt.datetime(2024, 3, 10, 6, tzinfo=dt.UTC).timestamp()


def test_a_zone_converts_instants_and_places_local_times():
    converted = times(["2024-03-10T06:00Z", "2024-03-10T07:00Z"], zone="America/New_York")
    placed = times(["2024-03-10 01:00", "2024-03-10 03:00"], zone="America/New_York")
    assert shown(converted) == shown(placed) == ["2024-03-10 01:00:00", "2024-03-10 03:00:00"]
    assert converted.elapsed.tolist() == placed.elapsed.tolist()


def test_local_times_that_daylight_saving_skips_or_repeats_are_kept():
    written = ["2024-03-10 02:30:00", "2024-11-03 01:30:00"]
    assert shown(times(written, zone="America/New_York")) == written


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        (["13/01/2024", "01/14/2024", "15/01/2024"], {}, "row 1: '01/14/2024'"),
        (["2024-02-30", "2024-02-28"], {}, "row 0: '2024-02-30'"),
        (["2024-01-01 25:00"], {}, "time of day"),
        (["2024-01-01 10:00Z", "2024-01-01 11:00"], {}, "row 1.*no UTC offset"),
        (["2024-01-01"], {"form": "%d/%m/%Y"}, "does not fit"),
        (["2024-01-01"], {"form": "%Q"}, "not a valid pattern"),
        (["2024-01-01"], {"form": "iso"}, "must be a pattern"),
        (["2024-01-01"], {"zone": "Europe/Roma"}, "not a time zone"),
        (["2024-01-01", "9999-12-31"], {}, "row 1.*placeholder"),
        ([1.7e12], {"form": "unix"}, "years 1000 to 2999"),
        ([1.0, np.inf], {}, "'c0', row 1.*infinite"),
        (pd.to_datetime(["2024-01-01", None]), {}, "'c0', row 1.*missing"),
    ],
)
def test_bad_times_are_refused(column, options, message):
    with pytest.raises(InputError, match=message):
        times(column, **options)


@given(
    st.lists(
        st.datetimes(dt.datetime(1700, 1, 1), dt.datetime(2200, 1, 1)), min_size=1, max_size=5
    ),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f", "%d/%m/%Y %H.%M.%S,%f", "%b %d, %Y %I:%M:%S.%f %p"]),
)
def test_any_datetime_survives_writing_and_reading(stamps, pattern):
    stamps = [*stamps, dt.datetime(2000, 1, 31)]
    expected = [stamp.replace(tzinfo=dt.UTC).timestamp() for stamp in stamps]
    read = times([stamp.strftime(pattern) for stamp in stamps])
    np.testing.assert_allclose(read.wall, expected, rtol=0, atol=1e-5)


def test_lengths_of_time():
    given = ["90min", "1.5 hours", dt.timedelta(minutes=90), "5400s"]
    assert [duration(length, True, "gap") for length in given] == [5400] * 4
    assert [show_duration(h * 3600, True) for h in (12.4206, 24, 168)] == [
        "12.42 h",
        "24 h",
        "7 days",
    ]
    for length, dated in [("5", True), ("5m", True), ("-1d", True), ("1d", False), (-1, False)]:
        with pytest.raises(InputError, match="gap must be"):
            duration(length, dated, "gap")


def test_iso_timestamps_are_read_as_other_spellings_are():
    iso = pd.DataFrame({"t": ["1969-12-31 23:59:59", "2024-02-29T06:00:01", "2999-01-01"]})
    fast, general = read_times(iso), read_times(iso.replace("-", "/", regex=True))
    assert fast.wall.tolist() == general.wall.tolist()
    assert (fast.offset, fast.zone, fast.form) == (general.offset, general.zone, general.form)
    with pytest.raises(InputError, match="row 1: '2023-02-29T06:00:01' is not a date"):
        read_times(iso.replace("2024", "2023", regex=True))
