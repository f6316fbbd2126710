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

from forelearn.storage.serialisation import XGBOOST_ROLES, Node, Writer
from forelearn.storage.trees import SCIKIT_TREES, join_trees
from forelearn.storage.user_objects import PLACEHOLDER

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
"""What was added to each kind since: fields, and fitted attributes, which end in an underscore."""
RENAMED = {"_single_time": "single_time_"}
CYCLE_FEATURES = ("ticks", "pattern", "slopes", "basis", "score", "finding")


def migrate(members: Mapping[str, bytes]) -> tuple[Any, dict[str, bytes]]:
    """Return the model as a serialised tree, and the files that it refers to."""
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
        # A user's subclass is loaded as it was saved, so it lacks the attributes added since.
        state = _state(self.schema)
        name = "ProspectiveClassifier" if "classes_" in state else "ProspectiveRegressor"
        base = self._built_in(
            name, {key: self.value(state[key]) for key in RENAMED if key in state}
        )
        return Node(kind="completed", own=root, base=base)

    def value(self, node: dict[str, Any]) -> Any:
        """Return primitives and arrays as they are, and objects as nodes."""
        match node["__loader__"], node["__class__"]:
            case "JsonNode", _:
                return json.loads(node["content"])
            case "ListNode", "list":
                return [self.value(item) for item in node["content"]]
            case "TupleNode", "tuple":
                return tuple(self.value(item) for item in node["content"])
            case "DictNode", "dict" if _has_text_keys(node):
                return {name: self.value(item) for name, item in node["content"].items()}
            case "NdArrayNode", name if node["__module__"] == "numpy":
                return self._array(node, scalar=name != "ndarray")
        if _is_built_in(node):
            return self._built_in(node["__class__"], self.value(node["content"]) or {})
        if node["__module__"].startswith("sklearn.") and node["__class__"] in SCIKIT_TREES:
            return self._trees(node) or self._user_object(node)
        return self._user_object(node)

    def _array(self, node: dict[str, Any], scalar: bool) -> Any:
        if node["type"] == "json":
            return np.array([self.value(item) for item in node["content"]], dtype=object)
        array = np.load(io.BytesIO(self.skops.read(node["file"])), allow_pickle=False)
        return array[()] if scalar else array

    def _built_in(self, name: str, state: dict[str, Any]) -> Node:
        if name == "StoredTrees":
            trees = self.members[state["member"]]
            return self.writer.xgboost(trees, XGBOOST_ROLES[state["kind"]], state["settings"])
        kind = KIND_OF_CLASS[name]
        if name == "Auto" and "pattern_" in state:
            kind = "embedding/cycles"
            state = {field: state.get(f"{field}_") for field in CYCLE_FEATURES}
        state = {RENAMED.get(key, key): item for key, item in state.items()} | ADDED.get(kind, {})
        # scikit-learn leaves its version and its caches under private names.
        public = {key: item for key, item in state.items() if not key.startswith("_")}
        fitted = {key: public.pop(key) for key in list(public) if key.endswith("_")}
        return self.writer.record(kind, public, fitted)

    def _trees(self, node: dict[str, Any]) -> Node | None:
        state = _state(node)
        if "n_outputs_" not in state:
            return None
        estimators = state["estimators_"]["content"] if "estimators_" in state else [node]
        trees = [_node_arrays(self.value(_state(tree)["tree_"]["content"])) for tree in estimators]
        return self.writer.serialise(join_trees(self.value(state["n_features_in_"]), trees))

    def _user_object(self, node: dict[str, Any]) -> Node:
        """Extract a user's own object into a separate skops file."""
        parts: list[Node] = []
        files: set[str] = set()

        def extract(part: Any) -> Any:
            if isinstance(part, list):
                return [extract(item) for item in part]
            if not isinstance(part, dict):
                return part
            if _is_built_in(part):
                parts.append(self.value(part))
                return _placeholder(len(parts) - 1)
            if isinstance(part.get("file"), str):
                files.add(part["file"])
            return {key: extract(item) for key, item in part.items()}

        schema = extract(node) | {key: self.schema[key] for key in ("protocol", "_skops_version")}
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as skops:
            skops.writestr("schema.json", json.dumps(schema))
            for name in sorted(files):
                skops.writestr(name, self.skops.read(name))
        return self.writer.skops(buffer.getvalue(), parts)


def _state(node: dict[str, Any]) -> dict[str, Any]:
    return node["content"]["content"]


def _node_arrays(tree: dict[str, Any]) -> dict[str, Any]:
    """Return the arrays of a scikit-learn tree, from the records in which the file has them."""
    nodes = tree["nodes"]
    return {name: nodes[name] for name in ("feature", "threshold", "missing_go_to_left")} | {
        "children_left": nodes["left_child"],
        "children_right": nodes["right_child"],
        "value": tree["values"],
    }


def _is_built_in(node: dict[str, Any]) -> bool:
    return node.get("__loader__") == "ObjectNode" and node["__module__"].startswith("forelearn.")


def _has_text_keys(node: dict[str, Any]) -> bool:
    return all(kind["__class__"] == "str" for kind in node["key_types"]["content"])


def _placeholder(number: int) -> dict[str, Any]:
    """Return skops' schema for the placeholder of a built-in part."""

    def node(loader: str, name: str, **rest: Any) -> dict[str, Any]:
        return {"__loader__": loader, "__module__": "builtins", "__class__": name, **rest}

    return node(
        "DictNode",
        "dict",
        content={PLACEHOLDER: node("JsonNode", "str", content=str(number), is_json=True)},
        key_types=node("ListNode", "list", content=[node("TypeNode", "str")]),
    )
