"""One HTML page that needs no other file and runs no script."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forelearn.assess import charts
from forelearn.assess.backtest import Backtest
from forelearn.assess.decision import Decision
from forelearn.assess.latest import largest_series
from forelearn.assess.metrics import METRICS, show_number
from forelearn.assess.models import NAMES
from forelearn.assess.motion import prediction_grid
from forelearn.assess.summary import Summary
from forelearn.figures.page import render_page, svg_url
from forelearn.figures.style import styled
from forelearn.tables.times import show_duration

MAX_POINTS = 500
BINS = 64
CLOSE_UP_ROWS = 200
Z_90 = 1.645


def render_report(decision: Decision, summary: Summary) -> str:
    classify, held_out = decision.table.classify, summary["held_out"]
    featureless = set(decision.table.features) <= set(decision.table.reading.series)
    names = {name: text for name, text in NAMES.items() if not (featureless and name == "no_time")}
    images: dict[str, Any] = {}
    with styled():
        images["effects"] = [
            None if effect["categories"] else svg_url(charts.effect(effect, classify))
            for effect in summary["effects"]
        ]
        if decision.motion:
            shown = prediction_grid(decision)
            images["motion"] = {
                "columns": shown.columns,
                "image": svg_url(charts.motion(shown, classify)),
            }
        if decision.backtest:
            images["forecasts"] = list(_forecasts(decision, decision.backtest))
            if len(held_out["by_lead"]["lead"]) > 1:
                images["lead"] = svg_url(charts.risk_by_lead(summary, NAMES))
            if classify:
                images["calibration"] = svg_url(charts.calibration(held_out["calibration"]))
    return render_page(
        Path(__file__).with_name("report.html.jinja"),
        {**summary, "images": images, "names": names, "metrics": METRICS, "classify": classify},
        filters={
            "number": show_number,
            "percent": lambda share: f"{show_number(100 * share)} %",
            "duration": lambda t: show_duration(t, decision.table.times.dated, digits=2),
        },
    )


def _forecasts(decision: Decision, backtest: Backtest) -> Iterator[dict[str, Any]]:
    """Yield the charts of forecast against actual: a series' name, what is shown, and the image."""
    table, rows, first = decision.table, _forecast_rows(decision, backtest), backtest.rows[0]

    def chart(name: str | None, kind: str, shown: pd.DataFrame, joined: bool = True) -> Any:
        parts = shown[shown.index < first], shown[shown.index >= first]
        figure = charts.forecast_against_actual(*parts, table.times.dated, table.classify, joined)
        return {"series": name, "kind": kind, "image": svg_url(figure)}

    for name, in_series in largest_series(table, decision.focus_values).items():
        series = rows[in_series]
        one_row_per_time = series["t"].is_unique
        if len(series) <= MAX_POINTS and one_row_per_time and not table.classify:
            yield chart(name, "rows", series)
            continue
        shown = series[(series.index < first) | series["predicted"].notna()]
        yield chart(
            name, "means", _binned(shown[["t", "actual", "predicted"]], first, table.classify)
        )
        if name is None and not table.classify:
            yield chart(name, "latest", series.iloc[-CLOSE_UP_ROWS:], one_row_per_time)


def _forecast_rows(decision: Decision, backtest: Backtest) -> pd.DataFrame:
    """Return each row's time and target, and its forecast from the disjoint origins."""
    focus, output = decision.focus_column, backtest.predictions[decision.name]
    forecasts = pd.DataFrame(
        {"predicted": output if focus is None else output[:, focus]}, backtest.rows
    )
    if decision.name in backtest.intervals:
        forecasts[["lower", "upper"]] = backtest.intervals[decision.name]
    forecasts = forecasts[np.isin(backtest.origin, [0, *backtest.disjoint_origins])]
    rows = pd.DataFrame({"t": decision.table.times.wall, "actual": decision.focus_values})
    return rows.join(forecasts[~forecasts.index.duplicated(keep="last")])


def _binned(rows: pd.DataFrame, start: int, classify: bool) -> pd.DataFrame:
    """Average bins of consecutive rows, none of which straddles the table's row `start`."""
    n_past = int(np.searchsorted(rows.index, start))
    n_later, position = len(rows) - n_past, np.arange(len(rows)) - n_past
    past_size, size = (max(2 * n // BINS, 20 if classify else 1) for n in (n_past, n_later))
    # Bins count outwards from `start`, and a partial one at either end joins its neighbour.
    past_bin = np.maximum(position // past_size, -max(n_past // past_size, 1))
    later_bin = (position // size).clip(0, max(n_later // size - 1, 0))
    bins = np.where(position < 0, past_bin, later_bin)
    means = rows.groupby(bins).mean().set_axis(rows.index.to_series().groupby(bins).first())
    if not classify:
        return means
    # A class frequency's band uses the binomial variance or, if larger, the earlier bins' MSE.
    predicted = means["predicted"].fillna(means["actual"].expanding().mean().shift())
    binomial_variance = predicted * (1 - predicted) / size
    earlier_mse = ((means["actual"] - predicted) ** 2).expanding().mean().shift()
    margin = Z_90 * np.sqrt(np.fmax(binomial_variance, earlier_mse))
    return means.assign(
        lower=(means["predicted"] - margin).clip(0),
        upper=(means["predicted"] + margin).clip(upper=1),
    )
