"""A decision as plain data: the content of `summary.json`, the report and the terminal."""

from dataclasses import asdict
from typing import Any

import numpy as np

from forelearn.assess import wording
from forelearn.assess.backtest import Backtest
from forelearn.assess.comparison import Comparison, Fold
from forelearn.assess.decision import Decision
from forelearn.assess.effects import effects
from forelearn.assess.latest import latest_values
from forelearn.assess.metrics import all_metrics, calibration
from forelearn.assess.models import NAMES, name_or_list
from forelearn.assess.uncertainty import confidence_interval
from forelearn.embeddings.auto.finding import Finding, FoundPeriod
from forelearn.embeddings.calendar import HOUR
from forelearn.rows import Array
from forelearn.tables.times import show_duration
from forelearn.terms.holidays import Holidays, HolidaySpec

FORMAT = 2
HORIZON_BINS, MAX_LEAD_BINS = 8, 28
REFITTED = {"refit": "no_time", "refit_auto": "auto", "refit_recent": "recent"}
LOSSES = {"rmse": "squared", "mae": "absolute", "error": "0-1", "auc": "1 - AUC"}
Summary = dict[str, Any]


def summarise(decision: Decision, source: str) -> Summary:
    table, comparison, found_effects = decision.table, decision.comparison, effects(decision)
    finding = comparison.diagnostics.finding if comparison else Finding()
    folds = [*comparison.folds, *filter(None, [decision.late_fold])] if comparison else []
    return {
        "format_version": FORMAT,
        "verdict": decision.rule.verdict,
        "headline": wording.headline(decision),
        "findings": list(wording.findings(decision, found_effects)),
        "periods": [_period(period, table.times.dated) for period in finding.periods],
        "trend": decision.evidence.trend,
        "motion": [asdict(movement) for movement in decision.motion],
        "changed_at": None
        if decision.late_change is None
        else table.times.show(decision.late_change),
        "recommended": _recommended(decision),
        "cautions": list(wording.cautions(decision)),
        "converged": decision.model.converged_,
        "metric": decision.metric,
        "loss": LOSSES.get(decision.metric, decision.metric),
        "held_out": decision.backtest and _held_out(decision, decision.backtest),
        "effects": [asdict(effect) for effect in found_effects],
        "rule": decision.rule.name,
        "evidence": asdict(decision.evidence),
        "flags": [asdict(flag) for flag in decision.flags],
        "notes": table.notes,
        "table": _table(decision, source),
        "horizon": comparison.horizon if comparison and comparison.horizon < np.inf else None,
        "label_delay": comparison.label_delay if comparison else None,
        "cutoffs": [_cutoff(comparison, fold) for fold in folds if comparison],
        "latest": latest_values(table, decision.focus),
        "updated": None,
    }


def _table(decision: Decision, source: str) -> Summary:
    table = decision.table
    times, reading = table.times, table.reading
    return {
        "file": source,
        "rows": len(table),
        "time": list(reading.time),
        "first": times.show(0),
        "last": times.show(-1),
        "span": f"{times.show_short(0)} to {times.show_short(-1)}",
        "time_zone": times.zone,
        "time_unit": "s" if times.dated else "as given",
        "target": reading.target,
        "subject": wording.subject(decision),
        "focus": decision.focus,
        "task": reading.task,
        "threshold": table.threshold(len(table)),
        "features": list(table.features.columns),
        "series": name_or_list(reading.series),
        "holidays": _holidays(decision.models.holidays),
        "bounds": decision.models.bounds and list(decision.models.bounds),
    }


def _holidays(spec: HolidaySpec) -> Any:
    if isinstance(spec, dict):
        return {name: _holidays(dates) for name, dates in spec.items()}
    if isinstance(spec, tuple):
        return list(map(str, spec))
    return spec.place if isinstance(spec, Holidays) else spec


def _period(period: FoundPeriod, dated: bool) -> Summary:
    return {
        "length": float(period.length),
        "hours": float(period.length / HOUR) if dated else None,
        "cycles": float(period.cycles),
        "p_value": float(period.p_value),
        "claimed": bool(period.claimed),
        "text": wording.period_text(period, dated),
    }


def _recommended(decision: Decision) -> Summary:
    backtest = decision.backtest
    expected = backtest and backtest.expected_loss(decision.metric, decision.name)
    return {
        "model": decision.name,
        "text": wording.deployment(decision),
        "expected": wording.expectation(decision),
        "reason": wording.reason(decision),
        "fitted_rows": len(decision.table) - decision.first_row,
        "reach": backtest and backtest.horizon,
        "refit_every": decision.refit_every,
        "risk": expected and expected.risk,
        "interval": expected and expected.interval,
    }


def _held_out(decision: Decision, backtest: Backtest) -> Summary:
    """Measure each model on the backtest's rows."""
    chosen, y, focus = decision.name, backtest.y, decision.focus_column
    names = [name for name in (*NAMES, "last_label") if name in backtest.predictions]
    baseline = "seasonal_naive" if "seasonal_naive" in names else "naive"
    held_out: Summary = {
        "rows": len(y),
        "origins": len(backtest.origins),
        "chosen": backtest.all_metrics(chosen),
        "models": {name: backtest.all_metrics(name) for name in names},
        "baseline": baseline,
        "by_lead": _by_lead(decision, backtest, [chosen, baseline]),
        "series": {},
    }
    if focus is not None:
        held_out["classes"] = len(decision.models.classes)
        held_out["base_rate"] = float(np.mean(y == focus))
        held_out["calibration"] = calibration(backtest.predictions[chosen][:, focus], y == focus)
    if chosen in backtest.intervals:
        lower, upper = backtest.intervals[chosen].T
        held_out["coverage"] = float(np.mean((lower <= y) & (y <= upper)))
    if decision.table.reading.series:
        series = decision.table.series_names.iloc[backtest.rows]
        shown = {"chosen": chosen, "constant": "constant", baseline: baseline}
        rescaled = {key: backtest.rescaled_predictions(name) for key, name in shown.items()}
        for label, rows in series.groupby(series.array).indices.items():
            scores = {
                key: all_metrics([output[rows]], [y[rows]]) for key, output in rescaled.items()
            }
            held_out["series"][label] = {"rows": len(rows), **scores}
    return held_out


def _by_lead(decision: Decision, backtest: Backtest, names: list[str]) -> Summary:
    """Return the risks at each step ahead, or in bins if there are many steps."""
    lead_times = backtest.lead_times
    step = max(backtest.step, lead_times.max() / MAX_LEAD_BINS)
    bins = np.unique(np.ceil(lead_times / step - 0.25).clip(1, MAX_LEAD_BINS), return_inverse=True)[
        1
    ]
    columns = {"lead": lead_times} | {
        name: backtest.losses(decision.metric, name) for name in names
    }
    return {
        name: (np.bincount(bins, values) / np.bincount(bins)).tolist()
        for name, values in columns.items()
    }


def _cutoff(comparison: Comparison, fold: Fold) -> Summary:
    table = comparison.table
    losses = {name: fold.horizon_losses(comparison.metric, name) for name in fold.predictions}
    for name, refitted in REFITTED.items():
        losses[name] = _losses_with_refits(comparison, fold, refitted)
    lags = comparison.t[fold.start :][: len(losses["no_time"])] - comparison.t[fold.start]
    bins = np.array_split(np.arange(len(lags)), min(HORIZON_BINS, len(lags)))
    return {
        "time": table.times.show(fold.start),
        "day": table.times.show_short(fold.start),
        "training_rows": fold.n_train,
        "threshold": table.threshold(fold.n_train),
        "scored_times": len(np.unique(lags)),
        "reach": show_duration(lags[-1], table.times.dated, digits=2),
        "lags": [float(lags[rows].mean()) for rows in bins],
        "models": {
            name: {
                "risk": float(loss.mean()),
                "interval": [max(bound, 0) for bound in confidence_interval(loss)],
                "minus_no_time": confidence_interval(loss - losses["no_time"]),
                "by_lag": [float(loss[rows].mean()) for rows in bins],
            }
            for name, loss in losses.items()
        },
    }


def _losses_with_refits(comparison: Comparison, fold: Fold, name: str) -> Array:
    """Return a model's losses within a fold's horizon, if each later cutoff refits it."""
    losses = fold.horizon_losses(comparison.metric, name).copy()
    for next_fold in comparison.folds:
        if next_fold.start > fold.start:
            rest = losses[next_fold.start - fold.start :]
            rest[:] = next_fold.later_losses(comparison.metric, name)[: len(rest)]
    return losses
