"""A study with several losses, a refit, a choice on the past and a table, as a user runs it."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from workflow_driver import Project, read

from forelearn.bench.figures import processes
from forelearn.bench.figures.line_styles import DOTTED, line_styles
from forelearn.bench.figures.names import Names
from forelearn.bench.inside import look_inside
from forelearn.errors import InputError
from forelearn.results import read_provenance

pytestmark = pytest.mark.xdist_group("deployment")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("deployed"), np.random.default_rng(0)
    t, x = np.arange(300), rng.normal(size=300)
    pd.DataFrame({"t": t, "x": x, "y": x + t / 50 + rng.normal(size=300)}).to_csv(folder / "a.csv")
    table = {"kind": "table", "file": "a.csv", "time": ["t"], "target": "y", "features": ["x"]}
    project = Project(
        folder,
        cutoffs=[150],
        processes=[{"kind": "periodic", "period": 100, "steps": 300}, table | {"losses": ["mae"]}],
        losses=["error", "brier"],
        weightings=["uniform", {"kind": "window", "length": 80}],
        embeddings=["none"],
        learners=[
            {"kind": "cart", "sweep": {"depth": [1, 2]}},
            {"kind": "one_pass"},
            {
                "kind": "cart",
                "label": "again",
                "depth": 1,
                "recency": {"kind": "window", "sweep": {"length": [8, 999]}},
                "select": "past",
                "refit": {"every": 3, "delay": 1},
            },
        ],
        figures=[{}, {"name": "pace", "kind": "refit"}],
    )
    project.output = project.run()
    return project


def test_the_table_has_each_loss_the_schedule_and_the_choice(project):
    table = project.table()
    losses = table.groupby("process")["loss"].unique().map(list).to_dict()
    assert losses == {"periodic": ["error", "brier"], "table": ["mae"]}
    again = table.query("learner == 'again' and loss == 'error' and weighting == 'uniform'")
    assert (again[["refit_every", "refit_delay", "selected"]] == [3, 1, "length 8"]).all(axis=None)
    assert again["risk"].max() < 0.2
    assert table["block_0"].notna().tolist() == (table["process"] == "table").tolist()
    assert project.output.count("Training ") == 2 * 4


def test_a_refitted_learner_can_be_looked_into(project):
    run = look_inside(project.table_path.parent, 0, 150, process="periodic", learner="again")
    assert len(run.past) == 150


def test_intervals_on_the_table_have_a_width(project):
    pairs = pd.read_csv(project.table_path.with_name("comparisons.csv")).query("task == 'table'")
    assert len(pairs) == 2 * 6 and (pairs["high"] > pairs["low"]).all()
    assert set(pairs["loss"]) == {"mae"}


def test_the_latex_names_what_it_shows_and_never_bolds_a_sweep(project):
    latex = project.table_path.with_name("summary.tex").read_text()
    for words in ("Weights: uniform", "Weights: window, length 80", "periodic & Brier score"):
        assert words in latex
    bold = [line for line in latex.splitlines() if "textbf" in line]
    assert len(bold) >= 3 and not any("depth" in line for line in bold)
    assert "again, no time, tuned, refitted every 3, delay 1" in latex


def test_captions_name_the_loss_the_weighting_and_the_process(project):
    def caption(name):
        with Image.open(project.folder / f"results/figures/{name}.png") as image:
            return image.info["Description"]

    for words in ("0-1 error and Brier score on periodic", "absolute error on table", "length 80"):
        assert words in caption("tiny")
    assert "Dots are medians" in caption("tiny") and "blocks of time" in caption("tiny")
    assert "Brier" not in caption("pace") and "uniform" in caption("pace")


def test_an_entrant_looks_the_same_in_every_figure(project):
    names, table = Names({}, read_provenance(project.table_path)), project.table()
    study = names.entrants(table)
    whole = line_styles(study, names.added_to(table), {})
    for learner in table["learner"].unique():
        part = line_styles(study, names.added_to(table[table["learner"] == learner]), {})
        assert part == {name: whole[name] for name in part}
    by_pace = line_styles(study, names.added_to(table, axis="refit_every"), {})
    assert list(by_pace.values()) == list(whole.values())
    assert [name for name, look in whole.items() if look["linestyle"] != DOTTED] == ["one pass"]


def test_figures_1_and_5_say_that_their_chains_differ():
    assert "Figure 5 uses the easier" in processes.CAPTION
    assert "than Figure 1(c)" in read().full.studies["forests"].figures["figure5"].caption


def test_a_learners_own_setting_called_refit_stays_its_own(tmp_path):
    (tmp_path / "own.py").write_text(
        "from forelearn.learners import Cart\n"
        "from forelearn.settings import settings\n"
        "@settings\n"
        "class Own(Cart):\n"
        "    refit: bool = False\n"
    )
    config = read(
        f"studies: {{grid: {{learners: [{{kind: '{tmp_path}/own.py:Own', refit: true}}]}}}}"
    )
    first = config.full.studies["grid"].combinations[0]
    assert first.learner.instance.refit and first.refit is None


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ("losses: [mae]", r"grid.losses'.*'mae' does not suit 'iid'.*error, log_loss"),
        ("losses: [hinge]", r"grid.losses'.*unknown name 'hinge'"),
        ("processes: [{kind: creeping_optimum, steps: 999, losses: [auc]}]", r"\[0\].losses.*mae"),
        ("learners: [{kind: cart, refit: {every: 5, delay: 1100}}]", r"refit.delay'.*0 to 1099"),
        ("learners: [{kind: cart, refit: {every: 0}}]", r"refit.every'"),
        ("learners: [{kind: cart, refit: 5}]", r"refit'.*every: STEPS"),
        ("processes: [feedback]", r"processes\[0\]'.*one row per step"),
        ("figures: [{kind: refit}]", r"figures\[0\].kind'.*no learner has a 'refit'"),
        ("figures: [{losses: [auc]}]", r"figures\[0\].losses'"),
    ],
)
def test_what_cannot_be_scored_is_refused_while_planning(study, message):
    with pytest.raises(InputError, match=message):
        read(f"studies: {{grid: {{{study}}}}}")
