"""Digests of what decides a job's result: settings, source code and library versions.

A cached file has its digest in its path. So a changed job cannot pick up an old file, and an
unchanged one never runs twice. Our own code is followed by its imports, and users' by `depfiles`.
"""

import ast
import hashlib
import json
import sys
from functools import cache
from pathlib import Path
from typing import Any

from forelearn.bench.versions import installed_version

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
def content_digest(path: Path) -> str:
    """Digest a file, or all the files in a folder. Python's comments and layout do not count."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        return digest([(str(file.relative_to(path)), content_digest(file)) for file in files])
    if path.suffix == ".py" and (statements := parsed(path)):
        return digest(ast.dump(statements[0], annotate_fields=False))
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]


@cache
def code_digest(target: str) -> str:
    """Digest our `module:name`, all our modules that it imports, and their libraries' versions."""
    modules, pending = set(), {target.rpartition(":")[0]}
    while pending:
        modules |= pending
        pending = {name for module in pending for name in _imports(module)} - modules
    packages = {module.partition(".")[0] for module in modules}
    libraries = sorted(packages - {"forelearn", *sys.stdlib_module_names})
    names = [name for library in libraries for name in DISTRIBUTIONS.get(library, [library])]
    sources = {content_digest(file) for module in modules if (file := _own_source(module))}
    return digest(sorted(sources), list(map(installed_version, names)))


@cache
def parsed(file: Path) -> list[ast.AST]:
    """Return a module and all its statements, without docstrings. Invalid Python has none."""
    try:
        nodes: list[Any] = [ast.parse(file.read_bytes())]
    except SyntaxError:
        return []
    for node in nodes:
        if hasattr(node, "body"):
            node.body = [child for child in node.body if not _is_docstring(child)]
        nodes += [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)]
    return nodes


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


@cache
def _own_source(module: str) -> Path | None:
    stem = SOURCE_ROOT.joinpath(*module.split("."))
    files = (stem.with_suffix(".py"), stem / "__init__.py")
    return next(filter(Path.is_file, files), None) if module.startswith("forelearn.") else None


@cache
def _imports(module: str) -> list[str]:
    names = []
    for node in parsed(file) if (file := _own_source(module)) else ():
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return names
