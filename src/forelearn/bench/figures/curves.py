"""Risk against the cutoff or a swept setting: a panel for each task, a line for each entrant."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from forelearn.bench.figures.line_styles import REFERENCES, LineStyles, add_legend
from forelearn.bench.figures.measures import INSTANT, at_last_cutoff, headline, summaries

CAPTION = "Lines are medians over {seeds} seeds and bands span the quartiles."
DOTS_CAPTION = "Where instantaneous risks are dots, the line is their running mean."
# A running mean's window is the number of cutoffs divided by this.
SMOOTHING_WINDOWS = 12
MAX_COLUMNS = 5
MAX_MARKERS = 30


def draw(
    risks: pd.DataFrame,
    styles: LineStyles,
    instant: bool = False,
    log_cutoffs: bool = False,
    x: str = "cutoff",
) -> Figure:
    """Draw a named table. Against a setting, each task shows its last cutoff."""
    risks = risks if x == "cutoff" else at_last_cutoff(risks)
    if risks.groupby("task")[x].nunique().max() > MAX_MARKERS:
        styles = {name: line_style | {"marker": None} for name, line_style in styles.items()}
    blocks, tasks = summaries(risks, instant), list(risks["task"].unique())
    rows = math.ceil(len(tasks) / MAX_COLUMNS)
    columns = math.ceil(len(tasks) / rows)
    width = max(4.6, 3.4 * columns) if columns < 3 else 3.05 * columns
    figure = Figure(figsize=(width, 2.2 * rows * len(blocks) + 0.6))
    grid = figure.add_gridspec(rows * len(blocks), columns)
    for block, summary in enumerate(blocks):
        for task, panel in summary.groupby("task", sort=False):
            column, row = divmod(tasks.index(task), rows)
            axes = figure.add_subplot(grid[block * rows + row, column])
            draw_panel(axes, panel, styles, x)
            scale_x(axes, panel[x].dropna(), log_cutoffs if x == "cutoff" else None)
            title = task if x == "cutoff" else f"{task}, cutoff {panel['cutoff'].iloc[0]}"
            axes.set_title(str(title) if rows > 1 or not block else "", loc="left")
            is_bottom = (row == rows - 1 or task == tasks[-1]) and block == len(blocks) - 1
            axes.set(
                xlabel=x.replace("_", " ").capitalize() if is_bottom else "",
                ylabel="" if column and summary["axis"].nunique() == 1 else panel["axis"].iloc[0],
            )
    add_legend(figure, risks, legend_entries(risks, styles, x))
    return figure


def legend_entries(risks: pd.DataFrame, styles: LineStyles, x: str) -> LineStyles:
    entrants = headline(risks).groupby("entrant")
    diverged, points = entrants["diverged"].sum(), entrants[x].count()
    entries = {}
    for name, line_style in styles.items():
        label = f"{name} ({diverged[name]} diverged)" if diverged.get(name) else name
        entries[label] = line_style if points.get(name) else line_style | {"marker": None}
    return entries


def draw_panel(axes: Axes, panel: pd.DataFrame, styles: LineStyles, x: str) -> None:
    panel = panel.replace({column: {np.inf: np.nan} for column in ("low", "median", "high")})
    if pd.api.types.is_numeric_dtype(panel[x]):
        panel = panel.sort_values(x, kind="stable")
    instant = panel["axis"].iloc[0].startswith(INSTANT)
    for name, line_style in styles.items():
        _draw_curve(axes, panel[panel["entrant"] == name], line_style, x, instant)
    levels = panel.groupby(x, sort=False)[list(REFERENCES)].min()
    for level, (_, line_style) in REFERENCES.items():
        if levels[level].round(9).nunique() == 1:
            axes.axhline(levels[level].min(), zorder=1, **line_style)
        else:
            axes.plot(levels.index, levels[level], zorder=1, **line_style)
    if panel["chance"].notna().any() and panel["scored"].iloc[0].startswith("0-1"):
        top = max(0.63, 1.03 * np.nan_to_num(panel["high"].max()))
        axes.set_ylim(-0.04 * top, top)


def _draw_curve(
    axes: Axes, curve: pd.DataFrame, line_style: dict[str, Any], x: str, instant: bool
) -> None:
    band = {"color": line_style["color"], "alpha": 0.18, "linewidth": 0}
    if curve[x].isna().all():
        # The entrant lacks this setting, so it is constant along the axis.
        for low, median, high in curve[["low", "median", "high"]].dropna(subset="median").values:
            axes.axhline(median, **line_style).set_marker("")
            if np.isfinite(low + high):
                axes.axhspan(low, high, **band)
    elif instant and not line_style["marker"]:
        # Instantaneous risk is too noisy for a line, so draw points and a running mean.
        dots = {"color": line_style["color"], "alpha": 0.3, "markersize": 1.5, "markeredgewidth": 0}
        axes.plot(curve[x], curve["median"], "o", **dots)
        window = curve["median"].rolling(len(curve) // SMOOTHING_WINDOWS + 1, 1, center=True)
        axes.plot(curve[x], window.mean(), **line_style)
    else:
        axes.fill_between(curve[x], curve["low"], curve["high"], **band)
        axes.plot(curve[x], curve["median"], **line_style)
        if len(curve) == 1:
            axes.vlines(curve[x], curve["low"], curve["high"], color=line_style["color"])


def scale_x(axes: Axes, values: pd.Series, log: bool | None) -> None:
    """With `log=None` the axis is a setting's: ticked at its values, and logarithmic if wide."""
    if values.empty or not pd.api.types.is_numeric_dtype(values):
        return
    is_setting = log is None
    if log or (is_setting and 0 < 20 * values.min() <= values.max()):
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    if is_setting and values.nunique() <= 8:
        axes.set_xticks(values.unique().astype(float))
