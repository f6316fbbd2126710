"""The CPU time of whole processes, with their imports and all that they start."""

import json
import os
import subprocess
import sys

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def python_seconds(*words, environment=None, **options):
    before = os.times()
    command, env = [sys.executable, *map(str, words)], os.environ | (environment or {})
    subprocess.run(command, env=env, check=True, capture_output=True, **options)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def job_seconds(name, files, settings):
    """Run one job as Snakemake does."""
    words = ["-m", "forelearn.bench.job", name, *(f"--{key}={path}" for key, path in files.items())]
    return python_seconds(*words, input=json.dumps(settings).encode(), environment=ONE_THREAD)


def workflow_seconds(folder, *arguments, checkout=None):
    environment = checkout and {"PYTHONPATH": str(checkout.resolve() / "src")}
    return python_seconds("-m", "forelearn", "run", *arguments, cwd=folder, environment=environment)
