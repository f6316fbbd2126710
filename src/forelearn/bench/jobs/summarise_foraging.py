"""Write the foragers' leaderboard, their summary as CSV and LaTeX, and their paired comparisons."""

from pathlib import Path

import pandas as pd

from forelearn.bench.figures.names import with_variants
from forelearn.bench.latex import spread, tabular, text
from forelearn.files import atomic
from forelearn.foraging.kinds import describe_world
from forelearn.results import read_provenance, read_results
from forelearn.summary import paired_comparisons

MEASURES = {"gap": "Lived gap", "prospective_gap": "Frozen gap", "regret": "Regret"}
LEVELS = {"low": 0.25, "median": 0.5, "high": 0.75}


def summarise_foraging(
    lives: Path, board: Path, summary: Path, latex: Path, comparisons: Path
) -> None:
    provenance = read_provenance(lives)
    table, world = read_results(lives), describe_world(provenance["settings"])
    named = with_variants(table, "agent", provenance).assign(world=world)
    keys = ["world", "agent", "step"]
    long = named.melt([*keys, "seed"], list(MEASURES), "measure", "risk")
    groups = long.groupby([*keys, "measure"], sort=False)["risk"]
    spreads = pd.DataFrame({name: groups.quantile(q) for name, q in LEVELS.items()}).reset_index()
    last = spreads[spreads["step"] == spreads.groupby("agent")["step"].transform("max")]
    # Lives of different lengths are compared at their ends.
    ends = long.merge(last[keys].drop_duplicates()).assign(cutoff=0)
    tables = {
        board: last.pivot_table("median", keys, "measure", sort=False).reset_index(),
        summary: spreads,
        comparisons: paired_comparisons(ends, "agent", ["world", "measure"]).drop(columns="cutoff"),
    }
    for path, frame in tables.items():
        with atomic(path) as partial:
            frame.to_csv(partial, index=False, float_format="%.6g")
    agents, swept = provenance["settings"]["agents"], [*provenance.get("swept", {})]
    # The optimal agent is told the world, and a sweep's best would be chosen on these lives.
    told = table["agent"].map(lambda label: agents[label]["target"].endswith(":Optimal"))
    learners = named["agent"][~told.astype(bool)]
    unswept = learners[table[swept].isna().all(axis=1)]
    notes = [
        f"World: {world}.",
        f"Median [quartiles] over {table['seed'].nunique()} seeds, at the end of each life.",
        "A gap is the optimal reward per step less the agent's.",
    ]
    with atomic(latex) as partial:
        rows = _rows(last, set(learners), set(unswept))
        partial.write_text(tabular(["Agent", "Steps", *MEASURES.values()], [rows], notes), "utf-8")


def _rows(last: pd.DataFrame, learners: set[str], unswept: set[str]) -> list[list[str]]:
    best = last[last["agent"].isin(learners)].groupby("measure")["median"].min()
    # Regret grows with a life, so lives of different lengths have no best.
    best = best.drop("regret", errors="ignore") if last["step"].nunique() > 1 else best
    return [
        [text(agent), f"{rows['step'].iloc[0]:,}"]
        + [
            spread(r.median, r.low, r.high, agent in unswept and r.median == best.get(r.measure))
            for r in rows.itertuples()
        ]
        for agent, rows in last.groupby("agent", sort=False)
    ]
