"""Serialising a model to a JSON tree and the files that it refers to, and back.

Numbers, text, None and lists are stored as they are. Everything else is a dictionary with a `kind`.
An object of one of `KINDS` has `fields`, which go to its constructor, and `fitted`, which holds its
attributes that end in an underscore.
"""

import datetime
import importlib
import io
import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from forelearn.errors import InputError
from forelearn.storage.kinds import FROZEN_KINDS, KINDS
from forelearn.storage.probes import VersionCheck, make_probes
from forelearn.storage.trees import as_decision_trees
from forelearn.storage.user_objects import dump_user_object, load_user_object
from forelearn.terms.holidays import Holidays, is_package_calendar

_KIND_OF_CLASS = {f"forelearn.{target}": kind for kind, target in KINDS.items()}
XGBOOST_ROLES = {"Booster": "trees", "XGBClassifier": "classifier", "XGBRegressor": "regressor"}


class Node(dict[str, Any]):
    """A value that is already serialised."""


@dataclass
class Writer:
    """Serialises values, and collects the files that their nodes refer to."""

    files: dict[str, bytes] = field(default_factory=dict)
    _counts: Counter[str] = field(default_factory=Counter, init=False)

    def serialise(self, value: Any) -> Any:
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return Node(kind="number", text=str(value))
        if value is None or type(value) in (bool, int, float, str, Node):
            return value
        if type(value) is list:
            return [self.serialise(item) for item in value]
        if type(value) is tuple:
            return Node(kind="tuple", items=self.serialise(list(value)))
        if type(value) is set:
            return Node(kind="set", items=self.serialise(sorted(value, key=repr)))
        if type(value) is dict:
            return Node(
                kind="dictionary", items=self.serialise([list(pair) for pair in value.items()])
            )
        if type(value) is np.ndarray or isinstance(value, np.generic):
            return self._array(value)
        if isinstance(value, datetime.date | datetime.timedelta):
            return _time_node(value)
        return self._object(as_decision_trees(value) or value)

    def record(self, kind: str, arguments: dict[str, Any], fitted: dict[str, Any]) -> Node:
        node = Node(
            kind=kind, fields={name: self.serialise(item) for name, item in arguments.items()}
        )
        if fitted:
            node["fitted"] = {name: self.serialise(item) for name, item in fitted.items()}
        return node

    def xgboost(self, content: bytes, role: str, settings: dict[str, Any]) -> Node:
        file = self._add("trees", "ubj", content)
        return Node(kind="xgboost", file=file, role=role, settings=self.serialise(settings))

    def skops(self, content: bytes, parts: list[Any]) -> Node:
        file = self._add("own", "skops", content)
        return Node(kind="skops", file=file, parts=self.serialise(parts))

    def _add(self, folder: str, suffix: str, content: bytes) -> str:
        self._counts[folder] += 1
        name = f"{folder}/{self._counts[folder]}.{suffix}"
        self.files[name] = content
        return name

    def _array(self, value: Any) -> Node:
        if value.dtype == object:
            items = self.serialise(value.ravel().tolist())
            return Node(kind="objects", items=items, shape=list(value.shape))
        buffer = io.BytesIO()
        np.save(buffer, value, allow_pickle=False)
        kind = "array" if isinstance(value, np.ndarray) else "scalar"
        return Node(kind=kind, file=self._add("arrays", "npy", buffer.getvalue()))

    def _object(self, value: Any) -> Node:
        if role := _xgboost_role(value):
            trees = value if role == "trees" else value.get_booster()
            settings = {} if role == "trees" else {"missing": value.missing}
            return self.xgboost(bytes(trees.save_raw("ubj")), role, settings)
        if not (kind := _kind_of(value)):
            node = self.skops(*dump_user_object(value, _is_built_in))
            return Node(node, probes=self.serialise(make_probes(value, _is_built_in)))
        if is_dataclass(value):
            arguments = {f.name: getattr(value, f.name) for f in fields(value) if f.init}
        else:
            arguments = value.get_params(deep=False)
        if kind in ("classifier", "regressor"):
            arguments["holidays"] = _serialisable_holidays(arguments["holidays"])
        fitted = {
            name: attribute
            for name, attribute in vars(value).items()
            if _is_fitted(name) and name not in arguments
        }
        return self.record(kind, arguments, fitted)


@dataclass
class Reader:
    """Rebuilds values from their nodes."""

    files: Mapping[str, bytes]
    trusted: Sequence[str]
    frozen: bool = False
    """Whether to build a model that only predicts, which needs far fewer imports."""
    version_check: VersionCheck | None = None

    def deserialise(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.deserialise(item) for item in node]
        if not isinstance(node, dict):
            return node
        match node["kind"]:
            case "number":
                return float(node["text"])
            case "tuple":
                return tuple(self.deserialise(node["items"]))
            case "set":
                return set(self.deserialise(node["items"]))
            case "dictionary":
                return dict(self.deserialise(node["items"]))
            case "objects":
                return np.fromiter(self.deserialise(node["items"]), object).reshape(node["shape"])
            case "array" | "scalar":
                array = np.load(io.BytesIO(self.files[node["file"]]), allow_pickle=False)
                return array if node["kind"] == "array" else array[()]
            case "duration":
                return pd.Timedelta(node["text"])
            case "date":
                return datetime.date.fromisoformat(node["text"])
            case "time":
                stamp = pd.Timestamp(node["text"])
                return stamp.tz_convert(node["zone"]) if node["zone"] else stamp
            case "xgboost" if "nodes" in node:  # Format 2 held the default model's trees twice.
                return self.deserialise(node["nodes"])
            case "xgboost":
                return self._xgboost(node)
            case "skops":
                return self._user_object(node)
            case "completed":  # A user's subclass from format 1, and the attributes that it lacks.
                own = self.deserialise(node["own"])
                vars(own).update(vars(self.deserialise(node["base"])) | vars(own))
                return own
        return self._object(node)

    def _user_object(self, node: dict[str, Any]) -> Any:
        parts, probes = self.deserialise(node["parts"]), self.deserialise(node.get("probes"))
        content, check = self.files[node["file"]], self.version_check
        if not (check and check.applies):
            return load_user_object(content, parts, self.trusted)
        try:
            value = load_user_object(content, parts, self.trusted)
            check.verify(value, probes, _is_built_in)
        except Exception as error:  # A class from another version can fail in any way.
            raise InputError(f"This model is not loaded: {error}. {check.advice}") from error
        return value

    def _xgboost(self, node: dict[str, Any]) -> Any:
        import xgboost

        name = {role: name for name, role in XGBOOST_ROLES.items()}[node["role"]]
        content = bytearray(self.files[node["file"]])
        # OpenMP's threads deadlock after a fork, and XGBoost's format does not keep `nthread`.
        # Its parser ignores that setting, so it is limited separately.
        with threadpool_limits(1, user_api="openmp"):
            if name == "Booster":
                return xgboost.Booster({"nthread": 1}, model_file=content)
            estimator = getattr(xgboost, name)(**self.deserialise(node["settings"]), n_jobs=1)
            estimator.load_model(content)
        return estimator

    def _object(self, node: dict[str, Any]) -> Any:
        if node["kind"] not in KINDS:
            raise ValueError(f"the kind {node['kind']!r} is unknown, or from a later release")
        module, _, name = (FROZEN_KINDS if self.frozen else KINDS)[node["kind"]].partition(":")
        cls = getattr(importlib.import_module(f"forelearn.{module}"), name)
        instance = cls(**{name: self.deserialise(item) for name, item in node["fields"].items()})
        for name, item in node.get("fitted", {}).items():
            if not _is_fitted(name):
                raise ValueError(f"{name!r} is not a fitted attribute")
            vars(instance)[name] = self.deserialise(item)
        return instance


def _time_node(value: datetime.date | datetime.timedelta) -> Node:
    if isinstance(value, datetime.timedelta):
        return Node(kind="duration", text=pd.Timedelta(value).isoformat())
    if isinstance(value, datetime.datetime):
        return Node(kind="time", text=value.isoformat(), zone=getattr(value.tzinfo, "key", None))
    return Node(kind="date", text=value.isoformat())


def _serialisable_holidays(holidays: Any) -> Any:
    """Return the same holidays in types that can be serialised."""
    if is_package_calendar(holidays):
        return Holidays.of_package(holidays)
    if isinstance(holidays, Mapping):
        return {name: _serialisable_holidays(dates) for name, dates in holidays.items()}
    supported = isinstance(holidays, str | tuple | set | np.ndarray)
    return list(holidays) if isinstance(holidays, Collection) and not supported else holidays


def _is_fitted(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _kind_of(value: Any) -> str | None:
    return _KIND_OF_CLASS.get(f"{type(value).__module__}:{type(value).__qualname__}")


def _xgboost_role(value: Any) -> str | None:
    """Return the role of a fitted XGBoost model, whose pickled state would not be portable."""
    cls = type(value)
    role = XGBOOST_ROLES.get(cls.__name__) if cls.__module__.startswith("xgboost.") else None
    return role if role in (None, "trees") or value.__sklearn_is_fitted__() else None


def _is_built_in(value: Any) -> bool:
    return bool(_kind_of(value) or _xgboost_role(value))
