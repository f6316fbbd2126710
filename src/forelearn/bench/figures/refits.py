"""Frozen against retrained: risk and CPU time against the refit interval."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from forelearn.bench.figures import curves
from forelearn.bench.figures.line_styles import LineStyles, add_legend
from forelearn.bench.figures.measures import at_last_cutoff, summaries

INTERVAL = "refit_every"
CAPTION = (
    "A frozen entrant is a horizontal line, and a retrained one has a point for each interval. "
    "Lines are medians over {seeds} seeds and bands span the quartiles. The CPU time is that of "
    "all the fits for one seed."
)


def draw(risks: pd.DataFrame, styles: LineStyles) -> Figure:
    """`risks` is named with `INTERVAL` as the axis. It may have `cpu_seconds`, each seed's cost."""
    risks = at_last_cutoff(risks)
    [summary] = summaries(risks.drop(columns="cpu_seconds", errors="ignore"))
    tasks, rows = summary["task"].nunique(), 1 + ("cpu_seconds" in risks)
    figure = Figure(figsize=(max(5.5, 3.05 * tasks), 1.1 + 1.9 * rows))
    grid = figure.subplots(rows, tasks, squeeze=False, height_ratios=[3, 2][:rows], sharex="col")
    for column, (task, panel) in zip(grid.T, summary.groupby("task", sort=False), strict=True):
        curves.draw_panel(column[0], panel, styles, INTERVAL)
        column[0].set_title(f"{task}, cutoff {panel['cutoff'].iloc[0]}", loc="left")
        if column[0] is grid[0, 0] or summary["axis"].nunique() > 1:
            column[0].set_ylabel(panel["axis"].iloc[0])
        if rows > 1:
            _draw_costs(column[1], risks[risks["task"] == task], styles)
            grid[1, 0].set_ylabel("CPU seconds")
        curves.scale_x(column[-1], panel[INTERVAL].dropna(), None)
        column[-1].set_xlabel("Steps between refits")
    add_legend(figure, risks, curves.legend_entries(risks, styles, INTERVAL))
    return figure


def _draw_costs(axes: Axes, risks: pd.DataFrame, styles: LineStyles) -> None:
    for name, rows in risks.groupby("entrant"):
        if rows[INTERVAL].isna().all():
            axes.axhline(rows["cpu_seconds"].mean(), **styles[str(name)]).set_marker("")
        else:
            axes.plot(rows.groupby(INTERVAL)["cpu_seconds"].mean(), **styles[str(name)])
    # Whole decades, so that a narrow range still has labelled ticks.
    exponents = np.log10(risks["cpu_seconds"].clip(lower=1e-4).dropna().to_numpy())
    axes.set_yscale("log")
    if len(exponents):
        axes.set_ylim(
            0.8 * 10 ** np.floor(exponents.min()),
            1.25 * 10 ** max(np.ceil(exponents.min()), exponents.max()),
        )
    axes.yaxis.set(major_formatter="{x:g}", minor_formatter="")
