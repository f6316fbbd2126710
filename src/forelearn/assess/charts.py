"""The report's charts. They hold no text from the user's file, so no font can lack a letter."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from forelearn.assess.assessment import Assessment
from forelearn.assess.comparison import NAMES
from forelearn.assess.summary import Summary
from forelearn.embeddings.calendar import DAY, FIRST_WEEKDAY, HOUR, WEEK
from forelearn.figures import style
from forelearn.rows import Array
from forelearn.tables.times import show_duration

COLOURS = {
    "constant": style.GREY,
    "no_time": style.BLACK,
    "fourier": style.ORANGE,
    "calendar": style.GREEN,
    "auto": style.BLUE,
    "refit": style.RED,
    "refit_recent": style.PURPLE,
    "last_label": style.SKY,
}
WIDTH = 9
MOST_PERIODS = 3
TIME_BINS = 60


def risk_by_cutoff(summary: Summary) -> Figure:
    figure, panels = _cutoff_panels(summary, height=2.6, sharex=True, sharey=True)
    for axes, cutoff in zip(panels, summary["cutoffs"], strict=True):
        for place, (name, scores) in enumerate(cutoff["models"].items()):
            axes.plot(_error(scores["interval"], summary), [place] * 2, color=COLOURS[name])
            axes.plot(_error(scores["risk"], summary), place, "o", color=COLOURS[name])
        axes.set_yticks(range(len(cutoff["models"])), [NAMES[name] for name in cutoff["models"]])
        axes.set_xlabel(_error_label(summary))
        axes.grid(axis="x", alpha=0.4)
    panels[0].invert_yaxis()
    panels[0].set_xlim(left=0)
    return figure


def risk_by_horizon(summary: Summary) -> Figure:
    figure, panels = _cutoff_panels(summary, height=3.2, sharey=True)
    unit, unit_name = _unit(summary["cutoffs"][0]["lags"][-1], summary["table"]["time_unit"] == "s")
    for axes, cutoff in zip(panels, summary["cutoffs"], strict=True):
        for name, scores in cutoff["models"].items():
            axes.plot(
                np.divide(cutoff["lags"], unit),
                _error(scores["by_lag"], summary),
                ".-",
                color=COLOURS[name],
                label=NAMES[name],
                linewidth=2.5 if name == summary["recommended"]["model"] else 1,
            )
        axes.set_xlabel(f"{unit_name} after the cutoff")
    panels[0].set(ylabel=_error_label(summary), ylim=(0, None))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def pattern(assessment: Assessment) -> Figure:
    """Draw the target, and under it the time-blind model's loss, over time and over each period.

    The loss shows a relation that flips while the target's mean stays flat.
    """
    table, comparison = assessment.table, assessment.comparison
    times, labels = table.times, table.labels(len(table))
    t = times.wall if assessment.model.clock_.wall else times.elapsed
    if not table.classify:
        series = [(t, labels, "mean target")]
    elif table.reading.threshold is not None:
        series = [(t, 100.0 * labels, "above the threshold (%)")]
    else:
        series = [(t, 100.0 * (labels == pd.Series(labels).mode()[0]), "commonest class (%)")]
    if comparison:
        trial = comparison.trials[0]
        loss = trial.losses["no_time"]
        loss, label = (100 * loss, "error (%)") if table.classify else (loss**0.5, "mean error")
        series.append((t[np.searchsorted(times.elapsed, trial.steps)], loss, f"{label}, no time"))
    found = sorted(assessment.finding.periods, key=lambda period: not period.claimed)
    periods = [period.length for period in found[:MOST_PERIODS]]
    figure = Figure(figsize=(WIDTH, 2 * len(series) + 0.2))
    grid = figure.subplots(len(series), 1 + len(periods), sharex="col", sharey="row", squeeze=False)
    for panels, (when, values, label) in zip(grid, series, strict=True):
        centres, means = _binned(when, values, TIME_BINS)
        x = centres.astype("datetime64[s]") if times.dated else centres
        panels[0].plot(x, means, ".", color=style.BLUE)
        panels[0].set_ylabel(label)
        for axes, period in zip(panels[1:], periods, strict=True):
            _draw_cycle(axes, when, values, period, times.dated)
    grid[0, 0].set_title("Over time")
    if times.dated:
        locator = AutoDateLocator(maxticks=6, minticks=2)
        grid[-1, 0].xaxis.set_major_locator(locator)
        grid[-1, 0].xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=False))
    for axes, period in zip(grid[0, 1:], periods, strict=True):
        axes.set_title(f"Over {show_duration(period, times.dated)}")
    return figure


def _draw_cycle(axes: Axes, t: Array, values: Array, period: float, dated: bool) -> None:
    unit, name = _unit(period, dated)
    label, bins = f"{name} into the cycle", 24
    if dated and period == WEEK:
        t, label, bins = t + FIRST_WEEKDAY * DAY, "days from Monday 00:00", 168
    elif dated and period == DAY:
        label = "hour of the day"
    phases, means = _binned(t % period, values, bins)
    axes.plot(phases / unit, means, color=style.BLUE)
    if axes.get_subplotspec().is_last_row():  # type: ignore[union-attr]
        axes.set_xlabel(label)


def _binned(x: Array, values: Array, bins: int) -> tuple[Array, Array]:
    """Return the mean of x and of the values in equal bins, skipping empty ones."""
    counts, x_sums, sums = (np.histogram(x, bins, weights=w)[0] for w in (None, x, values))
    return x_sums[counts > 0] / counts[counts > 0], sums[counts > 0] / counts[counts > 0]


def _cutoff_panels(summary: Summary, height: float, **shared: Any) -> tuple[Figure, Any]:
    figure = Figure(figsize=(WIDTH, height))
    panels = figure.subplots(1, len(summary["cutoffs"]), **shared)
    for axes, cutoff in zip(panels, summary["cutoffs"], strict=True):
        axes.set_title(f"From {cutoff['time']}")
    return figure, panels


def _unit(length: float, dated: bool) -> tuple[float, str]:
    if not dated:
        return 1.0, "time"
    units = [(DAY, "days"), (HOUR, "hours"), (60.0, "minutes")]
    return next((unit for unit in units if length >= 3 * unit[0]), (1.0, "seconds"))


def _error(risk: Any, summary: Summary) -> Array:
    risk = np.maximum(risk, 0)
    return 100 * risk if summary["loss"] == "0-1" else np.sqrt(risk)


def _error_label(summary: Summary) -> str:
    return "error (%)" if summary["loss"] == "0-1" else "RMSE"
