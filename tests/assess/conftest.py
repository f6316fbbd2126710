import numpy as np
import pandas as pd
import pytest

from forelearn.tables.options import Reading
from forelearn.tables.reader import read_table


@pytest.fixture
def hourly(tmp_path):
    """Return a function that reads columns, with the target `y`, as an hourly table."""

    def hourly(**columns):
        frame = pd.DataFrame(columns)
        frame["when"] = pd.date_range("2024-01-01", periods=len(frame), freq="h")
        frame.to_csv(tmp_path / "hourly.csv", index=False)
        return read_table(tmp_path / "hourly.csv", Reading(time="when", target="y"))

    return hourly


@pytest.fixture
def rng():
    return np.random.default_rng(0)
