import datetime
import json
import re
import runpy
import subprocess
import sys
import zipfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import BaggingClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from xgboost import XGBClassifier

from forelearn import ProspectiveClassifier, ProspectiveRegressor, load, save
from forelearn.embeddings.base import Embedding
from forelearn.embeddings.fourier import Fourier
from forelearn.errors import InputError
from forelearn.learners.gbt import BoostedTrees
from forelearn.storage import archive
from forelearn.storage.serialisation import Reader, Writer
from forelearn.storage.trees import as_decision_trees

SAVED = Path(__file__).with_name("saved")
MAKE = runpy.run_path(str(SAVED / "make.py"))
MODELS = {name: (data, model) for name, data, model in MAKE["models"]()}
KEPT = {
    f"{file.parent.name}/{name}": each
    for file in sorted(SAVED.glob("*/kinds.json"))
    for name, each in json.loads(file.read_text()).items()
}
FIRST_KEPT = json.loads((SAVED / "format_1/answers.json").read_text())
table, answers = cache(MAKE["table"]), MAKE["answers"]
# Slow fits. On fewer rows, the models together still have every kind of part.
FEWER_ROWS = {"terms_many_classes": 90, "auto_dates": 120, "terms_classes": 120}
pytestmark = pytest.mark.filterwarnings("ignore:.*too old to test")


def fitted(model, data="flips", rows=280):
    X, y = table(data)
    return model.fit(X[:rows], y[:rows])


def members(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def rewrite(path, member, content, sign=False):
    changed = members(path) | {member: content}
    if sign:
        manifest = json.loads(changed.pop("manifest.json"))
        changed["manifest.json"] = json.dumps(
            manifest | {"sha256": archive._digest(changed, manifest)}
        )
    with zipfile.ZipFile(path, "w") as file:
        for name, data in changed.items():
            file.writestr(name, data)


@pytest.fixture(scope="module")
def boosted():
    model = ProspectiveClassifier(learner=BoostedTrees(trees=5), embedding="calendar")
    return fitted(model, "dates_classes")


@pytest.fixture
def path(boosted, tmp_path):
    save(boosted, tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_is_the_same_and_built_in_parts_are_plain_data(name, tmp_path):
    data, model = MODELS[name]
    save(fitted(model, data, FEWER_ROWS.get(name, 280)), tmp_path / "model")
    loaded = load(tmp_path / "model")
    np.testing.assert_allclose(answers(loaded, data), answers(model, data), rtol=1e-12)
    assert (loaded.periods_, loaded.finding_) == (model.periods_, model.finding_)
    saved = members(tmp_path / "model")
    assert any(each.endswith(".skops") for each in saved) == name.startswith("own")
    assert not re.search(rb"forelearn\.|Prospective|sklearn", saved["model.json"])


@pytest.mark.parametrize("name", KEPT)
def test_models_from_earlier_releases_predict_the_same_even_when_saved_again(name, tmp_path):
    kept, model = KEPT[name], load(SAVED / f"{name}.forelearn")
    frozen, _ = archive.load_with_manifest(SAVED / f"{name}.forelearn", frozen=True)
    parsed = model._parse(table(kept["table"])[0][280::3])
    np.testing.assert_allclose(frozen.output(*parsed), kept["answers"], atol=1e-5)
    assert (frozen.time, frozen.series) == (model.time, model.series)
    save(model, tmp_path / "again")
    for each in (model, load(tmp_path / "again")):
        np.testing.assert_allclose(answers(each, kept["table"]), kept["answers"], atol=1e-5)
        assert list(map(str, each.periods_)) == kept["periods"]
        if kept.get("details"):
            details = MAKE["details"](each, kept["table"])
            assert list(details) == list(kept["details"])
            np.testing.assert_allclose(
                np.hstack([*details.values()]), np.hstack([*kept["details"].values()]), atol=1e-5
            )


def test_a_model_of_format_2_has_quantiles_and_stores_its_trees_once(tmp_path):
    model, X = load(SAVED / "format_2/terms_panel.forelearn"), table("shops")[0][280:]
    quantiles = model.predict_quantiles(X, [0.05, 0.25, 0.75, 0.95])
    assert (np.diff(quantiles) > 0).all()
    np.testing.assert_allclose(quantiles[:, [1, 2]], model.predict_interval(X, 0.5))
    save(model, tmp_path / "again")
    saved = members(tmp_path / "again")
    assert saved["model.json"].count(b"model/decision_trees") == 3
    assert not any(name.endswith(".ubj") for name in saved)


def test_the_reader_of_format_2_shares_only_the_contract_with_the_model():
    source = Path(archive.__file__).parents[1]
    reader = "".join(file.read_text() for file in source.glob("storage/format_2/*.py"))
    assert set(re.findall(r"forelearn\.terms\S*", reader)) == {"forelearn.terms.contract"}
    assert not any("format_2" in file.read_text() for file in source.glob("terms/**/*.py"))


@pytest.mark.parametrize("name", FIRST_KEPT)
def test_the_first_models_that_were_kept_predict_the_same(name):
    step = np.arange(280, 300)
    X = pd.DataFrame(
        {
            "t": pd.date_range("2024-03-25", periods=300, freq="h", tz="Europe/Rome")[280:],
            "x": np.where(step % 17, np.sin(step**2), np.nan),
            "shop": np.array(["north", "south", "east"])[step**2 % 7 % 3],
        }
    )
    model = load(SAVED / f"format_1/{name}.forelearn")
    predicted = getattr(model, "predict_proba", model.predict)(X)
    np.testing.assert_allclose(predicted, FIRST_KEPT[name], atol=1e-5)


def test_new_and_old_models_with_trees_predict_without_the_libraries_that_fit(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(-4, 5, (6000, 2)) / 3, columns=["a", "b"]).assign(t=range(6000))
    y = X["a"] * X["b"] + rng.normal(0, 0.1, 6000)
    X.loc[::7, "a"] = np.nan
    model = ProspectiveRegressor(embedding="none").fit(X[:600], y[:600])
    assert model.components(X)["interactions"].std() > 0.3
    save(model, tmp_path / "model")
    frozen, _ = archive.load_with_manifest(tmp_path / "model", frozen=True)
    np.testing.assert_allclose(frozen.output(*model._parse(X)), model.predict(X), atol=1e-6)

    X[:3].to_csv(tmp_path / "new.csv", index=False)
    table("flips")[0][:3].to_csv(tmp_path / "old.csv", index=False)
    program = (
        "import sys; from forelearn.cli import main;"
        "main(['predict', *sys.argv[1:3]]); main(['predict', *sys.argv[3:]]);"
        "print([*{'sklearn', 'xgboost', 'numba', 'matplotlib'} & set(sys.modules)])"
    )
    files = ["model", "new.csv", SAVED / "format_2/terms_flips.forelearn", "old.csv"]
    command = [sys.executable, "-c", program, *(tmp_path / file for file in files)]
    assert subprocess.check_output(command, text=True).splitlines()[8:] == ["[]"]


@pytest.mark.filterwarnings("ignore:.*was deprecated in version 1.10")  # Its own settings.
def test_a_migrated_model_can_be_fitted_again():
    model = load(SAVED / "format_1/own_logistic.forelearn")
    before = answers(model, "flips")
    np.testing.assert_allclose(answers(fitted(model), "flips"), before, atol=0.05)


LEAVES = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False),
    st.text(),
    st.dates(),
    st.timedeltas(datetime.timedelta(-9999), datetime.timedelta(9999)),
    st.datetimes(datetime.datetime(1900, 1, 1), datetime.datetime(2200, 1, 1)),
)


def containers(inner):
    lists = st.lists(inner, max_size=3)
    return lists | lists.map(tuple) | st.dictionaries(LEAVES, inner, max_size=3)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.recursive(LEAVES, containers, max_leaves=8))
def test_serialised_values_come_back_from_strict_json(value):
    text = json.dumps(Writer().serialise(value), allow_nan=False)
    assert Reader({}, ()).deserialise(json.loads(text)) == value


def test_the_periods_of_one_model_serve_as_the_embedding_of_a_saved_one(tmp_path):
    periods = [pd.Timedelta("1D"), pd.Timedelta(seconds=44714.164)]
    save(fitted(ProspectiveRegressor(embedding=periods), "dates"), tmp_path / "model")
    assert load(tmp_path / "model").embedding == periods


def test_the_file_describes_itself_and_keeps_trees_in_xgboosts_format(path):
    manifest, trees = json.loads(members(path)["manifest.json"]), XGBClassifier()
    trees.load_model(bytearray(members(path)["trees/1.ubj"]))
    assert trees.get_booster().num_boosted_rounds() == 5
    assert manifest["format_version"] == 3
    assert manifest["time"]["zone"] == "Europe/Rome"
    assert {"numpy", "xgboost"} <= set(manifest["versions"])
    assert sorted(manifest["categories"]["shop"]) == ["east", "north", "south"]


def test_an_unsafe_type_is_not_saved_and_the_earlier_file_stays(path):
    before = path.read_bytes()
    learner = make_pipeline(FunctionTransformer(np.copy), LogisticRegression())
    with pytest.raises(InputError, match="cannot be saved"):
        save(fitted(ProspectiveClassifier(learner=learner, embedding="none")), path)
    assert path.read_bytes() == before


def test_a_type_that_the_user_trusts_must_be_trusted_again_to_load(path):
    model = fitted(ProspectiveClassifier(learner=BaggingClassifier(), embedding="none"))
    trusted = ["sklearn.tree._tree.Tree"]
    save(model, path, trusted=trusted)
    assert (answers(load(path, trusted=trusted), "flips") == answers(model, "flips")).all()
    with pytest.raises(InputError, match=r"sklearn\.tree\._tree\.Tree"):
        load(path)


@dataclass
class Doubled(Embedding):
    inner: Embedding

    def transform(self, X, t):
        return 2 * self.inner.transform(X, t)


def test_a_users_plug_in_may_hold_built_in_parts(path):
    model = fitted(ProspectiveClassifier(learner="cart", embedding=Doubled(Fourier(size=20))))
    trusted = [f"{Doubled.__module__}.Doubled"]
    save(model, path, trusted=trusted)
    assert skops.io.get_untrusted_types(data=members(path)["own/1.skops"]) == trusted
    assert (answers(load(path, trusted=trusted), "flips") == answers(model, "flips")).all()


class Mine(ProspectiveRegressor):
    pass


def test_a_users_subclass_in_format_1_gains_what_the_estimators_have_gained(tmp_path):
    path = tmp_path / "model"
    path.write_bytes((SAVED / "format_1/auto_trend.forelearn").read_bytes())
    (inner := tmp_path / "skops").write_bytes(members(path)["estimator.skops"])
    named = {"__module__": Mine.__module__, "__class__": "Mine"}
    rewrite(inner, "schema.json", json.dumps(json.loads(members(inner)["schema.json"]) | named))
    rewrite(path, "estimator.skops", inner.read_bytes())
    model = load(path, trusted=[f"{Mine.__module__}.Mine"])
    assert type(model) is Mine and model.finding_.trend_claimed
    np.testing.assert_allclose(
        answers(model, "line"), KEPT["format_1/auto_trend"]["answers"], atol=1e-5
    )


class Announces:
    def __setstate__(self, state):
        Path(state["marker"]).touch()


@pytest.mark.parametrize("alias", [None, "forelearn.fitting"])
def test_loading_runs_no_code_that_the_file_names(tmp_path, monkeypatch, alias):
    """With `alias`, the class hides behind a name that one of the package's modules imported."""
    intruder, path = Announces(), tmp_path / "model"
    intruder.marker = str(tmp_path / "ran")
    path.write_bytes((SAVED / "format_1/constant.forelearn").read_bytes())
    with monkeypatch.context() as patch:
        if alias:
            monkeypatch.setattr(f"{alias}.Announces", Announces, raising=False)
            patch.setattr(Announces, "__module__", alias)
        rewrite(path, "estimator.skops", skops.io.dumps(intruder))
    with pytest.raises(InputError, match="Announces"):
        load(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("field", "wrong"), [("children", 0), ("children", 10**6), ("feature", 9)])
def test_a_tree_with_a_loop_or_a_stray_index_is_refused(field, wrong):
    X = np.arange(20.0)[:, None]
    trees = as_decision_trees(RandomForestRegressor(2, random_state=0).fit(X, X[:, 0]))
    damaged = getattr(trees, field).copy()
    damaged[0] = wrong
    with pytest.raises(ValueError, match="do not fit together"):
        replace(trees, **{field: damaged})


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda manifest: manifest | {"format_version": 4}, "Upgrade forelearn"),
        (lambda manifest: {"format_version": 2}, "damaged.*lacks"),
        (lambda manifest: manifest | {"reading": {"time": "t"}}, "damaged"),
        (lambda manifest: [], "damaged"),
    ],
)
def test_an_edited_manifest_gets_one_clear_message(path, edit, message):
    rewrite(path, "manifest.json", json.dumps(edit(json.loads(members(path)["manifest.json"]))))
    with pytest.raises(InputError, match=message):
        load(path)


def test_a_changed_or_cut_file_is_refused(path):
    tree = members(path)["model.json"]
    rewrite(path, "model.json", tree.replace(b"north", b"west"))
    with pytest.raises(InputError, match="has changed"):
        load(path)
    rewrite(path, "model.json", tree.replace(b"embedding/calendar", b"os:system"), sign=True)
    with pytest.raises(InputError, match="'os:system' is unknown"):
        load(path)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match="damaged"):
        load(path)
