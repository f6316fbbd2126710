"""The paper's studies as a careful researcher would write them: one model at a time.

Features are computed once per sequence, MLPs train in PyTorch on slices of tensors, and boosting is
stock XGBoost. The CPU seconds are extrapolated from one seed and a sample of the cutoffs.
"""

import time
from itertools import pairwise

import numpy as np
import torch
from studies import sequences
from xgboost import XGBClassifier

from forelearn.learners import BoostedTrees, OnlineMlp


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
        fused=True,
    )

    def learn(X, y):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model(X), y).backward()
        optimiser.step()

    @torch.inference_mode()
    def decide(X):
        outputs = model(torch.from_numpy(X)).numpy()
        return outputs[:, 1] > outputs[:, 0]

    return learn, decide


def fit(learner, X, y):
    if isinstance(learner, BoostedTrees):
        trees = XGBClassifier(
            n_estimators=learner.trees,
            max_depth=learner.depth,
            learning_rate=learner.rate,
            n_jobs=1,
        )
        return trees.fit(X, y).predict
    learn, decide = network(X.shape[1], learner)
    X, y = torch.from_numpy(X), torch.from_numpy(y)
    size = learner.batch_size if len(y) > learner.batch_size else 2
    for _ in range(learner.epochs):
        order = torch.randperm(len(y))[: len(y) // size * size]
        for batch in zip(X[order].split(size), y[order].split(size), strict=True):
            learn(*batch)
    return decide


def seconds_for_one_seed(combination):
    learner, cutoffs = combination.learner.instance, combination.cutoffs
    online = isinstance(learner, OnlineMlp)
    # The middles of equal strata: cost is close to linear in the cutoff, so this is unbiased.
    strata = np.array_split(cutoffs, 15 if len(cutoffs) > 100 else 3)
    sampled = cutoffs if online else [part[len(part) // 2] for part in strata]
    seconds = None
    for X, y, seen, X_now, y_now in sequences(combination, 0, sampled):
        if seconds is None:  # What a seed does only once must not be multiplied.
            learn, decide = network(X.shape[1], learner) if online else (None, None)
            seconds = -time.process_time()
        if online:
            learn(torch.from_numpy(X[seen - 1 : seen]), torch.from_numpy(y[seen - 1 : seen]))
        else:
            decide = fit(learner, X[:seen], y[:seen])
        np.mean(decide(X[seen:]) != y[seen:]), np.mean(decide(X_now) != y_now)
    return (seconds + time.process_time()) * len(cutoffs) / len(sampled)


def study_seconds(study):
    torch.set_num_threads(1)
    network(1, OnlineMlp())  # The first optimiser imports much of torch.
    return study.seeding.seeds * sum(map(seconds_for_one_seed, study.combinations))
