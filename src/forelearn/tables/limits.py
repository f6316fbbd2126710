"""How large a table may be."""

from forelearn.errors import InputError

MOST_BYTES = 1_000_000_000
MOST_ROWS = 5_000_000
MOST_COLUMNS = 1_000
MOST_CELLS = 100_000_000


def refuse_oversize(rows: int = 0, columns: int = 0, size: int = 0, cells: int = 0) -> None:
    for count, limit, things in [
        (size, MOST_BYTES, "bytes"),
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
        (cells or rows * columns, MOST_CELLS, "cells"),
    ]:
        if count > limit:
            raise InputError(
                f"The table is over the limit of {limit:,} {things}. Use a part of it."
            )
