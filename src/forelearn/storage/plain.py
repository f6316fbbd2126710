"""Between a model's objects and plain data: a tree of JSON, and the files that it names.

Numbers, text, None and lists stand as they are. Everything else is a dictionary with a `kind`.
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

from forelearn.storage.foreign import dump_foreign, load_foreign
from forelearn.storage.kinds import FROZEN_KINDS, KINDS
from forelearn.storage.trees import as_decision_trees
from forelearn.terms.holidays import Holidays, is_package_calendar

_KIND_OF = {f"forelearn.{target}": kind for kind, target in KINDS.items()}
XGBOOST_ROLES = {"Booster": "trees", "XGBClassifier": "classifier", "XGBRegressor": "regressor"}


class Node(dict[str, Any]):
    """A value that is plain already."""


@dataclass
class Writer:
    files: dict[str, bytes] = field(default_factory=dict)
    _counts: Counter[str] = field(default_factory=Counter, init=False)

    def plain(self, value: Any) -> Any:
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return Node(kind="number", text=str(value))
        if value is None or type(value) in (bool, int, float, str, Node):
            return value
        if type(value) is list:
            return [self.plain(each) for each in value]
        if type(value) is tuple:
            return Node(kind="tuple", items=self.plain(list(value)))
        if type(value) is set:
            return Node(kind="set", items=self.plain(sorted(value, key=repr)))
        if type(value) is dict:
            return Node(kind="dictionary", items=self.plain([list(pair) for pair in value.items()]))
        if type(value) is np.ndarray or isinstance(value, np.generic):
            return self._array(value)
        if isinstance(value, datetime.date | datetime.timedelta):
            return _plain_time(value)
        return self._object(as_decision_trees(value) or value)

    def record(self, kind: str, given: dict[str, Any], fitted: dict[str, Any]) -> Node:
        node = Node(kind=kind, fields={name: self.plain(each) for name, each in given.items()})
        if fitted:
            node["fitted"] = {name: self.plain(each) for name, each in fitted.items()}
        return node

    def xgboost(self, content: bytes, role: str, settings: dict[str, Any]) -> Node:
        file = self._add("trees", "ubj", content)
        return Node(kind="xgboost", file=file, role=role, settings=self.plain(settings))

    def foreign(self, content: bytes, parts: list[Any]) -> Node:
        return Node(kind="skops", file=self._add("own", "skops", content), parts=self.plain(parts))

    def _add(self, folder: str, suffix: str, content: bytes) -> str:
        self._counts[folder] += 1
        name = f"{folder}/{self._counts[folder]}.{suffix}"
        self.files[name] = content
        return name

    def _array(self, value: Any) -> Node:
        if value.dtype == object:
            items = self.plain(value.ravel().tolist())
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
            return self.foreign(*dump_foreign(value, _has_plain_form))
        if is_dataclass(value):
            given = {each.name: getattr(value, each.name) for each in fields(value) if each.init}
        else:
            given = value.get_params(deep=False)
        if kind in ("classifier", "regressor"):
            given["holidays"] = _plain_holidays(given["holidays"])
        fitted = {n: each for n, each in vars(value).items() if _is_fitted(n) and n not in given}
        return self.record(kind, given, fitted)


@dataclass
class Reader:
    files: Mapping[str, bytes]
    trusted: Sequence[str]
    frozen: bool = False
    """Whether to build a model that only answers, and so imports far less."""

    def value(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.value(each) for each in node]
        if not isinstance(node, dict):
            return node
        match node["kind"]:
            case "number":
                return float(node["text"])
            case "tuple":
                return tuple(self.value(node["items"]))
            case "set":
                return set(self.value(node["items"]))
            case "dictionary":
                return dict(self.value(node["items"]))
            case "objects":
                return np.fromiter(self.value(node["items"]), object).reshape(node["shape"])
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
                return self.value(node["nodes"])
            case "xgboost":
                return self._xgboost(node)
            case "skops":
                parts = self.value(node["parts"])
                return load_foreign(self.files[node["file"]], parts, self.trusted)
            case "completed":
                own = self.value(node["own"])
                vars(own).update(vars(self.value(node["base"])) | vars(own))
                return own
        return self._object(node)

    def _xgboost(self, node: dict[str, Any]) -> Any:
        import xgboost

        name = {role: name for name, role in XGBOOST_ROLES.items()}[node["role"]]
        trees = getattr(xgboost, name)(**self.value(node["settings"]))
        trees.load_model(bytearray(self.files[node["file"]]))
        return trees

    def _object(self, node: dict[str, Any]) -> Any:
        if node["kind"] not in KINDS:
            raise ValueError(f"the kind {node['kind']!r} is unknown, or from a later release")
        module, _, name = (FROZEN_KINDS if self.frozen else KINDS)[node["kind"]].partition(":")
        cls = getattr(importlib.import_module(f"forelearn.{module}"), name)
        built = cls(**{name: self.value(each) for name, each in node["fields"].items()})
        for name, each in node.get("fitted", {}).items():
            if not _is_fitted(name):
                raise ValueError(f"{name!r} is not a fitted attribute")
            vars(built)[name] = self.value(each)
        return built


def _plain_time(value: datetime.date | datetime.timedelta) -> Node:
    if isinstance(value, datetime.timedelta):
        return Node(kind="duration", text=pd.Timedelta(value).isoformat())
    if isinstance(value, datetime.datetime):
        return Node(kind="time", text=value.isoformat(), zone=getattr(value.tzinfo, "key", None))
    return Node(kind="date", text=value.isoformat())


def _plain_holidays(holidays: Any) -> Any:
    """Return the same holidays without other libraries' types."""
    if is_package_calendar(holidays):
        return Holidays.of_package(holidays)
    if isinstance(holidays, Mapping):
        return {name: _plain_holidays(dates) for name, dates in holidays.items()}
    plain = isinstance(holidays, str | tuple | set | np.ndarray)
    return list(holidays) if isinstance(holidays, Collection) and not plain else holidays


def _is_fitted(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _kind_of(value: Any) -> str | None:
    return _KIND_OF.get(f"{type(value).__module__}:{type(value).__qualname__}")


def _xgboost_role(value: Any) -> str | None:
    """Say what fitted trees are. Their pickled state is tied to one version of XGBoost."""
    kind = type(value)
    role = XGBOOST_ROLES.get(kind.__name__) if kind.__module__.startswith("xgboost.") else None
    return role if role in (None, "trees") or value.__sklearn_is_fitted__() else None


def _has_plain_form(value: Any) -> bool:
    return bool(_kind_of(value) or _xgboost_role(value))
