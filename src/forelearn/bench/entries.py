"""Checking one part of the config, with one message that names the key and what is allowed."""

import dataclasses
import importlib.util
import inspect
import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from forelearn.bench.fingerprint import code_digest, content_digest, digest
from forelearn.errors import InputError
from forelearn.learners.module import as_learner
from forelearn.plugins import Plugin, load_class

NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}"
MAX_VARIANTS = 10_000


def refuse(key: str, problem: str) -> InputError:
    return InputError(f"config key '{key.lstrip('.')}': {problem}")


def check_name(name: object, key: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(NAME, name):
        raise refuse(key, f"{name!r} is not allowed; use up to 40 letters, digits, '_' and '-'")
    return name


def check_choice(name: object, allowed: Collection[str], key: str) -> None:
    if name not in list(allowed):
        raise refuse(key, f"unknown name {name!r}; allowed: {', '.join(allowed)}")


def check_distinct(names: Iterable[str], key: str, remedy: str) -> None:
    # Some file systems ignore case.
    for name, count in Counter(name.lower() for name in names).items():
        if count > 1:
            raise refuse(key, f"{name!r} occurs {count} times; {remedy}")


def _setting_names(cls: type) -> list[str]:
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls) if field.init]
    return list(inspect.signature(cls).parameters)


def construct[T](cls: type[T], given: object, key: str, also: Collection[str] = ()) -> T:
    """Build `cls` from a mapping, which may hold the keys in `also` besides its settings."""
    known = _setting_names(cls)
    allowed = ", ".join([*also, *known]) or "none"
    if not isinstance(given, Mapping):
        raise refuse(key, f"expected a mapping, got {given!r}; allowed keys: {allowed}")
    for name in given:
        if name not in known and name not in also:
            raise refuse(f"{key}.{name}", f"unknown key; allowed: {allowed}")
    try:
        return cls(**{name: value for name, value in given.items() if name not in also})
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(
            f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]
        )
        problem = first["msg"].removeprefix("Value error, ")
        got = f", got {first['input']!r}" if where and first["type"] != "missing" else ""
        raise refuse(key + where, problem + got) from None
    except (TypeError, ValueError) as error:
        raise refuse(key, str(error)) from None


@dataclasses.dataclass(frozen=True, eq=False)
class Entry:
    """A plug-in as the config names it. A sweep gives several, which share their label."""

    key: str
    label: str
    plugin: Plugin
    instance: Any
    options: dict[str, Any]
    """The keys that place it in its study, as opposed to its own settings."""
    sweep: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    inputs: Collection[str] = ()
    selects: bool = False
    """Whether it stands for its whole sweep, from which each past chooses."""

    @property
    def swept(self) -> dict[str, Any]:
        return {name: self.plugin["settings"][name] for name in self.sweep if not self.selects}

    @property
    def has_user_code(self) -> bool:
        return not self.plugin["target"].startswith("forelearn.")

    @cached_property
    def fingerprint(self) -> str:
        named = [self.plugin["settings"].get(name) for name in ("file", "folder")]
        source = self.plugin["target"].rpartition(":")[0]
        named.append(source if source.endswith(".py") else None)
        paths = [Path(path) for path in [*named, *self.inputs] if isinstance(path, str)]
        contents = [content_digest(path) for path in paths if path.exists()]
        code = None if self.has_user_code else code_digest(self.plugin["target"])
        return digest(self.plugin, code, contents)

    def describe(self) -> dict[str, Any]:
        """Return what a table's provenance says about it."""
        fixed = {k: v for k, v in self.plugin["settings"].items() if k not in self.sweep}
        given = {"sweep": self.sweep, "inputs": self.inputs}
        return {**self.plugin, "settings": fixed, **{k: v for k, v in given.items() if v}}


def plugin_of(instance: Any, target: str, given: Mapping[str, Any]) -> Plugin:
    """Describe an instance with its defaults filled in, so that a table records all of them."""
    names = _setting_names(type(instance))
    values = {name: getattr(instance, name) for name in names if hasattr(instance, name)}
    if not hasattr(instance, "__pydantic_fields__"):
        values = {name: given[name] for name in names if name in given}
    return Plugin(target=target, settings=to_jsonable_python(values))


def read_entry(
    given: object, key: str, kinds: Mapping[str, str], base: type, options: Collection[str] = ()
) -> list[Entry]:
    """Return the entry, once for each combination of its swept values."""
    fields = dict(given) if isinstance(given, Mapping) else {"kind": given}
    target, label, cls = _find_class(fields.get("kind"), f"{key}.kind", kinds, base)
    label = check_name(fields.get("label", label), f"{key}.label")
    # A class's own setting wins over a key of ours with the same name.
    own = {"sweep", "inputs", "select", "refit", "losses"} & {*_setting_names(cls)}
    ours = [name for name in ("sweep", "inputs", *options) if name not in own]
    placing = {name: fields[name] for name in ours if name in fields}
    sweep = _read_sweep(placing["sweep"], f"{key}.sweep", cls, fields) if "sweep" in placing else {}
    inputs = _read_inputs(placing.get("inputs", []), f"{key}.inputs")
    entries = []
    for values in itertools.product(*sweep.values()):
        varied = fields | dict(zip(sweep, values, strict=True))
        try:
            instance: Any = construct(cls, varied, key, also=["kind", "label", *ours])
        except InputError as error:
            swept = rf"{re.escape(key.lstrip('.'))}(?=\.({'|'.join(sweep)})\b)"
            blamed = re.sub(swept, r"\g<0>.sweep", str(error)) if sweep else str(error)
            raise InputError(blamed) from None
        plugin = plugin_of(instance, target, varied)
        entries.append(Entry(key, label, plugin, instance, placing, sweep, inputs))
    if len({digest(entry.swept) for entry in entries}) < len(entries):
        raise refuse(f"{key}.sweep", "a value occurs twice; give each one once")
    return entries


def _find_class(
    kind: object, key: str, kinds: Mapping[str, str], base: type
) -> tuple[str, str, type]:
    """Return a kind's target, default label and class."""
    if isinstance(kind, str) and ":" in kind:
        target, label = kind, kind.rpartition(":")[2].lower()
    else:
        check_choice(kind, [*kinds, "FILE.py:CLASS"], key)
        target, label = kinds[str(kind)], str(kind)
    try:
        cls = as_learner(load_class(target))
    except Exception as error:
        raise refuse(key, f"cannot load {target!r}: {error}") from None
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise refuse(key, f"{target!r} is not a subclass of {base.__module__}.{base.__name__}")
    return target, label, cls


def _read_sweep(sweep: object, key: str, cls: type, fields: Collection[str]) -> dict[str, Any]:
    if not isinstance(sweep, Mapping) or not sweep:
        raise refuse(key, f"expected {{SETTING: [VALUES], ...}}, got {sweep!r}")
    for name, values in sweep.items():
        check_choice(name, _setting_names(cls), f"{key}.{name}")
        if not isinstance(values, list | tuple) or not values:
            raise refuse(f"{key}.{name}", f"expected a list of values, got {values!r}")
        if name in fields:
            raise refuse(
                f"{key}.{name}", "the entry also fixes this setting; remove one of the two"
            )
    if (variants := math.prod(map(len, sweep.values()))) > MAX_VARIANTS:
        raise refuse(key, f"{variants:,} combinations; allowed: at most {MAX_VARIANTS:,}")
    return to_jsonable_python(sweep)


def _read_inputs(inputs: object, key: str) -> list[str]:
    if not isinstance(inputs, list | tuple) or not all(isinstance(path, str) for path in inputs):
        raise refuse(key, f"expected a list of files or folders, got {inputs!r}")
    for path in inputs:
        if not Path(path).exists():
            raise refuse(key, f"{path!r} does not exist")
    return list(inputs)


def read_entries(
    given: Iterable[object],
    key: str,
    kinds: Mapping[str, str],
    base: type,
    options: Collection[str] = (),
) -> list[Entry]:
    read = [read_entry(e, f"{key}[{i}]", kinds, base, options) for i, e in enumerate(given)]
    check_distinct((variants[0].label for variants in read), key, "give each a different 'label'")
    return [entry for variants in read for entry in variants]


def chosen(entries: list[Entry], labels: object, key: str) -> list[Entry]:
    """Return the entries with these labels, or all of them for None."""
    if labels is None:
        return entries
    allowed = dict.fromkeys(entry.label for entry in entries)
    if not isinstance(labels, list | tuple) or not labels:
        raise refuse(key, f"expected a list of some of: {', '.join(allowed)}")
    for label in labels:
        check_choice(label, allowed, key)
    return [entry for entry in entries if entry.label in labels]


def lacking(entry: Entry) -> str | None:
    """Say why an entry cannot run here, if it needs an optional library that is missing."""
    needed = getattr(entry.instance, "requires", None)
    if needed and importlib.util.find_spec(needed) is None:
        where = entry.key.lstrip(".").rpartition("[")[0]
        return f"{where}: {entry.label} needs the package '{needed}'"
    return None
