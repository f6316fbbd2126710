import re
import shutil

import pandas as pd
import pytest
from workflow_driver import NEAREST, ROOT, Project

from forelearn.contracts import check_embedding, check_learner, check_process
from forelearn.plugins import load_class
from forelearn.results import read_provenance

KEY = ["process", "sampling", "learner", "embedding", "seed", "cutoff", "weighting"]


def test_with_no_target_a_run_makes_the_papers_figures(tmp_path):
    planned = re.findall(r"Drawing results/figures/(\w+)", Project(tmp_path).run("--dry-run"))
    assert set(planned) == {f"figure{number}" for number in range(1, 8)}


def test_a_new_study_gets_a_table_a_figure_and_a_report(tmp_path):
    project = Project(
        tmp_path / "a folder's name",
        learners=[NEAREST, {"kind": "mlp", "label": "wild", "rate": 1e9, "epochs": 20}],
        weightings=["uniform", {"kind": "window", "length": 1}],
        figures=[{"caption": "<script>$x$</script>"}],
    )
    assert "wild / fourier: 4 models diverged" in project.run()
    table = project.table()
    assert len(table) == len(table.drop_duplicates(KEY)) == 2 * 2 * 2 * 2
    assert (table["bayes_risk"] == 0).all()
    assert (table["risk"].isna() == (table["learner"] == "wild")).all()
    assert set(table.query("weighting == 'window'")["risk"].dropna()) <= {0, 1}

    provenance = read_provenance(project.table_path)
    assert (provenance["format_version"], provenance["seeds"], provenance["first_seed"]) == (
        2,
        2,
        0,
    )
    assert provenance["settings"]["processes"]["periodic"]["settings"]["period"] == 20
    assert provenance["packages"]["pandas"] == pd.__version__

    results = project.folder / "results"
    assert (results / "figures" / "tiny.pdf").read_bytes().startswith(b"%PDF")
    report = (results / "report.html").read_text()
    assert "&lt;script&gt;$x$" in report
    assert "4 models diverged" in report


def test_empty_and_tiny_pasts_and_futures_give_valid_results(tmp_path):
    project = Project(
        tmp_path,
        seeds=12,
        cutoffs=[1, 2, 5],
        processes=[{"kind": "linear", "steps": 6}],
        samplings=[{"kind": "poisson", "rows_per_step": 0.1}],
        learners=["gbt", {"kind": "cart", "recency": {"kind": "window", "length": 1}}],
        embeddings=["monomial"],
        figures=[{}, {"name": "map", "kind": "heatmap"}, {"name": "board", "kind": "leaderboard"}],
    )
    project.run()
    [data] = map(pd.read_parquet, tmp_path.glob("results/cache/data/*/*.parquet"))
    assert data["seed"].nunique() < 12, "some seed should have no rows at all"
    table = project.table()
    assert len(table) == 12 * 3 * 2
    assert table[["risk", "instant_risk"]].stack().between(0, 1).all()
    assert len(pd.read_csv(project.table_path.with_name("leaderboard.csv"))) == 2


def test_figures_need_only_the_tables(tmp_path):
    cluster, laptop = Project(tmp_path / "cluster"), Project(tmp_path / "laptop", seeds=9)
    assert "no tables to draw" in laptop.run("figures", fails=True)
    cluster.run()
    for study in ("tiny", "unconfigured"):
        (laptop.folder / "results" / study).mkdir(parents=True)
        shutil.copy(cluster.table_path, laptop.folder / "results" / study)
    laptop.run("figures")
    assert (laptop.folder / "results/figures/unconfigured.png").exists()
    assert not (laptop.folder / "results/cache").exists()
    first, second = (p.folder / "results/figures/tiny.png" for p in (cluster, laptop))
    assert first.read_bytes() == second.read_bytes()


def test_tables_of_format_1_still_open_and_draw(tmp_path):
    shutil.copytree(ROOT / "tests/workflow/format_1", tmp_path / "results")
    Project(tmp_path).run("figures")
    drawn = {path.stem for path in (tmp_path / "results/figures").glob("*.png")}
    assert drawn == {"figure1", "figure2", "figure6", "figure7"}
    claims = pd.read_csv(tmp_path / "results/claims.csv")
    assert claims["measured"][0] == "other settings for periodic"
    assert "Frozen gap" in (tmp_path / "results/foraging/summary.tex").read_text()
    board = pd.read_csv(tmp_path / "results/sampling/leaderboard.csv")
    assert (board["last_risk"] < 0.05).tolist() == (board["embedding"] == "fourier").tolist()


def test_results_do_not_depend_on_cores_or_shards(tmp_path):
    study = {
        "seeds": 3,
        "cutoffs": [7, 22, 40, 150],
        "processes": [{"kind": "markov", "steps": 300}],
        "samplings": ["poisson"],
        "learners": ["mlp", {"kind": "gbt", "trees": 20}],
    }
    whole = Project(tmp_path / "whole", **study)
    split = Project(tmp_path / "split", seeds_per_job=2, **study)
    whole.run("results/tiny/risks.parquet", "--cores", "1")
    split.run("results/tiny/risks.parquet", "--cores", "2")
    pd.testing.assert_frame_equal(whole.table(), split.table(), rtol=0, atol=1e-9)

    def data(project):
        files = sorted(project.folder.glob("results/cache/data/*/*.parquet"))
        return len(files), pd.concat(map(pd.read_parquet, files)).to_numpy().tobytes()

    assert (data(whole)[0], data(split)[0]) == (1, 2)
    assert data(whole)[1] == data(split)[1]


def test_the_example_plugins_run_and_learn(tmp_path):
    project = Project(tmp_path)
    command = [*project.command("weekends"), "examples/plugins.yaml"]
    process = project.start(command)
    output = process.communicate()[0]
    assert process.returncode == 0, output
    table = pd.read_parquet(tmp_path / "results/weekends/risks.parquet").query("cutoff == 112")
    risks = table.groupby(["learner", "embedding"])["risk"].median()
    assert risks["nearest", "weekday"] == 0
    assert risks["cart", "none"] == pytest.approx(2 / 7, abs=0.01)
    assert table["bayes_risk"].isna().all()


@pytest.mark.parametrize(
    ("check", "name"),
    [(check_process, "Weekend"), (check_embedding, "Weekday"), (check_learner, "Nearest")],
)
def test_the_example_plugins_keep_the_contracts(check, name):
    check(load_class(f"{ROOT}/examples/plugins.py:{name}")())


def test_a_swept_gymnasium_agent_forages_on_the_example_grid(tmp_path):
    project = Project(tmp_path)
    (tmp_path / "mine.py").write_text(
        "from forelearn.foraging import GymAgent\n"
        "from forelearn.settings import settings\n"
        "@settings\n"
        "class Stubborn(GymAgent):\n"
        "    way: int = 0\n"
        "    def learn(self, env, seed):\n"
        "        while True:\n"
        "            env.step(self.way)\n"
    )
    agent = "{kind: 'mine.py:Stubborn', sweep: {way: [2, 4]}}"
    (tmp_path / "short.yaml").write_text(f"foraging: {{seeds: 1, steps: 60, agents: [{agent}]}}")
    process = project.start([*project.command("foraging"), "examples/grid.yaml", "short.yaml"])
    output = process.communicate()[0]
    assert process.returncode == 0, output
    actions = pd.read_parquet(tmp_path / "results/on_a_grid/foraging/actions.parquet")
    assert actions.groupby("way")["position"].last().to_dict() == {2: 4, 4: 15}
    assert (tmp_path / "results/on_a_grid/figures/figure7.pdf").exists()
    lives = pd.read_parquet(tmp_path / "results/on_a_grid/foraging/lives.parquet")
    board = pd.read_csv(tmp_path / "results/on_a_grid/foraging/leaderboard.csv")
    assert board["regret"].tolist() == pytest.approx(lives.query("step == 60")["regret"], rel=1e-5)
    latex = (tmp_path / "results/on_a_grid/foraging/summary.tex").read_text()
    assert "World: grid" in latex and "stubborn, way 4 & 60" in latex
