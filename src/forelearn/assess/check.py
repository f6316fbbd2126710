"""Whether a model is as good on newly labelled rows as was promised."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from forelearn.assess.metrics import METRICS, measures, show_number
from forelearn.assess.monitor import Alarm, Scan
from forelearn.assess.saved import NewRows, Saved
from forelearn.assess.uncertainty import WHOLE, Promise
from forelearn.errors import InputError
from forelearn.estimator.frozen import Frozen, FrozenClassifier, FrozenRegressor
from forelearn.rows import Array
from forelearn.tables.columns import listed
from forelearn.tables.options import Reading
from forelearn.tables.times import Times, show_duration

MOST_SERIES_NAMED = 5
LEVEL = 0.9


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


def check(saved: Saved, new: NewRows, reading: Reading) -> Check:
    promised, model = saved.promise, saved.model
    if not promised or not promised["error"]:
        raise InputError(
            "This model has no promised error to be held to. `forelearn assess` saves one, "
            "given enough history."
        )
    target, t = saved.target(new, reading), model.clock_.aligned(new.times).elapsed
    series = model.series_numbers(new.features)
    seen = promised["until"] if model.latest_ is None else model.latest(series)
    fresh = np.flatnonzero(target.notna().to_numpy() & (t > seen))
    fresh = fresh[series[fresh] >= 0] if (series[fresh] >= 0).any() else fresh
    if not len(fresh):
        raise InputError(
            f"No row has a {reading.target!r} and a time after {promised['last']}, "
            "the last that the model learned from."
        )
    rows = fresh[np.lexsort([series[fresh], t[fresh]])]
    result = Checked(saved, new.features.iloc[rows], new.times[rows], target.iloc[rows]).result()
    notes = list(new.notes)
    if skipped := len(t) - len(rows):
        notes.append(
            f"Rows left out as unlabelled, {'of a new series, ' * bool(model.panel_)}"
            f"or not after {promised['last']}: {skipped:,}."
        )
    result.lines[:0] = [f"Note: {note}" for note in notes]
    return result


class Checked:
    """New rows in order of time, with what the model said of them."""

    def __init__(self, saved: Saved, features: pd.DataFrame, times: Times, y: pd.Series) -> None:
        self.model, self.features, self.times = saved.model, features, times
        self.promised: dict[str, Any] = saved.promise or {}
        self.truth, self.output = _truth(saved, y), saved.model.output(features, times)
        if self.output.ndim == 2:
            self.output = np.pad(
                self.output, ((0, 0), (0, int(self.truth.max() == self.output.shape[1])))
            )
        self.series, self.metric = (
            self.model.series_numbers(features),
            METRICS[self.promised["metric"]],
        )
        self.losses = self.metric.loss(self.output, self.truth)
        self.lead = self.model.clock_.aligned(times).elapsed[-1] - self.promised["until"]
        self.far = bool(self.promised.get("kept")) and self.lead > 1.1 * self.promised["horizon"]
        self.promise = Promise(**self.promised["kept" if self.far else "error"])

    def result(self) -> Check:
        since, alarms = self.promise.broken_since(self.losses), []
        if self.promised.get("overdispersion") and self.series.min() >= 0:
            scan = Scan(self.model, self.features, self.times, self.truth)
            alarms = list(scan.alarms(self.promised["overdispersion"]))
        # A bias also takes rows out of their intervals, which is then no news.
        biased = [each for each in alarms if each.test.endswith("bias")]
        alarms = biased or alarms
        starts = [since] * (since is not None) + [each.since for each in alarms]
        result = Check(
            not starts,
            self.times.show(starts[0]) if starts else None,  # type: ignore[arg-type]
            len(self.truth),
            measures([self.output], [self.truth]),
            problems=["error"] * (since is not None)
            + ["bias" if biased else "calibration"] * bool(alarms),
        )
        result.lines = list(self._headline(result))
        if self.model.panel_:
            risks = pd.Series(self.losses).groupby(self._names(self.series)).mean()
            risks = risks.sort_values(ascending=False)
            result.series = {name: self.metric.value(risk) for name, risk in risks.items()}
            own = (each.series for each in alarms if each.test.startswith("series"))
            result.at_fault = self._names(next(own, self.series[:0])).tolist()
            worst = risks.iloc[:MOST_SERIES_NAMED].items()
            shown = ", ".join(f"{name!r} {self.metric.show(risk)}" for name, risk in worst)
            result.lines.append(f"The series with the highest {self.metric.label}: {shown}.")
        if since is not None:
            show, losses = self.metric.show, self.losses
            before = f", against {show(losses[:since].mean())} before" if since else ""
            result.lines.append(
                f"It has been too high since {result.since}: {show(losses[since:].mean())}{before}."
            )
        result.lines += [*map(self._told, alarms), *self._advice(result, since)]
        return result

    def _names(self, series: Array) -> Array:
        panel = self.model.panel_
        assert panel
        return np.array([*map(panel.name, range(len(panel.labels))), "new series"])[series]

    def _headline(self, result: Check) -> Iterator[str]:
        show, times = self.metric.show, self.times
        yield (
            f"{'OK' if result.within else 'Worse than promised'}: {self.metric.label} "
            f"{show(self.losses.mean())} on {result.rows:,} rows from {times.show_short(0)} to "
            f"{times.show_short(-1)}. The promise was {show(self.promise.risk)}, and up to "
            f"{show(float(self.promise.quantile(WHOLE, result.rows)))} on so many rows."
        )
        if self.far:
            horizon = show_duration(self.promised["horizon"], times.dated, digits=2)
            yield f"That is for a model that goes without updates beyond its horizon of {horizon}."

    def _told(self, alarm: Alarm) -> str:
        rows = np.isin(self.series, alarm.series) & (np.arange(len(self.truth)) >= alarm.since)
        where = ""
        if alarm.test.startswith("series"):
            where = f" in {len(alarm.series):,} series" * (len(alarm.series) > 1)
            names = listed(self._names(alarm.series).tolist(), most=MOST_SERIES_NAMED)
            where += f" ({names})" if where else f" in {names}"
        start = f"{where} since {self.times.show_short(alarm.since)}"
        if alarm.test.endswith("bias"):
            return (
                f"Biased{start}: {_bias(self.model, self.truth[rows], self.output[rows], alarm)}."
            )
        if not isinstance(self.model, FrozenRegressor):
            return f"Lost calibration{start}: what it called unlikely happened too often."
        lower, upper = self.model.interval_parsed(self.features[rows], self.times[rows], LEVEL).T
        held = np.mean((lower <= self.truth[rows]) & (self.truth[rows] <= upper))
        return f"Lost calibration{start}: the 90 % intervals held {100 * held:.0f} % of the rows."

    def _advice(self, result: Check, since: int | None) -> Iterator[str]:
        losses, every = self.losses, self.promised["refit_every"]
        refit = "run `forelearn update` on them, which then refits the model"
        if "history" not in self.promised:
            refit = "add them to the history and run `forelearn assess` again"
        if result.within:
            if every and self.lead > every:
                pace = show_duration(every, self.times.dated, digits=2)
                yield f"A refit is due, though: the advice was to refit every {pace}."
            return
        wildest, index = int(losses.argmax()), self.features.index
        if (
            result.problems == ["error"]
            and len(losses) > 1
            and 2 * losses[wildest] > np.sum(losses[since:] - self.promise.risk)
            and self.promise.broken_since(np.delete(losses, wildest)) is None
        ):
            place = f"{index.name or 'row'} {index[wildest]}"
            yield f"One row is the cause, at {place}. See whether it is mistyped."
        else:
            yield f"Find out what changed then. If the rows are right, {refit}."


def _bias(model: Frozen, truth: Array, output: Array, alarm: Alarm) -> str:
    if isinstance(model, FrozenClassifier):
        name = [*map(repr, model.classes_.tolist()), "a new class"][alarm.label]
        actual, expected = 100 * np.mean(truth == alarm.label), 100 * output[:, alarm.label].mean()
        return f"{name} came in {actual:.3g} % of the rows, and was forecast in {expected:.3g} %"
    actual, expected = truth.mean(), output.mean()
    gap, side = abs(actual - expected), "above" if actual > expected else "below"
    size = (
        f"{100 * gap / expected:.2g} %" if gap < expected > 0 <= truth.min() else show_number(gap)
    )
    size = "100 %" if size.startswith("1e+02") or actual == 0 else size
    return (
        f"the actual values are {size} {side} the forecast, "
        f"{show_number(actual)} against {show_number(expected)} on average"
    )


def _truth(saved: Saved, target: pd.Series) -> Array:
    """Return the values, or the classes' numbers. Unknown classes share the last."""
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
