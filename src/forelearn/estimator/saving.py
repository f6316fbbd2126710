"""Saved models: a zip of a JSON manifest, a skops file, and trees in XGBoost's own format.

The skops file names this package's classes and their attributes, so those names are part of the
format. tests/estimator/saved holds models that every later release must open.
"""

import importlib
import json
import zipfile
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, is_dataclass
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

from sklearn.utils.validation import check_is_fitted

from forelearn.embeddings.base import Embedding
from forelearn.errors import InputError
from forelearn.estimator.prospective import Prospective
from forelearn.files import atomic
from forelearn.learners.base import Learner, Model

FORMAT = 1
MODEL_FILE = "model.forelearn"
MANIFEST, ESTIMATOR = "manifest.json", "estimator.skops"
MOST_BYTES = 2_000_000_000
OWN_MODULES = tuple(
    f"forelearn.{part}"
    for part in ("embeddings", "estimator", "fitting", "glm", "learners", "rows")
)
OTHER_TYPES = {
    "numpy.dtype",
    "xgboost.sklearn.XGBClassifier",
    "xgboost.sklearn.XGBRegressor",
}


@dataclass
class StoredTrees:
    """Stands in for an XGBoost model, whose pickled state is tied to one XGBoost version."""

    member: str
    kind: str
    settings: dict[str, float]


def save(
    model: Prospective,
    path: str | PathLike[str],
    *,
    trusted: Sequence[str] = (),
    reading: dict[str, Any] | None = None,
) -> None:
    """Write a fitted estimator, or refuse if `load`, with the same `trusted`, would refuse it.

    `reading` holds the options with which `forelearn predict` reads a file for this model.
    """
    import skops.io

    if not isinstance(model, Prospective):
        raise InputError(f"Only forelearn's estimators can be saved, not {type(model).__name__}.")
    check_is_fitted(model)
    members = {MANIFEST: json.dumps(_manifest(model, reading), indent=1, default=str).encode()}

    def store(part: Any) -> StoredTrees | None:
        wrapped = hasattr(part, "get_booster")
        if type(part) not in _tree_types() or (wrapped and not part.__sklearn_is_fitted__()):
            return None
        member = f"trees/{len(members)}.ubj"
        members[member] = bytes((part.get_booster() if wrapped else part).save_raw("ubj"))
        return StoredTrees(
            member, type(part).__name__, {"missing": part.missing} if wrapped else {}
        )

    try:
        members[ESTIMATOR] = skops.io.dumps(_replaced(model, store))
    except TypeError as error:
        raise InputError(f"This model cannot be saved safely: {error}") from error
    _rebuild(members.__getitem__, trusted, "This model cannot be saved")
    with atomic(Path(path)) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(name, content)


def load(path: str | PathLike[str], *, trusted: Sequence[str] = ()) -> Prospective:
    """Open a saved model, or the one in an `assess` folder, without running code from it."""
    return load_with_manifest(Path(path), trusted)[0]


def load_with_manifest(path: Path, trusted: Sequence[str] = ()) -> tuple[Prospective, Any]:
    path = path / MODEL_FILE if path.is_dir() else path
    with path.open("rb") as opened:
        try:
            with zipfile.ZipFile(opened) as file:
                if sum(member.file_size for member in file.infolist()) > MOST_BYTES:
                    raise InputError(f"{path} unpacks to more than {MOST_BYTES:,} bytes.")
                manifest = json.loads(file.read(MANIFEST))
                if manifest["format_version"] != FORMAT:
                    raise InputError(
                        f"{path} has format version {manifest['format_version']!r}, and this "
                        f"release reads version {FORMAT}. Upgrade forelearn."
                    )
                return _rebuild(file.read, trusted, f"{path} is not loaded"), manifest
        except InputError:
            raise
        except Exception as error:  # zipfile, json, skops and XGBoost each have their own.
            raise InputError(f"{path} is damaged, or is not a forelearn model: {error}") from error


def _manifest(model: Prospective, reading: dict[str, Any] | None) -> dict[str, Any]:
    clock, encoding = model.clock_, model.encoding_
    return {
        "format_version": FORMAT,
        "versions": {name: version(name) for name in ("forelearn", "scikit-learn", "skops")},
        "estimator": type(model).__name__,
        "columns": model.columns_,
        "time": {
            "origin": "1970-01-01T00:00:00" if clock.dated else 0,
            "unit": "s" if clock.dated else "as given",
            "zone": clock.zone,
            "clock": "wall" if clock.wall else "elapsed",
        },
        "categories": {
            str(name): categories
            for name, categories in zip(encoding.names, encoding.categories, strict=True)
            if categories is not None
        },
        "classes": model.classes_.tolist() if hasattr(model, "classes_") else None,
        "reading": reading,
    }


def _rebuild(read: Callable[[str], bytes], trusted: Sequence[str], refusal: str) -> Prospective:
    import skops.io

    content = read(ESTIMATOR)
    named = skops.io.get_untrusted_types(data=content)
    if unsafe := [name for name in named if name not in trusted and not _is_safe(name)]:
        raise InputError(
            f"{refusal}, because it holds types that cannot be loaded safely. If you trust "
            f"them, and where the file comes from, pass trusted={unsafe} to save and load."
        )
    kinds: dict[str, Any] = {kind.__name__: kind for kind in _tree_types()}

    def restore(part: Any) -> Any:
        if not isinstance(part, StoredTrees):
            return None
        trees = kinds[part.kind](**part.settings)
        trees.load_model(bytearray(read(part.member)))
        return trees

    model = _replaced(skops.io.loads(content, trusted=named), restore)
    if not isinstance(model, Prospective):
        raise InputError(f"{refusal}, because it holds no forelearn estimator.")
    return model


def _tree_types() -> tuple[type, ...]:
    from xgboost import Booster, XGBClassifier, XGBRegressor

    return Booster, XGBClassifier, XGBRegressor


def _is_safe(name: str) -> bool:
    """Accept this package's plain holders of data, and never a function or an imported name."""
    module, _, attribute = name.rpartition(".")
    if not module.startswith(OWN_MODULES):
        return name in OTHER_TYPES
    cls = getattr(importlib.import_module(module), attribute, None)
    return (
        isinstance(cls, type)
        and cls.__module__ == module
        and (
            is_dataclass(cls) or issubclass(cls, tuple | Embedding | Learner | Model | Prospective)
        )
    )


def _replaced(root: Any, replacement: Callable[[Any], Any]) -> Any:
    """Copy `root`, with each part for which `replacement` gives something swapped for that."""
    swaps: dict[int, Any] = {}
    seen, waiting = set(), [root]
    while waiting:
        part = waiting.pop()
        if id(part) not in seen:
            seen.add(id(part))
            if (swap := replacement(part)) is None:
                waiting.extend(_children(part))
            else:
                swaps[id(part)] = swap
    return deepcopy(root, swaps)


def _children(part: Any) -> Iterator[Any]:
    if isinstance(part, list | tuple):
        yield from part
    elif isinstance(part, dict):
        yield from part.values()
    elif not isinstance(part, type):
        yield from getattr(part, "__dict__", {}).values()
