"""From a table to a verdict, a model and the error to expect of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from forelearn.assess.backtest import Backtest
from forelearn.assess.choice import choose, reconsidered, testing_window
from forelearn.assess.flags import Flag, find_flags
from forelearn.assess.latest import focus_values
from forelearn.assess.metrics import checked_metric
from forelearn.assess.models import EMBEDDINGS, Models
from forelearn.assess.trials import ALWAYS_TRIED, Comparison, Trial, cutoff_rows
from forelearn.assess.uncertainty import Promise
from forelearn.assess.verdict import Evidence, Rule, gather, judge
from forelearn.embeddings.auto.finding import Movement
from forelearn.errors import InputError, option
from forelearn.estimator.bounds import checked_bounds, refuse_outside
from forelearn.estimator.encoding import Encoding
from forelearn.estimator.parts import holiday_spec
from forelearn.estimator.prospective import Prospective
from forelearn.rows import Array
from forelearn.tables.limits import MOST_CELLS
from forelearn.tables.reader import Labelled
from forelearn.tables.times import duration

FEWEST_TIMES = 16
FEWEST_LATE_ROWS = 4
GROWTH_PARTS = 8
SURPRISING = 2.0
"""How many times the usual loss it must be since a change in the latest rows."""


@dataclass
class Settings:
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
    first: int = 0
    """The first row that it was fitted on."""
    backtest: Backtest | None = None
    """None if there is too little history to hold any of it out."""
    late: Trial | None = None
    """One more trial, after a change that came too late for the others."""
    surprise: int | None = None

    @property
    def table(self) -> Labelled:
        return self.models.table

    @property
    def comparison(self) -> Comparison | None:
        return self.backtest.comparison if self.backtest else None

    @property
    def rule(self) -> Rule:
        return judge(self.evidence)

    @property
    def motion(self) -> list[Movement]:
        """How the saved model takes the rule to move."""
        return _motion(self.model)

    @property
    def refit(self) -> bool:
        stale = self.evidence.time_deployed and self.evidence.refitting_helps
        return self.rule.verdict == "drift" or stale

    @property
    def refit_every(self) -> float | None:
        return self.comparison.pace if self.comparison and self.refit else None

    @cached_property
    def focus(self) -> Any:
        """The class to speak of: 1 or True, the rarer of two names, or the commonest of more."""
        if not (classes := self.models.classes.tolist()):
            return None
        if len(classes) == 2 and (not isinstance(classes[0], str) or classes == ["False", "True"]):
            return classes[1]
        counts = np.bincount(self.models.truth(len(self.table)))
        return classes[counts.argmin() if len(classes) == 2 else counts.argmax()]

    @property
    def focus_column(self) -> int | None:
        return self.models.classes.get_loc(self.focus) if self.table.classify else None

    @cached_property
    def focus_values(self) -> Array:
        return focus_values(self.table, self.focus)


def decide(table: Labelled, settings: Settings, progress: Callable[[str], None]) -> Decision:
    dated, forced = table.times.dated, settings.model
    metric = checked_metric(settings.metric, table.classify)
    horizon = (
        np.inf if settings.horizon is None else duration(settings.horizon, dated, option("horizon"))
    )
    delay = duration(settings.label_delay, dated, option("label_delay"))
    if not horizon:
        raise InputError(f"{option('horizon')} must be more than zero.")
    if forced is not None and forced not in EMBEDDINGS:
        raise InputError(f"{option('model')} is one of {', '.join(EMBEDDINGS)}, not {forced!r}.")
    if forced == "calendar" and not dated:
        raise InputError(f"{option('model', forced)} needs dates, and the time holds numbers.")
    holidays, bounds = holiday_spec(settings.holidays, table.times), _bounds(table, settings)
    if len(table) * Encoding.fit(table.features).width > MOST_CELLS:
        raise InputError(
            f"With its categories spread into columns, the table is over the limit of "
            f"{MOST_CELLS:,} cells. Leave some text columns out with {option('drop')}."
        )
    progress(f"Checking {len(table):,} rows for leaks, clocks and outliers")
    enough = len(np.unique(table.times.elapsed)) >= FEWEST_TIMES
    # Leaving a column out is part of choosing the model, so it must not see the latest rows.
    flags = find_flags(table[: cutoff_rows(table.times.elapsed)[-1]] if enough else table)
    if settings.keep_flagged:
        flags = [replace(flag, left_out=False) for flag in flags]
    models = Models(_without(table, [f.column for f in flags if f.left_out]), holidays, bounds)
    if not enough:
        # A motion shows in few times, and the model has tested it on the latest of them.
        best = "auto" if _motion(models.fit("auto", len(table))) else "no_time"
        model = models.fit(forced or best, len(table))
        evidence = Evidence(motion=best == "auto", time_deployed=best == "auto")
        return Decision(models, flags, metric, evidence, best, forced or best, model)

    models = _without_outliers(models)
    extra = (forced,) if forced and forced not in (*ALWAYS_TRIED, "recent") else ()
    comparison = Comparison(models, metric, horizon, delay, extra, progress)
    trials, signs, surprise = comparison.trials, comparison.signs, _surprise(comparison)
    late = _late_trial(comparison, surprise)
    best = choose([*trials, late] if late else trials, signs, metric)
    progress("Backtesting from many origins")
    backtest = Backtest(comparison, _growth(comparison))
    best = reconsidered(best, backtest, late or trials[-1], metric)
    backtest.add(name := forced or best)
    first = (signs.recent_start or 0) if name == "recent" else 0
    evidence, model = gather(backtest, best, surprise), models.fit(name, signs.known, first)
    return Decision(
        models, flags, metric, evidence, best, name, model, first, backtest, late, surprise
    )


def _motion(model: Prospective) -> list[Movement]:
    return model.finding_.motion if model.finding_ else []


def _bounds(table: Labelled, settings: Settings) -> tuple[float | None, float | None] | None:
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


def _without(table: Labelled, columns: list[str]) -> Labelled:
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
    if not len(outliers) or len(t) < FEWEST_TIMES:
        return models
    shown = ", ".join(f"{table.place(row)} ({table.target.iloc[row]:g})" for row in outliers[:5])
    table.notes.append(
        f"Rows left out because their {table.reading.target!r} is a gross outlier: "
        f"{len(outliers):,}, at {shown}{' and others' if len(outliers) > 5 else ''}."
    )
    return replace(models, table=table[np.delete(np.arange(len(table)), outliers)])


def _growth(comparison: Comparison) -> Array:
    """Return how many times larger errors will be in the next run than they were at each row.

    It is 1 unless a positive target has a trend, and its errors have grown with its size.
    """
    table, trials, models = comparison.table, comparison.trials, comparison.models
    if table.classify or not comparison.trend or table.target.min() <= 0:
        return np.ones(len(table))
    y, fitted = table.target.to_numpy(), models.output(models.fit("auto", len(table)), slice(None))
    parts = np.array_split(np.c_[y, np.abs(y - fitted)], GROWTH_PARTS)
    size, error = np.log([part.mean(axis=0) + np.finfo(float).tiny for part in parts]).T
    power = np.clip(np.cov(size, error)[0, 1] / (size.var(ddof=1) or 1), 0, 1)
    levels = np.array([y[each.start : each.start + each.run].mean() for each in trials])
    following = levels[-1] * (levels[-1] / levels[0]) ** (1 / (len(levels) - 1))
    run = np.searchsorted([each.start for each in trials[1:]], np.arange(len(y)), "right")
    return (following / levels[run]) ** power


def _surprise(comparison: Comparison) -> int | None:
    """Return the row in the last run since which the model with time has erred far more."""
    *earlier, last = (trial.on_run(comparison.proper, "auto") for trial in comparison.trials)
    promise = Promise.of(earlier)
    since = promise.broken_since(last)
    if since is None or last[since:].mean() < SURPRISING * max(run.mean() for run in earlier):
        return None
    # One wild row among them is no change.
    typical = np.delete(last[since:], last[since:].argmax())
    return (
        comparison.trials[-1].start + since
        if len(typical) and typical.mean() > SURPRISING * promise.risk
        else None
    )


def _late_trial(comparison: Comparison, surprise: int | None) -> Trial | None:
    """Test the models after the last change, if no cutoff has done so."""
    signs, t, last = comparison.signs, comparison.t, comparison.trials[-1]
    changes = [surprise, signs.recent_start, signs.change.row if signs.change else None]
    since = max(row or 0 for row in changes)
    start = max(int(np.searchsorted(t, t[(since + len(t)) // 2])), last.start)
    too_late = last.signs.known < since + (len(t) - since) / 3
    untested = signs.recent_start and not testing_window(comparison.trials, signs)
    if not (too_late or untested) or len(t) - start < FEWEST_LATE_ROWS:
        return None
    return comparison.trial(start, len(t), signs.recent_start)
