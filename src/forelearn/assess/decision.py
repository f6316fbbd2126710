"""The steps of an assessment: screen the table, compare models, backtest, select one and fit it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from forelearn.assess.backtest import Backtest
from forelearn.assess.comparison import CANDIDATES, Comparison, Fold, cutoff_rows
from forelearn.assess.flags import Flag, find_flags
from forelearn.assess.latest import focus_values
from forelearn.assess.metrics import checked_metric
from forelearn.assess.models import EMBEDDINGS, Models
from forelearn.assess.selection import folds_with_same_window, reselect, select
from forelearn.assess.uncertainty import ExpectedLoss
from forelearn.assess.verdict import Evidence, Rule, first_matching_rule, gather_evidence
from forelearn.embeddings.auto.finding import Movement
from forelearn.errors import InputError, option
from forelearn.estimator.bounds import checked_bounds, refuse_outside
from forelearn.estimator.encoding import Encoding
from forelearn.estimator.parameters import holiday_spec
from forelearn.estimator.prospective import Prospective
from forelearn.rows import Array
from forelearn.tables.limits import MAX_CELLS
from forelearn.tables.reader import LabelledTable
from forelearn.tables.times import duration

MIN_TIMES = 16
MIN_LATE_ROWS = 4
SCALING_BINS = 8
LOSS_SPIKE_FACTOR = 2.0
"""A late change must raise the mean loss to this multiple of any earlier fold's."""


@dataclass
class Settings:
    """The user's options. They are saved with the model under these names, for refits."""

    horizon: Any = None
    label_delay: Any = 0
    holidays: Any = None
    metric: str | None = None
    model: str | None = None
    keep_flagged: bool = False
    bounds: Any = None


@dataclass
class Decision:
    models: Models
    """Its table lacks the columns and rows that were left out."""
    flags: list[Flag]
    metric: str
    evidence: Evidence
    best: str
    name: str
    """The model that is saved: the best, unless the user named another."""
    model: Prospective
    first_row: int = 0
    """The first row that it was fitted on."""
    backtest: Backtest | None = None
    """None if there is too little history to hold any of it out."""
    late_fold: Fold | None = None
    """One more fold, after a change that came too late for the others."""
    late_change: int | None = None
    """The row in the last test window from which the loss was far higher than before."""

    @property
    def table(self) -> LabelledTable:
        return self.models.table

    @property
    def comparison(self) -> Comparison | None:
        return self.backtest.comparison if self.backtest else None

    @property
    def rule(self) -> Rule:
        return first_matching_rule(self.evidence)

    @property
    def motion(self) -> list[Movement]:
        """The motion of the decision rule that the saved model estimated."""
        return _motion(self.model)

    @property
    def refit(self) -> bool:
        stale = self.evidence.time_deployed and self.evidence.refitting_helps
        return self.rule.verdict == "drift" or stale

    @property
    def refit_every(self) -> float | None:
        return self.comparison.fold_duration if self.comparison and self.refit else None

    @cached_property
    def focus(self) -> Any:
        """The class to report on: 1 or True, the rarer of two names, or the commonest of more."""
        if not (classes := self.models.classes.tolist()):
            return None
        if len(classes) == 2 and (not isinstance(classes[0], str) or classes == ["False", "True"]):
            return classes[1]
        counts = np.bincount(self.models.targets(len(self.table)))
        return classes[counts.argmin() if len(classes) == 2 else counts.argmax()]

    @property
    def focus_column(self) -> int | None:
        return self.models.classes.get_loc(self.focus) if self.table.classify else None

    @cached_property
    def focus_values(self) -> Array:
        return focus_values(self.table, self.focus)


def decide(table: LabelledTable, settings: Settings, progress: Callable[[str], None]) -> Decision:
    forced, metric = settings.model, checked_metric(settings.metric, table.classify)
    horizon, delay = _horizon_and_delay(settings, table.times.dated)
    _check_model_name(forced, table.times.dated)
    holidays, bounds = holiday_spec(settings.holidays, table.times), _bounds(table, settings)
    if len(table) * Encoding.fit(table.features).width > MAX_CELLS:
        raise InputError(
            f"With its categories spread into columns, the table is over the limit of "
            f"{MAX_CELLS:,} cells. Leave some text columns out with {option('drop')}."
        )
    progress(f"Checking {len(table):,} rows for leaks, clocks and outliers")
    enough_history = len(np.unique(table.times.elapsed)) >= MIN_TIMES
    # Leaving a column out is part of choosing the model, so it must not see the latest rows.
    flags = find_flags(table[: cutoff_rows(table.times.elapsed)[-1]] if enough_history else table)
    if settings.keep_flagged:
        flags = [replace(flag, left_out=False) for flag in flags]
    table = _without_columns(table, [flag.column for flag in flags if flag.left_out])
    models = Models(table, holidays, bounds)
    if not enough_history:
        # A motion can be detected from few times, and the model validates it on the last ones.
        best = "auto" if _motion(models.fit("auto", len(table))) else "no_time"
        model = models.fit(forced or best, len(table))
        evidence = Evidence(motion=best == "auto", time_deployed=best == "auto")
        return Decision(models, flags, metric, evidence, best, forced or best, model)

    models = _without_outliers(models)
    extra = (forced,) if forced and forced not in (*CANDIDATES, "recent") else ()
    comparison = Comparison(models, metric, horizon, delay, extra, progress)
    folds, diagnostics = comparison.folds, comparison.diagnostics
    late_change = _late_change(comparison)
    late_fold = _late_fold(comparison, late_change)
    best = select([*folds, late_fold] if late_fold else folds, diagnostics, metric)
    progress("Backtesting from many origins")
    backtest = Backtest(comparison, _error_scale(comparison))
    best = reselect(best, backtest, late_fold or folds[-1], metric)
    backtest.add(name := forced or best)
    first_row = (diagnostics.recent_start or 0) if name == "recent" else 0
    evidence = gather_evidence(backtest, best, late_change)
    model = models.fit(name, diagnostics.n_train, first_row)
    return Decision(
        models,
        flags,
        metric,
        evidence,
        best,
        name,
        model,
        first_row,
        backtest,
        late_fold,
        late_change,
    )


def _horizon_and_delay(settings: Settings, dated: bool) -> tuple[float, float]:
    horizon = np.inf
    if settings.horizon is not None:
        horizon = duration(settings.horizon, dated, option("horizon"))
    delay = duration(settings.label_delay, dated, option("label_delay"))
    if not horizon:
        raise InputError(f"{option('horizon')} must be more than zero.")
    return horizon, delay


def _check_model_name(name: str | None, dated: bool) -> None:
    if name is not None and name not in EMBEDDINGS:
        raise InputError(f"{option('model')} is one of {', '.join(EMBEDDINGS)}, not {name!r}.")
    if name == "calendar" and not dated:
        raise InputError(f"{option('model', name)} needs dates, and the time holds numbers.")


def _motion(model: Prospective) -> list[Movement]:
    return model.finding_.motion if model.finding_ else []


def _bounds(table: LabelledTable, settings: Settings) -> tuple[float | None, float | None] | None:
    """Return the bounds with None for an open end, since JSON has no infinity."""
    if settings.bounds is None:
        return None
    low, high = checked_bounds(settings.bounds)
    if table.classify:
        raise InputError(f"{option('bounds')} is for a number to predict, not for classes.")
    if settings.model in ("calendar", "fourier"):
        raise InputError(f"{option('model', settings.model)} cannot keep to {option('bounds')}.")
    refuse_outside(table.target, (low, high))
    return (low if low > -np.inf else None, high if high < np.inf else None)


def _without_columns(table: LabelledTable, columns: list[str]) -> LabelledTable:
    features = table.features.drop(columns=columns)
    reading = replace(table.reading, features=tuple(features.columns))
    return replace(table, features=features, reading=reading)


def _without_outliers(models: Models) -> Models:
    """One mistyped target would decide every comparison, and ruin the simpler models."""
    table = models.table
    outliers = np.asarray(models.fit("auto", len(table)).outliers_, dtype=int)
    t = np.unique(np.delete(table.times.elapsed, outliers))
    # Several at the very end are more likely a change than mistakes.
    if np.sum(table.times.elapsed[outliers] > t[-1]) > 1:
        outliers = outliers[table.times.elapsed[outliers] <= t[-1]]
    if not len(outliers) or len(t) < MIN_TIMES:
        return models
    shown = ", ".join(f"{table.location(row)} ({table.target.iloc[row]:g})" for row in outliers[:5])
    table.notes.append(
        f"Rows left out because their {table.reading.target!r} is a gross outlier: "
        f"{len(outliers):,}, at {shown}{' and others' if len(outliers) > 5 else ''}."
    )
    return replace(models, table=table[np.delete(np.arange(len(table)), outliers)])


def _error_scale(comparison: Comparison) -> Array:
    """Return, for each row, the expected size of the next window's errors over that of its own.

    It is 1 unless a positive target has a trend. Then the errors are taken to grow as a power of
    the level, between 0 and 1, which a log-log regression estimates.
    """
    table, folds = comparison.table, comparison.folds
    if table.classify or not comparison.trend or table.target.min() <= 0:
        return np.ones(len(table))
    y = table.target.to_numpy()
    bins = np.array_split(np.c_[y, np.abs(y - comparison.fitted_values)], SCALING_BINS)
    log_level, log_error = np.log([rows.mean(axis=0) + np.finfo(float).tiny for rows in bins]).T
    power = np.clip(np.cov(log_level, log_error)[0, 1] / (log_level.var(ddof=1) or 1), 0, 1)
    levels = np.array([y[fold.start : fold.start + fold.n_test].mean() for fold in folds])
    next_level = levels[-1] * (levels[-1] / levels[0]) ** (1 / (len(levels) - 1))
    row_fold = np.searchsorted([fold.start for fold in folds[1:]], np.arange(len(y)), "right")
    return (next_level / levels[row_fold]) ** power


def _late_change(comparison: Comparison) -> int | None:
    """Return the row in the last test window from which `auto` had a far higher loss, if any."""
    *earlier, last = (
        fold.test_losses(comparison.proper_metric, "auto") for fold in comparison.folds
    )
    expected = ExpectedLoss.from_windows(earlier)
    since = expected.exceeded_since(last)
    if since is None or last[since:].mean() < LOSS_SPIKE_FACTOR * max(map(np.mean, earlier)):
        return None
    # The rise must not be due to one outlier.
    trimmed = np.delete(last[since:], last[since:].argmax())
    if len(trimmed) and trimmed.mean() > LOSS_SPIKE_FACTOR * expected.risk:
        return comparison.folds[-1].start + since
    return None


def _late_fold(comparison: Comparison, late_change: int | None) -> Fold | None:
    """Test the models after the last change, if no cutoff has done so."""
    diagnostics, t, last = comparison.diagnostics, comparison.t, comparison.folds[-1]
    changes = [
        late_change,
        diagnostics.recent_start,
        diagnostics.change.row if diagnostics.change else None,
    ]
    since = max(row or 0 for row in changes)
    start = max(int(np.searchsorted(t, t[(since + len(t)) // 2])), last.start)
    too_late = last.n_train < since + (len(t) - since) / 3
    untested = diagnostics.recent_start and not folds_with_same_window(
        comparison.folds, diagnostics
    )
    if not (too_late or untested) or len(t) - start < MIN_LATE_ROWS:
        return None
    return comparison.fold(start, len(t), diagnostics.recent_start)
