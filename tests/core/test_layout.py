"""Data flows one way through the source."""

import ast
import importlib
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from forelearn.kinds import KINDS

SOURCE = Path(__file__).parents[2] / "src"
FILES = {
    ".".join(file.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): file
    for file in SOURCE.rglob("*.py")
}
TREES = {file: ast.parse(file.read_bytes()) for file in FILES.values()}


def imports(file):
    """Return our modules that a file imports, at its top or inside a function."""
    names = set()
    for node in ast.walk(TREES[file]):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            names |= {name if name in FILES else node.module for name in inner}
    return names & set(FILES)


GRAPH = {module: imports(file) for module, file in FILES.items()}


def part(module):
    return ".".join(module.split(".")[:2])


def test_only_the_command_line_imports_the_benchmark():
    users = {part(module) for module in GRAPH if "forelearn.bench" in map(part, GRAPH[module])}
    assert users == {"forelearn.bench", "forelearn.cli"}


@pytest.mark.parametrize("group", [str, part])
def test_no_modules_and_no_packages_import_each_other_in_a_circle(group):
    sorter = TopologicalSorter()
    for module, imported in GRAPH.items():
        sorter.add(group(module), *({*map(group, imported)} - {group(module)}))
    assert len(list(sorter.static_order())) == len({*map(group, GRAPH)})


def test_cached_code_imports_no_lazy_export():
    """A job's digest follows import statements, which would not lead to such a name's module."""
    for module, file in FILES.items():
        for node in () if part(module) == "forelearn.assess" else ast.walk(TREES[file]):
            package = isinstance(node, ast.ImportFrom) and FILES.get(node.module)
            if package and package.with_suffix(".pyi").exists():
                assert {f"{node.module}.{alias.name}" for alias in node.names} <= set(FILES), module


@pytest.mark.parametrize("role", ["process", "embedding", "learner"])
def test_each_package_exports_its_built_in_kinds(role):
    for target in KINDS[role].values():
        module, name = target.split(":")
        exporter = importlib.import_module(part(module))
        assert getattr(exporter, name) is getattr(importlib.import_module(module), name)


def test_an_export_loads_only_its_own_module():
    program = (
        "import sys; from forelearn.learners import Learner;"
        "print([name for name in sys.modules if name.startswith('forelearn.learners.')])"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert loaded.strip() == "['forelearn.learners.base']"
