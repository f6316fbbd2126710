"""Score saved models on their futures, under every loss and weighting."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa

from forelearn.bench.cache import read_dataset, read_models, to_table, write_tables
from forelearn.bench.checks import check_weighting, checked_predictors
from forelearn.bench.scoring import Score, Scorer
from forelearn.blocks import BLOCK_COLUMNS
from forelearn.plugins import Plugin, build, load_class


def evaluate(
    data: Path,
    models: Path,
    risks: Path,
    seeds: list[int],
    process: Plugin,
    weightings: list[Plugin],
    losses: list[str],
    embedding: Plugin,
    learner: Plugin,
) -> None:
    # A user's file must define the models' classes before they unpickle.
    makers = load_class(embedding["target"]), load_class(learner["target"])
    scorer = Scorer(build(process), [build(weighting) for weighting in weightings], losses)
    for weighting in scorer.weightings:
        check_weighting(weighting, scorer.process.steps)

    def tables() -> Iterator[pa.Table]:
        by_seed = groupby(read_models(models), key=lambda fitted: fitted[0])
        for (seed, rows), (_, fitted) in zip(read_dataset(data, seeds), by_seed, strict=True):
            predictors = checked_predictors((model[1:] for model in fitted), rows, *makers)
            scores = sorted(scorer.scores(rows, seed, predictors), key=lambda score: score.cutoff)
            values = np.array([[*score[:-1], *score.blocks] for score in scores], dtype=float)
            columns = zip([*Score._fields[:-1], *BLOCK_COLUMNS], values.T, strict=False)
            yield to_table({"seed": np.full(len(scores), seed), **dict(columns)})

    write_tables(risks, tables())
