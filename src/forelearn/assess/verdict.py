"""What to call the way that a table changes: the evidence, and then rules that train nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from forelearn.assess.backtest import Backtest
from forelearn.assess.choice import QUICK_DRIFT
from forelearn.assess.trials import Comparison, rolling
from forelearn.assess.uncertainty import LARGE, beats

Verdict = Literal["periodic", "trend", "drift", "no_time_effect", "too_little_history"]

ENOUGH_ROWS = 40
ENOUGH_OF_A_CLASS = 15
WORTH_REFITTING = 0.1
MOSTLY = 0.5
SOME_DRIFT = 0.05
"""The least `memory`. Without any, updates help only because they bring more rows."""
ROWS_DECOMPOSED = 3000
CYCLIC_TERMS = ("day", "week", "month", "year", "cycle", "changing rule")
WANDERING_TERMS = ("level", "short-term")


@dataclass
class Evidence:
    """The defaults are those of a table that is too short to hold any of it out."""

    tested: bool = False
    cycle: bool = False
    """The model with time is sure of a period."""
    tentative_cycle: bool = False
    mostly_cycles: bool = False
    """Its cycles vary more than its level wanders, and no feature's effect was seen to change."""
    trend: bool = False
    """It is sure of a trend, and had found it by the last cutoff."""
    motion: bool = False
    """It found that the rule moves, and is the best model."""
    time_deployed: bool = False
    """The best model uses time."""
    time_helps: bool = False
    """On later rows, the model with time clearly beat the one without."""
    time_may_help: bool = False
    """It had a quarter less loss, which may have been luck."""
    refitting_helps: bool = False
    """Refitting clearly beat the model with time that was kept since the first cutoff."""
    foreseen: float = 0.0
    """The share of refitting's gain, over a kept model without time, that one with time had."""
    changed: bool = False
    """The errors of the model without time are not alike on all stretches of the past."""
    wanders: bool = False
    """Its latest errors foretell the next, or do so a little, and only updates make time help."""
    upset: bool = False
    """In the latest rows the model with time began to err more than one without time used to."""
    scarce: bool = False
    """There are too few rows, or too few outside the commonest class, to show a change."""


class Rule(NamedTuple):
    name: str
    verdict: Verdict
    holds: Callable[[Evidence], bool]


RULES = (
    Rule("motion", "trend", lambda e: e.motion and e.time_deployed and not e.upset),
    Rule("untested", "too_little_history", lambda e: not e.tested),
    Rule("upset", "drift", lambda e: e.upset),
    Rule(
        "outweighed",
        "drift",
        lambda e: (
            e.changed
            and not e.mostly_cycles
            and e.foreseen < MOSTLY
            and (e.refitting_helps or not e.time_helps)
        ),
    ),
    Rule("cycle", "periodic", lambda e: e.cycle and e.time_deployed),
    Rule(
        "trend",
        "trend",
        lambda e: e.trend and e.time_deployed and e.time_helps and e.foreseen >= MOSTLY,
    ),
    Rule("changed", "drift", lambda e: e.changed),
    Rule(
        "useful_cycle",
        "periodic",
        lambda e: e.tentative_cycle and e.time_deployed and e.time_helps and not e.wanders,
    ),
    Rule("wanders", "drift", lambda e: e.wanders or e.cycle),
    Rule(
        "unsure", "too_little_history", lambda e: e.scarce or (e.time_may_help and not e.time_helps)
    ),
    Rule("stable", "no_time_effect", lambda e: True),
)
"""The first that holds gives the verdict."""


def judge(evidence: Evidence) -> Rule:
    return next(rule for rule in RULES if rule.holds(evidence))


def gather(backtest: Backtest, best: str, surprise: int | None) -> Evidence:
    """`surprise` is the row since which the errors have been higher than ever, if there is one."""
    comparison = backtest.comparison
    trials, signs, metric = comparison.trials, comparison.signs, comparison.proper
    timed, blind = (rolling(trials, metric, name) for name in ("auto", "no_time"))
    kept, kept_blind = (trials[0].later(metric, name) for name in ("auto", "no_time"))
    refitted = min(
        (rolling(trials, metric, name) for name in ("auto", "recent", "no_time")), key=np.mean
    )
    gain = kept_blind.mean() - min(refitted.mean(), kept.mean())
    updates_help = signs.memory > SOME_DRIFT and backtest.beats(metric, "auto", "no_time")
    upset = False
    if surprise is not None:
        last, since = trials[-1], surprise - trials[-1].start
        usual = np.append(
            rolling(trials[:-1], metric, "no_time"), last.on_run(metric, "no_time")[:since]
        )
        upset = bool(last.on_run(metric, "auto")[since:].mean() > usual.mean())
    truth = comparison.models.truth(signs.known)
    rarer = len(truth) - np.bincount(truth).max() if comparison.table.classify else len(truth)
    return Evidence(
        tested=True,
        cycle=signs.cyclic,
        mostly_cycles=signs.cyclic and _mostly_cycles(comparison),
        tentative_cycle=bool(signs.finding.periods),
        trend=comparison.trend,
        motion=bool(signs.finding.motion) and best == "auto",
        time_deployed=best in ("auto", "recent"),
        time_helps=beats(timed, blind),
        time_may_help=bool(timed.mean() < (1 - LARGE) * blind.mean()),
        refitting_helps=beats(refitted, kept, WORTH_REFITTING),
        foreseen=float((kept_blind.mean() - kept.mean()) / gain) if gain > 0 else 0.0,
        changed=signs.plain_change is not None,
        wanders=signs.memory > QUICK_DRIFT or (updates_help and not beats(timed, blind)),
        upset=upset,
        scarce=bool(len(truth) < ENOUGH_ROWS or rarer < ENOUGH_OF_A_CLASS),
    )


def _mostly_cycles(comparison: Comparison) -> bool:
    table, change = comparison.table, comparison.signs.change
    if change and change.feature is not None:
        return False
    rows, terms = comparison.models.sampled_terms(len(table), ROWS_DECOMPOSED)
    terms -= terms.groupby(comparison.models.series[rows]).transform("mean")
    names = terms.columns.get_level_values(-1).astype(str)
    cyclic, wandering = (
        np.sum(terms.to_numpy()[:, names.str.startswith(kinds)] ** 2)
        for kinds in (CYCLIC_TERMS, WANDERING_TERMS)
    )
    return bool(cyclic > wandering)
