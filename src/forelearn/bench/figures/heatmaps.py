"""Entrants against tasks: risks at a few cutoffs, and the leaderboard.

Tables have the columns of `Names.added_to`, with one loss for each task and one weighting.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter
lazy import seaborn as sns

from forelearn.summary import leaderboard, over_seeds

RISK_CAPTION = "Each cell is the median prospective risk over {seeds} seeds; lighter is better."
LEADERBOARD_CAPTION = (
    "Above, the first cutoff from which the median over {seeds} seeds stays within 0.05 of the "
    "Bayes risk; a dash means never, and a blank that the Bayes risk is unknown or the entrant did "
    "not run. Below, the median prospective risk at each task's last cutoff. Lighter is better."
)
MAX_PANELS = 3


def draw_risks(risks: pd.DataFrame) -> Figure:
    summary = over_seeds(risks)
    cutoffs = np.unique(summary["cutoff"])
    spaced = np.linspace(0, len(cutoffs) - 1, MAX_PANELS).round().astype(int)
    shown = np.unique(cutoffs[spaced])
    tasks, entrants = summary["task"].nunique(), summary["entrant"].nunique()
    figure = Figure(figsize=(3 + (0.34 * tasks + 0.5) * len(shown), 2.2 + 0.23 * entrants))
    panels = figure.subplots(1, len(shown), squeeze=False)[0]
    for axes, cutoff in zip(panels, shown, strict=True):
        _draw_risk_cells(
            axes,
            entrants_by_tasks(summary, "median", summary["cutoff"] == cutoff),
            summary["median"],
        )
        axes.set_title(f"Cutoff {cutoff}")
        axes.tick_params(labelleft=axes is panels[0])
    figure.colorbar(panels[-1].collections[0], ax=panels, label="Prospective risk", shrink=0.7)
    return figure


def draw_leaderboard(risks: pd.DataFrame) -> Figure:
    board = leaderboard(risks)
    tasks, entrants = board["task"].nunique(), board["entrant"].nunique()
    figure = Figure(figsize=(3.2 + 0.46 * tasks, 2.4 + 0.54 * entrants))
    above, below = figure.subplots(2)
    scale = LogNorm(risks["cutoff"].min(), 2 * risks["cutoff"].max())
    times = entrants_by_tasks(board, "settling_time")
    draw_cells(above, times, lambda time: f"{time:.0f}", "\N{EN DASH}", norm=scale)
    above.tick_params(labelbottom=False)
    bar = figure.colorbar(above.collections[0], ax=above, label="Settling time", format="{x:.0f}")
    bar.ax.yaxis.set(major_locator=LogLocator(subs=(1, 3)), minor_formatter=NullFormatter())
    _draw_risk_cells(below, entrants_by_tasks(board, "last_risk"), board["last_risk"])
    figure.colorbar(below.collections[0], ax=below, label="Risk at the last cutoff")
    return figure


def entrants_by_tasks(table: pd.DataFrame, values: str, rows: Any = slice(None)) -> pd.DataFrame:
    cells = table.loc[rows].pivot_table(values, "entrant", "task", "first")
    return cells.reindex(index=table["entrant"].unique(), columns=table["task"].unique())


def format_risk(risk: float) -> str:
    return f"{risk:.2f}".removeprefix("0") if risk < 10 else f"{risk:.2g}"


def _draw_risk_cells(axes: Axes, cells: pd.DataFrame, all_risks: pd.Series) -> None:
    vmax = max([0.5, *all_risks[np.isfinite(all_risks)]])
    draw_cells(axes, cells, format_risk, "div.", vmin=0, vmax=vmax)


def draw_cells(
    axes: Axes,
    cells: pd.DataFrame,
    format_value: Callable[[float], str],
    infinite_text: str,
    shades: pd.DataFrame | None = None,
    **scale: Any,
) -> None:
    """Draw an annotated heatmap. Its colours follow `shades`, by default the cells' values."""
    text = cells.map(lambda value: infinite_text if np.isinf(value) else format_value(value))
    sns.heatmap(
        cells.clip(upper=1e30) if shades is None else shades,
        annot=text,
        fmt="",
        annot_kws={"size": 7},
        cmap="mako_r",
        cbar=False,
        linewidths=0.5,
        xticklabels=True,
        yticklabels=True,
        ax=axes,
        **scale,
    )
    axes.set(xlabel="", ylabel="")
    axes.tick_params(length=0)
    axes.tick_params(axis="y", rotation=0)
    axes.set_xticklabels(cells.columns, rotation=45, ha="right", rotation_mode="anchor")
