"""What a saved model is later held to."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from forelearn.assess.backtest import Backtest
from forelearn.assess.decision import Decision
from forelearn.assess.metrics import proper_metric
from forelearn.assess.monitor import PATHS_TO_CALIBRATE, Scan, overdispersion
from forelearn.assess.saved import usual_columns
from forelearn.assess.uncertainty import Promise
from forelearn.terms.priors import REFIT_GROWTH

MOST_TIMES, MOST_ROWS = 200, 5000
"""Of each run, when the tests for bias and calibration are tried on it."""


def promised(decision: Decision) -> dict[str, Any]:
    table, backtest, name = decision.table, decision.backtest, decision.name
    t = table.times.elapsed
    # A row has no AUC of its own, so AUC cannot say since when a model has been worse.
    metric = proper_metric(True) if decision.metric == "auc" else decision.metric
    promise = {
        "metric": metric,
        "error": None,
        "fitted": float(t[-1]),
        "until": float(t[-1]),
        "last": table.times.show(-1),
        "refit_every": decision.refit_every,
        "longest": float(REFIT_GROWTH * np.ptp(t)),
        "threshold": table.threshold(len(table)),
        "columns": usual_columns(table.features),
    }
    if not backtest:
        return promise
    trials = backtest.comparison.trials
    scales = backtest.growth[[each.start for each in trials]] ** (2 if metric == "rmse" else 1)
    kept = Promise.of([a * b.on_run(metric, name) for a, b in zip(scales, trials, strict=True)])
    return promise | {
        "error": asdict(backtest.promise(metric, name)),
        "horizon": backtest.horizon,
        "kept": asdict(kept) if backtest.horizon < backtest.comparison.pace else None,
        "overdispersion": overdispersion(_scans(backtest, name))
        if decision.model.additive
        else None,
    }


def _scans(backtest: Backtest, name: str) -> Iterator[Scan]:
    comparison, rng = backtest.comparison, np.random.default_rng(0)
    for trial in comparison.trials:
        rows = trial.start + np.flatnonzero(trial.scored[: trial.run])
        times = np.unique(comparison.t[rows])
        count = min(MOST_TIMES, MOST_ROWS * len(times) // len(rows) + 1)
        rows = rows[np.isin(comparison.t[rows], rng.permutation(times)[:count])]
        model, run = comparison.model(name, trial), comparison.table[rows]
        truth = comparison.models.truth(trial.signs.known)[rows]
        if run.classify:
            own = comparison.models.classes.get_indexer(model.classes_)
            truth = np.append(truth[:, None] == own, np.ones((len(rows), 1)), axis=1).argmax(axis=1)
        yield Scan(model, run.features, run.times, truth, PATHS_TO_CALIBRATE)
