"""Draw one figure of a study from its summary table alone."""

from pathlib import Path

import pandas as pd

from forelearn.bench.figures import curves, dots, heatmaps, ranking, refits
from forelearn.bench.figures.line_styles import line_styles
from forelearn.bench.figures.measures import headline
from forelearn.bench.figures.names import Names
from forelearn.bench.usage import with_cpu_seconds
from forelearn.bench.wording import counted
from forelearn.errors import InputError
from forelearn.figures.style import save, styled
from forelearn.results import read_provenance, read_results
from forelearn.summary import on_one_table


def draw_study(
    risks: Path,
    png: Path,
    labels: dict[str, str],
    colours: dict[str, str],
    name: str | None,
    kind: str,
    caption: str,
    learners: list[str] | None,
    embeddings: list[str] | None,
    losses: list[str] | None,
    x: str,
    instant: bool,
    log_cutoffs: bool,
) -> None:
    study, names = read_results(risks), Names(labels, read_provenance(risks))
    table, x = study, refits.INTERVAL if kind == "refit" else x
    for column, shown in {"learner": learners, "embedding": embeddings, "loss": losses}.items():
        table = table[table[column].isin(shown)] if shown and column in table else table
    if table.empty or x not in table:
        raise InputError(f"{risks} lacks the learners, embeddings or axis of figure {png.stem!r}")
    table = names.added_to(table, axis=x)
    table = table if kind == "curves" else headline(table)
    styles = line_styles(names.entrants(study), table, colours)
    with styled():
        if kind == "heatmap":
            figure, method = heatmaps.draw_risks(table), heatmaps.RISK_CAPTION
        elif kind == "leaderboard":
            figure, method = heatmaps.draw_leaderboard(table), heatmaps.LEADERBOARD_CAPTION
        elif kind == "ranking":
            figure, method = ranking.draw(with_cpu_seconds(table, risks)), ranking.CAPTION
        elif kind == "refit":
            figure, method = refits.draw(with_cpu_seconds(table, risks), styles), refits.CAPTION
        elif table.groupby("task")[x].nunique().max() == 1 and x == "cutoff":
            figure, method = dots.draw(table, styles, instant), dots.CAPTION
        else:
            figure = curves.draw(table, styles, instant, log_cutoffs, x)
            method = curves.CAPTION + f" {curves.DOTS_CAPTION}" * instant
        parts = [caption or f"Study {risks.parent.name}.", names.scoring(table)]
        parts.append(method.format(seeds=table["seed"].nunique()))
        if kind in ("curves", "refit"):
            parts += _about_levels(table, names.provenance["format_version"])
        save(figure, png.with_suffix(""), " ".join(parts + _divergences(table)))


def _about_levels(table: pd.DataFrame, version: int) -> list[str]:
    future = "on the future that is scored" if version > 1 else "over the whole sequence"
    remarks = {
        "On a table, they are 95 % intervals from blocks of time.": on_one_table(table).any(),
        f"Chance is the lowest risk without time {future}.": table["chance_risk"].notna().any(),
        "Where newer labels lower the Bayes risk, the lowest is drawn.": refits.INTERVAL in table,
    }
    return [remark for remark, applies in remarks.items() if applies]


def _divergences(table: pd.DataFrame) -> list[str]:
    counts = headline(table).groupby(["task", "entrant"])["diverged"].sum()
    lines = [
        f"{counted(count, 'model')} diverged for {entrant} on {task}."
        for (task, entrant), count in counts[counts > 0].items()
    ]
    return lines + ["Each ranks worst among its seeds."] * bool(lines)
