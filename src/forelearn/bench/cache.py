"""The workflow's cached files: Parquet tables, datasets and compressed models."""

import io
import json
import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from forelearn.errors import InputError
from forelearn.files import atomic
from forelearn.rows import Array, Rows


@contextmanager
def reading_cache(path: Path) -> Iterator[None]:
    """Remove a file that turns out to be damaged, so that the next attempt rebuilds it."""
    try:
        yield
    except (pa.ArrowInvalid, OSError, EOFError, pickle.UnpicklingError) as error:
        if getattr(error, "errno", None):  # The system refused, which says nothing of the file.
            raise
        path.unlink(missing_ok=True)
        raise InputError(
            f"{path} was damaged ({error}) and has been removed; run again to rebuild it"
        ) from None


def write_tables(path: Path, tables: Iterable[pa.Table]) -> None:
    """Write each table as its own row group, holding one at a time."""
    rest = iter(tables)
    first = next(rest)
    options = {"compression": "zstd", "write_page_checksum": True, "use_dictionary": False}
    with atomic(path) as partial, pq.ParquetWriter(partial, first.schema, **options) as writer:
        for table in chain([first], rest):
            writer.write_table(table, row_group_size=max(1, len(table)))


def read_tables(path: Path) -> Iterator[pa.Table]:
    with reading_cache(path), pq.ParquetFile(path, page_checksum_verification=True) as file:
        for group in range(file.num_row_groups):
            yield file.read_row_group(group)


def to_table(columns: dict[str, Array]) -> pa.Table:
    """Wrap numeric columns without `pa.array`, which would load pandas into every job."""

    def wrap(values: Array) -> pa.Array:
        buffer = pa.py_buffer(np.ascontiguousarray(values))
        return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])

    return pa.Table.from_arrays([wrap(values) for values in columns.values()], list(columns))


def write_dataset(path: Path, sequences: Iterable[tuple[int, Rows]]) -> None:
    def tidy(seed: int, rows: Rows) -> pa.Table:
        inputs = {f"x{index}": column for index, column in enumerate(rows.X.T)}
        logged = {} if rows.predictions is None else {"prediction": rows.predictions}
        seeds = np.full(len(rows), seed)
        table = to_table({"seed": seeds, "t": rows.t, "y": rows.y, **inputs, **logged})
        return table.replace_schema_metadata(
            {"about": json.dumps([int(rows.n_classes), rows.categorical, rows.input_shape])}
        )

    write_tables(path, (tidy(seed, rows) for seed, rows in sequences))


def read_dataset(path: Path, seeds: Iterable[int]) -> Iterator[tuple[int, Rows]]:
    for seed, table in zip(seeds, read_tables(path), strict=True):
        _, t, y, *inputs = (np.from_dlpack(column.combine_chunks()) for column in table.columns)
        logged = inputs.pop() if "prediction" in table.column_names else None
        X = np.column_stack(inputs) if inputs else np.empty((len(t), 0))
        n_classes, categorical, shape = json.loads(table.schema.metadata[b"about"])
        yield seed, Rows(X, y, t, n_classes, tuple(categorical), tuple(shape), predictions=logged)


def write_models(path: Path, models: Iterable[Any]) -> None:
    with atomic(path) as partial, pa.output_stream(partial, compression="zstd") as stream:
        for model in chain(models, [None]):
            stream.write(pickle.dumps(model, protocol=5))


def read_models(path: Path) -> Iterator[Any]:
    """Yield the models one at a time. These are pickles: open only a cache of your own."""
    with reading_cache(path), io.BufferedReader(pa.input_stream(path, compression="zstd")) as file:
        while (model := pickle.load(file)) is not None:
            yield model
