"""A saved model's file: a zip of a manifest, the model as JSON, and the files that it refers to."""

import hashlib
import json
import warnings
import zipfile
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any, cast

from forelearn.errors import InputError
from forelearn.estimator.frozen import Frozen
from forelearn.files import atomic, finish
from forelearn.storage import format_1
from forelearn.storage.probes import VersionCheck, last_step
from forelearn.storage.serialisation import Reader, Writer
from forelearn.storage.user_objects import untrusted_types
from forelearn.tables.options import Reading
lazy from forelearn.estimator.prospective import Prospective

FORMAT = 3
MODEL_FILE = "model.forelearn"
MANIFEST, TREE = "manifest.json", "model.json"
MAX_BYTES = 2_000_000_000
LIBRARIES = ("forelearn", "numpy", "pandas", "skops", "holidays")


def save(
    model: Prospective,
    path: str | PathLike[str],
    *,
    trusted: Sequence[str] = (),
    reading: dict[str, Any] | None = None,
    promise: dict[str, Any] | None = None,
    settings: dict[str, Any] | None = None,
) -> None:
    """Write a fitted estimator, or refuse if `load`, with the same `trusted`, would refuse it.

    Parameters
    ----------
    model : ProspectiveClassifier, ProspectiveRegressor or Pipeline
        The fitted estimator, or a pipeline that ends in one.
    path : str or path
        The file. An earlier one is replaced only once the new one is complete.
    trusted : list of str, optional
        The names of types of your own, which are otherwise refused.
    reading : dict, optional
        The options with which the commands read a file for this model. `assess` sets them.
    promise : dict, optional
        The expected error, against which `forelearn check` tests the model. `assess` sets it.
    settings : dict, optional
        The options with which `forelearn update` assesses again. `assess` sets them.
    """
    from sklearn.utils.validation import check_is_fitted

    if not isinstance(last := last_step(model), Frozen):
        raise InputError(
            "Only forelearn's estimators, and pipelines that end in one, can be saved, "
            f"not {type(last).__name__}."
        )
    check_is_fitted(model)
    writer = Writer()
    tree = writer.serialise(model)
    _rebuild(tree, Reader(writer.files, trusted), "This model cannot be saved")
    metadata = {"reading": reading, "promise": promise, "settings": writer.serialise(settings)}
    metadata = json.loads(json.dumps(metadata, default=str))
    members = {TREE: json.dumps(tree, allow_nan=False).encode(), **writer.files}
    manifest = _description(last, writer.files) | metadata | {"sha256": _digest(members, metadata)}
    with atomic(Path(path)) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr(MANIFEST, json.dumps(manifest, indent=1, default=str))
        for name, content in members.items():
            file.writestr(name, content)


def load(path: str | PathLike[str], *, trusted: Sequence[str] = ()) -> Prospective:
    """Open a saved estimator without running code from it.

    Parameters
    ----------
    path : str or path
        A file that `save` wrote, or a folder that `assess` wrote.
    trusted : list of str, optional
        The names of types of your own that the file may hold.
    """
    return cast("Prospective", load_with_manifest(Path(path), trusted)[0])


def load_with_manifest(
    path: Path, trusted: Sequence[str] = (), frozen: bool = False
) -> tuple[Frozen, Any]:
    """A `frozen` model predicts like the estimator, but cannot be fitted or saved again."""
    finish(path if path.is_dir() else path.parent)
    path = path / MODEL_FILE if path.is_dir() else path
    with path.open("rb") as opened:
        try:
            with zipfile.ZipFile(opened) as file:
                if sum(member.file_size for member in file.infolist()) > MAX_BYTES:
                    raise InputError(f"{path} unpacks to more than {MAX_BYTES:,} bytes.")
                members = {name: file.read(name) for name in file.namelist()}
            manifest = {"promise": None, "settings": None} | json.loads(members.pop(MANIFEST))
            tree, files = _migrated(manifest, members, path)
            if manifest["reading"] is not None:
                Reading(**manifest["reading"])
            check = VersionCheck(manifest["versions"]["scikit-learn"])
            reader = Reader(files, trusted, frozen, check)
            model = _rebuild(tree, reader, f"{path} is not loaded")
            manifest["settings"] = reader.deserialise(manifest["settings"])
        except InputError:
            raise
        except Exception as error:  # zipfile, json, skops and XGBoost each have their own.
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise InputError(
                f"{path} is damaged, or is not a forelearn model: {' '.join(cause.split())[:200]}"
            ) from error
    if check.unverified:
        last_step(model).version_advice = check.advice
        message = f"{path} is too old to test that its predictions are unchanged. {check.advice}"
        warnings.warn(message, stacklevel=3)
    return model, manifest


def _migrated(
    manifest: dict[str, Any], members: dict[str, bytes], path: Path
) -> tuple[Any, Mapping[str, bytes]]:
    if manifest["format_version"] == 1:
        return format_1.migrate(members)
    if manifest["format_version"] not in (2, FORMAT):
        raise InputError(
            f"{path} has format version {manifest['format_version']!r}, and this "
            f"release reads up to version {FORMAT}. Upgrade forelearn."
        )
    if manifest["sha256"] != _digest(members, manifest if manifest["format_version"] > 2 else {}):
        raise ValueError("its content has changed since it was saved")
    return json.loads(members[TREE]), members


def _digest(members: Mapping[str, bytes], manifest: dict[str, Any]) -> str:
    digest = hashlib.sha256()
    for name in sorted(name for name in members if not name.endswith("/")):
        digest.update(members[name])
    for name in ("reading", "promise", "settings"):
        if manifest.get(name) is not None:
            digest.update(json.dumps(manifest[name], sort_keys=True).encode())
    return digest.hexdigest()


@cache
def _library_versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def _description(model: Frozen, files: Mapping[str, bytes]) -> dict[str, Any]:
    """Return the versions, and a summary of the model for people to read."""
    import sklearn

    clock, encoding = model.clock_, model.encoding_
    versions = _library_versions() | {"scikit-learn": sklearn.__version__}
    if any(name.endswith(".ubj") for name in files):
        import xgboost

        versions["xgboost"] = xgboost.__version__
    return {
        "format_version": FORMAT,
        "versions": versions,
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
    }


def _rebuild(tree: Any, reader: Reader, refusal: str) -> Frozen:
    untrusted: set[str] = set()
    for name, content in reader.files.items():
        if name.endswith(".skops"):
            untrusted |= untrusted_types(content, reader.trusted)
    if untrusted:
        # skops trusts only the scikit-learn classes of the installed version.
        check = reader.version_check
        advice = f" {check.advice}" if check and check.applies else ""
        raise InputError(
            f"{refusal}, because it holds types that cannot be loaded safely. If you trust them, "
            f"and where the file comes from, pass trusted={sorted(untrusted)} to save and load."
            f"{advice}"
        )
    model = reader.deserialise(tree)
    if not isinstance(last_step(model), Frozen):
        raise InputError(f"{refusal}, because it holds no forelearn estimator.")
    return cast(Frozen, model)
