import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from forelearn import ProspectiveRegressor, load, save
from forelearn.errors import InputError

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {"t": range(200), "x": RNG.normal(size=200), "text": [f"word{k % 20} more" for k in range(200)]}
)
Y = RNG.normal(X["x"] + 3 * (X["t"] % 20 == 7), 0.1)


@pytest.mark.parametrize("sparse", [False, True])
def test_a_pipeline_that_ends_in_an_estimator_is_fitted_and_saved(tmp_path, sparse):
    columns = make_column_transformer(("passthrough", ["t", "x"]), (TfidfVectorizer(), "text"))
    if not sparse:
        columns = make_column_transformer(("passthrough", ["t", "text"]), (StandardScaler(), ["x"]))
        columns.set_output(transform="pandas")
    pipeline = make_pipeline(columns, ProspectiveRegressor(time=0)).fit(X, Y)
    assert columns.sparse_output_ == sparse and pipeline.score(X, Y) > 0.95
    save(pipeline, tmp_path / "model")
    assert (load(tmp_path / "model").predict(X) == pipeline.predict(X)).all()


def test_pandas_sparse_columns_are_numbers():
    sparse = X[["t", "x"]].astype({"x": pd.SparseDtype(float, 0)})
    first, second = (
        ProspectiveRegressor().fit(each, Y).predict(each) for each in (sparse, X[["t", "x"]])
    )
    np.testing.assert_allclose(first, second)


@pytest.mark.parametrize("unit", [1, 1e307])
def test_weights_of_any_size_reach_a_pipelines_last_step(unit):
    weight, learner = RNG.random(200), make_pipeline(StandardScaler(), LinearRegression())
    model = ProspectiveRegressor(learner=learner, embedding="none").fit(
        X[["t", "x"]], Y, unit * weight
    )
    expected = LinearRegression().fit(X[["x"]], Y, weight).predict(X[["x"]])
    np.testing.assert_allclose(model.predict(X[["t", "x"]]), expected, atol=1e-5)


def test_a_learner_without_weights_is_named():
    model = ProspectiveRegressor(learner=make_pipeline(KNeighborsRegressor()), embedding="none")
    with pytest.raises(InputError, match=r"KNeighborsRegressor\(\) cannot take a sample_weight"):
        model.fit(X[["t", "x"]], Y, np.ones(200))
