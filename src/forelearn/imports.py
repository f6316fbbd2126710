"""Quicker imports, for a process that runs none of a user's code.

Some libraries spend much of their start-up on others that our code never calls through them.
While such a library loads, those are out of its sight. Afterwards they import as usual.
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType, SimpleNamespace
from typing import Any


class _Absent:
    """Nothing is an instance of this."""


UNUSED: dict[str, dict[str, Any]] = {
    # These are optional, and None makes them look uninstalled.
    "seaborn": {"scipy": None},
    "xgboost": {"sklearn": None},
    "numba.np.arraymath": {"scipy.linalg": None},
    # Lightning only asks whether a model is compiled, and whether what it logs is a metric.
    "pytorch_lightning": {
        "torch._dynamo": SimpleNamespace(OptimizedModule=_Absent, disable=lambda f, *a, **k: f),
        "torchmetrics": SimpleNamespace(Metric=_Absent, MetricCollection=_Absent, __version__="1"),
    },
}


def skip_unused_imports() -> None:
    sys.meta_path.insert(0, _Finder)


def expect_no_tensors() -> None:
    """Skip more, if anything is skipped: torch's rules for the shapes of its results."""
    UNUSED["torch"] = {"torch._meta_registrations": SimpleNamespace()}


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name in UNUSED else None
        if spec:
            spec.loader.exec_module = partial(_without_unused, spec.loader.exec_module)
        return spec


def _without_unused(execute: Callable[[ModuleType], None], library: ModuleType) -> None:
    hidden = {
        name: as_ for name, as_ in UNUSED[library.__name__].items() if name not in sys.modules
    }
    sys.modules.update(hidden)
    try:
        return execute(library)
    except ImportError, AttributeError:
        # Some version may want more of them. Then it loads again, in full.
        for name in [name for name in sys.modules if name.startswith(f"{library.__name__}.")]:
            del sys.modules[name]
    finally:
        for name in hidden:
            del sys.modules[name]
    execute(library)
