"""The page on networks, run as it is written, and looking inside studies."""

import re
import sys

import numpy as np
import pandas as pd
import pytest
from workflow_driver import ROOT, Project

from forelearn.bench.inside import findings, look_inside, loss_curves
from forelearn.errors import InputError

pytestmark = pytest.mark.xdist_group("inside")


def test_the_page_goes_from_a_network_to_a_sweep_a_figure_and_a_latex_table(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "extending.md").read_text().partition("## Your own network")[2]
    network, config, command, program = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    (tmp_path / "net.py").write_text(network)
    (tmp_path / "widths.yaml").write_text(config)
    for words in ["-m", *command.split()], ["-c", program]:
        process = Project(tmp_path).start([sys.executable, *words])
        output = process.communicate()[0]
        assert process.returncode == 0, output

    assert (tmp_path / "results/figures/by_width.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "losses.pdf").exists()
    latex = (tmp_path / "results/widths/summary.tex").read_text()
    assert "net + Fourier, width 32 & 0.000" in latex and "textbf" not in latex
    monkeypatch.chdir(tmp_path)
    assert len(loss_curves("results/widths")) == 2 * 3 * 2 * 15
    assert not list(tmp_path.rglob("*.ckpt"))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    project = Project(
        tmp_path_factory.mktemp("inside"),
        cutoffs=[5, 200],
        processes=[{"kind": "periodic", "period": 13, "steps": 300, "label_noise": 0.05}],
        embeddings=["none", "auto"],
        learners=[
            {"kind": "cart", "embeddings": ["auto"]},
            {"kind": "terms", "embeddings": ["none"]},
        ],
    )
    project.run("results/tiny/risks.parquet")
    return project.table_path.parent


@pytest.mark.parametrize("learner", ["cart", "terms"])
def test_the_loaded_model_and_rows_give_the_tables_risk(study, learner):
    run = look_inside(study, seed=1, cutoff=200, learner=learner)
    table = pd.read_parquet(study / "risks.parquet").set_index(["learner", "seed", "cutoff"])
    wrong = run.predictor.decide(run.future.X, run.future.t) != run.future.y
    assert (len(run.past), wrong.mean()) == (200, pytest.approx(table["risk"][learner, 1, 200]))

    periods, evidence = run.plot_spectrum().axes[0].lines[0].get_data()
    assert periods[np.argmax(evidence)] == pytest.approx(13, rel=0.02)
    assert run.plot_components().axes[0].collections[0].get_offsets()[-1, 0] == 299


def test_what_was_found_is_a_table(study):
    table = findings(study, embedding="auto")
    assert table.query("cutoff == 5")["found"].tolist() == ["nothing"] * 2
    assert table.query("claimed == True")["length"].tolist() == pytest.approx([13, 13], rel=0.01)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"learner": None}, "no curve has"),
        ({"process": "periodic"}, r"2 curves match; also give learner \(cart, terms\)"),
        ({"learner": "cart", "seed": 9}, "no model of seed 9"),
        ({"learner": "cart", "cutoff": 9}, "from 5 to 200"),
    ],
)
def test_a_model_that_is_not_there_is_refused(study, arguments, cause):
    with pytest.raises(InputError, match=cause):
        look_inside(study, **{"seed": 0, "cutoff": 5} | arguments)
