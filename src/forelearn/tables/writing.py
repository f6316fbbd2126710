"""Writing rows to the file that the user named, in the format that its name asks for."""

import sys
from pathlib import Path

import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype

from forelearn.errors import InputError
from forelearn.files import atomic
from forelearn.tables.cells import PARQUET, WORKBOOKS
from forelearn.tables.columns import matches
from forelearn.tables.values import ANY_NUMBER


def write_rows(rows: pd.DataFrame, out: Path | None) -> None:
    """Write Parquet, TSV or CSV, packed if the name says so. None is standard output."""
    suffixes = [suffix.lower() for suffix in out.suffixes[-2:]] if out else []
    if suffixes and suffixes[-1] in {*WORKBOOKS, ".zst"}:
        raise InputError(f"{out} cannot be written in that format. Name a .csv or .parquet file.")
    if out and suffixes and suffixes[-1] in PARQUET:
        with atomic(out) as partial:
            partial.write_bytes(rows.to_parquet(index=False))
        return
    rows = rows.apply(_spreadsheet_safe)
    rows.columns = _spreadsheet_safe(rows.columns.to_series())
    if out is None:
        rows.to_csv(sys.stdout, index=False)
        return
    zipped = {"method": "zip", "archive_name": out.stem} if suffixes[-1:] == [".zip"] else None
    with atomic(out) as partial:
        separator = "\t" if ".tsv" in suffixes else ","
        rows.to_csv(partial, index=False, sep=separator, compression=zipped or "infer")


def _spreadsheet_safe(column: pd.Series) -> pd.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if is_numeric_dtype(column) or is_datetime64_any_dtype(column):
        return column
    text = column.astype("string[pyarrow]")
    formula = matches(text, r"(?s:(?:[\t\r]|\s*[-+=@]).*)")
    if formula.any():
        formula = formula & ~matches(text.str.strip(), f"-?[$€£¥]?{ANY_NUMBER} ?[%€]?")
    return text.mask(formula, "'" + text) if formula.any() else text
