"""Writing files so that a crash or a full disk never leaves half of one."""

import errno
import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

lazy from filelock import FileLock

PARTIAL = ".forelearn-partial-"
LOCK, STAGED, COMMITTED = ".forelearn-lock", ".forelearn-staged", ".forelearn-committed"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` only if the block ends without an error.

    As with a plain write, a link is followed, a pipe or device is written to, a file keeps its
    permissions, and one that is read-only is refused.
    """
    if path.exists() and not path.is_file():
        yield path
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    mode = _mode_to_keep(path)
    partial = target.with_name(f"{PARTIAL}{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        if mode is not None:
            partial.touch(0o600)
        yield partial
        _settle(partial, mode)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait until no other process is changing the folder, and complete what a killed one began."""
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / LOCK):
        shutil.rmtree(folder / STAGED, ignore_errors=True)
        _move_in(folder)
        yield


@contextmanager
def together(folder: Path) -> Iterator[Path]:
    """Yield a place to write files, which replace those of a `locked` folder all or none.

    One rename decides it. If the process dies after that, `finish` moves the rest into place.
    """
    staged = folder / STAGED
    staged.mkdir(0o700)
    try:
        yield staged
        for file in staged.iterdir():
            _settle(file, _mode_to_keep(folder / file.name))
        staged.rename(folder / COMMITTED)
    finally:
        shutil.rmtree(staged, ignore_errors=True)
    _move_in(folder)


def finish(folder: Path) -> None:
    if (folder / COMMITTED).is_dir():
        with locked(folder):
            pass


def _move_in(folder: Path) -> None:
    if (committed := folder / COMMITTED).is_dir():
        for file in list(committed.iterdir()):
            file.replace(folder / file.name)
        committed.rmdir()


def _mode_to_keep(path: Path) -> int | None:
    mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else None
    if mode is not None and not (mode & 0o222 and os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "The file is read-only", str(path))
    return mode


def _settle(path: Path, mode: int | None) -> None:
    with path.open("rb+") as written:
        os.fsync(written.fileno())
    if mode is not None:
        path.chmod(mode)
