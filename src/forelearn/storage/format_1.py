"""The migration from format 1, a skops file that named the package's classes of that time.

Its schema is read as data, so none of those classes need exist. The constants here are those that
the models' predictions then took from the code.
"""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from forelearn.storage.foreign import PART
from forelearn.storage.plain import XGBOOST_ROLES, Node, Writer
from forelearn.storage.trees import SCIKIT_TREES, tree_fields

KIND_OF_CLASS = {
    "ProspectiveClassifier": "classifier",
    "ProspectiveRegressor": "regressor",
    "Clock": "clock",
    "Encoding": "encoding",
    "Predictor": "predictor",
    "Glm": "glm",
    "Finding": "finding",
    "FoundPeriod": "finding/period",
    "Auto": "embedding/auto",
    "Calendar": "embedding/calendar",
    "Fourier": "embedding/fourier",
    "Monomial": "embedding/monomial",
    "NoTime": "embedding/none",
    "Periods": "embedding/periods",
    "Scaled": "embedding/scaled",
    "Basis": "cycles/basis",
    "Cycle": "cycles/cycle",
    "Pattern": "cycles/pattern",
    "Ramp": "cycles/ramp",
    "Score": "cycles/score",
    "Ticks": "cycles/ticks",
    "Adaptive": "learner/adaptive",
    "AutoLearner": "learner/auto",
    "Cart": "learner/cart",
    "Forest": "learner/forest",
    "BoostedTrees": "learner/gbt",
    "Mlp": "learner/mlp",
    "OnePass": "learner/one_pass",
    "OnlineMlp": "learner/online_mlp",
    "Constant": "model/constant",
    "CyclicLine": "model/cyclic_line",
    "ScikitModel": "model/estimator",
    "LinearModel": "model/linear",
    "Network": "model/network",
    "SumModel": "model/sum",
}
ADDED: dict[str, dict[str, Any]] = {
    "classifier": {"panel_": None, "schedule_": None, "outliers_": []},
    "regressor": {"panel_": None, "schedule_": None, "outliers_": []},
    "encoding": {"indicators": 16},
    "embedding/cycles": {"offset": 0.4871, "digits": 7},
    "cycles/basis": {"clip": 4.0},
    "cycles/cycle": {"offset": 0.4871},
    "cycles/ticks": {"jitter": 0.1},
    "model/cyclic_line": {"least_share": 1e-3},
}
"""What each kind has gained since: fields, and fitted attributes, which end in an underscore."""
RENAMED = {"_single_time": "single_time_"}
CYCLE_FEATURES = ("ticks", "pattern", "slopes", "basis", "score", "finding")


def migrate(members: Mapping[str, bytes]) -> tuple[Any, dict[str, bytes]]:
    """Return the model as a tree of plain data, and the files that the tree names."""
    with zipfile.ZipFile(io.BytesIO(members["estimator.skops"])) as skops:
        migration = _Migration(skops, members)
        return migration.estimator(), migration.writer.files


class _Migration:
    def __init__(self, skops: zipfile.ZipFile, members: Mapping[str, bytes]) -> None:
        self.skops, self.members, self.writer = skops, members, Writer()
        self.schema = json.loads(skops.read("schema.json"))

    def estimator(self) -> Node:
        root = self.value(self.schema)
        if root["kind"] != "skops":
            return root
        # A user's subclass comes back as it was saved, without what the estimators have gained.
        state = _state(self.schema)
        name = "ProspectiveClassifier" if "classes_" in state else "ProspectiveRegressor"
        base = self._ours(name, {key: self.value(state[key]) for key in RENAMED if key in state})
        return Node(kind="completed", own=root, base=base)

    def value(self, node: dict[str, Any]) -> Any:
        """Return plain values as they are, and objects as nodes."""
        match node["__loader__"], node["__class__"]:
            case "JsonNode", _:
                return json.loads(node["content"])
            case "ListNode", "list":
                return [self.value(each) for each in node["content"]]
            case "TupleNode", "tuple":
                return tuple(self.value(each) for each in node["content"])
            case "DictNode", "dict" if _has_text_keys(node):
                return {name: self.value(each) for name, each in node["content"].items()}
            case "NdArrayNode", name if node["__module__"] == "numpy":
                return self._array(node, scalar=name != "ndarray")
        if _is_ours(node):
            return self._ours(node["__class__"], self.value(node["content"]) or {})
        if node["__module__"].startswith("sklearn.") and node["__class__"] in SCIKIT_TREES:
            return self._trees(node) or self._foreign(node)
        return self._foreign(node)

    def _array(self, node: dict[str, Any], scalar: bool) -> Any:
        if node["type"] == "json":
            return np.array([self.value(each) for each in node["content"]], dtype=object)
        array = np.load(io.BytesIO(self.skops.read(node["file"])), allow_pickle=False)
        return array[()] if scalar else array

    def _ours(self, name: str, state: dict[str, Any]) -> Node:
        if name == "StoredTrees":
            trees = self.members[state["member"]]
            return self.writer.xgboost(trees, XGBOOST_ROLES[state["kind"]], state["settings"])
        kind = KIND_OF_CLASS[name]
        if name == "Auto" and "pattern_" in state:
            kind = "embedding/cycles"
            state = {field: state.get(f"{field}_") for field in CYCLE_FEATURES}
        state = {RENAMED.get(key, key): each for key, each in state.items()} | ADDED.get(kind, {})
        # scikit-learn leaves its version and its caches under private names.
        public = {key: each for key, each in state.items() if not key.startswith("_")}
        fitted = {key: public.pop(key) for key in list(public) if key.endswith("_")}
        return self.writer.record(kind, public, fitted)

    def _trees(self, node: dict[str, Any]) -> Node | None:
        state = _state(node)
        if "n_outputs_" not in state:
            return None
        estimators = state["estimators_"]["content"] if "estimators_" in state else [node]
        trees = [self.value(_state(each)["tree_"]["content"]) for each in estimators]
        given = tree_fields(self.value(state["n_features_in_"]), trees)
        return self.writer.record("model/decision_trees", given, {})

    def _foreign(self, node: dict[str, Any]) -> Node:
        """Cut a user's own object out, as a skops file of its own."""
        parts: list[Node] = []
        files: set[str] = set()

        def cut(part: Any) -> Any:
            if isinstance(part, list):
                return [cut(each) for each in part]
            if not isinstance(part, dict):
                return part
            if _is_ours(part):
                parts.append(self.value(part))
                return _stand_in(len(parts) - 1)
            if isinstance(part.get("file"), str):
                files.add(part["file"])
            return {key: cut(each) for key, each in part.items()}

        schema = cut(node) | {key: self.schema[key] for key in ("protocol", "_skops_version")}
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as skops:
            skops.writestr("schema.json", json.dumps(schema))
            for name in sorted(files):
                skops.writestr(name, self.skops.read(name))
        return self.writer.foreign(buffer.getvalue(), parts)


def _state(node: dict[str, Any]) -> dict[str, Any]:
    return node["content"]["content"]


def _is_ours(node: dict[str, Any]) -> bool:
    return node.get("__loader__") == "ObjectNode" and node["__module__"].startswith("forelearn.")


def _has_text_keys(node: dict[str, Any]) -> bool:
    return all(kind["__class__"] == "str" for kind in node["key_types"]["content"])


def _stand_in(number: int) -> dict[str, Any]:
    """Return skops' schema for the dictionary that stands for a part."""

    def node(loader: str, name: str, **rest: Any) -> dict[str, Any]:
        return {"__loader__": loader, "__module__": "builtins", "__class__": name, **rest}

    return node(
        "DictNode",
        "dict",
        content={PART: node("JsonNode", "str", content=str(number), is_json=True)},
        key_types=node("ListNode", "list", content=[node("TypeNode", "str")]),
    )
