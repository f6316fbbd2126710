"""The whole config, checked before any job starts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from forelearn.bench.claims.statements import read_claims
from forelearn.bench.entries import (
    Entry,
    check_choice,
    check_distinct,
    check_name,
    chosen,
    construct,
    lacking,
    read_entries,
    read_entry,
    refuse,
)
from forelearn.bench.real.study import Real, read_real
from forelearn.bench.study import Entries, Seeding, Study, read_study
from forelearn.errors import InputError
from forelearn.foraging.agent import Agent
from forelearn.foraging.habitat import Habitat, is_line
from forelearn.foraging.kinds import AGENTS, WORLDS
from forelearn.settings import Count, settings

FORAGING, REAL = "foraging", "real"
# Targets, rules and folders of the workflow itself.
RESERVED = {
    *("paper", "quick", "all", "figures", FORAGING, REAL, "cache", "logs"),
    *("generate", "train", "evaluate", "forage", "aggregate", "publish"),
    *("draw_study", "draw_processes", "draw_foraging", "summarise", "judge", "write_report"),
    "summarise_foraging",
    *("load_table", "forecast", "rank_real", "draw_real", "fall_due", "unknown_target"),
}
REAL_FIGURES = ["real_leaderboard", "real_forecasts"]
OWN_FIGURES = ["figure1", "figure6", "figure7", "foraging_comparison", *REAL_FIGURES]
Life = Annotated[int, Field(ge=1, le=100_000_000)]


@settings
class SuiteSettings:
    studies: dict[Any, Any]
    foraging: Any


@settings
class Settings(SuiteSettings):
    paper: tuple[str, ...]
    quick: Any
    real: Any
    claims: dict[str, Any]
    labels: dict[str, str]
    colours: dict[str, Annotated[str, Field(pattern="^#[0-9A-Fa-f]{6}$")]]
    results: Annotated[str, Field(pattern=r"^[^{}]+$")] = "results"
    accelerator: Literal["cpu", "gpu"] = "cpu"
    threads: Count = 1
    seeds_per_job: Count = 20


@settings
class LifeSettings:
    steps: Life


@settings
class ForagingSettings(Seeding):
    world: Any
    steps: Life
    agents: Entries
    paper_agents: Any = None


@dataclass(frozen=True)
class Foraging:
    seeding: Seeding
    world: Entry
    lives: dict[Entry, int]
    """Each agent, and how many steps it lives."""
    paper_agents: list[Entry]
    left_out: list[str]


@dataclass(frozen=True)
class Suite:
    """Studies whose tables, figures and report share a folder."""

    folder: Path
    studies: dict[str, Study]
    foraging: Foraging
    real: Real | None = None

    @property
    def names(self) -> list[str]:
        return [*self.studies, FORAGING, *[REAL] * bool(self.real)]


@dataclass(frozen=True)
class Config:
    settings: Settings
    full: Suite
    quick: Suite
    claims: dict[str, Any]

    @property
    def cache(self) -> Path:
        return self.full.folder / "cache"

    @property
    def targets(self) -> list[str]:
        return ["paper", "quick", "all", *self.full.names]


def read_config(given: Mapping[str, Any]) -> Config:
    top = construct(Settings, given, "")
    full = _read_suite(top, Path(top.results), "", top.seeds_per_job)
    full = replace(full, real=read_real(top.real, REAL))
    for name in top.paper:
        check_choice(name, full.names, "paper")
    small = construct(SuiteSettings, top.quick, "quick")
    quick = _read_suite(small, full.folder / "quick", "quick", top.seeds_per_job)
    claims = {name: read_claims(each, f"claims.{name}") for name, each in top.claims.items()}
    return Config(top, full, quick, claims)


def _read_suite(suite: SuiteSettings, folder: Path, key: str, seeds_per_job: int) -> Suite:
    studies = {}
    for name, given in suite.studies.items():
        where = f"{key}.studies.{name}"
        if check_name(name, where).lower() in RESERVED:
            raise refuse(where, f"allowed: any name but {', '.join(sorted(RESERVED))}")
        studies[name] = read_study(name, given, where, seeds_per_job)
    check_distinct(studies, f"{key}.studies", "rename one study")
    figures = [*OWN_FIGURES, *(stem for study in studies.values() for stem in study.figures)]
    check_distinct(figures, f"{key}.studies", "give each figure a different 'name'")
    return Suite(folder, studies, _read_foraging(suite.foraging, f"{key}.foraging", seeds_per_job))


def _read_foraging(given: object, key: str, seeds_per_job: int) -> Foraging:
    foraging = construct(ForagingSettings, given, key)
    world = _read_world(foraging.world, f"{key}.world")
    agents = read_entries(foraging.agents, f"{key}.agents", AGENTS, Agent, ["steps"])
    for agent in agents:
        if agent.instance.needs_line and not is_line(world.instance.moves):
            raise refuse(agent.key, f"{agent.label!r} works only on a track; list other 'agents'")
    foraging.check_jobs(len(agents), seeds_per_job, key)
    lives = {
        agent: construct(
            LifeSettings, {"steps": agent.options.get("steps", foraging.steps)}, agent.key
        ).steps
        for agent in agents
        if not lacking(agent)
    }
    papers = chosen(agents, foraging.paper_agents, f"{key}.paper_agents")
    left_out = list(dict.fromkeys(filter(None, map(lacking, agents))))
    return Foraging(foraging, world, lives, papers, left_out)


def _read_world(given: object, key: str) -> Entry:
    fields = {"kind": "track", **given} if isinstance(given, Mapping) else given
    [world, *more] = read_entry(fields, key, WORLDS, Habitat)
    if more:
        raise refuse(f"{key}.sweep", "a table holds one world; run each with its own 'results'")
    try:
        world.instance.check()
    except InputError as error:
        raise refuse(key, str(error)) from None
    return world
