"""A saved model's predictions, beside the rows of a new table."""

import pandas as pd

from forelearn.assess.saved import NewRows
from forelearn.errors import InputError, option
from forelearn.estimator.frozen import Frozen, FrozenClassifier, FrozenRegressor
from forelearn.tables.columns import listed


def with_predictions(
    model: Frozen, rows: NewRows, probabilities: bool, interval: bool
) -> pd.DataFrame:
    output = model.output(rows.features, rows.times)
    if isinstance(model, FrozenClassifier):
        if interval:
            raise InputError(f"{option('interval')} needs a regressor, and this is a classifier.")
        added = {"prediction": model.classes_[output.argmax(axis=1)]}
        if probabilities:
            added |= {
                f"probability_{label}": p for label, p in zip(model.classes_, output.T, strict=True)
            }
    else:
        assert isinstance(model, FrozenRegressor)
        if probabilities:
            raise InputError(
                f"{option('probabilities')} needs a classifier, and this is a regressor."
            )
        added = {"prediction": output}
        if interval:
            added["lower"], added["upper"] = model.interval_parsed(rows.features, rows.times, 0.9).T
    if taken := [name for name in added if name in rows.cells.frame]:
        raise InputError(f"The table already has a column {listed(taken)}. Rename or remove it.")
    return rows.cells.frame.assign(**added)
