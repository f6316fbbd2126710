"""Checks, inside a job, of what plug-ins return. Each error names the class and what was expected.

`forelearn.contracts` has the fuller checks that a plug-in's author runs.
"""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

import numpy as np

from forelearn.embeddings.base import Embedding
from forelearn.errors import InputError
from forelearn.fitting import Method, Predictor, embed
from forelearn.leakage import leak
from forelearn.learners.base import Model
from forelearn.processes.base import Process
from forelearn.processes.sampling import Sampling
from forelearn.rows import Array, Rows

ROWS_TRIED = 37
ROWS_TRIED_FOR_LEAKS = 256


def _require(holds: Any, role: str, cls: type, expected: str, got: Any = "") -> None:
    if not holds:
        shown = f"shape {got.shape}" if isinstance(got, np.ndarray) else type(got).__name__
        but = "" if isinstance(got, str) else f", but gave {shown}"
        raise InputError(f"{role} {cls.__name__} must give {expected}{but}")


def is_ours(cls: type) -> bool:
    return cls.__module__.startswith("forelearn.")


def _is_numbers(values: Any, *shape: int) -> bool:
    """Say whether this is an array of numbers whose shape starts with `shape`."""
    numeric = isinstance(values, np.ndarray) and values.dtype.kind in "biuf"
    return numeric and values.shape[: len(shape)] == shape


def checked_rows(process: Process, sampling: Sampling, seed: int) -> Rows:
    counts = sampling.counts(process.steps, np.random.default_rng(seed))
    whole = _is_numbers(counts, process.steps) and counts.ndim == 1 and counts.dtype.kind in "iu"
    expected = "a whole, non-negative number of rows for each step"
    _require(whole and counts.min() >= 0, "sampling", type(sampling), expected, counts)

    def require(holds: Any, expected: str, got: Any = "") -> None:
        _require(holds, "process", type(process), expected, got)

    rows = process.rows(sampling, seed)
    require(isinstance(rows, Rows), "Rows", rows)
    X, y, t = rows.X, rows.y, rows.t
    require(_is_numbers(t) and t.ndim == 1, "numeric times shaped (rows,)", t)
    require(_is_numbers(X, len(t)) and X.ndim == 2, f"numeric X shaped ({len(t)}, columns)", X)
    require(_is_numbers(y, len(t)) and y.ndim == 1, f"numeric y shaped ({len(t)},)", y)
    require((t[1:] >= t[:-1]).all(), "its rows in time order")
    require(((t >= 0) & (t < process.steps)).all(), f"times from 0 to below {process.steps}")
    require(np.isfinite(y).all() and not np.isinf(X).any(), "finite y, and X that is finite or NaN")
    if rows.n_classes:
        labelled = y.dtype.kind in "iu" and ((y >= 0) & (y < rows.n_classes)).all()
        require(labelled, f"integer labels from 0 to {rows.n_classes - 1}")
    return rows


def check_weighting(weighting: Any, steps: int) -> None:
    weights = weighting(np.arange(steps))
    shaped = _is_numbers(weights, steps) and weights.ndim == 1
    _require(shaped, "weighting", type(weighting), "a weight for each lag", weights)
    valid = np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0
    _require(valid, "weighting", type(weighting), "finite, non-negative weights, not all zero")


def check_before_fitting(method: Method, rows: Rows, cutoff: float) -> None:
    """Catch what would otherwise fail inside a learner, and seem to be its fault."""
    if method.recency:
        check_weighting(method.recency, int(cutoff))
    if not is_ours(type(method.embedding)):
        past = rows.before(cutoff)
        fitted = deepcopy(method.embedding).fit(past.X.copy(), past.y, past.t)
        expected = "itself from `fit`"
        _require(
            isinstance(fitted, Embedding), "embedding", type(method.embedding), expected, fitted
        )
        _checked_features(fitted, past if len(past) else rows, type(method.embedding))


def checked_predictors(
    predictors: Iterable[tuple[int, Predictor]], rows: Rows, embedding: type, learner: type
) -> Iterator[tuple[int, Predictor]]:
    """Try each predictor on its first future rows. Of our own, which are tested, try the first."""
    for index, (cutoff, predictor) in enumerate(predictors):
        users = not (is_ours(embedding) and is_ours(learner))
        if users or not index:
            future = rows.since(cutoff) or rows
            tried = future[:ROWS_TRIED]
            _require(
                isinstance(predictor.model, Model), "learner", learner, "a Model", predictor.model
            )
            if len(tried) and not predictor.model.diverged:
                features = _checked_features(predictor.embedding, tried, embedding)
                check_answers(predictor.model.predict(features, tried.t), tried, learner)
                if users:
                    # Now and then all the future is tried, for a model that looks far ahead.
                    most = None if index.bit_count() <= 1 else ROWS_TRIED_FOR_LEAKS
                    check_no_leak(predictor, future[:most], embedding, learner)
        yield cutoff, predictor


def check_no_leak(predictor: Predictor, rows: Rows, embedding: type, learner: type) -> None:
    """Refuse a predictor whose answer for one future row depends on the others."""
    model, X = predictor.model, embed(predictor.embedding, rows.X, rows.t)
    tried = [("embedding", embedding, predictor.embedding.transform, rows.X)] * (
        not is_ours(embedding)
    )
    tried.append(("learner", learner, model.predict, X))
    if type(model).decide is not Model.decide:
        tried.append(("learner", learner, model.decide, X))
    for role, cls, answer, inputs in tried:
        cause = leak(answer, inputs, rows.t)
        expected = f"each row an answer from its own (x, t) alone, but it depends on {cause}"
        _require(not cause, role, cls, expected)


def _checked_features(fitted: Embedding, rows: Rows, cls: type) -> Array:
    features = np.asarray(fitted.transform(rows.X, rows.t))
    shaped = _is_numbers(features, len(rows)) and features.ndim == 2
    _require(shaped, "embedding", cls, f"numbers shaped ({len(rows)}, features)", features)
    return np.ascontiguousarray(features, dtype=np.float32)


def check_answers(answers: Any, rows: Rows, learner: type) -> None:
    """Answers that are not finite pass here, and count as divergence."""
    shape = (len(rows), rows.n_classes) if rows.n_classes else (len(rows),)
    kind = "class probabilities" if rows.n_classes else "values"
    shaped = _is_numbers(answers) and answers.shape == shape
    _require(shaped, "learner", learner, f"an array of {kind} shaped {shape}", answers)
    if rows.n_classes and np.isfinite(answers).all():
        valid = answers.min() >= 0 and np.allclose(answers.sum(axis=1), 1, atol=1e-3)
        _require(valid, "learner", learner, "probabilities that are not negative and sum to one")
