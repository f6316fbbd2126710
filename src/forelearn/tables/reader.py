"""From a file to features, a target and times."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype

from forelearn.errors import InputError, option
from forelearn.rows import Array
from forelearn.tables.cells import Cells, read_cells
from forelearn.tables.columns import as_text, find_column, listed, name_key
from forelearn.tables.numeric_dates import COMPACT, numeric_format
from forelearn.tables.options import Reading, Task
from forelearn.tables.times import Times, read_times, time_order
from forelearn.tables.values import CellParser, decimal_mark

MAX_CLASSES = 100
MAX_INTEGER_CLASSES = 10
MAX_OUTLYING_DATES = 3


@dataclass(frozen=True, eq=False)
class LabelledTable:
    """The rows that have a target, in time order."""

    features: pd.DataFrame
    target: pd.Series
    times: Times
    reading: Reading
    """The options, with the file's own column names and all that was inferred from it."""
    notes: list[str]
    end: Times | None = None
    """The file's last time, even if that row has no target."""

    def __len__(self) -> int:
        return len(self.target)

    def __getitem__(self, index: slice | Array) -> Self:
        features, target = self.features.iloc[index], self.target.iloc[index]
        return replace(self, features=features, target=target, times=self.times[index])

    @property
    def classify(self) -> bool:
        return self.reading.task == "classification"

    @property
    def series_names(self) -> pd.Series:
        first, *others = (self.features[name] for name in self.reading.series)
        return first.str.cat(others, sep=" / ") if others else first

    def location(self, row: int) -> str:
        """Say where a row is in the user's file or DataFrame."""
        index = self.target.index
        return f"{'line' if index.name == 'line' else 'row'} {index[row]}"

    def threshold(self, n_train: int) -> float | None:
        """Return the threshold. A median is that of the first `known` rows alone."""
        if self.reading.threshold == "median":
            return float(self.target.iloc[:n_train].median())
        return self.reading.threshold

    def labels(self, n_train: int) -> Array:
        """Return every row's target, binarised if there is a `threshold`."""
        threshold, target = self.threshold(n_train), self.target.to_numpy()
        return target if threshold is None else (target > threshold).astype(np.int64)


def read_table(source: Any, reading: Reading) -> LabelledTable:
    """Return a table's features, target and times, in time order.

    Parameters
    ----------
    source : Path, or DataFrame of pandas or polars
        A file may be CSV, TSV, Parquet or a workbook, and may be compressed.
    reading : Reading
        Which columns to take, and how to read them.
    """
    cells = read_cells(source, [*reading.time, reading.target], reading.encoding, reading.sheet)
    reading = _resolve_columns(reading, cells)
    frame, names = cells.frame, list(reading.features or ())
    inferred_mark = decimal_mark(frame[name] for name in [reading.target, *names])
    parser = CellParser(reading.missing, reading.decimal or inferred_mark, cells.delimiter)
    times = _read_times(frame, reading, parser)
    features = _read_features(frame, reading, parser.read, parser)
    target, task = _read_target(frame[reading.target], reading, parser)
    resolved = replace(
        reading,
        categorical=tuple(name for name in names if not is_numeric_dtype(features[name])),
        task=task,
        time_format=times.form,
        decimal=parser.decimal,
    )
    labelled = frame.index.isin(target.index)
    last = np.where(outlying_dates(times), -np.inf, times.elapsed).argmax(keepdims=True)
    table = LabelledTable(
        features[labelled], target, times[labelled], resolved, cells.notes, times[last]
    )
    unlabelled = len(frame) - len(table)
    if (outlying := outlying_dates(table.times)).any():
        rows = [
            f"{table.location(i)} ({table.times.show(i)})" for i in np.flatnonzero(outlying)[:5]
        ]
        table.notes.append(
            f"Rows left out because their {times.name!r} is far from all others: "
            f"{outlying.sum():,}, at {', '.join(rows)}. Correct the date to use them."
        )
        table = table[~outlying]
    table = table[time_order(table.times.elapsed, table.features, table.target)]
    table.notes.extend(_notes(table, reading, unlabelled))
    return table


def read_new_rows(
    source: Any, reading: Reading, optional: Collection[str] = ()
) -> tuple[Cells, pd.DataFrame, Times]:
    """Read a table the way that an earlier one was read, in its own order and without a target."""
    names = list(reading.features or ())
    cells = read_cells(source, [*reading.time, *names], reading.encoding, reading.sheet)
    present = set(map(name_key, cells.frame))
    names = [name for name in names if name not in optional or name_key(name) in present]
    reading = replace(reading, features=tuple(names))
    frame = pd.DataFrame(
        {name: cells.frame[find_column(name, cells.frame)] for name in [*reading.time, *names]}
    )
    inferred_mark = decimal_mark(frame[name] for name in names)
    parser = CellParser(reading.missing, inferred_mark or reading.decimal, cells.delimiter)
    features = _read_features(frame, reading, parser.numbers, parser)
    return cells, features, _read_times(frame, reading, parser)


def read_new_target(cells: Cells, reading: Reading, text: bool) -> pd.Series:
    """Read the target of new rows, as text or as numbers. It may have missing cells."""
    column = cells.frame[find_column(reading.target, cells.frame)]
    parser = CellParser(reading.missing, decimal_mark([column]) or reading.decimal, cells.delimiter)
    return parser.categories(column) if text else parser.numbers(column)


def outlying_dates(times: Times) -> Array:
    """Mark the rows of a few dates far from all the others, as typos and placeholders do."""
    t, outlying = np.unique(times.elapsed), np.zeros(len(times.wall), dtype=bool)
    if not times.dated or len(t) < 6 * MAX_OUTLYING_DATES:
        return outlying
    gaps, core = np.diff(t), t[MAX_OUTLYING_DATES:-MAX_OUTLYING_DATES]
    far = np.flatnonzero(gaps > max(np.ptp(core) / 4, 10 * np.diff(core).max()))
    for gap in far:
        outlying |= times.elapsed <= t[gap] if gap < MAX_OUTLYING_DATES else times.elapsed > t[gap]
    return outlying


def _resolve_columns(reading: Reading, cells: Cells) -> Reading:
    def resolve(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(find_column(name, cells.frame) for name in names))

    time, [target], drop = resolve(reading.time), resolve([reading.target]), resolve(reading.drop)
    if target in time:
        raise InputError(f"{target!r} cannot be both the time and the target.")
    if reading.features is None:
        chosen = resolve(n for n in cells.frame if n not in (*time, target, *drop, *cells.unnamed))
        if cells.unnamed:
            cells.notes.append(f"Left out, having no name: {listed(cells.unnamed)}.")
    else:
        chosen = tuple(name for name in resolve(reading.features) if name not in drop)
        if clash := [name for name in chosen if name in (*time, target)]:
            raise InputError(f"{listed(clash)} is the time or the target, so it is not a feature.")
    series = resolve(reading.series)
    if clash := [name for name in series if name in (*time, target)]:
        raise InputError(f"{clash[0]!r} is the time or the target, so it cannot name the series.")
    chosen, categorical = resolve([*series, *chosen]), resolve([*series, *reading.categorical])
    reading = replace(reading, series=series)
    return replace(
        reading, time=time, target=target, features=chosen, drop=drop, categorical=categorical
    )


def _read_times(frame: pd.DataFrame, reading: Reading, parser: CellParser) -> Times:
    columns, form = frame[list(reading.time)], reading.time_format
    first = columns.iloc[:, 0]
    if len(reading.time) == 1 and not (form and "%" in form) and _holds_numbers(first, parser):
        numbers = replace(parser, decimal=parser.decimal or ".").numbers(first)
        columns, form = numbers.to_frame(), form or numeric_format(numbers)
    elif len(reading.time) == 1 and form in COMPACT and not _holds_numbers(first, parser):
        form = None  # A later file may spell out the dates that the first wrote as numbers.
    return read_times(columns, form, reading.time_zone)


def _holds_numbers(column: pd.Series, parser: CellParser) -> bool:
    """Months such as 01.2024 are not numbers, although each could be one."""
    head = column.iloc[:1000]
    months = head.astype("string[pyarrow]").str.fullmatch(r"(0[1-9]|1[0-2])\.(19|20)\d\d").all()
    return parser.are_numbers(head) and not months


def _read_features(
    frame: pd.DataFrame,
    reading: Reading,
    read: Callable[[pd.Series], pd.Series],
    parser: CellParser,
) -> pd.DataFrame:
    columns = {
        name: (parser.categories if name in reading.categorical else read)(frame[name])
        for name in reading.features or ()
    }
    return pd.DataFrame(columns, index=frame.index)


def _read_target(column: pd.Series, reading: Reading, parser: CellParser) -> tuple[pd.Series, Task]:
    """Return the cells of the target that are not missing, and the task."""
    thresholded = reading.threshold is not None
    if thresholded and reading.task == "regression":
        raise InputError(
            f"{option('threshold')} makes classes, unlike {option('task', 'regression')}."
        )
    if thresholded or reading.task == "regression":
        target = parser.numbers(column)
    elif reading.target in reading.categorical or _holds_codes(column):
        target = parser.categories(column)
    else:
        target = parser.read(column)
    target = target.dropna()
    distinct, numeric = target.nunique(), is_numeric_dtype(target)
    if distinct < 2:
        raise InputError(f"The target {column.name!r} has fewer than two different values.")
    if thresholded:
        limit = target.median() if reading.threshold == "median" else reading.threshold
        if (target > limit).nunique() < 2:
            raise InputError(
                f"All of {column.name!r} is on one side of {option('threshold')} {limit:g}."
            )
        return target, "classification"
    integers = numeric and (target % 1 == 0).all() and target.abs().max() < 2**53
    few_values = distinct <= (MAX_INTEGER_CLASSES if integers else 2) and distinct * 2 <= len(
        target
    )
    if reading.task == "regression" or (reading.task is None and numeric and not few_values):
        return target, "regression"
    if distinct > MAX_CLASSES:
        raise InputError(
            f"The target {column.name!r} has {distinct:,} classes, such as "
            f"{listed(target.unique()[:3].tolist())}; the limit is {MAX_CLASSES}."
        )
    return target.astype("int64") if integers else as_text(target), "classification"


def _holds_codes(column: pd.Series) -> bool:
    """Say whether reading a column as numbers would respell its labels, as with True or 007."""
    kind = infer_dtype(column)
    return kind == "boolean" or (kind == "string" and column.str.fullmatch("0[0-9]+").any())


def _notes(table: LabelledTable, requested: Reading, unlabelled: int) -> Iterator[str]:
    reading = table.reading
    if unlabelled:
        yield f"Rows left out because they have no {reading.target!r}: {unlabelled:,}."
    if reading.time_format not in (None, "number", requested.time_format):
        yield f"The time was read as {option('time_format', reading.time_format)}."
    if table.times.zone == "UTC" and not requested.time_zone:
        yield f"The times are in UTC. For cycles on a local clock, pass {option('time_zone')}."
    keys = pd.DataFrame({i: table.features[name].array for i, name in enumerate(reading.series)})
    if repeats := keys.assign(t=table.times.elapsed).duplicated().sum():
        yield f"Rows that repeat a timestamp, all kept: {repeats:,}."
    if reading.decimal == ",":
        yield "Numbers were read with a decimal comma."
    if reading.categorical:
        yield f"Read as categories: {listed(reading.categorical)}."
    missing = table.features.isna().sum()
    if missing.any():
        names = listed(missing.index[missing > 0])
        yield f"Missing cells, kept as missing: {missing.sum():,}, in {names}."
