"""The `forelearn` command."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from forelearn.assess.commands import add_commands
from forelearn.bench.launch import run_workflow
from forelearn.errors import command_line, exit_status


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["run"]:
        # argparse cannot pass on options that it does not know with their order intact.
        return exit_status(lambda: run_workflow(words[1:]))
    parser = argparse.ArgumentParser(prog="forelearn", description="Prospective learning.")
    parser.add_argument("--version", action="version", version=version("forelearn"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("run", help="run the workflow: run [TARGET] [snakemake options]")
    _add_prune(commands)
    add_commands(commands)
    args = parser.parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Whatever the locale, as in the files written.
    with command_line():
        return exit_status(lambda: args.handler(args))


def _add_prune(commands: Any) -> None:
    parser = commands.add_parser(
        "prune",
        help="free the space of the workflow's outdated cache",
        description="Remove the cached datasets, models and scores that a config has used and no "
        "longer uses. Give the config as you would to `run`. Tables, figures and reports stay.",
    )
    parser.set_defaults(handler=_prune)
    add = parser.add_argument
    add("-n", "--dry-run", action="store_true", help="list what would go, and remove nothing")
    add("--other-configs", action="store_true", help="also remove what only other configs use")
    add("--all", action="store_true", help="remove the whole cache")
    add("--configfile", "--configfiles", nargs="+", type=Path, default=[], metavar="FILE")
    add("-C", "--config", nargs="+", default=[], metavar="KEY=VALUE", help="such as results=DIR")
    add("-d", "--directory", type=Path, default=Path(), metavar="DIR", help="work in DIR")


def _prune(args: argparse.Namespace) -> None:
    from forelearn.bench.prune import prune  # It loads Snakemake, which other commands can spare.

    prune(args)
