"""Pruning frees the outdated cache, and nothing that anyone would miss."""

import fcntl
import re
import shutil

import pytest
from workflow_driver import Project

from forelearn.bench.start import lock_results
from forelearn.cli import main

pytestmark = pytest.mark.xdist_group("prune")
OWN = ["--configfile", "tiny.yaml"]


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    """A study that ran again after a file that only its jobs see had changed."""
    project = Project(tmp_path_factory.mktemp("edited"))
    with (project.folder / "examples" / "plugins.py").open("a") as file:
        file.write("\nopen('setting.txt').read()\n")
    for setting in "first", "second":
        (project.folder / "setting.txt").write_text(setting)
        project.run("results/tiny/risks.parquet")
    return project.folder


@pytest.fixture
def project(edited, tmp_path):
    project = Project(tmp_path)
    shutil.copytree(edited, tmp_path, dirs_exist_ok=True)
    return project


@pytest.fixture
def prune(project):
    def run(*words, status=0):
        before = files(project)
        process = project.start([*project.command()[:3], "prune", *words])
        output = process.communicate()[0]
        assert process.returncode == status, output
        return {name: before[name] for name in before.keys() - files(project).keys()}, output

    return run


def files(project):
    results = project.folder / "results"
    found = (path for path in results.rglob("*") if path.is_file())
    return {str(path.relative_to(results)): path.stat().st_size for path in found}


def models(project):
    return len(list(project.folder.glob("results/cache/models/*/*.pkl.zst")))


def test_the_outdated_goes_and_a_run_then_has_nothing_to_do(project, prune):
    removed, promise = prune(*OWN, "--dry-run")
    assert not removed
    removed, output = prune(*OWN)
    assert models(project) == 1
    assert {name.split("/")[1] for name in removed} == {"models", "risks", "train", "evaluate"}
    freed = re.search(r"Freed (([\d.]+) KB in (\d+) files)", output)
    assert float(freed[2]) == pytest.approx(sum(removed.values()) / 1000, abs=0.01)
    assert int(freed[3]) == len(removed)
    assert f"Would free {freed[1]}" in promise
    assert "--other-configs" not in output
    assert "Nothing to be done" in project.run("results/tiny/risks.parquet")


def test_another_configs_work_stays_unless_it_is_asked_for(project, prune):
    removed, output = prune()
    assert not removed
    assert "--configfile tiny.yaml" in output
    for marker in project.folder.glob("results/cache/*/*/owner-*"):
        marker.unlink()
    assert not prune(*OWN)[0]
    prune("--other-configs", *OWN)
    assert models(project) == 1


def test_all_empties_the_cache_of_the_workflows_files_alone(project, prune):
    folder = next(project.folder.glob("results/cache/models/*"))
    mine = [folder / "seeds-0-1.csv", folder.parent / "mine" / "seeds-0-1.parquet"]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    (draft := project.folder / "results" / ".partial-draft.csv").touch()
    removed, _ = prune("--all")
    assert draft.exists()
    assert {name.split("/")[0] for name in removed} == {"cache", "logs"}
    assert {path for path in project.folder.glob("results/cache/*/**") if path.is_file()} == {*mine}


def test_a_running_workflow_is_left_alone(project, prune):
    with (project.folder / "results" / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        removed, output = prune("--all", status=1)
    assert not removed
    assert "another run is writing" in output


def test_a_run_through_a_linked_cache_is_left_alone(project, prune, tmp_path_factory):
    other = tmp_path_factory.mktemp("other")
    (other / "cache").symlink_to(project.folder / "results" / "cache")
    lock_results(other)
    assert "another run is writing" in prune("--all", status=1)[1]


def test_another_project_with_the_same_results_and_options_is_spared(project, tmp_path_factory):
    other = Project(tmp_path_factory.mktemp("other"), learners=["cart"])
    shared = ["--config", f"results={project.folder / 'results'}"]
    before = models(project)
    assert other.start([*other.command()[:3], "prune", *OWN, *shared]).wait() == 0
    assert models(project) == before


def test_it_looks_where_the_options_point(project, tmp_path_factory, monkeypatch, capsys):
    monkeypatch.chdir(elsewhere := tmp_path_factory.mktemp("elsewhere"))
    assert main(["prune"]) == 0
    assert main(["prune", "--configfile", "absent.yaml"]) == 1
    assert not list(elsewhere.iterdir())
    assert "absent.yaml" in capsys.readouterr().err
    (project.folder / "results").rename(project.folder / "moved")
    assert main(["prune", "--all", "-d", str(project.folder), "--config", "results=moved"]) == 0
    assert [path.name for path in project.folder.glob("moved/cache/*")] == [".lock"]
