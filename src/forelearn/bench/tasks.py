"""The cached work of a study: tasks, each run as one job for each shard of seeds."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from forelearn.bench.combinations import Combination, Variant
from forelearn.bench.depfiles import changes
from forelearn.bench.entries import Entry
from forelearn.bench.fingerprint import code_digest, digest
from forelearn.bench.job import function_of
from forelearn.bench.study import compact
from forelearn.selection import MAX_REFITS, ORIGINS

SHARD = r"seeds-(\d+)-(\d+)"
# Measured with the built-in processes and Fourier features, then rounded up.
MB_FOR_IMPORTS = 1000
MB_PER_ROW = 0.004
SECONDS_PER_ROW = 5e-6
SECONDS_PER_MODEL = 0.02
SECONDS_PER_LIVED_STEP = 2e-5
# A real table's size is unknown until it is loaded. These allow for the largest peer.
ROWS_FOR_REAL, SECONDS_FOR_REAL = 500_000, 600


def shard_seeds(name: str) -> range:
    match = re.match(SHARD, name)
    assert match
    return range(int(match[1]), int(match[2]) + 1)


@dataclass(eq=False)
class Task:
    """Its folder's name is its labels, the versions of the tasks upstream, and its own version."""

    job: str
    parent: Path
    suffix: str
    labels: Sequence[Entry]
    arguments: dict[str, Any]
    plugins: Sequence[Entry]
    """The plug-ins that it runs. Its upstream tasks answer for their own."""
    upstream: Sequence[Task] = ()
    rows: float = 0
    seconds_per_seed: float = 0
    uses_accelerator: bool = False
    version: str = field(init=False)

    def __post_init__(self) -> None:
        self.version = digest(
            code_digest(function_of(self.job)),
            self.arguments,
            [(entry.label, entry.fingerprint) for entry in self.plugins],
            [task.version for task in self.upstream],
        )
        while changed := changes(self.folder):
            self.version = digest(self.version, changed)

    @property
    def folder(self) -> Path:
        versions = [task.version for task in (*self.upstream, self)]
        return self.parent / ".".join([*(entry.label for entry in self.labels), *versions])

    @property
    def has_user_code(self) -> bool:
        """Whether it runs users' code, which only its jobs' dependency files can follow."""
        return any(entry.has_user_code for task in (*self.upstream, self) for entry in task.plugins)

    def settings(self, shard: str) -> dict[str, Any]:
        task = {"folder": str(self.folder), "has_user_code": self.has_user_code}
        return {"task": task, "seeds": list(shard_seeds(shard)), **self.arguments}

    def megabytes(self) -> int:
        return math.ceil(MB_FOR_IMPORTS + MB_PER_ROW * self.rows)

    def minutes(self, shard: str) -> int:
        return 5 + math.ceil(self.seconds_per_seed * len(shard_seeds(shard)) / 60)

    def shards(self, seeds: range, size: int) -> Iterator[str]:
        """Cover the seeds, keeping finished shards so that more seeds never repeat old work."""
        finished = self._finished(seeds)
        first = seeds.start
        while first < seeds.stop:
            if first in finished:
                stop = finished[first]
            else:
                stop = min(first + size, seeds.stop, *(s for s in finished if s > first))
            yield f"seeds-{first}-{stop - 1}"
            first = stop

    def is_finished(self, seeds: range) -> bool:
        shards = self.shards(seeds, len(seeds))
        return all((self.folder / (shard + self.suffix)).exists() for shard in shards)

    def _finished(self, seeds: range) -> dict[int, int]:
        files = self.folder.glob(f"seeds-*{self.suffix}")
        spans = sorted((span.start, span.stop) for span in (shard_seeds(f.name) for f in files))
        return {start: stop for start, stop in spans if stop <= seeds.stop}


def supervised_tasks(
    cache: Path, combination: Combination, weightings: list[Entry]
) -> tuple[Task, Task, Task]:
    """Return the tasks that generate, train and evaluate one combination."""
    process, sampling = combination.process, combination.sampling
    learner, embedding, recency = combination.learner, combination.embedding, combination.recency
    cutoffs = combination.cutoffs
    labels = [process, sampling, learner, embedding]
    rows = process.instance.steps * sampling.instance.rows_per_step
    refit, choices, fits = combination.refit, len(combination.choices), combination.fits()
    variants = [Variant(learner, embedding, recency), *combination.alternatives]
    # Only a choice of settings depends on how the models will be scored.
    criterion = {"loss": next(iter(combination.losses), None), "weighting": weightings[0].plugin}
    deployment = {
        "process": process.plugin,
        "refit": refit and refit.plugin["settings"],
        "criterion": criterion if choices else None,
    }
    trials = np.repeat(cutoffs, choices * (MAX_REFITS if refit else len(ORIGINS)))
    past_sizes = np.append(fits, trials) * sampling.instance.rows_per_step
    data = Task(
        "generate",
        cache / "data",
        ".parquet",
        labels[:2],
        {"process": process.plugin, "sampling": sampling.plugin},
        plugins=labels[:2],
        rows=rows,
        seconds_per_seed=SECONDS_PER_ROW * rows,
    )
    models = Task(
        "train",
        cache / "models",
        ".pkl.zst",
        labels,
        {
            "cutoffs": compact(cutoffs),
            "variants": [
                {role: entry and entry.plugin for role, entry in each._asdict().items()}
                for each in variants
            ],
            "scale_inputs": process.instance.scale_inputs,
            "deployment": deployment if refit or choices else None,
        },
        plugins=[learner, embedding, *filter(None, [recency]), *weightings[: bool(choices)]],
        upstream=[data],
        rows=rows,
        seconds_per_seed=learner.instance.seconds(past_sizes),
        uses_accelerator=learner.instance.uses_accelerator,
    )
    risks = Task(
        "evaluate",
        cache / "risks",
        ".parquet",
        labels,
        {
            "process": process.plugin,
            "weightings": [weighting.plugin for weighting in weightings],
            "losses": combination.losses,
            "embedding": embedding.plugin,
            "learner": learner.plugin,
        },
        plugins=weightings,
        upstream=[data, models],
        rows=rows,
        seconds_per_seed=SECONDS_PER_ROW * rows * len(cutoffs) + SECONDS_PER_MODEL * len(fits),
    )
    return data, models, risks


def foraging_task(cache: Path, agent: Entry, world: Entry, steps: int) -> Task:
    return Task(
        "forage",
        cache / "lives",
        ".lives.parquet",
        [agent],
        {"agent": agent.plugin, "world": world.plugin, "steps": steps},
        plugins=[agent, world],
        seconds_per_seed=SECONDS_PER_LIVED_STEP * steps,
    )


def real_task(
    cache: Path, table: Entry, learner: Entry, embedding: Entry, protocol: dict[str, Any]
) -> Task:
    size: Any = {"rows": ROWS_FOR_REAL, "seconds_per_seed": SECONDS_FOR_REAL}
    arguments = {"table": table.plugin}
    data = Task("load_table", cache / "frames", ".parquet", [table], arguments, [table], **size)
    return Task(
        "forecast",
        cache / "forecasts",
        ".errors.parquet",
        [table, learner],
        {
            "about": {key: getattr(table.instance, key) for key in ("family", "step", "holidays")},
            "protocol": protocol,
            "learner": learner.plugin,
            "embedding": embedding.plugin,
        },
        plugins=[learner, embedding],
        upstream=[data],
        **size,
    )
