"""Risk against the cutoff or a swept setting: a panel for each task, a line for each entrant."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from forelearn.bench.figures.looks import REFERENCES, Looks, add_legend
from forelearn.bench.figures.measures import INSTANT, at_last_cutoff, headline, summaries

CAPTION = "Lines are medians over {seeds} seeds and bands span the quartiles."
DOTS_CAPTION = "Where instantaneous risks are dots, the line is their running mean."
# The cutoffs span this many windows of a running mean.
SMOOTHED = 12
MOST_COLUMNS = 5
MOST_MARKERS = 30


def draw(
    risks: pd.DataFrame,
    looks: Looks,
    instant: bool = False,
    log_cutoffs: bool = False,
    x: str = "cutoff",
) -> Figure:
    """Draw a named table. Against a setting, each task shows its last cutoff."""
    risks = risks if x == "cutoff" else at_last_cutoff(risks)
    if risks.groupby("task")[x].nunique().max() > MOST_MARKERS:
        looks = {name: look | {"marker": None} for name, look in looks.items()}
    blocks, tasks = summaries(risks, instant), list(risks["task"].unique())
    rows = math.ceil(len(tasks) / MOST_COLUMNS)
    columns = math.ceil(len(tasks) / rows)
    width = max(4.6, 3.4 * columns) if columns < 3 else 3.05 * columns
    figure = Figure(figsize=(width, 2.2 * rows * len(blocks) + 0.6))
    grid = figure.add_gridspec(rows * len(blocks), columns)
    for block, summary in enumerate(blocks):
        for task, panel in summary.groupby("task", sort=False):
            column, row = divmod(tasks.index(task), rows)
            axes = figure.add_subplot(grid[block * rows + row, column])
            draw_panel(axes, panel, looks, x)
            scale_x(axes, panel[x].dropna(), log_cutoffs if x == "cutoff" else None)
            title = task if x == "cutoff" else f"{task}, cutoff {panel['cutoff'].iloc[0]}"
            axes.set_title(str(title) if rows > 1 or not block else "", loc="left")
            lowest = (row == rows - 1 or task == tasks[-1]) and block == len(blocks) - 1
            axes.set(
                xlabel=x.replace("_", " ").capitalize() if lowest else "",
                ylabel="" if column and summary["axis"].nunique() == 1 else panel["axis"].iloc[0],
            )
    add_legend(figure, risks, legend_entries(risks, looks, x))
    return figure


def legend_entries(risks: pd.DataFrame, looks: Looks, x: str) -> Looks:
    entrants = headline(risks).groupby("entrant")
    counts, points = entrants["diverged"].sum(), entrants[x].count()
    return {
        f"{name} ({counts[name]} diverged)" if counts.get(name) else name: (
            look if points.get(name) else look | {"marker": None}
        )
        for name, look in looks.items()
    }


def draw_panel(axes: Axes, panel: pd.DataFrame, looks: Looks, x: str) -> None:
    panel = panel.replace({column: {np.inf: np.nan} for column in ("low", "median", "high")})
    if pd.api.types.is_numeric_dtype(panel[x]):
        panel = panel.sort_values(x, kind="stable")
    for name, look in looks.items():
        curve = panel[panel["entrant"] == name]
        band = {"color": look["color"], "alpha": 0.18, "linewidth": 0}
        if curve[x].isna().all():
            # It lacks the setting, and so is the same all along the axis.
            for low, level, high in curve[["low", "median", "high"]].dropna(subset="median").values:
                axes.axhline(level, **look).set_marker("")
                if np.isfinite(low + high):
                    axes.axhspan(low, high, **band)
        elif panel["axis"].iloc[0].startswith(INSTANT) and not look["marker"]:
            # This jumps from step to step, so a line through every step would be a smear.
            dots = {"color": look["color"], "alpha": 0.3, "markersize": 1.5, "markeredgewidth": 0}
            axes.plot(curve[x], curve["median"], "o", **dots)
            window = curve["median"].rolling(len(curve) // SMOOTHED + 1, 1, center=True)
            axes.plot(curve[x], window.mean(), **look)
        else:
            axes.fill_between(curve[x], curve["low"], curve["high"], **band)
            axes.plot(curve[x], curve["median"], **look)
            if len(curve) == 1:
                axes.vlines(curve[x], curve["low"], curve["high"], color=look["color"])
    levels = panel.groupby(x, sort=False)[list(REFERENCES)].min()
    for level, (_, look) in REFERENCES.items():
        if levels[level].round(9).nunique() == 1:
            axes.axhline(levels[level].min(), zorder=1, **look)
        else:
            axes.plot(levels.index, levels[level], zorder=1, **look)
    if panel["chance"].notna().any() and panel["scored"].iloc[0].startswith("0-1"):
        top = max(0.63, 1.03 * np.nan_to_num(panel["high"].max()))
        axes.set_ylim(-0.04 * top, top)


def scale_x(axes: Axes, values: pd.Series, log: bool | None) -> None:
    """A setting's axis is marked at its values, and is logarithmic if they span a wide range."""
    if values.empty or not pd.api.types.is_numeric_dtype(values):
        return
    setting = log is None
    if log or (setting and 0 < 20 * values.min() <= values.max()):
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    if setting and values.nunique() <= 8:
        axes.set_xticks(values.unique().astype(float))
