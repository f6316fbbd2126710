"""Tests that a user's estimators give the same outputs under another version of scikit-learn.

scikit-learn does not support loading across versions. So `save` stores a probe of each fitted
estimator: synthetic inputs and the outputs for them, which a different version must reproduce.
"""

import warnings
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from forelearn.estimator.frozen import Frozen
from forelearn.rows import Array
from forelearn.storage.user_objects import walk

ROWS_PER_SCALE = 16
MAX_PROBE_COLUMNS = 10_000
TOLERANCE = 1e-5
"""Relative to an output, plus the typical size of those in its column."""
METHODS = ("predict_proba", "predict", "transform")

Probe = tuple[Array, Array]
"""Inputs and outputs."""


def make_probes(value: Any, is_built_in: Callable[[Any], bool]) -> list[Probe | None]:
    """Return a probe for each fitted estimator in `value`, or None where none can be made."""
    return [_probe(estimator) for estimator in _fitted_estimators(value, is_built_in)]


@dataclass
class VersionCheck:
    """Checks the users' objects of one file, if another version of scikit-learn saved it."""

    saved_version: str
    unverified: bool = False
    """Whether an estimator was accepted although its file is too old to have a probe."""

    @property
    def applies(self) -> bool:
        import sklearn

        return self.saved_version != sklearn.__version__

    @property
    def advice(self) -> str:
        import sklearn

        return (
            f"It was saved with scikit-learn {self.saved_version}, and this is "
            f"{sklearn.__version__}. Run `pip install scikit-learn=={self.saved_version}`, "
            "or fit the model again."
        )

    def verify(
        self, value: Any, probes: list[Probe | None] | None, is_built_in: Callable[[Any], bool]
    ) -> None:
        """Raise if an estimator in `value` fails, or differs from its probe."""
        estimators = list(_fitted_estimators(value, is_built_in))
        if probes is None:
            self.unverified |= bool(estimators)
            if not all(_runs(estimator) for estimator in estimators):
                return
        else:
            for estimator, probe in zip(estimators, probes, strict=True):
                name = type(estimator).__name__
                if probe is None:
                    raise ValueError(f"its {name} cannot be tested on synthetic numbers")
                if not _close(_outputs(estimator, probe[0]), probe[1]):
                    raise ValueError(f"its {name} no longer gives the same outputs")
        # The outputs have been computed without the new parameters, so they do not depend on them.
        _default_new_parameters(value)


def _fitted_estimators(root: Any, is_built_in: Callable[[Any], bool]) -> Iterator[Any]:
    """Yield the outermost fitted estimators. Of a pipeline around ours, yield the earlier steps."""
    from sklearn.base import BaseEstimator
    from sklearn.exceptions import NotFittedError
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import check_is_fitted

    def is_users(part: Any) -> bool:
        is_estimator = isinstance(part, BaseEstimator) and hasattr(part, "fit")
        return is_estimator and not (isinstance(part, Frozen) or is_built_in(part))

    for part in walk(root, descend=lambda part: not (is_users(part) or is_built_in(part))):
        if not is_users(part):
            continue
        if isinstance(part, Pipeline) and isinstance(last_step(part), Frozen):
            if len(part) > 1:
                yield part[:-1]
            yield from _fitted_estimators(part[-1], is_built_in)
            continue
        try:
            check_is_fitted(part)
        except NotFittedError:
            continue
        except AttributeError:
            pass  # Its tags read a parameter that the saving version lacked.
        yield part


def last_step(model: Any) -> Any:
    """Return the final estimator of a pipeline, however nested, or else the model itself."""
    return last_step(model.steps[-1][1]) if hasattr(model, "steps") else model


def _probe(estimator: Any) -> Probe | None:
    for inputs in _candidate_inputs(estimator):
        try:
            outputs = _outputs(estimator, inputs)
            if _close(_outputs(estimator, inputs), outputs):  # Otherwise it is random.
                return inputs, outputs
        except Exception:  # It may need text, or only the categories that it has seen.
            continue
    return None


def _runs(estimator: Any) -> bool:
    """Return False if it rejects all synthetic inputs as invalid. Any other failure is raised."""
    for inputs in _candidate_inputs(estimator):
        try:
            _outputs(estimator, inputs)
        except ValueError, IndexError:
            continue
        return True
    return False


def _candidate_inputs(estimator: Any) -> Iterator[Array]:
    """Yield inputs over many scales, and then positive ones, which some estimators require."""
    if not 0 < (columns := getattr(estimator, "n_features_in_", 0)) <= MAX_PROBE_COLUMNS:
        return
    rng, shape = np.random.default_rng(0), (ROWS_PER_SCALE, columns)
    unit = rng.uniform(0.01, 1, shape)
    wide = rng.normal(size=shape) * 10 ** rng.uniform(0, 4, shape)
    yield np.vstack([unit, unit.round(), rng.normal(size=shape), wide], dtype=np.float32)
    yield np.vstack([unit, np.abs(wide)], dtype=np.float32)


def _outputs(estimator: Any, inputs: Array) -> Array:
    from scipy.sparse import issparse

    names = getattr(estimator, "feature_names_in_", None)
    X = inputs.copy() if names is None else pd.DataFrame(inputs, columns=names, copy=True)
    method = next((name for name in METHODS if hasattr(estimator, name)), METHODS[-1])
    # The copy keeps the estimator's random state, if it has one, from advancing.
    with warnings.catch_warnings(action="ignore"):
        outputs = getattr(deepcopy(estimator), method)(X)
    return np.asarray(outputs.toarray() if issparse(outputs) else outputs, dtype=float)


def _close(actual: Array, expected: Array) -> bool:
    typical = np.median(np.abs(np.nan_to_num(expected)), axis=0)
    return actual.shape == expected.shape and np.allclose(
        actual, expected, rtol=TOLERANCE, atol=TOLERANCE * typical + 1e-12, equal_nan=True
    )


def _default_new_parameters(root: Any) -> None:
    """Set constructor parameters that were added since saving, which `repr` and `clone` read."""
    from sklearn.base import BaseEstimator

    for part in walk(root):
        if isinstance(part, BaseEstimator):
            for name, parameter in signature(type(part)).parameters.items():
                if parameter.default is not parameter.empty and not hasattr(part, name):
                    setattr(part, name, parameter.default)
