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

from forelearn.bench.depfiles import Tracer, imported_sources, refuse_edited
from forelearn.errors import exit_status
from forelearn.plugins import load_class


def function_of(name: str) -> str:
    return f"forelearn.bench.jobs.{name}:{name}"


def _files(function: Any, words: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(argument_default=argparse.SUPPRESS)
    for name, kind in function.__annotations__.items():
        if kind in (Path, Path | None, list[Path]):
            parser.add_argument(f"--{name}", type=Path, nargs="*" if kind == list[Path] else None)
    return vars(parser.parse_args(words))


def _exit_without_teardown(succeeded: list[bool]) -> None:
    """Skip finalising the interpreter, which takes about a second once torch is loaded."""
    if succeeded:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)


def main() -> None:
    # Importing torch makes a million objects, and collecting among them takes a third of its time.
    gc.set_threshold(1_000_000, 50, 50)
    name, *words = sys.argv[1:]
    settings = json.load(sys.stdin)
    task = settings.pop("task", None)
    tracer = Tracer(Path(task["folder"]), settings) if task and task["has_user_code"] else None
    succeeded: list[bool] = []
    if not tracer:  # Users' objects may still have files to flush.
        atexit.register(_exit_without_teardown, succeeded)  # Registered first, it runs last.
    function = load_class(function_of(name))
    function(**_files(function, words), **settings)
    if task:
        generated = tracer.written if tracer else set()
        planned_at = float(os.environ.get("FORELEARN_PLANNED_AT", "inf"))
        refuse_edited(imported_sources() - generated, planned_at)
    if tracer:
        tracer.write(list(map(Path, words)))
    succeeded.append(True)


if __name__ == "__main__":
    raise SystemExit(exit_status(main))
