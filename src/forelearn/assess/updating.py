"""Giving a folder's model newer rows: an online update, or a refit on the history if one is due."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forelearn.assess import folder as files
from forelearn.assess.check import Checker
from forelearn.assess.history import append_rows, read_history, unseen_rows, write_history
from forelearn.assess.latest import latest_values
from forelearn.assess.saved import Saved, column_statistics
from forelearn.errors import InputError, option
from forelearn.estimator.bounds import checked_bounds, refuse_outside
from forelearn.estimator.updating import updated_estimator
from forelearn.files import finish, locked, together
from forelearn.rows import Array
from forelearn.storage import save
from forelearn.tables.columns import refuse_cells
from forelearn.tables.reader import LabelledTable, outlying_dates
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
    """Add labelled rows to a folder's history, and update its model, as `forelearn update` does.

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
        _load_history(Saved.open(Path(folder)), path)  # Raises before a lock file is created.
    with locked(path):
        saved = Saved.open(path, frozen=False)
        history, summary = _load_history(saved, path), files.read_summary(path)
        new, lines = _new_rows(saved, history, source, reading, allow_mismatch)
        if not len(new) and not refit:
            return Update(lines=[*lines, "No row is new, so the model is as it was."])
        combined = replace(append_rows(history, new), end=new.end)
        if not allow_mismatch:
            _refuse_outlying_dates(history, combined, new)
        sources = sorted({*saved.promise["sources"], *files.fingerprints(source, path)})
        added = f"Added {len(new):,} rows, up to {combined.times.show_short(-1)}"
        reason = "it was asked for" if refit else _refit_reason(saved, new)
        if not reason:
            model = updated_estimator(
                saved.model, new.features, new.times, saved.labels(new.target)
            )
            reason = model.refit_due_  # type: ignore[attr-defined]
        if reason:
            lines.append(f"{added}, and refitted on all {len(combined):,}: {reason}.")
            lines.append(_refit(saved, combined, summary, sources, path, progress))
        else:
            _save_update(replace(saved, model=model), combined, summary, sources, path)
            lines.append(f"{added}, and updated the model.")
        return Update(len(new), reason, lines)


def _load_history(saved: Saved, folder: Path) -> LabelledTable:
    path = folder / files.HISTORY
    if not saved.reading or "history" not in saved.promise or not folder.is_dir():
        raise InputError(
            f"{folder} is not a folder with a model's history, as this release's `assess` "
            "writes. To refit the model, run `forelearn assess` on all its rows."
        )
    if not path.is_file() or files.digest(path) != saved.promise["history"]:
        raise InputError(
            f"{path} is missing, or is not the history of this model. Put it back, or run "
            "`forelearn assess` on all the rows."
        )
    return read_history(path, saved.reading)


def _new_rows(
    saved: Saved,
    history: LabelledTable,
    source: Any,
    options: dict[str, Any],
    allow_mismatch: bool,
) -> tuple[LabelledTable, list[str]]:
    """Return the labelled rows that the history lacks, in order of time, and notes on the rest."""
    rows = saved.read(source, allow_mismatch, for_update=True, **options)
    target, times = saved.target(rows), saved.model.clock_.aligned(rows.times)
    labelled = target.notna().to_numpy()
    saved.model.series_numbers(rows.features[labelled])  # It refuses a row of no series.
    if history.target.dtype.kind == "i":
        refuse_cells(target, labelled & (target % 1 != 0), "is not a class, as others are.")
    target = target[labelled].astype(history.target.dtype)
    if bounds := saved.settings["bounds"]:
        refuse_outside(target, checked_bounds(bounds))
    new = replace(history, features=rows.features[labelled], target=target, times=times[labelled])
    unseen = unseen_rows(history, new) if len(new) else np.zeros(0, bool)
    skipped = {
        f"they have no {rows.reading.target!r}": np.sum(~labelled),
        "the history already holds them": np.sum(~unseen),
    }
    notes = [f"Note: Rows skipped because {why}: {n:,}." for why, n in skipped.items() if n]
    new = replace(new[unseen], end=_last_time(history, times, labelled))
    return new[time_order(new.times.elapsed, new.features, new.target)], notes


def _last_time(history: LabelledTable, times: Times, labelled: Array) -> Times | None:
    """Return the file's last time, but not the mistyped date of a row without a target."""
    elapsed = np.concatenate([times.elapsed, history.times.elapsed])
    outlying = outlying_dates(replace(times, wall=elapsed, offset=None))[: len(labelled)]
    times = times[labelled | ~outlying]
    return times[times.elapsed.argmax(keepdims=True)] if len(times.elapsed) else history.end


def _refuse_outlying_dates(
    history: LabelledTable, combined: LabelledTable, new: LabelledTable
) -> None:
    """One mistyped year would move the model past all the rows that are yet to come."""
    far = np.setdiff1d(
        combined.times.elapsed[outlying_dates(combined.times)], history.times.elapsed
    )
    if (rows := np.flatnonzero(np.isin(new.times.elapsed, far))).size:
        raise InputError(
            f"The time at {new.location(rows[0])}, {new.times.show(rows[0])}, is far from all "
            f"others. Correct it, or pass {option('allow_mismatch')} if it is right."
        )


def _refit_reason(saved: Saved, new: LabelledTable) -> str | None:
    """Return why a refit is needed, where that can be seen without trying an update."""
    model, promise = saved.model, saved.promise
    series = model.series_numbers(new.features)
    if not promise["error"]:
        return "the history is still short"
    if not model.additive:
        return "this model has no update"
    if (new.times.elapsed <= model.latest(series)).any():
        return "some rows are older than the model's last"
    if new.classify and not pd.Index(saved.labels(new.target)).isin(model.classes_).all():
        return "there is a new class"
    every, since = promise["refit_every"], new.times.elapsed[-1] - promise["fitted"]
    if (every and since >= every) or since > promise["longest"]:
        return "enough time has passed since the last fit"
    known = new[series >= 0]
    if len(known) and not Checker(saved, known.features, known.times, known.target).passed:
        return "the new rows were worse than promised"
    return None


def _save_update(
    saved: Saved, combined: LabelledTable, summary: dict[str, Any], sources: list[str], folder: Path
) -> None:
    """Write the updated model, its history and its summary. The report stays as it is."""
    saved.model.start_forecasts_after(combined.end)
    with together(folder) as staging:
        write_history(combined, staging / files.HISTORY)
        promise = saved.promise | {
            "until": float(combined.times.elapsed[-1]),
            "last": combined.times.show(-1),
            "columns": column_statistics(combined.features),
            "history": files.digest(staging / files.HISTORY),
            "sources": sources,
        }
        save(
            saved.model,  # type: ignore[arg-type]
            staging / files.MODEL,
            reading=asdict(combined.reading),
            promise=promise,
            settings=saved.settings,
        )
        summary["latest"] = latest_values(combined, summary["table"]["focus"])
        summary["updated"] = {"rows": len(combined), "last": promise["last"]}
        files.write_summary(summary, staging)


def _refit(
    saved: Saved,
    combined: LabelledTable,
    summary: dict[str, Any],
    sources: list[str],
    folder: Path,
    progress: Callable[[str], None],
) -> str:
    """Assess the whole history again, and return the text to print."""
    # These import scikit-learn's trees and SciPy's optimisers, which an update does without.
    from forelearn.assess.api import assess_table
    from forelearn.assess.decision import Settings

    files.refuse_unwritable(folder)
    name = f"{summary['table']['file'].removesuffix(' and later rows')} and later rows"
    assessment = assess_table(combined, Settings(**saved.settings), name, sources, progress)
    assessment.write(folder)
    return f"{assessment}\nReport: {folder / files.REPORT}"
