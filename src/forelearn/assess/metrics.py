"""Losses for each row, and the metrics that are reported. Classes are numbered from 0."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from forelearn.errors import InputError, option
from forelearn.losses import brier, log_loss, misranked
from forelearn.rows import Array

CALIBRATION_BINS = 10
INTERVAL_LEVEL = 0.9


@dataclass(frozen=True)
class Metric:
    label: str
    classify: bool
    loss: Callable[[Array, Array], Array]
    value: Callable[[float], float] = float
    """From the risk (the mean loss) to the metric as it is reported, such as from MSE to RMSE."""

    def grouped_losses(self, predicted: list[Array], y: list[Array]) -> Array:
        """Return the losses of several groups of rows. AUC ranks rows only within their group."""
        return np.concatenate(list(map(self.loss, predicted, y, strict=True)))

    def show(self, risk: float) -> str:
        value = self.value(risk)
        return f"{100 * value:.1f} %" if self.label == "error" else show_number(value)


METRICS = {
    "log-loss": Metric("log-loss", True, log_loss),
    "brier": Metric("Brier score", True, brier),
    "auc": Metric("AUC", True, misranked, lambda risk: min(max(1 - risk, 0), 1)),
    "error": Metric("error", True, lambda output, y: (output.argmax(axis=1) != y).astype(float)),
    "rmse": Metric("RMSE", False, lambda output, y: (output - y) ** 2, lambda r: max(r, 0) ** 0.5),
    "mae": Metric("MAE", False, lambda output, y: np.abs(output - y)),
}


def proper_metric(classify: bool) -> str:
    """Name the default, a proper scoring rule."""
    return "log-loss" if classify else "rmse"


def checked_metric(name: str | None, classify: bool) -> str:
    allowed = [key for key, metric in METRICS.items() if metric.classify == classify]
    name = (name or proper_metric(classify)).lower().replace("_", "-")
    if name not in allowed:
        task = "classes" if classify else "a number"
        raise InputError(
            f"For {task}, {option('metric')} is one of {', '.join(allowed)}, not {name!r}."
        )
    return name


def all_metrics(predicted: list[Array], y: list[Array]) -> dict[str, float]:
    """Return the value of every metric that suits the task, over some groups of rows."""
    classify = predicted[0].ndim == 2
    return {
        name: metric.value(float(metric.grouped_losses(predicted, y).mean()))
        for name, metric in METRICS.items()
        if metric.classify == classify
    }


def calibration(probability: Array, outcome: Array) -> dict[str, Any]:
    """Return a reliability diagram with quantile bins, and the expected calibration error."""
    edges = np.unique(np.quantile(probability, np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS))
    group = np.unique(np.searchsorted(edges, probability), return_inverse=True)[1]
    rows = np.bincount(group)
    predicted, observed = (np.bincount(group, x) / rows for x in (probability, outcome))
    return {
        "error": float(np.average(np.abs(predicted - observed), weights=rows)),
        "predicted": predicted.tolist(),
        "observed": observed.tolist(),
        "rows": rows.tolist(),
    }


def show_number(value: float) -> str:
    """Show three significant digits, or the whole integer part."""
    if abs(value) >= 100:
        return f"{value:,.0f}" if abs(value) < 1e15 else f"{value:.3g}"
    return f"{value:.3g}"
