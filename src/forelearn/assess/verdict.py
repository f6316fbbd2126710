"""Which model to deploy, and what to call the way in which the table changes."""

from typing import Literal

import numpy as np
import pandas as pd

from forelearn.assess.bootstrap import Paired
from forelearn.assess.comparison import REFITTED, TIME_AWARE, row_losses
from forelearn.embeddings.auto.finding import Finding
from forelearn.embeddings.calendar import YEAR
from forelearn.embeddings.none import NoTime
from forelearn.estimator.encoding import Encoding
from forelearn.fitting import Method
from forelearn.learners.gbt import BoostedTrees
from forelearn.risk import step_means
from forelearn.rows import Rows
from forelearn.tables.reader import Labelled

Verdict = Literal["periodic", "trend", "drift", "no_time_effect", "too_little_history"]

# The share of the risk that a model must remove to be worth its extra moving parts.
WORTH_TIME, WORTH_REFITTING = 0.02, 0.1
MOST_HINDSIGHT_ROWS = 50_000


def claims_something(finding: Finding | None) -> bool:
    return bool(finding and (finding.trend_claimed or any(p.claimed for p in finding.periods)))


def recommend(scores: Paired, finding: Finding | None) -> str:
    """Start simple, and move to another model only if it is surely better.

    Both arguments must come from rows before the last cutoff.
    """
    best = "constant" if scores.beats("constant", "no_time", WORTH_TIME) else "no_time"
    # The early cutoffs may have seen too few cycles to profit from one that is now certain.
    if claims_something(finding) and not scores.beats(best, "auto", WORTH_TIME):
        best = "auto"
    for name in (*TIME_AWARE, *REFITTED):
        margin = WORTH_REFITTING if name in REFITTED else WORTH_TIME
        if name in scores.risk and scores.beats(name, best, margin):
            best = name
    return best


def judge(table: Labelled, recommended: str, scores: Paired, finding: Finding) -> Verdict:
    if recommended in REFITTED:
        return "drift"
    uses_time = recommended in TIME_AWARE
    if uses_time or not scores.beats("no_time", "auto", WORTH_TIME):
        if any(period.claimed for period in finding.periods):
            return "periodic"
        if finding.trend_claimed:
            return "trend"
    has_seen_a_year = recommended == "calendar" and np.ptp(table.times.wall) > 1.5 * YEAR
    if uses_time and (finding.periods or has_seen_a_year):
        return "periodic"
    if recommended == "auto" and finding.trend:
        return "trend"
    if finding.too_little_history:
        return "too_little_history"
    return "drift" if time_matters_in_hindsight(table) else "no_time_effect"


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
    method = Method(NoTime(), BoostedTrees(trees=100, depth=6, method="hist", min_child_weight=1))
    losses = {}
    for name, features in {"without": X, "with": np.c_[X, t]}.items():
        predictor = method.fit(Rows(features, y, t, n_classes)[~hidden])
        predicted = predictor.decide(features[hidden], t[hidden])
        losses[name] = step_means(row_losses(predicted, y[hidden], table.classify), t[hidden])[1]
    return Paired(losses).beats("with", "without", WORTH_REFITTING)
