"""A user's table as a process."""

from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import field_validator

from forelearn.errors import InputError
from forelearn.processes.base import Process
from forelearn.processes.sampling import Sampling
from forelearn.rows import Rows
from forelearn.settings import Positive, settings
from forelearn.tables.options import Reading

MAX_STEPS = 10_000_000


@settings
class Table(Reading, Process):
    """The rows of a file, with t counted in whole steps from the first timestamp.

    Categories and named classes are numbered as they first appear, so that no number depends on
    later rows. It also takes the options for reading a table, such as `time` and `target`.

    Parameters
    ----------
    file : str
    step : float or str, optional
        The unit of t, such as "1d". By default one hour for dates, and 1 for numbers.
    clock : {"wall", "elapsed"}, default "wall"
        Whether t follows daylight saving.
    scale_inputs : bool, default True
    """

    file: str
    step: Positive | str | None = None
    clock: Literal["wall", "elapsed"] = "wall"
    scale_inputs: bool = True

    @field_validator("threshold")
    @classmethod
    def _refuse_median(cls, threshold: object) -> object:
        if threshold == "median":
            raise ValueError("give a number, because the table's median depends on the future")
        return threshold

    @property
    def steps(self) -> int:  # type: ignore[override]
        return int(self._rows.t[-1]) + 1

    def rows(self, sampling: Sampling, seed: int) -> Rows:
        """Return the file's rows, which are the same under every sampling and seed."""
        return self._rows

    @cached_property
    def _rows(self) -> Rows:
        from forelearn.tables.reader import read_table

        reading = Reading(**{field.name: getattr(self, field.name) for field in fields(Reading)})
        table = read_table(Path(self.file), reading)
        return table_rows(table, self.step, self.clock == "wall", self.file)


def table_rows(table: Any, step: float | str | None, wall: bool, name: str) -> Rows:
    """Number the steps, the categories and the classes of a table that the reader has read."""
    import pandas as pd

    from forelearn.tables.reader import MAX_CLASSES
    from forelearn.tables.times import duration

    times = table.times
    length = duration(step or ("1h" if times.dated else 1), times.dated, "step")
    t = times.wall if wall else times.elapsed
    if not length or np.ptp(t) / length >= MAX_STEPS:
        raise InputError(f"{name} spans over {MAX_STEPS:,} steps: give a longer step.")
    # Rounding first keeps 0.3 / 0.1 in step 3. The running maximum holds t when clocks go back.
    steps = np.maximum.accumulate(np.floor(np.round((t - t[0]) / length, 6)).astype(np.int64))
    X = np.empty((len(table), table.features.shape[1]))
    for i, (feature, column) in enumerate(table.features.items()):
        if feature in table.reading.categorical:
            X[:, i] = np.where(column.isna(), np.nan, pd.factorize(column)[0])
        else:
            X[:, i] = column
    categorical = tuple(table.features.columns.get_indexer(table.reading.categorical).tolist())
    y = table.labels(len(table))
    if not table.classify:
        return Rows(X, y, steps, 0, categorical)
    already_codes = y.dtype.kind == "i" and 0 <= y.min() <= y.max() < MAX_CLASSES
    codes = y if already_codes else pd.factorize(y)[0]
    return Rows(X, codes, steps, int(codes.max()) + 1, categorical)
