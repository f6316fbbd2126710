"""A decision as plain data: the content of `summary.json`, the report and the terminal."""

from dataclasses import asdict
from typing import Any

import numpy as np

from forelearn.assess import wording
from forelearn.assess.backtest import Backtest
from forelearn.assess.decision import Decision
from forelearn.assess.effects import effects
from forelearn.assess.latest import latest
from forelearn.assess.metrics import calibration, measures
from forelearn.assess.models import NAMES, one_or_all
from forelearn.assess.trials import Comparison, Trial
from forelearn.assess.uncertainty import interval
from forelearn.embeddings.auto.finding import Finding, FoundPeriod
from forelearn.embeddings.calendar import HOUR
from forelearn.rows import Array
from forelearn.tables.times import show_duration
from forelearn.terms.holidays import Holidays, HolidaySpec

FORMAT = 2
HORIZON_BINS, LEADS = 8, 28
REFITTED = {"refit": "no_time", "refit_auto": "auto", "refit_recent": "recent"}
LOSSES = {"rmse": "squared", "mae": "absolute", "error": "0-1", "auc": "1 - AUC"}
Summary = dict[str, Any]


def summarise(decision: Decision, source: str) -> Summary:
    table, comparison, found = decision.table, decision.comparison, effects(decision)
    finding = comparison.signs.finding if comparison else Finding()
    trials = [*comparison.trials, *filter(None, [decision.late])] if comparison else []
    return {
        "format_version": FORMAT,
        "verdict": decision.rule.verdict,
        "headline": wording.headline(decision),
        "findings": list(wording.findings(decision, found)),
        "periods": [_period(period, table.times.dated) for period in finding.periods],
        "trend": decision.evidence.trend,
        "motion": [asdict(movement) for movement in decision.motion],
        "changed_at": None if decision.surprise is None else table.times.show(decision.surprise),
        "recommended": _recommended(decision),
        "cautions": list(wording.cautions(decision)),
        "converged": decision.model.converged_,
        "metric": decision.metric,
        "loss": LOSSES.get(decision.metric, decision.metric),
        "held_out": decision.backtest and _held_out(decision, decision.backtest),
        "effects": [asdict(effect) for effect in found],
        "rule": decision.rule.name,
        "evidence": asdict(decision.evidence),
        "flags": [asdict(flag) for flag in decision.flags],
        "notes": table.notes,
        "table": _table(decision, source),
        "horizon": comparison.horizon if comparison and comparison.horizon < np.inf else None,
        "label_delay": comparison.label_delay if comparison else None,
        "cutoffs": [_cutoff(comparison, trial) for trial in trials if comparison],
        "latest": latest(table, decision.focus),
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
        "series": one_or_all(reading.series),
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
    promise = backtest and backtest.promise(decision.metric, decision.name)
    return {
        "model": decision.name,
        "text": wording.deployment(decision),
        "expected": wording.expectation(decision),
        "reason": wording.reason(decision),
        "fitted_rows": len(decision.table) - decision.first,
        "reach": backtest and backtest.horizon,
        "refit_every": decision.refit_every,
        "risk": promise and promise.risk,
        "interval": promise and promise.interval,
    }


def _held_out(decision: Decision, backtest: Backtest) -> Summary:
    """Measure each model on the backtest's rows."""
    ours, truth, focus = decision.name, backtest.truth, decision.focus_column
    names = [name for name in (*NAMES, "last_label") if name in backtest.outputs]
    baseline = "seasonal_naive" if "seasonal_naive" in names else "naive"
    held_out: Summary = {
        "rows": len(truth),
        "origins": len(backtest.origins),
        "chosen": backtest.measures(ours),
        "models": {name: backtest.measures(name) for name in names},
        "baseline": baseline,
        "by_lead": _by_lead(decision, backtest, [ours, baseline]),
        "series": {},
    }
    if focus is not None:
        held_out["classes"] = len(decision.models.classes)
        held_out["base_rate"] = float(np.mean(truth == focus))
        held_out["calibration"] = calibration(backtest.outputs[ours][:, focus], truth == focus)
    if ours in backtest.intervals:
        lower, upper = backtest.intervals[ours].T
        held_out["coverage"] = float(np.mean((lower <= truth) & (truth <= upper)))
    if decision.table.reading.series:
        series = decision.table.series_names.iloc[backtest.rows]
        outputs = {"chosen": ours, "constant": "constant", baseline: baseline}
        grown = {key: backtest.grown(name) for key, name in outputs.items()}
        for each, own in series.groupby(series.array).indices.items():
            scores = {key: measures([output[own]], [truth[own]]) for key, output in grown.items()}
            held_out["series"][each] = {"rows": len(own), **scores}
    return held_out


def _by_lead(decision: Decision, backtest: Backtest, names: list[str]) -> Summary:
    """Return the risks at each step ahead, or in bins if there are many steps."""
    leads = backtest.leads
    step = max(backtest.step, leads.max() / LEADS)
    bins = np.unique(np.ceil(leads / step - 0.25).clip(1, LEADS), return_inverse=True)[1]
    columns = {"lead": leads} | {name: backtest.losses(decision.metric, name) for name in names}
    return {
        name: (np.bincount(bins, each) / np.bincount(bins)).tolist()
        for name, each in columns.items()
    }


def _cutoff(comparison: Comparison, trial: Trial) -> Summary:
    table = comparison.table
    losses = {name: trial.in_reach(comparison.metric, name) for name in trial.outputs}
    for name, refitted in REFITTED.items():
        losses[name] = _refitted(comparison, trial, refitted)
    lags = comparison.t[trial.start :][: len(losses["no_time"])] - comparison.t[trial.start]
    bins = np.array_split(np.arange(len(lags)), min(HORIZON_BINS, len(lags)))
    return {
        "time": table.times.show(trial.start),
        "day": table.times.show_short(trial.start),
        "training_rows": trial.signs.known,
        "threshold": table.threshold(trial.signs.known),
        "scored_times": len(np.unique(lags)),
        "reach": show_duration(lags[-1], table.times.dated, digits=2),
        "lags": [float(lags[rows].mean()) for rows in bins],
        "models": {
            name: {
                "risk": float(loss.mean()),
                "interval": [max(bound, 0) for bound in interval(loss)],
                "minus_no_time": interval(loss - losses["no_time"]),
                "by_lag": [float(loss[rows].mean()) for rows in bins],
            }
            for name, loss in losses.items()
        },
    }


def _refitted(comparison: Comparison, trial: Trial, name: str) -> Array:
    """Return a model's losses within a trial's reach, if each later cutoff refits it."""
    losses = trial.in_reach(comparison.metric, name).copy()
    for each in comparison.trials:
        if each.start > trial.start:
            rest = losses[each.start - trial.start :]
            rest[:] = each.later(comparison.metric, name)[: len(rest)]
    return losses
