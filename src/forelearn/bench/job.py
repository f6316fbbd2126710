"""The entry point of every rule: `python -m forelearn.bench.job NAME --FILE PATH ... <SETTINGS`.

It calls the function NAME in `jobs/`. The rule's files are options named after the function's
parameters. The other parameters arrive as JSON, which can be too long for a command line.
"""

import argparse
import atexit
import gc
import json
import os
import sys
from pathlib import Path
from typing import Any

from forelearn.bench.uses import Watch
from forelearn.errors import exit_status
from forelearn.imports import skip_unused_imports
from forelearn.plugins import load_class


def function_of(name: str) -> str:
    return f"forelearn.bench.jobs.{name}:{name}"


def _files(function: Any, words: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(argument_default=argparse.SUPPRESS)
    for name, kind in function.__annotations__.items():
        if kind in (Path, Path | None, list[Path]):
            parser.add_argument(f"--{name}", type=Path, nargs="*" if kind == list[Path] else None)
    return vars(parser.parse_args(words))


def _leave_at_once(done: list[bool]) -> None:
    """Skip taking the interpreter apart, which after torch costs a fifth of a small job."""
    if done:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)


def main() -> None:
    # Importing torch makes a million objects, and collecting among them takes a third of its time.
    gc.set_threshold(1_000_000, 50, 50)
    name, *words = sys.argv[1:]
    settings = json.load(sys.stdin)
    task = settings.pop("task", None)
    done: list[bool] = []
    # Users' plug-ins, and the peers on real tables, may need all of any library.
    if name != "forecast" and not (task and task["foreign"]):
        skip_unused_imports()
        # Registered before the libraries load, it runs after they have cleaned up.
        atexit.register(_leave_at_once, done)
    watch = task and Watch(task["foreign"], ignored=list(map(Path, words)))
    function = load_class(function_of(name))
    function(**_files(function, words), **settings)
    if task:
        accelerator = os.environ.get("FORELEARN_ACCELERATOR", "cpu")
        watch.record(Path(task["folder"]), accelerator if task["uses_accelerator"] else None)
    done.append(True)


if __name__ == "__main__":
    raise SystemExit(exit_status(main))
