"""Whether a target with a few integer values holds counts or class codes."""

from dataclasses import replace

import numpy as np

from forelearn.assess.metrics import METRICS
from forelearn.assess.models import Models
from forelearn.assess.uncertainty import significantly_lower
from forelearn.errors import option
from forelearn.rows import Array
from forelearn.tables.reader import LabelledTable
from forelearn.terms.holidays import HolidaySpec

MAX_ROWS, MIN_ROWS, DRAWS = 4000, 40, 500


def infer_task(table: LabelledTable, metric: str | None, holidays: HolidaySpec) -> LabelledTable:
    """Choose regression, unless a classifier has significantly lower held-out log-loss."""
    values = table.target.nunique()
    if values < 3 or table.target.dtype.kind != "i":
        return table
    reading = replace(table.reading, task="regression")
    numbers = replace(table, target=table.target.astype(float), reading=reading)
    if given_metric := METRICS.get((metric or "").lower().replace("_", "-")):
        return table if given_metric.classify else numbers
    # The latest rows are left to the comparison of the models.
    stop = len(table) * 7 // 8
    rows = slice(max(stop - MAX_ROWS, 0), stop)
    as_classes, as_counts = (Models(version[rows], holidays) for version in (table, numbers))
    are_classes = stop >= MIN_ROWS and significantly_lower(
        _log_losses(as_classes), _log_losses(as_counts)
    )
    kind, why, other = ("counts", "did not do clearly better", "classification")
    if are_classes:
        kind, why, other = ("classes", "did clearly better", "regression")
    table.notes.append(
        f"The {values} whole values of {reading.target!r} were read as {kind}: a model of "
        f"classes {why} than one of counts. Pass {option('task', other)} to overrule that."
    )
    return table if are_classes else numbers


def _log_losses(models: Models) -> Array:
    """Estimate each test row's log-loss by Monte Carlo, which works for either kind of model."""
    table, y = models.table, models.table.target.to_numpy()
    n_train = len(table) * 2 // 3
    model, test, hits = models.fit("auto", n_train), table[n_train:], np.zeros(len(table) - n_train)
    rng = np.random.default_rng(0)
    for rows, draws in model.draws("assess", test.features, test.times, DRAWS, rng):
        values = model.classes_[draws] if table.classify else draws.round().clip(y.min(), y.max())
        hits[rows] = np.sum(values == y[n_train:][rows, None], axis=1)
    return -np.log((hits + 0.5) / (DRAWS + 1))
