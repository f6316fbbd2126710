from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forelearn.embeddings.calendar import Calendar
from forelearn.embeddings.periods import Periods

NO_COLUMNS = np.zeros((1, 0))


@given(st.integers(-(10**6), 10**6))
def test_calendar_agrees_with_datetime(hours):
    moment = datetime(1970, 1, 1) + timedelta(hours=hours, minutes=30)
    features = Calendar(unit=3600, origin=1800).transform(NO_COLUMNS, np.array([hours]))
    assert features.tolist() == [[moment.hour + 0.5, moment.weekday(), moment.timetuple().tm_yday]]


def test_given_periods_become_sines_then_cosines():
    features = Periods(periods=[4, 2]).transform(np.array([[7.0]]), np.array([4 * 10**9 + 1]))
    assert features.tolist() == [[7, 1, 0, 0, -1]]


@pytest.mark.parametrize("periods", [[], [0], [-24], [np.nan]])
def test_periods_must_be_positive(periods):
    with pytest.raises(ValueError, match="periods"):
        Periods(periods=periods)
