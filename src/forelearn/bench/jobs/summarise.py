"""Write a study's leaderboard, its summary as CSV and LaTeX, and its paired comparisons."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forelearn.bench.figures.measures import at_last_cutoff
from forelearn.bench.figures.names import Names
from forelearn.bench.latex import number, spread, tabular, text
from forelearn.bench.usage import with_cpu_seconds
from forelearn.files import atomic
from forelearn.results import read_provenance, read_results
from forelearn.summary import leaderboard, on_one_table, over_seeds, paired_comparisons


def summarise(
    risks: Path, board: Path, summary: Path, latex: Path, comparisons: Path, labels: dict[str, str]
) -> None:
    table, provenance = read_results(risks), read_provenance(risks)
    names = Names(labels, provenance)
    named = names.added_to(table)
    pairs = paired_comparisons(named, "entrant", ["task", "measure"])
    if provenance["format_version"] == 1:
        # It has no blocks, and seeds that share a table's rows would give an interval of no width.
        processes = provenance["settings"]["processes"]
        files = [name for name, about in processes.items() if about["target"].endswith("Table")]
        tasks = named["task"][named["process"].isin(files)]
        pairs.loc[pairs["task"].isin(tasks), ["low", "high"]] = np.nan
    tables = {
        board: with_cpu_seconds(leaderboard(table), risks),
        summary: over_seeds(table),
        comparisons: pairs,
    }
    for path, frame in tables.items():
        with atomic(path) as partial:
            frame.to_csv(partial, index=False, float_format="%.6g")
    with atomic(latex) as partial:
        partial.write_text(_tabular(named, names), encoding="utf-8")


def _tabular(named: pd.DataFrame, names: Names) -> str:
    """Return each entrant's risk at each task's last cutoff, with a column for each weighting."""
    last = at_last_cutoff(named)
    summary = over_seeds(last)
    # Bolding the best of a sweep would choose a setting on the future that is scored.
    summary["swept"] = summary[names.tuned_columns(summary)].notna().any(axis=1)
    measures = summary.drop_duplicates("measure").set_index("measure", drop=False)
    weightings = {name: names.weighting(row) for name, row in measures.iterrows()}
    notes = [f"Prospective risk: median [quartiles] over {named['seed'].nunique()} seeds."]
    if on_one_table(last).any():
        notes.append("On a table, the brackets hold a 95 % interval from blocks of time.")
    if "selected" in named:
        notes.append("Settings marked 'tuned' were chosen on the past, by rolling origins.")
    if summary["swept"].any():
        notes.append("A sweep's settings are never bold: that would choose them on the future.")
    # In format 1, chance is not that of the future which these risks are about.
    summary["chance"] = summary["chance"] if names.provenance["format_version"] > 1 else np.nan
    groups = summary.groupby(["task", "scored"], sort=False)
    rows = (_rows(group, list(weightings)) for _, group in groups)
    return tabular(
        ["Process", "Loss", "Cutoff", "Entrant", *(f"Weights: {w}" for w in weightings.values())],
        rows,
        notes,
    )


def _rows(group: pd.DataFrame, measures: list[Any]) -> Iterator[list[str]]:
    best = group.groupby("measure")["median"].min()
    lead = [text(value) for value in group.iloc[0][["task", "scored", "cutoff"]]]
    for entrant, rows in group.groupby("entrant", sort=False):
        cells = [
            spread(row.median, row.low, row.high, not row.swept and row.median == best[row.Index])
            for row in rows.set_index("measure").loc[measures].itertuples()
        ]
        yield [*lead, text(entrant), *cells]
        lead = [""] * len(lead)
    for level, label in {"bayes": "Bayes risk", "chance": "chance"}.items():
        values = group.groupby("measure")[level].agg(["min", "max"]).loc[measures].round(9)
        if values.notna().any(axis=None):
            # Newer labels can lower the Bayes risk, so it may differ between entrants.
            ranges = (" to ".join(dict.fromkeys(map(number, ends))) for ends in values.to_numpy())
            yield [*lead, rf"\emph{{{label}}}", *ranges]
