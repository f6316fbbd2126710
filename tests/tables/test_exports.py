"""Files as programs export them, and as users name them."""

import gzip

import numpy as np
import pandas as pd
import pytest

from forelearn.assess.flags import find_flags
from forelearn.errors import InputError
from forelearn.tables.options import Reading
from forelearn.tables.reader import read_new_rows, read_table
from forelearn.tables.writing import write_rows


@pytest.fixture
def read(tmp_path):
    def read(text, time="t", target="y", **options):
        (tmp_path / "a.csv").write_text(text)
        return read_table(tmp_path / "a.csv", Reading(time=time, target=target, **options))

    return read


@pytest.mark.parametrize("mark", [",", ";", "\t"])
def test_a_point_that_may_part_thousands_is_asked_about(read, mark):
    text = "t,y\n1,880\n2,-990\n3,1.150\n".replace(",", mark)
    with pytest.raises(InputError, match=r"line 4: '1.150' may have .* decimal='\.' or"):
        read(text)
    assert read(text, decimal=",").target.tolist() == [880, -990, 1150]
    assert read(text, decimal=".").target.tolist() == [880, -990, 1.15]


@pytest.mark.parametrize("other", ["0.125", "2.5", "1500", "1.250"])
def test_other_cells_settle_it(read, other):
    first = "7.000" if other == "1.250" else "7"
    assert read(f"t,y\n1,{first}\n2,1.150\n3,{other}\n").target.tolist() == [7, 1.15, float(other)]


def test_a_later_file_keeps_the_mark_that_was_given(read, tmp_path):
    first = read("t,x,y\n1,880,1\n2,1.150,2\n", decimal=",")
    (tmp_path / "b.csv").write_text("t,x\n3,1.160\n")
    assert read_new_rows(tmp_path / "b.csv", first.reading)[1]["x"].tolist() == [1160]


@pytest.mark.parametrize("cell", ["<1", "> 100", "≤0.5"])
def test_a_limit_is_not_called_missing(read, cell):
    with pytest.raises(InputError, match="is a limit, not a number") as caught:
        read(f"t,y\n1,4\n2,{cell}\n3,5\n")
    assert "missing" not in str(caught.value)


@pytest.mark.parametrize(
    ("header", "time"),
    [
        ("Price,Close,Volume\nTicker,7203.T,7203.T\nDate,,\n", "Date"),
        ("Price,Close,Volume\nTicker,AAPL,AAPL\nDate,,\n", "Price"),
        ("Date,Close,Volume\n,EUR,m3\n", "date"),
    ],
)
def test_further_header_rows_are_skipped(read, header, time):
    table = read(header + "2024-01-02,5.5,10\n2024-01-03,6.5,20\n", time, "Close")
    assert table.target.tolist() == [5.5, 6.5] and table.features["Volume"].tolist() == [10, 20]
    assert table.times.show(0) == "2024-01-02 00:00:00" and "further headers" in table.notes[0]


def test_a_first_row_that_lacks_its_time_is_no_header(read):
    with pytest.raises(InputError, match=r"line 2.* missing time"):
        read("t,y\n,5\n2024-01-02,6\n2024-01-03,7\n")


def test_columns_aligned_with_spaces_are_named_as_the_cause(read):
    with pytest.raises(InputError, match="separated by spaces"):
        read("t           y\n2024-01-01  5\n2024-01-02  6\n")


def test_a_packed_file_holds_its_own_name(tmp_path):
    write_rows(pd.DataFrame({"a": [1]}), tmp_path / "x.tsv.gz")
    content = (tmp_path / "x.tsv.gz").read_bytes()
    assert content[10:16] == b"x.tsv\0" and gzip.decompress(content) == b"a\n1\n"


@pytest.mark.parametrize("name", ["x.parquet.gz", "x.xlsx.zip", "x.csv.tar", "x.JSON"])
def test_a_name_that_promises_another_format_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="cannot be written in that format"):
        write_rows(pd.DataFrame({"a": [1]}), tmp_path / name)


@pytest.mark.parametrize("total", [np.mean, np.sum])
@pytest.mark.parametrize("noise", [0, 1])
def test_a_rounded_total_of_many_columns_is_a_leak(total, noise):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(50, 10, (200, 14))).add_prefix("x")
    y = rng.normal(total(table.to_numpy()[:, :12], axis=1), noise).round()
    flags = find_flags(read_table(table.assign(t=range(200), y=y), Reading(time="t", target="y")))
    assert [each.column for each in flags if each.left_out] == list(table)[: 0 if noise else 12]
