"""The Python interface: `assess`, and the `Assessment` that it returns."""

import html
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import ValidationError

from forelearn.assess import folder
from forelearn.assess.check import Check, check
from forelearn.assess.decision import Decision, Settings, decide
from forelearn.assess.folder import refuse_unwritable
from forelearn.assess.history import write_history
from forelearn.assess.predictions import forecast, with_predictions
from forelearn.assess.promise import make_promise
from forelearn.assess.saved import Saved, column_statistics
from forelearn.assess.summary import Summary, summarise
from forelearn.assess.task import infer_task
from forelearn.assess.verdict import Verdict
from forelearn.errors import InputError, option
from forelearn.estimator.parameters import holiday_spec
from forelearn.estimator.prospective import Prospective
from forelearn.files import locked, together
from forelearn.storage import save
from forelearn.tables.columns import listed
from forelearn.tables.options import Reading
from forelearn.tables.reader import LabelledTable, read_table
from forelearn.tables.writing import write_rows
from forelearn.threads import one_blas_thread


def assess(
    table: Any,
    *,
    time: str | Sequence[str],
    target: str,
    series: str | Sequence[str] | None = None,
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
    series : str or list of str, optional
        The column, or the columns, that name each series of a panel.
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
        How far ahead the model will be used, such as `"30d"`.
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
    source, keep_flagged = folder.source_of(table), options.features is not None
    rows = read_table(source, options)
    holidays = holiday_spec(holidays, rows.times)
    if rows.classify and options.task is None and options.threshold is None:
        with one_blas_thread():
            rows = infer_task(rows, metric, holidays)
    settings = Settings(horizon, label_delay, holidays, metric, model, keep_flagged, bounds)
    name = source.name if isinstance(source, Path) else "A DataFrame"
    return assess_table(rows, settings, name, source, progress)


def assess_table(
    table: LabelledTable,
    settings: Settings,
    name: str,
    source: Any,
    progress: Callable[[str], None],
) -> Assessment:
    """`source` is the file or DataFrame that was read or, in a refit, the sources' fingerprints."""
    with one_blas_thread():
        decision = decide(table, settings, progress)
        decision.model.start_forecasts_after(table.end)
        history = replace(table, features=table.features[list(decision.table.features)])
        return Assessment(decision, summarise(decision, name), history, settings, source)


@dataclass(repr=False, eq=False)
class Assessment:
    """Printed, it is the answer in words. In a notebook, it shows as the report."""

    _decision: Decision
    summary: Summary
    """The content of `summary.json`."""
    _history: LabelledTable
    _settings: Settings
    _source: Any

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
        rows = self._saved.read(folder.source_of(table), allow_mismatch)
        return with_predictions(self.model, rows, probabilities, interval).reset_index(drop=True)

    def forecast(
        self,
        horizon: Any,
        level: float = 0.9,
        features: Any = None,
        quantiles: Any = None,
        by: Any = None,
        every: Any = None,
    ) -> pd.DataFrame:
        """Return the future's rows with their predictions, or totals of them.

        Parameters
        ----------
        horizon, level, quantiles, by, every
            As for `ProspectiveRegressor.forecast`.
        features : DataFrame or path, optional
            The future's known features, with a row for each series and time.
        """
        future = None if features is None else self._saved.read(folder.source_of(features))
        return forecast(self.model, horizon, level, future, quantiles, by, every)

    @property
    def backtest(self) -> pd.DataFrame:
        """The content of `backtest.csv`: each origin's forecasts, beside what happened."""
        if backtest := self._decision.backtest:
            return backtest.table(self._decision.name)
        return pd.DataFrame(columns=["cutoff", "time", "actual", "prediction", "lower", "upper"])

    def check(self, table: Any, *, allow_mismatch: bool = False) -> Check:
        """Test whether the error on newly labelled rows is as low as was promised.

        Parameters
        ----------
        table : DataFrame or path
            Rows with the time, the features and the target.
        allow_mismatch : bool, default False
            Go on even if a column is unlike the past's.
        """
        rows = self._saved.read(folder.source_of(table), allow_mismatch)
        return check(replace(self._saved, promise=self._promise), rows)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the report, the summary, the model, its backtest and its history.

        Parameters
        ----------
        folder : str or path
            Earlier files in it are replaced all together, or not at all.
        """
        refuse_unwritable(Path(folder), self._source)
        with locked(Path(folder)):
            self.write(Path(folder))

    def write(self, path: Path) -> None:
        """Save to a folder that is already locked."""
        source = self._source
        sources = source if isinstance(source, list) else folder.fingerprints(source, path)
        with together(path) as staged:
            folder.write_summary(self.summary, staged)
            (staged / folder.REPORT).write_text(self.report, encoding="utf-8")
            write_rows(self.backtest, staged / folder.BACKTEST)
            write_history(self._history, staged / folder.HISTORY)
            digests = {"history": folder.digest(staged / folder.HISTORY), "sources": sources}
            save(
                self.model,
                staged / folder.MODEL,
                reading=asdict(self._decision.table.reading),
                promise=self._promise | digests,
                settings=vars(self._settings),
            )

    @cached_property
    def _saved(self) -> Saved:
        """Enough to read new tables. The rest of the promise is slow, and `predict` needs none."""
        table = self._decision.table
        return Saved(self.model, table.reading, {"columns": column_statistics(table.features)}, {})

    @cached_property
    def _promise(self) -> dict[str, Any]:
        with one_blas_thread():
            return make_promise(self._decision) | self._saved.promise

    def __repr__(self) -> str:
        return "\n".join(_lines(self.summary))

    def _repr_html_(self) -> str:
        # The iframe isolates the report's styles from the notebook's.
        style = "width: 100%; height: 50rem; border: 0"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.report)}"></iframe>'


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
