"""Each change reruns what depends on it, and nothing else."""

import shutil

import pandas as pd
import pytest
from workflow_driver import NEAREST, ROOT, Project

pytestmark = pytest.mark.xdist_group("reruns")
LEARNERS = [NEAREST, "cart"]
CART, OWN = (f"periodic.homogeneous.{name}.fourier" for name in ("cart", "nearest"))
TABLE_ONWARDS = {
    "Joining results/tiny/versions/risks.parquet",
    "Writing results/tiny/risks.parquet",
    "Summarising results/tiny/risks.parquet",
    "Drawing results/figures/tiny.png",
    "Writing results/claims.csv",
    "Writing results/report.html",
}


def jobs(verbs, tasks, shard="seeds-0-1"):
    return {f"{verb} {task} {shard}" for verb in verbs.split() for task in tasks}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    for name in ("src", "workflow", "config"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "Snakefile", folder)
    Project(folder, learners=LEARNERS).run()
    return folder


@pytest.fixture
def project(finished, tmp_path):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    return Project(tmp_path, learners=LEARNERS)


def test_unrelated_code_comments_and_timestamps_rerun_nothing(project):
    for file in "examples/plugins.py", "src/forelearn/fitting.py":
        text = (project.folder / file).read_text()
        (project.folder / file).write_text("# A comment\n" + text.replace('"""', '"""More. ', 1))
    project.edit("src/forelearn/learners/forest.py")
    project.edit("src/forelearn/learners/stack.py")
    (project.folder / "src/forelearn/learners/cart.py").touch()
    assert project.pending() == set()


@pytest.mark.parametrize(
    ("file", "tasks"),
    [
        ("src/forelearn/learners/cart.py", [CART]),
        ("src/forelearn/learners/scikit.py", [CART]),
        ("examples/plugins.py", [OWN]),
        ("src/forelearn/embeddings/fourier.py", [CART, OWN]),
    ],
)
def test_edited_code_reruns_the_jobs_that_use_it(project, file, tasks):
    project.edit(file)
    assert project.pending() == jobs("Training Evaluating", tasks) | TABLE_ONWARDS


def test_a_learners_setting_reruns_that_learner(project):
    project.study["learners"] = [NEAREST, {"kind": "cart", "depth": 2}]
    assert project.pending() == jobs("Training Evaluating", [CART]) | TABLE_ONWARDS


def test_a_new_weighting_reruns_evaluation_only(project):
    project.edit("src/forelearn/weightings.py")
    project.study["weightings"] = ["uniform", "discounted"]
    assert project.pending() == jobs("Evaluating", [CART, OWN]) | TABLE_ONWARDS


def test_a_figures_style_reruns_drawing_only(project):
    project.study["figures"] = [{"log_cutoffs": True}]
    drawing = {"Drawing results/figures/tiny.png", "Writing results/report.html"}
    assert project.pending() == drawing
    project.edit("src/forelearn/figures/style.py")
    assert project.pending() == drawing | {"Drawing results/figures/figure1.png"}


def test_more_seeds_do_not_retrain_finished_shards(project):
    project.study["seeds"] = 5
    new = jobs("Training Evaluating", [CART, OWN], "seeds-2-4")
    assert project.pending() == new | {"Generating periodic.homogeneous seeds-2-4"} | TABLE_ONWARDS


def test_another_config_says_what_it_replaces_and_keeps_it(project):
    before = project.table()
    [first] = project.folder.glob("results/tiny/versions/*/risks.parquet")
    project.study["cutoffs"] = [33]
    assert "replaces a table made with other settings" in project.run()
    assert set(project.table()["cutoff"]) == {33}
    # This config cannot make the earlier version, so asking for that must not replace it.
    assert "not-made-by-this-run" in project.run(str(first.relative_to(project.folder)), fails=True)
    kept = map(pd.read_parquet, project.table_path.parent.glob("versions/*/risks.parquet"))
    assert any(table.equals(before) for table in kept)

    # Going back trains nothing, and works even without Snakemake's records.
    shutil.rmtree(project.folder / ".snakemake")
    project.study["cutoffs"] = [10, 40]
    assert "Training" not in project.run()
    assert project.table().equals(before)
