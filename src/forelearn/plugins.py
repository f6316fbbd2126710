"""Building a plug-in from the name of its class and its settings."""

import hashlib
import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any, TypedDict


class Plugin(TypedDict):
    target: str
    """`package.module:Class` or `path/to/file.py:Class`."""
    settings: dict[str, Any]


def load_class(target: str) -> Any:
    source, _, name = target.rpartition(":")
    module = _load_file(Path(source)) if source.endswith(".py") else importlib.import_module(source)
    return getattr(module, name)


def build(plugin: Plugin) -> Any:
    return load_class(plugin["target"])(**plugin["settings"])


def _load_file(path: Path) -> ModuleType:
    # The name is the same in every job, so that one job's pickles open in the next.
    name = "forelearn_plugin_" + hashlib.sha256(str(path).encode()).hexdigest()[:12]
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        # Like a script, the file may import the files beside it.
        sys.path.append(str(path.resolve().parent))
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
