"""What each study leaves in its suite's folder, and from which tasks."""

import filecmp
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from forelearn.bench.columns import Columns
from forelearn.bench.config import REAL_FIGURES, Foraging
from forelearn.bench.fingerprint import code_digest, digest
from forelearn.bench.job import function_of
from forelearn.bench.real.study import Real
from forelearn.bench.study import Seeding, Study
from forelearn.bench.tasks import Task, foraging_task, real_task, supervised_tasks
from forelearn.foraging.kinds import REPAIRED

SUMMARIES = ["leaderboard.csv", "summary.csv", "summary.tex", "comparisons.csv"]
REAL_SUMMARIES = ["leaderboard.csv", "summary.csv"]


@dataclass(frozen=True)
class Part:
    """The rows of a table that one task makes."""

    labels: dict[str, Any]
    task: Task
    shards: list[str]
    choices: Sequence[str] = ()
    """Under `select: past`, the settings of each variant."""


@dataclass(frozen=True)
class Table:
    path: Path
    parts: list[Part]
    suffix: str
    """How the files of its parts end."""
    provenance: dict[str, Any]
    weightings: Sequence[dict[str, Any]] = ()

    @cached_property
    def version(self) -> Path:
        """The copy that is kept for the present config. How seeds are split does not change it."""
        parts = [(part.labels, part.task.version) for part in self.parts]
        code = code_digest(function_of("aggregate"))
        name = digest(code, self.provenance, self.weightings, parts)
        return self.path.parent / "versions" / name / self.path.name

    @property
    def is_current(self) -> bool:
        files = [self.path, self.version, *map(Path, self.user_code_shards)]
        return all(map(Path.exists, files)) and filecmp.cmp(self.path, self.version, shallow=False)

    @cached_property
    def notice(self) -> Path:
        """The latest notice that the table is due to be published, or the next if it is due now."""
        versions = self.path.parent / "versions"
        given = [int(path.suffixes[0][1:]) for path in versions.glob(f"{self.path.stem}.*.due")]
        return versions / f"{self.path.stem}.{max(given, default=0) + (not self.is_current)}.due"

    @property
    def user_code_shards(self) -> list[str]:
        """Once these and their dependency files are gone, an edit to users' code would not show."""
        return self.shards([part for part in self.parts if part.task.has_user_code])

    def shards(self, parts: list[Part]) -> list[str]:
        return [str(p.task.folder / (shard + self.suffix)) for p in parts for shard in p.shards]

    def settings(self) -> dict[str, Any]:
        parts = [
            {
                "labels": part.labels,
                "choices": part.choices,
                "files": self.shards([part]),
                "tasks": {task.job: str(task.folder) for task in (*part.task.upstream, part.task)},
            }
            for part in self.parts
        ]
        return {"parts": parts, "weightings": self.weightings, "provenance": self.provenance}


@dataclass(frozen=True)
class Products:
    tables: list[Table]
    """The main one first."""
    figures: list[str] = field(default_factory=list)
    summaries: Sequence[str] = ()
    notes: Collection[str] = ()

    @property
    def is_current(self) -> bool:
        return bool(self.tables) and all(table.is_current for table in self.tables)


def provenance_of(seeding: Seeding, columns: Columns, settings: dict[str, Any]) -> dict[str, Any]:
    seeds = {"first_seed": seeding.first_seed, "seeds": seeding.seeds}
    return {**seeds, "settings": settings, "swept": columns.describe()}


def shards_of(task: Task, seeding: Seeding, default_size: int) -> list[str]:
    return list(task.shards(seeding.seed_range, seeding.seeds_per_job or default_size))


def study_products(folder: Path, cache: Path, study: Study, size: int) -> Products:
    if not study.combinations:
        return Products([], notes=study.left_out)
    parts = []
    for combination in study.combinations:
        _, models, risks = supervised_tasks(cache, combination, study.weightings)
        labels = study.columns.row(combination.entries)
        shards = shards_of(models, study.seeding, size)
        parts.append(Part(labels, risks, shards, combination.choices))
    provenance = provenance_of(study.seeding, study.columns, study.describe())
    provenance["parts"] = [
        {"labels": part.labels}
        | {task.job: os.path.relpath(task.folder, folder) for task in part.task.upstream}
        for part in parts
    ]
    weightings = [study.columns.row({"weighting": each}) for each in study.weightings]
    table = Table(folder / "risks.parquet", parts, ".parquet", provenance, weightings)
    return Products([table], list(study.figures), SUMMARIES, study.left_out)


def foraging_products(
    folder: Path, cache: Path, foraging: Foraging, size: int, every_agent: bool
) -> Products:
    seeding, world = foraging.seeding, foraging.world
    tasks = {
        agent: foraging_task(cache, agent, world, steps) for agent, steps in foraging.lives.items()
    }
    # `paper` after `all` must not take the further agents out of the table again.
    agents = [
        agent
        for agent, task in tasks.items()
        if every_agent or agent in foraging.paper_agents or task.is_finished(seeding.seed_range)
    ]
    columns = Columns(("agent", agent) for agent in agents)
    parts = [
        Part(columns.row({"agent": agent}), tasks[agent], shards_of(tasks[agent], seeding, size))
        for agent in agents
    ]
    described = {a.label: a.describe() | {"steps": foraging.lives[a]} for a in agents}
    settings = {
        "world": world.plugin["settings"],
        "world_class": world.plugin["target"],
        "agents": described,
    }
    provenance = provenance_of(seeding, columns, settings)
    tables = [
        Table(folder / name, parts, f".{name}", provenance)
        for name in ("lives.parquet", "actions.parquet")
    ]
    return Products(tables, foraging_figures(settings), SUMMARIES, foraging.left_out * every_agent)


def foraging_figures(settings: dict[str, Any]) -> list[str]:
    compared = not set(REPAIRED.values()).isdisjoint(settings["agents"])
    return ["figure6", "figure7", *["foraging_comparison"] * compared]


def real_products(folder: Path, cache: Path, real: Real) -> Products:
    pairs, left_out = real.pairs()
    if not pairs:
        return Products([], notes=left_out)
    once = Seeding(seeds=1)
    entries = [{"table": table, "learner": learner} for table, learner in pairs]
    columns = Columns(dict.fromkeys(pair for each in entries for pair in each.items()))
    parts = []
    for each, (table, learner) in zip(entries, pairs, strict=True):
        task = real_task(cache, table, learner, real.learners[learner], real.protocol)
        parts.append(Part(columns.row(each), task, shards_of(task, once, 1)))
    settings = {
        **real.protocol,
        "tables": {table.label: table.describe() for table, _ in pairs},
        "learners": {
            learner.label: learner.describe() | {"embedding": real.learners[learner].describe()}
            for _, learner in pairs
        },
    }
    provenance = provenance_of(once, columns, settings)
    tables = [
        Table(folder / name, parts, f".{name}", provenance)
        for name in ("errors.parquet", "forecasts.parquet")
    ]
    return Products(tables, REAL_FIGURES, REAL_SUMMARIES, left_out)
