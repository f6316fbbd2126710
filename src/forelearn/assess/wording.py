"""A decision in plain words."""

from collections.abc import Iterator

import numpy as np

from forelearn.assess.backtest import UPDATED
from forelearn.assess.decision import FEWEST_TIMES, Decision
from forelearn.assess.effects import Effect
from forelearn.assess.metrics import METRICS, show_number
from forelearn.assess.models import NAMES
from forelearn.assess.motion import sentences
from forelearn.assess.trials import ALWAYS_TRIED
from forelearn.embeddings.auto.finding import FoundPeriod
from forelearn.errors import option
from forelearn.tables.times import show_duration

MOST_NAMED, FEATURES_NAMED = 4, 2
NOTICEABLE = 1e-3
"""As a share of a constant guess's risk."""
DEPLOYED = {
    "constant": "a constant guess",
    "no_time": "a model that ignores time",
    "auto": "the model with time",
    "recent": "the model with time, fitted on the rows since the last change",
    "calendar": "a model with calendar features",
    "fourier": "a model with the paper's Fourier features",
}
AGAINST = {"seasonal_naive": "repeating the last season", "constant": "a constant guess"}
HEADLINES = {
    "untested": f"Too little history to tell: it takes at least {FEWEST_TIMES} different times.",
    "motion": "Moving rule: it has followed a course that can be foreseen.",
    "upset": "Drift: something changed in the latest rows, so keep refitting.",
    "outweighed": "Drift: it changes in ways that the past did not foretell, so keep refitting.",
    "trend": "Trend: it changes steadily, and that could be foreseen.",
    "changed": "Drift: it changes in ways that the past did not foretell, so keep refitting.",
    "wanders": "Drift: it wanders, and only the latest labels say where it is now.",
    "unsure": "Too little history to tell whether time matters. Assess again with more.",
    "stable": "No time effect: the relation between features and target looks stable.",
}


def period_text(period: FoundPeriod, dated: bool) -> str:
    cycles = f"{round(period.cycles):,}" if period.cycles >= 10 else f"{period.cycles:.1f}"
    return f"{show_duration(period.length, dated)}, {cycles} cycles seen"


def headline(decision: Decision) -> str:
    if not decision.comparison:
        return HEADLINES[decision.rule.name]
    finding, dated = decision.comparison.signs.finding, decision.table.times.dated
    sure = [period_text(each, dated) for each in finding.periods if each.claimed]
    more = f"; and {len(sure) - MOST_NAMED} more" if len(sure) > MOST_NAMED else ""
    cycles = "; ".join(sure[:MOST_NAMED]) + more
    if decision.rule.verdict == "periodic":
        tentative = "; ".join(f"{period_text(each, dated)} (tentative)" for each in finding.periods)
        return (
            f"Periodic: {cycles or tentative}.{' There is also a trend.' * decision.evidence.trend}"
        )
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
    what, classify, times = subject(decision), decision.table.classify, decision.table.times
    y = decision.focus_values

    def shown(value: float) -> str:
        return f"{show_number(100 * value)} %" if classify else show_number(value)

    def compared(first: tuple[float, str], second: tuple[float, str]) -> str:
        (high, when), (low, other) = sorted([first, second], reverse=True)
        value = f"in {shown(high)} of the rows" if classify else f"averages {shown(high)}"
        start = f"{when[0].upper()}{when[1:]}, {what} {value}"
        if low <= 0 or high < 1.15 * low:
            return f"{start}, against {shown(low)} {other}."
        factor = f"{high / low:.1f}" if high < 10 * low else f"{high / low:,.0f}"
        much = "often" if classify else "much"
        return f"{start}: {factor} times as {much} as {other} ({shown(low)})."

    if classify:
        yield f"{what} in {shown(y.mean())} of all rows."
    yield from sentences(decision)
    of_features = [each for each in effects if each.feature is not None]
    for effect in effects:
        if effect.sure and effect not in of_features[FEATURES_NAMED:]:
            yield compared(*effect.extremes())
    if not decision.comparison:
        return
    change = decision.comparison.signs.plain_change
    if decision.evidence.trend and decision.rule.verdict != "drift":
        fifth = len(y) // 5
        first, last = f"before {times.show_short(fifth)}", f"since {times.show_short(-fifth)}"
        yield compared((y[-fifth:].mean(), last), (y[:fifth].mean(), first))
    elif change and decision.rule.verdict == "drift" and decision.surprise is None:
        when = times.show_short(change.row)
        if change.feature is not None:
            yield f"The effect of {change.feature!r} changed around {when}."
        elif change.latest is None:
            yield f"For a while after {when}, the target was at an unusual level."
        else:
            after, before = y[change.row :].mean(), y[: change.row].mean()
            yield compared((after, f"since {when}"), (before, f"before {when}"))
    if decision.surprise is not None:
        yield (
            f"Something changed around {times.show_short(decision.surprise)}: the last "
            f"{len(y) - decision.surprise:,} rows were predicted far worse than any before. "
            "Find out why, and check the model on fresh labels soon."
        )


def deployment(decision: Decision) -> str:
    text, backtest = DEPLOYED[decision.name], decision.backtest
    if decision.name == "constant" and decision.table.reading.series:
        text += " for each series"
    if decision.first:
        since = decision.table.times.show_short(decision.first)
        text += f" ({len(decision.table) - decision.first:,} rows, from {since})"
    if decision.name != decision.best:
        text += f", as asked (the evidence favours {option('model', decision.best)})"
    refits_alone = backtest and decision.refit and backtest.horizon >= backtest.comparison.pace
    if backtest and decision.name in UPDATED and not refits_alone:
        text += f"; update it at least every {_length(decision, backtest.horizon)}"
    if backtest and decision.refit:
        text += f"; it needs a refit every {_length(decision, backtest.comparison.pace)}"
    return text


def _length(decision: Decision, length: float) -> str:
    return show_duration(length, decision.table.times.dated, digits=2)


def expectation(decision: Decision) -> str:
    if not (backtest := decision.backtest):
        return "Its error could not be measured."
    metric, promise = METRICS[decision.metric], backtest.promise(decision.metric, decision.name)
    worst = f"{'under' if decision.metric == 'auc' else 'over'} {metric.show(promise.interval[1])}"
    grown = ", allowing for the trend" * bool(np.abs(backtest.growth - 1).max() > 0.01)
    rules = [name for name in ("seasonal_naive", "constant") if name in backtest.outputs]
    others = [
        f"{metric.show(backtest.losses(decision.metric, name).mean())} for {AGAINST[name]}"
        for name in rules
        if name != decision.name
    ]
    return (
        f"Expected {metric.label} over the next {_length(decision, backtest.horizon)}{grown}: "
        f"{metric.show(promise.risk)} (seldom {worst})"
        f"{', against ' if others else ''}{' and '.join(others)}."
    )


def reason(decision: Decision) -> str:
    """Say how the advice follows from the backtest."""
    if not (backtest := decision.backtest) or decision.name != decision.best:
        return ""
    names, metric = (decision.name, *ALWAYS_TRIED), METRICS[decision.metric]
    risks = {name: backtest.losses(decision.metric, name).mean() for name in names}
    lowest = min(risks, key=risks.__getitem__)
    if metric.show(risks[lowest]) == metric.show(risks[decision.name]):
        unexplained = decision.name in UPDATED and decision.rule.verdict == "no_time_effect"
        helped = " No change was found, but following the latest rows still helped."
        return "No model that can be saved did better." + helped * unexplained
    kept = {"constant": "is the simplest", "no_time": "is simple and uses the features"}
    return (
        f"{DEPLOYED[lowest].capitalize()} was ahead, but not clearly or not on the latest rows. "
        f"The deployed one {kept.get(decision.name, 'follows the cycle or change that was found')}."
    )


def cautions(decision: Decision) -> Iterator[str]:
    if not decision.model.converged_:
        yield "The saved model's fit did not converge: its predictions may be inaccurate."
    elif not decision.models.converged:
        yield "Some of the fits that were compared did not converge: their errors may be too high."
    if not (backtest := decision.backtest):
        return
    metric = METRICS[decision.metric]
    ours, constant = (backtest.losses(decision.metric, n) for n in (decision.name, "constant"))
    if decision.best == "constant":
        yield "Nothing beat a constant guess: neither features nor time foretold the target."
    elif decision.surprise is None and not backtest.beats(
        decision.metric, decision.name, "constant"
    ):
        yield "Nothing clearly beat a constant guess on later rows, so expect little of this model."
    for name in sorted(backtest.outputs.keys() & {"seasonal_naive", "naive"}):
        losses = backtest.losses(decision.metric, name)
        noticeable = ours.mean() - losses.mean() > NOTICEABLE * constant.mean()
        if noticeable and backtest.beats(decision.metric, name, decision.name):
            score = f"{metric.label} {metric.show(losses.mean())}"
            yield f"A simple rule did better: {NAMES[name]}, had {score}."
