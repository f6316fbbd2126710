"""Finding a column by name, and pointing at a bad cell in it."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forelearn.errors import InputError
from forelearn.rows import Array

TIDY_TIMESTAMP = "[0-9][ -~]*[0-9Z]"
"""Text that `normalise_cell` leaves unchanged. Skipping it is quick on timestamps."""


def name_key(name: object) -> str:
    """Return a key for comparing names, which ignores letter case, spaces and underscores."""
    return re.sub(r"[\s_\ufeff]+", "", unicodedata.normalize("NFKC", str(name))).casefold()


def listed(names: Iterable[object], most: int = 12) -> str:
    """Format names for a message: quoted, separated by commas, and cut off after `most`."""
    shown = [repr(name) for name in names]
    more = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def find_column(name: str, frame: pd.DataFrame) -> Any:
    """Return the column with that name, in whatever letter case it is written."""
    if frame.columns.is_unique and name in frame.columns:
        return name
    columns = frame.columns.tolist()
    found = [column for column in columns if column == name]
    found = found or [column for column in columns if name_key(column) == name_key(name)]
    if len(found) > 1:
        raise InputError(f"{name!r} names more than one column: {listed(found)}.")
    if not found:
        raise InputError(f"There is no column {name!r}. {near_matches(name, columns)}")
    return found[0]


def near_matches(name: object, columns: Iterable[Any]) -> str:
    by_key = {name_key(column): column for column in columns}
    near = [by_key[match] for match in difflib.get_close_matches(name_key(name), by_key)]
    hint = f"Did you mean {' or '.join(map(repr, near))}? " if near else ""
    return f"{hint}The columns are {listed(by_key.values(), most=30)}."


def refuse_cells(column: pd.Series, bad: Any, problem: str) -> None:
    """Raise an error about the first cell that `bad` marks, if there is one."""
    positions = np.flatnonzero(bad)
    if len(positions):
        first = positions[0]
        place = f"{'line' if column.index.name == 'line' else 'row'} {column.index[first]}"
        if len(positions) > 1:
            place += f" (and {len(positions) - 1:,} more)"
        raise InputError(
            f"Column {column.name!r}, {place}: {str(column.iloc[first])[:60]!r} {problem}"
        )


def full_match(text: pd.Series, pattern: str) -> Array:
    """Like `Series.str.fullmatch`, with much less overhead on few rows. Missing cells are False."""
    found = pc.match_substring_regex(pa.array(text, pa.large_string()), f"^(?:{pattern})$")
    return np.asarray(found.fill_null(False))


def as_text(column: pd.Series) -> pd.Series:
    """Return text that is the same from a file or a DataFrame. A missing cell is empty."""
    if isinstance(column.dtype, pd.StringDtype) and full_match(column, TIDY_TIMESTAMP).all():
        return column.astype("string[pyarrow]")
    codes, values = factorize_text(column)
    cells = pd.array(values, dtype="string[pyarrow]").take(codes)
    return pd.Series(cells, index=column.index, name=column.name)


def factorize_text(column: pd.Series) -> tuple[Array, list[str]]:
    """Return codes and their normalised texts. A missing cell's code is -1, whose text is empty."""
    try:
        codes, values = pd.factorize(column)
    except TypeError as error:
        raise InputError(f"Column {column.name!r} holds lists or records. Drop it.") from error
    return codes, [*map(normalise_cell, values.tolist()), ""]


def normalise_cell(value: object) -> str:
    """Return a cell as normalised text: 7.0 becomes "7", and " TRUE " becomes "True"."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = unicodedata.normalize("NFC", str(value)).replace("\xa0", " ").strip()
    return text.capitalize() if text.lower() in ("true", "false") else text
