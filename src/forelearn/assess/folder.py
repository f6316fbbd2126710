"""What the commands may write over: their own earlier output, and nothing else."""

import json
import os
import zipfile
from pathlib import Path

from forelearn.errors import InputError, option

SUMMARY, REPORT, MODEL = FILES = ("summary.json", "report.html", "model.forelearn")
REPORT_MARK = b": forelearn assessment</title>"
CHART_MARK = "forelearn forecast"


def refuse_unwritable(folder: Path) -> None:
    """Fail before the work, not after it."""
    nearest = next(path for path in (folder, *folder.resolve().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is not a folder that can be written to.")
    for path in (folder / name for name in FILES):
        if path.exists() and not (path.is_file() and _from_assess(path)):
            raise InputError(
                f"{path} was not written by `forelearn assess`, so it is not replaced. "
                "Move it, or name another folder."
            )


def refuse_overwriting(out: Path | None, *inputs: Path) -> None:
    if out is None or not out.is_file():
        return
    if _manifest(out) is not None:
        raise InputError(f"{option('out')} would replace the model in {out}. Name another file.")
    if any(each.is_file() and out.samefile(each) for each in inputs):
        raise InputError(
            f"{option('out')} would replace {out}, which is the input. Name another file."
        )


def is_our_chart(path: Path) -> bool:
    return path.is_file() and CHART_MARK.encode() in _start(path)


def _from_assess(path: Path) -> bool:
    if path.name == MODEL:
        return bool((_manifest(path) or {}).get("reading"))
    if path.name == REPORT:
        return REPORT_MARK in _start(path)
    return all(key in _start(path) for key in (b'"format_version"', b'"verdict"', b'"headline"'))


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4096)


def _manifest(path: Path) -> dict[str, object] | None:
    try:
        with zipfile.ZipFile(path) as file:
            manifest = json.loads(file.read("manifest.json"))
    except zipfile.BadZipFile, KeyError, ValueError:
        return None
    return manifest if isinstance(manifest, dict) and "format_version" in manifest else None
