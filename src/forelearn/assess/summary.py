"""An assessment as plain data: the content of `summary.json`, the report and the terminal."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from forelearn.assess.assessment import FEWEST_ROWS, FEWEST_TIMES, Assessment
from forelearn.assess.bootstrap import Paired
from forelearn.assess.comparison import TIME_AWARE, Comparison, Trial
from forelearn.embeddings.auto.finding import FoundPeriod
from forelearn.embeddings.calendar import HOUR
from forelearn.tables.times import show_duration

FORMAT = 1
HORIZON_BINS = 8
MOST_NAMED = 4
DEPLOYED = {
    "constant": "a constant guess",
    "auto": "the auto model, which uses the pattern found",
    "calendar": "a model with calendar features",
    "fourier": "a model with the paper's Fourier features",
}
LOST_WHEN_HELD_OUT = (
    " Caution: it won on the earlier rows but clearly lost on these, so something changed that it "
    "did not foresee. Check it on fresh labels before you rely on it."
)
Summary = dict[str, Any]


def summarise(assessment: Assessment, source: Path) -> Summary:
    table, comparison = assessment.table, assessment.comparison
    times, reading = table.times, table.reading
    cutoffs = [_cutoff(comparison, trial) for trial in comparison.trials] if comparison else []
    periods = [_period(period, times.dated) for period in assessment.finding.periods]
    return {
        "format_version": FORMAT,
        "verdict": assessment.verdict,
        "headline": _headline(assessment, periods),
        "periods": periods,
        "trend": bool(assessment.finding.trend_claimed),
        "recommended": _recommended(assessment, cutoffs),
        "flags": [asdict(flag) for flag in assessment.flags],
        "notes": table.notes,
        "table": {
            "file": source.name,
            "rows": len(table),
            "time": list(reading.time),
            "first": times.show(0),
            "last": times.show(-1),
            "time_zone": times.zone,
            "time_unit": "s" if times.dated else "as given",
            "target": reading.target,
            "task": reading.task,
            "threshold": table.threshold(len(table)),
            "features": list(table.features.columns),
        },
        "loss": "0-1" if table.classify else "squared",
        "horizon": comparison.horizon if comparison and comparison.horizon < np.inf else None,
        "label_delay": comparison.label_delay if comparison else None,
        "choosing_risk": comparison.choosing().risk if comparison else {},
        "cutoffs": cutoffs,
    }


def show_risk(risk: float, loss: str) -> str:
    """Show an error rate in percent, and a mean squared error as its root, in the target's unit."""
    if loss == "0-1":
        return f"{100 * risk:.1f} %"
    return np.format_float_positional(max(risk, 0) ** 0.5, 4, fractional=False, trim="-")


def held_out_sentence(summary: Summary) -> str:
    if not summary["cutoffs"]:
        return "Its error could not be measured."
    cutoff, recommended, loss = summary["cutoffs"][-1], summary["recommended"], summary["loss"]
    low, high = (show_risk(bound, loss) for bound in recommended["interval"])
    risks = {name: scores["risk"] for name, scores in cutoff["models"].items()}
    others = []
    if recommended["model"] != "no_time":
        others.append(f"{show_risk(risks['no_time'], loss)} with no time and no refitting")
    if risks["last_label"] < recommended["risk"]:
        others.append(f"{show_risk(risks['last_label'], loss)} for the last known label")
    lost = cutoff["models"][recommended["model"]]["minus_no_time"][0] > 0
    return (
        f"{'Error' if loss == '0-1' else 'RMSE'} over {cutoff['reach']} held out: "
        f"{show_risk(recommended['risk'], loss)} (95 % interval {low} to {high})"
        f"{', against ' if others else ''}{' and '.join(others)}."
        f"{LOST_WHEN_HELD_OUT if lost else ''}"
    )


def _period(period: FoundPeriod, dated: bool) -> Summary:
    cycles = f"{int(period.cycles):,}" if period.cycles >= 10 else f"{period.cycles:.1f}"
    return {
        "length": float(period.length),
        "hours": float(period.length / HOUR) if dated else None,
        "cycles": float(period.cycles),
        "p_value": float(period.p_value),
        "claimed": bool(period.claimed),
        "text": f"{show_duration(period.length, dated)}, {cycles} cycles seen",
    }


def _headline(assessment: Assessment, periods: list[Summary]) -> str:
    sure = [period["text"] for period in periods if period["claimed"]]
    more = f"; and {len(sure) - MOST_NAMED} more in the report" if len(sure) > MOST_NAMED else ""
    claimed = "; ".join(sure[:MOST_NAMED]) + more
    if assessment.verdict == "periodic":
        tentative = "; ".join(f"{period['text']} (tentative)" for period in periods)
        kind = "a trend" if assessment.finding.trend_claimed else "a tentative trend"
        trend = f" There is also {kind}." if assessment.finding.trend else ""
        return f"Periodic: {claimed or tentative or 'it follows the calendar year'}.{trend}"
    if assessment.verdict == "drift":
        cycles = f" It also has cycles ({claimed}), but the drift matters more." if claimed else ""
        if assessment.refit:
            return f"Unpredictable drift, so retrain.{cycles}"
        return (
            "Unpredictable drift, so retrain. At the pace and label delay tried here, though, "
            "retraining did not clearly help: it would need to be quicker."
        )
    if assessment.comparison is None:
        return (
            "Too little history to tell, so the model ignores time. "
            f"It takes at least {FEWEST_ROWS} rows and {FEWEST_TIMES} different times."
        )
    return {
        "trend": "Predictable trend: the change can be extrapolated from the past.",
        "no_time_effect": "No time effect: the relation between features and target looks stable.",
        "too_little_history": "Too little history to tell. Time may well help, but the gain "
        "could still be luck: assess again with more data.",
    }[assessment.verdict]


def _recommended(assessment: Assessment, cutoffs: list[Summary]) -> Summary:
    name, comparison = assessment.recommended, assessment.comparison
    text = DEPLOYED.get(name, "a model that ignores time")
    summary = {"model": name, "text": text, "fitted_rows": assessment.model_rows}
    if comparison is None:
        return {**summary, "refit_every": None, "risk": None, "interval": None}
    every = comparison.refit_every if assessment.refit else None
    if every:
        pace = show_duration(every, assessment.table.times.dated, digits=2)
        window = len(assessment.table) - comparison.recent_start(len(assessment.table))
        rows = f" on the latest {window:,} rows" if assessment.refit == "refit_recent" else ""
        caveat = "" if name == assessment.refit else " (its error is measured without refitting)"
        summary["text"] = f"{text}, refitted every {pace}{rows}{caveat}"
    elif assessment.verdict in ("periodic", "trend") and name not in TIME_AWARE:
        summary["text"] = f"{text}, for now: the rows that chose it were too few to show a gain"
    held_out = cutoffs[-1]["models"][name]
    return {
        **summary,
        "refit_every": every,
        "risk": held_out["risk"],
        "interval": held_out["interval"],
    }


def _cutoff(comparison: Comparison, trial: Trial) -> Summary:
    scores, lags = Paired(trial.losses), trial.steps - trial.steps[0]
    bins = np.array_split(np.arange(len(lags)), min(HORIZON_BINS, len(lags)))
    return {
        "time": comparison.table.times.show(trial.row),
        "training_rows": trial.row,
        "threshold": trial.threshold,
        "scored_times": len(lags),
        "reach": show_duration(lags[-1], comparison.table.times.dated, digits=2),
        "lags": [float(lags[steps].mean()) for steps in bins],
        "models": {
            name: {
                "risk": scores.risk[name],
                "interval": scores.interval(name),
                "minus_no_time": scores.interval(name, "no_time"),
                "by_lag": [float(loss[steps].mean()) for steps in bins],
            }
            for name, loss in trial.losses.items()
        },
    }
