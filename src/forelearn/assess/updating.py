"""Giving a folder's model newer rows: an update, or a refit from the history when one is due."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forelearn.assess import folder as files
from forelearn.assess.check import Checked
from forelearn.assess.history import joined, read_history, unheld, write_history
from forelearn.assess.latest import latest
from forelearn.assess.saved import Saved, usual_columns
from forelearn.errors import InputError, option
from forelearn.estimator.bounds import checked_bounds, refuse_outside
from forelearn.estimator.updating import with_rows
from forelearn.files import finish, locked, together
from forelearn.rows import Array
from forelearn.storage import save
from forelearn.tables.columns import refuse_cells
from forelearn.tables.reader import Labelled, stray_dates
from forelearn.tables.times import Times, time_order


@dataclass
class Update:
    """What `update` did. Printed, it is that in words."""

    rows: int = 0
    """How many were new."""
    refit: str | None = None
    """Why the model was refitted, if it was."""
    lines: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return "\n".join(self.lines)


def update(
    folder: str | PathLike[str],
    table: Any,
    *,
    refit: bool = False,
    allow_mismatch: bool = False,
    progress: Callable[[str], None] = lambda message: None,
    **reading: Any,
) -> Update:
    """Add labelled rows to a folder's history, and move its model on, as `forelearn update` does.

    Parameters
    ----------
    folder : str or path
        One that `assess` wrote.
    table : DataFrame or path
        Rows with the time, the features and the target. Those that the history holds are skipped.
    refit : bool, default False
        Assess the whole history again, even if that is not yet due.
    allow_mismatch : bool, default False
        Go on even if a column is unlike the past's, or a date is far from all others.
    progress : callable, optional
        Is given a line of text at each step of a refit.
    **reading
        `time_format`, `decimal`, `encoding` or `sheet`, if not as for the first table.
    """
    path, source = Path(folder), files.source_of(table)
    path = path.parent if path.name == files.MODEL else path
    finish(path)
    if not (path / files.HISTORY).is_file():
        _history(Saved.open(Path(folder)), path)  # It says why, and leaves no lock behind.
    with locked(path):
        saved = Saved.open(path, frozen=False)
        history, summary = _history(saved, path), files.read_summary(path)
        assert saved.promise and saved.settings
        result = Update()
        new = _new_rows(saved, history, source, reading, allow_mismatch, result.lines)
        if not len(new) and not refit:
            result.lines.append("No row is new, so the model is as it was.")
            return result
        whole = joined(history, new)
        whole = replace(whole, end=new.end)
        if not allow_mismatch:
            _refuse_stray(history, whole, new)
        sources = sorted({*saved.promise["sources"], *files.marks(source, path)})
        result.rows, result.refit = len(new), "it was asked for" if refit else _why_not(saved, new)
        if not result.refit:
            model = with_rows(saved.model, new.features, new.times, saved.labels(new.target))
            result.refit = model.refit_due_  # type: ignore[attr-defined]
        added = f"Added {len(new):,} rows, up to {whole.times.show_short(-1)}"
        if result.refit:
            result.lines.append(f"{added}, and refitted on all {len(whole):,}: {result.refit}.")
            result.lines.append(_refitted(saved, whole, summary, sources, path, progress))
            return result
        model.end_with(whole.end)
        with together(path) as staging:
            write_history(whole, staging / files.HISTORY)
            promise = saved.promise | {
                "until": float(whole.times.elapsed[-1]),
                "last": whole.times.show(-1),
                "columns": usual_columns(whole.features),
                "history": files.digest(staging / files.HISTORY),
                "sources": sources,
            }
            about = {"reading": asdict(history.reading), "settings": saved.settings}
            save(model, staging / files.MODEL, promise=promise, **about)  # type: ignore[arg-type]
            summary["latest"] = latest(whole, summary["table"]["focus"])
            summary["updated"] = {"rows": len(whole), "last": promise["last"]}
            files.write_summary(summary, staging)
        result.lines.append(f"{added}, and updated the model.")
        return result


def _history(saved: Saved, folder: Path) -> Labelled:
    path = folder / files.HISTORY
    if not saved.reading or "history" not in (saved.promise or {}) or not folder.is_dir():
        raise InputError(
            f"{folder} is not a folder with a model's history, as this release's `assess` "
            "writes. To refit the model, run `forelearn assess` on all its rows."
        )
    if not path.is_file() or files.digest(path) != (saved.promise or {})["history"]:
        raise InputError(
            f"{path} is missing, or is not the history of this model. Put it back, or run "
            "`forelearn assess` on all the rows."
        )
    return read_history(path, saved.reading)


def _new_rows(
    saved: Saved,
    history: Labelled,
    source: Any,
    options: dict[str, Any],
    allow_mismatch: bool,
    lines: list[str],
) -> Labelled:
    """Return the labelled rows that the history lacks, in order of time."""
    reading = saved.reading_with(**options)
    rows = saved.read(source, reading, allow_mismatch, learning=True)
    target, times = saved.target(rows, reading), saved.model.clock_.aligned(rows.times)
    labelled = target.notna().to_numpy()
    saved.model.series_numbers(rows.features[labelled])  # It refuses a row of no series.
    if history.target.dtype.kind == "i":
        refuse_cells(target, labelled & (target % 1 != 0), "is not a class, as others are.")
    target = target[labelled].astype(history.target.dtype)
    if (saved.settings or {})["bounds"]:
        refuse_outside(target, checked_bounds((saved.settings or {})["bounds"]))
    new = replace(history, features=rows.features[labelled], target=target, times=times[labelled])
    lacking = unheld(history, new) if len(new) else labelled[:0]
    for count, why in [
        (np.sum(~labelled), f"they have no {reading.target!r}"),
        (np.sum(~lacking), "the history already holds them"),
    ]:
        lines += [f"Note: Rows skipped because {why}: {count:,}."] * bool(count)
    new = replace(new[lacking], end=_end(history, times, labelled))
    return new[time_order(new.times.elapsed, new.features, new.target)]


def _end(history: Labelled, times: Times, labelled: Array) -> Times | None:
    """Return the file's last time, but not the mistyped date of a row without a target."""
    elapsed = np.concatenate([times.elapsed, history.times.elapsed])
    stray = stray_dates(replace(times, wall=elapsed, offset=None))[: len(labelled)]
    times = times[labelled | ~stray]
    return times[times.elapsed.argmax(keepdims=True)] if len(times.elapsed) else history.end


def _refuse_stray(history: Labelled, whole: Labelled, new: Labelled) -> None:
    """One mistyped year would move the model past all the rows that are yet to come."""
    far = np.setdiff1d(whole.times.elapsed[stray_dates(whole.times)], history.times.elapsed)
    if (rows := np.flatnonzero(np.isin(new.times.elapsed, far))).size:
        raise InputError(
            f"The time at {new.place(rows[0])}, {new.times.show(rows[0])}, is far from all others. "
            f"Correct it, or pass {option('allow_mismatch')} if it is right."
        )


def _why_not(saved: Saved, new: Labelled) -> str | None:
    """Return why an update will not do, if that shows before one is tried."""
    model, promise = saved.model, saved.promise or {}
    series = model.series_numbers(new.features)
    if not model.additive or not promise["error"]:
        return "this model has no update" if promise["error"] else "the history is still short"
    if (new.times.elapsed <= model.latest(series)).any():
        return "some rows are older than the model's last"
    if new.classify and not pd.Index(saved.labels(new.target)).isin(model.classes_).all():
        return "there is a new class"
    every, since = promise["refit_every"], new.times.elapsed[-1] - promise["fitted"]
    if (every and since >= every) or since > promise["longest"]:
        return "enough time has passed since the last fit"
    known = new[series >= 0]
    if len(known) and not Checked(saved, known.features, known.times, known.target).result().within:
        return "the new rows were worse than promised"
    return None


def _refitted(
    saved: Saved,
    whole: Labelled,
    summary: dict[str, Any],
    sources: list[str],
    folder: Path,
    progress: Callable[[str], None],
) -> str:
    from forelearn.assess.api import assessed
    from forelearn.assess.decision import Settings

    files.refuse_unwritable(folder)
    name = f"{summary['table']['file'].removesuffix(' and later rows')} and later rows"
    assessment = assessed(whole, Settings(**(saved.settings or {})), name, sources, progress)
    assessment.write(folder)
    return f"{assessment}\nReport: {folder / files.REPORT}"
