"""Join the shards of a study into one labelled table that carries its provenance."""

import contextlib
import csv
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from forelearn.bench.cache import read_tables, write_tables
from forelearn.bench.depfiles import read_depfiles
from forelearn.bench.versions import package_versions
from forelearn.bench.wording import counted
from forelearn.blocks import BLOCK_COLUMNS
from forelearn.files import atomic
from forelearn.losses import LOSSES
from forelearn.results import FORMAT_VERSION, METADATA_KEY


def aggregate(
    table: Path,
    usage: Path,
    parts: list[dict[str, Any]],
    weightings: list[dict[str, Any]],
    provenance: dict[str, Any],
) -> None:
    """Each part has its `labels`, its shards' `files`, its `choices` and its `tasks`' folders."""
    folders = {Path(folder) for part in parts for folder in part["tasks"].values()}
    depfiles = [depfile for folder in sorted(folders) for depfile in read_depfiles(folder)]
    used = {name: version for each in depfiles for name, version in each["packages"].items()}
    costs = dict(_costs(parts))
    accelerators = {job.get("accelerator") for job in costs.values()} - {None}
    provenance = {
        "format_version": FORMAT_VERSION,
        **provenance,
        "packages": package_versions() | dict(sorted(used.items())),
        "accelerators": sorted(accelerators) or ["cpu"],
    }
    types = {name: about["type"] for name, about in provenance["swept"].items()}
    types = {name: "string" for name in parts[0]["labels"] if name not in types} | types

    # A study's table has these columns only if one of its parts fills them.
    extras = ["selected"] * any(part["choices"] for part in parts)
    if weightings and any(BLOCK_COLUMNS[0] in _columns(part) for part in parts):
        extras += BLOCK_COLUMNS

    def tables() -> Iterator[pa.Table]:
        for part in parts:
            pieces = [piece for file in part["files"] for piece in read_tables(Path(file))]
            rows = pa.concat_tables(pieces).combine_chunks()
            columns = {
                name: pa.repeat(pa.scalar(part["labels"].get(name), kind), len(rows))
                for name, kind in types.items()
            }
            columns |= dict(zip(rows.column_names, rows.columns, strict=True))
            if weightings:
                _type_risks(columns, weightings, types)
                _add_extras(columns, extras, part["choices"])
                measures = len(weightings) * len(pc.unique(columns["loss"]))
                if diverged := pc.sum(columns["diverged"]).as_py() // measures:
                    whose = " / ".join(map(str, part["labels"].values()))
                    models = counted(diverged, "model")
                    print(f"{whose}: {models} diverged, with no risk to report", file=sys.stderr)
            yield pa.table(columns, metadata={METADATA_KEY: json.dumps(provenance)})

    write_tables(table, tables())
    with atomic(usage) as partial:
        partial.write_text(json.dumps(costs))


def _type_risks(
    columns: dict[str, Any], weightings: list[dict[str, Any]], types: dict[str, str]
) -> None:
    for name in columns:
        if (name.endswith("risk") or name in BLOCK_COLUMNS) and name not in types:
            columns[name] = pc.if_else(pc.is_nan(columns[name]), None, columns[name])
    columns["cutoff"] = columns["cutoff"].cast(pa.int64())
    columns["diverged"] = columns["diverged"].cast(pa.bool_())
    columns["loss"] = pc.take(pa.array(list(LOSSES)), columns["loss"].cast(pa.int64()))
    which = columns["weighting"].cast(pa.int64())
    for name in {name for labels in weightings for name in labels}:
        values = pa.array([labels.get(name) for labels in weightings], types.get(name, "string"))
        columns[name] = pc.take(values, which)


def _columns(part: dict[str, Any]) -> list[str]:
    return next(read_tables(Path(part["files"][0]))).column_names


def _add_extras(columns: dict[str, Any], extras: list[str], choices: list[str]) -> None:
    variant = columns.pop("selected").cast(pa.int64())
    given = {name: columns.pop(name) for name in BLOCK_COLUMNS if name in columns}
    given["selected"] = pc.take(pa.array(choices) if choices else pa.nulls(1, pa.string()), variant)
    columns |= {name: given.get(name, pa.nulls(len(variant), pa.float64())) for name in extras}


def _costs(parts: list[dict[str, Any]]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Gather Snakemake's benchmark of each job. Run times are not worth failing for."""
    for part in parts:
        for shard in (Path(file).name.partition(".")[0] for file in part["files"]):
            for stage, folder in part["tasks"].items():
                path = Path(folder, f"{shard}.tsv")
                with contextlib.suppress(OSError, ValueError, KeyError):
                    [row] = csv.DictReader(path.read_text().splitlines(), delimiter="\t")
                    peak = float(row["max_rss"]) if row["max_rss"][0].isdigit() else 0
                    cost = {"stage": stage, "seconds": float(row["s"]), "peak_mb": peak}
                    if (training := path.with_suffix(".usage.json")).exists():
                        cost |= json.loads(training.read_text()) | {"labels": part["labels"]}
                    yield str(path), cost
