"""Stacked networks against the same networks trained one at a time by plain PyTorch."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from forelearn.learners.base import Past
from forelearn.learners.mlp import Mlp
from forelearn.learners.network import initial_parameters
from forelearn.learners.online_mlp import OnlineMlp
from forelearn.rows import Rows


def make_past(size, n_classes=3, seed=0, weighted=False):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((size, 4)).astype(np.float32)
    y = rng.integers(n_classes, size=size) if n_classes else 50 + 9 * X[:, 0].astype(float)
    weight = np.linspace(0.2, 1.8, size) if weighted else None
    return Past(Rows(X, y, np.arange(size), n_classes), seed, weight)


def plain_answers(learner, past):
    [course] = learner.courses([past])
    layers = []
    for inputs, outputs in pairwise(learner.sizes(past)):
        layers += [torch.nn.Linear(inputs, outputs), torch.nn.ReLU()]
    model = torch.nn.Sequential(*layers[:-1])
    torch.nn.utils.vector_to_parameters(torch.tensor(course.initial), model.parameters())
    optimiser = torch.optim.SGD(
        model.parameters(),
        lr=learner.rate,
        momentum=learner.momentum,
        nesterov=learner.momentum > 0,
        weight_decay=learner.weight_decay,
    )
    X, y = torch.tensor(past.rows.X), torch.tensor(past.rows.y)
    weight = torch.ones(len(y)) if past.weight is None else torch.tensor(past.weight)
    for batch in np.concatenate(list(course.batches())):
        if past.rows.n_classes:
            loss = torch.nn.functional.cross_entropy(model(X[batch]), y[batch], reduction="none")
        else:
            loss = (model(X[batch])[:, 0] - (y[batch] - y.mean()) / y.std(correction=0)) ** 2 / 2
        optimiser.zero_grad()
        (loss * weight[batch]).mean().backward()
        optimiser.step()
    outputs = model(X).detach()
    if past.rows.n_classes:
        return outputs.softmax(dim=1).numpy()
    return (outputs[:, 0] * y.std(correction=0) + y.mean()).numpy()


@pytest.mark.parametrize(
    "learner",
    [
        Mlp(epochs=20, rate=0.02, weight_decay=0.01),
        Mlp(epochs=5, hidden=(8, 8), rate=0.01),
        Mlp(epochs=5, hidden=()),
        OnlineMlp(),
    ],
)
@pytest.mark.parametrize("n_classes", [2, 3, 0])
def test_a_stacked_model_matches_a_plain_loop(learner, n_classes):
    pasts = [
        make_past(size, n_classes, seed, weighted=size == 70)
        for seed, size in enumerate([9, 32, 33, 70, 400])
    ]
    for past, model in zip(pasts, learner.fit_many(pasts), strict=True):
        expected = plain_answers(learner, past)
        assert_allclose(model.predict(past.rows.X, past.rows.t), expected, rtol=1e-3, atol=1e-4)
        if n_classes:
            assert_array_equal(model.decide(past.rows.X, past.rows.t), expected.argmax(axis=1))


def test_snapshots_of_one_pass_match_separate_passes():
    whole = make_past(300)
    pasts = [replace(whole, rows=whole.rows[:size]) for size in (1, 40, 40, 300)]
    for past, model in zip(pasts, OnlineMlp().fit_many(pasts), strict=True):
        answers = model.predict(past.rows.X, past.rows.t)
        assert_allclose(answers, plain_answers(OnlineMlp(), past), atol=1e-5)


@pytest.mark.parametrize(("size", "batch"), [(1, 1), (5, 2), (32, 2), (33, 32), (500, 32)])
def test_each_epoch_is_a_fresh_shuffle_without_its_partial_batch(size, batch):
    [course] = Mlp().courses([make_past(size)])
    epochs = np.concatenate(list(course.batches())).reshape(100, -1)
    assert (course.batch_size, epochs.shape[1]) == (batch, size // batch * batch)
    assert all(len(set(epoch)) == len(epoch) for epoch in epochs)
    assert set(epochs.ravel()) == set(range(size))
    assert size < 32 or len(np.unique(epochs, axis=0)) == 100


def test_initial_weights_have_the_spread_of_pytorchs():
    ours = initial_parameters((200, 300), np.random.default_rng(0))
    theirs = torch.nn.Linear(200, 300).weight.detach().numpy()
    assert (ours.max(), ours.std()) == pytest.approx((theirs.max(), theirs.std()), rel=0.02)


@pytest.mark.parametrize("scale", [1e9, 1e30])
def test_a_diverging_model_is_flagged_and_harms_no_other(scale):
    learner, sound, wild = Mlp(epochs=10), make_past(70), make_past(70, seed=1)
    exploding = replace(wild, rows=replace(wild.rows, X=wild.rows.X * np.float32(scale)))
    broken, neighbour = learner.fit_many([exploding, sound])
    assert (broken.diverged, neighbour.diverged) == (True, False)
    assert_array_equal(neighbour.parameters, learner.fit_many([wild, sound])[1].parameters)


@pytest.mark.parametrize("learner", [Mlp(epochs=10), Mlp(epochs=10, hidden=(5, 3)), OnlineMlp()])
@pytest.mark.parametrize("n_classes", [2, 3, 0])
def test_a_model_is_the_same_to_the_bit_in_any_stack(learner, n_classes):
    sizes = [*range(10, 33, 3), *range(40, 140, 9)]
    pasts = [make_past(size, n_classes, seed=size) for size in sizes]
    together = learner.fit_many(pasts)
    for part in (slice(0, 1), slice(3, 12), slice(1, None, 5), slice(-1, None)):
        for model, expected in zip(learner.fit_many(pasts[part]), together[part], strict=True):
            assert_array_equal(model.parameters, expected.parameters)
