"""Expanding-window cross-validation: fit each model before a cutoff, and score it after."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from forelearn.assess.baselines import last_label, naive_forecast
from forelearn.assess.changepoints import Change, scores
from forelearn.assess.metrics import METRICS, proper_metric
from forelearn.assess.models import Models
from forelearn.embeddings.auto.finding import Finding
from forelearn.errors import InputError, option
from forelearn.estimator.prospective import Prospective
from forelearn.rows import Array

CUTOFFS = np.array([4, 5, 6, 7]) / 8
"""As quantiles of the distinct times."""
CANDIDATES = ("constant", "no_time", "auto")
MIN_RECENT_ROWS = 20


@dataclass
class Diagnostics:
    """The in-sample evidence of time dependence in the first `n_train` rows."""

    n_train: int
    finding: Finding
    change: Change | None
    """In the residuals of the model without time."""
    serial_r2: float
    """Of the same residuals."""
    unexplained_change: Change | None
    """In the residuals of the model with time."""

    @property
    def periodic(self) -> bool:
        return any(period.claimed for period in self.finding.periods)

    @property
    def has_pattern(self) -> bool:
        return self.periodic or bool(self.finding.trend_claimed or self.finding.motion)

    @property
    def changed_effect(self) -> bool:
        """Whether `change` is in a feature's effect, and not in the level."""
        return self.change is not None and self.change.feature is not None

    @property
    def reported_change(self) -> Change | None:
        """The model with time tracks the level, so in its residuals only features are tested."""
        unexplained = self.unexplained_change
        if self.change is None and unexplained and unexplained.feature is not None:
            return unexplained
        return self.change

    @property
    def recent_start(self) -> int | None:
        """The first row after the last change, other than a level shift that time explains."""
        change = self.unexplained_change or (self.change if self.changed_effect else None)
        start = change.latest if change else None
        return start if start and self.n_train - start >= MIN_RECENT_ROWS else None


@dataclass
class Fold:
    """One cutoff. Its test window lasts until the next."""

    diagnostics: Diagnostics
    start: int
    """The first row after the cutoff."""
    n_test: int
    n_in_horizon: int
    recent_start: int | None
    """The first training row of the model `recent`, if there is one."""
    scored: Array
    """Which of the later rows count: not those of a series that began after the cutoff."""
    predictions: dict[str, Array]
    """By model, on every later row."""
    losses: dict[str, dict[str, Array]]
    """By metric and model, on every later row."""

    @property
    def n_train(self) -> int:
        return self.diagnostics.n_train

    def test_losses(self, metric: str, name: str) -> Array:
        return self.later_losses(metric, name)[: self.n_test]

    def horizon_losses(self, metric: str, name: str) -> Array:
        return self.later_losses(metric, name)[: self.n_in_horizon]

    def later_losses(self, metric: str, name: str) -> Array:
        return self.losses[metric][self.resolve(name)]

    def resolve(self, name: str) -> str:
        """Substitute for a model that this fold lacks. With no change, `recent` is `auto`."""
        if name in self.predictions:
            return name
        return "auto" if name == "recent" else "constant"


def cutoff_rows(t: Array) -> list[int]:
    starts = np.unique(t, return_index=True)[1]
    return starts[(CUTOFFS * len(starts)).astype(int)].tolist()


@dataclass
class Comparison:
    """The `folds`, and the `diagnostics` of the whole table. Constructing it fits the models."""

    models: Models
    metric: str
    horizon: float
    label_delay: float
    extra_models: tuple[str, ...]
    progress: Callable[[str], None]

    def __post_init__(self) -> None:
        self.table, self.t = self.models.table, self.models.table.times.elapsed
        self.proper_metric = proper_metric(self.table.classify)
        starts, n = cutoff_rows(self.t), len(self.t)
        if 2 * self.n_labelled(starts[0]) < starts[0]:
            raise InputError(
                f"{option('label_delay')} is so long that it leaves too few of the table's rows "
                "to learn from. Bring a longer history."
            )
        self.fold_duration = float(np.median(np.diff(self.t[starts])))
        self.folds: list[Fold] = []
        for k, (start, stop) in enumerate(zip(starts, [*starts[1:], n], strict=True)):
            self.folds.append(self.fold(start, stop, may_update=k % 2 == 1))
        self.progress("Looking for patterns and changes in all the rows")
        fitted = self._predict_table(("no_time", "auto"), n)
        self.fitted_values, self.diagnostics = fitted["auto"], self._diagnose(n, fitted)

    @property
    def trend(self) -> bool:
        """Whether a trend is significant, and had been found by the last cutoff."""
        found_earlier = self.folds[-1].diagnostics.finding.trend
        return bool(self.diagnostics.finding.trend_claimed and found_earlier)

    def model(self, name: str, fold: Fold) -> Prospective:
        first = fold.recent_start if name == "recent" else None
        return self.models.fit(name, fold.n_train, first or 0)

    def fold(
        self, start: int, stop: int, recent_start: int | None = None, may_update: bool = True
    ) -> Fold:
        """With `may_update`, a long table's models are updates of the last fold's, not new fits."""
        self.progress(f"Fitting on the rows before {self.table.times.show(start)}")
        models, n_train, later = self.models, self.n_labelled(start), slice(start, None)
        if may_update:
            for name in CANDIDATES:
                models.update_in_place_of_fit(name, self.folds[-1].n_train, n_train)
        fitted = self._predict_table(CANDIDATES, n_train)
        diagnostics = self._diagnose(n_train, fitted)
        predictions = {name: values[later] for name, values in fitted.items()}
        for name in self.extra_models:
            predictions[name] = models.predict(models.fit(name, n_train), later)
        recent_start = recent_start or diagnostics.recent_start
        if recent_start and recent_start < n_train:
            predictions["recent"] = models.predict(
                models.fit("recent", n_train, recent_start), later
            )
        else:
            recent_start = None
        predictions |= self._baselines(start, n_train, predictions["constant"])

        y, n_test = models.targets(n_train)[later], stop - start
        scored = np.isin(models.series[later], models.series[:n_train])
        if not scored[:n_test].any():
            scored[:] = True
        losses = {
            metric: {
                name: _losses(metric, predicted, y, n_test, scored)
                for name, predicted in predictions.items()
            }
            for metric in {self.metric, self.proper_metric}
        }
        n_in_horizon = max(int(np.searchsorted(self.t, self.t[start] + self.horizon)) - start, 1)
        return Fold(
            diagnostics, start, n_test, n_in_horizon, recent_start, scored, predictions, losses
        )

    def n_labelled(self, start: int) -> int:
        """Count the rows whose labels have arrived when the row `start` is predicted."""
        return min(int(np.searchsorted(self.t, self.t[start] - self.label_delay, "right")), start)

    def _predict_table(self, names: tuple[str, ...], n_train: int) -> dict[str, Array]:
        """Predict every row. Without features, `no_time` and `constant` are one model."""
        models = {name: self.models.fit(name, n_train) for name in names}
        predict = cache(lambda model: self.models.predict(model, slice(None)))
        return {name: predict(model) for name, model in models.items()}

    def _diagnose(self, n_train: int, fitted: dict[str, Array]) -> Diagnostics:
        models, features = self.models, self.table.features
        y, finding = models.targets(n_train), models.fit("auto", n_train).finding_ or Finding()
        no_time, auto = (
            scores(fitted[name][:n_train], y, features, self.t, models.series)
            for name in ("no_time", "auto")
        )
        return Diagnostics(n_train, finding, no_time.change(), no_time.serial_r2(), auto.change())

    def _baselines(self, start: int, n_train: int, constant: Array) -> dict[str, Array]:
        rows = np.arange(start, len(self.t))
        seasonal = naive_forecast(self.models, np.full(len(rows), n_train), rows, constant)
        newest = last_label(self.models, n_train, slice(start, None), self.label_delay, constant)
        return ({} if seasonal is None else {"seasonal_naive": seasonal}) | {"last_label": newest}


def _losses(metric: str, predicted: Array, y: Array, n_test: int, scored: Array) -> Array:
    """A row that is not scored gets the mean loss of those that are, and so changes no risk."""
    losses = np.zeros(len(y))
    # A row's loss under AUC depends on the other rows, so the test window is scored separately.
    for rows in np.split(np.arange(len(y)), [n_test]):
        counted = rows[scored[rows]] if scored[rows].any() else rows
        if len(counted):
            counted_losses = METRICS[metric].loss(predicted[counted], y[counted])
            losses[rows] = counted_losses.mean()
            losses[counted] = counted_losses
    return losses


def refitted_losses(folds: list[Fold], metric: str, name: str) -> Array:
    """Return the losses of a model that is refitted at every cutoff."""
    return np.concatenate([np.empty(0), *(fold.test_losses(metric, name) for fold in folds)])
