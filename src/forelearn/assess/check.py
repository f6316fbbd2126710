"""Whether a model's error on newly labelled rows is what was promised."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from forelearn.assess.metrics import METRICS, measures
from forelearn.assess.saved import NewRows, Saved, respelled
from forelearn.assess.uncertainty import Promise
from forelearn.errors import InputError
from forelearn.estimator.frozen import FrozenClassifier
from forelearn.rows import Array
from forelearn.tables.columns import listed
from forelearn.tables.options import Reading
from forelearn.tables.reader import read_new_target
from forelearn.tables.times import show_duration

MOST_SERIES_NAMED = 5


@dataclass
class Check:
    """A model's error on new rows. Printed, it is the answer in words."""

    within: bool
    """Whether the error is within the promise."""
    since: str | None
    """The time from which it is not."""
    rows: int
    measures: dict[str, float]
    series: dict[str, float] = field(default_factory=dict)
    """Each series' value of the promised metric, worst first."""
    lines: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return "\n".join(self.lines)


def check(saved: Saved, new: NewRows, reading: Reading) -> Check:
    promised = saved.promise
    if not promised or not promised["error"]:
        raise InputError(
            "This model has no promised error to be held to. `forelearn assess` saves one, "
            "given enough history."
        )
    truth, labelled = _truth(saved, new, reading)
    t = new.times.elapsed
    fresh = np.flatnonzero(labelled & (t > promised["until"]))
    if (panel := saved.model.panel_) and (known := panel.numbers(new.features)[fresh] >= 0).any():
        fresh = fresh[known]
    if not len(fresh):
        raise InputError(
            f"No row has a {reading.target!r} and a time after {promised['last']}, "
            "the last that the model learned from."
        )
    rows = fresh[np.argsort(t[fresh], kind="stable")]
    truth, times, features = truth[rows], new.times[rows], new.features.iloc[rows]
    output = saved.model.output(features, times)
    if output.ndim == 2 and truth.max() == output.shape[1]:
        output = np.column_stack([output, np.zeros(len(output))])
    metric, promise = METRICS[promised["metric"]], Promise(**promised["error"])
    losses = metric.loss(output, truth)
    since = promise.broken_since(losses)
    result = Check(
        since is None,
        None if since is None else times.show(since),
        len(rows),
        measures([output], [truth]),
    )
    lines, label = result.lines, metric.label
    lines += [f"Note: {note}" for note in new.notes]
    if skipped := len(t) - len(rows):
        lines.append(
            f"Note: Rows left out as unlabelled, {'of a new series, ' * bool(panel)}"
            f"or not after {promised['last']}: {skipped:,}."
        )
    lines.append(
        f"{'OK' if result.within else 'Worse than promised'}: {label} {metric.show(losses.mean())} "
        f"on {len(rows):,} rows from {times.show_short(0)} to {times.show_short(-1)}. "
        f"The promise was {metric.show(promise.risk)}, and up to "
        f"{metric.show(float(promise.quantile(0.99, len(rows))))} on so many rows."
    )
    if reading.series:
        risks = pd.Series(losses, features.index).groupby(features[reading.series]).mean()
        risks = risks.sort_values(ascending=False)
        result.series = {name: metric.value(risk) for name, risk in risks.items()}
        worst = (
            f"{name!r} {metric.show(risk)}" for name, risk in risks.iloc[:MOST_SERIES_NAMED].items()
        )
        lines.append(f"The series with the highest {label}: {', '.join(worst)}.")
    if since is not None:
        before = f", against {metric.show(losses[:since].mean())} before" if since else ""
        after = metric.show(losses[since:].mean())
        lines.append(f"It has been too high since {result.since}: {after}{before}.")
        wildest = int(losses.argmax())
        most = 2 * losses[wildest] > np.sum(losses[since:] - promise.risk)
        if len(losses) > 1 and most and promise.broken_since(np.delete(losses, wildest)) is None:
            place = f"{features.index.name or 'row'} {features.index[wildest]}"
            lines.append(f"One row is the cause, at {place}. See whether it is mistyped.")
        else:
            lines.append(
                "Find out what changed then. If the rows are right, add them to the history "
                "and run `forelearn assess` again."
            )
    elif (
        promised["refit_every"] and times.elapsed[-1] - promised["until"] > promised["refit_every"]
    ):
        pace = show_duration(promised["refit_every"], times.dated, digits=2)
        lines.append(f"A refit is due, though: the advice was to assess again every {pace}.")
    return result


def _truth(saved: Saved, new: NewRows, reading: Reading) -> tuple[Array, Array]:
    """Return the targets, and which rows have one. Unknown classes share the last number."""
    model, threshold = saved.model, (saved.promise or {})["threshold"]
    named = isinstance(model, FrozenClassifier) and model.classes_.dtype == object
    target = read_new_target(new.cells, reading, text=named)
    labelled = target.notna().to_numpy()
    if not isinstance(model, FrozenClassifier):
        return target.to_numpy(float), labelled
    if named:
        target = respelled(target, model.classes_)
    labels = target if threshold is None else (target > threshold).astype(int)
    codes = pd.Index(model.classes_).get_indexer(labels)
    if labelled.any() and (codes[labelled] < 0).all():
        raise InputError(
            f"Column {reading.target!r} holds {listed(target.dropna().unique().tolist(), most=3)}, "
            f"but the model's classes are {listed(model.classes_.tolist())}."
        )
    return np.where(codes < 0, len(model.classes_), codes), labelled
