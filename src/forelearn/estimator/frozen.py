"""A fitted estimator's state and predictions, which is all that the commands need.

This module does not import scikit-learn, which would dominate the commands' running time.
"""

from collections.abc import Iterator, Mapping
from numbers import Real
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from forelearn.errors import InputError, option
from forelearn.estimator.clock import Clock, time_columns
from forelearn.estimator.encoding import Encoding
from forelearn.estimator.panel import Panel
from forelearn.estimator.schedule import Schedule
from forelearn.fitting import Predictor, embed
from forelearn.rows import Array
from forelearn.tables.columns import listed
from forelearn.tables.times import Times
from forelearn.terms.contract import AdditiveClassifier, AdditiveRegressor

DEFAULT_MODEL = "learner='auto' and embedding='auto' or 'none'"


class Frozen:
    """A fitted model, whose methods take features and times that are already parsed."""

    columns_: list[Any]
    classes_: Array
    clock_: Clock
    encoding_: Encoding
    panel_: Panel | None
    predictor_: Predictor
    schedule_: Schedule | None
    latest_: Array | None = None
    """Each series' last elapsed time. None for a model of format 1 or 2."""
    static_: Mapping[Any, list[Any]] = MappingProxyType({})
    """The features that are constant within each series, with their value in each."""
    version_advice: str | None = None
    """How to restore the version of scikit-learn that saved it, if loading could not test it."""

    def __init__(self, time: Any, series: Any = None, **fit_parameters: Any) -> None:
        self.time, self.series = time, series

    @property
    def additive(self) -> bool:
        return isinstance(self.predictor_.model, AdditiveRegressor | AdditiveClassifier)

    @property
    def time_columns(self) -> list[Any]:
        return time_columns(pd.DataFrame(columns=self.columns_), self.time)

    @property
    def unknown_features(self) -> list[Any]:
        """The features whose future values a forecast must be given."""
        return [name for name in self.encoding_.names if name not in self.static_]

    def default_model(self, use: str) -> Any:
        """Return the current default model, or raise an error that says that `use` needs it."""
        if self.latest_ is None:
            raise InputError(
                f"{use} needs more than an earlier release saved of this model, so refit it."
            )
        return self._additive(use)

    def series_numbers(self, features: pd.DataFrame) -> Array:
        return self.panel_.numbers(features) if self.panel_ else np.zeros(len(features), int)

    def latest(self, series: Array) -> Array:
        """Return the last time seen of each of these series, which is -inf for a new one."""
        assert self.latest_ is not None
        return np.append(self.latest_, -np.inf)[np.minimum(series, len(self.latest_))]

    def start_forecasts_after(self, end: Times | None) -> None:
        """Start forecasts after `end`, the time of the last unlabelled row."""
        if end and self.schedule_:
            self.schedule_ = self.schedule_.moved_to(float(self.clock_.read(end).max()))

    def inputs(self, features: pd.DataFrame, times: Times) -> tuple[Array, Array]:
        """Return the numeric X and t. In a panel, X's last column is the series number."""
        X = self.encoding_.transform(features)
        if self.panel_:
            X = np.column_stack([X, self.panel_.numbers(features)])
        return X, self.clock_.read(times)

    def embedded(self, features: pd.DataFrame, times: Times) -> tuple[Array, Array]:
        X, t = self.inputs(features, times)
        return embed(self.predictor_.embedding, X, t), t

    def predict_parsed(self, features: pd.DataFrame, times: Times) -> Array:
        return self.output(features, times)

    def output(self, features: pd.DataFrame, times: Times) -> Array:
        """Return class probabilities, or values."""
        X, t = self.inputs(features, times)
        try:
            return np.asarray(self.predictor_.predict(X, t), dtype=float)
        except Exception as error:
            if not self.version_advice:
                raise
            raise InputError(
                f"This model cannot predict: {error}. {self.version_advice}"
            ) from error

    def draws(
        self, use: str, features: pd.DataFrame, times: Times, n: int, rng: Generator
    ) -> Iterator[tuple[Array, Array]]:
        """Yield batches of row positions, each with n joint draws of values or class codes."""
        return self.default_model(use).sample(*self.embedded(features, times), n, rng)

    def components_parsed(
        self, features: pd.DataFrame, times: Times, separate: list[Any] | None = None
    ) -> pd.DataFrame:
        """Return each term's effect. The features in `separate` get columns of their own."""
        inputs, sources = self.embedded(features, times), self.encoding_.sources
        if separate is None:
            components, separate = self._additive("components").components(*inputs), []
        else:
            columns = [j for j, name in enumerate(sources) if name in separate]
            components = self.default_model("by_feature").components(*inputs, columns)

        def table(terms: dict[Any, Array]) -> pd.DataFrame:
            # A term's key is its name, or the index of a separate feature's column.
            named = {
                sources[key] if isinstance(key, int) else _distinct_name(key, separate): effect
                for key, effect in terms.items()
            }
            unused = {name: 0.0 for name in separate if name not in named}
            return pd.DataFrame(named | unused, index=features.index)

        if not isinstance(self, FrozenClassifier):
            return table(components)
        by_class = {self.classes_[code]: table(terms) for code, terms in components.items()}
        if len(by_class) > 1:
            return pd.concat(by_class, axis="columns", names=["class", "term"])
        return next(iter(by_class.values()), pd.DataFrame(index=features.index))

    def _additive(self, use: str) -> Any:
        if not self.additive:
            raise InputError(f"{use} needs the default model: fit with {DEFAULT_MODEL}.")
        return self.predictor_.model


class FrozenClassifier(Frozen):
    def output(self, features: pd.DataFrame, times: Times) -> Array:
        # Trees predict in float32, whose sums are too far from 1 for scikit-learn's metrics.
        probabilities = super().output(features, times)
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict_parsed(self, features: pd.DataFrame, times: Times) -> Array:
        return self.classes_[self.output(features, times).argmax(axis=1)]


class FrozenRegressor(Frozen):
    def interval_parsed(self, features: pd.DataFrame, times: Times, level: float) -> Array:
        levels = interval_levels(level)
        return self._additive("An interval").quantiles(*self.embedded(features, times), levels)

    def quantiles_parsed(self, features: pd.DataFrame, times: Times, levels: Array) -> Array:
        return self._additive("A quantile").quantiles(*self.embedded(features, times), levels)

    def mean_and_quantiles(self, features: pd.DataFrame, times: Times, levels: Array) -> Array:
        """Return the mean and then the quantiles as columns, from one evaluation of the model."""
        model = self._additive("A quantile")
        return model.mean_and_quantiles(*self.embedded(features, times), levels)


def interval_levels(level: Any) -> Array:
    """Return the quantile levels of a central interval's two ends."""
    if not _is_level(level):
        raise InputError(
            f"{option('level')} must lie between 0 and 1, such as 0.9; it is {level!r}."
        )
    tail = max((1 - float(level)) / 2, np.finfo(float).eps)
    return np.array([tail, 1 - tail])


def checked_levels(levels: Any, name: str) -> Array:
    given = np.atleast_1d(np.array(levels, dtype=object))
    if given.ndim > 1 or not given.size:
        raise InputError(f"{name} must be a list, such as [0.1, 0.5, 0.9]; it is {levels!r}.")
    if invalid := [level for level in given if not _is_level(level)]:
        raise InputError(
            f"Each of {name} must lie between 0 and 1, such as 0.9, unlike {listed(invalid)}."
        )
    return given.astype(float)


def _is_level(level: Any) -> bool:
    return isinstance(level, Real) and 0 < float(level) < 1


def _distinct_name(term: str, features: list[Any]) -> str:
    """Rename a term that has a feature's name, such as `year` or `level`."""
    return _distinct_name(f"{term} (model)", features) if term in features else term
