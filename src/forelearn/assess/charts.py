"""The charts. The report's hold no text from the user's file, so no font can lack a letter."""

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
from forelearn.assess.latest import MOST_SERIES_SHOWN
from forelearn.assess.metrics import METRICS
from forelearn.embeddings.calendar import DAY, HOUR, YEAR
from forelearn.errors import InputError, option
from forelearn.figures import style
from forelearn.files import atomic
from forelearn.rows import Array

Summary = dict[str, Any]
WIDTH = 9
MOST_LABELS, MOST_CLASSES = 12, 5
BAND: Any = {"color": style.BLUE, "alpha": 0.2, "linewidth": 0}


def against_actual(
    past: pd.DataFrame,
    later: pd.DataFrame,
    dated: bool,
    shares: bool,
    joined: bool = True,
) -> Figure:
    """Draw `actual` of both frames, and `predicted`, `lower` and `upper` of the later, over `t`."""
    figure = Figure(figsize=(WIDTH, 2.5))
    axes, actual = figure.subplots(), pd.concat([past, later])
    line = ("." if len(actual) < 130 or not joined else "") + ("-" if joined else "")
    ink: Any = {"color": style.BLACK, "linewidth": 0.8, "markersize": 3.5}
    axes.plot(_when(actual["t"], dated), actual["actual"], line, label="actual", **ink)
    when = _when(later["t"], dated)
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
    _format_values(axes, shares)
    figure.legend(loc="outside upper right", ncols=4)
    return figure


def effect(found: Summary, shares: bool) -> Figure:
    figure = Figure(figsize=(WIDTH / 2, 2.2))
    axes, places = figure.subplots(), np.arange(len(found["means"]))
    means = np.array(found["means"])
    # Bars need their zero, which would flatten a small swing around a high level.
    if means.min() >= 0 and np.ptp(means) > 0.15 * means.max():
        axes.bar(places, means, 0.75, color=style.SKY)
        axes.set_ylim(bottom=0)
    else:
        axes.plot(places, means, "o-" if places[-1] > 1 else "o", color=style.BLUE, linewidth=0.8)
        axes.set_xlim(-0.5, len(means) - 0.5)
    step = -(
        -len(places) // (MOST_LABELS if max(map(len, found["labels"])) <= 3 else MOST_LABELS // 2)
    )
    axes.set_xticks(places[::step], found["labels"][::step])
    _format_values(axes, shares)
    return figure


def motion(picture: Any, shares: bool) -> Figure:
    """Draw a panel for each snapshot of a `motion.Picture`: a curve, or a map of two columns."""
    figure, snapshots = Figure(figsize=(WIDTH, 2.3)), picture.snapshots
    panels = figure.subplots(1, len(snapshots), sharex=True, sharey=True)
    predicted = np.array([each.predicted for each in snapshots])
    low, high = (0, 1) if shares else (predicted.min(), predicted.max())
    scale: Any = {"cmap": "RdBu_r" if shares else "viridis", "vmin": low, "vmax": high}
    for axes, each in zip(panels, snapshots, strict=True):
        axes.set_title(each.title, size="small")
        if len(picture.axes) == 1:
            axes.plot(*each.rows.T, ".", color=style.BLACK, markersize=2)
            axes.plot(picture.axes[0], each.predicted, color=style.BLUE)
            _format_values(axes, shares)
            continue
        mesh = axes.pcolormesh(
            *picture.axes, each.predicted, shading="gouraud", rasterized=True, **scale
        )
        across, up, target = each.rows.T
        axes.scatter(across, up, 9, target, edgecolors="white", linewidths=0.3, **scale)
        axes.set(xlim=picture.axes[0][[0, -1]], ylim=picture.axes[1][[0, -1]])
    if len(picture.axes) == 2:
        figure.colorbar(mesh, ax=panels, format=PercentFormatter(1) if shares else None, pad=0.01)
    return figure


def calibration(found: Summary) -> Figure:
    figure = Figure(figsize=(WIDTH / 2, 2.8))
    axes, observed = figure.subplots(), np.array(found["observed"])
    margins = 2 * np.sqrt(observed * (1 - observed) / np.array(found["rows"]))
    top = min(1.15 * max(*found["predicted"], *observed, 1e-3), 1.02)
    axes.axline((0, 0), slope=1, color=style.GREY, linestyle=":", linewidth=1)
    axes.errorbar(found["predicted"], observed, margins, fmt="o", color=style.BLUE, linewidth=0.8)
    axes.set(
        xlim=(0, top), ylim=(0, top), xlabel="predicted probability", ylabel="how often it happened"
    )
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    _format_values(axes, shares=True)
    return figure


def risk_by_lead(summary: Summary, names: dict[str, str]) -> Figure:
    figure, risks = Figure(figsize=(WIDTH, 2.4)), dict(summary["held_out"]["by_lead"])
    axes, metric, leads = figure.subplots(), METRICS[summary["metric"]], risks.pop("lead")
    units = [(YEAR, "years"), (DAY, "days"), (HOUR, "hours"), (60, "minutes"), (0, "seconds")]
    unit, unit_name = next(each for each in units if leads[-1] >= 3 * each[0])
    if summary["table"]["time_unit"] != "s":
        unit, unit_name = 1, "time"
    for (name, each), colour in zip(risks.items(), (style.BLUE, style.GREY), strict=True):
        values = list(map(metric.value, each))
        axes.plot(np.divide(leads, unit or 1), values, ".-", color=colour, label=names[name])
    axes.set(xlabel=f"{unit_name} ahead", ylabel=metric.label)
    axes.set_ylim(bottom=None if summary["metric"] == "auc" else 0)
    _format_values(axes, shares=summary["metric"] == "error")
    figure.legend(loc="outside upper right", ncols=2)
    return figure


def save_forecast(rows: pd.DataFrame, latest: list[Summary], level: float, path: Path) -> None:
    """Draw a forecast after the latest values, for the first few series."""
    pasts = {each["series"]: each for each in latest}
    series = rows.columns[1 : rows.columns.get_loc("prediction")].tolist()
    groups: dict[str | None, pd.DataFrame] = {None: rows}
    if series:
        groups = {" / ".join(map(str, key)): own for key, own in rows.groupby(series, sort=False)}
    names = sorted(groups, key=lambda name: name not in pasts)[:MOST_SERIES_SHOWN]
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
    """Return the columns of a forecast's probabilities to draw. Of two, the second says it all."""
    shares = rows.loc[:, rows.columns.astype(str).str.startswith("probability_")]
    if shares.shape[1] <= 2:
        return shares.columns[1:].tolist()
    return shares.mean().nlargest(MOST_CLASSES).index.tolist()


def _draw_forecast(
    axes: Axes, rows: pd.DataFrame, past: Summary | None, level: float, classes: list[str]
) -> None:
    when = rows.iloc[:, 0]
    dated = pd.api.types.is_datetime64_any_dtype(when)
    when = when.dt.tz_localize(None) if dated else when
    if past and len(classes) <= 1:  # The past is that of one class.
        shown = slice(-max(3 * len(rows), 36), None)
        axes.plot(
            _when(past["t"][shown], dated),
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
    _format_values(axes, shares=bool(classes))


def _when(t: Any, dated: bool) -> Array:
    t = np.asarray(t, dtype=float)
    return (t * 1e3).astype("int64").astype("datetime64[ms]") if dated else t


def _format_time(axes: Axes, dated: bool) -> None:
    if dated:
        locator = AutoDateLocator()
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    axes.margins(x=0.01)


def _format_values(axes: Axes, shares: bool) -> None:
    plain = FuncFormatter(lambda value, _: f"{value:,.10g}")
    axes.yaxis.set_major_formatter(PercentFormatter(1) if shares else plain)
    axes.grid(axis="y", alpha=0.3)
    axes.set_axisbelow(True)
