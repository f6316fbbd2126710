"""Monitoring: whether a model's error on newly labelled rows is as low as was promised."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from forelearn.assess.metrics import INTERVAL_LEVEL, METRICS, all_metrics, show_number
from forelearn.assess.monitor import Alarm, ResidualScan
from forelearn.assess.saved import NewRows, Saved
from forelearn.assess.uncertainty import OVERALL_LEVEL, ExpectedLoss
from forelearn.errors import InputError
from forelearn.estimator.frozen import Frozen, FrozenClassifier, FrozenRegressor
from forelearn.rows import Array
from forelearn.tables.columns import listed
from forelearn.tables.times import Times, show_duration

MAX_SERIES_NAMED = 5


@dataclass
class Check:
    """A model's error on new rows. Printed, it is the answer in words."""

    within: bool
    """Whether the rows are as promised: no larger an error, no bias and no lost calibration."""
    since: str | None
    """The time from which they are not."""
    rows: int
    measures: dict[str, float]
    series: dict[str, float] = field(default_factory=dict)
    """Each series' value of the promised metric, worst first."""
    problems: list[str] = field(default_factory=list)
    """Any of `error`, `bias` and `calibration`."""
    at_fault: list[str] = field(default_factory=list)
    """The series that are biased or have lost calibration by themselves, worst first."""
    lines: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return "\n".join(self.lines)


def check(saved: Saved, new: NewRows) -> Check:
    promise, model = saved.promise, saved.model
    if not promise.get("error"):
        raise InputError(
            "This model has no promised error to be held to. `forelearn assess` saves one, "
            "given enough history."
        )
    target, t = saved.target(new), model.clock_.aligned(new.times).elapsed
    series = model.series_numbers(new.features)
    last_seen = promise["until"] if model.latest_ is None else model.latest(series)
    rows = np.flatnonzero(target.notna().to_numpy() & (t > last_seen))
    if (series[rows] >= 0).any():
        rows = rows[series[rows] >= 0]  # The promise does not cover new series.
    if not len(rows):
        raise InputError(
            f"No row has a {new.reading.target!r} and a time after {promise['last']}, "
            "the last that the model learned from."
        )
    rows = rows[np.lexsort([series[rows], t[rows]])]
    result = Checker(saved, new.features.iloc[rows], new.times[rows], target.iloc[rows]).result()
    notes = list(new.notes)
    if skipped := len(t) - len(rows):
        reasons = "unlabelled, of a new series" if model.panel_ else "unlabelled"
        notes.append(f"Rows left out as {reasons}, or not after {promise['last']}: {skipped:,}.")
    result.lines[:0] = [f"Note: {note}" for note in notes]
    return result


class Checker:
    """Runs the tests on new rows that are in order of time, and describes the outcome."""

    def __init__(
        self, saved: Saved, features: pd.DataFrame, times: Times, target: pd.Series
    ) -> None:
        model, promise = saved.model, saved.promise
        self.model, self.promise, self.features, self.times = model, promise, features, times
        self.y, self.predicted = _encode_target(saved, target), model.output(features, times)
        if self.predicted.ndim == 2 and self.y.max() == self.predicted.shape[1]:
            self.predicted = np.pad(self.predicted, ((0, 0), (0, 1)))  # For unseen classes.
        self.series = model.series_numbers(features)
        self.metric = METRICS[promise["metric"]]
        self.losses = self.metric.loss(self.predicted, self.y)
        self.lead_time = model.clock_.aligned(times).elapsed[-1] - promise["until"]
        self.beyond_horizon = promise.get("kept") and self.lead_time > 1.1 * promise["horizon"]
        self.expected = ExpectedLoss(**promise["kept" if self.beyond_horizon else "error"])
        self.too_high_since = self.expected.exceeded_since(self.losses)
        self.alarms = self._alarms()

    @property
    def passed(self) -> bool:
        return self.too_high_since is None and not self.alarms

    def result(self) -> Check:
        result = Check(self.passed, None, len(self.y), all_metrics([self.predicted], [self.y]))
        show, since = self.metric.show, self.too_high_since
        if self.alarms:
            result.since = self.times.show(self.alarms[0].since)
            result.problems = ["bias" if self.alarms[0].bias else "calibration"]
        result.lines = list(self._headline())
        if self.model.panel_:
            risks = pd.Series(self.losses).groupby(self._series_names(self.series)).mean()
            risks = risks.sort_values(ascending=False)
            result.series = {name: self.metric.value(risk) for name, risk in risks.items()}
            if alarm := next((alarm for alarm in self.alarms if alarm.per_series), None):
                result.at_fault = self._series_names(alarm.series).tolist()
            worst = risks.iloc[:MAX_SERIES_NAMED].items()
            shown = ", ".join(f"{name!r} {show(risk)}" for name, risk in worst)
            result.lines.append(f"The series with the highest {self.metric.label}: {shown}.")
        if since is not None:
            result.since, result.problems = self.times.show(since), ["error", *result.problems]
            after = show(self.losses[since:].mean())
            before = f", against {show(self.losses[:since].mean())} before" if since else ""
            result.lines.append(f"It has been too high since {result.since}: {after}{before}.")
        result.lines += [*map(self._describe, self.alarms), *self._advice()]
        return result

    def _alarms(self) -> list[Alarm]:
        if not self.promise.get("overdispersion") or self.series.min() < 0:
            return []
        scan = ResidualScan(self.model, self.features, self.times, self.y)
        alarms = list(scan.alarms(self.promise["overdispersion"]))
        # A bias also lowers the intervals' coverage, which then needs no alarm of its own.
        return [alarm for alarm in alarms if alarm.bias] or alarms

    def _series_names(self, series: Array) -> Array:
        panel = self.model.panel_
        assert panel
        return np.array([*map(panel.name, range(len(panel.labels))), "new series"])[series]

    def _headline(self) -> Iterator[str]:
        show, times, n = self.metric.show, self.times, len(self.y)
        yield (
            f"{'OK' if self.passed else 'Worse than promised'}: {self.metric.label} "
            f"{show(self.losses.mean())} on {n:,} rows from {times.show_short(0)} to "
            f"{times.show_short(-1)}. The promise was {show(self.expected.risk)}, and up to "
            f"{show(float(self.expected.quantile(OVERALL_LEVEL, n)))} on so many rows."
        )
        if self.beyond_horizon:
            horizon = show_duration(self.promise["horizon"], times.dated, digits=2)
            yield f"That is for a model that goes without updates beyond its horizon of {horizon}."

    def _describe(self, alarm: Alarm) -> str:
        rows = np.isin(self.series, alarm.series) & (np.arange(len(self.y)) >= alarm.since)
        y, scope = self.y[rows], f"since {self.times.show_short(alarm.since)}"
        if alarm.per_series:
            names = listed(self._series_names(alarm.series).tolist(), most=MAX_SERIES_NAMED)
            if len(alarm.series) > 1:
                names = f"{len(alarm.series):,} series ({names})"
            scope = f"in {names} {scope}"
        if alarm.bias:
            return f"Biased {scope}: {_describe_bias(self.model, y, self.predicted[rows], alarm)}."
        if not isinstance(self.model, FrozenRegressor):
            return f"Lost calibration {scope}: classes of low probability occurred too often."
        features, times = self.features[rows], self.times[rows]
        lower, upper = self.model.interval_parsed(features, times, INTERVAL_LEVEL).T
        coverage = 100 * np.mean((lower <= y) & (y <= upper))
        return f"Lost calibration {scope}: the 90 % intervals held {coverage:.0f} % of the rows."

    def _advice(self) -> Iterator[str]:
        if self.passed:
            if (every := self.promise["refit_every"]) and self.lead_time > every:
                interval = show_duration(every, self.times.dated, digits=2)
                yield f"A refit is due, though: the advice was to refit every {interval}."
        elif (outlier := self._sole_outlier()) is not None:
            index = self.features.index
            location = f"{index.name or 'row'} {index[outlier]}"
            yield f"One row is the cause, at {location}. See whether it is mistyped."
        else:
            refit = "run `forelearn update` on them, which then refits the model"
            if "history" not in self.promise:
                refit = "add them to the history and run `forelearn assess` again"
            yield f"Find out what changed then. If the rows are right, {refit}."

    def _sole_outlier(self) -> int | None:
        """Return the row that has most of the excess loss, if the check passes without it."""
        losses, worst = self.losses, int(self.losses.argmax())
        if self.alarms or len(losses) < 2:
            return None
        dominant = 2 * losses[worst] > np.sum(losses[self.too_high_since :] - self.expected.risk)
        if dominant and self.expected.exceeded_since(np.delete(losses, worst)) is None:
            return worst
        return None


def _describe_bias(model: Frozen, y: Array, predicted: Array, alarm: Alarm) -> str:
    if isinstance(model, FrozenClassifier):
        name = [*map(repr, model.classes_.tolist()), "a new class"][alarm.label]
        actual, expected = 100 * np.mean(y == alarm.label), 100 * predicted[:, alarm.label].mean()
        return f"{name} came in {actual:.3g} % of the rows, and was forecast in {expected:.3g} %"
    actual, expected = y.mean(), predicted.mean()
    bias, side = abs(actual - expected), "above" if actual > expected else "below"
    if actual == 0:
        size = "100 %"
    elif y.min() >= 0 and bias < expected:
        size = f"{float(f'{100 * bias / expected:.2g}'):g} %"
    else:
        size = show_number(bias)
    return (
        f"the actual values are {size} {side} the forecast, "
        f"{show_number(actual)} against {show_number(expected)} on average"
    )


def _encode_target(saved: Saved, target: pd.Series) -> Array:
    """Return the values, or the classes' numbers. Unseen classes share one after the last."""
    model = saved.model
    if not isinstance(model, FrozenClassifier):
        return target.to_numpy(float)
    codes = pd.Index(model.classes_).get_indexer(saved.labels(target))
    if (codes < 0).all():
        raise InputError(
            f"Column {target.name!r} holds {listed(target.unique().tolist(), most=3)}, "
            f"but the model's classes are {listed(model.classes_.tolist())}."
        )
    return np.where(codes < 0, len(model.classes_), codes)
