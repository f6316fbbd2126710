"""A file's cells as they are written, under the file's own column names."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from forelearn.errors import InputError
from forelearn.tables.columns import folded

MOST_BYTES = 1_000_000_000
MOST_ROWS = 5_000_000
MOST_COLUMNS = 1_000
MOST_CELLS = 100_000_000

DELIMITERS = ",;\t|"
LINES_SEARCHED = 100
CELLS_PER_BATCH = 200_000


@dataclass
class Cells:
    frame: pd.DataFrame
    """Text from a delimited file, indexed by line; typed columns from Parquet, indexed by row."""
    delimiter: str | None = None
    unnamed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_cells(path: Path, expected: Sequence[str], encoding: str) -> Cells:
    """Read CSV, TSV or Parquet. The `expected` column names tell the header from a title."""
    _refuse_above(path.stat().st_size, MOST_BYTES, "bytes")
    suffix = path.suffix.lower()
    if suffix in {".xls", ".xlsx", ".ods", ".zip", ".gz"}:
        raise InputError(f"{path} is not CSV, TSV or Parquet. Unpack it, or save it as one.")
    try:
        if suffix in {".parquet", ".pq"}:
            cells = _read_parquet(path)
        else:
            cells = _read_delimited(path, expected, encoding)
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{path} cannot be read as {encoding} ({error}). "
            "Name its encoding with --encoding, such as cp1252 or utf-16."
        ) from error
    except (pa.ArrowException, csv.Error) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    if not len(cells.frame):
        raise InputError(f"{path} has no rows of data.")
    return cells


def refuse_oversize(rows: int, columns: int) -> None:
    _refuse_above(rows, MOST_ROWS, "rows")
    _refuse_above(columns, MOST_COLUMNS, "columns")
    _refuse_above(rows * columns, MOST_CELLS, "cells")


def _refuse_above(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise InputError(f"The table is over the limit of {limit:,} {things}. Use a part of it.")


def _read_parquet(path: Path) -> Cells:
    with pq.ParquetFile(path) as file:
        refuse_oversize(file.metadata.num_rows, file.metadata.num_columns)
        # Without pandas' metadata, an index that holds the time is a column like any other.
        frame = file.read().to_pandas(ignore_metadata=True)
    frame.index += 1
    return Cells(frame, unnamed=[name for name in frame if name.startswith("__index_level_")])


def _read_delimited(path: Path, expected: Sequence[str], encoding: str) -> Cells:
    with path.open(encoding=encoding, newline="") as file:
        head = [line[: csv.field_size_limit()] for line in islice(file, LINES_SEARCHED)]
        delimiter, skipped = _find_header(head, expected)
        file.seek(0)
        rows = _rows(islice(file, skipped, None), delimiter, skipped)
        _, names = next(rows, (0, []))
        if not names:
            raise InputError(f"{path} is empty.")
        names = [name.strip() for name in names]
        refuse_oversize(_count_lines(path) - skipped - 1, len(names))
        sample = list(filter(_filled, _split(head[skipped + 1 :], delimiter)))
        if {len(row) for row in sample} == {len(names) + 1} and any(r[-1].strip() for r in sample):
            names.insert(0, "")  # R writes row names without a heading.
        frame = _collect(rows, names)
    empty = [i for i, name in enumerate(names) if not name and (frame[i].str.strip() == "").all()]
    frame = frame.drop(columns=empty)
    unnamed = {i: f"column {i + 1}" for i in frame if not names[i]}
    frame.columns = [unnamed.get(i, names[i]) for i in frame]
    notes = [f"The header is on line {skipped + 1}; the lines above it were skipped."]
    return Cells(frame, delimiter, list(unnamed.values()), notes if skipped else [])


def _count_lines(path: Path) -> int:
    """Counting is far quicker than parsing, so a file that is too long is refused at once."""
    with path.open("rb") as file:
        return sum(chunk.count(b"\n") for chunk in iter(lambda: file.read(2**20), b""))


def _find_header(lines: list[str], expected: Sequence[str]) -> tuple[str, int]:
    """Return the delimiter and line that give the most expected names, then the most words."""
    wanted = set(map(folded, expected))

    def likeness(choice: tuple[str, int]) -> tuple[int, int]:
        delimiter, line = choice
        row: list[str] = next(_split([lines[line]], delimiter), [])
        names = set(map(folded, row[: MOST_COLUMNS + 1]))
        return len(wanted & names), sum(name[:1].isalpha() for name in names)

    choices = [(delimiter, line) for line in range(len(lines)) for delimiter in DELIMITERS]
    return max(choices, key=likeness, default=(",", 0))


def _split(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _filled(row: list[str]) -> bool:
    return any(map(str.strip, row))


def _rows(lines: Iterator[str], delimiter: str, skipped: int) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that is not blank, with the line on which it starts."""
    reader = _split(lines, delimiter, strict=True)
    line = skipped + 1
    try:
        for row in reader:
            if _filled(row):
                yield line, row
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Line {line} cannot be read ({error}). Check its quotes.") from error


def _collect(rows: Iterator[tuple[int, list[str]]], names: list[str]) -> pd.DataFrame:
    width = len(names)
    needed = max(i for i, name in enumerate(names) if name) + 1
    schema = pa.schema([(str(i), pa.large_string()) for i in range(width)])
    lines: list[int] = []
    batches = []
    while batch := list(islice(rows, CELLS_PER_BATCH // width)):
        for line, row in batch:
            if len(row) != width:
                if len(row) < needed or _filled(row[width:]):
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
    table = pa.Table.from_batches(batches, schema)
    frame = table.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"))
    return frame.set_axis(pd.Index(lines, name="line")).set_axis(range(width), axis="columns")
