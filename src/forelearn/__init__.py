"""Prospective learning: give the learner time, freeze it, and score it on the whole future."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from forelearn.estimator import (
        ProspectiveClassifier,
        ProspectiveRegressor,
        TimeSplit,
        load,
        prospective_risk,
        save,
    )

__all__ = [
    "ProspectiveClassifier",
    "ProspectiveRegressor",
    "TimeSplit",
    "load",
    "prospective_risk",
    "save",
]


def __getattr__(name: str) -> Any:
    # Every workflow job imports this package, and most never need scikit-learn.
    if name in __all__:
        return getattr(importlib.import_module("forelearn.estimator"), name)
    raise AttributeError(f"module 'forelearn' has no attribute {name!r}")
