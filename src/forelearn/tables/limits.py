"""How large a table may be."""

from forelearn.errors import InputError

MAX_BYTES = 1_000_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 100_000_000


def refuse_oversize(rows: int = 0, columns: int = 0, size: int = 0, cells: int = 0) -> None:
    for count, limit, things in [
        (size, MAX_BYTES, "bytes"),
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (cells or rows * columns, MAX_CELLS, "cells"),
    ]:
        if count > limit:
            raise InputError(
                f"The table is over the limit of {limit:,} {things}. Use a part of it."
            )
