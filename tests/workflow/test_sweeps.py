import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel
from workflow_driver import Project

from forelearn.bench.figures import curves
from forelearn.bench.figures.line_styles import line_styles
from forelearn.bench.figures.names import Names
from forelearn.figures.style import styled
from forelearn.results import read_provenance, read_results

pytestmark = pytest.mark.xdist_group("sweeps")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(
        tmp_path_factory.mktemp("sweep"),
        seeds=4,
        processes=[{"kind": "periodic", "steps": 100, "sweep": {"label_noise": [0, 0.2]}}],
        learners=[
            {"kind": "examples/plugins.py:Nearest", "label": "near_1"},
            {"kind": "cart", "sweep": {"depth": [1, 8]}},
        ],
        weightings=[{"kind": "window", "sweep": {"length": [5, 50]}}],
        figures=[{}, {"name": "by_depth", "x": "depth"}],
    )
    project.run()
    return project


def test_swept_settings_are_columns(project):
    table = project.table()
    keys = ["label_noise", "learner", "depth", "length", "seed", "cutoff"]
    assert len(table) == len(table.drop_duplicates(keys)) == 2 * 3 * 2 * 4 * 2
    assert table["depth"].isna().tolist() == (table["learner"] == "near_1").tolist()
    assert table["bayes_risk"].tolist() == pytest.approx(table["label_noise"].tolist())
    assert len(pd.read_csv(project.table_path.with_name("leaderboard.csv"))) == 2 * 3 * 2


def test_comparisons_are_paired_by_seed(project):
    table = project.table().query("label_noise == 0.2 and length == 50 and cutoff == 40")
    test = ttest_rel(table.query("depth == 8")["risk"], table.query("depth == 1")["risk"].values)
    pairs = pd.read_csv(project.table_path.with_name("comparisons.csv"))
    [pair] = pairs.query(
        "task == 'periodic, label noise 0.2' and measure == 'window, length 50' and cutoff == 40"
        " and entrant == 'CART + Fourier, depth 8' and rival == 'CART + Fourier, depth 1'"
    ).itertuples()
    assert (pair.low, pair.high) == pytest.approx(test.confidence_interval(), abs=1e-5)


def test_the_latex_summary_has_the_last_cutoffs_medians(project):
    risks = project.table().query(
        "label_noise == 0 and length == 5 and cutoff == 40 and depth == 1"
    )
    latex = project.table_path.with_name("summary.tex").read_text()
    line = next(line for line in latex.splitlines() if "depth 1" in line)
    assert f"{risks['risk'].median():.3f}" in line.partition("[")[0]


def test_a_setting_can_be_a_figures_axis(project):
    risks = read_results(project.table_path)
    names = Names({}, read_provenance(project.table_path))
    named = names.added_to(risks, axis="depth")
    with styled():
        level, line, *_ = (
            curves.draw(named, line_styles(names.entrants(risks), named, {}), x="depth")
            .axes[0]
            .lines
        )
    medians = risks.query("label_noise == 0 and length == 5 and cutoff == 40").groupby("depth")
    np.testing.assert_allclose(line.get_xydata(), medians["risk"].median().reset_index())
    assert level.get_color() != line.get_color()


@pytest.mark.parametrize(("reads_time", "name"), [(True, "mine"), (False, "mine, no time")])
def test_only_a_learner_without_time_is_labelled_so(reads_time, name):
    settings = {
        "learners": {"mine": {"reads_time": reads_time}},
        "embeddings": {"none": {"target": "forelearn.embeddings.none:NoTime"}},
    }
    labels = {"process": "p", "sampling": "s", "learner": "mine", "embedding": "none"}
    risks = pd.DataFrame([labels | {"seed": 0, "weighting": "uniform"}])
    assert Names({}, {"settings": settings}).added_to(risks)["entrant"].item() == name
