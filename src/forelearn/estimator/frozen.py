"""What a fitted estimator knows and answers. It is all that the commands need of a saved model.

Nothing here imports scikit-learn, which would take them longer than all their work.
"""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from forelearn.errors import InputError, option
from forelearn.estimator.ahead import Schedule, as_column
from forelearn.estimator.clock import Clock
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

    def __init__(self, time: Any, series: Any = None, **for_fitting: Any) -> None:
        self.time, self.series = time, series

    def predict_parsed(self, features: pd.DataFrame, times: Times) -> Array:
        return self.output(features, times)

    def output(self, features: pd.DataFrame, times: Times) -> Array:
        """Return class probabilities, or values."""
        return np.asarray(self.predictor_.predict(*self._inputs(features, times)), dtype=float)

    def components_parsed(self, features: pd.DataFrame, times: Times) -> pd.DataFrame:
        model, inputs = self._terms("components", features, times)
        if isinstance(model, AdditiveRegressor):
            return pd.DataFrame(model.components(*inputs), index=features.index)
        each = {
            self.classes_[label]: pd.DataFrame(terms, index=features.index)
            for label, terms in model.components(*inputs).items()
        }
        if len(each) > 1:
            return pd.concat(each, axis="columns", names=["class", "term"])
        return next(iter(each.values()), pd.DataFrame(index=features.index))

    def future(self, horizon: Any, level: float) -> pd.DataFrame:
        if self.encoding_.names:
            raise InputError(
                f"This model needs the future's {listed(self.encoding_.names)}, so it cannot "
                "make the rows itself. Give them to predict."
            )
        if self.schedule_ is None:
            raise InputError("This model does not know the pace of its rows. Fit it again.")
        labels = self.panel_.labels if self.panel_ else [None]
        t = self.schedule_.after(horizon, self.clock_.dated, len(labels))
        time = [name for name in self.columns_ if name != self.series]
        name = time[0] if len(time) == 1 else "time"
        clock = self.clock_
        if clock.wall and clock.zone and self.schedule_.round_the_clock:
            # Such rows go on through the hour that daylight saving repeats, and skip no other.
            t = t - clock.times(np.array([self.schedule_.last]), "").offset
            clock = replace(clock, wall=False)
        times = clock.times(np.tile(t, len(labels)), str(name))
        rows = pd.DataFrame({name: as_column(times)})
        if self.panel_:
            rows[self.series] = pd.Series(labels).repeat(len(t)).to_numpy()
        answers = {
            "prediction": self.predict_parsed(rows, times),
            **self._spread(rows, times, level),
        }
        if taken := [name for name in rows if name in answers]:
            raise InputError(f"The forecast has its own column {listed(taken)}. Rename yours.")
        return rows.assign(**answers)

    def _spread(self, features: pd.DataFrame, times: Times, level: float) -> dict[str, Array]:
        raise NotImplementedError

    def _inputs(self, features: pd.DataFrame, times: Times) -> tuple[Array, Array]:
        X = self.encoding_.transform(features)
        if self.panel_:
            X = np.column_stack([X, self.panel_.numbers(features)])
        return X, self.clock_.read(times)

    def _terms(
        self, use: str, features: pd.DataFrame, times: Times
    ) -> tuple[Any, tuple[Array, Array]]:
        model = self.predictor_.model
        if not isinstance(model, AdditiveRegressor | AdditiveClassifier):
            raise InputError(f"{use} needs the default model: fit with {DEFAULT}.")
        X, t = self._inputs(features, times)
        return model, (embed(self.predictor_.embedding, X, t), t)


class FrozenClassifier(Frozen):
    def output(self, features: pd.DataFrame, times: Times) -> Array:
        # Trees answer in single precision, which scikit-learn's metrics find too far from 1.
        probabilities = super().output(features, times)
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict_parsed(self, features: pd.DataFrame, times: Times) -> Array:
        return self.classes_[self.output(features, times).argmax(axis=1)]

    def _spread(self, features: pd.DataFrame, times: Times, level: float) -> dict[str, Array]:
        columns = zip(self.classes_, self.output(features, times).T, strict=True)
        return {f"probability_{label}": column for label, column in columns}


class FrozenRegressor(Frozen):
    def interval_parsed(self, features: pd.DataFrame, times: Times, level: float) -> Array:
        if not _is_level(level):
            raise InputError(
                f"{option('level')} must lie between 0 and 1, such as 0.9; it is {level!r}."
            )
        model, inputs = self._terms("An interval", features, times)
        tail = max((1 - float(level)) / 2, np.finfo(float).eps)
        return model.quantiles(*inputs, np.array([tail, 1 - tail]))

    def quantiles_parsed(self, features: pd.DataFrame, times: Times, levels: Any) -> Array:
        given = np.atleast_1d(np.array(levels, dtype=object))
        if given.ndim > 1 or not given.size:
            raise InputError(f"levels must be a list, such as [0.1, 0.5, 0.9]; it is {levels!r}.")
        if wrong := [level for level in given if not _is_level(level)]:
            raise InputError(
                f"Each of levels must lie between 0 and 1, such as 0.9, unlike {listed(wrong)}."
            )
        model, inputs = self._terms("A quantile", features, times)
        return model.quantiles(*inputs, given.astype(float))

    def _spread(self, features: pd.DataFrame, times: Times, level: float) -> dict[str, Array]:
        if not isinstance(self.predictor_.model, AdditiveRegressor):
            return {}
        return dict(
            zip(("lower", "upper"), self.interval_parsed(features, times, level).T, strict=True)
        )


def _is_level(level: Any) -> bool:
    return isinstance(level, Real) and 0 < float(level) < 1
