"""Which model to deploy, and what to call the way in which the table changes."""

from typing import Literal

import numpy as np
import pandas as pd

from forelearn.assess.bootstrap import Paired
from forelearn.assess.comparison import REFITTED, TIME_AWARE, Comparison
from forelearn.embeddings.auto.finding import Finding
from forelearn.embeddings.calendar import YEAR
from forelearn.embeddings.none import NoTime
from forelearn.estimator.encoding import Encoding
from forelearn.fitting import Method
from forelearn.learners.gbt import BoostedTrees
from forelearn.risk import losses, step_means
from forelearn.rows import Rows
from forelearn.tables.reader import Labelled

Verdict = Literal["periodic", "trend", "drift", "no_time_effect", "too_little_history"]

# The share of the risk that a model must remove to be worth its extra moving parts.
WORTH_TIME, WORTH_REFITTING = 0.02, 0.1
# The share of refitting's gain that a frozen model must have for the change to be predictable.
MOSTLY_FORESEEN = 0.85
MOST_HINDSIGHT_ROWS = 50_000


def claims_something(finding: Finding | None) -> bool:
    return bool(finding and (finding.trend_claimed or any(p.claimed for p in finding.periods)))


def recommend(comparison: Comparison) -> str:
    """Start simple, and move on only to a clearly better model. The held-out rows play no part."""
    scores, last = comparison.choosing(), comparison.trials[-1]
    best = "constant" if scores.beats("constant", "no_time", WORTH_TIME) else "no_time"
    # The early cutoffs may have seen too few cycles to profit from one that is now certain.
    if claims_something(last.finding) and not scores.beats(best, "auto", WORTH_TIME):
        best = "auto"
    for name in _lasting(comparison):
        if _clearly_lower(scores, name, best, WORTH_TIME):
            best = name
    if best == "auto" and claims_something(last.finding):
        # For the same reason, only the later cutoff may speak for refitting.
        scores = comparison.choosing(first=1)
    return _better_refit(scores, best, comparison.table[: last.row]) or best


def _lasting(comparison: Comparison) -> list[str]:
    """Return the time-aware models that are safe to deploy.

    Within one year, the day of the year can follow a drift, and then fails on 1 January.
    """
    last = comparison.trials[-1]
    only_cycles = last.finding and last.finding.periods and not last.finding.trend
    calendar_lasts = only_cycles or np.ptp(comparison.t[: last.row]) > YEAR
    tried = [name for name in TIME_AWARE if name in last.losses]
    return [name for name in tried if name != "calendar" or calendar_lasts]


def winning_refit(comparison: Comparison, frozen: str) -> str | None:
    """Return the kind of refitting that beats a frozen model once the held-out rows count too."""
    scores = comparison.pooled()
    return _better_refit(scores, min(frozen, "auto", key=scores.risk.__getitem__), comparison.table)


def _better_refit(scores: Paired, frozen: str, table: Labelled) -> str | None:
    best = frozen
    for name in REFITTED:
        if scores.risk[name] < (1 - WORTH_REFITTING) * scores.risk[best]:
            best = name
    return best if best != frozen and _drifts(scores, table) else None


def _drifts(scores: Paired, table: Labelled) -> bool:
    """Refitting on all rows also gains from having more of them, which is not drift."""
    return _clearly_lower(scores, "refit_recent", "no_time", WORTH_REFITTING) or (
        scores.beats("refit", "no_time", WORTH_REFITTING) and time_matters_in_hindsight(table)
    )


def _foreseen(scores: Paired) -> bool:
    gains = {name: scores.risk["no_time"] - risk for name, risk in scores.risk.items()}
    return gains["auto"] > max(MOSTLY_FORESEEN * max(gains[name] for name in REFITTED), 0)


def judge(comparison: Comparison, recommended: str, finding: Finding, retrain: bool) -> Verdict:
    """Name the change. This is a diagnosis with no error of its own, so it may use all the rows."""
    table, scores = comparison.table, comparison.pooled()
    predictable = (claims_something(finding) and _foreseen(scores)) or (
        # A trend may take more history to pin down than the early cutoffs have.
        finding.trend_claimed and _foreseen(comparison.pooled(first=-1))
    )
    if retrain and not predictable:
        return "drift"
    if not scores.beats("no_time", "auto", WORTH_TIME) or recommended in TIME_AWARE:
        if any(period.claimed for period in finding.periods):
            return "periodic"
        if finding.trend_claimed:
            return "trend"
    if recommended in TIME_AWARE and scores.beats(recommended, "no_time", WORTH_TIME):
        seen_years = recommended == "calendar" and np.ptp(table.times.wall) > 1.5 * YEAR
        if finding.periods or seen_years:
            return "periodic"
        if finding.trend:
            return "trend"
    if time_matters_in_hindsight(table):
        return "drift"
    # A large gain that may be luck is no evidence that time has no effect.
    open_question = any(
        _far_lower(scores, name, "no_time") for name in scores.risk.keys() & TIME_AWARE
    )
    return "too_little_history" if open_question else "no_time_effect"


def _clearly_lower(scores: Paired, name: str, other: str, by: float) -> bool:
    return scores.beats(name, other, by) or _far_lower(scores, name, other)


def _far_lower(scores: Paired, name: str, other: str) -> bool:
    """Say whether a gain is large, both beside the other risk and beside a constant guess's."""
    gain = scores.risk[other] - scores.risk[name]
    return gain > max(scores.risk[other] / 4, scores.risk["constant"] / 10)


def time_matters_in_hindsight(table: Labelled) -> bool:
    """Say whether time helps to fill in every other timestamp, given those on both its sides.

    This sees change that is too quick, or whose labels come too late, for refitting to follow.
    """
    table = table[-MOST_HINDSIGHT_ROWS:]
    y, n_classes = table.labels(len(table)), 0
    if table.classify:
        y, classes = pd.factorize(y)
        n_classes = len(classes)
    t = np.unique(table.times.elapsed, return_inverse=True)[1]
    if t[-1] < 1:
        return False
    X, hidden = Encoding.fit(table.features).transform(table.features), t % 2 == 1
    method = Method(NoTime(), BoostedTrees(trees=100, depth=6, bins=256, min_child_weight=1))
    step_losses = {}
    for name, features in {"constant": X[:, :0], "without": X, "with": np.c_[X, t]}.items():
        predictor = method.fit(Rows(features, y, t, n_classes)[~hidden])
        predicted = predictor.decide(features[hidden], t[hidden])
        step_losses[name] = step_means(losses(predicted, y[hidden], table.classify), t[hidden])[1]
    scores = Paired(step_losses)
    noticeable = scores.risk["without"] - scores.risk["with"] > WORTH_TIME * scores.risk["constant"]
    return noticeable and scores.beats("with", "without", WORTH_REFITTING)
