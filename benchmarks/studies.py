"""What the baselines share: a shipped study, and the features that its models train on."""

import yaml

from forelearn.bench.launch import workflow_root
from forelearn.bench.study import read_study
from forelearn.embeddings.scaled import Scaled
from forelearn.fitting import embed


def shipped_study(name, file="config.yaml"):
    studies = yaml.safe_load((workflow_root() / "config" / file).read_text())["studies"]
    return read_study(name, studies[name], name)


def sequences(combination, seed, cutoffs):
    """For each cutoff, yield all features and labels, how many are past, and a fresh sample's.

    Features are computed once, unless the embedding learns from the past.
    """
    process, embedding = combination.process.instance, combination.embedding.instance
    if process.scale_inputs:
        embedding = Scaled(embedding)
    rows, fresh_rows = process.rows(combination.sampling.instance, seed), process.fresh_rows(seed)
    X = None if embedding.learns else embed(embedding, rows.X, rows.t)
    for cutoff in cutoffs:
        past, now = rows.before(cutoff), fresh_rows(cutoff)
        if embedding.learns:
            X = embed(embedding.fit(past.X, past.y, past.t), rows.X, rows.t)
        yield X, rows.y, len(past), embed(embedding, now.X, now.t), now.y
