"""What a fitted estimator knows and answers. It is all that the commands need of a saved model.

Nothing here imports scikit-learn, which would take them longer than all their work.
"""

from collections.abc import Iterator, Mapping
from numbers import Real
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from forelearn.errors import InputError, option
from forelearn.estimator.ahead import Schedule
from forelearn.estimator.clock import Clock, time_columns
from forelearn.estimator.encoding import Encoding
from forelearn.estimator.panel import Panel
from forelearn.fitting import Predictor, embed
from forelearn.rows import Array
from forelearn.tables.columns import listed
from forelearn.tables.times import Times
from forelearn.terms.contract import AdditiveClassifier, AdditiveRegressor

DEFAULT = "learner='auto' and embedding='auto' or 'none'"


class Frozen:
    """Its methods take features and times that are already read."""

    columns_: list[Any]
    classes_: Array
    clock_: Clock
    encoding_: Encoding
    panel_: Panel | None
    predictor_: Predictor
    schedule_: Schedule | None
    latest_: Array | None = None
    """Each series' last elapsed time. A model of an earlier format does not know them."""
    static_: Mapping[Any, list[Any]] = MappingProxyType({})
    """The features that have had one value in each series, with those values."""
    version_advice: str | None = None
    """How to restore the version of scikit-learn that saved it, if loading could not test it."""

    def __init__(self, time: Any, series: Any = None, **for_fitting: Any) -> None:
        self.time, self.series = time, series

    @property
    def additive(self) -> bool:
        return isinstance(self.predictor_.model, AdditiveRegressor | AdditiveClassifier)

    @property
    def time_columns(self) -> list[Any]:
        return time_columns(pd.DataFrame(columns=self.columns_), self.time)

    @property
    def unknown_features(self) -> list[Any]:
        """Those whose future values a forecast must be given."""
        return [name for name in self.encoding_.names if name not in self.static_]

    def current(self, use: str) -> Any:
        """Return the default model, unless it is another or was saved in an earlier format."""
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

    def end_with(self, end: Times | None) -> None:
        """Have forecasts start after this time, up to which rows came without a target."""
        if end and self.schedule_:
            self.schedule_ = self.schedule_.moved_to(float(self.clock_.read(end).max()))

    def inputs(self, features: pd.DataFrame, times: Times) -> tuple[Array, Array]:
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
        """Yield some rows' positions and n joint draws of their values or their classes' codes."""
        return self.current(use).sample(*self.embedded(features, times), n, rng)

    def components_parsed(
        self, features: pd.DataFrame, times: Times, apart: list[Any] | None = None
    ) -> pd.DataFrame:
        """The features that are listed in `apart` get columns of their own."""
        inputs, sources = self.embedded(features, times), self.encoding_.sources
        if apart is None:
            parts = self._additive("components").components(*inputs)
        else:
            columns = [k for k, name in enumerate(sources) if name in apart]
            parts = self.current("by_feature").components(*inputs, columns)

        def table(terms: dict[Any, Array]) -> pd.DataFrame:
            named = {
                sources[part] if isinstance(part, int) else _apart_from(part, apart or []): values
                for part, values in terms.items()
            }
            idle = {name: 0.0 for name in apart or [] if name not in named}
            return pd.DataFrame(named | idle, index=features.index)

        if not isinstance(self, FrozenClassifier):
            return table(parts)
        each = {self.classes_[label]: table(terms) for label, terms in parts.items()}
        if len(each) > 1:
            return pd.concat(each, axis="columns", names=["class", "term"])
        return next(iter(each.values()), pd.DataFrame(index=features.index))

    def _additive(self, use: str) -> Any:
        if not self.additive:
            raise InputError(f"{use} needs the default model: fit with {DEFAULT}.")
        return self.predictor_.model


class FrozenClassifier(Frozen):
    def output(self, features: pd.DataFrame, times: Times) -> Array:
        # Trees answer in single precision, which scikit-learn's metrics find too far from 1.
        probabilities = super().output(features, times)
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict_parsed(self, features: pd.DataFrame, times: Times) -> Array:
        return self.classes_[self.output(features, times).argmax(axis=1)]


class FrozenRegressor(Frozen):
    def interval_parsed(self, features: pd.DataFrame, times: Times, level: float) -> Array:
        levels = tails(level)
        return self._additive("An interval").quantiles(*self.embedded(features, times), levels)

    def quantiles_parsed(self, features: pd.DataFrame, times: Times, levels: Array) -> Array:
        return self._additive("A quantile").quantiles(*self.embedded(features, times), levels)


def tails(level: Any) -> Array:
    """Return the levels of the quantiles at which a central interval ends."""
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
    if wrong := [level for level in given if not _is_level(level)]:
        raise InputError(
            f"Each of {name} must lie between 0 and 1, such as 0.9, unlike {listed(wrong)}."
        )
    return given.astype(float)


def _is_level(level: Any) -> bool:
    return isinstance(level, Real) and 0 < float(level) < 1


def _apart_from(term: str, features: list[Any]) -> str:
    """A feature keeps its name, even if that is `year` or `level`."""
    return _apart_from(f"{term} (model)", features) if term in features else term
