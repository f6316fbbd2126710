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
from forelearn.assess.motion import picture
from forelearn.assess.summary import Summary
from forelearn.figures.page import render_page, svg_url
from forelearn.figures.style import styled
from forelearn.tables.times import show_duration

MOST_POINTS = 500
GROUPS = 64
CLOSE_UP_ROWS = 200
Z_90 = 1.645


def render_report(decision: Decision, summary: Summary) -> str:
    classify, held_out = decision.table.classify, summary["held_out"]
    featureless = set(decision.table.features) <= set(decision.table.reading.series)
    names = {name: text for name, text in NAMES.items() if not (featureless and name == "no_time")}
    images: dict[str, Any] = {}
    with styled():
        images["effects"] = [
            None if each["categories"] else svg_url(charts.effect(each, classify))
            for each in summary["effects"]
        ]
        if decision.motion:
            shown = picture(decision)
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
    table, rows, first = decision.table, _rows(decision, backtest), backtest.rows[0]

    def chart(name: str | None, kind: str, shown: pd.DataFrame, joined: bool = True) -> Any:
        parts = shown[shown.index < first], shown[shown.index >= first]
        figure = charts.against_actual(*parts, table.times.dated, table.classify, joined)
        return {"series": name, "kind": kind, "image": svg_url(figure)}

    for name, own in largest_series(table, decision.focus_values).items():
        series = rows[own]
        single = series["t"].is_unique
        if len(series) <= MOST_POINTS and single and not table.classify:
            yield chart(name, "rows", series)
            continue
        shown = series[(series.index < first) | series["predicted"].notna()]
        yield chart(
            name, "means", _grouped(shown[["t", "actual", "predicted"]], first, table.classify)
        )
        if name is None and not table.classify:
            yield chart(name, "latest", series.iloc[-CLOSE_UP_ROWS:], single)


def _rows(decision: Decision, backtest: Backtest) -> pd.DataFrame:
    """Return each row's time and target, and its forecast from origins that hardly overlap."""
    focus, output = decision.focus_column, backtest.outputs[decision.name]
    held = pd.DataFrame({"predicted": output if focus is None else output[:, focus]}, backtest.rows)
    if decision.name in backtest.intervals:
        held[["lower", "upper"]] = backtest.intervals[decision.name]
    held = held[np.isin(backtest.origin, [0, *backtest.apart])]
    rows = pd.DataFrame({"t": decision.table.times.wall, "actual": decision.focus_values})
    return rows.join(held[~held.index.duplicated(keep="last")])


def _grouped(rows: pd.DataFrame, start: int, classify: bool) -> pd.DataFrame:
    """Average runs of rows. For classes, the band allows for chance and for earlier misses."""
    first, places = int(np.searchsorted(rows.index, start)), np.arange(len(rows))
    sizes = [max(2 * n // GROUPS, 20 if classify else 1) for n in (first, len(rows) - first)]
    size, before = sizes[1], np.maximum((places - first) // sizes[0], -(first // sizes[0] or 1))
    after = ((places - first) // size).clip(0, max((len(rows) - first) // size - 1, 0))
    group = np.where(places < first, before, after)
    means = rows.groupby(group).mean().set_axis(rows.index.to_series().groupby(group).first())
    if not classify:
        return means
    predicted = means["predicted"].fillna(means["actual"].expanding().mean().shift())
    chance = predicted * (1 - predicted) / size
    earlier = ((means["actual"] - predicted) ** 2).expanding().mean().shift()
    margin = Z_90 * np.sqrt(np.fmax(chance, earlier))
    return means.assign(
        lower=(means["predicted"] - margin).clip(0),
        upper=(means["predicted"] + margin).clip(upper=1),
    )
