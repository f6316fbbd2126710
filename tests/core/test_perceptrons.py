"""The compiled kernel and the GPU's stack, against plain PyTorch and against each other."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from forelearn.learners import stack
from forelearn.learners.base import Past
from forelearn.learners.kernel import loops, training
from forelearn.learners.kernel.shuffle import shuffle_each
from forelearn.learners.mlp import Mlp
from forelearn.learners.network import Network, initial_parameters, split_layers
from forelearn.learners.online_mlp import OnlineMlp
from forelearn.rows import Rows


@pytest.fixture(params=["kernel", "autograd"])
def either_path(request, monkeypatch):
    if request.param == "autograd":
        monkeypatch.setattr(training, "train", stack.train)


def make_past(size, n_classes=3, seed=0, weighted=False, columns=4):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((size, columns)).astype(np.float32)
    y = rng.integers(n_classes, size=size) if n_classes else 50 + 9 * X[:, 0].astype(float)
    weight = np.linspace(0.2, 1.8, size) if weighted else None
    return Past(Rows(X, y, np.arange(size), n_classes), seed, weight)


def plain_answers(learner, past):
    [run] = learner.training_runs([past])
    layers = []
    for inputs, outputs in pairwise(learner.sizes(past)):
        layers += [torch.nn.Linear(inputs, outputs), torch.nn.ReLU()]
    model = torch.nn.Sequential(*layers[:-1])
    torch.nn.utils.vector_to_parameters(torch.tensor(run.initial), model.parameters())
    optimiser = torch.optim.SGD(
        model.parameters(),
        lr=learner.rate,
        momentum=learner.momentum,
        nesterov=learner.momentum > 0,
        weight_decay=learner.weight_decay,
    )
    X, y = torch.tensor(past.rows.X), torch.tensor(past.rows.y)
    weight = torch.ones(len(y)) if past.weight is None else torch.tensor(past.weight)
    for batch in np.concatenate(list(run.batches())):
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
def test_a_model_matches_a_plain_loop(learner, n_classes, either_path):
    pasts = [
        make_past(size, n_classes, seed, weighted=size == 70)
        for seed, size in enumerate([9, 32, 33, 70, 400])
    ]
    for past, model in zip(pasts, learner.fit_many(pasts), strict=True):
        expected = plain_answers(learner, past)
        assert_allclose(model.predict(past.rows.X, past.rows.t), expected, rtol=1e-3, atol=1e-4)
        if n_classes:
            assert_array_equal(model.decide(past.rows.X, past.rows.t), expected.argmax(axis=1))


@settings(max_examples=30, deadline=None)
@given(
    columns=st.integers(1, 70) | st.just(127),
    hidden=st.lists(st.sampled_from([1, 7, 8, 9, 16, 24, 32, 33, 64, 120, 128]), max_size=3),
    n_classes=st.sampled_from([0, 2, 3, 8, 17, 32]),
    batch_size=st.integers(1, 40),
    momentum=st.sampled_from([0, 0.9]),
    weighted=st.booleans(),
)
def test_the_kernel_matches_autograd_at_any_shape(
    columns, hidden, n_classes, batch_size, momentum, weighted
):
    learner = Mlp(
        hidden=hidden,
        epochs=2,
        batch_size=batch_size,
        rate=0.003,
        momentum=momentum,
        weight_decay=0.1,
    )
    pasts = [make_past(2 * batch_size + 1 + k, n_classes, k, weighted, columns) for k in (0, 3)]
    compiled, expected = (
        path.train(learner, learner.training_runs(pasts)) for path in (training, stack)
    )
    for past, run in zip(pasts, learner.training_runs(pasts), strict=True):
        moved = expected[past] - run.initial
        assert_allclose(compiled[past] - run.initial, moved, atol=1e-3 * abs(moved).max())


def test_a_diverged_model_leaves_nothing_behind_for_the_next():
    learner, sound, wild = Mlp(epochs=3, hidden=(5, 9), batch_size=5), make_past(70), make_past(70)
    wild.rows.X[:] = np.inf
    broken, after = learner.fit_many([wild, sound])
    assert broken.diverged
    assert_array_equal(after.parameters, learner.fit(sound).parameters)


def test_snapshots_of_one_pass_match_separate_passes(either_path):
    whole = make_past(300)
    pasts = [replace(whole, rows=whole.rows[:size]) for size in (1, 40, 40, 300)]
    for past, model in zip(pasts, OnlineMlp().fit_many(pasts), strict=True):
        answers = model.predict(past.rows.X, past.rows.t)
        assert_allclose(answers, plain_answers(OnlineMlp(), past), atol=1e-5)


@pytest.mark.parametrize(("size", "batch"), [(1, 1), (5, 2), (32, 2), (33, 32), (500, 32)])
def test_each_epoch_is_a_fresh_shuffle_without_its_partial_batch(size, batch):
    [run] = Mlp().training_runs([make_past(size)])
    epochs = np.concatenate(list(run.batches())).reshape(100, -1)
    assert (run.batch_size, epochs.shape[1]) == (batch, size // batch * batch)
    assert all(len(set(epoch)) == len(epoch) for epoch in epochs)
    assert set(epochs.ravel()) == set(range(size))
    assert size < 32 or len(np.unique(epochs, axis=0)) == 100


@given(rows=st.integers(1, 300), epochs=st.integers(1, 4), seed=st.integers(0, 99))
@settings(deadline=None)
def test_the_shuffle_is_numpys(rows, epochs, seed):
    ours, theirs = np.random.default_rng(seed), np.random.default_rng(seed)
    orders = np.tile(np.arange(rows), (epochs, 1))
    for _ in range(2):
        expected = theirs.permuted(orders, axis=1)
        shuffle_each(orders, ours)
        assert_array_equal(orders, expected)


def test_the_quick_exponential_has_five_digits():
    x = -np.geomspace(1e-6, 30, 300, dtype=np.float32)
    assert_allclose([loops._exp(each) for each in x], np.exp(x.astype(float)), rtol=1e-5)
    assert (loops._exp(np.float32(0)), loops._exp(np.float32(-1e30)) < 1e-13) == (1, True)


@pytest.mark.parametrize("rows", [0, 1, 2048, 5000])
@pytest.mark.parametrize("sizes", [(1, 32, 2), (5, 2), (3, 4, 6, 3)])
def test_a_network_answers_as_its_layers_say(sizes, rows):
    rng = np.random.default_rng(0)
    network = Network(initial_parameters(sizes, rng), sizes)
    values = X = rng.standard_normal((rows, sizes[0]), np.float32)
    for depth, (weight, bias) in enumerate(split_layers(network.parameters.astype(float), sizes)):
        values = (values.clip(0) if depth else values) @ weight.T + bias.T
    expected = np.exp(values) / np.exp(values).sum(axis=1, keepdims=True)
    assert_allclose(network.predict(X, np.zeros(rows)), expected, atol=1e-6)
    assert_array_equal(network.decide(X, np.zeros(rows)), expected.argmax(axis=1))


def test_initial_weights_have_the_spread_of_pytorchs():
    ours = initial_parameters((200, 300), np.random.default_rng(0))
    theirs = torch.nn.Linear(200, 300).weight.detach().numpy()
    assert (ours.max(), ours.std()) == pytest.approx((theirs.max(), theirs.std()), rel=0.02)


@pytest.mark.parametrize("scale", [1e9, 1e30])
def test_a_diverging_model_is_flagged_and_harms_no_other(scale, either_path):
    learner, sound, wild = Mlp(epochs=10), make_past(70), make_past(70, seed=1)
    exploding = replace(wild, rows=replace(wild.rows, X=wild.rows.X * np.float32(scale)))
    broken, neighbour = learner.fit_many([exploding, sound])
    assert (broken.diverged, neighbour.diverged) == (True, False)
    assert_array_equal(neighbour.parameters, learner.fit_many([wild, sound])[1].parameters)


@pytest.mark.parametrize("learner", [Mlp(epochs=10), Mlp(epochs=10, hidden=(5, 3)), OnlineMlp()])
@pytest.mark.parametrize("n_classes", [2, 3, 0])
def test_a_model_is_the_same_to_the_bit_whatever_was_trained_before_it(learner, n_classes):
    sizes = [*range(10, 33, 3), *range(40, 140, 9)]
    pasts = [make_past(size, n_classes, seed=size) for size in sizes]
    together = learner.fit_many(pasts)
    for part in (slice(0, 1), slice(3, 12), slice(1, None, 5), slice(-1, None)):
        for model, expected in zip(learner.fit_many(pasts[part]), together[part], strict=True):
            assert_array_equal(model.parameters, expected.parameters)
