import datetime
import io
import os
import stat
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from forelearn.errors import InputError, command_line, exit_status
from forelearn.tables import limits
from forelearn.tables.options import Reading
from forelearn.tables.reader import read_table
from forelearn.tables.writing import write_rows

ROWS = pd.DataFrame(
    {"t": pd.date_range("2024-01", periods=3, freq="MS"), "shop": list("aba"), "y": [1.234, 2, 3]}
)
READING = Reading(time="t", target="y")


def content(source, reading=READING):
    table = read_table(source, reading)
    return table.times.wall.tolist(), table.features.to_dict("list"), table.target.tolist()


EXPECTED = [1704067200, 1706745600, 1709251200], {"shop": list("aba")}, [1.234, 2, 3]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "tsv.bz2", "csv.xz", "zip", "PQ"])
def test_what_is_written_is_read_again(tmp_path, suffix):
    write_rows(ROWS, tmp_path / f"rows.{suffix}")
    assert content(tmp_path / f"rows.{suffix}") == EXPECTED
    assert (tmp_path / f"rows.{suffix}").read_bytes().startswith(b"t,") == (suffix == "csv")


def test_zstandard_and_data_frames(tmp_path):
    with pa.output_stream(tmp_path / "rows.csv.zst", compression="zstd") as file:
        file.write(ROWS.to_csv(index=False).encode())
    for source in (tmp_path / "rows.csv.zst", ROWS.set_index("t"), pl.from_pandas(ROWS)):
        assert content(source) == EXPECTED


def workbook(path, **sheets):
    """Write an OpenDocument spreadsheet, which calamine reads as it does Excel's."""

    def cell(value):
        if isinstance(value, datetime.date):
            return f'<table:table-cell office:value-type="date" office:date-value="{value:%F}"/>'
        if isinstance(value, str):
            text = f"<text:p>{value}</text:p>"
            return f'<table:table-cell office:value-type="string">{text}</table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    tables = "".join(
        f'<table:table table:name="{name}">'
        + "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
        + "</table:table>"
        for name, rows in sheets.items()
    )
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest/>")
        file.writestr("content.xml", f"<office:spreadsheet>{tables}</office:spreadsheet>")
    return path


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(tmp_path):
    rows = [["Sales"], [""], list(ROWS), *ROWS.to_numpy().tolist()]
    assert content(workbook(tmp_path / "a.ods", notes=[["hello"]], data=rows)) == EXPECTED
    both = workbook(tmp_path / "b.ods", old=rows[:-1], new=rows)
    with pytest.raises(InputError, match="'old', 'new' all have these columns"):
        content(both)
    assert content(both, Reading(time="t", target="y", sheet="new")) == EXPECTED


@pytest.mark.parametrize("suffix", ["gz", "zip", "xz", "bz2", "zst", "xlsx", "parquet"])
def test_a_file_that_is_not_what_its_name_says_is_refused(tmp_path, suffix):
    (tmp_path / f"rows.{suffix}").write_text("t,y\n1,2\n2,3\n")
    with pytest.raises(InputError, match="cannot be"):
        content(tmp_path / f"rows.{suffix}")


def test_the_size_limit_holds_for_what_is_unpacked(tmp_path, monkeypatch):
    pd.concat([ROWS] * 1000).to_csv(tmp_path / "rows.csv.gz", index=False)
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="10,000 bytes"):
        content(tmp_path / "rows.csv.gz")


def test_periods_and_a_range_as_the_index_are_read_in_a_new_process(tmp_path):
    ROWS.assign(t=ROWS["t"].dt.to_period("M")).to_parquet(tmp_path / "a.parquet")
    ROWS[["y"]].set_axis(pd.RangeIndex(5, 8, name="t")).to_parquet(tmp_path / "b.parquet")
    program = """import pathlib
from forelearn.tables.reader import Reading, read_table
for path in sorted(pathlib.Path().iterdir()):
    print(read_table(path, Reading(time="t", target="y")).times.show(0))"""
    shown = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert shown.splitlines() == ["2024-01-01 00:00:00", "5"]


def test_a_pipe_is_read_and_written(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        pool.submit(write_rows, ROWS, pipe)
        assert content(pipe) == EXPECTED
    assert pipe.is_fifo()


def test_writing_follows_a_link_keeps_permissions_and_respects_read_only(tmp_path):
    (private := tmp_path / "private.csv").touch(0o600)
    (link := tmp_path / "link.csv").symlink_to(private)
    write_rows(ROWS, link)
    assert link.is_symlink() and content(private) == EXPECTED
    assert stat.S_IMODE(private.stat().st_mode) == 0o600
    private.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        write_rows(ROWS[:1], private)
    assert content(private) == EXPECTED


def test_a_message_names_the_option_as_the_user_would_write_it():
    dates = pd.read_csv(io.StringIO("t,y\n01/02/2024,1\n01/03/2024,2"))
    with pytest.raises(InputError, match="time_format='day-first'"):
        content(dates)
    with command_line(), pytest.raises(InputError, match="--time-format day-first"):
        content(dates)


def test_an_interruption_is_a_quiet_exit(capsys):
    def interrupted():
        raise KeyboardInterrupt

    assert exit_status(interrupted) == 130
    assert capsys.readouterr().err == ""
