"""The files of a model's folder, and what the commands may write over."""

import hashlib
import json
import os
import zipfile
from os import PathLike
from pathlib import Path
from typing import Any

from forelearn.errors import InputError, option
from forelearn.files import finish

SUMMARY, REPORT, MODEL = "summary.json", "report.html", "model.forelearn"
BACKTEST, HISTORY = "backtest.csv", "history.parquet"
FILES = (SUMMARY, REPORT, MODEL, BACKTEST, HISTORY)
REPORT_MARK = b": forelearn assessment</title>"
CHART_MARK, HISTORY_MARK = "forelearn forecast", "forelearn history"


def source_of(table: Any) -> Any:
    return Path(table) if isinstance(table, str | PathLike) else table


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprints(source: Any, folder: Path) -> list[str]:
    """Return hashes of a file's content and paths, which identify it if it is moved or edited.

    The paths are hashed so that a shared model does not disclose them.
    """
    if not isinstance(source, Path) or not source.is_file():
        return []
    paths = source.resolve(), os.path.relpath(source.resolve(), folder.resolve())
    hashes = [digest(source), *(hashlib.sha256(os.fsencode(path)).hexdigest() for path in paths)]
    return [value[:16] for value in hashes]


def write_summary(summary: dict[str, Any], folder: Path) -> None:
    text = json.dumps(summary, indent=1, allow_nan=False)
    (folder / SUMMARY).write_text(text + "\n", encoding="utf-8")


def read_summary(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / SUMMARY).read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{folder / SUMMARY} is damaged ({error}). Remove it and run `forelearn assess` again."
        ) from error


def refuse_unwritable(folder: Path, *inputs: Any) -> None:
    """Fail before the work, not after it."""
    nearest = next(path for path in (folder, *folder.resolve().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is not a folder that can be written to.")
    finish(folder)
    for path in (folder / name for name in FILES):
        if path.exists() and not (path.is_file() and _written_by_assess(path)):
            raise InputError(
                f"{path} is damaged or was not written by `forelearn assess`, so it is not "
                "replaced. Move it, or name another folder."
            )
        _refuse_inputs(path, "out", inputs)


def refuse_overwriting(out: Path | None, model: Path, *inputs: Any, name: str = "out") -> None:
    """`model` is the folder or the file that the command was given."""
    if out is None:
        return
    folder, target = model if model.is_dir() else model.parent, out.resolve()
    exists = out.is_file()
    if exists and _manifest(out) is not None:
        raise InputError(f"{option(name)} would replace the model in {out}. Name another file.")
    _refuse_inputs(out, name, inputs)
    protected = [(folder / file).resolve() for file in FILES if (folder / MODEL).exists()]
    if target in protected or (exists and target.name in FILES and _written_by_assess(target)):
        raise InputError(
            f"{out} belongs to a model's folder. Name another file for {option(name)}."
        )
    promise: Any = (_manifest(model / MODEL if model.is_dir() else model) or {}).get("promise")
    if (
        exists
        and isinstance(promise, dict)
        and {*fingerprints(out, folder)} & {*promise.get("sources", [])}
    ):
        raise InputError(
            f"{option(name)} would replace {out}, which the model learned from. Name another file."
        )


def is_our_chart(path: Path) -> bool:
    return path.is_file() and CHART_MARK.encode() in _first_bytes(path)


def _refuse_inputs(out: Path, name: str, inputs: tuple[Any, ...]) -> None:
    given = (path for path in inputs if isinstance(path, Path) and path.is_file())
    if out.is_file() and any(map(out.samefile, given)):
        raise InputError(
            f"{option(name)} would replace {out}, which is the input. Name another place."
        )


def _written_by_assess(path: Path) -> bool:
    if path.name == MODEL:
        return bool((_manifest(path) or {}).get("reading"))
    if path.name == REPORT:
        return REPORT_MARK in _first_bytes(path)
    if path.name == HISTORY:
        import pyarrow.parquet as pq

        try:
            return HISTORY_MARK in str(pq.read_metadata(path).metadata)
        except ValueError, OSError:
            return False
    if path.name == BACKTEST:
        header = _first_bytes(path).partition(b"\n")[0]
        return header.startswith(b"cutoff,") and b",actual,prediction,lower,upper" in header
    return all(
        key in _first_bytes(path) for key in (b'"format_version"', b'"verdict"', b'"headline"')
    )


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4096)


def _manifest(path: Path) -> dict[str, object] | None:
    try:
        with zipfile.ZipFile(path) as file:
            manifest = json.loads(file.read("manifest.json"))
    except Exception:  # A damaged archive may fail in zipfile, zlib, json or the system.
        return None
    return manifest if isinstance(manifest, dict) and "format_version" in manifest else None
