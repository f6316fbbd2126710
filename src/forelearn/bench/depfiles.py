"""Dependency files, as a C compiler writes for make: what a job with users' code imported and read.

Each such job leaves one in its task's folder. Once a dependency has changed, the changes give the
task another version and folder.
"""

import ast
import json
import os
import sys
import time
from collections.abc import Collection, Iterator
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from forelearn.bench.fingerprint import SOURCE_ROOT, content_digest, digest, parsed
from forelearn.bench.versions import distributions_of, installed_version
from forelearn.errors import InputError
from forelearn.files import atomic

DEPFILES = "deps-*.json"
OWN = SOURCE_ROOT / "forelearn"
# These describe the computer, and so differ between the nodes of a cluster.
SYSTEM = ("/dev/", "/etc/", "/proc/", "/run/", "/sys/")


def read_depfiles(folder: Path) -> Iterator[dict[str, Any]]:
    for path in sorted(folder.glob(DEPFILES)):
        try:
            yield json.loads(path.read_text())
        except ValueError:  # A damaged one makes its folder outdated.
            yield {"outputs": [], "files": {}, "packages": {"forelearn": "unknown"}}


def changes(folder: Path) -> dict[str, str | None]:
    """Return the present state of each dependency of this folder's jobs that has changed."""
    changed = {}
    for depfile in read_depfiles(folder):
        for name, version in depfile["packages"].items():
            if installed_version(name) != version:
                changed[name] = installed_version(name)
        for key, (stamp, content) in depfile["files"].items():
            path = Path(key.replace("{forelearn}", str(OWN)))
            if not path.is_file():
                changed[key] = None
            elif _stamp(path) != stamp and content_digest(path) != content:
                changed[key] = content_digest(path)
    return changed


def refuse_edited(files: Collection[Path], since: float) -> None:
    """A result must not be filed under the digest of an earlier version of these files."""
    for file in files:
        if _edited(file, since):
            raise InputError(f"{file} was edited during the run; run again")


def imported_sources() -> set[Path]:
    """Return the files of the loaded modules that are ours or the user's."""
    files = [getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()]]
    ours = {Path(str(file)) for file in files if str(file).startswith(f"{OWN}/")}
    others = (file for file in files if isinstance(file, str) and "site-packages" not in file)
    return ours | set(filter(_is_users, map(_absolute, others)))


class Tracer:
    """Collects the files that this process reads from now on, through Python's audit events."""

    def __init__(self, folder: Path, settings: Any) -> None:
        self.folder, self.settings, self.started = folder, settings, time.time()
        self.preloaded = set(sys.modules)
        self.read: set[Path] = set()
        self.written: set[Path] = set()
        self.writable: set[Path] = set()
        sys.addaudithook(self._audit)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "os.rename":
            self.written.add(_absolute(arguments[1]))
        elif event == "open" and not isinstance(arguments[0], int):
            file, flags = _absolute(arguments[0]), arguments[2]
            if flags & (os.O_WRONLY | os.O_CREAT | os.O_TRUNC):
                self.written.add(file)
            elif file not in self.read and _is_users(file):
                # A newer file is the job's own work, such as the output of a program that it ran.
                (self.written if _edited(file, self.started) else self.read).add(file)
                self.writable |= {file} if flags & os.O_RDWR else set()

    def write(self, job_files: Collection[Path]) -> None:
        """Write the dependency file. Snakemake itself answers for the `job_files`."""
        read = set(filter(Path.is_file, self.read - self.written - set(map(_absolute, job_files))))
        refuse_edited(read - self.writable, self.started)
        sources = imported_sources()
        names = distributions_of({n.partition(".")[0] for n in sys.modules.keys() - self.preloaded})
        # A package from a folder or a URL can change and keep its version.
        for name in names:
            if (found := distribution(name)).read_text("direct_url.json"):
                code = (_absolute(file.locate()) for file in found.files or ())
                sources |= {f for f in code if f.suffix in (".py", ".so") and f.is_file()}
        named = self._named(sources)
        data = {file for file in read | named if not _edited(file, self.started)}
        files = (sources | data) - self.written
        depfile = {
            "outputs": sorted(map(_key, named & self.written)),
            "files": {_key(file): (_stamp(file), content_digest(file)) for file in files},
            "packages": {name: installed_version(name) for name in names},
        }
        with atomic(self.folder / DEPFILES.replace("*", digest(depfile))) as partial:
            partial.write_text(json.dumps(depfile, sort_keys=True))

    def _named(self, sources: set[Path]) -> set[Path]:
        """Return the files that strings in the settings or in users' code spell.

        Compiled readers, such as pyarrow's and polars', raise no audit event.
        """
        users = [file for file in sources if file.suffix == ".py" and _is_users(file)]
        paths = _paths_in(ast.parse(repr(self.settings)), Path.cwd())
        paths.update(*(_paths_in(tree, f.parent) for f in users for tree in parsed(f)[:1]))
        # The results, and logs that other jobs write, would change again with each rerun.
        cache = _absolute(self.folder.parents[1])
        files = {path for path in paths if _is_users(path) and cache.parent not in path.parents}
        depfiles = (each for task in cache.glob("*/*") if files for each in read_depfiles(task))
        outputs = {key for depfile in depfiles for key in depfile["outputs"]}
        return {file for file in files if _key(file) not in outputs}


def _paths_in(code: ast.AST, home: Path) -> set[Path]:
    """Read each string as a path from the working folder, `home` or a folder that one names."""
    values = {node.value for node in ast.walk(code) if isinstance(node, ast.Constant)}
    strings = {os.path.expanduser(text) for text in values if isinstance(text, str)}  # noqa: PTH111
    folders = {Path.cwd(), home}
    folders |= {path for f in folders for text in strings if (path := f / text).is_dir()}
    return {_absolute(folder / text) for folder in folders for text in strings}


def _absolute(path: Any) -> Path:
    return Path(os.path.normpath(Path(os.fsdecode(path)).absolute()))


def _is_users(file: Path) -> bool:
    """Say whether this is a file for which no library's version stands."""
    generated = not {"site-packages", "dist-packages", "__pycache__"}.isdisjoint(file.parts)
    others = str(file).startswith((*SYSTEM, f"{OWN}/", f"{Path(os.__file__).parent}/"))
    return not generated and not others and file.is_file()


def _edited(file: Path, since: float) -> bool:
    return since < file.stat().st_mtime <= time.time()


def _stamp(file: Path) -> list[int]:
    return [file.stat().st_size, file.stat().st_mtime_ns]


def _key(file: Path) -> str:
    """Name a file so that the name still holds after its project has moved."""
    if file.is_relative_to(OWN):
        return f"{{forelearn}}/{file.relative_to(OWN)}"
    return f"./{file.relative_to(Path.cwd())}" if file.is_relative_to(Path.cwd()) else str(file)
