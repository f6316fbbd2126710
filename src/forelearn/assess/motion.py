"""What moves and how fast, in words and as the data for a chart."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from forelearn.assess.decision import Decision
from forelearn.embeddings.calendar import DAY, HOUR, MONTH, YEAR
from forelearn.rows import Array
from forelearn.tables.times import show_duration
from forelearn.terms.model import Fitted

UNITS = {"year": YEAR, "month": MONTH, "day": DAY, "hour": HOUR, "minute": 60.0, "second": 1.0}
COURSE_TEXTS = {
    "goes on": "It is expected to go on.",
    "speeds up": "It has been speeding up, and is expected to go on doing so.",
    "changed pace": "It changed pace once, and is expected to keep this one.",
    "slows": "That was at its fastest: it has been slowing, and is expected to come to rest.",
    "has stopped": "It has stopped, and is expected to stay where it is.",
    "swings": "That is at its fastest: it swings back and forth every {period}.",
}
SNAPSHOT_TIMES = (0.0, 0.5, 1.0, 1.25, 1.5)
"""As shares of the past, from its start. For a swing, of 0.7 cycles that end with the past."""
GRID_SIZE, MAX_DOTS = 48, 150


def describe_motion(decision: Decision) -> Iterator[str]:
    times = decision.table.times
    span, per, unit = np.ptp(times.elapsed), "unit of time", 1.0
    if times.dated:
        per, unit = next((pair for pair in UNITS.items() if span > 2 * pair[1]), ("second", 1.0))
    for _, (first, *others) in groupby(decision.motion, key=lambda part: part.label):
        parts = [replace(part, label=None).text(unit, per) for part in (first, *others)]
        subject = "The rule moves as if" if first.label is None else f"In class {first.label!r},"
        period = first.period and show_duration(float(f"{first.period:.3g}"), times.dated, digits=3)
        yield f"{subject} {' and '.join(parts)}. {COURSE_TEXTS[first.course].format(period=period)}"


@dataclass
class Snapshot:
    title: str
    predicted: Array
    """On the grid."""
    rows: Array
    """The shown columns, and then the target, in some rows from near this time."""


@dataclass
class PredictionGrid:
    columns: list[str]
    axes: list[Array]
    snapshots: list[Snapshot]


def prediction_grid(decision: Decision) -> PredictionGrid:
    """Predict on a grid of two of the rule's columns. The others are as in the latest row."""
    table, t, columns = decision.table, decision.table.times.wall, _columns(decision)
    values = decision.model.encoding_.numbers(table.features, columns)
    low, high = np.nanquantile(values, [0.005, 0.995], axis=0)
    axes = list(np.linspace(low - (high - low) / 4, high + (high - low) / 4, GRID_SIZE).T)
    grid = table.features.iloc[np.full(GRID_SIZE ** len(columns), -1)].reset_index(drop=True)
    grid[columns] = np.stack(np.meshgrid(*axes), axis=-1).reshape(len(grid), -1)
    rows, focus = np.column_stack([values, decision.focus_values]), decision.focus_column
    span = min(np.ptp(t), 0.7 * (decision.motion[0].period or np.inf))
    step = np.median(np.diff(np.unique(t)))
    snapshots = []
    for fraction in SNAPSHOT_TIMES:
        when = t[-1] + step * np.ceil((fraction - 1) * span / step)
        near = np.argsort(np.abs(t - when), kind="stable")[: min(MAX_DOTS, len(t) // 20)]
        when, dots = (when, rows[:0]) if fraction > 1 else (t[near[0]], rows[near])
        times = replace(table.times[np.full(len(grid), -1)], wall=np.full(len(grid), when))
        output = decision.model.output(grid, times)
        predicted = (output if focus is None else output[:, focus]).reshape(
            [GRID_SIZE] * len(columns)
        )
        title = replace(table.times, wall=np.append(t, when)).show_short(-1)
        snapshots.append(
            Snapshot(f"{title} (forecast)" if fraction > 1 else title, predicted, dots)
        )
    return PredictionGrid(columns, axes, snapshots)


def _columns(decision: Decision) -> list[str]:
    """Return the first two that move or, failing that, that the moving rule depends on."""
    model = decision.model.predictor_.model
    assert isinstance(model, Fitted) and model.layout.motion
    relevant = [decision.model.encoding_.sources[k] for k in model.layout.motion.frame.columns]
    moving = [name for part in decision.motion for name in part.columns]
    return list(dict.fromkeys([*moving, *relevant]))[:2]
