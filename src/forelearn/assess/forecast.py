"""Future rows that the model makes itself."""

from typing import Any

import pandas as pd

from forelearn.assess.saved import Saved
from forelearn.errors import InputError, option
from forelearn.tables.columns import listed

MOST_SERIES_SHOWN = 4


def forecast(saved: Saved, horizon: Any, level: float) -> pd.DataFrame:
    if not 0 < level < 1:
        raise InputError(
            f"{option('level')} must be between 0 and 1, such as 0.9; it is {level:g}."
        )
    if needed := saved.model.encoding_.names:
        raise InputError(
            f"This model needs the future values of {listed(needed)}. Put them in a table with the "
            f"times and use `predict`, or assess again and leave them out with {option('drop')}."
        )
    return saved.model.future(horizon, level)
