"""The Bayes risk is the lowest risk given the process and the rows before the cutoff."""

import itertools
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forelearn.bench.scoring import Scorer
from forelearn.embeddings import Fourier, NoTime
from forelearn.fitting import Method
from forelearn.learners import Cart
from forelearn.processes import Homogeneous, Markov, Periodic, Poisson, RandomSwitch
from forelearn.weightings import Discounted, Uniform, Window

probabilities = st.sampled_from([0, 0.01, 0.2, 0.6, 1])
noises = st.sampled_from([0, 0.1])
samplings = st.sampled_from([Homogeneous(), Homogeneous(rows_per_step=3), Poisson()])
tasks = st.integers(0, 3)


def chains(steps):
    return st.builds(
        Markov,
        steps=st.just(steps),
        partners=st.tuples(tasks, tasks, tasks, tasks),
        restarts=st.lists(tasks, min_size=1, max_size=3),
        block=st.sampled_from([1, 3, 50]),
        jump=probabilities,
        label_noise=noises,
    )


@given(chains(8), samplings, st.integers(1, 7), st.integers(0, 99))
def test_summing_over_every_path_of_a_chain_agrees(process, sampling, cutoff, seed):
    rows, noise = process.rows(sampling, seed), process.label_noise
    quadrants = (np.arctan2(rows.X[:, 1], rows.X[:, 0]) // (np.pi / 2) % 4).astype(int)

    def emission(task, quadrant, label):
        clean = (quadrant - task) % 4
        return 0 if clean > 1 else (1 - noise if clean == label else noise) / 2

    joint = defaultdict(lambda: np.zeros((4, 2)))
    for jumps in itertools.product([False, True], repeat=8):
        weight, path = 1.0, []
        for t, jumped in enumerate(jumps):
            block, age = divmod(t, process.block)
            task = path[-1] if age else process.restarts[block % len(process.restarts)]
            path.append(process.partners[task] if jumped else task)
            weight *= process.jump if jumped else 1 - process.jump
        for t, quadrant, label in zip(rows.t, quadrants, rows.y, strict=True):
            weight *= emission(path[t], quadrant, label) if t < cutoff else 1
        for t, quadrant, label in itertools.product(range(cutoff, 8), range(4), range(2)):
            joint[t][quadrant, label] += weight * emission(path[t], quadrant, label)
    expected = [table.min(axis=1).sum() / table.sum() for table in joint.values()]
    assert process.bayes_risk_given(rows)(cutoff) == pytest.approx(expected, abs=1e-9)


def test_a_switching_task_is_remembered_as_long_as_it_tends_to_last():
    process = RandomSwitch(switch=0.01, steps=3000)
    risks = process.bayes_risk_given(process.rows(Homogeneous(), 0))(100)
    assert risks == pytest.approx((1 - 0.98 ** np.arange(1, 2901)) / 2)


@pytest.mark.parametrize(
    ("process", "sampling", "cutoff"),
    [
        (Markov(steps=60, block=50, jump=0.01, label_noise=0.1), Poisson(), 20),
        (Markov(steps=60, partners=(1, 0, 3, 2), block=3, jump=0.6), Homogeneous(), 50),
        (RandomSwitch(steps=60, switch=0.01), Homogeneous(rows_per_step=3), 35),
        (Periodic(steps=60, period=4, label_noise=0.1), Homogeneous(), 40),
    ],
)
def test_no_learner_is_clearly_below_the_bayes_risk(process, sampling, cutoff):
    scorer = Scorer(process, [Uniform(), Discounted(gamma=0.9), Window(length=2)])
    for method in (
        Method(NoTime(), Cart(depth=2), Window(length=5)),
        Method(Fourier(size=4), Cart()),
    ):
        excess = []
        for seed in range(40):
            rows = process.rows(sampling, seed)
            fitted = [model[1:] for model in method.fit_cutoffs([(seed, rows)], [cutoff])]
            scores = list(scorer.scores(rows, seed, fitted))
            instant = scores[0].instant_risk - scores[0].instant_bayes_risk
            excess.append([instant, *(score.risk - score.bayes_risk for score in scores)])
        errors = np.std(excess, axis=0) / np.sqrt(len(excess))
        # An event that is too rare for any of the seeds shows in no standard error.
        assert (np.mean(excess, axis=0) > -4 * errors - 0.05).all()


def test_the_bayes_risk_of_random_tasks_is_unknown_without_their_chain():
    class Mine(RandomSwitch):
        def chain(self):
            return None

    assert Mine(steps=50).bayes_risk_given(Mine(steps=50).rows(Homogeneous(), 0)) is None
