"""Digests of what decides a job's result: settings, source code and library versions.

A cached file has its digest in its path. So a changed job cannot pick up an old file, and an
unchanged one never runs twice. This reads the source; `uses.py` adds what only running shows.
"""

import ast
import hashlib
import importlib.util
import json
import platform
import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib.metadata import PackageNotFoundError, requires, version
from pathlib import Path
from typing import Any

SOURCE_ROOT = Path(__file__).parents[2]
# The libraries that are installed under another name than the one that code imports.
DISTRIBUTIONS = {
    "PIL": ["pillow"],
    "chronos": ["chronos-forecasting"],
    "sklearn": ["scikit-learn"],
    "xgboost": ["xgboost", "xgboost-cpu"],
    "yaml": ["pyyaml"],
}


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


@cache
def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]


def content_digest(path: Path) -> str:
    """Digest a file, or all the files in a folder."""
    if not path.is_dir():
        return file_digest(path)
    files = sorted(file for file in path.rglob("*") if file.is_file())
    return digest([(str(file.relative_to(path)), file_digest(file)) for file in files])


@cache
def code_digest(target: str) -> str:
    """Digest the file of `module:name` or `file.py:name`, our source behind it, and libraries."""
    start = _locate(target.rpartition(":")[0])
    files, pending, packages = {start}, [start], set()
    while pending:
        for module in _imports(pending.pop()):
            packages.add(module.partition(".")[0])
            if (file := _own_source(module)) and file not in files:
                files.add(file)
                pending.append(file)
    libraries = sorted(packages - {"forelearn", *sys.stdlib_module_names})
    names = [name for library in libraries for name in DISTRIBUTIONS.get(library, [library])]
    return digest(sorted(map(file_digest, files)), list(map(installed_version, names)))


@cache
def installed_version(distribution: str) -> str | None:
    try:
        return version(distribution)
    except PackageNotFoundError:
        return None


def dependencies() -> dict[str, str]:
    """Return the version of each library that we depend on, or can, and that is installed."""
    for_development = re.compile("extra == .(benchmarks|docs|test)")
    wanted = [line for line in requires("forelearn") or [] if not for_development.search(line)]
    names = dict.fromkeys(re.split(r"[^\w.-]", line)[0] for line in wanted)
    return {name: found for name in names if (found := installed_version(name))}


def package_versions() -> dict[str, str]:
    return {"python": platform.python_version(), "forelearn": version("forelearn")} | dependencies()


def _locate(source: str) -> Path:
    if source.endswith(".py"):
        return Path(source)
    if file := _own_source(source):
        return file
    spec = importlib.util.find_spec(source)
    assert spec and spec.origin
    return Path(spec.origin)


@cache
def _own_source(module: str) -> Path | None:
    if module.partition(".")[0] != "forelearn":
        return None
    stem = SOURCE_ROOT.joinpath(*module.split("."))
    return next((f for f in (stem.with_suffix(".py"), stem / "__init__.py") if f.is_file()), None)


@cache
def _imports(file: Path) -> list[str]:
    def modules(node: ast.AST) -> Iterator[str]:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module
            exports = _lazy_exports(node.module)
            yield from (exports.get(a.name, f"{node.module}.{a.name}") for a in node.names)
        elif not isinstance(node, ast.expr):
            for child in ast.iter_child_nodes(node):
                yield from modules(child)

    return list(modules(ast.parse(file.read_bytes())))


@cache
def _lazy_exports(package: str) -> dict[str, str]:
    """Return the module behind each name that one of our packages exports through its stub."""
    source = _own_source(package)
    if not source or not (stub := source.with_suffix(".pyi")).is_file():
        return {}
    imports = [n for n in ast.parse(stub.read_bytes()).body if isinstance(n, ast.ImportFrom)]
    return {alias.name: f"{package}.{node.module}" for node in imports for alias in node.names}
