"""A decision in plain words."""

from collections.abc import Iterator

import numpy as np

from forelearn.assess.backtest import ONLINE_MODELS
from forelearn.assess.comparison import CANDIDATES
from forelearn.assess.decision import MIN_TIMES, Decision
from forelearn.assess.effects import Effect
from forelearn.assess.metrics import METRICS, show_number
from forelearn.assess.models import NAMES
from forelearn.assess.motion import describe_motion
from forelearn.embeddings.auto.finding import FoundPeriod
from forelearn.errors import option
from forelearn.tables.times import show_duration

MAX_PERIODS_NAMED, MAX_FEATURES_NAMED = 4, 2
MIN_RISK_DIFFERENCE = 1e-3
"""As a share of the constant model's risk. A baseline's smaller lead is not reported."""
MODEL_TEXTS = {
    "constant": "a constant guess",
    "no_time": "a model that ignores time",
    "auto": "the model with time",
    "recent": "the model with time, fitted on the rows since the last change",
    "calendar": "a model with calendar features",
    "fourier": "a model with the paper's Fourier features",
}
BASELINE_TEXTS = {"seasonal_naive": "repeating the last season", "constant": "a constant guess"}
HEADLINES = {
    "untested": f"Too little history to tell: it takes at least {MIN_TIMES} different times.",
    "motion": "Moving rule: it has followed a predictable path.",
    "upset": "Drift: something changed in the latest rows, so keep refitting.",
    "outweighed": "Drift: it changes in ways that the past did not predict, so keep refitting.",
    "trend": "Trend: it changes steadily and predictably.",
    "changed": "Drift: it changes in ways that the past did not predict, so keep refitting.",
    "wanders": "Drift: the level varies at random, and only the latest labels show where it is.",
    "unsure": "Too little history to tell whether time matters. Assess again with more.",
    "stable": "No time effect: the relation between features and target looks stable.",
}


def period_text(period: FoundPeriod, dated: bool) -> str:
    cycles = f"{round(period.cycles):,}" if period.cycles >= 10 else f"{period.cycles:.1f}"
    return f"{show_duration(period.length, dated)}, {cycles} cycles seen"


def headline(decision: Decision) -> str:
    if not decision.comparison:
        return HEADLINES[decision.rule.name]
    finding, dated = decision.comparison.diagnostics.finding, decision.table.times.dated
    significant = [period_text(period, dated) for period in finding.periods if period.claimed]
    cycles = "; ".join(significant[:MAX_PERIODS_NAMED])
    if len(significant) > MAX_PERIODS_NAMED:
        cycles += f"; and {len(significant) - MAX_PERIODS_NAMED} more"
    if decision.rule.verdict == "periodic":
        tentative = [f"{period_text(period, dated)} (tentative)" for period in finding.periods]
        trend = " There is also a trend." if decision.evidence.trend else ""
        return f"Periodic: {cycles or '; '.join(tentative)}.{trend}"
    return HEADLINES[decision.rule.name] + (f" It also has cycles ({cycles})." if cycles else "")


def subject(decision: Decision) -> str:
    """Name what is predicted, such as "'status' is 'late'"."""
    table, focus = decision.table, decision.focus
    if focus is None:
        return repr(table.reading.target)
    if (threshold := table.threshold(len(table))) is not None:
        return f"{table.reading.target!r} is above {threshold:g}"
    return f"{table.reading.target!r} is {focus!r}"


def findings(decision: Decision, effects: list[Effect]) -> Iterator[str]:
    """Yield what a reader would want to know first, in the target's own units."""
    subject_text, classify, times = subject(decision), decision.table.classify, decision.table.times
    y = decision.focus_values

    def show(value: float) -> str:
        return f"{show_number(100 * value)} %" if classify else show_number(value)

    def contrast(first: tuple[float, str], second: tuple[float, str]) -> str:
        (high, when), (low, other) = sorted([first, second], reverse=True)
        value = f"in {show(high)} of the rows" if classify else f"averages {show(high)}"
        start = f"{when[0].upper()}{when[1:]}, {subject_text} {value}"
        if low <= 0 or high < 1.15 * low:
            return f"{start}, against {show(low)} {other}."
        factor = f"{high / low:.1f}" if high < 10 * low else f"{high / low:,.0f}"
        much = "often" if classify else "much"
        return f"{start}: {factor} times as {much} as {other} ({show(low)})."

    if classify:
        yield f"{subject_text} in {show(y.mean())} of all rows."
    yield from describe_motion(decision)
    of_features = [effect for effect in effects if effect.feature is not None]
    for effect in effects:
        if effect.sure and effect not in of_features[MAX_FEATURES_NAMED:]:
            yield contrast(*effect.extremes())
    if not decision.comparison:
        return
    change = decision.comparison.diagnostics.reported_change
    if decision.evidence.trend and decision.rule.verdict != "drift":
        fifth = len(y) // 5
        first, last = f"before {times.show_short(fifth)}", f"since {times.show_short(-fifth)}"
        yield contrast((y[-fifth:].mean(), last), (y[:fifth].mean(), first))
    elif change and decision.rule.verdict == "drift" and decision.late_change is None:
        when = times.show_short(change.row)
        if change.feature is not None:
            yield f"The effect of {change.feature!r} changed around {when}."
        elif change.latest is None:
            yield f"For a while after {when}, the target was at an unusual level."
        else:
            after, before = y[change.row :].mean(), y[: change.row].mean()
            yield contrast((after, f"since {when}"), (before, f"before {when}"))
    if decision.late_change is not None:
        yield (
            f"Something changed around {times.show_short(decision.late_change)}: the last "
            f"{len(y) - decision.late_change:,} rows were predicted far worse than any before. "
            "Find out why, and check the model on fresh labels soon."
        )


def deployment(decision: Decision) -> str:
    text, backtest = MODEL_TEXTS[decision.name], decision.backtest
    if decision.name == "constant" and decision.table.reading.series:
        text += " for each series"
    if decision.first_row:
        since = decision.table.times.show_short(decision.first_row)
        text += f" ({len(decision.table) - decision.first_row:,} rows, from {since})"
    if decision.name != decision.best:
        text += f", as asked (the evidence favours {option('model', decision.best)})"
    refits_suffice = (
        backtest and decision.refit and backtest.horizon >= backtest.comparison.fold_duration
    )
    if backtest and decision.name in ONLINE_MODELS and not refits_suffice:
        text += f"; update it at least every {_duration(decision, backtest.horizon)}"
    if backtest and decision.refit:
        text += f"; it needs a refit every {_duration(decision, backtest.comparison.fold_duration)}"
    return text


def _duration(decision: Decision, length: float) -> str:
    return show_duration(length, decision.table.times.dated, digits=2)


def expectation(decision: Decision) -> str:
    if not (backtest := decision.backtest):
        return "Its error could not be measured."
    metric = METRICS[decision.metric]
    expected = backtest.expected_loss(decision.metric, decision.name)
    worst = f"{'under' if decision.metric == 'auc' else 'over'} {metric.show(expected.interval[1])}"
    rescaled = ", allowing for the trend" if np.abs(backtest.error_scale - 1).max() > 0.01 else ""
    horizon = _duration(decision, backtest.horizon)
    baselines = [name for name in ("seasonal_naive", "constant") if name in backtest.predictions]
    others = [
        f"{metric.show(backtest.losses(decision.metric, name).mean())} for {BASELINE_TEXTS[name]}"
        for name in baselines
        if name != decision.name
    ]
    return (
        f"Expected {metric.label} over the next {horizon}{rescaled}: "
        f"{metric.show(expected.risk)} (seldom {worst})"
        f"{', against ' if others else ''}{' and '.join(others)}."
    )


def reason(decision: Decision) -> str:
    """Say how the advice follows from the backtest."""
    if not (backtest := decision.backtest) or decision.name != decision.best:
        return ""
    names, metric = (decision.name, *CANDIDATES), METRICS[decision.metric]
    risks = {name: backtest.losses(decision.metric, name).mean() for name in names}
    lowest = min(risks, key=risks.__getitem__)
    if metric.show(risks[lowest]) == metric.show(risks[decision.name]):
        text = "No model that can be saved did better."
        if decision.name in ONLINE_MODELS and decision.rule.verdict == "no_time_effect":
            text += " No change was found, but following the latest rows still helped."
        return text
    merits = {"constant": "is the simplest", "no_time": "is simple and uses the features"}
    merit = merits.get(decision.name, "follows the cycle or change that was found")
    return (
        f"{MODEL_TEXTS[lowest].capitalize()} was ahead, but not significantly or not on the latest "
        f"rows. The deployed one {merit}."
    )


def cautions(decision: Decision) -> Iterator[str]:
    if not decision.model.converged_:
        yield "The saved model's fit did not converge: its predictions may be inaccurate."
    elif not decision.models.converged:
        yield "Some of the fits that were compared did not converge: their errors may be too high."
    if not (backtest := decision.backtest):
        return
    metric = METRICS[decision.metric]
    risk, constant_risk = (
        backtest.losses(decision.metric, name).mean() for name in (decision.name, "constant")
    )
    if decision.best == "constant":
        yield "Nothing beat a constant guess: neither features nor time predicted the target."
    elif decision.late_change is None and not backtest.significantly_better(
        decision.metric, decision.name, "constant"
    ):
        yield "Nothing clearly beat a constant guess on later rows, so expect little of this model."
    for name in sorted(backtest.predictions.keys() & {"seasonal_naive", "naive"}):
        baseline_risk = backtest.losses(decision.metric, name).mean()
        noticeable = risk - baseline_risk > MIN_RISK_DIFFERENCE * constant_risk
        if noticeable and backtest.significantly_better(decision.metric, name, decision.name):
            score = f"{metric.label} {metric.show(baseline_risk)}"
            yield f"A naive baseline did better: {NAMES[name]}, had {score}."
