"""Saved models under other versions of libraries, and in forked processes."""

import json
import os
import runpy
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PowerTransformer, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from forelearn import ProspectiveRegressor, load, save
from forelearn.errors import InputError
from forelearn.storage import trees

SAVED = Path(__file__).with_name("saved")
table = runpy.run_path(str(SAVED / "make.py"))["table"]
X = pd.DataFrame({"t": np.arange(60), "x": 1.0 + np.arange(60) % 6})
Y = np.array([5.0, -3, 4, -2, 6, 0])[np.arange(60) % 6]


def regressor(learner):
    return ProspectiveRegressor(learner=learner, embedding="none")


def saved_by_another_version(model, path):
    save(model, path)
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    manifest = json.loads(members["manifest.json"])
    manifest["versions"]["scikit-learn"] = "1.8.3"
    with zipfile.ZipFile(path, "w") as file:
        for name, content in (members | {"manifest.json": json.dumps(manifest)}).items():
            file.writestr(name, content)
    return path


def reads_a_new_attribute(self, *args, **kwargs):
    return self.added_in_this_version_


def scaled_columns():
    columns = make_column_transformer(("passthrough", ["t"]), (StandardScaler(), ["x"]))
    return make_pipeline(columns, regressor("cart").set_params(time=0))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("model", "cls", "method"),
    [
        (regressor(Ridge()), Ridge, "predict"),
        (regressor(make_pipeline(StandardScaler(), Ridge())), StandardScaler, "transform"),
        (scaled_columns(), StandardScaler, "transform"),
        (
            make_pipeline(PowerTransformer("box-cox"), regressor("cart").set_params(time=0)),
            PowerTransformer,
            "transform",
        ),
    ],
    ids=["learner", "pipeline as learner", "pipeline around", "positive inputs only"],
)
def test_another_version_predicts_the_same_or_is_refused(model, cls, method, tmp_path, monkeypatch):
    path = saved_by_another_version(model.fit(X + 1, Y), tmp_path / "model")
    np.testing.assert_array_equal(load(path).predict(X + 1), model.predict(X + 1))
    original = getattr(cls, method)
    for changed in (lambda self, X: 1.001 * original(self, X), reads_a_new_attribute):
        monkeypatch.setattr(cls, method, changed)
        with pytest.raises(InputError, match=r"pip install scikit-learn==1\.8\.3"):
            load(path)


def test_an_estimator_that_cannot_be_probed_needs_its_own_version(tmp_path):
    model = regressor(make_pipeline(OneHotEncoder(), Ridge())).fit(X, Y)
    save(model, tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict(X), model.predict(X))
    with pytest.raises(InputError, match=r"cannot be tested.*scikit-learn==1\.8\.3"):
        load(saved_by_another_version(model, tmp_path / "model"))


@pytest.mark.parametrize("format_", ["format_1", "format_2"])
def test_without_a_probe_every_failure_names_the_version(format_, monkeypatch):
    path, advice = SAVED / format_ / "own_logistic.forelearn", r"pip install scikit-learn==1\.9\.1"
    with pytest.warns(UserWarning, match=advice):
        model = load(path)
    assert "LogisticRegression" in repr(clone(model))
    monkeypatch.setattr(LogisticRegression, "predict_proba", reads_a_new_attribute)
    with pytest.raises(InputError, match=advice):
        model.predict(table("flips")[0])
    with pytest.raises(InputError, match=advice):
        load(path)
    # A parameter that the saving version lacked is not guessed for a prediction that reads it.
    monkeypatch.setattr(LogisticRegression, "predict_proba", lambda self, X: X * self.alpha)
    with pytest.raises(InputError, match=f"alpha.*{advice}"):
        load(path)
    monkeypatch.setattr(skops.io, "loads", reads_a_new_attribute)
    with pytest.raises(InputError, match=advice):
        load(path)


@pytest.mark.parametrize(
    "learner",
    [
        DecisionTreeRegressor(categorical_features=[0]),
        RandomForestRegressor(3, categorical_features=[0]),
    ],
)
def test_categorical_splits_are_saved_exactly_or_refused(learner, tmp_path):
    model, path = regressor(learner).fit(X, Y), tmp_path / "model"
    with pytest.raises(InputError, match=r"cannot be saved.*trusted=(.*) to save") as refusal:
        save(model, path)
    trusted = str(refusal.value).split("'")[1::2]
    save(model, path, trusted=trusted)
    np.testing.assert_array_equal(load(path, trusted=trusted).predict(X), model.predict(X))


def test_a_tree_that_an_earlier_release_saved_without_its_categories_is_refused():
    tree = DecisionTreeRegressor(categorical_features=[0]).fit(X[["x"]], Y).tree_
    with pytest.raises(ValueError, match="categorical splits"):
        trees.join_trees(1, [{name: getattr(tree, name) for name in trees.NODE_ARRAYS}])


def test_a_conversion_that_predicts_differently_is_not_used(monkeypatch):
    tree = DecisionTreeRegressor().fit(X.to_numpy(), Y)
    assert trees.as_decision_trees(tree)
    predict = tree.predict
    monkeypatch.setattr(tree, "predict", lambda X: predict(np.nan_to_num(X)))
    assert trees.as_decision_trees(tree) is None


FORKING = """
import multiprocessing, runpy, sys
import numpy as np, xgboost
from sklearn.base import clone
from threadpoolctl import threadpool_info
from forelearn import load

def predict(name):
    X = table(tables[name])[0][:50]
    return [model.predict(X) for model in (models[name], load(f"{saved}/{name}.forelearn"))]

saved = sys.argv[1]
table = runpy.run_path(f"{saved}/make.py")["table"]
tables = {"format_1/gbt_calendar": "line", "format_2/gbt_calendar": "line"}
tables |= {"format_1/trees": "corners", "format_2/terms_flips": "flips"}
models = {name: load(f"{saved}/{name}.forelearn") for name in tables}
X, y = table("line")[:2]
models["format_2/gbt_calendar"] = clone(models["format_2/gbt_calendar"]).fit(X, y)
expected = [predict(name) for name in tables]
assert all(lib["num_threads"] == 2 for lib in threadpool_info() if lib["user_api"] == "openmp")
xgboost.train({}, xgboost.DMatrix(np.eye(9), np.arange(9)), 1)  # Starts OpenMP's threads.
with multiprocessing.get_context("fork").Pool(1) as pool:
    np.testing.assert_equal(pool.map_async(predict, tables).get(timeout=30), expected)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks safely.")
def test_xgboost_models_predict_after_a_fork():
    environment = os.environ | {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    subprocess.run([sys.executable, "-c", FORKING, SAVED], env=environment, check=True)
