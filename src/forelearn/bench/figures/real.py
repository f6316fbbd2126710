"""Study `real`: the leaderboard, and forecasts against the truth."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, NullFormatter

from forelearn.bench.figures.heatmaps import draw_cells
from forelearn.bench.real import ranking
from forelearn.figures import style

LEADERBOARD_CAPTION = (
    "Each entrant's error as a multiple of the lowest on that table, so 1 is best; a blank means "
    "that it does not apply. The last row is the geometric mean over the tables where it does. The "
    "error is the RMSE over a future's rows, which count alike, averaged over the origins. For a "
    "probability that is the root of the Brier score."
)
FORECASTS_CAPTION = (
    "Forecasts from the last origin, at the vertical line, against the truth: the first entrant's, "
    "and those of the best of the others on that table. A panel shows its first series. Long "
    "tables, events, and tables with several rows at a time show means over runs of times."
)
MAX_RATIO = 3
MAX_COLUMNS = 3
MAX_POINTS = 240


def draw_leaderboard(errors: pd.DataFrame) -> Figure:
    wide = ranking.mean_errors(errors)
    ratios = wide.div(wide.min(axis=1), axis=0)
    ratios.loc["geometric mean"] = ranking.geometric_mean(ratios)
    figure = Figure(figsize=(2.6 + 0.55 * ratios.shape[1], 1.3 + 0.23 * len(ratios)))
    axes = figure.subplots()
    shades = ratios.clip(upper=MAX_RATIO)
    draw_cells(axes, ratios, "{:.2f}".format, "inf", shades, norm=LogNorm(1, MAX_RATIO))
    axes.axhline(len(wide), color="white", linewidth=4)
    bar = figure.colorbar(axes.collections[0], label="Error over the lowest", extend="max")
    bar.set_ticks([1, 1.5, 2, 3], labels=["1", "1.5", "2", "3"])
    bar.ax.yaxis.set_minor_formatter(NullFormatter())
    return figure


def draw_forecasts(errors: pd.DataFrame, forecasts: pd.DataFrame) -> Figure:
    wide = ranking.mean_errors(errors)
    first, columns = wide.columns[0], min(MAX_COLUMNS, len(wide))
    rows = math.ceil(len(wide) / columns)
    figure = Figure(figsize=(max(4.6, 3.3 * columns), 1.75 * rows + 0.4))
    last = forecasts[forecasts["origin"] == forecasts["origin"].max()]
    for index, (table, by_learner) in enumerate(wide.iterrows(), start=1):
        axes = figure.add_subplot(rows, columns, index)
        others = by_learner.drop(first).dropna()
        colours = {first: style.BLUE} | ({others.idxmin(): style.ORANGE} if len(others) else {})
        _draw_table(axes, last[last["table"] == table], colours)
        axes.set_title(str(table), loc="left")
        if len(others):
            axes.set_title(others.idxmin(), loc="right", size="small", color="#9A6A00")
    entries = {"truth": style.BLACK, first: style.BLUE, "best other, named above": style.ORANGE}
    handles = [Line2D([], [], color=colour, label=label) for label, colour in entries.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=3)
    return figure


def _draw_table(axes: Axes, rows: pd.DataFrame, colours: dict[str, str]) -> None:
    rows = rows[rows["series"] == rows["series"].iloc[0]]
    truth = rows[rows["learner"] == rows["learner"].iloc[0]]
    times = np.unique(truth["t"])
    origin = truth["t"][~truth["past"]].min()
    noisy = not truth["t"].is_unique or truth["y"].nunique() <= 2
    bin_size = math.ceil(len(times) / (MAX_POINTS // 6 if noisy else MAX_POINTS))
    # Whole weeks of daily rows hide the weekdays' pattern, where other bins would alias it.
    bin_size = 7 * math.ceil(bin_size / 7) if bin_size > 2 else 1

    def line(part: pd.DataFrame, column: str, **line_style: Any) -> None:
        bins = (times.searchsorted(part["t"]) - times.searchsorted(origin)) // bin_size
        means = part.groupby(bins)[["t", column]].mean()
        axes.plot(means["t"], means[column], **line_style)

    line(truth, "y", color=style.BLACK, linewidth=0.7)
    for learner, colour in reversed(colours.items()):
        future = rows[(rows["learner"] == learner) & ~rows["past"]]
        line(future, "prediction", color=colour, linewidth=1)
    axes.axvline(origin, color=style.GREY, linewidth=0.6)
    locator = AutoDateLocator(minticks=2, maxticks=5)
    axes.xaxis.set(
        major_locator=locator, major_formatter=ConciseDateFormatter(locator, show_offset=False)
    )
    if truth["y"].abs().max() >= 10_000:
        axes.yaxis.set_major_formatter(EngFormatter(sep=""))
