"""Fitted trees as plain arrays, which predict without the library that grew them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from forelearn.rows import Array

LEAF = -1
ROWS_AT_ONCE, WALKS_AT_ONCE = 2000, 16_000
STEPS_AT_ONCE = 4


@dataclass
class DecisionTrees:
    """The mean of some trees. Their nodes are numbered together, parents before children."""

    n_features: int
    roots: Array
    children: Array
    """Left and right, or `LEAF` twice."""
    feature: Array
    threshold: Array
    missing_goes_left: Array
    values: Array
    """For each node, the classes' shares or one value."""

    def __post_init__(self) -> None:
        count = len(self.children)
        inner = np.flatnonzero(self.children[:, 0] != LEAF)
        children, feature = self.children[inner], self.feature[inner]
        per_node = (self.feature, self.threshold, self.missing_goes_left, self.values)
        if not (
            all(len(each) == count for each in per_node)
            and ((self.roots >= 0) & (self.roots < count)).all()
            and ((children > inner[:, None]) & (children < count)).all()
            and ((feature >= 0) & (feature < self.n_features)).all()
        ):
            raise ValueError("a tree's nodes do not fit together")

    @classmethod
    def of_boosters(cls, boosters: Sequence[Any]) -> Self:
        """Take the trees of XGBoost boosters that split on numbers.

        The values are right only for trees with one output.
        """
        learners = (json.loads(each.save_raw("json"))["learner"] for each in boosters)
        trees = [tree for each in learners for tree in each["gradient_booster"]["model"]["trees"]]

        def joined(name: str, dtype: type) -> Array:
            return np.concatenate([np.array(tree[name], dtype) for tree in trees])

        sizes = [len(tree["left_children"]) for tree in trees]
        roots = np.cumsum(sizes) - sizes
        children = np.column_stack([joined(f"{side}_children", int) for side in ("left", "right")])
        # One field holds a leaf's value and a split's limit, from which rows go right.
        limit, leaf = joined("split_conditions", np.float32), children[:, 0] == LEAF
        return cls(
            boosters[0].num_features(),
            roots,
            np.where(leaf[:, None], LEAF, children + np.repeat(roots, sizes)[:, None]),
            joined("split_indices", np.int32),
            np.where(leaf, 0, np.nextafter(limit, -np.inf)),
            joined("default_left", bool),
            np.where(leaf, limit, 0)[:, None],
        )

    def leaves(self, X: Array) -> Array:
        """Return the node at which each row ends in each tree, shaped (trees, rows)."""
        following, feature, inner = self._steps
        cells, missing = np.ravel(X), np.isnan(X).any()
        node = np.repeat(self.roots, len(X))
        row = np.tile(np.arange(len(X)) * X.shape[1], len(self.roots))
        for start in range(0, len(node), WALKS_AT_ONCE):
            moving = start + np.flatnonzero(inner[node[start : start + WALKS_AT_ONCE]])
            at, first = node[moving], row[moving]
            while len(moving):
                # Finding the walks that have ended costs as much as a step, so it is done rarely.
                for _ in range(STEPS_AT_ONCE):
                    x = cells.take(first + feature.take(at))
                    right = x > self.threshold.take(at)
                    if missing:
                        right |= np.isnan(x) & ~self.missing_goes_left.take(at)
                    at = following.take(2 * at + right)
                node[moving] = at
                going = np.flatnonzero(inner.take(at))
                moving, at, first = moving[going], at[going], first[going]
        return node.reshape(len(self.roots), len(X))

    @cached_property
    def _steps(self) -> tuple[Array, Array, Array]:
        """Return flat children in which a leaf leads to itself, features, and the inner nodes."""
        inner = self.children[:, 0] != LEAF
        following = np.where(inner[:, None], self.children, np.arange(len(inner))[:, None])
        return following.ravel(), np.where(inner, self.feature, 0).astype(np.intp), inner

    def total(self, X: Array) -> Array:
        """Return the sum of the trees' values, added in their order."""
        dtype = np.promote_types(self.values.dtype, np.float32)
        total = np.zeros((len(X), self.values.shape[1]), dtype)
        # Half precision is slow to convert, so many rows convert the whole table once.
        many = len(X) * len(self.roots) > len(self.values)
        values = self.values.astype(dtype, copy=False) if many else self.values
        for start in range(0, len(X), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            for leaf in self.leaves(X[rows]):
                total[rows] += values[leaf]
        return total

    def predict_proba(self, X: Array) -> Array:
        return self.total(X) / len(self.roots)

    def predict(self, X: Array) -> Array:
        return self.predict_proba(X)[:, 0]
