"""Boosted trees whose leaves hold a value for every class.

XGBoost chooses each tree's splits from a sketch of the errors in a few directions, so a round grows
one tree for all the classes. The leaves' values are then found from the errors themselves.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from forelearn.decision_trees import DecisionTrees
from forelearn.glm import softmax
from forelearn.rows import Array
from forelearn.terms.joint.softmax import errors, log_losses
from forelearn.terms.trees import FOLDS, LEAF, LEAST_GAIN, clearly_helps, folds_of
from forelearn.threads import tree_threads

MOST_ROUNDS, PATIENCE = 100, 6
SKETCH, MAIN_AXES = 4, 3
SETTINGS = {
    "multi_strategy": "multi_output_tree",
    "max_depth": 6,
    "lambda": 5,
    "min_child_weight": LEAF,
    "colsample_bynode": 0.7,
    "max_bin": 256,
}
RATE = 0.4
AXIS_PENALTY, CLASS_PENALTY, LONGEST_STEP = 15.0, 3.0, 3.0
AXES_ROWS, AXES_LAST = 500, 4
"""The main axes are found from so many rows, and serve for so many rounds."""


def main_axes(odds: Array, shares: Array) -> tuple[Array, Array]:
    """Return the directions in which the classes' log odds vary most, and their variances."""
    some = odds[:: len(odds) // AXES_ROWS + 1].astype(float)
    some -= some.mean(axis=0)
    some -= (some @ shares)[:, None]
    variances, axes = np.linalg.eigh((some.T @ some) * np.sqrt(np.outer(shares, shares)))
    return axes.T[::-1] / np.sqrt(shares), variances[::-1].clip(0) / len(some)


class Fold:
    """A booster that does not see some stretches of time, and its log odds on all the rows."""

    def __init__(self, inputs: Array, held: Array, odds: Array, seed: int) -> None:
        from xgboost import Booster, DMatrix

        self.held, self.odds, self.chances = held, odds.copy(), softmax(odds)
        threads = tree_threads(inputs)
        self.seen = DMatrix(inputs[~held], np.zeros((np.sum(~held), SKETCH)), nthread=threads)
        self.every = DMatrix(inputs, nthread=threads)
        self.booster = Booster(SETTINGS | {"seed": seed, "nthread": threads}, [self.seen])
        self.values: list[Array] = []

    def grow(self, y: Array, weight: Array, shares: Array, rng: np.random.Generator) -> Array:
        """Grow a tree, and propose two sets of leaves: along the main axes, and class by class.

        Return the held-out likelihood's curvature in the two sets' sizes, with its slope beside it.
        """
        done, chances, seen = len(self.values), self.chances, ~self.held
        if done % AXES_LAST == 0:
            self.axes, self.variances = main_axes(self.odds, shares)
        spread = np.sqrt(self.variances + self.variances.mean() + 1e-9)
        # The sketch has the main axis, and random mixtures in which new directions can show.
        mixtures = rng.normal(size=(SKETCH - 1, len(spread))) * spread / np.linalg.norm(spread)
        axes = np.vstack([mixtures @ self.axes, self.axes[:MAIN_AXES]]).astype(np.float32)
        left, weight = errors(chances, y, weight), weight[:, None].astype(np.float32)
        along = left @ axes.T
        sureness = weight * (chances @ axes.T**2 - (chances @ axes.T) ** 2).clip(1e-6)
        sketch = np.s_[seen, :SKETCH]
        self.booster.boost(self.seen, done, grad=-along[sketch], hess=sureness[sketch])
        self.leaf = self.booster[done : done + 1].predict(self.every, pred_leaf=True)
        self.leaf = self.leaf.astype(int).ravel()
        nodes, rows = self.leaf.max() + 1, np.arange(len(y))
        summing = csr_array(
            (np.ones(len(y), np.float32), (self.leaf + nodes * self.held, rows)),
            (2 * nodes, len(y)),
        )
        slope, curvature, on_axes = (
            np.split(summing @ each, 2)
            for each in (left, weight * chances * (1 - chances), sureness)
        )
        main = axes[-MAIN_AXES:]
        together = slope[0] @ main.T / (on_axes[0][:, -MAIN_AXES:] + AXIS_PENALTY) @ main
        alone = (slope[0] / (curvature[0] + CLASS_PENALTY)).clip(-LONGEST_STEP, LONGEST_STEP)
        self.proposed = np.array([together, alone])
        flat = self.proposed.reshape(2, -1).astype(float)
        return np.column_stack([flat * curvature[1].ravel() @ flat.T, flat @ slope[1].ravel()])

    def step(self, sizes: Array) -> None:
        self.values.append(np.tensordot(sizes, self.proposed, 1).astype(np.float16))
        self.odds += self.values[-1].astype(np.float32)[self.leaf]
        self.chances = softmax(self.odds)


def boost(inputs: Array, y: Array, weight: Array, odds: Array, seed: int) -> DecisionTrees | None:
    """Return trees to add to the log `odds`, or None unless they clearly help on unseen rows."""
    weight, rng = weight / weight.mean(), np.random.default_rng(seed)
    shares = (np.bincount(y, weight, odds.shape[1]) + 1) / (len(y) + odds.shape[1])
    folds = [Fold(inputs, held, odds, seed) for held in folds_of(len(y))]
    first = best = weight * log_losses(folds[0].chances, y)
    kept = done = 0
    while done < min(MOST_ROUNDS, kept + PATIENCE):
        held_out = np.sum([fold.grow(y, weight, shares, rng) for fold in folds], axis=0)
        sizes, losses = RATE * _best_sizes(held_out[:, :2], held_out[:, 2]), first.copy()
        for fold in folds:
            fold.step(sizes)
            losses[fold.held] = (weight * log_losses(fold.chances, y))[fold.held]
        done += 1
        if losses.sum() < (1 - LEAST_GAIN * (done - kept)) * best.sum():
            best, kept = losses, done
    if not (kept and clearly_helps(first - best)):
        return None
    trees = DecisionTrees.of_boosters([fold.booster[:kept] for fold in folds])
    values = np.zeros((len(trees.children), odds.shape[1]), np.float16)
    for root, own in zip(trees.roots, (v for f in folds for v in f.values[:kept]), strict=True):
        values[root : root + len(own)] = own / FOLDS
    return replace(trees, values=values)


def _best_sizes(curvature: Array, slope: Array) -> Array:
    """Return the peak of a quadratic in two sizes, of which neither may be negative."""
    curvature = curvature + (1e-3 * np.diag(curvature) + 1e-9) * np.eye(2)
    both = np.linalg.solve(curvature, slope)
    if both.min() < 0:
        alone = slope.clip(0) / np.diag(curvature)
        both = alone * (np.arange(2) == np.argmax(alone * slope))
    return both.clip(max=2)
