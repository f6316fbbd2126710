"""What the classifier and the regressor share: fitting, updating and forecasting."""

import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from forelearn.embeddings.auto.finding import Finding
from forelearn.embeddings.categories import MAX_ONE_HOT
from forelearn.embeddings.none import NoTime
from forelearn.embeddings.scaled import Scaled
from forelearn.errors import InputError
from forelearn.estimator.bounds import UNBOUNDED, checked_bounds, refuse_outside
from forelearn.estimator.clock import Clock, time_columns
from forelearn.estimator.encoding import Encoding
from forelearn.estimator.forecasting import forecast
from forelearn.estimator.frozen import (
    DEFAULT_MODEL,
    Frozen,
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
from forelearn.estimator.parameters import (
    holiday_spec,
    is_default_model,
    make_embedding,
    make_learner,
    make_terms,
    with_settings,
)
from forelearn.estimator.schedule import Schedule
from forelearn.estimator.training import Training, fitted_attribute, periods_of
from forelearn.estimator.updating import latest_times, static_columns, updated_estimator
from forelearn.fitting import Method
from forelearn.rows import Array, Rows
from forelearn.tables.columns import listed
from forelearn.tables.times import Times, read_times

CLOCKS = ("auto", "wall", "elapsed")


class TooLittleHistory(UserWarning):
    """The past is too short to learn from time, so the model ignores it."""


class RefitDue(UserWarning):
    """The data have changed so much since the fit that a refit would be better than updates."""


class Prospective(BaseEstimator, Frozen):
    """The base of the classifier and the regressor. The regressor documents the parameters."""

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
        """Also set the settings of built-in learners and embeddings, as in `learner__depth=2`."""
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
        """Fit on times that are already parsed. `columns` are those that `predict` will expect."""
        # If this fit fails, the estimator must be unfitted, not a mix of two fits.
        self.__dict__.pop("columns_", None)
        self.__dict__.pop("version_advice", None)
        if self.clock not in CLOCKS:
            raise InputError(f"clock must be one of {', '.join(CLOCKS)}, not {self.clock!r}.")
        y = checked_target(y, features)
        targets, n_classes = self._encode_targets(y)
        weight = None if sample_weight is None else checked_weights(sample_weight, len(y))
        additive = is_default_model(self.learner, self.embedding)
        if not additive:
            self._refuse_default_model_options()
        if (bounds := checked_bounds(self.bounds)) != UNBOUNDED:
            target = pd.Series(y, name="y")
            refuse_outside(target if weight is None else target[weight > 0], bounds)
            targets = targets.clip(*bounds)
        self.panel_ = None if self.series is None else Panel.fit(features, self.series)
        covariates = features.drop(columns=self.panel_.columns) if self.panel_ else features
        if additive:
            covariates = sorted_by_name(covariates)
        n_indicators = 0 if additive else MAX_ONE_HOT
        self.encoding_ = Encoding.fit(covariates, n_indicators).with_origins(covariates)
        self.clock_ = Clock.of(times, wall=self.clock != "elapsed")
        X, t = self.inputs(features, times)
        rows = Rows(X, targets, t, n_classes, self.encoding_.ranked)
        order = row_order(times.elapsed, X, targets)
        order = order if weight is None else order[weight[order] > 0]
        self.single_time_ = not np.ptp(t[order])
        training = Training(self._method(t, times), self._seed(), order, weight)
        if self.clock == "auto" and times.offset is not None and times.zone != "UTC":
            trained, self.clock_.wall = training.fit_on_best_clock(rows, times.elapsed)
        else:
            trained = training.fit(rows)
        self.predictor_, self.outliers_ = trained
        self.schedule_ = Schedule.of(self.clock_.read(times), times.dated)
        series = self.series_numbers(features)
        self.latest_ = latest_times(self, series[order], times.elapsed[order])
        # With two rows or fewer to a series, a feature may be constant by chance.
        repeated = len(series) > 2 * len(self.latest_)
        self.static_ = static_columns(self, covariates, series, {}) if repeated else {}
        self.columns_ = columns
        return self

    def update(self, X: Any, y: Any) -> Self:
        """Update the model with newer rows, at a fraction of the cost of a fit.

        The level, the seasons and the features' effects are updated. Everything else stays as
        fitted, so in time a refit is due: `refit_due_` and a `RefitDue` warning then say why.

        Parameters
        ----------
        X : DataFrame or array
            The columns that `fit` saw. Each row must be later than the last of its series.
        y : array of shape (rows,)
            The target.
        """
        features, times = self._parse(X)
        due = self.refit_due_
        self.__dict__.update(
            vars(updated_estimator(self, features, times, checked_target(y, features)))
        )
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
        """The periods, trend and motion that were detected, or None if there was no search."""
        check_is_fitted(self)
        if self.single_time_:
            return Finding(too_little_history=True)
        finding = fitted_attribute(self.predictor_, "finding_")
        if not getattr(finding, "motion", None):
            return finding
        scaled = self.predictor_.embedding
        units = scaled.span_ if isinstance(scaled, Scaled) else np.ones(self.encoding_.width)
        labels = np.asarray(getattr(self, "classes_", [])).tolist()
        named = [m.named(self.encoding_.sources, units, labels) for m in finding.motion]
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
        """Return each row's mean, or its most probable class.

        Parameters
        ----------
        X : DataFrame or array
            The columns that `fit` saw. Named ones may come in any order.
        """
        return self.predict_parsed(*self._parse(X))

    def components(self, X: Any, by_feature: bool = False) -> pd.DataFrame:
        """Return a column for each term. A row adds up to its prediction, or to a class's log odds.

        With two classes, those are the second class's. With more, the columns are (class, term).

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
        """Predict future rows, at the sampling frequency of the past.

        Parameters
        ----------
        horizon : int, str or timedelta
            A number of rows for each series, or a length such as `"90d"`.
        level : float, default 0.9
            The nominal coverage of a regressor's prediction interval.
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
            if missing := [name for name in needed if name not in frame.columns]:
                raise InputError(f"features has no column {listed(missing)}.")
            known = frame, read_times(frame[time], self.clock_.form)
        return forecast(self, horizon, level, known, quantiles, by, every)

    def _refuse_default_model_options(self) -> None:
        advice = f"the default model: fit with {DEFAULT_MODEL}."
        if self.series is not None or self.holidays is not None:
            raise InputError(f"series and holidays need {advice}")
        if self.bounds is not None:
            raise InputError(f"bounds needs {advice}")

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
        if is_default_model(self.learner, self.embedding):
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
        # `allow_nan` stays False because it applies to every column, and times cannot be missing.
        tags.input_tags.string = tags.input_tags.sparse = True
        return tags
