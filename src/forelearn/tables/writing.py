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

PACKED = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zip": "zip"}
OTHER_FORMATS = ".7z .arrow .feather .h5 .json .jsonl .orc .pkl .rar .tar .tgz .xml .zst"


def write_rows(rows: pd.DataFrame, out: Path | None) -> None:
    """Write Parquet, TSV or CSV, packed if the name says so. None is standard output."""
    name = Path(out.name.lower() if out else "")
    method = PACKED.get(name.suffix)
    kind = Path(name.stem).suffix if method else name.suffix
    if kind in {*WORKBOOKS, *OTHER_FORMATS.split(), *PACKED} or (method and kind in PARQUET):
        raise InputError(f"{out} cannot be written in that format. Name a .csv or .parquet file.")
    if out and kind in PARQUET:
        with atomic(out) as partial:
            partial.write_bytes(rows.to_parquet(index=False))
        return
    rows = rows.apply(_spreadsheet_safe)
    rows.columns = _spreadsheet_safe(rows.columns.to_series())
    if out is None:
        rows.to_csv(sys.stdout, index=False)
        return
    inner = {"gzip": {"filename": out.stem}, "zip": {"archive_name": out.stem}}.get(
        method or "", {}
    )
    with atomic(out) as partial, partial.open("wb") as file:
        separator = "\t" if kind == ".tsv" else ","
        rows.to_csv(file, index=False, sep=separator, compression={"method": method, **inner})


def _spreadsheet_safe(column: pd.Series) -> pd.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if is_numeric_dtype(column) or is_datetime64_any_dtype(column):
        return column
    text = column.astype("string[pyarrow]")
    formula = matches(text, r"(?s:(?:[\t\r]|\s*[-+=@]).*)")
    if formula.any():
        formula = formula & ~matches(text.str.strip(), f"-?[$€£¥]?{ANY_NUMBER} ?[%€]?")
    return text.mask(formula, "'" + text) if formula.any() else text
