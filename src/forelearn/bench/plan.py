"""Answers to the rules' questions: what a target wants, and what each job's settings are."""

from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from forelearn.bench.config import FORAGING, REAL, REAL_FIGURES, Config, Suite
from forelearn.bench.products import (
    REAL_SUMMARIES,
    SUMMARIES,
    Products,
    Table,
    foraging_figures,
    foraging_products,
    real_products,
    study_products,
)
from forelearn.bench.start import refuse_foreign_files
from forelearn.bench.study import FigureSettings
from forelearn.bench.tasks import Task
from forelearn.errors import InputError


class Shown(NamedTuple):
    """What a report covers."""

    tables: list[str]
    figures: list[str]
    summaries: list[str]
    notes: list[str]


class Plan:
    def __init__(self, config: Config, targets: Collection[str]) -> None:
        """`targets` are those on the command line. An importing workflow asks through `files`."""
        self.config = config
        self.asked = {*targets} & {*config.targets}
        self.redrawing = "figures" in targets
        if self.redrawing and len(targets) > 1:
            raise InputError("the target 'figures' never trains, so give it alone")
        self._foraging_by_path = any(f"/{FORAGING}" in target for target in targets)
        self._products: dict[tuple[Path, str], Products] = {}
        self._tasks: dict[str, Task] = {}

    def files(self, target: str) -> list[str]:
        """Return what a named target builds."""
        self.asked.add(target)
        suite = self.config.quick if target == "quick" else self.config.full
        wanted = {name: self.products(suite, name) for name in self._studies_of(target)}
        if not any(products.tables for products in wanted.values()):
            notes = "; ".join(note for products in wanted.values() for note in products.notes)
            raise InputError(f"nothing in {target!r} can run: {notes}")
        tables = [table for products in wanted.values() for table in products.tables]
        files = [
            str(path) for table in tables for path in (table.version, table.notice, table.path)
        ]
        shown = self._show(suite, wanted)
        files += [*shown.figures, *shown.summaries, str(suite.folder / "report.html")]
        refuse_foreign_files(self.config.full.folder, [*files, str(suite.folder / "claims.csv")])
        return files

    def redrawn_files(self) -> list[str]:
        self.redrawing = True
        files = []
        for suite in (self.config.full, self.config.quick):
            if (shown := self._on_disk(suite)).tables:
                files += [*shown.figures, *shown.summaries, str(suite.folder / "report.html")]
        folder = self.config.full.folder
        if not files:
            raise InputError(f"no tables to draw: copy each to {folder}/STUDY/, or run a study")
        refuse_foreign_files(folder, [*files, str(folder / "claims.csv")])
        return files

    def shown(self, folder: str) -> Shown:
        """Cover what was asked for and whatever else is up to date, never a stale table."""
        suite = self._suite(folder)
        if self.redrawing:
            return self._on_disk(suite)
        if not self.asked:
            self.files("quick" if suite is self.config.quick else "paper")
        wanted = self._wanted(suite)
        present = [n for n in suite.names if n in wanted or (suite.folder / n).exists()]
        products = {name: self.products(suite, name) for name in present}
        return self._show(suite, {n: p for n, p in products.items() if n in wanted or p.is_current})

    def notes(self) -> list[str]:
        """Say what the targets leave out."""
        suites = [self.config.full, self.config.quick]
        wanted = [self.products(suite, name) for suite in suites for name in self._wanted(suite)]
        return sorted({note for products in wanted for note in products.notes})

    def table(self, folder: str, study: str, name: str) -> Table:
        suite = self._suite(folder)
        for table in self.products(suite, study).tables if study in suite.names else ():
            if table.path.stem == name:
                return table
        raise InputError(f"no study in the config makes {folder}/{study}/{name}.parquet")

    def figure(self, folder: str, stem: str) -> tuple[str, dict[str, Any]]:
        """Return the study that a figure shows, and the figure's settings."""
        for name, study in self._suite(folder).studies.items():
            if stem in study.figures:
                return name, asdict(study.figures[stem])
        return stem, asdict(FigureSettings())

    def task(self, version: str) -> Task:
        for suite in (self.config.full, self.config.quick):
            for name in suite.names:
                if version not in self._tasks:
                    self.products(suite, name)
        if version not in self._tasks:
            raise InputError(
                "the config, the code or a file that a job uses has changed; run again"
            )
        return self._tasks[version]

    def task_folders(self) -> set[Path]:
        """Return every folder of the cache that some target of this config uses."""
        for suite in (self.config.full, self.config.quick):
            for name in suite.names:
                self.products(suite, name)
        return {task.folder for task in self._tasks.values()}

    def products(self, suite: Suite, name: str) -> Products:
        if (suite.folder, name) not in self._products:
            products = self._products[suite.folder, name] = self._plan(suite, name)
            for part in products.tables[0].parts if products.tables else ():
                self._tasks |= {task.version: task for task in (*part.task.upstream, part.task)}
        return self._products[suite.folder, name]

    def _plan(self, suite: Suite, name: str) -> Products:
        folder, cache = suite.folder / name, self.config.cache
        size = self.config.settings.seeds_per_job
        if suite.real and name == REAL:
            return real_products(folder, cache, suite.real)
        if name != FORAGING:
            return study_products(folder, cache, suite.studies[name], size)
        papers_only = self.asked and not self.asked & {"all", FORAGING}
        every_agent = suite is self.config.quick or self._foraging_by_path or not papers_only
        return foraging_products(folder, cache, suite.foraging, size, every_agent)

    def _suite(self, folder: str) -> Suite:
        return self.config.full if Path(folder) == self.config.full.folder else self.config.quick

    def _studies_of(self, target: str) -> Collection[str]:
        groups = {"paper": self.config.settings.paper, "all": self.config.full.names}
        return self.config.quick.names if target == "quick" else groups.get(target, [target])

    def _wanted(self, suite: Suite) -> set[str]:
        targets = self.asked & {"quick"} if suite is self.config.quick else self.asked - {"quick"}
        return {name for target in targets for name in self._studies_of(target)}

    def _show(self, suite: Suite, products: dict[str, Products]) -> Shown:
        stems = ["figure1", *(stem for each in products.values() for stem in each.figures)]
        return Shown(
            [str(each.tables[0].path) for each in products.values() if each.tables],
            [str(suite.folder / "figures" / f"{stem}.png") for stem in stems],
            [str(suite.folder / name / f) for name, p in products.items() for f in p.summaries],
            [note for each in products.values() for note in each.notes],
        )

    def _on_disk(self, suite: Suite) -> Shown:
        """Cover the tables in the folder, whichever config made them."""
        from forelearn.results import read_provenance

        found = {}
        for path in sorted(suite.folder.glob("*/risks.parquet")):
            study = suite.studies.get(path.parent.name)
            found[path] = list(study.figures) if study else [path.parent.name], SUMMARIES
        if (path := suite.folder / FORAGING / "lives.parquet").exists():
            found[path] = foraging_figures(read_provenance(path)["settings"]), SUMMARIES
        if (path := suite.folder / REAL / "errors.parquet").exists():
            found[path] = REAL_FIGURES, REAL_SUMMARIES
        products = {
            path.parent.name: Products([Table(path, [], "", {})], *drawn)
            for path, drawn in found.items()
        }
        return self._show(suite, products)
