"""The additive predictor, its boosted trees, and the regression and classification models."""

from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np

from forelearn.decision_trees import DecisionTrees
from forelearn.embeddings.auto.finding import Finding
from forelearn.glm import softmax
from forelearn.rows import Array
from forelearn.storage.format_2.bases import KernelRidge, Linear
from forelearn.storage.format_2.points import Effects, Layout, Points, Term, by_name, variance_of
from forelearn.terms.contract import AdditiveClassifier, AdditiveRegressor


@dataclass
class BoxCox:
    bend: float
    """The exponent, lambda."""

    def mean(self, total: Array) -> Array:
        if not self.bend:
            return 1 + total
        return 1 + np.expm1(np.clip(self.bend * total, -30, 30)) / self.bend


@dataclass
class Logit:
    def mean(self, total: Array) -> Array:
        return (1 + np.tanh(total.clip(-30, 30) / 2)) / 2


@dataclass
class Trees(Term):
    shapes: list[Linear]
    periods: list[float]
    calendar: bool
    boosters: list[DecisionTrees] = field(default_factory=list)
    unit: float = 1.0
    grain: float = 1.0

    def __post_init__(self) -> None:
        # A file that lacks the arrays holds the trees in XGBoost's format alone.
        self.boosters = [
            trees if isinstance(trees, DecisionTrees) else DecisionTrees.of_boosters([trees])
            for trees in self.boosters
        ]

    def effects(self, points: Points) -> Effects:
        effects = by_name(basis.effects(points) for basis in self.shapes)
        if self.boosters:
            total = sum(effects.values(), np.zeros(len(points.t))) / self.grain
            inputs = _tree_inputs(points, total, self.periods, self.calendar)
            by_booster = [trees.total(inputs)[:, 0] for trees in self.boosters]
            effects["interactions"] = self.unit * np.mean(by_booster, axis=0, dtype=float)
        return effects

    def variance(self, points: Points) -> Array:
        return variance_of(self.shapes, points)


@dataclass
class Sum(Term):
    terms: list[Term]
    link: BoxCox | Logit

    def effects(self, points: Points) -> Effects:
        return by_name(term.effects(points) for term in self.terms)

    def variance(self, points: Points) -> Array:
        return variance_of(self.terms, points)

    def total(self, points: Points) -> Array:
        return sum(self.effects(points).values(), np.zeros(len(points.t)))


@dataclass
class Values(AdditiveRegressor):
    """A regression model."""

    layout: Layout
    finding_: Finding
    sum: Sum
    origin: float
    sizes: Array
    """Each series' scale, and last that of a new series."""
    least: float
    """The lower bound of predictions."""
    noise: Array
    """Evenly spaced quantiles of the residuals."""
    noisiness: Array
    """Each series' factor on the residuals."""
    caution: float
    """The factor that inflates the predictive variance."""
    outliers: Array

    def predict(self, X: Array, t: Array) -> Array:
        points = self.layout.points(X, t)
        return self._values(points.in_batches(self.sum.total), self.sizes[points.series])

    def quantiles(self, X: Array, t: Array, levels: Array) -> Array:
        """Return the ends of the central intervals, which meet at the prediction."""
        points = self.layout.points(X, t)
        total, series = points.in_batches(self.sum.total)[:, None], points.series[:, None]
        z = np.array([NormalDist().inv_cdf(level) for level in levels])
        variance = self.caution * z**2 * points.in_batches(self.sum.variance)[:, None]
        noise = np.interp(levels, np.linspace(0, 1, len(self.noise)), self.noise)
        end = total + np.sign(z) * np.sqrt((noise * self.noisiness[series]) ** 2 + variance)
        # A new series may be as small or as large as the known ones.
        new_sizes = np.quantile(self.sizes[:-1], [levels, 1 - levels])
        ends = [self._values(end, np.where(series < 0, s, self.sizes[series])) for s in new_sizes]
        return np.where(z < 0, np.minimum(*ends), np.maximum(*ends))

    def mean_and_quantiles(self, X: Array, t: Array, levels: Array) -> Array:
        return np.column_stack([self.predict(X, t), self.quantiles(X, t, levels)])

    def components(self, X: Array, t: Array) -> Effects:
        points = self.layout.points(X, t)
        effects = self.sum.effects(points)
        cumulative = self._values(np.cumsum([*effects.values()], axis=0), self.sizes[points.series])
        return dict(zip(effects, np.diff(cumulative, axis=0, prepend=0), strict=True))

    def _values(self, total: Array, size: Array) -> Array:
        return np.maximum(self.origin + size * self.sum.link.mean(total), self.least)


@dataclass
class Labels(AdditiveClassifier):
    """One-versus-rest logistic models."""

    layout: Layout
    finding_: Finding
    sums: dict[int, Sum]
    seen: list[int]
    n_classes: int

    def predict(self, X: Array, t: Array) -> Array:
        return self.layout.points(X, t).in_batches(self._probabilities)

    def _probabilities(self, points: Points) -> Array:
        p = np.zeros((len(points.t), self.n_classes))
        for label, logit in self.sums.items():
            p[:, label] = logit.link.mean(logit.total(points) * _shrinkage(logit.variance(points)))
        if len(self.sums) < len(self.seen):
            p[:, self.seen[0]] = 1 - p.sum(axis=1)
        return p / p.sum(axis=1, keepdims=True)

    def components(self, X: Array, t: Array) -> dict[int, Effects]:
        points = self.layout.points(X, t)
        return {label: logit.effects(points) for label, logit in self.sums.items()}


@dataclass
class JointSum:
    shares: Array
    """The class priors."""
    intercept: Array
    shapes: list[Linear]
    periods: list[float]
    calendar: bool
    axes: Array
    likeness: KernelRidge | None = None
    trees: DecisionTrees | None = None

    def effects(self, points: Points) -> Effects:
        level = {"level": np.tile(self.intercept, (len(points.t), 1))}
        kernel_ridge = (
            {"features": points.in_batches(self.likeness.predict, 2000)} if self.likeness else {}
        )
        effects = by_name([level, *(basis.effects(points) for basis in self.shapes), kernel_ridge])
        if self.trees:
            total = np.asarray(sum(effects.values())) @ self.axes.T
            inputs = _tree_inputs(points, total, self.periods, self.calendar)
            effects["interactions"] = self.trees.total(inputs)
        return effects


@dataclass
class JointLabels(AdditiveClassifier):
    """A multinomial logistic model."""

    layout: Layout
    finding_: Finding
    sum: JointSum
    seen: list[int]
    n_classes: int

    def predict(self, X: Array, t: Array) -> Array:
        return self.layout.points(X, t).in_batches(self._probabilities)

    def _probabilities(self, points: Points) -> Array:
        p = np.zeros((len(points.t), self.n_classes))
        prior, logits = np.log(self.sum.shares), sum(self.sum.effects(points).values())
        shrinkage = _shrinkage(variance_of(self.sum.shapes, points))[:, None]
        p[:, self.seen] = softmax(prior + (logits - prior) * shrinkage)
        return p

    def components(self, X: Array, t: Array) -> dict[int, Effects]:
        effects = self.sum.effects(self.layout.points(X, t))
        return {
            label: {name: effect[:, column] for name, effect in effects.items()}
            for column, label in enumerate(self.seen)
        }


def _tree_inputs(points: Points, total: Array, periods: list[float], calendar: bool) -> Array:
    columns = [points.X, points.series, np.round(total)]
    columns += [(points.t / period).round(6) % 1 for period in periods]
    columns += [points.weekday, points.day_off, points.since_holiday] if calendar else []
    return np.column_stack(columns).astype(np.float32)


def _shrinkage(variance: Array) -> Array:
    """MacKay's approximation to the mean of a logistic function of a normal variable."""
    return 1 / np.sqrt(1 + np.pi / 8 * variance.clip(max=8))
