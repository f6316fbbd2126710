"""`assess` for Python, and what it returns."""

import html
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import ValidationError

from forelearn.assess.check import Check, check
from forelearn.assess.decision import Decision, Settings, decide
from forelearn.assess.folder import FILES, refuse_unwritable
from forelearn.assess.forecast import forecast
from forelearn.assess.metrics import proper_metric
from forelearn.assess.predict import with_predictions
from forelearn.assess.saved import Saved, usual_columns
from forelearn.assess.summary import Summary, summarise
from forelearn.assess.uncertainty import Promise
from forelearn.assess.verdict import Verdict
from forelearn.errors import InputError, option
from forelearn.estimator.prospective import Prospective
from forelearn.files import atomic
from forelearn.storage import save
from forelearn.tables.columns import listed
from forelearn.tables.options import Reading
from forelearn.tables.reader import read_table
from forelearn.threads import one_blas_thread


def assess(
    table: Any,
    *,
    time: str | Sequence[str],
    target: str,
    series: str | None = None,
    holidays: Any = None,
    bounds: Any = None,
    metric: str | None = None,
    model: str | None = None,
    horizon: Any = None,
    label_delay: Any = 0,
    progress: Callable[[str], None] = lambda message: None,
    **reading: Any,
) -> Assessment:
    """Say how a table changes with time, and fit the model to deploy.

    Parameters
    ----------
    table : DataFrame of pandas or polars, or path
        The rows, with their times and targets.
    time : str or list of str
        The time's column, or a date's and then a time of day's.
    target : str
        The column to predict.
    series : str, optional
        The column that names each series of a panel.
    holidays : str, dates, dict or holidays.HolidayBase, optional
        A country such as `"US"`, a region such as `"ES-MD"`, an object of the holidays package,
        the dates themselves, or each event's dates under its name.
    bounds : (low, high), optional
        Limits that the target cannot pass, and so no prediction does. Either may be None.
    metric : str, optional
        `"rmse"` (default) or `"mae"`; for classes `"log-loss"` (default), `"brier"`, `"auc"` or
        `"error"`.
    model : str, optional
        Deploy this, not the best: `"auto"`, `"recent"`, `"no_time"`, `"constant"`, `"calendar"` or
        `"fourier"`.
    horizon : number, str or timedelta, optional
        How far past each cutoff to score, such as `"30d"`.
    label_delay : number, str or timedelta, default 0
        How late labels arrive, such as `"36h"`.
    progress : callable, optional
        Is given a line of text at each step.
    **reading
        How to read the table: the fields of `forelearn.tables.options.Reading`, such as `drop`.

    Returns
    -------
    Assessment
        The verdict, the model and the report.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> months = pd.date_range("2015", periods=96, freq="MS")
    >>> noise = np.random.default_rng(0).normal(size=96)
    >>> sales = pd.DataFrame({"month": months, "sales": 50 + 20 * (months.month == 12) + noise})
    >>> assess(sales, time="month", target="sales").verdict
    'periodic'
    """
    if unknown := set(reading) - {field.name for field in fields(Reading)}:
        raise TypeError(f"assess() has no parameter {listed(sorted(unknown))}.")
    if bounds is not None and reading.get("task") is None and reading.get("threshold") is None:
        reading["task"] = "regression"  # A few whole numbers would otherwise be read as classes.
    try:
        options = Reading(time=time, target=target, series=series, **reading)  # type: ignore[arg-type]
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"{option(str(first['loc'][0]), first['input'])}: {first['msg']}."
        ) from error
    source = _source(table)
    keep_flagged = options.features is not None
    settings = Settings(horizon, label_delay, holidays, metric, model, keep_flagged, bounds)
    with one_blas_thread():
        decision = decide(read_table(source, options), settings, progress)
        summary = summarise(decision, source.name if isinstance(source, Path) else "A DataFrame")
    return Assessment(decision, summary)


@dataclass(repr=False, eq=False)
class Assessment:
    """Printed, it is the answer in words. In a notebook, it shows as the report."""

    _decision: Decision
    summary: Summary
    """The content of `summary.json`."""

    @property
    def verdict(self) -> Verdict:
        """`no_time_effect`, `periodic`, `trend`, `drift` or `too_little_history`."""
        return self._decision.rule.verdict

    @property
    def model(self) -> Prospective:
        """The fitted estimator to deploy."""
        return self._decision.model

    @cached_property
    def report(self) -> str:
        """The report, as one HTML page."""
        from forelearn.assess.report import render_report

        return render_report(self._decision, self.summary)

    def predict(
        self,
        table: Any,
        *,
        probabilities: bool = False,
        interval: bool = False,
        allow_mismatch: bool = False,
    ) -> pd.DataFrame:
        """Return the table's rows with a `prediction` column, as `forelearn predict` does.

        Parameters
        ----------
        table : DataFrame or path
            Rows with the time and the features.
        probabilities : bool, default False
            Add a column for each class.
        interval : bool, default False
            Add `lower` and `upper`, the ends of a 90 % interval.
        allow_mismatch : bool, default False
            Go on even if a column is unlike the past's.
        """
        rows = self._saved.read(_source(table), self._saved.reading_with(), allow_mismatch)
        return with_predictions(self.model, rows, probabilities, interval).reset_index(drop=True)

    def forecast(self, horizon: Any, level: float = 0.9) -> pd.DataFrame:
        """Return the future's rows with their predictions.

        Parameters
        ----------
        horizon : int, str or timedelta
            A number of rows for each series, or a length such as `"90d"`.
        level : float, default 0.9
            The share of outcomes that the interval should hold.
        """
        return forecast(self._saved, horizon, level)

    def check(self, table: Any, *, allow_mismatch: bool = False) -> Check:
        """Hold the model to its promised error on newly labelled rows.

        Parameters
        ----------
        table : DataFrame or path
            Rows with the time, the features and the target.
        allow_mismatch : bool, default False
            Go on even if a column is unlike the past's.
        """
        reading = self._saved.reading_with()
        return check(
            self._saved, self._saved.read(_source(table), reading, allow_mismatch), reading
        )

    def save(self, folder: str | PathLike[str]) -> None:
        """Write `summary.json`, `report.html` and `model.forelearn`.

        Parameters
        ----------
        folder : str or path
            Earlier files in it are replaced only once all three are written.
        """
        refuse_unwritable(Path(folder))
        with ExitStack() as stack:
            data, report, model = (
                stack.enter_context(atomic(Path(folder, name))) for name in FILES
            )
            text = json.dumps(self.summary, indent=1, allow_nan=False)
            data.write_text(text + "\n", encoding="utf-8")
            report.write_text(self.report, encoding="utf-8")
            reading = asdict(self._decision.table.reading)
            save(self.model, model, reading=reading, promise=self._saved.promise)

    @cached_property
    def _saved(self) -> Saved:
        decision, table = self._decision, self._decision.table
        # A row has no AUC of its own, so AUC cannot say since when a model has been worse.
        metric = proper_metric(True) if decision.metric == "auc" else decision.metric
        promise = {
            "metric": metric,
            "error": asdict(Promise.of(decision.held_out(metric))) if decision.backtest else None,
            "until": float(table.times.elapsed[-1]),
            "last": table.times.show(-1),
            "refit_every": self.summary["recommended"]["refit_every"],
            "threshold": table.threshold(len(table)),
            "columns": usual_columns(table.features),
        }
        return Saved(self.model, table.reading, promise)

    def __repr__(self) -> str:
        return "\n".join(_lines(self.summary))

    def _repr_html_(self) -> str:
        # In a frame, the report's styles and the notebook's leave each other alone.
        style = "width: 100%; height: 50rem; border: 0"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.report)}"></iframe>'


def _source(table: Any) -> Any:
    return Path(table) if isinstance(table, str | PathLike) else table


def _lines(summary: Summary) -> Iterator[str]:
    table, recommended = summary["table"], summary["recommended"]
    above = "" if table["threshold"] is None else f" > {table['threshold']:g}"
    task = f"{table['task']} of {table['target']!r}{above}"
    yield f"{table['rows']:,} rows from {table['span']}; {task}."
    yield from (f"Note: {note}" for note in summary["notes"])
    for flag in summary["flags"]:
        action = "left out" if flag["left_out"] else "kept"
        yield f"{flag['kind'].capitalize()}, {action}: {flag['column']!r} ({flag['reason']})."
    yield f"Verdict: {summary['headline']}"
    yield from (f"  {finding}" for finding in summary["findings"])
    yield f"Deploy: {recommended['text']}."
    yield from (f"  {line}" for line in [recommended["expected"], *summary["cautions"]])
