"""The charts. The report's hold no text from the user's file, so no font can lack a letter."""

import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, PercentFormatter

from forelearn.assess.folder import CHART_MARK
from forelearn.assess.latest import MAX_SERIES_SHOWN
from forelearn.assess.metrics import METRICS
from forelearn.embeddings.calendar import DAY, HOUR, YEAR
from forelearn.errors import InputError, option
from forelearn.figures import style
from forelearn.files import atomic
from forelearn.rows import Array

Summary = dict[str, Any]
WIDTH = 9
MAX_LABELS, MAX_CLASSES = 12, 5
BAND: Any = {"color": style.BLUE, "alpha": 0.2, "linewidth": 0}


def forecast_against_actual(
    past: pd.DataFrame, later: pd.DataFrame, dated: bool, percent: bool, joined: bool = True
) -> Figure:
    """Draw `actual` of both frames, and `predicted`, `lower` and `upper` of the later, over `t`."""
    figure = Figure(figsize=(WIDTH, 2.5))
    axes, actual = figure.subplots(), pd.concat([past, later])
    line = "." if not joined else ".-" if len(actual) < 130 else "-"
    actual_style: Any = {"color": style.BLACK, "linewidth": 0.8, "markersize": 3.5}
    axes.plot(
        _time_axis_values(actual["t"], dated),
        actual["actual"],
        line,
        label="actual",
        **actual_style,
    )
    when = _time_axis_values(later["t"], dated)
    gaps = later["predicted"].isna().any()
    axes.plot(
        when,
        later["predicted"],
        ".-" if gaps else "-",
        markersize=3,
        color=style.BLUE,
        linewidth=1.3,
        label="forecast",
    )
    if "lower" in later and later["lower"].notna().any():
        axes.fill_between(when, later["lower"], later["upper"], label="90 % band", **BAND)
    _format_time(axes, dated)
    _format_values(axes, percent)
    figure.legend(loc="outside upper right", ncols=4)
    return figure


def effect(data: Summary, percent: bool) -> Figure:
    figure = Figure(figsize=(WIDTH / 2, 2.2))
    axes, positions = figure.subplots(), np.arange(len(data["means"]))
    means = np.array(data["means"])
    # Bars start at zero, which would hide small differences around a high level.
    if means.min() >= 0 and np.ptp(means) > 0.15 * means.max():
        axes.bar(positions, means, 0.75, color=style.SKY)
        axes.set_ylim(bottom=0)
    else:
        axes.plot(
            positions, means, "o-" if positions[-1] > 1 else "o", color=style.BLUE, linewidth=0.8
        )
        axes.set_xlim(-0.5, len(means) - 0.5)
    short_labels = max(map(len, data["labels"])) <= 3
    step = math.ceil(len(positions) / (MAX_LABELS if short_labels else MAX_LABELS // 2))
    axes.set_xticks(positions[::step], data["labels"][::step])
    _format_values(axes, percent)
    return figure


def motion(grid: Any, percent: bool) -> Figure:
    """Draw a panel for each snapshot of a `PredictionGrid`: a curve, or a map of two columns."""
    figure, snapshots = Figure(figsize=(WIDTH, 2.3)), grid.snapshots
    panels = figure.subplots(1, len(snapshots), sharex=True, sharey=True)
    predicted = np.array([snapshot.predicted for snapshot in snapshots])
    low, high = (0, 1) if percent else (predicted.min(), predicted.max())
    scale: Any = {"cmap": "RdBu_r" if percent else "viridis", "vmin": low, "vmax": high}
    for axes, snapshot in zip(panels, snapshots, strict=True):
        axes.set_title(snapshot.title, size="small")
        if len(grid.axes) == 1:
            axes.plot(*snapshot.rows.T, ".", color=style.BLACK, markersize=2)
            axes.plot(grid.axes[0], snapshot.predicted, color=style.BLUE)
            _format_values(axes, percent)
            continue
        mesh = axes.pcolormesh(
            *grid.axes, snapshot.predicted, shading="gouraud", rasterized=True, **scale
        )
        across, up, target = snapshot.rows.T
        axes.scatter(across, up, 9, target, edgecolors="white", linewidths=0.3, **scale)
        axes.set(xlim=grid.axes[0][[0, -1]], ylim=grid.axes[1][[0, -1]])
    if len(grid.axes) == 2:
        figure.colorbar(mesh, ax=panels, format=PercentFormatter(1) if percent else None, pad=0.01)
    return figure


def calibration(data: Summary) -> Figure:
    figure = Figure(figsize=(WIDTH / 2, 2.8))
    axes, observed = figure.subplots(), np.array(data["observed"])
    margins = 2 * np.sqrt(observed * (1 - observed) / np.array(data["rows"]))
    top = min(1.15 * max(*data["predicted"], *observed, 1e-3), 1.02)
    axes.axline((0, 0), slope=1, color=style.GREY, linestyle=":", linewidth=1)
    axes.errorbar(data["predicted"], observed, margins, fmt="o", color=style.BLUE, linewidth=0.8)
    axes.set(
        xlim=(0, top), ylim=(0, top), xlabel="predicted probability", ylabel="observed frequency"
    )
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    _format_values(axes, percent=True)
    return figure


def risk_by_lead(summary: Summary, names: dict[str, str]) -> Figure:
    figure, risks = Figure(figsize=(WIDTH, 2.4)), dict(summary["held_out"]["by_lead"])
    axes, metric, leads = figure.subplots(), METRICS[summary["metric"]], risks.pop("lead")
    units = [(YEAR, "years"), (DAY, "days"), (HOUR, "hours"), (60, "minutes"), (0, "seconds")]
    unit, unit_name = next((size, name) for size, name in units if leads[-1] >= 3 * size)
    if summary["table"]["time_unit"] != "s":
        unit, unit_name = 1, "time"
    for (name, by_lead), colour in zip(risks.items(), (style.BLUE, style.GREY), strict=True):
        values = list(map(metric.value, by_lead))
        axes.plot(np.divide(leads, unit or 1), values, ".-", color=colour, label=names[name])
    axes.set(xlabel=f"{unit_name} ahead", ylabel=metric.label)
    axes.set_ylim(bottom=None if summary["metric"] == "auc" else 0)
    _format_values(axes, percent=summary["metric"] == "error")
    figure.legend(loc="outside upper right", ncols=2)
    return figure


def save_forecast(rows: pd.DataFrame, latest: list[Summary], level: float, path: Path) -> None:
    """Draw a forecast after the latest values, for the first few series."""
    pasts = {past["series"]: past for past in latest}
    series = rows.columns[1 : rows.columns.get_loc("prediction")].tolist()
    groups: dict[str | None, pd.DataFrame] = {None: rows}
    if series:
        groups = {
            " / ".join(map(str, key)): group for key, group in rows.groupby(series, sort=False)
        }
    names = sorted(groups, key=lambda name: name not in pasts)[:MAX_SERIES_SHOWN]
    classes = likeliest_classes(rows)
    with style.styled(), warnings.catch_warnings(), atomic(path) as partial:
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(WIDTH, 1 + 2 * len(names)))
        for axes, name in zip(figure.subplots(len(names), squeeze=False)[:, 0], names, strict=True):
            _draw_forecast(axes, groups[name], pasts.get(name), level, classes)
            if series:
                axes.set_title(str(name), loc="left")
        figure.legend(
            *figure.axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3
        )
        kind = path.suffix.lower()[1:]
        if kind not in ("png", "svg", "pdf"):
            raise InputError(f"{option('chart')} must name a .png, .svg or .pdf file, not {path}.")
        figure.savefig(partial, format=kind, metadata={"Creator": CHART_MARK})


def likeliest_classes(rows: pd.DataFrame) -> list[str]:
    """Return the columns of a forecast's probabilities to draw. Of two, the second suffices."""
    probabilities = rows.loc[:, rows.columns.astype(str).str.startswith("probability_")]
    if probabilities.shape[1] <= 2:
        return probabilities.columns[1:].tolist()
    return probabilities.mean().nlargest(MAX_CLASSES).index.tolist()


def _draw_forecast(
    axes: Axes, rows: pd.DataFrame, past: Summary | None, level: float, classes: list[str]
) -> None:
    when = rows.iloc[:, 0]
    dated = pd.api.types.is_datetime64_any_dtype(when)
    when = when.dt.tz_localize(None) if dated else when
    if past and len(classes) <= 1:  # The past is that of one class.
        shown = slice(-max(3 * len(rows), 36), None)
        axes.plot(
            _time_axis_values(past["t"][shown], dated),
            past["y"][shown],
            color=style.BLACK,
            linewidth=0.8,
            label="actual",
        )
    if not classes:
        axes.plot(
            when,
            rows["prediction"],
            ".-" if len(rows) < 40 else "-",
            color=style.BLUE,
            label="forecast",
        )
    if "lower" in rows:
        label = f"{100 * level:g} % band"
        if len(rows) > 1:
            axes.fill_between(when, rows["lower"], rows["upper"], label=label, **BAND)
        else:
            axes.vlines(when, rows["lower"], rows["upper"], label=label, **BAND | {"linewidth": 12})
    for name in rows.filter(regex="^quantile_"):
        axes.plot(when, rows[name], "--", linewidth=0.9, label=name.replace("_", " "))
    if "partial" in rows and rows["partial"].any():
        part = rows["partial"]
        axes.plot(
            when[part], rows["prediction"][part], "x", color=style.RED, label="part of a span"
        )
    for name in classes:
        axes.plot(when, rows[name], label=name.replace("_", " of ", 1))
    _format_time(axes, dated)
    _format_values(axes, percent=bool(classes))


def _time_axis_values(t: Any, dated: bool) -> Array:
    t = np.asarray(t, dtype=float)
    return (t * 1e3).astype("int64").astype("datetime64[ms]") if dated else t


def _format_time(axes: Axes, dated: bool) -> None:
    if dated:
        locator = AutoDateLocator()
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    axes.margins(x=0.01)


def _format_values(axes: Axes, percent: bool) -> None:
    plain = FuncFormatter(lambda value, _: f"{value:,.10g}")
    axes.yaxis.set_major_formatter(PercentFormatter(1) if percent else plain)
    axes.grid(axis="y", alpha=0.3)
    axes.set_axisbelow(True)
