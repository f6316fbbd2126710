"""Laying a user's config over the files in `config/`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

WHOLE_STUDY = {"processes", "learners", "cutoffs"}


def with_shipped(
    files: Iterable[str | Path], given: Mapping[str, Any], command_line: Mapping[str, Any] = {}
) -> dict[str, Any]:
    """Merge mappings deeply and replace lists, but keep users' own studies apart from ours."""
    shipped: dict[str, Any] = {}
    for file in files:
        shipped = _merged(shipped, yaml.load(Path(file).read_bytes(), yaml.CSafeLoader))
    nested = {key: value for key, value in command_line.items() if not isinstance(value, str)}
    given = _typed(given, nested)
    if isinstance(studies := given.get("studies"), Mapping):
        for name in studies.keys() & shipped["studies"].keys():
            keys = set(studies[name]) if isinstance(studies[name], Mapping) else set()
            if keys >= WHOLE_STUDY:
                del shipped["studies"][name]
                shipped["claims"].pop(name, None)
            elif keys & {"processes", "learners"}:
                # Their names and captions are about other curves.
                shipped["studies"][name].pop("figures", None)
    if isinstance(foraging := given.get("foraging"), Mapping):
        if isinstance(foraging.get("world"), Mapping) and "kind" in foraging["world"]:
            del shipped["foraging"]["world"]
        if "agents" in foraging:
            del shipped["foraging"]["paper_agents"]
    for name in given.get("claims") or () if isinstance(given.get("claims"), Mapping) else ():
        shipped["claims"].pop(name, None)
    return _merged(shipped, given)


def _merged(base: Any, over: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(over, Mapping)):
        return over
    return {**base, **{key: _merged(base.get(key), value) for key, value in over.items()}}


def _typed(value: Any, raw: Any) -> Any:
    """Read what Snakemake's `--config` leaves as text, such as a nested null, as a file would."""
    if isinstance(value, Mapping) and isinstance(raw, Mapping):
        return {key: _typed(inner, raw.get(key)) for key, inner in value.items()}
    if isinstance(value, list) and value == raw:
        return [_typed(inner, inner) for inner in value]
    if isinstance(value, str) and value == raw and value:
        tag = yaml.resolver.Resolver().resolve(yaml.ScalarNode, value, (True, False))
        if tag.rpartition(":")[2] in {"null", "bool", "int", "float"}:
            return yaml.safe_load(value)
    return value
