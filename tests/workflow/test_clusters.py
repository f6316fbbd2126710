"""What shared computers do to a run."""

import errno
import os
import re
import runpy
import signal
import subprocess
import sys
from pathlib import Path

import numba
import pytest
import yaml
from workflow_driver import Project

from forelearn.bench import start

# Stands in for Slurm. It runs nothing, and calls every job pre-empted.
SLURM = {
    "sbatch": 'echo "$*" | tr -d "\\n" >>"$JOBS"; echo >>"$JOBS"; wc -l <"$JOBS"',
    "squeue": 'seq "$(wc -l <"$JOBS")" | sed "s/$/|PREEMPTED/"',
    "scontrol": "echo 'MinJobAge = 300 sec'",
    "sinfo": "echo 'main*'",
    "sacct": "squeue",
    "sacctmgr": "true",
    "scancel": "true",
}


def test_a_preempted_gpu_job_is_retried_with_twice_the_memory_that_cuda_needs(tmp_path):
    pytest.importorskip("snakemake_executor_plugin_slurm")
    for name, script in SLURM.items():
        start._write_script(tmp_path / "bin" / name, script)
    project = Project(tmp_path, learners=["mlp"])
    project.run("results/tiny/risks.parquet", "--until", "generate")
    options = "--profile slurm --retries 1 --slurm-no-account --seconds-between-status-checks 1"
    options += " --slurm-init-seconds-before-status-checks 1 --config accelerator=gpu"
    command = project.command("results/tiny/risks.parquet", *options.split())
    path = f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"
    process = project.start(command, PATH=path, JOBS=str(tmp_path / "jobs"))
    try:
        output = process.communicate(timeout=120)[0]
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        raise
    assert process.returncode == 1
    submitted = (tmp_path / "jobs").read_text()
    assert re.findall(r"--gpus=(\d+)", submitted) == ["1", "1"], output
    assert re.findall(r"--mem[ =](\d+)", submitted) == ["7001", "14002"]


def test_a_file_system_without_locks_is_used_with_a_warning(tmp_path, monkeypatch, capsys):
    def unsupported(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", unsupported)
    start.lock_results(tmp_path)
    assert "cannot be locked (No locks available)" in capsys.readouterr().err


def test_loops_compile_where_nothing_can_be_cached():
    from forelearn.compiled import compiled

    homeless = eval("lambda x: x + 1")  # Numba finds no folder for a function with no file.
    with pytest.raises(RuntimeError):
        numba.njit(homeless, cache=True)
    assert compiled(homeless)(1) == 2


LOOP = """
import resource, signal, sys
from forelearn.compiled import compiled

@compiled
def inner(x):
    return x + 1

@compiled
def outer(x):
    return 2 * inner(x)

if "full" in sys.argv:
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
print(outer(2))
"""


def test_loops_run_where_the_cache_is_full(tmp_path):
    (tmp_path / "loop.py").write_text(LOOP)
    assert subprocess.check_output([sys.executable, tmp_path / "loop.py", "full"]) == b"6\n"
    assert not list(tmp_path.rglob("*.nbc"))


def test_each_kind_of_processor_has_its_own_cache_files(tmp_path, monkeypatch):
    (tmp_path / "loop.py").write_text(LOOP)
    for processor in b"one", b"another":
        monkeypatch.setattr("forelearn.compiled._PROCESSOR", processor)
        runpy.run_path(tmp_path / "loop.py")
    assert len(list(tmp_path.rglob("*.nbi"))) == 2


def test_a_run_needs_no_home(tmp_path):
    project = Project(tmp_path)
    (tmp_path / "home").touch()
    process = project.start(
        project.command("tiny", "-n"), HOME=str(tmp_path / "home"), XDG_CACHE_HOME=""
    )
    output = process.communicate()[0]
    assert process.returncode == 0, output


def test_the_jobs_conda_environment_has_our_versions_and_source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FORELEARN_PYTHON", "")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    file = Path(start.conda_environment())
    constraint, *libraries = yaml.safe_load(file.read_text())["dependencies"][-1]["pip"]
    assert "numba" in libraries
    assert f"numba=={numba.__version__}" in Path(constraint.split()[1]).read_text().split()
    program = "import forelearn; print(forelearn.__file__)"
    found = subprocess.check_output([os.environ["FORELEARN_PYTHON"], "-c", program], text=True)
    assert Path(found.strip()).parents[1] == file.parent
