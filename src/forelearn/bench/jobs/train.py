"""Fit one combination at every cutoff, with all its refits, for a shard of seeds."""

import json
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from forelearn.bench.cache import read_dataset, write_models
from forelearn.bench.checks import check_before_fitting, is_ours
from forelearn.files import atomic
from forelearn.fitting import Fitted, Method
from forelearn.learners.base import chosen_accelerator
from forelearn.learners.module import build_learner
from forelearn.losses import LOSSES, default_loss
from forelearn.plugins import Plugin, build
from forelearn.refitting import Refit, deploy
from forelearn.rows import Rows
from forelearn.selection import Backtest

WARM_UP_ROWS = 64


def train(
    data: Path,
    models: Path,
    seeds: list[int],
    cutoffs: list[int] | dict[str, int],
    variants: list[dict[str, Any]],
    scale_inputs: bool,
    deployment: dict[str, Any] | None,
) -> None:
    """Without a `deployment`, there is one variant, and it is frozen at each cutoff."""
    if isinstance(cutoffs, dict):
        cutoffs = list(range(cutoffs["start"], cutoffs["stop"] + 1, cutoffs["step"]))

    def method_of(embedding: Plugin, learner: Plugin, recency: Plugin | None) -> Method:
        weighting = build(recency) if recency else None
        return Method(build(embedding), build_learner(learner), weighting, scale_inputs)

    methods = [method_of(**each) for each in variants]
    first, (_, example) = methods[0], next(read_dataset(data, seeds))
    check_before_fitting(first, example, cutoffs[0])
    if is_ours(type(first.learner)) and is_ours(type(first.embedding)):
        # Otherwise loading the libraries would count as training time.
        first.fit(example.before(cutoffs[0])[:WARM_UP_ROWS])
    checkpoints = models.with_name(f"{models.name}.checkpoints")
    os.environ["FORELEARN_CHECKPOINTS"] = str(checkpoints)
    start = time.process_time()
    sequences = read_dataset(data, seeds)
    if deployment:
        write_models(models, _deployed(methods, sequences, cutoffs, **deployment))
    else:
        write_models(models, first.fit_cutoffs(sequences, cutoffs))
    # Snakemake's benchmark samples the CPU time too rarely.
    usage = {
        "cpu_seconds": (time.process_time() - start) / len(seeds),
        "accelerator": chosen_accelerator() if first.learner.uses_accelerator else None,
    }
    with atomic(models.with_name(models.name.partition(".")[0] + ".usage.json")) as file:
        file.write_text(json.dumps(usage))
    shutil.rmtree(checkpoints, ignore_errors=True)


def _deployed(
    methods: list[Method],
    sequences: Iterator[tuple[int, Rows]],
    cutoffs: list[int],
    process: Plugin,
    refit: dict[str, int] | None,
    criterion: dict[str, Any] | None,
) -> Iterator[Fitted]:
    """Among several methods, each past chooses by the `criterion`: a loss and a weighting."""
    source, schedule = build(process), Refit(**refit) if refit else None
    for seed, rows in sequences:
        chosen = dict.fromkeys(cutoffs, 0)
        if criterion:
            loss = LOSSES[criterion["loss"] or default_loss(rows.n_classes)]
            backtest = Backtest(loss, build(criterion["weighting"]), schedule)
            chosen = {c: backtest.best(methods, rows.before(c), seed) for c in cutoffs}
        for variant in sorted({*chosen.values()}):
            its = [cutoff for cutoff in cutoffs if chosen[cutoff] == variant]
            yield from deploy(methods[variant], schedule, source, rows, seed, its, variant)
