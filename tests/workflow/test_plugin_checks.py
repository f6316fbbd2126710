"""A job refuses what a plug-in must not return, and names the plug-in."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from forelearn.bench import checks
from forelearn.contracts import check_learner
from forelearn.embeddings import Embedding, NoTime
from forelearn.errors import InputError
from forelearn.fitting import Method
from forelearn.learners import Cart, Learner, Model
from forelearn.processes import Homogeneous, Iid

ROWS = Iid(steps=50).rows(Homogeneous(), 0)


@dataclass
class Mine(Learner, Model):
    answer: object

    def fit(self, past):
        return self

    def predict(self, X, t):
        return self.answer(len(t))


@pytest.mark.parametrize(
    ("n_classes", "answer", "expected"),
    [
        (2, np.ones, r"shaped \(37, 2\), but gave shape \(37,\)"),
        (2, lambda n: np.ones((n, 1)), r"but gave shape \(37, 1\)"),
        (2, lambda n: [[0.5, 0.5]] * n, "but gave list"),
        (2, lambda n: np.ones((n, 2)), "sum to one"),
        (0, lambda n: np.ones((n, 1)), r"values shaped \(37,\)"),
    ],
)
def test_a_learners_answers(n_classes, answer, expected):
    rows = replace(ROWS, n_classes=n_classes)
    predictor = Method(NoTime(), Mine(answer)).fit(rows[:10])
    with pytest.raises(InputError, match=f"learner Mine must give .*{expected}"):
        list(checks.checked_predictors([(10, predictor)], rows, NoTime, Mine))


@dataclass
class Peeking(Learner, Model):
    """Answers with the sign of whatever `look` gives it for each row."""

    look: object

    def fit(self, past):
        return self

    def predict(self, X, t):
        return np.eye(2)[(self.look(X[:, 0], t) > 0).astype(int)]


class Deciding(Peeking):
    def predict(self, X, t):
        return np.full((len(t), 2), 0.5)

    def decide(self, X, t):
        return self.look(X[:, 0], t) > 0


def next_row(x, t):
    return np.roll(x, -1)


@pytest.mark.parametrize(
    ("learner", "cause"),
    [
        (Peeking(next_row), "the other rows"),
        (Deciding(next_row), "the other rows"),
        (Peeking(lambda x, t: np.roll(x, 1)), "the other rows"),
        (Peeking(lambda x, t: np.append(x[400:], np.ones(400))[: len(x)]), "the other rows"),
        (Peeking(lambda x, t: (t - t.min()) % 2), "the other rows"),
        (Peeking(lambda x, t: np.random.default_rng().normal(size=len(x))), "unseeded random"),
    ],
)
def test_a_model_whose_answer_depends_on_other_rows(learner, cause):
    rows = Iid(steps=1000).rows(Homogeneous(), 0)
    predictor = Method(NoTime(), learner).fit(rows[:10])
    with pytest.raises(InputError, match=f"learner .*ing must give each row .* on {cause}"):
        list(checks.checked_predictors([(10, predictor)], rows, NoTime, type(learner)))


def test_a_seeded_guess_is_no_leak():
    guess = Peeking(lambda x, t: np.random.default_rng(0).normal(size=len(x)))
    fitted = [(10, Method(NoTime(), guess).fit(ROWS[:10]))]
    assert list(checks.checked_predictors(fitted, ROWS, NoTime, Peeking)) == fitted


def test_the_contract_catches_a_model_that_reads_the_next_row():
    with pytest.raises(AssertionError, match="the other rows"):
        check_learner(Peeking(next_row))


def test_an_embedding_that_centres_the_future():
    class Centred(Embedding):
        def transform(self, X, t):
            return X - X.mean()

    predictor = Method(Centred(), Cart()).fit(ROWS[:10])
    with pytest.raises(InputError, match=r"embedding Centred must .* the other rows"):
        list(checks.checked_predictors([(10, predictor)], ROWS, Centred, Cart))


class Flat(Embedding):
    def transform(self, X, t):
        return t


class Forgetful(Flat):
    def fit(self, X, y, t):
        pass


@pytest.mark.parametrize(("cls", "expected"), [(Flat, "features"), (Forgetful, "itself")])
def test_an_embeddings_features(cls, expected):
    with pytest.raises(InputError, match=f"embedding {cls.__name__} must give .*{expected}"):
        checks.check_before_fitting(Method(cls(), Cart()), ROWS, 10)


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ({"t": ROWS.t[::-1]}, "time order"),
        ({"t": ROWS.t + 1}, "below 50"),
        ({"y": ROWS.y + 1}, "labels from 0 to 1"),
        ({"X": ROWS.X[:, 0]}, "columns"),
        ({"y": ROWS.y[:, None]}, "y shaped"),
    ],
)
def test_a_processs_rows(fault, expected):
    class Broken(Iid):
        def rows(self, sampling, seed):
            return replace(ROWS, **fault)

    with pytest.raises(InputError, match=f"process Broken must give .*{expected}"):
        checks.checked_rows(Broken(steps=50), Homogeneous(), 0)


def test_a_weightings_weights():
    with pytest.raises(InputError, match="non-negative"):
        checks.check_weighting(lambda lag: 3 - lag, 10)
