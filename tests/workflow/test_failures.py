"""Whatever goes wrong, the run ends in a clear error or in the right table."""

import contextlib
import os
import random
import shlex
import shutil
import signal
import subprocess
import time

import pytest
from workflow_driver import Project

TABLE = "results/tiny/risks.parquet"


def kill(process):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()


def read_until(process, word, times=1):
    for line in process.stdout:
        times -= word in line
        if not times:
            return


def test_a_run_killed_at_20_random_moments_ends_with_the_same_table(tmp_path):
    study = {"seeds": 3, "seeds_per_job": 1, "embeddings": ["none", "fourier"]}
    unbroken, broken = (Project(tmp_path / name, **study) for name in ("unbroken", "broken"))
    unbroken.run(TABLE)
    rng, kills = random.Random(0), 0
    while kills < 20:
        process = broken.start(broken.command(TABLE))
        read_until(process, "Job ", times=rng.randint(2, 5))
        time.sleep(rng.uniform(0, 0.4))
        if process.poll() is None:
            kill(process)
            kills += 1
        else:
            assert process.returncode == 0, process.communicate()[0]
            assert broken.table_path.read_bytes() == unbroken.table_path.read_bytes()
            shutil.rmtree(broken.folder / "results")
    broken.run()
    assert broken.table_path.read_bytes() == unbroken.table_path.read_bytes()
    assert not list(broken.folder.rglob("*partial-*"))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("finished"))
    project.run(TABLE)
    return project.folder


@pytest.mark.xdist_group("truncated")
@pytest.mark.parametrize("stage", ["cache/data", "cache/models", "cache/risks", "tiny/versions"])
def test_a_truncated_file_is_named_and_then_rebuilt(finished, tmp_path, stage):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    project = Project(tmp_path)
    expected = project.table()
    [file] = [f for f in tmp_path.glob(f"results/{stage}/*/*") if f.suffix in (".parquet", ".zst")]
    os.truncate(file, file.stat().st_size // 2)
    assert f"{file.relative_to(tmp_path)} was damaged" in project.run(TABLE, fails=True)
    project.run(TABLE)
    assert project.table().equals(expected)


def test_a_full_disk_is_named_and_leaves_no_wrong_table(tmp_path):
    private = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"]).returncode:
        pytest.skip("a small disk needs a private mount namespace")
    study = {"processes": [{"kind": "periodic", "steps": 3000}], "cutoffs": list(range(60, 200, 9))}
    roomy, full = (Project(tmp_path / name, **study) for name in ("roomy", "full"))
    roomy.run(TABLE)
    run = shlex.join(full.command(TABLE))
    script = f"""
        mkdir -p results/cache && mount -t tmpfs -o size=80k tmpfs results/cache &&
        ! {run} && test ! -e {TABLE} && mount -o remount,size=50m results/cache && {run}
    """
    process = full.start([*private, "sh", "-c", script])
    output = process.communicate()[0]
    assert process.returncode == 0, output
    assert "No space left on device" in output
    assert full.table().equals(roomy.table())


@pytest.fixture
def waiting(tmp_path):
    """A run whose training job waits until the file `go` exists."""
    project = Project(tmp_path, learners=["slow.py:Slow"])
    (tmp_path / "slow.py").write_text(
        "import pathlib, time\n"
        "from forelearn.learners.base import Constant, Learner\n"
        "class Slow(Learner):\n"
        "    def fit(self, past):\n"
        "        print('waiting', flush=True)\n"
        "        while not pathlib.Path('go').exists():\n"
        "            time.sleep(0.05)\n"
        "        return Constant.fit(past.rows)\n"
    )
    process = project.start(project.command(TABLE))
    read_until(process, "waiting")
    yield project, process
    if process.returncode is None:
        kill(process)


def test_a_second_run_in_the_same_folder_is_refused(waiting):
    project, first = waiting
    assert "another run is writing" in project.run(fails=True)
    (project.folder / "go").touch()
    first.communicate()
    assert first.returncode == 0
    assert len(project.table()) == 4


def test_code_edited_during_a_run_is_never_cached_under_its_old_digest(waiting):
    project, process = waiting
    project.edit("slow.py")
    (project.folder / "go").touch()
    assert "slow.py was edited during the run" in process.communicate()[0]
    assert not list(project.folder.glob("results/cache/models/*/*.zst"))
