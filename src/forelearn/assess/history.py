"""The rows that a folder's model has learned from, and which of a file's rows are new to them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from forelearn.assess.folder import HISTORY_MARK
from forelearn.errors import InputError
from forelearn.estimator.schedule import as_column
from forelearn.rows import Array
from forelearn.tables.options import Reading
from forelearn.tables.reader import LabelledTable
from forelearn.tables.times import Times, read_times, time_order

OFFSET = "UTC offset (s)"


def write_history(table: LabelledTable, path: Path) -> None:
    """The time is one column, as the wall clock showed it."""
    times, reading = table.times, table.reading
    columns = {reading.time[0]: as_column(replace(times, zone=None))}
    if times.offset is not None:
        columns[OFFSET] = times.offset
    data = pd.concat([table.features, table.target.rename(reading.target)], axis="columns")
    frame = pd.concat([pd.DataFrame(columns), data.reset_index(drop=True)], axis="columns")
    frame.attrs[HISTORY_MARK] = {"zone": times.zone, "form": times.form}
    frame.to_parquet(path, index=False)


def read_history(path: Path, reading: Reading) -> LabelledTable:
    frame = pd.read_parquet(path)
    times = read_times(frame.pop(reading.time[0]).to_frame(" + ".join(reading.time)))
    offset = frame.pop(OFFSET).to_numpy() if OFFSET in frame else None
    times = replace(times, offset=offset, **frame.attrs.pop(HISTORY_MARK))
    return LabelledTable(
        frame.drop(columns=reading.target), frame[reading.target], times, reading, []
    )


def append_rows(history: LabelledTable, new: LabelledTable) -> LabelledTable:
    features = pd.concat([history.features, new.features], ignore_index=True)
    target = pd.concat([history.target, new.target], ignore_index=True)
    times: Times = replace(history.times, wall=np.append(history.times.wall, new.times.wall))
    if history.times.offset is not None and new.times.offset is not None:
        times = replace(times, offset=np.append(history.times.offset, new.times.offset))
    table = replace(history, features=features, target=target, times=times)
    return table[time_order(times.elapsed, features, target)]


def unseen_rows(history: LabelledTable, new: LabelledTable) -> Array:
    """Mark the rows that the history lacks, and refuse any that contradicts it.

    A row's key is its series and time or, if those repeat in the history, its features too. If
    even those repeat, no row can contradict another, and the rows are compared as multisets.
    """
    series, features = list(new.reading.series), list(new.features)
    both = pd.concat([_comparable(part, features) for part in (history, new)], ignore_index=True)
    content, n_old = both.groupby(list(both), dropna=False, sort=False).ngroup(), len(history)
    for names in (series, features):
        key = both.groupby([*map(features.index, names), "t"], dropna=False, sort=False).ngroup()
        if key[:n_old].is_unique:
            first = np.unique(key, return_index=True)[1][
                key[n_old:]
            ]  # The first with the same key.
            if (conflicts := np.flatnonzero(content[n_old:] != content.to_numpy()[first])).size:
                raise InputError(_contradiction(both, n_old, first, conflicts, new))
            return first == np.arange(n_old, len(both))
    copies_held = np.bincount(content[:n_old], minlength=content.max() + 1)[content[n_old:]]
    return (content[n_old:].groupby(content[n_old:]).cumcount() >= copies_held).to_numpy()


def _comparable(table: LabelledTable, features: list[str]) -> pd.DataFrame:
    """Return the features and the target as numbered columns, and the time as `t`."""
    t = (table.times.elapsed * 1e6).round() if table.times.dated else table.times.elapsed
    frame = pd.concat([table.features[features], table.target], axis="columns", ignore_index=True)
    return frame.assign(t=t)


def _contradiction(
    both: pd.DataFrame, n_old: int, first: Array, conflicts: Array, new: LabelledTable
) -> str:
    row = conflicts[0]
    earlier, later = (both.iloc[[k], :-1].to_dict("list") for k in (first[row], n_old + row))
    column = next(k for k in earlier if repr(earlier[k]) != repr(later[k]))
    name = [*new.features, new.reading.target][column]
    in_series = f" in {new.series_names.iloc[row]!r}" if new.reading.series else ""
    other = "the history" if first[row] < n_old else new.location(first[row] - n_old)
    more = f" (and {len(conflicts) - 1:,} more)" if len(conflicts) > 1 else ""
    return (
        f"{new.location(row).capitalize()}{more} contradicts {other}: at {new.times.show(row)}"
        f"{in_series}, {name!r} is {later[column][0]!r} and was {earlier[column][0]!r}. "
        "Nothing was changed. Correct the file or, to revise the past, "
        "run `forelearn assess` on the whole table."
    )
