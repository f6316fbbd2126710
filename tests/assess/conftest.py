import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def hourly():
    """Return a function that makes an hourly table, with the time `t`, of some columns."""

    def hourly(**columns):
        frame = pd.DataFrame(columns)
        return frame.assign(t=pd.date_range("2024-01-01", periods=len(frame), freq="h"))

    return hourly


@pytest.fixture
def rng():
    return np.random.default_rng(0)
