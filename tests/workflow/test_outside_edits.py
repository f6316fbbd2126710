"""A job reruns after a change to anything that its plug-ins imported or opened."""

import shutil

import pandas as pd
import pytest
from workflow_driver import Project

pytestmark = pytest.mark.xdist_group("outside")
TABLE = "results/tiny/risks.parquet"
PLUGIN = """
import importlib, subprocess
from dataclasses import dataclass
from pathlib import Path
import numpy as np, polars, pyarrow.parquet
from forelearn.learners.base import Constant, Learner

@dataclass
class Mine(Learner):
    table: str

    def fit(self, past):
        from lab.models import deep
        import gadget
        subprocess.run("cat hidden.txt >made.txt", shell=True)
        hidden = open("made.txt").read()
        Path("generated.py").write_text("")
        importlib.invalidate_caches()
        import generated
        with open("diary.txt", "a+") as diary:
            diary.write("fitted\\n")
        label = deep.LABEL + gadget.LABEL + int(np.loadtxt("label" + ".txt")) + int(hidden)
        label += polars.read_csv(Path(__file__).parent / "data" / "polars.csv").item()
        label += pyarrow.parquet.read_table(self.table)["label"][0].as_py()
        return Constant(np.eye(2)[label % 2])
"""
FILES = {
    "mine.py": PLUGIN,
    "label.txt": "0",
    "data/polars.csv": "label\n0\n",
    "arrow.parquet": pd.DataFrame({"label": [0]}),
    "hidden.txt": "0",
    "src/lab/__init__.py": "",
    "src/lab/unused.py": "",
    "src/lab/models/deep.py": "LABEL = 0",
    "site-packages/gadget.py": "LABEL = 0",
    "site-packages/gadget_lib.dist-info/METADATA": "Name: gadget-lib\nVersion: 1.0\n",
    "site-packages/gadget_lib.dist-info/top_level.txt": "gadget\n",
}
STUDY = {
    "learners": [{"kind": "mine.py:Mine", "table": "arrow.parquet", "inputs": ["hidden.txt"]}],
    "seeds": 1,
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text.to_parquet())


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside")
    write(folder, FILES)
    Project(folder, **STUDY).run(TABLE)
    return folder


@pytest.fixture
def project(finished, tmp_path):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    return Project(tmp_path, **STUDY)


EDITS = {
    "package": {"src/lab/models/deep.py": "LABEL = 1 "},
    "data": {"label.txt": "1"},
    "inputs": {"hidden.txt": "1"},
    "named in the source": {"data/polars.csv": "label\n1\n"},
    "named in a setting": {"arrow.parquet": pd.DataFrame({"label": [1]})},
    "library": {
        "site-packages/gadget.py": "LABEL = 1 ",
        "site-packages/gadget_lib.dist-info/METADATA": "Name: gadget-lib\nVersion: 2.0\n",
    },
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_outside_edit_makes_training_due(project, edit):
    write(project.folder, EDITS[edit])
    assert "Training" in project.run(TABLE, "--dry-run")


@pytest.mark.parametrize("pruned", [False, True])
def test_an_outside_edit_reruns_once(project, pruned):
    before = project.table()["risk"]
    if pruned:
        shutil.rmtree(project.folder / "results" / "cache")
    write(project.folder, EDITS["data"])
    assert "Training" in project.run(TABLE)
    assert project.table()["risk"].tolist() == pytest.approx((1 - before).tolist())
    assert "Nothing to be done" in project.run(TABLE)


def test_files_that_are_unused_or_only_touched_rerun_nothing(project):
    write(
        project.folder, FILES | {"src/lab/unused.py": "x = 1", "diary.txt": "more", "made.txt": ""}
    )
    assert "Nothing to be done" in project.run(TABLE)
