"""The bytes of a file, a pipe or an archive."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import Any

import pyarrow as pa

from forelearn.errors import InputError
from forelearn.tables.columns import listed
from forelearn.tables.limits import refuse_oversize

DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda file: pa.input_stream(file, compression="zstd"),
}
CHUNK = 2**22


def read_bytes(path: Path) -> tuple[bytes, str]:
    """Return the decompressed content, and the suffix of its format. `-` is standard input."""
    if path == Path("-"):
        return _read_within_limit(sys.stdin.buffer), ""
    refuse_oversize(size=path.stat().st_size)
    with path.open("rb") as file:
        content, suffix = _read_within_limit(file), path.suffix.lower()
    try:
        if suffix == ".zip":
            return _only_member(zipfile.ZipFile(io.BytesIO(content)), path)
        if suffix in DECOMPRESSORS:
            content = _read_within_limit(DECOMPRESSORS[suffix](io.BytesIO(content)))
            suffix = PurePath(path.stem).suffix.lower()
    except (
        OSError,
        EOFError,
        RuntimeError,
        zipfile.BadZipFile,
        lzma.LZMAError,
        zlib.error,
    ) as error:
        raise InputError(f"{path} cannot be unpacked: {error}") from error
    return content, suffix


def _only_member(archive: zipfile.ZipFile, path: Path) -> tuple[bytes, str]:
    # macOS adds hidden files to the archives that it makes.
    names = [n for n in archive.namelist() if n[-1] != "/" and PurePath(n).name[:1] != "."]
    if len(names) != 1:
        raise InputError(f"{path} must hold one file, but holds {listed(names) or 'none'}.")
    return _read_within_limit(archive.open(names[0])), PurePath(names[0]).suffix.lower()


def _read_within_limit(file: Any) -> bytes:
    content = io.BytesIO()
    while chunk := file.read(CHUNK):
        content.write(chunk)
        refuse_oversize(size=content.tell())
    return content.getvalue()
