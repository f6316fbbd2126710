"""The config as jobs: which files each target wants, and how each of them is made."""

import filecmp
import json
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from forelearn.errors import InputError
from forelearn.pipeline.config import FORAGING, Config, Suite
from forelearn.pipeline.entries import Entry
from forelearn.pipeline.fingerprint import digest, file_digest
from forelearn.pipeline.study import FigureSettings, Seeding, Study
from forelearn.pipeline.tasks import Task, foraging_task, spec, supervised_tasks

REPORT_TEMPLATE = Path(__file__).parents[1] / "jobs" / "report.html"


@dataclass(frozen=True)
class Job:
    """A job on whole tables, as opposed to one shard of a task."""

    inputs: list[str]
    outputs: list[str]
    spec: str


@dataclass(frozen=True)
class Products:
    """What one study leaves in its suite's folder."""

    tables: list[str]
    drawn: list[Job]
    versions: list[str]
    """The kept copy of each table under the present config."""
    notes: Collection[str] = ()

    @property
    def files(self) -> list[str]:
        return [*self.versions, *self.tables, *(file for job in self.drawn for file in job.outputs)]

    @property
    def exists(self) -> bool:
        return all(Path(table).exists() for table in self.tables)

    @property
    def is_current(self) -> bool:
        return self.exists and all(
            Path(version).exists() and filecmp.cmp(version, table, shallow=False)
            for version, table in zip(self.versions, self.tables, strict=True)
        )


class Plan:
    def __init__(self, config: Config, targets: Collection[str]) -> None:
        self.config = config
        self.tasks: dict[str, Task] = {}
        self.jobs: dict[str, Job] = {}
        """By first output."""
        named = {*targets} & {*config.targets} or {"paper"}
        every_agent = bool(named & {"all", FORAGING})
        self._full = self._add_suite(config.full, every_agent)
        self._quick = self._add_suite(config.quick, every_agent=True)
        # A report covers what was asked for and whatever else is up to date, never a stale table.
        wanted = {study for target in named for study in self._studies_of(target)}
        self.notes = [n for name, made in self._full.items() if name in wanted for n in made.notes]
        shown = [name for name, made in self._full.items() if name in wanted or made.is_current]
        self._add_summaries(config.full, [self._full[name] for name in shown])
        self._add_summaries(config.quick, self._quick.values())

    def files(self, target: str) -> list[str]:
        """Return what a named target builds."""
        suite = self.config.quick if target == "quick" else self.config.full
        made = (
            self._quick.values()
            if target == "quick"
            else map(self._full.__getitem__, self._studies_of(target))
        )
        files = []
        for products in made:
            files += products.files
            if products.exists and not products.is_current:
                # Snakemake's own records may be gone, so let the timestamps ask for the copy.
                for version in filter(Path.exists, map(Path, products.versions)):
                    version.touch()
        return [*files, str(suite.folder / "report.html")]

    def redrawing(self) -> str:
        """Return the spec of one job that redraws all that the tables on disk allow."""
        jobs = []
        for suite, known in [(self.config.full, self._full), (self.config.quick, self._quick)]:
            found = [products for products in known.values() if products.exists]
            for table in sorted(suite.folder.glob("*/risks.parquet")):
                if (name := table.parent.name) not in known:
                    drawn = _figure_job(suite, name, [str(table)], **asdict(FigureSettings()))
                    found.append(Products([str(table)], [drawn], []))
            if found:
                jobs += [job for products in found for job in products.drawn]
                jobs += self._summary_jobs(suite, found)
        if not jobs:
            folder = self.config.full.folder
            raise InputError(f"no tables to draw: copy each to {folder}/STUDY/, or run a study")
        return spec(
            "redraw", jobs=[(json.loads(job.spec), job.inputs, job.outputs) for job in jobs]
        )

    def _studies_of(self, target: str) -> Collection[str]:
        groups = {"paper": self.config.settings.paper, "all": list(self._full), "quick": []}
        return groups.get(target, [target])

    def _add(self, *jobs: Job) -> None:
        self.jobs |= {job.outputs[0]: job for job in jobs}

    def _add_suite(self, suite: Suite, every_agent: bool) -> dict[str, Products]:
        made = {name: self._add_study(suite, name, study) for name, study in suite.studies.items()}
        made[FORAGING] = self._add_foraging(suite, every_agent)
        for products in made.values():
            self._add(*products.drawn)
        return made

    def _shards(self, task: Task, seeding: Seeding) -> Iterable[str]:
        size = seeding.seeds_per_job or self.config.settings.seeds_per_job
        return task.shards(seeding.seed_range, size)

    def _add_study(self, suite: Suite, name: str, study: Study) -> Products:
        parts = []
        for combination in study.combinations:
            data, models, risks = supervised_tasks(self.config.cache, combination, study.weightings)
            self.tasks |= {task.name: task for task in (data, models, risks)}
            parts += [risks.path(shard) for shard in self._shards(models, study.seeding)]
        table, version = self._add_table(
            suite.folder / name / "risks.parquet",
            parts,
            study.seeding,
            labels=["process", "sampling", "learner", "embedding"],
            weightings=[weighting.label for weighting in study.weightings],
            settings=study.describe(),
        )
        drawn = [
            _figure_job(suite, stem, [table], **asdict(figure))
            for stem, figure in study.figures.items()
        ]
        if any(figure.kind == "leaderboard" for figure in study.figures.values()):
            drawn.append(Job([table], [str(suite.folder / name / "leaderboard.csv")], spec("rank")))
        return Products([table], drawn, [version], study.left_out)

    def _add_foraging(self, suite: Suite, every_agent: bool) -> Products:
        foraging = suite.foraging
        tasks: dict[Entry, Task] = {}
        for agent, steps in foraging.lives.items():
            task = foraging_task(self.config.cache, agent, foraging.world, steps)
            self.tasks[task.name] = task
            asked = every_agent or agent in foraging.paper_agents
            # `paper` after `all` must not take the further agents out of the table again.
            if asked or task.is_finished(foraging.seeding.seed_range):
                tasks[agent] = task
        agents = {a.label: {**a.plugin, "steps": foraging.lives[a]} for a in tasks}
        (lives, lives_version), (actions, actions_version) = (
            self._add_table(
                suite.folder / FORAGING / table,
                [
                    task.path(shard, f".{table}")
                    for task in tasks.values()
                    for shard in self._shards(task, foraging.seeding)
                ],
                foraging.seeding,
                labels=["agent"],
                weightings=[],
                settings={"world": foraging.world["settings"], "agents": agents},
            )
            for table in ("lives.parquet", "actions.parquet")
        )
        drawn = [
            _figure_job(suite, stem, [lives, actions], kind=FORAGING)
            for stem in ("figure6", "figure7", "foraging_comparison")
        ]
        return Products([lives, actions], drawn, [lives_version, actions_version])

    def _add_table(
        self, table: Path, parts: list[str], seeding: Seeding, **arguments: Any
    ) -> tuple[str, str]:
        call = spec("aggregate", first_seed=seeding.first_seed, seeds=seeding.seeds, **arguments)
        # The tasks, not their shards: how seeds are split does not change a table.
        tasks = list(dict.fromkeys(Path(part).parent.name for part in parts))
        version = str(table.parent / "versions" / digest(call, tasks) / table.name)
        self._add(Job(parts, [version], call), Job([version], [str(table)], spec("publish")))
        return str(table), version

    def _add_summaries(self, suite: Suite, shown: Collection[Products]) -> None:
        self._add(*self._summary_jobs(suite, shown))

    def _summary_jobs(self, suite: Suite, shown: Collection[Products]) -> list[Job]:
        tables = [products.tables[0] for products in shown]
        jobs = [_figure_job(suite, "figure1", [], kind="processes")]
        drawn = [*jobs, *(job for products in shown for job in products.drawn)]
        if suite is self.config.full:
            jobs.append(Job(tables, [str(suite.folder / "claims.csv")], spec("judge")))
        call = spec(
            "write_report",
            notes=[note for products in shown for note in products.notes],
            template=file_digest(REPORT_TEMPLATE),
        )
        pictures = [job.outputs[0] for job in drawn if job.outputs[0].endswith(".png")]
        claims = [job.outputs[0] for job in jobs[1:]]
        return [
            *jobs,
            Job([*tables, *pictures, *claims], [str(suite.folder / "report.html")], call),
        ]


def _figure_job(suite: Suite, stem: str, tables: list[str], **settings: Any) -> Job:
    files = [str(suite.folder / "figures" / f"{stem}.{suffix}") for suffix in ("png", "pdf")]
    return Job(tables, files, spec("draw", **settings))
