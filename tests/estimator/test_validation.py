import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression

from forelearn import TimeSplit, prospective_risk
from forelearn.errors import InputError
from forelearn.weightings import Discounted, Window


@given(st.lists(st.integers(0, 12), max_size=40), st.integers(1, 4), st.randoms())
def test_splits_never_cut_inside_a_timestamp(extra, n_splits, random):
    t = np.array(random.sample([*range(5), *extra], 5 + len(extra)))
    splits = list(TimeSplit(n_splits).split(pd.DataFrame({"t": t})))
    assert len(splits) == n_splits
    for train, test in splits:
        assert train.tolist() == np.flatnonzero(t < t[test].min()).tolist()
        assert test.tolist() == np.flatnonzero(np.isin(t, t[test])).tolist()
    assert sorted(np.concatenate([splits[0][0], *(test for _, test in splits)])) == [*range(len(t))]


def test_a_gap_keeps_late_labels_out_of_training():
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=10)})
    [(train, test)] = TimeSplit(1, time="day", gap="2d").split(X)
    assert (train.tolist(), test.tolist()) == ([0, 1, 2], [5, 6, 7, 8, 9])


def test_too_few_timestamps_are_refused():
    with pytest.raises(InputError, match="'t' has 2 different times"):
        list(TimeSplit(2).split(pd.DataFrame({"t": [1, 1, 2]})))


@pytest.mark.parametrize(
    ("weighting", "expected"),
    [
        (None, (1 / 3 + 1) / 2),
        (Window(length=2), 1 / 3),
        (Discounted(gamma=0.5), (1 / 3 + 1 / 4) / (1 + 1 / 4)),
    ],
)
@pytest.mark.parametrize("dated", [False, True])
def test_the_risk_averages_within_a_time_and_then_across_times(weighting, expected, dated):
    t, y = np.array([3, 1, 0, 1, 1]), ["b", "a", "a", "b", "a"]
    X = pd.DataFrame({"t": pd.to_datetime(t, unit="D") if dated else t})
    options = {"cutoff": "1970-01-02", "step": "1d"} if dated else {"cutoff": 1}
    risk = prospective_risk(DummyClassifier(), X, y, weighting=weighting, **options)
    assert risk == pytest.approx(expected)


def test_a_fitted_estimator_is_scored_as_it_is_and_times_may_stand_apart():
    X, model = np.zeros((3, 1)), DummyRegressor().fit([[0]], [10])
    assert prospective_risk(model, X, [9, 13, 10], time=np.array([1, 1, 2])) == 2.5


@pytest.mark.parametrize("cutoff", [0, 9])
def test_a_cutoff_outside_the_times_is_refused(cutoff):
    with pytest.raises(InputError, match="both its sides"):
        prospective_risk(DummyRegressor(), [[0], [1]], [0, 1], time=0, cutoff=cutoff)


@pytest.mark.parametrize(
    "convert",
    [np.array, coo_array, pl.from_pandas, pa.table, lambda X: X.to_numpy().tolist(), pd.DataFrame],
)
def test_rows_are_split_by_position_in_any_kind_of_table(convert):
    X = pd.DataFrame({"t": [4.0, 0, 3, 1, 2]}, index=[1, 2, 3, 4, 0])
    risk = prospective_risk(LinearRegression(), convert(X), [6, 0, 3, 1, 2], time=X["t"], cutoff=3)
    assert risk == pytest.approx(2)
