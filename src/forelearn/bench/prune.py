"""`forelearn prune`: freeing the space that outdated datasets, models and scores take."""

import argparse
import contextlib
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import yaml
from humanfriendly import format_size
from snakemake.cli import parse_config
from snakemake.settings.types import ConfigSettings
from snakemake_interface_common.exceptions import WorkflowError

from forelearn.bench.config import Config, read_config
from forelearn.bench.launch import workflow_root
from forelearn.bench.plan import Plan
from forelearn.bench.shipped import with_shipped
from forelearn.bench.start import lock_results, owner_of
from forelearn.bench.wording import counted
from forelearn.errors import InputError

# Each folder of the cache, and the rule whose logs go with it.
RULES = {
    "data": "generate",
    "models": "train",
    "risks": "evaluate",
    "lives": "forage",
    "frames": "load_table",
    "forecasts": "forecast",
}
TASK = re.compile(r".+\.[0-9a-f]{12}")
SHARD = re.compile(
    r"seeds-\d+-\d+\.(tsv|cpu|log|usage\.json|((lives|actions|errors|forecasts)\.)?parquet"
    r"|pkl\.zst(\.checkpoints/[0-9a-f]+\.ckpt)?)|(owner|uses)-[0-9a-f]{12}\.(txt|json)"
)
# These lead to a task's later versions, so only `--all` removes them.
DEPFILE = re.compile(r"deps-[0-9a-f]{12}\.json")


def prune(args: argparse.Namespace) -> None:
    try:
        values = parse_config(args.config)
        given = ConfigSettings(config=values, configfiles=args.configfile, config_args=args.config)
    except (WorkflowError, ValueError, yaml.YAMLError) as error:
        raise InputError(str(error)) from None
    with contextlib.chdir(args.directory):
        files = sorted((workflow_root() / "config").glob("*.yaml"))
        config = read_config(with_shipped(files, given.overwrite_config, given.config))
        if config.cache.is_dir() and not args.dry_run:
            lock_results(config.full.folder, pruning=True)
        _prune(config, owner_of(config.cache, given)[0], args)


def _prune(config: Config, owner: str, args: argparse.Namespace) -> None:
    cache, removed = config.cache, []
    used = set() if args.all else Plan(config, ["all", "quick"]).task_folders()
    kept: dict[str, list[Path]] = defaultdict(list)
    for folder in sorted(folder for kind in RULES for folder in cache.glob(f"{kind}/*")):
        files, owners = _files(folder, args.all), sorted(folder.glob("owner-*.txt"))
        others = [file for file in owners if file.name != owner]
        if folder in used:
            kept["that this config uses"] += files
        elif args.all or args.other_configs or (owners and not others):
            removed += files
            if args.dry_run and files:
                print(f"{_size(files):>10}  {folder}")
        elif files:
            whose = others[0].read_text() if others else "an earlier release"
            kept[f"of {whose}, which --other-configs removes"] += files
            removed += set(owners) - set(others)
    freed = f"{_size(removed)} in {counted(len(removed), 'file')} of {cache.absolute()}"
    verb = "Would free" if args.dry_run else "Freed"
    print(f"{verb} {freed}." if removed else f"Nothing to free in {cache.absolute()}.")
    for whose, files in kept.items():
        print(f"Kept {_size(files)} {whose}.")
    if not args.dry_run:
        _remove(removed, cache.parent)


def _files(folder: Path, with_depfiles: bool) -> list[Path]:
    """Return what the workflow wrote for a task: its files in the cache, and its logs."""
    logs = folder.parents[2] / "logs" / RULES[folder.parent.name] / folder.name
    places = [p for p in (folder, logs) if TASK.fullmatch(p.name) and not p.is_symlink()]
    names = {path: str(path.relative_to(place)) for place in places for path in place.rglob("*")}
    return [
        path
        for path, name in names.items()
        if path.is_file() and (SHARD.fullmatch(name) or (with_depfiles and DEPFILE.fullmatch(name)))
    ]


def _remove(files: list[Path], results: Path) -> None:
    # Dependency files go last: without them, a folder's other files would pass for up to date.
    for file in sorted(files, key=lambda file: bool(DEPFILE.fullmatch(file.name))):
        file.unlink(missing_ok=True)
    emptied = {parent for file in files for parent in file.parents if results in parent.parents}
    for folder in sorted(emptied, reverse=True):
        with contextlib.suppress(OSError):  # Something else is in it.
            folder.rmdir()


def _size(files: Iterable[Path]) -> str:
    return format_size(sum(file.stat().st_size for file in files))
