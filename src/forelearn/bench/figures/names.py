"""Display names for a table's labels and swept settings."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from forelearn.bench.wording import shown
from forelearn.losses import LOSSES
from forelearn.summary import TASK, curve_columns

NAMES = ["task", "entrant", "measure", "scored", "timed"]
ENTRANT_ROLES = ["learner", "recency", "embedding"]


@dataclass
class Names:
    labels: Mapping[str, str]
    """The config's names for labels, and for pairs such as `one_pass + none`."""
    provenance: Mapping[str, Any]

    def name(self, label: str) -> str:
        words = (self.labels.get(word, word) for word in label.split("_"))
        return self.labels.get(label) or " ".join(words)

    def added_to(self, risks: pd.DataFrame, axis: str = "") -> pd.DataFrame:
        """Prepend the display names. `task`, `entrant`, `measure` (the weighting) and `scored` (the
        loss) name all that varies except `axis`. `timed` is whether the entrant gets the time.
        """
        keys = curve_columns(risks)
        curves = risks[keys].drop_duplicates()
        samplings = curves[TASK].drop_duplicates()["process"].value_counts()
        rows = curves.to_dict("records")
        names = {
            "task": [self._task(row, samplings[row["process"]] > 1, axis) for row in rows],
            "entrant": [self._entrant(row, axis) for row in rows],
            "measure": [
                self.name(row["weighting"]) + self._swept(row, ["weighting"], axis) for row in rows
            ],
            "scored": list(map(self._loss, rows)),
            "timed": list(map(self._is_timed, rows)),
        }
        named = risks.merge(curves.assign(**names), on=keys, how="left")
        return named[[*NAMES, *risks.columns]]

    def entrants(self, risks: pd.DataFrame) -> pd.DataFrame:
        """Return one named row of each curve."""
        return self.added_to(risks.drop_duplicates(curve_columns(risks)))

    def tuned_columns(self, risks: pd.DataFrame) -> list[str]:
        """Return the columns of the entrants' swept settings."""
        swept = self.provenance.get("swept", {})
        return [name for name in swept if swept[name]["role"] in ENTRANT_ROLES and name in risks]

    def weighting(self, row: Mapping[Any, Any]) -> str:
        """Name a row's weighting with all its settings, swept or not."""
        fixed = self.provenance["settings"]["weightings"][row["weighting"]]["settings"]
        return row["measure"] + _swept_text(fixed, [k for k, v in fixed.items() if np.isscalar(v)])

    def scoring(self, named: pd.DataFrame) -> str:
        """Say on which processes, and with which losses and weightings, these rows were scored."""
        curves = named.drop_duplicates(["task", "scored", "measure"])
        losses = curves.groupby("task", sort=False)["scored"].unique().map(" and ".join)
        on = [f"{loss} on {'; '.join(tasks.index)}" for loss, tasks in losses.groupby(losses)]
        weightings = dict.fromkeys(map(self.weighting, curves.to_dict("records")))
        return f"The loss is {'. It is '.join(on)}. The future's weights: {'; '.join(weightings)}."

    def _loss(self, row: Mapping[Any, Any]) -> str:
        if self.provenance.get("format_version", 1) > 1:
            return LOSSES[row["loss"]].label
        return "0-1 error (squared error for numbers)"

    def _is_timed(self, row: Mapping[Any, Any]) -> bool:
        settings = self.provenance["settings"]
        embedded = not settings["embeddings"][row["embedding"]]["target"].endswith(":NoTime")
        return embedded or bool(settings["learners"][row["learner"]].get("reads_time"))

    def _task(self, row: Mapping[Any, Any], with_sampling: bool, axis: str) -> str:
        sampling = f", {self.name(row['sampling'])}" if with_sampling else ""
        return self.name(row["process"]) + sampling + self._swept(row, TASK, axis)

    def _entrant(self, row: Mapping[Any, Any], axis: str) -> str:
        learner, embedding = row["learner"], row["embedding"]
        settings = self.provenance["settings"]
        if pair := self.labels.get(f"{learner} + {embedding}"):
            name = pair
        elif not settings["embeddings"][embedding]["target"].endswith(":NoTime"):
            name = f"{self.name(learner)} + {self.name(embedding)}"
        elif self._is_timed(row):
            name = self.name(learner)
        else:
            name = f"{self.name(learner)}, no time"
        if "select" in settings["learners"][learner]:
            name += ", tuned"
        name += self._swept(row, ENTRANT_ROLES, axis)
        if pd.notna(every := row.get("refit_every")):
            name += ", refitted" if axis == "refit_every" else f", refitted every {every:.0f}"
            if row["refit_delay"] and axis != "refit_delay":
                name += f", delay {row['refit_delay']:.0f}"
        return name

    def _swept(self, row: Mapping[Any, Any], roles: Iterable[str], axis: str) -> str:
        swept = self.provenance.get("swept", {})
        columns = [name for name in swept if swept[name]["role"] in roles and name != axis]
        return _swept_text(row, columns)


def with_variants(table: pd.DataFrame, role: str, provenance: Mapping[str, Any]) -> pd.DataFrame:
    """Add its swept settings to each label in one column, so that each variant has its own."""
    swept = [name for name, entry in provenance.get("swept", {}).items() if entry["role"] == role]
    variants = table[[role, *swept]].drop_duplicates()
    names = [row[role] + _swept_text(row, swept) for row in variants.to_dict("records")]
    merged = table.merge(variants.assign(name_=names), how="left")
    return table.assign(**{role: merged["name_"].array})


def _swept_text(row: Mapping[Any, Any], columns: Iterable[str]) -> str:
    """Return, say, ", rate 0.1" for each of these columns that has a value in the row."""
    present = (name for name in columns if pd.notna(row[name]))
    return "".join(f", {name.replace('_', ' ')} {shown(row[name])}" for name in present)
