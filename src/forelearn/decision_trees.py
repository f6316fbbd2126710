"""Fitted trees as arrays, which predict without the library that fitted them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from forelearn.rows import Array

LEAF = -1
ROWS_PER_BATCH, TRAVERSALS_PER_BATCH = 2000, 16_000
STEPS_PER_CHECK = 4


@dataclass
class DecisionTrees:
    """The mean of an ensemble. All its nodes are numbered together, parents before children."""

    n_features: int
    roots: Array
    children: Array
    """Left and right, or `LEAF` twice."""
    feature: Array
    threshold: Array
    missing_goes_left: Array
    values: Array
    """For each node, the class probabilities or one value."""

    def __post_init__(self) -> None:
        count = len(self.children)
        internal = np.flatnonzero(self.children[:, 0] != LEAF)
        children, feature = self.children[internal], self.feature[internal]
        per_node = (self.feature, self.threshold, self.missing_goes_left, self.values)
        if not (
            all(len(array) == count for array in per_node)
            and ((self.roots >= 0) & (self.roots < count)).all()
            and ((children > internal[:, None]) & (children < count)).all()
            and ((feature >= 0) & (feature < self.n_features)).all()
        ):
            raise ValueError("a tree's nodes do not fit together")
        # This threshold marks a categorical split, whose categories earlier releases dropped.
        if np.isneginf(self.threshold[internal]).any():
            raise ValueError("a tree was saved without its categorical splits, so fit it again")

    @classmethod
    def of_boosters(cls, boosters: Sequence[Any]) -> Self:
        """Take the trees of XGBoost boosters that split on numbers.

        The values are valid only for trees with one output.
        """
        learners = (json.loads(booster.save_raw("json"))["learner"] for booster in boosters)
        trees = [
            tree for learner in learners for tree in learner["gradient_booster"]["model"]["trees"]
        ]

        def joined(name: str, dtype: type) -> Array:
            return np.concatenate([np.array(tree[name], dtype) for tree in trees])

        sizes = [len(tree["left_children"]) for tree in trees]
        roots = np.cumsum(sizes) - sizes
        children = np.column_stack([joined(f"{side}_children", int) for side in ("left", "right")])
        # One field holds a leaf's value and a split's threshold. XGBoost sends equal values right.
        threshold, leaf = joined("split_conditions", np.float32), children[:, 0] == LEAF
        return cls(
            boosters[0].num_features(),
            roots,
            np.where(leaf[:, None], LEAF, children + np.repeat(roots, sizes)[:, None]),
            joined("split_indices", np.int32),
            np.where(leaf, 0, np.nextafter(threshold, -np.inf)),
            joined("default_left", bool),
            np.where(leaf, threshold, 0)[:, None],
        )

    def leaves(self, X: Array) -> Array:
        """Return the leaf that each row reaches in each tree, shaped (trees, rows)."""
        next_node, feature, internal = self._traversal_tables
        flat_X, missing = np.ravel(X), np.isnan(X).any()
        node = np.repeat(self.roots, len(X))
        row = np.tile(np.arange(len(X)) * X.shape[1], len(self.roots))
        for start in range(0, len(node), TRAVERSALS_PER_BATCH):
            active = start + np.flatnonzero(internal[node[start : start + TRAVERSALS_PER_BATCH]])
            current, offset = node[active], row[active]
            while len(active):
                # Dropping finished traversals costs as much as a step, so it is done rarely.
                for _ in range(STEPS_PER_CHECK):
                    x = flat_X.take(offset + feature.take(current))
                    right = x > self.threshold.take(current)
                    if missing:
                        right |= np.isnan(x) & ~self.missing_goes_left.take(current)
                    current = next_node.take(2 * current + right)
                node[active] = current
                unfinished = np.flatnonzero(internal.take(current))
                active, current, offset = (
                    active[unfinished],
                    current[unfinished],
                    offset[unfinished],
                )
        return node.reshape(len(self.roots), len(X))

    @cached_property
    def _traversal_tables(self) -> tuple[Array, Array, Array]:
        """Return flat children in which a leaf leads to itself, features, and a mask of splits."""
        internal = self.children[:, 0] != LEAF
        next_node = np.where(internal[:, None], self.children, np.arange(len(internal))[:, None])
        return next_node.ravel(), np.where(internal, self.feature, 0).astype(np.intp), internal

    def total(self, X: Array) -> Array:
        """Return the sum of the trees' values, added in their order."""
        dtype = np.promote_types(self.values.dtype, np.float32)
        total = np.zeros((len(X), self.values.shape[1]), dtype)
        # Half precision is slow to convert, so many rows convert the whole table once.
        convert_all = len(X) * len(self.roots) > len(self.values)
        values = self.values.astype(dtype, copy=False) if convert_all else self.values
        for start in range(0, len(X), ROWS_PER_BATCH):
            rows = slice(start, start + ROWS_PER_BATCH)
            for leaf in self.leaves(X[rows]):
                total[rows] += values[leaf]
        return total

    def predict_proba(self, X: Array) -> Array:
        return self.total(X) / len(self.roots)

    def predict(self, X: Array) -> Array:
        return self.predict_proba(X)[:, 0]
