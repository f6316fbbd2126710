import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forelearn.errors import InputError
from forelearn.tables import limits
from forelearn.tables.options import Reading
from forelearn.tables.reader import read_new_rows, read_table
from forelearn.tables.values import CellParser, decimal_mark

CLEAN = """when,temp,shop,sales
2024-01-12 08:00:00,-1.5,NA,1200.5
2024-01-13 09:30:00,,Old Town,30.25
2024-01-13 09:30:00,2.25,NA,7.5
2024-02-20 23:00:00,0.125,None,8.5
"""
HEADER, *ROWS = CLEAN.splitlines()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, Reading(**{"time": "when", "target": "sales", **options}))

    return read


def content(table):
    rows = zip(table.times.wall, *table.features.T.to_numpy(), table.target, strict=True)
    return [tuple(None if pd.isna(cell) else cell for cell in row) for row in rows]


def test_a_clean_file_gives_its_own_values(read):
    table = read(CLEAN)
    assert set(content(table)) == {
        (1705046400, -1.5, "NA", 1200.5),
        (1705138200, None, "Old Town", 30.25),
        (1705138200, 2.25, "NA", 7.5),
        (1708470000, 0.125, "None", 8.5),
    }
    assert table.reading.task == "regression"
    assert "Rows that repeat a timestamp, all kept: 1." in table.notes


SAME = {
    "semicolons and decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200,5", "1.200,5"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "title rows": 'Sales; by shop, 2024\n"Exported,when\n\n' + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "trailing separators in the rows alone": "\n".join([HEADER, *(row + "," for row in ROWS)]),
    "row names": "\n".join([HEADER, *(f'"{i}",{row}' for i, row in enumerate(ROWS))]),
    "letter case": CLEAN.replace(HEADER, " WHEN ,temp,shop,Sales"),
    "spaces": CLEAN.replace(",", ", "),
    "reversed rows": "\n".join([HEADER, *ROWS[::-1]]),
    "n/a": CLEAN.replace(",,", ",n/a,"),
    "dollars": CLEAN.replace("1200.5", '"$1,200.50"').replace("30.25", "$30.25"),
    "euros": EUROPEAN.replace("1200,5", "1.200,50\xa0€").replace("-1,5", "-1,5 €"),
    "accountants' negatives": CLEAN.replace("-1.5", "($1.50)"),
    "a trailing minus": CLEAN.replace("-1.5", "1.5-"),
    "percentages": re.sub(r"(\d)\n", r"\1%\n", CLEAN),
    "typographic minus": CLEAN.replace("-1.5", "\u22121.5"),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_an_untidy_file_gives_the_same_as_a_clean_one(read, text):
    assert content(read(text)) == content(read(CLEAN))


def test_parquet_with_the_time_as_its_index_gives_the_same(read, tmp_path):
    expected = content(read(CLEAN))
    frame = pd.read_csv(
        tmp_path / "table.csv", parse_dates=["when"], keep_default_na=False, na_values=""
    )
    frame.set_index("when").to_parquet(tmp_path / "table.parquet")
    table = read_table(tmp_path / "table.parquet", Reading(time="when", target="sales"))
    assert content(table) == expected


def test_a_marker_matches_in_any_spelling_and_rows_without_a_target_are_counted(read):
    text = "when;x;sales\n1;-200,0;1,5\n2;3;-200\n3;?;2,5\n4;4;3,5\n"
    table = read(text, missing=["-200", "?"])
    assert content(table) == [(1, None, 1.5), (3, None, 2.5), (4, 4, 3.5)]
    assert "Rows left out because they have no 'sales': 1." in table.notes


@pytest.mark.parametrize(("decimal", "expected"), [(",", 1.234), (".", 1234)])
def test_a_comma_that_could_be_either_needs_an_option(read, decimal, expected):
    text = "when\tsales\n1\t1,234\n2\t5,678\n"
    with pytest.raises(InputError, match=r"line 2.*'1,234'.*decimal=','"):
        read(text)
    assert read(text, decimal=decimal).target.iloc[0] == expected


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN, {"target": "sale"}, "no column 'sale'. Did you mean 'sales'"),
        (CLEAN, {"drop": "tmp"}, "Did you mean 'temp'"),
        (CLEAN, {"features": "sales"}, "not a feature"),
        (CLEAN, {"threshold": 1e6}, "one side of threshold"),
        (CLEAN.replace("shop", "temp"), {}, "more than one column"),
        (CLEAN.replace("2.25", "#DIV/0!"), {}, "'temp', line 4: '#DIV/0!'.*with missing"),
        (CLEAN.replace("2.25", "inf"), {}, "'temp', line 4.*infinite"),
        ("when,sales\n1,$5\n2,(6)\n3,7%\n", {}, r"line 4: '7%' is not in \$"),
        ("when,sales\n1,5%\n2,0.06\n3,7%\n", {}, "line 3: '0.06' is not in %"),
        (CLEAN + "2024-03-01,1", {}, "Line 6 has 2 cells"),
        (CLEAN.replace("Old Town", "Old, Town"), {}, "Line 3 has 5 cells"),
        (CLEAN.replace("Old Town", '"Old Town'), {}, "Line 3.*quotes"),
        (CLEAN + "Total,,,9\n", {}, "line 6: 'Total' is not a date"),
        (CLEAN + ",1,NA,9\n", {}, "'when', line 6.*missing time"),
        (CLEAN.replace("Old", "Öld").encode("cp1252"), {}, "with encoding"),
        (HEADER, {}, "no rows"),
        ("", {}, "empty"),
    ],
)
def test_bad_input_is_refused_with_its_cause(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_a_table_over_a_limit_is_refused(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match=f"limit of 3 {limit[4:].lower()}"):
        read(CLEAN)


@pytest.mark.parametrize(
    ("values", "task", "first"),
    [
        (["yes", "no"], "classification", "yes"),
        (["TRUE", "False"], "classification", "True"),
        ([3, 1, 2], "classification", 3),
        (["01", "02"], "classification", "01"),
        (range(11), "regression", 0),
        ([0.5, 1.5, 2.5], "regression", 0.5),
    ],
)
def test_the_task_follows_from_the_target(read, values, task, first):
    table = read("when,sales\n" + "".join(f"{t},{y}\n" for t, y in enumerate(list(values) * 3)))
    assert (table.reading.task, table.target.iloc[0]) == (task, first)


def test_a_median_threshold_comes_from_the_known_rows_alone(read):
    table = read("when,sales\n1,1\n2,2\n3,3\n4,50\n5,60\n", threshold="median")
    assert table.labels(n_train=3).tolist() == [0, 0, 1, 1, 1]


def test_new_rows_are_read_as_the_first_file_settled(read, tmp_path):
    table = read("when;x;code;sales\n13/01/2024;0,5;a;1,5\n14/01/2024;2;b;2,5\n15/01/2024;2;7;3\n")
    (tmp_path / "new.csv").write_text("CODE;when;x\n7;01/02/2024;1,234\n")
    _, features, times = read_new_rows(tmp_path / "new.csv", table.reading)
    assert (times.show(0), *features.iloc[0]) == ("2024-02-01 00:00:00", 1.234, "7")


@given(
    st.lists(st.floats(-1e30, 1e30), min_size=3, max_size=8),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("|", ".")]),
)
def test_numbers_survive_writing_and_reading_exactly(tmp_path_factory, numbers, dialect):
    path = tmp_path_factory.mktemp("numbers") / "table.csv"
    steps = np.arange(len(numbers))
    frame = pd.DataFrame({"t": steps, "x": numbers, "y": steps + 0.5})
    frame.to_csv(path, sep=dialect[0], decimal=dialect[1], index=False)
    assert read_table(path, Reading(time="t", target="y")).features["x"].tolist() == numbers


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(st.sampled_from(["", "7", "-0", "1.234", "12.5", "007", "2.5e-3", "1e5"]), min_size=1),
    st.sampled_from(".,"),
    st.sampled_from([".", ",", None]),
)
def test_plain_numbers_are_read_as_they_are_with_spaces_around_them(cells, written, decimal):
    plain = pd.Series(cells, dtype="string[pyarrow]").str.replace(".", written)

    def outcome(column):
        try:
            return decimal_mark([column]), CellParser((), decimal).read(column).fillna(-1).tolist()
        except InputError:
            return None

    assert outcome(plain) == outcome(plain + " ")
