"""A saved model's promise: its expected loss, and what else `check` and `update` test."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from forelearn.assess.backtest import Backtest
from forelearn.assess.decision import Decision
from forelearn.assess.metrics import proper_metric
from forelearn.assess.monitor import CALIBRATION_PATHS, ResidualScan, overdispersion
from forelearn.assess.uncertainty import ExpectedLoss
from forelearn.terms.priors import REFIT_GROWTH

MAX_TIMES, MAX_ROWS = 200, 5000
"""Of each test window, when the tests for bias and spread are calibrated on it."""


def make_promise(decision: Decision) -> dict[str, Any]:
    """Return the manifest's `promise`, less the `columns` and the digests of files."""
    table, backtest, name = decision.table, decision.backtest, decision.name
    t = table.times.elapsed
    # A row has no AUC of its own, so AUC cannot locate a change in time.
    metric = proper_metric(classify=True) if decision.metric == "auc" else decision.metric
    promise: dict[str, Any] = {
        "metric": metric,
        "error": None,
        "fitted": float(t[-1]),  # The last time of the fit.
        "until": float(t[-1]),  # The last time of the fit or of an update.
        "last": table.times.show(-1),
        "refit_every": decision.refit_every,
        "longest": float(REFIT_GROWTH * np.ptp(t)),  # The longest time without a refit.
        "threshold": table.threshold(len(table)),
    }
    if not backtest:
        return promise
    promise |= {
        "error": asdict(backtest.expected_loss(metric, name)),
        "horizon": backtest.horizon,
        "kept": None,  # The expected loss beyond the horizon, without updates.
        "overdispersion": None,
    }
    if backtest.horizon < backtest.comparison.fold_duration:
        power = 2 if metric == "rmse" else 1
        windows = [
            backtest.error_scale[fold.start] ** power * fold.test_losses(metric, name)
            for fold in backtest.comparison.folds
        ]
        promise["kept"] = asdict(ExpectedLoss.from_windows(windows))
    if decision.model.additive:
        promise["overdispersion"] = overdispersion(_held_out_scans(backtest, name))
    return promise


def _held_out_scans(backtest: Backtest, name: str) -> Iterator[ResidualScan]:
    comparison, rng = backtest.comparison, np.random.default_rng(0)
    for fold in comparison.folds:
        rows = fold.start + np.flatnonzero(fold.scored[: fold.n_test])
        times = np.unique(comparison.t[rows])
        count = min(MAX_TIMES, MAX_ROWS * len(times) // len(rows) + 1)
        rows = rows[np.isin(comparison.t[rows], rng.permutation(times)[:count])]
        model, test = comparison.model(name, fold), comparison.table[rows]
        y = comparison.models.targets(fold.n_train)[rows]
        if test.classify:
            # Renumber the classes as the model does, with one more for those that it never saw.
            y = pd.Index(model.classes_).get_indexer(comparison.models.classes[y])
            y[y < 0] = len(model.classes_)
        yield ResidualScan(model, test.features, test.times, y, CALIBRATION_PATHS)
