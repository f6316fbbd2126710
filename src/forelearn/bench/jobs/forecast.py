"""Freeze one learner at each origin of one real table, and score its answers."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from forelearn.bench.cache import read_tables, write_tables
from forelearn.bench.checks import check_answers, check_no_leak, is_ours
from forelearn.bench.real.dated import DatedRows
from forelearn.bench.real.protocol import Protocol, error
from forelearn.fitting import Method
from forelearn.learners.module import build_learner
from forelearn.plugins import Plugin, build


def forecast(
    data: Path,
    errors: Path,
    forecasts: Path,
    seeds: list[int],
    about: dict[str, Any],
    protocol: dict[str, Any],
    learner: Plugin,
    embedding: Plugin,
) -> None:
    [frame] = (table.to_pandas() for table in read_tables(data))
    rows, names = _as_rows(frame, **about)
    entrant = build_learner(learner)
    method = Method(build(embedding), entrant, scale_inputs=not entrant.accepts_missing)
    scores, answers = [], []
    stepwise = about["family"] in ("series", "panel")
    for origin, past, future in Protocol(**protocol).splits(rows, stepwise):
        started = _cpu_seconds()
        predictor = method.fit(past, seeds[0])
        predicted = predictor.predict(future.X, future.t)
        seconds = _cpu_seconds() - started
        check_answers(predicted, future, type(entrant))
        if not all(map(is_ours, makers := (type(method.embedding), type(entrant)))):
            check_no_leak(predictor, future, *makers)
        predicted = predicted[:, 1] if rows.n_classes else predicted
        scores.append(
            {"origin": origin, "error": error(past, future, predicted), "cpu_seconds": seconds}
        )
        # The end of the past goes with them, so that a figure needs no other file.
        for part, values in (past[-len(future) :], np.nan), (future, predicted):
            columns = {
                "origin": origin,
                "series": names[part.X[:, -1].astype(int)] if rows.panel else "",
                "t": pd.to_datetime(part.t, unit="s").as_unit("ms"),
                "past": part is not future,
                "y": part.y.astype(float),
                "prediction": np.asarray(values, dtype=float),
            }
            answers.append(pd.DataFrame(columns))
    for path, table in (errors, pd.DataFrame(scores)), (forecasts, pd.concat(answers)):
        write_tables(path, [pa.Table.from_pandas(table, preserve_index=False)])


def _cpu_seconds() -> float:
    """Count the programs that a peer runs too, such as Prophet's Stan."""
    return sum(os.times()[:4])


def _as_rows(
    frame: pd.DataFrame, family: str, step: str | None, holidays: str | None
) -> tuple[DatedRows, pd.Index]:
    """Return the rows, and a panel's names. Categories are numbered as they first appear."""
    panel = family == "panel"
    features = [name for name in frame if name not in ("t", "y", *["series"] * panel)]
    X = np.empty((len(frame), len(features) + panel))
    categorical, names = [], pd.Index([])
    for index, name in enumerate([*features, *["series"] * panel]):
        if name in features and pd.api.types.is_numeric_dtype(frame[name]):
            X[:, index] = frame[name].astype(float)
        else:
            codes, names = pd.factorize(frame[name])
            X[:, index] = np.where(codes < 0, np.nan, codes)
            categorical.append(index)
    t = (frame["t"] - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    n_classes = 2 * (family == "classification")
    rows = DatedRows(
        X, frame["y"].to_numpy(), t, n_classes, tuple(categorical), (), step, holidays, panel
    )
    return rows, names.astype(str)
