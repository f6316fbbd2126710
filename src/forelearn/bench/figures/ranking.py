"""A leaderboard across tasks whose risks differ in scale, beside each entrant's cost."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from forelearn.bench.figures.heatmaps import draw_cells, entrants_by_tasks, format_risk
from forelearn.figures import style
from forelearn.summary import leaderboard

CAPTION = (
    "Each cell is the median prospective risk over {seeds} seeds at the task's last cutoff, shaded "
    "from the task's best (light) to its median or worse (dark). Entrants are in the order of "
    "their mean rank. The CPU time is that of training and tuning one seed, at the median task."
)


def draw(risks: pd.DataFrame) -> Figure:
    """`risks` may have `cpu_seconds`, the cost of each row's seed."""
    board = leaderboard(risks.drop(columns="cpu_seconds", errors="ignore"))
    cells = entrants_by_tasks(board, "last_risk")
    rank = cells.rank().mean(axis=1).sort_values()
    cells = cells.loc[rank.index]
    if (bayes := board.groupby("task", sort=False)["bayes_risk"].min()).notna().any():
        cells.loc["Bayes risk"] = bayes
    figure = Figure(figsize=(5.5 + 0.46 * cells.shape[1], 1.9 + 0.3 * len(cells)))
    left, middle, right = figure.subplots(1, 3, width_ratios=[0.46 * cells.shape[1], 1.2, 1.2])
    best, median = cells.loc[rank.index].min(), cells.loc[rank.index].median()
    shades = ((cells - best) / np.maximum(median - best, 0.1 * median + 1e-9)).clip(0, 1)
    draw_cells(left, cells, format_risk, "div.", shades, vmin=0, vmax=1.6)
    cpu = pd.Series(np.nan, rank.index)
    if "cpu_seconds" in risks:
        cpu = risks.groupby(["entrant", "task"])["cpu_seconds"].mean().groupby("entrant").median()
    for axes, values, label in ((middle, rank, "Mean rank"), (right, cpu, "CPU seconds")):
        values = values.reindex(rank.index)
        bars = axes.barh(np.arange(len(rank)) + 0.5, values.fillna(0), 0.7, color=style.SKY)
        axes.bar_label(bars, ["" if pd.isna(v) else f"{v:.1f}" for v in values], padding=2, size=7)
        axes.set(xlabel=label, ylim=left.get_ylim(), yticks=[])
        axes.margins(x=0.3)
    return figure
