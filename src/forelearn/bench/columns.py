"""The columns that say whose rows a table holds: a label for each role, then the swept settings."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from forelearn.bench.entries import Entry

# A swept setting with one of these names gets its role as a prefix.
TAKEN = {
    *("seed", "cutoff", "risk", "diverged", "task", "entrant", "measure", "median", "low", "high"),
    *("step", "gap", "regret", "t", "action", "position", "reward"),
    *("origin", "error", "series", "past", "y", "prediction"),
}


class Columns:
    def __init__(self, entries: Iterable[tuple[str, Entry]], taken: Iterable[str] = ()) -> None:
        """Take every entry of a table, each with its role, and the table's further columns."""
        values: dict[tuple[str, str], list[Any]] = defaultdict(list)
        roles = set()
        for role, entry in entries:
            roles.add(role)
            for setting, value in entry.swept.items():
                values[role, setting].append(value)
        settings = [setting for _, setting in values]
        shared = {setting for setting in settings if settings.count(setting) > 1}
        shared |= {*roles, *TAKEN, *taken}
        self._names = {
            (role, setting): f"{role}_{setting}"
            if setting in shared or role == "refit"
            else setting
            for role, setting in values
        }
        self._types = {key: _type_of(seen) for key, seen in values.items()}

    def describe(self) -> dict[str, dict[str, str]]:
        """Return each swept column's role, setting and type, for the table's provenance."""
        return {
            name: {"role": role, "setting": setting, "type": self._types[role, setting]}
            for (role, setting), name in self._names.items()
        }

    def row(self, entries: Mapping[str, Entry | None]) -> dict[str, Any]:
        """Return these entries' labels and swept values. A recency or a refit has no label."""
        given = {role: entry for role, entry in entries.items() if entry}
        row: dict[str, Any] = {
            r: e.label for r, e in given.items() if r not in ("recency", "refit")
        }
        for role, entry in given.items():
            for setting, value in entry.swept.items():
                as_text = self._types[role, setting] == "string" and not isinstance(value, str)
                row[self._names[role, setting]] = json.dumps(value) if as_text else value
        return row


def _type_of(values: list[Any]) -> str:
    kinds = frozenset(map(type, values))
    if kinds == {bool}:
        return "bool"
    return "int64" if kinds == {int} else "double" if kinds <= {int, float} else "string"
