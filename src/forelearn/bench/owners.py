"""Which config has used which folders of the cache, so that pruning spares other configs' work.

A config is known by its options: the paths after `--configfile`, and the values after `--config`.
"""

import json
import os
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from forelearn.bench.fingerprint import digest
from forelearn.files import atomic

NO_EFFECT_ON_TASKS = {"results", "accelerator", "threads", "seeds_per_job"}


def options_of(settings: Any) -> str:
    """Spell the options behind Snakemake's `ConfigSettings`, as seen from the working folder."""
    files = [os.path.relpath(file) for file in settings.configfiles]
    values = [v for v in settings.config_args if v.partition("=")[0] not in NO_EFFECT_ON_TASKS]
    words = ["--configfile", *files] * bool(files) + ["--config", *values] * bool(values)
    return shlex.join(words)


def read_owners(cache: Path) -> dict[str, set[str]]:
    """Return the folders that each config has used, as `KIND/NAME`."""
    owners = {}
    for path in sorted(cache.glob("configs/config-*.json")):
        try:
            record = json.loads(path.read_bytes())
            owners[record["options"]] = set(record["folders"])
        except ValueError, KeyError:
            continue  # Its folders then belong to nobody, and are spared like another config's.
    return owners


def write_owner(cache: Path, options: str, folders: set[str]) -> None:
    path = cache / "configs" / f"config-{digest(options)}.json"
    if not folders:
        path.unlink(missing_ok=True)
        return
    with atomic(path) as partial:
        partial.write_text(json.dumps({"options": options, "folders": sorted(folders)}))


def record_use(cache: Path, settings: Any, files: Iterable[str]) -> None:
    """Note that a run under these `ConfigSettings` needs `files`, of which some are cached."""
    parents = {Path(file).parent for file in files}
    used = {key_of(folder) for folder in parents if folder.parent.parent == cache}
    options = options_of(settings)
    write_owner(cache, options, used | read_owners(cache).get(options, set()))


def key_of(folder: Path) -> str:
    return f"{folder.parent.name}/{folder.name}"
