"""Prospective ERM as scikit-learn estimators."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets

from forelearn.errors import InputError
from forelearn.estimator.base import Prospective, RefitDue, TooLittleHistory
from forelearn.estimator.frozen import FrozenClassifier, FrozenRegressor, checked_levels
from forelearn.rows import Array

__all__ = [
    "Prospective",
    "ProspectiveClassifier",
    "ProspectiveRegressor",
    "RefitDue",
    "TooLittleHistory",
]

MAX_FLOAT_CLASSES = 20
MAX_DRAWS = 500_000_000


class ProspectiveClassifier(ClassifierMixin, Prospective, FrozenClassifier):
    """A classifier h(x, t), fitted on the past and frozen for the whole future.

    Parameters
    ----------
    time, learner, embedding, random_state, time_format, time_zone, clock, series, holidays
        As for `ProspectiveRegressor`.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> t = np.arange(300)
    >>> model = ProspectiveClassifier().fit(pd.DataFrame({"t": t}), np.where(t % 10 < 5, "a", "b"))
    >>> model.predict(pd.DataFrame({"t": [1002, 1007]})).tolist()
    ['a', 'b']
    """

    def predict_proba(self, X: Any) -> Array:
        """Return probabilities, shaped (rows, classes), in the order of `classes_`.

        Parameters
        ----------
        X : DataFrame or array
            The columns that `fit` saw.
        """
        return self.output(*self._parse(X))

    def _encode_targets(self, y: Array) -> tuple[Array, int]:
        codes, classes = pd.factorize(y, sort=True)
        # Floats may be labels, unless there are so many that the target looks continuous.
        if y.dtype.kind == "f" and (len(classes) > MAX_FLOAT_CLASSES or np.isinf(y).any()):
            check_classification_targets(y)
        self.classes_ = (
            pd.Series(classes).infer_objects().to_numpy() if y.dtype == object else classes
        )
        return codes, len(classes)


class ProspectiveRegressor(RegressorMixin, Prospective, FrozenRegressor):
    """A regressor h(x, t), fitted on the past and frozen for the whole future.

    Parameters
    ----------
    time : str, int or list, default "t"
        A column of `X`, by name or position, or several, such as `["date", "hour"]`.
    learner : str, Learner or scikit-learn estimator, default "auto"
        The built-in names include `"gbt"`, `"forest"`, `"cart"`, `"mlp"` and `"one_pass"`.
    embedding : str, list or Embedding, default "auto"
        `"auto"`, `"none"`, `"flow"`, `"calendar"`, `"fourier"`, `"monomial"`, or periods:
        `["24h", "7d"]`.
    random_state : int, RandomState or None, default 0
        Also seeds a scikit-learn learner that has no seed of its own.
    time_format : str, optional
        How to read times, such as `"day-first"`, `"unix"` or `"%d/%m/%Y"`.
    time_zone : str, optional
        Where the data is from, such as `"Europe/Rome"`.
    clock : {"auto", "wall", "elapsed"}, default "auto"
        Whether cycles follow the wall clock through daylight saving.
    series : str or list of str, optional
        The column, or the columns, that name each series of a panel.
    holidays : str, dates, dict or holidays.HolidayBase, optional
        A country such as `"US"`, a region such as `"ES-MD"`, an object of the holidays package,
        the dates themselves, or each event's dates under its name.
    bounds : (low, high), optional
        Limits that the target cannot pass, and so no prediction does. Either may be None.

    Attributes
    ----------
    outliers_ : ndarray
        The positions of the rows that were left out as outliers.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> days = pd.date_range("2024-01-01", periods=89)
    >>> sales = np.where(days.day_of_week > 4, 15, 10)
    >>> model = ProspectiveRegressor().fit(pd.DataFrame({"t": days}), sales)
    >>> model.forecast("3d")["prediction"].round().tolist()  # Saturday, Sunday, Monday
    [15.0, 15.0, 10.0]
    """

    def __init__(
        self,
        time: Any = "t",
        learner: Any = "auto",
        embedding: Any = "auto",
        random_state: Any = 0,
        *,
        time_format: str | None = None,
        time_zone: str | None = None,
        clock: str = "auto",
        series: Any = None,
        holidays: Any = None,
        bounds: Any = None,
    ) -> None:
        super().__init__(
            time,
            learner,
            embedding,
            random_state,
            time_format=time_format,
            time_zone=time_zone,
            clock=clock,
            series=series,
            holidays=holidays,
        )
        self.bounds = bounds

    def predict_interval(self, X: Any, level: float = 0.9) -> Array:
        """Return a central prediction interval's lower and upper ends, shaped (rows, 2).

        Parameters
        ----------
        X : DataFrame or array
            The columns that `fit` saw.
        level : float, default 0.9
            The nominal coverage, between 0 and 1.
        """
        return self.interval_parsed(*self._parse(X), level)

    def predict_quantiles(self, X: Any, levels: Any) -> Array:
        """Return quantiles of the predictive distribution, shaped (rows, levels).

        Parameters
        ----------
        X : DataFrame or array
            The columns that `fit` saw.
        levels : list of float
            Each between 0 and 1, such as `[0.1, 0.5, 0.9]`.
        """
        return self.quantiles_parsed(*self._parse(X), checked_levels(levels, "levels"))

    def sample(self, X: Any, n: int, random_state: Any = None) -> Array:
        """Return sample paths, drawn jointly over the rows, shaped (n, rows).

        Parameters
        ----------
        X : DataFrame or array
            The columns that `fit` saw.
        n : int
            How many paths to draw.
        random_state : int, optional
            By default, the estimator's own.
        """
        features, times = self._parse(X)
        if not isinstance(n, Integral) or not 0 < int(n) * len(features) <= MAX_DRAWS:
            raise InputError(
                f"n must be a whole number above 0 that makes at most {MAX_DRAWS:,} values; "
                f"it is {n!r}."
            )
        rng = np.random.default_rng(self._seed() if random_state is None else random_state)
        paths = np.empty((n, len(features)))
        for rows, draws in self.draws("sample", features, times, n, rng):
            paths[:, rows] = draws.T
        return paths
