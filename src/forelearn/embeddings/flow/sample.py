"""The rows and columns in which a motion is sought."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from forelearn.embeddings.flow import priors
from forelearn.embeddings.flow.class_densities import ClassDensities
from forelearn.embeddings.flow.motions import Frame
from forelearn.embeddings.flow.paths import random_walk_basis
from forelearn.embeddings.flow.registration import Registration
from forelearn.embeddings.flow.rule import FULL_ITERATIONS, Rule, Target
from forelearn.embeddings.flow.screening import Spectrum, cosines, informative_columns, time_bins
from forelearn.embeddings.thinning import thinned
from forelearn.rows import Array

MIN_GROUP_ROWS, SLICES, LEVEL_KNOTS, MAX_CATEGORICAL = 8, 3, 9, 200
OUTLIER = 12.0
"""In interdecile ranges. A row so far out would determine the flow by itself."""


@dataclass
class Sample:
    """Complete rows, in the units of the frame."""

    frame: Frame
    x: Array
    t: Array
    target: Target
    members: Array
    """One-hot, for the `groups` with enough rows to estimate a density."""
    labels: list[int]
    """The groups' classes, if they are all the classes."""

    def __getitem__(self, rows: Array) -> Sample:
        x, t, members = self.x[rows], self.t[rows], self.members[rows]
        return replace(self, x=x, t=t, target=self.target[rows], members=members)

    def with_level(self) -> Sample:
        """Add a linear trend and a random walk to the covariates."""
        level = [self.t[:, None], random_walk_basis(self.t, np.linspace(-0.5, 0.5, LEVEL_KNOTS))]
        covariates = [*self.target.covariates, *(basis - basis.mean(axis=0) for basis in level)]
        return replace(self, target=replace(self.target, covariates=covariates))

    def group(self, k: int) -> Sample:
        rows = self[self.members[:, k]]
        return replace(rows, members=rows.members[:, [k]])

    def density_registration(self, change: Spectrum) -> Registration:
        def densities(rows: Array, u: Array, blocks: int) -> ClassDensities:
            return ClassDensities(self.members[rows], u, blocks)

        return Registration(self.x, self.t, densities, change)

    def rule_registration(self, change: Spectrum, least_squares: bool = False) -> Registration:
        """For classes, `least_squares` is biased but converges from further away."""
        target = replace(self.target, classify=self.target.classify and not least_squares)

        def rule(rows: Array, u: Array, blocks: int) -> Rule:
            return Rule(target[rows], u, blocks).iterate(FULL_ITERATIONS if target.classify else 0)

        return Registration(self.x, self.t, rule, change)


def enough_history(t: Array) -> bool:
    return len(t) >= priors.MIN_ROWS and len(time_bins(t)[0]) >= priors.MIN_TIMES


def later_rows(t: Array) -> Array:
    """Return which rows are in the holdout. At least two times come before them."""
    return t >= max(t[int(len(t) * (1 - priors.HOLDOUT))], np.unique(t)[:3].max())


def samples(X: Array, y: Array, t: Array, fixed: Collection[int]) -> tuple[Sample, Sample] | None:
    """Return a sample to search and a larger one to refine on, if any column may move."""
    rows = thinned(len(t), priors.MAX_ROWS)
    screened = rows[thinned(len(rows), priors.SEARCH_ROWS)]
    movable = _movable(X[screened], fixed)
    if not (len(movable) and enough_history(t[screened]) and np.ptp(y[screened])):
        return None
    x, z = X[np.ix_(screened, movable)], _encoded(y[screened])
    order, changing = informative_columns(x, z, t[screened])
    count = np.clip(changing.sum(), priors.MAX_JOINT_COLUMNS, priors.MAX_COLUMNS)
    columns, static = np.split(movable[order], [count])
    if not len(columns):
        return None

    x = X[np.ix_(rows, columns)].astype(float)
    low, high = np.nanquantile(x, [0.1, 0.9], axis=0)
    inliers = np.all(np.abs(x - low) <= OUTLIER * (high - low), axis=1)
    rows = rows[inliers]
    x, y, t, searched = x[inliers], y[rows], t[rows], thinned(len(rows), priors.SEARCH_ROWS)
    if not (enough_history(t[searched]) and np.ptp(y[searched]) and np.ptp(x[searched], 0).all()):
        return None

    z, categorical = _encoded(y), np.setdiff1d(range(X.shape[1]), movable)[:MAX_CATEGORICAL]
    covariates = [
        cosines(X[np.ix_(rows, static[: priors.MAX_COVARIATES])]).reshape(len(t), -1),
        _target_encoding(X[np.ix_(rows, categorical)], z),
    ]
    covariates = [basis - basis.mean(axis=0) for basis in covariates if basis.size]
    target = Target(z, y.dtype.kind != "f", np.ones((len(z), 1)), covariates)
    classes, members = groups(y)
    kept = members[searched].sum(axis=0) >= MIN_GROUP_ROWS
    kept[members.sum(axis=0).argmax()] = True
    labels = classes[kept].tolist() if target.classify and members[:, kept].any(1).all() else []
    frame = Frame.of(columns, x, t)
    x = (x - frame.mean) / frame.spread
    larger = Sample(frame, x, frame.t(t), target, members[:, kept], labels)
    return larger[searched], larger


def groups(y: Array) -> tuple[Array, Array]:
    """Return the commonest classes and their one-hot encoding. A numeric target is cut at its
    quantiles, as in sliced inverse regression."""
    if y.dtype.kind == "f":
        y = np.digitize(y, np.quantile(y, np.arange(1, SLICES) / SLICES), right=True)
    classes, counts = np.unique(y, return_counts=True)
    commonest = np.sort(classes[np.argsort(-counts, kind="stable")[: priors.MAX_CLASSES]])
    return commonest, y[:, None] == commonest


def _movable(X: Array, fixed: Collection[int]) -> Array:
    """Return the columns that are continuous and mostly present."""
    if not len(X):
        return np.zeros(0, dtype=int)
    ordered = np.sort(X, axis=0)
    distinct = 1 + np.sum(np.diff(ordered, axis=0) > 0, axis=0)
    deciles_differ = ordered[len(X) // 10] != ordered[len(X) * 9 // 10]
    mostly_present = np.isnan(X).mean(axis=0) < 0.5
    movable = (distinct >= priors.MIN_DISTINCT_VALUES) & deciles_differ & mostly_present
    return np.setdiff1d(np.flatnonzero(movable), list(fixed)).astype(int)


def _encoded(y: Array) -> Array:
    """Return winsorised, standardised numbers, or one-hot classes. Two classes get one column."""
    if y.dtype.kind == "f":
        z = y.clip(*np.quantile(y, [0.002, 0.998]))
        return ((z - z.mean()) / (z.std() or 1))[:, None]
    one_hot = groups(y)[1].astype(float)
    return one_hot[:, 1:] if one_hot.shape[1] == 2 else one_hot


def _target_encoding(categories: Array, z: Array) -> Array:
    """Return the first output's leave-one-out means by category, for the best few columns."""
    centred, means = z[:, 0] - z[:, 0].mean(), np.zeros(categories.shape)
    for column, mean in zip(categories.T, means.T, strict=True):
        group = np.unique(column, return_inverse=True)[1]
        mean[:] = (np.bincount(group, centred)[group] - centred) / (np.bincount(group)[group] + 4)
    z_scores = centred @ means / np.sqrt(np.sum(means**2, axis=0) * centred.var() + 1e-300)
    best = np.argsort(-z_scores)[: priors.MAX_COVARIATES]
    return means[:, best[z_scores[best] > 3]] / centred.std()
