"""What a run sets up before its first job."""

import fcntl
import os
import shlex
import shutil
import sys
import time
from collections.abc import Iterable
from importlib.metadata import distribution, distributions
from pathlib import Path
from typing import Any

import yaml

from forelearn.bench.fingerprint import SOURCE_ROOT, digest
from forelearn.bench.versions import dependencies
from forelearn.errors import InputError
from forelearn.files import PARTIAL, atomic

GENERATED = Path(".snakemake", "forelearn")
NO_EFFECT_ON_TASKS = {"results", "accelerator", "threads", "seeds_per_job"}
REPORT_TITLE = b"<title>forelearn results</title>"


def export_job_environment(accelerator: str) -> None:
    """Pass on what jobs need but results do not depend on. As `params`, it would cause reruns."""
    os.environ["FORELEARN_PYTHON"] = sys.executable
    os.environ["FORELEARN_ACCELERATOR"] = accelerator
    os.environ["FORELEARN_PLANNED_AT"] = str(time.time())


def refuse_foreign_files(folder: Path, outputs: Iterable[str]) -> None:
    """Refuse to replace files that the workflow did not write."""
    used = any(
        (folder / name).exists() for name in (".lock", "cache/data", "cache/lives", "cache/frames")
    )
    for path in filter(Path.is_file, map(Path, outputs)):
        if path.suffix == ".html":
            foreign = REPORT_TITLE not in path.read_bytes()
        else:
            # Where there is a report, it speaks for the folder.
            foreign = not used and not (folder / "report.html").exists()
        if foreign:
            raise InputError(f"{path} is not the workflow's; move it, or pass --config results=DIR")


def lock_results(folder: Path, pruning: bool = False) -> None:
    """Hold locks until this process ends, however it ends, and clear what a killed run left.

    Several results folders may link to one cache. Their runs can share it, but pruning cannot.
    """
    if not _lock(folder, fcntl.LOCK_EX):
        return
    if (folder / "cache").is_dir():
        _lock(folder / "cache", fcntl.LOCK_EX if pruning else fcntl.LOCK_SH)
    for leftover in folder.rglob(f"{PARTIAL}*"):
        leftover.unlink(missing_ok=True)


def _lock(folder: Path, mode: int) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder / ".lock", os.O_CREAT | os.O_RDWR, 0o666)
    except OSError as error:
        raise InputError(f"cannot write to {folder.resolve()}: {error.strerror}") from None
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(
            f"another run is writing to {folder.resolve()}; "
            "wait for it, or write elsewhere with --config results=DIR"
        ) from None
    except OSError as error:
        notice = f"{folder} cannot be locked ({error.strerror}), so start no second run there."
        print(notice, file=sys.stderr)
        return False
    return True


def owner_of(cache: Path, settings: Any) -> tuple[str, str]:
    """Return the name and the text of the file that marks a cached folder as this config's.

    A config is known by its project's folder and by the options in Snakemake's `ConfigSettings`.
    """
    files = [os.path.relpath(file) for file in settings.configfiles]
    values = [v for v in settings.config_args if v.partition("=")[0] not in NO_EFFECT_ON_TASKS]
    words = (["--configfile", *files] if files else []) + (["--config", *values] if values else [])
    project = os.path.relpath(Path.cwd(), cache.resolve())  # It stays the same if both move.
    text = f"{shlex.join(words) or 'the shipped config'} in {Path.cwd()}"
    return f"owner-{digest(project, words)}.txt", text


def retry_preempted_jobs() -> None:
    """Have Slurm's status commands call a pre-empted job cancelled, so that it is retried.

    A job that Slurm requeues shows as pending. One that shows as pre-empted is gone for good, yet
    Snakemake's plug-in waits for it.
    """
    folder = (GENERATED / "slurm").absolute()
    others = os.pathsep.join(path for path in os.get_exec_path() if path != str(folder))
    for name in ("squeue", "sacct"):
        if real := shutil.which(name, path=others):
            filtered = f'{shlex.quote(real)} "$@" | sed "s/|PREEMPTED/|CANCELLED/"'
            _write_script(folder / name, f"set -o pipefail\n{filtered}")
        else:
            (folder / name).unlink(missing_ok=True)
    os.environ["PATH"] = f"{folder}{os.pathsep}{others}"


def conda_environment() -> str:
    """Write a conda environment for the jobs, and return its path.

    It has this environment's versions and runs this source, because the digests stand for those.
    """
    versions = {found.name: found.version.partition("+")[0] for found in distributions()}
    pins = "".join(f"{name}=={version}\n" for name, version in sorted(versions.items()))
    folder = (GENERATED / digest(pins, str(SOURCE_ROOT))).absolute()
    libraries = [name for name in dependencies() if not name.startswith("snakemake")]
    pip = [f"--constraint {shlex.quote(str(folder / 'pins.txt'))}", *libraries]
    python = f"python={sys.version_info.major}.{sys.version_info.minor}"
    environment = {"channels": ["conda-forge"]}
    files = {
        "pins.txt": pins,
        "forelearn.dist-info/METADATA": distribution("forelearn").read_text("METADATA") or "",
        "environment.yaml": yaml.dump(
            environment | {"dependencies": [python, "pip", {"pip": pip}]}
        ),
    }
    if not (folder / "python").exists():
        for name, text in files.items():
            with atomic(folder / name) as partial:
                partial.write_text(text, encoding="utf-8")
        (folder / "forelearn").unlink(missing_ok=True)
        (folder / "forelearn").symlink_to(SOURCE_ROOT / "forelearn")
        _write_script(folder / "python", f'PYTHONPATH={shlex.quote(str(folder))} exec python "$@"')
    os.environ["FORELEARN_PYTHON"] = str(folder / "python")
    return str(folder / "environment.yaml")


def _write_script(path: Path, commands: str) -> None:
    with atomic(path) as partial:
        partial.write_text(f"#!/usr/bin/env bash\n{commands}\n")
        partial.chmod(0o755)
