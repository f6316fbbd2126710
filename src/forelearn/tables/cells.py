"""Parsing a file or a DataFrame into raw cells, under the table's own column names."""

import csv
import datetime
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from forelearn.errors import InputError, option
from forelearn.tables.columns import listed, name_key
from forelearn.tables.limits import MAX_COLUMNS, refuse_oversize
from forelearn.tables.sources import read_bytes
from forelearn.tables.values import AMOUNT

PARQUET = {".parquet", ".pq"}
WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
DELIMITERS = ",;\t|"
HEADER_SEARCH_LINES, MAX_EXTRA_HEADERS = 100, 4
ROWS_PER_BATCH = 250
"""Small, because the garbage collector would traverse longer lists of rows repeatedly."""


@dataclass
class Cells:
    frame: pd.DataFrame
    """Text from a delimited file, indexed by line; otherwise typed columns, indexed by row."""
    delimiter: str | None = None
    unnamed: list[str] = field(default_factory=list)
    """The names that were generated for columns without a heading."""
    notes: list[str] = field(default_factory=list)


def read_cells(source: Any, expected: Sequence[str], encoding: str, sheet: str | None) -> Cells:
    """Read a file's path or a DataFrame. The `expected` names tell the header from a title."""
    cells = (
        _read_file(source, expected, encoding, sheet)
        if isinstance(source, Path)
        else _from_frame(source)
    )
    if not len(cells.frame):
        raise InputError(
            f"{source if isinstance(source, Path) else 'The table'} has no rows of data."
        )
    return cells


def _read_file(path: Path, expected: Sequence[str], encoding: str, sheet: str | None) -> Cells:
    content, suffix = read_bytes(path)
    try:
        if suffix in PARQUET:
            return _read_parquet(content)
        if suffix in WORKBOOKS:
            return _skip_extra_headers(_read_workbook(content, expected, sheet), expected[0])
        return _skip_extra_headers(_read_delimited(content, expected, encoding), expected[0])
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{path} cannot be read as {encoding.removesuffix('-sig')} ({error}). "
            f"Name its encoding with {option('encoding')}, such as cp1252 or utf-16."
        ) from error
    except (pa.ArrowException, csv.Error, CalamineError, OSError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error


def _skip_extra_headers(cells: Cells, time: str) -> Cells:
    """Skip rows of tickers or units under the names. The last may name the first column."""
    frame, names = cells.frame, list(map(name_key, cells.frame))
    head = frame.iloc[: MAX_EXTRA_HEADERS + 1].astype("string[pyarrow]").fillna("").to_numpy()
    time_column = names.index(name_key(time)) if name_key(time) in names else 0
    is_header = [
        not re.search("[0-9]", row[time_column])
        and not any(re.fullmatch(AMOUNT, cell) for cell in row)
        for row in head
    ]
    if all(is_header) or not (count := is_header.index(False)):
        return cells
    if name_key(time) not in names and name_key(head[count - 1][0]) == name_key(time):
        cells.unnamed = [name for name in cells.unnamed if name != frame.columns[0]]
        frame = frame.set_axis([head[count - 1][0].strip(), *frame.columns[1:]], axis="columns")
    cells.frame = frame.iloc[count:]
    cells.notes.append(f"Rows under the names that were skipped as further headers: {count}.")
    return cells


def _from_frame(frame: Any) -> Cells:
    """Take a DataFrame of pandas or polars. An index that has a name is a column like any other."""
    if not isinstance(frame, pd.DataFrame):
        if not hasattr(frame, "to_pandas"):
            raise InputError(
                f"The table must be a DataFrame or a path, not {type(frame).__name__}."
            )
        frame = frame.to_pandas()
    refuse_oversize(*frame.shape)
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex) and frame.index.name is None:
        frame = frame.reset_index(allow_duplicates=True)
        return Cells(frame.rename(columns=str), unnamed=[str(frame.columns[0])])
    frame = frame.reset_index(named) if named else frame
    return Cells(frame.reset_index(drop=True).rename(columns=str))


def _read_parquet(content: bytes) -> Cells:
    shape = pq.read_metadata(io.BytesIO(content))
    refuse_oversize(shape.num_rows, shape.num_columns)
    cells = _from_frame(pd.read_parquet(io.BytesIO(content)))
    cells.frame.index += 1
    return cells


def _read_workbook(content: bytes, expected: Sequence[str], sheet: str | None) -> Cells:
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    if sheet is not None and sheet not in book.sheet_names:
        raise InputError(f"There is no sheet {sheet!r}. The sheets are {listed(book.sheet_names)}.")
    headers = {}
    load_sheet = partial(book.get_sheet_by_name, load_merged_cells=False)
    for name in book.sheet_names if sheet is None else [sheet]:
        head = load_sheet(name).to_python(skip_empty_area=False, nrows=HEADER_SEARCH_LINES)
        scores = [_header_score(row, expected) for row in head] or [(0, 0)]
        headers[name] = max(scores)[0], scores.index(max(scores))
    best_count = max(count for count, _ in headers.values())
    name, *others = (name for name, (count, _) in headers.items() if count == best_count)
    if others and best_count:
        raise InputError(
            f"The sheets {listed([name, *others])} all have these columns. "
            f"Choose one with {option('sheet')}."
        )
    chosen, skipped = load_sheet(name), headers[name][1]
    refuse_oversize(chosen.height, chosen.width)
    header, *rows = chosen.to_python(skip_empty_area=False)[skipped:] or [[]]
    frame = pd.DataFrame(
        rows, range(skipped + 2, skipped + 2 + len(rows)), range(len(header)), object
    )
    frame = frame.mask(frame == "").dropna(how="all").apply(_infer_type)
    cells = _with_column_names(frame, [_cell_text(cell).strip() for cell in header], None, skipped)
    if len(book.sheet_names) > 1:
        cells.notes.append(f"Read the sheet {name!r}.")
    return cells


def _infer_type(column: pd.Series) -> pd.Series:
    """Keep a sheet's column of numbers as numbers. Any other becomes text, as in a CSV file."""
    if all(type(cell) in (int, float) for cell in column):
        return column.astype(float)
    return column.map(_cell_text, na_action="ignore").astype("string[pyarrow]").fillna("")


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, datetime.datetime):  # Stored as a fraction of a day, so inexact.
        return str(pd.Timestamp(cell).round("10ms"))
    return str(cell)


def _read_delimited(content: bytes, expected: Sequence[str], encoding: str) -> Cells:
    file = io.TextIOWrapper(io.BytesIO(content), encoding=encoding, newline="")
    head = [line[: csv.field_size_limit()] for line in islice(file, HEADER_SEARCH_LINES)]
    delimiter, skipped = _find_header(head, expected)
    found = _header_score(next(_csv_reader(head[skipped:], delimiter), []), expected)[0]
    spaced = (re.split(gap, line.strip()) for line in head for gap in (" +", "  +"))
    if not found and any(_header_score(row, expected)[0] == len(expected) > 1 for row in spaced):
        raise InputError(
            "The columns seem to be separated by spaces, which dates and names may hold too. "
            "Save the table with commas, semicolons or tabs between them."
        )
    file.seek(0)
    rows = _numbered_rows(islice(file, skipped, None), delimiter, skipped)
    _, names = next(rows, (0, []))
    if not names:
        raise InputError("The file is empty.")
    names = [name.strip() for name in names]
    # Counting is far quicker than parsing, so a file that is too long is refused at once.
    refuse_oversize(content.count(b"\n") - skipped - 1, len(names))
    sample = list(filter(_has_content, _csv_reader(head[skipped + 1 :], delimiter)))
    if {len(row) for row in sample} == {len(names) + 1} and any(r[-1].strip() for r in sample):
        names.insert(0, "")  # R writes row names without a heading.
    return _with_column_names(_rows_to_frame(rows, names), names, delimiter, skipped)


def _with_column_names(
    frame: pd.DataFrame, names: list[str], delimiter: str | None, skipped: int
) -> Cells:
    def blank(column: pd.Series) -> bool:
        return bool((column.dropna().astype("string[pyarrow]").str.strip() == "").all())

    frame = frame.drop(columns=[i for i, name in enumerate(names) if not name and blank(frame[i])])
    unnamed = {i: f"column {i + 1}" for i in frame if not names[i]}
    frame.columns = [unnamed.get(i, names[i]) for i in frame]
    notes = [f"The header is on line {skipped + 1}; the lines above it were skipped."]
    return Cells(frame, delimiter, list(unnamed.values()), notes if skipped else [])


def _header_score(row: Sequence[object], expected: Sequence[str]) -> tuple[int, int]:
    """Return how many of the expected names a row holds, and how many words."""
    names = set(map(name_key, row[: MAX_COLUMNS + 1]))
    return len(names & set(map(name_key, expected))), sum(name[:1].isalpha() for name in names)


def _find_header(lines: list[str], expected: Sequence[str]) -> tuple[str, int]:
    """Return the delimiter and line that give the most expected names, then the most words."""

    def score(choice: tuple[str, int]) -> tuple[int, int]:
        delimiter, line = choice
        return _header_score(next(_csv_reader([lines[line]], delimiter), []), expected)

    choices = [(delimiter, line) for line in range(len(lines)) for delimiter in DELIMITERS]
    return max(choices, key=score, default=(",", 0))


def _csv_reader(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _has_content(row: list[str]) -> bool:
    return bool("".join(row).strip())


def _numbered_rows(
    lines: Iterator[str], delimiter: str, skipped: int
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that is not blank, with the line on which it starts."""
    reader = _csv_reader(lines, delimiter, strict=True)
    line = skipped + 1
    try:
        for row in reader:
            if _has_content(row):
                yield line, row
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Line {line} cannot be read ({error}). Check its quotes.") from error


def _rows_to_frame(rows: Iterator[tuple[int, list[str]]], names: list[str]) -> pd.DataFrame:
    width = len(names)
    needed = max(i for i, name in enumerate(names) if name) + 1
    schema = pa.schema([(str(i), pa.large_string()) for i in range(width)])
    lines: list[int] = []
    batches = []
    while batch := list(islice(rows, ROWS_PER_BATCH)):
        for line, row in batch:
            if len(row) != width:
                if len(row) < needed or _has_content(row[width:]):
                    raise InputError(
                        f"Line {line} has {len(row)} cells, but the header has {needed}: "
                        f"{str(row)[:80]}"
                    )
                row[:] = (row + [""] * width)[:width]
            lines.append(line)
        refuse_oversize(len(lines), width)
        batches.append(
            pa.record_batch(list(zip(*(row for _, row in batch), strict=True)), schema=schema)
        )
    table = pa.Table.from_batches(batches, schema).combine_chunks()
    frame = table.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"))
    frame.index, frame.columns = pd.Index(lines, name="line"), range(width)
    return frame
