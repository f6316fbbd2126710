"""A supervised study in the config, checked and expanded into combinations."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import Field

from forelearn.bench.columns import Columns
from forelearn.bench.combinations import Combination, read_losses, read_refits, selected
from forelearn.bench.entries import (
    Entry,
    check_choice,
    check_name,
    chosen,
    construct,
    lacking,
    read_entries,
    read_entry,
    refuse,
)
from forelearn.blocks import BLOCK_COLUMNS
from forelearn.embeddings.base import Embedding
from forelearn.errors import InputError
from forelearn.kinds import KINDS
from forelearn.learners.base import Learner
from forelearn.processes.base import Process
from forelearn.processes.performative import Performative
from forelearn.processes.sampling import Sampling
from forelearn.settings import Count, settings
from forelearn.weightings import Weighting

MAX_ROWS = 10_000_000
MAX_CUTOFFS = 10_000
MAX_JOBS = 50_000
DEFAULT_LOSSES = ("error", "squared_error")
Entries = Annotated[tuple[Any, ...], Field(min_length=1)]


@settings
class Seeding:
    seeds: Annotated[int, Field(ge=1, le=100_000)] = 3
    first_seed: Annotated[int, Field(ge=0, le=2_000_000_000)] = 0
    seeds_per_job: Count | None = None

    @property
    def seed_range(self) -> range:
        return range(self.first_seed, self.first_seed + self.seeds)

    def check_jobs(self, tasks: int, default_size: int, key: str) -> None:
        """Refuse more jobs than Snakemake can plan in a minute or so."""
        jobs = tasks * math.ceil(self.seeds / (self.seeds_per_job or default_size))
        if jobs > MAX_JOBS:
            remedy = "raise 'seeds_per_job', or give fewer 'seeds' or a smaller 'sweep'"
            raise refuse(key, f"{jobs:,} jobs or more; allowed: at most {MAX_JOBS:,}, so {remedy}")


@settings
class StudySettings(Seeding):
    processes: Entries
    learners: Entries
    embeddings: Entries = ("none", "fourier")
    samplings: Entries = ("homogeneous",)
    weightings: Entries = ("uniform",)
    cutoffs: Any = None
    losses: Any = None
    figures: tuple[Any, ...] = ({},)


@settings
class FigureSettings:
    name: str | None = None
    kind: Literal["curves", "heatmap", "leaderboard", "ranking", "refit"] = "curves"
    caption: str = ""
    instant: bool = False
    log_cutoffs: bool = False
    learners: tuple[str, ...] | None = None
    embeddings: tuple[str, ...] | None = None
    losses: tuple[str, ...] | None = None
    x: str = "cutoff"


@settings
class CutoffRange:
    start: Count
    stop: Count
    step: Count = 1


@settings
class CutoffList:
    cutoffs: tuple[Count, ...]


@dataclass(frozen=True)
class Study:
    seeding: Seeding
    combinations: list[Combination]
    weightings: list[Entry]
    figures: dict[str, FigureSettings]
    left_out: list[str]
    """Why each entry whose optional library is missing does not run."""

    @cached_property
    def columns(self) -> Columns:
        used = [pair for each in self.combinations for pair in each.entries.items()]
        used += [("weighting", weighting) for weighting in self.weightings]
        taken = ["loss", "selected", "scored", "timed", "axis", *BLOCK_COLUMNS]
        return Columns(dict.fromkeys((role, entry) for role, entry in used if entry), taken)

    def describe(self) -> dict[str, Any]:
        """Return every setting that shapes the study's table, for the table's provenance."""
        described: dict[str, Any] = {"weightings": {w.label: w.describe() for w in self.weightings}}
        for each in self.combinations:
            learner: dict[str, Any] = {
                "recency": each.recency and each.recency.describe(),
                "refit": each.refit and each.refit.sweep,
                "reads_time": each.learner.instance.reads_time,
            } | ({"select": "past"} if each.alternatives else {})
            for group, entry, more in [
                (
                    "processes",
                    each.process,
                    {"cutoffs": compact(each.cutoffs), "losses": each.losses},
                ),
                ("samplings", each.sampling, {}),
                ("learners", each.learner, learner),
                ("embeddings", each.embedding, {}),
            ]:
                described.setdefault(group, {})[entry.label] = entry.describe() | more
        return described


def compact(cutoffs: Sequence[int]) -> list[int] | dict[str, int]:
    if isinstance(cutoffs, range):
        return {"start": cutoffs.start, "stop": cutoffs[-1], "step": cutoffs.step}
    return list(cutoffs)


def read_study(name: str, given: object, key: str, seeds_per_job: int = 20) -> Study:
    study = construct(StudySettings, given, key)

    def entries(field: str, role: str, base: type, *options: str) -> list[Entry]:
        return read_entries(getattr(study, field), f"{key}.{field}", KINDS[role], base, options)

    processes = entries("processes", "process", Process, "cutoffs", "samplings", "losses")
    learners = entries(
        "learners", "learner", Learner, "embeddings", "processes", "recency", "select", "refit"
    )
    samplings = entries("samplings", "sampling", Sampling)
    embeddings = entries("embeddings", "embedding", Embedding)
    cutoffs = {process: _cutoffs(process, study.cutoffs, key) for process in processes}

    def narrowed(entry: Entry, option: str, everything: list[Entry]) -> list[Entry]:
        return chosen(everything, entry.options.get(option), f"{entry.key}.{option}")

    def crossed() -> Iterator[Combination]:
        for process in processes:
            for sampling in narrowed(process, "samplings", samplings):
                _check_sampling(process, sampling)
                losses = () if process.key in absent else read_losses(process, study.losses, key)
                for learner in present:
                    if process.key in paired[learner.key]:
                        yield from (
                            Combination(
                                process,
                                sampling,
                                learner,
                                embedding,
                                recency,
                                refit,
                                cutoffs[process],
                                losses,
                            )
                            for refit in refits[learner.key]
                            for recency in recencies[learner.key]
                            for embedding in narrowed(learner, "embeddings", embeddings)
                        )

    # The variants of a sweep share their options, so one stands for all.
    distinct = {entry.key: entry for entry in (*processes, *learners)}
    absent = {key: reason for key, entry in distinct.items() if (reason := lacking(entry))}
    left_out = list(absent.values())
    present = [learner for learner in learners if learner.key not in absent]
    paired = {
        key: {each.key for each in narrowed(distinct[key], "processes", processes)} - {*absent}
        for key in dict.fromkeys(learner.key for learner in learners)
    }
    recencies = {key: _recencies(distinct[key]) for key in paired}
    refits = {key: read_refits(distinct[key]) for key in paired}
    combinations = selected(list(islice(crossed(), MAX_JOBS)))
    for combination in combinations:
        combination.check_refit()
    if not combinations and not left_out:
        raise refuse(key, "no learner is paired with a process")
    study.check_jobs(2 * len(combinations), seeds_per_job, key)

    read = Study(study, combinations, entries("weightings", "weighting", Weighting), {}, left_out)
    for index, fields in enumerate(study.figures):
        where = f"{key}.figures[{index}]"
        figure = construct(FigureSettings, fields, where)
        chosen(learners, figure.learners, f"{where}.learners")
        chosen(embeddings, figure.embeddings, f"{where}.embeddings")
        for loss in figure.losses or ():
            scored = [name for each in combinations for name in each.losses or DEFAULT_LOSSES]
            check_choice(loss, dict.fromkeys(scored), f"{where}.losses")
        if figure.kind == "refit" and not any(map(any, refits.values())):
            raise refuse(f"{where}.kind", "no learner has a 'refit' to draw")
        axes = read.columns.describe() if figure.kind == "curves" else {}
        check_choice(figure.x, ["cutoff", *axes] if combinations else [figure.x], f"{where}.x")
        stem = check_name(figure.name or name, f"{where}.name")
        if stem in read.figures:
            raise refuse(where, f"two figures are called {stem!r}; give each a different 'name'")
        read.figures[stem] = figure
    return read


def _recencies(learner: Entry) -> Sequence[Entry | None]:
    if learner.options.get("recency") is None:
        return [None]
    key = f"{learner.key}.recency"
    if not learner.instance.accepts_weights:
        raise refuse(key, f"learner {learner.label!r} cannot weight its rows")
    return read_entry(learner.options["recency"], key, KINDS["weighting"], Weighting)


def _cutoffs(process: Entry, default: object, study_key: str) -> Sequence[int]:
    owner = process.key if "cutoffs" in process.options else study_key
    given, key = process.options.get("cutoffs", default), f"{owner}.cutoffs"
    cutoffs: Sequence[int] = ()
    if isinstance(given, Mapping):
        span = construct(CutoffRange, given, key)
        cutoffs = range(span.start, span.stop + 1, span.step)
    elif given is not None:
        cutoffs = sorted(set(construct(CutoffList, {"cutoffs": given}, owner).cutoffs))
    if not 1 <= len(cutoffs) <= MAX_CUTOFFS:
        form = "a list, or {start, stop, step} with start <= stop"
        raise refuse(key, f"expected 1 to {MAX_CUTOFFS:,} cutoffs, as {form}")
    try:
        steps = process.instance.steps
    except (InputError, OSError) as error:
        raise refuse(process.key, str(error)) from None
    if cutoffs[-1] >= steps:
        problem = f"cutoff {cutoffs[-1]} leaves no future in the {steps} steps of {process.label!r}"
        raise refuse(key, f"{problem}; allowed: 1 to {steps - 1}")
    return cutoffs


def _check_sampling(process: Entry, sampling: Entry) -> None:
    rows = process.instance.steps * max(1, sampling.instance.rows_per_step)
    if rows > MAX_ROWS:
        problem = f"{rows:,.0f} rows a seed with sampling {sampling.label!r}"
        raise refuse(f"{process.key}.steps", f"{problem}; allowed: at most {MAX_ROWS:,}")
    if isinstance(process.instance, Performative):
        try:
            process.instance.check(sampling.instance)
        except InputError as error:
            raise refuse(process.key, str(error)) from None
