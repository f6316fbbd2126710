"""Prospective ERM as scikit-learn estimators."""

import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from forelearn.embeddings.auto.finding import Finding
from forelearn.embeddings.categories import MOST_INDICATORS
from forelearn.embeddings.none import NoTime
from forelearn.embeddings.scaled import Scaled
from forelearn.errors import InputError
from forelearn.estimator.ahead import Schedule
from forelearn.estimator.bounds import UNBOUNDED, checked_bounds, refuse_outside
from forelearn.estimator.clock import Clock, time_columns
from forelearn.estimator.encoding import Encoding
from forelearn.estimator.frozen import (
    DEFAULT,
    Frozen,
    FrozenClassifier,
    FrozenRegressor,
    checked_levels,
)
from forelearn.estimator.inputs import (
    as_frame,
    checked_target,
    checked_weights,
    row_order,
    same_columns,
    sorted_by_name,
)
from forelearn.estimator.panel import Panel
from forelearn.estimator.parts import (
    asks_for_terms,
    holiday_spec,
    make_embedding,
    make_learner,
    make_terms,
    with_settings,
)
from forelearn.estimator.planning import forecast
from forelearn.estimator.training import Training, periods_of, reported
from forelearn.estimator.updating import latest_times, static_columns, with_rows
from forelearn.fitting import Method
from forelearn.rows import Array, Rows
from forelearn.tables.columns import listed
from forelearn.tables.times import Times, read_times

CLOCKS = ("auto", "wall", "elapsed")
MOST_FRACTIONS = 20
MOST_DRAWS = 500_000_000


class TooLittleHistory(UserWarning):
    """The past is too short to learn from time, so the model ignores it."""


class RefitDue(UserWarning):
    """Updates have taken the model so far that a new fit would be better."""


class Prospective(BaseEstimator, Frozen):
    """What the classifier and the regressor share. The regressor lists the parameters."""

    bounds: Any = None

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
    ) -> None:
        self.time = time
        self.learner = learner
        self.embedding = embedding
        self.random_state = random_state
        self.time_format = time_format
        self.time_zone = time_zone
        self.clock = clock
        self.series = series
        self.holidays = holidays

    def set_params(self, **params: Any) -> Self:
        """Also reach the settings of the package's own parts, as in `learner__depth=2`."""
        for role in ("learner", "embedding"):
            part = params.get(role, getattr(self, role))
            nested = [name for name in params if name.startswith(f"{role}__")]
            if nested and not hasattr(part, "set_params"):
                changes = {name.removeprefix(f"{role}__"): params.pop(name) for name in nested}
                params[role] = with_settings(role, part, changes)
        return super().set_params(**params)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from the past. The rows may come in any order, and times may repeat.

        Parameters
        ----------
        X : DataFrame of pandas or polars, or array
            The time, and any features. Text is read as categories, and cells may be missing.
        y : array of shape (rows,)
            The target.
        sample_weight : array of shape (rows,), optional
            Relative weights. A row with weight zero is left out.
        """
        frame = as_frame(X)
        if not len(frame):
            raise InputError("X has no rows.")
        time = time_columns(frame, self.time)
        times = read_times(frame[time], self.time_format, self.time_zone)
        self.fit_parsed(frame.drop(columns=time), times, y, frame.columns.tolist(), sample_weight)
        if self.finding_ and self.finding_.too_little_history:
            message = f"Too little history in column {times.name!r}: this model ignores time."
            warnings.warn(message, TooLittleHistory, stacklevel=2)
        if not self.converged_:
            message = "The fit did not converge: its predictions and intervals may be inaccurate."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def fit_parsed(
        self,
        features: pd.DataFrame,
        times: Times,
        y: Any,
        columns: list[Any],
        sample_weight: Any = None,
    ) -> Self:
        """Fit on times that are already read. `columns` are those that `predict` will expect."""
        # A fit that fails must not leave the earlier model behind the new encoding.
        vars(self).pop("columns_", None)
        vars(self).pop("version_advice", None)
        if self.clock not in CLOCKS:
            raise InputError(f"clock must be one of {', '.join(CLOCKS)}, not {self.clock!r}.")
        y = checked_target(y, features)
        targets, n_classes = self._encode_targets(y)
        weight = None if sample_weight is None else checked_weights(sample_weight, len(y))
        summed = asks_for_terms(self.learner, self.embedding)
        if not summed and (self.series is not None or self.holidays is not None):
            raise InputError(f"series and holidays need the default model: fit with {DEFAULT}.")
        if not summed and self.bounds is not None:
            raise InputError(f"bounds needs the default model: fit with {DEFAULT}.")
        if (bounds := checked_bounds(self.bounds)) != UNBOUNDED:
            target = pd.Series(y, name="y")
            refuse_outside(target if weight is None else target[weight > 0], bounds)
            targets = targets.clip(*bounds)
        self.panel_ = None if self.series is None else Panel.fit(features, self.series)
        others = features.drop(columns=self.panel_.columns) if self.panel_ else features
        others = sorted_by_name(others) if summed else others
        self.encoding_ = Encoding.fit(others, 0 if summed else MOST_INDICATORS).with_origins(others)
        self.clock_ = Clock.of(times, wall=self.clock != "elapsed")
        X, t = self.inputs(features, times)
        rows = Rows(X, targets, t, n_classes, self.encoding_.ranked)
        order = row_order(times.elapsed, X, targets)
        order = order if weight is None else order[weight[order] > 0]
        self.single_time_ = not np.ptp(t[order])
        training = Training(self._method(t, times), self._seed(), order, weight)
        if self.clock == "auto" and times.offset is not None and times.zone != "UTC":
            trained, self.clock_.wall = training.on_best_clock(rows, times.elapsed)
        else:
            trained = training.on(rows)
        self.predictor_, self.outliers_ = trained
        self.schedule_ = Schedule.of(self.clock_.read(times), times.dated)
        series = self.series_numbers(features)
        self.latest_ = latest_times(self, series[order], times.elapsed[order])
        repeated = len(series) > 2 * len(self.latest_)
        self.static_ = static_columns(self, others, series, {}) if repeated else {}
        self.columns_ = columns
        return self

    def update(self, X: Any, y: Any) -> Self:
        """Move the model on with newer rows, at a small part of the cost of a fit.

        The level, the seasons and the features' effects follow the rows. What else was learned
        stays, so in time a refit is due: `refit_due_` and a `RefitDue` warning then say why.

        Parameters
        ----------
        X : DataFrame or array
            The columns that `fit` saw. Each row must be later than the last of its series.
        y : array of shape (rows,)
            The target.
        """
        features, times = self._parse(X)
        due = self.refit_due_
        self.__dict__.update(vars(with_rows(self, features, times, checked_target(y, features))))
        if self.refit_due_ and not due:
            warnings.warn(f"A refit is due: {self.refit_due_}.", RefitDue, stacklevel=2)
        return self

    @property
    def refit_due_(self) -> str | None:
        """Why the model should be fitted again on all the rows, or None while updates will do."""
        check_is_fitted(self)
        updates = getattr(self.predictor_.model, "updates", None)
        return updates and updates.refit

    @property
    def periods_(self) -> list[Any]:
        """The periods in use: numbers in the time's own unit, or Timedeltas for dates."""
        check_is_fitted(self)
        lengths = periods_of(self.predictor_)
        return [pd.Timedelta(seconds=p) for p in lengths] if self.clock_.dated else lengths

    @property
    def finding_(self) -> Finding | None:
        """What was found in the past and how surely, or None if nothing looked."""
        check_is_fitted(self)
        if self.single_time_:
            return Finding(too_little_history=True)
        finding = reported(self.predictor_, "finding_")
        if not getattr(finding, "motion", None):
            return finding
        scaled = self.predictor_.embedding
        units = scaled.span_ if isinstance(scaled, Scaled) else np.ones(self.encoding_.width)
        labels = np.asarray(getattr(self, "classes_", [])).tolist()
        named = [each.named(self.encoding_.sources, units, labels) for each in finding.motion]
        return replace(finding, motion=named)

    @property
    def converged_(self) -> bool:
        """False if the default model's solver stopped before it had converged."""
        check_is_fitted(self)
        return bool(getattr(self.predictor_.model, "converged", True))

    @property
    def n_features_in_(self) -> int:
        return len(self.columns_)

    @property
    def feature_names_in_(self) -> Array:
        if not all(isinstance(name, str) for name in self.columns_):
            raise AttributeError("The columns that fit saw have no names.")
        return np.array(self.columns_, dtype=object)

    def predict(self, X: Any) -> Array:
        """Return each row's mean, or its likeliest class.

        Parameters
        ----------
        X : DataFrame or array
            The columns that `fit` saw. Named ones may come in any order.
        """
        return self.predict_parsed(*self._parse(X))

    def components(self, X: Any, by_feature: bool = False) -> pd.DataFrame:
        """Return a column for each term. A row adds up to its prediction, or to a class's log odds.

        With two classes they are the second's odds. With more, the columns are (class, term).

        Parameters
        ----------
        X : DataFrame or array
            The columns that `fit` saw.
        by_feature : bool, default False
            Give each feature a column under its own name: its effect, against its typical values.
        """
        features, times = self._parse(X)
        return self.components_parsed(features, times, self.encoding_.names if by_feature else None)

    def forecast(
        self,
        horizon: Any,
        level: float = 0.9,
        features: Any = None,
        quantiles: Any = None,
        by: Any = None,
        every: Any = None,
    ) -> pd.DataFrame:
        """Make the future's rows at the pace of the past, and predict them.

        Parameters
        ----------
        horizon : int, str or timedelta
            A number of rows for each series, or a length such as `"90d"`.
        level : float, default 0.9
            The share of outcomes that a regressor's interval should hold.
        features : DataFrame, optional
            The future's known features, with a row for each series and time.
        quantiles : list of float, optional
            Adds a column for each, such as `quantile_0.95`.
        by : list of str, optional
            Total the series, keeping these of the columns that name them. `[]` totals all.
        every : str or timedelta, optional
            Total over spans of this length. Months, quarters and years follow the calendar.

        Returns
        -------
        DataFrame
            The time, the series if any, and `prediction`. A regressor adds `lower` and `upper`,
            and a classifier each class's probability. With `every`, the time is a span's start,
            and `partial` marks a span that the horizon does not fill.
        """
        check_is_fitted(self)
        known = None
        if features is not None:
            frame, time = as_frame(features), self.time_columns
            needed = [*time, *(self.panel_.columns if self.panel_ else []), *self.unknown_features]
            if lacking := [name for name in needed if name not in frame.columns]:
                raise InputError(f"features has no column {listed(lacking)}.")
            known = frame, read_times(frame[time], self.clock_.form)
        return forecast(self, horizon, level, known, quantiles, by, every)

    def _parse(self, X: Any) -> tuple[pd.DataFrame, Times]:
        check_is_fitted(self)
        frame = same_columns(as_frame(X), self.columns_, type(self).__name__)
        if not len(frame):
            raise InputError("X has no rows.")
        time = time_columns(frame, self.time, self.columns_)
        return frame, read_times(frame[time], self.clock_.form)

    def _encode_targets(self, y: Array) -> tuple[Array, int]:
        return check_array(y, dtype=np.float64, ensure_2d=False, input_name="y"), 0

    def _method(self, t: Array, times: Times) -> Method:
        dated = times.dated
        if asks_for_terms(self.learner, self.embedding):
            terms = make_terms(self.learner, self.embedding, dated, panel=self.series is not None)
            holidays = holiday_spec(self.holidays, times) or terms.holidays
            bounds = terms.bounds if self.bounds is None else checked_bounds(self.bounds)
            groups = self.panel_.groups if self.panel_ else ()
            return Method(NoTime(), replace(terms, holidays=holidays, bounds=bounds, groups=groups))
        embedding = make_embedding(self.embedding, dated).for_inputs((), self.encoding_.coded)
        learner = make_learner(self.learner, t, dated)
        embedding = NoTime() if self.single_time_ else embedding
        return Method(embedding, learner, scale_inputs=not learner.accepts_missing)

    def _seed(self) -> int:
        seed = self.random_state
        return int(seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "columns_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # `allow_nan` stays False because it speaks for every column, and times cannot be missing.
        tags.input_tags.string = tags.input_tags.sparse = True
        return tags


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
        # Fractions may be labels, unless there are so many that they look like measurements.
        if y.dtype.kind == "f" and (len(classes) > MOST_FRACTIONS or np.isinf(y).any()):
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
        The positions of the rows that were taken for mistakes, and left out.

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
        """Return the lower and upper ends, shaped (rows, 2), that hold that share of outcomes.

        Parameters
        ----------
        X : DataFrame or array
            The columns that `fit` saw.
        level : float, default 0.9
            The share, between 0 and 1.
        """
        return self.interval_parsed(*self._parse(X), level)

    def predict_quantiles(self, X: Any, levels: Any) -> Array:
        """Return quantiles of the distribution that gives the intervals, shaped (rows, levels).

        Parameters
        ----------
        X : DataFrame or array
            The columns that `fit` saw.
        levels : list of float
            Each between 0 and 1, such as `[0.1, 0.5, 0.9]`.
        """
        return self.quantiles_parsed(*self._parse(X), checked_levels(levels, "levels"))

    def sample(self, X: Any, n: int, random_state: Any = None) -> Array:
        """Return outcomes that are drawn jointly over the rows, shaped (n, rows).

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
        if not isinstance(n, Integral) or not 0 < int(n) * len(features) <= MOST_DRAWS:
            raise InputError(
                f"n must be a whole number above 0 that makes at most {MOST_DRAWS:,} values; "
                f"it is {n!r}."
            )
        rng = np.random.default_rng(self._seed() if random_state is None else random_state)
        paths = np.empty((n, len(features)))
        for rows, draws in self.draws("sample", features, times, n, rng):
            paths[:, rows] = draws.T
        return paths
