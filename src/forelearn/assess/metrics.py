"""Each row's loss, and the measures that are reported. Classes are numbered from 0."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from forelearn.errors import InputError, option
from forelearn.rows import Array

LEAST_PROBABILITY = 1e-6
CALIBRATION_BINS = 10


def _log_loss(output: Array, y: Array) -> Array:
    return -np.log(np.maximum(output[np.arange(len(y)), y], LEAST_PROBABILITY))


def _brier(output: Array, y: Array) -> Array:
    """Half the usual sum over the classes, which for two is the squared error of either."""
    return ((output**2).sum(axis=1) - 2 * output[np.arange(len(y)), y] + 1) / 2


def _misranked(output: Array, y: Array) -> Array:
    """Return losses whose mean is 1 - AUC, and whose spread is that of DeLong's method.

    With more than two classes, it is the mean for each that occurs against the rest.
    """
    present, each = np.unique(y), []
    for label in present[1:] if len(present) <= 2 else present:
        score, positive = output[:, label], y == label
        wrong = np.empty(len(y))
        wrong[positive] = 1 - _share_below(score[positive], score[~positive])
        wrong[~positive] = _share_below(score[~positive], score[positive])
        share = np.where(positive, positive.mean(), 1 - positive.mean())
        each.append(wrong.mean() + (wrong - wrong.mean()) / share)
    return np.mean(each, axis=0) if each else np.full(len(y), 0.5)


def _share_below(scores: Array, others: Array) -> Array:
    others = np.sort(others)
    below, up_to = np.searchsorted(others, scores), np.searchsorted(others, scores, "right")
    return (below + up_to) / (2 * len(others))


@dataclass(frozen=True)
class Metric:
    label: str
    classify: bool
    loss: Callable[[Array, Array], Array]
    value: Callable[[float], float] = float
    """From the mean loss, which is the risk, to the number that people know."""

    def show(self, risk: float) -> str:
        value = self.value(risk)
        return f"{100 * value:.1f} %" if self.label == "error" else show_number(value)


METRICS = {
    "log-loss": Metric("log-loss", True, _log_loss),
    "brier": Metric("Brier score", True, _brier),
    "auc": Metric("AUC", True, _misranked, lambda risk: min(max(1 - risk, 0), 1)),
    "error": Metric("error", True, lambda output, y: (output.argmax(axis=1) != y).astype(float)),
    "rmse": Metric("RMSE", False, lambda output, y: (output - y) ** 2, lambda r: max(r, 0) ** 0.5),
    "mae": Metric("MAE", False, lambda output, y: np.abs(output - y)),
}


def proper_metric(classify: bool) -> str:
    return "log-loss" if classify else "rmse"


def checked_metric(name: str | None, classify: bool) -> str:
    fitting = [each for each, metric in METRICS.items() if metric.classify == classify]
    name = (name or proper_metric(classify)).lower().replace("_", "-")
    if name not in fitting:
        task = "classes" if classify else "a number"
        raise InputError(
            f"For {task}, {option('metric')} is one of {', '.join(fitting)}, not {name!r}."
        )
    return name


def measures(outputs: list[Array], truths: list[Array]) -> dict[str, float]:
    """Return every metric's value over some runs of rows. AUC ranks the rows within each run."""
    classify = outputs[0].ndim == 2
    return {
        name: metric.value(
            float(np.concatenate(list(map(metric.loss, outputs, truths, strict=True))).mean())
        )
        for name, metric in METRICS.items()
        if metric.classify == classify
    }


def calibration(probability: Array, happened: Array) -> dict[str, Any]:
    """Compare what was predicted with what happened, in equal groups by predicted probability."""
    edges = np.unique(np.quantile(probability, np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS))
    group = np.unique(np.searchsorted(edges, probability), return_inverse=True)[1]
    rows = np.bincount(group)
    predicted, observed = (np.bincount(group, each) / rows for each in (probability, happened))
    return {
        "error": float(np.average(np.abs(predicted - observed), weights=rows)),
        "predicted": predicted.tolist(),
        "observed": observed.tolist(),
        "rows": rows.tolist(),
    }


def show_number(value: float) -> str:
    """Show three digits, or all of a whole part."""
    if abs(value) >= 100:
        return f"{value:,.0f}" if abs(value) < 1e15 else f"{value:.3g}"
    return f"{value:.3g}"
