"""Whether a few whole values are counts or the codes of classes."""

from dataclasses import replace

import numpy as np

from forelearn.assess.metrics import METRICS
from forelearn.assess.models import Models
from forelearn.assess.uncertainty import beats
from forelearn.errors import option
from forelearn.rows import Array
from forelearn.tables.reader import Labelled
from forelearn.terms.holidays import HolidaySpec

MOST_ROWS, FEWEST_ROWS, DRAWS = 4000, 40, 500


def with_task(table: Labelled, metric: str | None, holidays: HolidaySpec) -> Labelled:
    """Return the table as one of numbers, unless classes foretell later rows clearly better."""
    values = table.target.nunique()
    if values < 3 or table.target.dtype.kind != "i":
        return table
    reading = replace(table.reading, task="regression")
    numbers = replace(table, target=table.target.astype(float), reading=reading)
    if named := METRICS.get((metric or "").lower().replace("_", "-")):
        return table if named.classify else numbers
    # The latest rows are left to the comparison of the models.
    stop = len(table) * 7 // 8
    rows = slice(max(stop - MOST_ROWS, 0), stop)
    as_classes, as_counts = (Models(each[rows], holidays) for each in (table, numbers))
    codes = stop >= FEWEST_ROWS and beats(_log_losses(as_classes), _log_losses(as_counts))
    read, why, other = ("counts", "did not do clearly better", "classification")
    if codes:
        read, why, other = ("classes", "did clearly better", "regression")
    table.notes.append(
        f"The {values} whole values of {reading.target!r} were read as {read}: a model of "
        f"classes {why} than one of counts. Pass {option('task', other)} to overrule that."
    )
    return table if codes else numbers


def _log_losses(models: Models) -> Array:
    """Both models are asked how often they would draw each later row's value."""
    table, y = models.table, models.table.target.to_numpy()
    known = len(table) * 2 // 3
    model, later, hits = models.fit("auto", known), table[known:], np.zeros(len(table) - known)
    rng = np.random.default_rng(0)
    for rows, draws in model.draws("assess", later.features, later.times, DRAWS, rng):
        values = model.classes_[draws] if table.classify else draws.round().clip(y.min(), y.max())
        hits[rows] = np.sum(values == y[known:][rows, None], axis=1)
    return -np.log((hits + 0.5) / (DRAWS + 1))
