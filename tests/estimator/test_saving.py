"""Run this file to add the models of a new format version to saved/. Never replace older ones."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from forelearn import ProspectiveClassifier, ProspectiveRegressor, load, save
from forelearn.errors import InputError
from forelearn.estimator.saving import FORMAT
from forelearn.learners.gbt import BoostedTrees
from forelearn.learners.mlp import Mlp

SAVED = Path(__file__).with_name("saved")
FEW_TREES = BoostedTrees(trees=5)
KEPT = {
    "default_classifier": ProspectiveClassifier(),
    "default_regressor": ProspectiveRegressor(),
    "calendar_gbt": ProspectiveClassifier(learner=FEW_TREES, embedding="calendar"),
    "fourier_mlp": ProspectiveClassifier(learner=Mlp(epochs=2), embedding="fourier"),
    "one_pass": ProspectiveClassifier(learner="one_pass", embedding="none"),
}


def example(model):
    step = np.arange(300)
    X = pd.DataFrame(
        {
            "t": pd.date_range("2024-03-25", periods=300, freq="h", tz="Europe/Rome"),
            "x": np.where(step % 17, np.sin(step**2), np.nan),
            "shop": np.array(["north", "south", "east"])[step**2 % 7 % 3],
        }
    )
    y = np.sin(step * np.pi / 12) + X["x"].fillna(0) ** 2 + (X["shop"] == "east") + step / 200
    return X, np.where(y > 1.5, "high", "low") if hasattr(model, "predict_proba") else y


def fitted(model):
    X, y = example(model)
    return clone(model).fit(X[:280], y[:280])


def answers(model):
    return getattr(model, "predict_proba", model.predict)(example(model)[0][280:])


def rewrite(path, member, content):
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()} | {member: content}
    with zipfile.ZipFile(path, "w") as file:
        for name, data in members.items():
            file.writestr(name, data)


@pytest.fixture
def path(tmp_path):
    save(fitted(KEPT["calendar_gbt"]), tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize(
    "model",
    [
        *KEPT.values(),
        ProspectiveClassifier(learner=LogisticRegression(), embedding=["24h"]),
        ProspectiveClassifier(learner=XGBClassifier(n_estimators=3), embedding="monomial"),
    ],
    ids=[*KEPT, "scikit-learn", "xgboost"],
)
def test_a_loaded_model_is_the_same(model, tmp_path):
    model = fitted(model)
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    np.testing.assert_array_equal(answers(loaded), answers(model))
    assert (loaded.periods_, loaded.finding_) == (model.periods_, model.finding_)


@pytest.mark.parametrize("name", KEPT)
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_models_from_earlier_releases_still_predict_the_same(version, name):
    folder = SAVED / f"format_{version}"
    expected = json.loads((folder / "answers.json").read_text())[name]
    np.testing.assert_allclose(answers(load(folder / f"{name}.forelearn")), expected, atol=1e-5)


def test_the_file_describes_itself_and_keeps_trees_in_xgboosts_format(path):
    with zipfile.ZipFile(path) as file:
        manifest = json.loads(file.read("manifest.json"))
        trees = XGBClassifier()
        trees.load_model(bytearray(file.read("trees/1.ubj")))
    assert trees.get_booster().num_boosted_rounds() == 5
    assert manifest["format_version"] == FORMAT
    assert manifest["time"]["zone"] == "Europe/Rome"
    assert sorted(manifest["categories"]["shop"]) == ["east", "north", "south"]


@pytest.mark.parametrize(
    "learner",
    [DecisionTreeClassifier(), make_pipeline(FunctionTransformer(np.copy), LogisticRegression())],
)
def test_an_unsafe_type_is_not_saved_and_the_earlier_file_stays(path, learner):
    before = path.read_bytes()
    with pytest.raises(InputError, match="cannot be saved"):
        save(fitted(ProspectiveClassifier(learner=learner, embedding="none")), path)
    assert path.read_bytes() == before


def test_a_type_that_the_user_trusts_must_be_trusted_again_to_load(path):
    model, trusted = fitted(ProspectiveClassifier(learner="cart")), ["sklearn.tree._tree.Tree"]
    save(model, path, trusted=trusted)
    np.testing.assert_array_equal(answers(load(path, trusted=trusted)), answers(model))
    with pytest.raises(InputError, match=r"sklearn\.tree\._tree\.Tree"):
        load(path)


class Announces:
    def __setstate__(self, state):
        Path(state["marker"]).touch()


@pytest.mark.parametrize("alias", [None, "forelearn.estimator.saving"])
def test_loading_runs_no_code_that_the_file_names(path, tmp_path, monkeypatch, alias):
    """With `alias`, the class hides behind a name that one of the package's modules imported."""
    intruder = Announces()
    intruder.marker = str(tmp_path / "ran")
    with monkeypatch.context() as patch:
        if alias:
            monkeypatch.setattr(f"{alias}.Announces", Announces, raising=False)
            patch.setattr(Announces, "__module__", alias)
        rewrite(path, "estimator.skops", skops.io.dumps(intruder))
    with pytest.raises(InputError, match="Announces"):
        load(path)
    assert not (tmp_path / "ran").exists()


def test_a_later_format_and_a_damaged_file_are_refused(path):
    rewrite(path, "manifest.json", json.dumps({"format_version": FORMAT + 1}))
    with pytest.raises(InputError, match="Upgrade forelearn"):
        load(path)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match="damaged"):
        load(path)


if __name__ == "__main__":
    folder = SAVED / f"format_{FORMAT}"
    folder.mkdir(parents=True)
    models = {name: fitted(model) for name, model in KEPT.items()}
    for name, model in models.items():
        save(model, folder / f"{name}.forelearn")
    expected = {name: answers(model).round(7).tolist() for name, model in models.items()}
    (folder / "answers.json").write_text(json.dumps(expected) + "\n")
