"""The verdict on how a table changes with time: the evidence, and a decision list over it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from forelearn.assess.backtest import Backtest
from forelearn.assess.comparison import Comparison, refitted_losses
from forelearn.assess.selection import STRONG_SERIAL_R2
from forelearn.assess.uncertainty import LARGE_GAIN, significantly_lower

Verdict = Literal["periodic", "trend", "drift", "no_time_effect", "too_little_history"]

MIN_ROWS = 40
MIN_MINORITY_ROWS = 15
MIN_REFIT_GAIN = 0.1
MIN_FORESEEN = 0.5
WEAK_SERIAL_R2 = 0.05
"""Without this much autocorrelation, updates help only because they bring more rows."""
DECOMPOSITION_ROWS = 3000
SEASONAL_COMPONENTS = ("day", "week", "month", "year", "cycle", "changing rule")
STOCHASTIC_COMPONENTS = ("level", "short-term")


@dataclass
class Evidence:
    """The fields are keys in `summary.json`. The defaults describe a table too short to test.

    A frozen model is one that was fitted at the first cutoff and never refitted.
    """

    tested: bool = False
    cycle: bool = False
    """The model with time found a significant period."""
    tentative_cycle: bool = False
    mostly_cycles: bool = False
    """Its seasonal components have more variance than its level, and no effect changed."""
    trend: bool = False
    """It found a significant trend, and had found one by the last cutoff."""
    motion: bool = False
    """It found that the rule moves, and is the best model."""
    time_deployed: bool = False
    """The best model uses time."""
    time_helps: bool = False
    """On held-out rows, the model with time was significantly better than the one without."""
    time_may_help: bool = False
    """It had a quarter less loss, whether or not that is significant."""
    refitting_helps: bool = False
    """Refitting was significantly better than the frozen model with time."""
    foreseen: float = 0.0
    """The frozen model with time's gain over the one without, as a share of refitting's gain."""
    changed: bool = False
    """The residuals have a change point."""
    wanders: bool = False
    """They are strongly autocorrelated, or weakly so and time helps only with updates."""
    upset: bool = False
    """Since a late change, the model with time has had more loss than the one without used to."""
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
            and e.foreseen < MIN_FORESEEN
            and (e.refitting_helps or not e.time_helps)
        ),
    ),
    Rule("cycle", "periodic", lambda e: e.cycle and e.time_deployed),
    Rule(
        "trend",
        "trend",
        lambda e: e.trend and e.time_deployed and e.time_helps and e.foreseen >= MIN_FORESEEN,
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


def first_matching_rule(evidence: Evidence) -> Rule:
    return next(rule for rule in RULES if rule.holds(evidence))


def gather_evidence(backtest: Backtest, best: str, late_change: int | None) -> Evidence:
    """`late_change` is the row from which the loss has been higher than ever, if there is one."""
    comparison = backtest.comparison
    folds, diagnostics, metric = comparison.folds, comparison.diagnostics, comparison.proper_metric
    with_time, no_time = (refitted_losses(folds, metric, name) for name in ("auto", "no_time"))
    frozen, frozen_no_time = (folds[0].later_losses(metric, name) for name in ("auto", "no_time"))
    refitted = min(
        (refitted_losses(folds, metric, name) for name in ("auto", "recent", "no_time")),
        key=np.mean,
    )
    gain = frozen_no_time.mean() - min(refitted.mean(), frozen.mean())
    autocorrelated = diagnostics.serial_r2 > WEAK_SERIAL_R2
    updates_help = autocorrelated and backtest.significantly_better(metric, "auto", "no_time")
    time_helps = significantly_lower(with_time, no_time)
    y = comparison.models.targets(diagnostics.n_train)
    n_minority = len(y) - np.bincount(y).max() if comparison.table.classify else len(y)
    return Evidence(
        tested=True,
        cycle=diagnostics.periodic,
        mostly_cycles=diagnostics.periodic and _mostly_cycles(comparison),
        tentative_cycle=bool(diagnostics.finding.periods),
        trend=comparison.trend,
        motion=bool(diagnostics.finding.motion) and best == "auto",
        time_deployed=best in ("auto", "recent"),
        time_helps=time_helps,
        time_may_help=bool(with_time.mean() < (1 - LARGE_GAIN) * no_time.mean()),
        refitting_helps=significantly_lower(refitted, frozen, MIN_REFIT_GAIN),
        foreseen=float((frozen_no_time.mean() - frozen.mean()) / gain) if gain > 0 else 0.0,
        changed=diagnostics.reported_change is not None,
        wanders=diagnostics.serial_r2 > STRONG_SERIAL_R2 or (updates_help and not time_helps),
        upset=late_change is not None and _worse_than_ignoring_time(comparison, late_change),
        scarce=bool(len(y) < MIN_ROWS or n_minority < MIN_MINORITY_ROWS),
    )


def _worse_than_ignoring_time(comparison: Comparison, row: int) -> bool:
    """Say whether `auto` had more loss from this row on than `no_time` had before it."""
    folds, metric = comparison.folds, comparison.proper_metric
    split = row - folds[0].start
    before = refitted_losses(folds, metric, "no_time")[:split]
    return bool(refitted_losses(folds, metric, "auto")[split:].mean() > before.mean())


def _mostly_cycles(comparison: Comparison) -> bool:
    if comparison.diagnostics.changed_effect:
        return False
    rows, components = comparison.models.sampled_components(
        len(comparison.table), DECOMPOSITION_ROWS
    )
    components -= components.groupby(comparison.models.series[rows]).transform("mean")
    names = components.columns.get_level_values(-1).astype(str)
    seasonal, stochastic = (
        np.sum(components.to_numpy()[:, names.str.startswith(kinds)] ** 2)
        for kinds in (SEASONAL_COMPONENTS, STOCHASTIC_COMPONENTS)
    )
    return bool(seasonal > stochastic)
