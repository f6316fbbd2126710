"""Writing rows to the file that the user named, in the format that its name asks for."""

import sys
from pathlib import Path

import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype

from forelearn.errors import InputError
from forelearn.files import atomic
from forelearn.tables.cells import PARQUET, WORKBOOKS
from forelearn.tables.columns import full_match
from forelearn.tables.values import ANY_NUMBER

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zip": "zip"}
UNSUPPORTED = ".7z .arrow .feather .h5 .json .jsonl .orc .pkl .rar .tar .tgz .xml .zst"


def write_rows(rows: pd.DataFrame, out: Path | None) -> None:
    """Write Parquet, TSV or CSV, compressed if the name says so. None is standard output."""
    name = Path(out.name.lower() if out else "")
    method = COMPRESSIONS.get(name.suffix)
    suffix = Path(name.stem).suffix if method else name.suffix
    if suffix in {*WORKBOOKS, *UNSUPPORTED.split(), *COMPRESSIONS} or (
        method and suffix in PARQUET
    ):
        raise InputError(f"{out} cannot be written in that format. Name a .csv or .parquet file.")
    if out and suffix in PARQUET:
        with atomic(out) as partial:
            partial.write_bytes(rows.to_parquet(index=False))
        return
    rows = rows.apply(_spreadsheet_safe)
    rows.columns = _spreadsheet_safe(rows.columns.to_series())
    if out is None:
        rows.to_csv(sys.stdout, index=False)
        return
    compression = {"method": method}
    # The archive would otherwise record the temporary file's name.
    if method == "gzip":
        compression["filename"] = out.stem
    elif method == "zip":
        compression["archive_name"] = out.stem
    with atomic(out) as partial, partial.open("wb") as file:
        separator = "\t" if suffix == ".tsv" else ","
        rows.to_csv(file, index=False, sep=separator, compression=compression)


def _spreadsheet_safe(column: pd.Series) -> pd.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if is_numeric_dtype(column) or is_datetime64_any_dtype(column):
        return column
    text = column.astype("string[pyarrow]")
    formula = full_match(text, r"(?s:(?:[\t\r]|\s*[-+=@]).*)")
    if formula.any():
        formula = formula & ~full_match(text.str.strip(), f"-?[$€£¥]?{ANY_NUMBER} ?[%€]?")
    return text.mask(formula, "'" + text) if formula.any() else text
