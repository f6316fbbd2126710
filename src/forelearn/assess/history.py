"""The rows that a folder's model has learned from, and which of a file's rows are new to them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from forelearn.assess.folder import HISTORY_MARK
from forelearn.errors import InputError
from forelearn.estimator.ahead import as_column
from forelearn.rows import Array
from forelearn.tables.options import Reading
from forelearn.tables.reader import Labelled
from forelearn.tables.times import Times, read_times, time_order

OFFSET = "UTC offset (s)"


def write_history(table: Labelled, path: Path) -> None:
    """The time is one column, as the wall clock showed it."""
    times, reading = table.times, table.reading
    columns = {reading.time[0]: as_column(replace(times, zone=None))}
    columns |= {} if times.offset is None else {OFFSET: times.offset}
    given = pd.concat([table.features, table.target.rename(reading.target)], axis="columns")
    frame = pd.concat([pd.DataFrame(columns), given.reset_index(drop=True)], axis="columns")
    frame.attrs[HISTORY_MARK] = {"zone": times.zone, "form": times.form}
    frame.to_parquet(path, index=False)


def read_history(path: Path, reading: Reading) -> Labelled:
    frame = pd.read_parquet(path)
    times = read_times(frame.pop(reading.time[0]).to_frame(" + ".join(reading.time)))
    offset = frame.pop(OFFSET).to_numpy() if OFFSET in frame else None
    times = replace(times, offset=offset, **frame.attrs.pop(HISTORY_MARK))
    return Labelled(frame.drop(columns=reading.target), frame[reading.target], times, reading, [])


def joined(history: Labelled, new: Labelled) -> Labelled:
    features = pd.concat([history.features, new.features], ignore_index=True)
    target = pd.concat([history.target, new.target], ignore_index=True)
    times: Times = replace(history.times, wall=np.append(history.times.wall, new.times.wall))
    if history.times.offset is not None and new.times.offset is not None:
        times = replace(times, offset=np.append(history.times.offset, new.times.offset))
    table = replace(history, features=features, target=target, times=times)
    return table[time_order(times.elapsed, features, target)]


def unheld(history: Labelled, new: Labelled) -> Array:
    """Mark the rows that the history lacks, and refuse any that contradicts it.

    A row is known by its series and time or, if those repeat in the history, by its features too.
    If even those repeat, no row can contradict another.
    """
    series, features = list(new.reading.series), list(new.features)
    held, given = (
        pd.concat([each.features[features], each.target], axis="columns", ignore_index=True)
        .assign(t=(each.times.elapsed * 1e6).round() if each.times.dated else each.times.elapsed)
        .reset_index(drop=True)
        for each in (history, new)
    )
    both, old = pd.concat([held, given], ignore_index=True), len(held)
    content = both.groupby(list(both), dropna=False, sort=False).ngroup()
    copies = np.bincount(content[:old], minlength=content.max() + 1)
    lacking = (content[old:].groupby(content[old:]).cumcount() >= copies[content[old:]]).to_numpy()
    for names in (series, features):
        key = both.groupby([*map(features.index, names), "t"], dropna=False, sort=False).ngroup()
        if key[:old].is_unique:
            first = np.unique(key, return_index=True)[1][key[old:]]
            if (clash := np.flatnonzero(content[old:] != content.to_numpy()[first])).size:
                raise InputError(_contradiction(both, old, first, clash, new))
            return first == np.arange(old, len(both))
    return lacking


def _contradiction(both: pd.DataFrame, old: int, first: Array, clash: Array, new: Labelled) -> str:
    row = clash[0]
    ours, theirs = (both.iloc[[each], :-1].to_dict("list") for each in (first[row], old + row))
    column = next(k for k in ours if repr(ours[k]) != repr(theirs[k]))
    name = [*new.features, new.reading.target][column]
    whose = f" in {new.series_names.iloc[row]!r}" if new.reading.series else ""
    other = "the history" if first[row] < old else new.place(first[row] - old)
    more = f" (and {len(clash) - 1:,} more)" * (len(clash) > 1)
    return (
        f"{new.place(row).capitalize()}{more} contradicts {other}: at {new.times.show(row)}"
        f"{whose}, {name!r} is {theirs[column][0]!r} and was {ours[column][0]!r}. "
        "Nothing was changed. Correct the file or, to revise the past, "
        "run `forelearn assess` on the whole table."
    )
