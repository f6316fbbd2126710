"""Risks at one cutoff: a panel for each task, and a dot with its interval for each entrant."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from forelearn.bench.figures.line_styles import REFERENCES, LineStyles, add_legend
from forelearn.bench.figures.measures import summaries

CAPTION = "Dots are medians over {seeds} seeds, and bars span the quartiles."
MAX_COLUMNS = 4


def draw(risks: pd.DataFrame, styles: LineStyles, instant: bool = False) -> Figure:
    panels = [
        panel
        for summary in summaries(risks, instant)
        for _, panel in summary.groupby("task", sort=False)
    ]
    tasks = risks["task"].nunique()
    columns = min(MAX_COLUMNS, len(panels) if tasks == 1 else tasks)
    rows = math.ceil(len(panels) / columns)
    label_width = 0.075 * max(map(len, styles))
    figure = Figure(
        figsize=(label_width + 0.4 + 2.7 * columns, 0.4 + rows * (1 + 0.22 * len(styles)))
    )
    for index, panel in enumerate(panels):
        axes = figure.add_subplot(rows, columns, index + 1)
        _draw_panel(axes, panel.replace(np.inf, np.nan).set_index("entrant"), styles)
        first = panel.iloc[0]
        axes.set_title(f"{first['task']}, cutoff {first['cutoff']}", loc="left")
        axes.set(xlabel=first["axis"], ylim=(len(styles) - 0.5, -0.5))
        axes.set_yticks(range(len(styles)), list(styles))
        axes.tick_params(left=False, labelleft=not index % columns)
    add_legend(figure, risks, {})
    return figure


def _draw_panel(axes: Axes, panel: pd.DataFrame, styles: LineStyles) -> None:
    for row, (name, line_style) in enumerate(styles.items()):
        axes.axhline(row, color=".92", linewidth=0.6, zorder=0)
        if name in panel.index:
            low, median, high, diverged = panel.loc[name][["low", "median", "high", "diverged"]]
            axes.hlines(row, low, high, color=line_style["color"], linewidth=1.8)
            axes.plot(
                median, row, color=line_style["color"], marker=line_style["marker"], markersize=5
            )
            if diverged:
                transform = axes.get_yaxis_transform()
                axes.text(1, row, f"{diverged} diverged", transform=transform, ha="right", size=7)
    for level, (_, line_style) in REFERENCES.items():
        if panel[level].notna().any():
            axes.axvline(panel[level].min(), zorder=1, **line_style)
