"""The paper's studies as a competent researcher would write them: one model at a time.

Features are computed once per sequence, MLPs train from a DataLoader, and boosting is
scikit-learn's. Each function returns CPU seconds, extrapolated from a sample of the fits.
"""

import time
from itertools import pairwise

import numpy as np
import torch
from sklearn.ensemble import GradientBoostingClassifier
from torch.utils.data import DataLoader, TensorDataset

from forelearn.embeddings.scaled import Scaled
from forelearn.fitting import embed
from forelearn.learners.gbt import BoostedTrees
from forelearn.learners.online_mlp import OnlineMlp


def network(inputs, learner):
    layers = []
    for sizes in pairwise([inputs, *learner.hidden, 2]):
        layers += [torch.nn.Linear(*sizes), torch.nn.ReLU()]
    model = torch.nn.Sequential(*layers[:-1])
    optimiser = torch.optim.SGD(
        model.parameters(),
        lr=learner.rate,
        momentum=learner.momentum,
        nesterov=learner.momentum > 0,
        weight_decay=learner.weight_decay,
    )

    def learn(X, y):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model(X), y).backward()
        optimiser.step()

    def decide(X):
        with torch.no_grad():
            return model(torch.from_numpy(X)).argmax(dim=1).numpy()

    return learn, decide


def fit(learner, X, y):
    if isinstance(learner, BoostedTrees):
        trees = GradientBoostingClassifier(
            n_estimators=learner.trees, max_depth=learner.depth, learning_rate=learner.rate
        )
        return trees.fit(X, y).predict
    learn, decide = network(X.shape[1], learner)
    rows = TensorDataset(torch.from_numpy(X), torch.from_numpy(y))
    batch_size = learner.batch_size if len(y) > learner.batch_size else 2
    loader = DataLoader(rows, batch_size, shuffle=True, drop_last=True)
    for _ in range(learner.epochs):
        for batch in loader:
            learn(*batch)
    return decide


def seconds_for_one_seed(combination, samples):
    process, learner = combination.process.instance, combination.learner.instance
    embedding, cutoffs = combination.embedding.instance, combination.cutoffs
    if process.scale_inputs:
        embedding = Scaled(embedding)
    rows, fresh_rows = process.rows(combination.sampling.instance, 0), process.fresh_rows(0)
    shared = None if embedding.learns else embed(embedding, rows.X, rows.t)

    def score(decide, X, cutoff):
        seen, now = rows.count_before(cutoff), fresh_rows(cutoff)
        prospective = np.mean(decide(X[seen:]) != rows.y[seen:])
        return prospective, np.mean(decide(embed(embedding, now.X, now.t)) != now.y)

    start = time.process_time()
    if isinstance(learner, OnlineMlp):
        learn, decide = network(shared.shape[1], learner)
        X, y = torch.from_numpy(shared), torch.from_numpy(rows.y)
        for cutoff in cutoffs:
            learn(X[cutoff - 1 : cutoff], y[cutoff - 1 : cutoff])
            score(decide, shared, cutoff)
        return time.process_time() - start

    # The middles of equal strata: cost is close to linear in the cutoff, so this is unbiased.
    sampled = [part[len(part) // 2] for part in np.array_split(cutoffs, samples)]
    for cutoff in sampled:
        past, X = rows.before(cutoff), shared
        if shared is None:
            X = embed(embedding.fit(past.X, past.y, past.t), rows.X, rows.t)
        score(fit(learner, X[: len(past)], past.y), X, cutoff)
    return (time.process_time() - start) * len(cutoffs) / len(sampled)


def study_seconds(study):
    torch.set_num_threads(1)
    network(
        1, OnlineMlp()
    )  # The first optimiser imports much of torch, which must not be multiplied.
    return study.seeding.seeds * sum(
        seconds_for_one_seed(combination, samples=15 if len(combination.cutoffs) > 100 else 3)
        for combination in study.combinations
    )
