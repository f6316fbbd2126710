"""Starting Snakemake on the workflow, from a checkout or an installed package."""

import contextlib
import os
import runpy
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from forelearn.collector import collecting_rarely
from forelearn.errors import INTERRUPTED

USAGE = """\
usage: forelearn run [TARGET] [snakemake options]

TARGET is paper (the default), quick, all, figures, foraging, real or the name of a study.
Results go to ./results. Useful options:
  --dry-run             list the jobs
  --full-log            show Snakemake's log on a terminal too, not a progress bar
  --cores N             use N cores, not all
  --configfile FILE     add or change studies
  --profile slurm       run on a Slurm cluster
  --directory DIR       work in DIR"""


def workflow_root() -> Path:
    package = Path(__file__).parents[1]
    bundled = package / "bundled"
    return bundled if bundled.exists() else package.parents[1]


def run_workflow(arguments: Sequence[str]) -> NoReturn:
    if {"-h", "--help"} & set(arguments):
        print(USAGE)
        raise SystemExit
    root = workflow_root()
    profiles = root / "workflow" / "profiles"
    words = [
        part
        for word in arguments
        if word != "--full-log"
        for part in (word.split("=", 1) if word.startswith("--profile=") else [word])
    ]
    if "--profile" not in words[:-1]:
        words += ["--profile", "laptop"]
    name = words.index("--profile") + 1
    if (profiles / words[name]).is_dir():
        words[name] = str(profiles / words[name])
    # The Snakefile holds its own lock, which unlike Snakemake's ends with the process.
    options = ["--snakefile", str(root / "Snakefile"), "--rerun-incomplete", "--nolock"]
    if "figures" in words[:1]:
        # Copied figures come without Snakemake's records, so nothing shows whether they are stale.
        words.append("--forceall")
    _find_a_writable_cache()
    # Snakemake's plug-ins and solver look for their programs on the PATH.
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"
    quiet = sys.stderr.isatty() and "--full-log" not in arguments
    module = "forelearn.bench.quiet" if quiet else "snakemake"
    os.execv(sys.executable, [sys.executable, "-P", "-m", __name__, module, *options, *words])


def _find_a_writable_cache() -> None:
    """Snakemake, Numba and matplotlib keep files in the user's cache, and some nodes have none."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    with contextlib.suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
    if not os.access(cache, os.W_OK):
        os.environ["XDG_CACHE_HOME"] = str(Path(".snakemake", "cache").absolute())


if __name__ == "__main__":
    del sys.argv[0]
    try:
        with collecting_rarely():
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    except KeyboardInterrupt:  # Snakemake catches it only once it has loaded and planned.
        raise SystemExit(INTERRUPTED) from None
