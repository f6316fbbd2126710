"""The joint distribution of x and y over a weighted future, which gives Bayes risk and chance."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from forelearn.rows import Array

# Up to this many distinct marginals, their weights are summed by a matrix product.
MAX_DENSE_GROUPS = 4


class Law(NamedTuple):
    """The distribution of (x, y) at each time, as arrays that broadcast to (steps, outcomes).

    An outcome is a label and a cell: a region of x within which y is independent of x.
    """

    cell: Array
    label: Array
    probability: Array


class Joint(NamedTuple):
    """`mass` is the probability of each (stratum, class). A stratum is a `cell` at some times."""

    cell: Array
    mass: Array

    def without_time(self) -> Array:
        """Return the probability of each (cell, class)."""
        return np.array([np.bincount(self.cell, column) for column in self.mass.T]).T


JointAfter = Callable[[int, Array, Array], Joint]
"""Maps a cutoff, later steps and their weights to the distribution of a row from those steps."""


class Marginals:
    """A `Law` with label noise, in which the steps that have the same marginal form a group."""

    def __init__(
        self, law: Law, steps: int, n_classes: int, add_label_noise: Callable[[Array], Array]
    ) -> None:
        *columns, _ = np.broadcast_arrays(*law, np.empty((steps, 1)))
        first_steps, self.group_of_step = _unique_rows(np.hstack(columns))
        cell, label, probability = (column[first_steps] for column in columns)
        self.n_groups, n_cells = len(first_steps), cell.max() + 1
        # A stratum is a (group, cell).
        keys = np.arange(self.n_groups)[:, None] * n_cells + cell
        strata, stratum = np.unique(keys, return_inverse=True)
        joint = np.zeros((len(strata), n_classes))
        np.add.at(joint, (stratum, label), probability)
        self.joint = add_label_noise(joint)
        self.group, self.cell = np.divmod(strata, n_cells)

    def bayes_errors(self) -> Array:
        """Return the lowest 0-1 risk at each step."""
        errors = self.joint.sum(axis=1) - self.joint.max(axis=1)
        return np.bincount(self.group, errors)[self.group_of_step]

    def mixture(self, steps: Array, weights: Array) -> Joint:
        """Return the weighted mixture of these steps' marginals."""
        consecutive = len(steps) and steps[-1] - steps[0] == len(steps) - 1
        if consecutive and self.n_groups <= MAX_DENSE_GROUPS:
            # Figure 4 asks for 30,000 of these, and a product is ten times faster than `bincount`.
            group_weights = self._one_hot[:, steps[0] : steps[-1] + 1] @ weights
        else:
            group_weights = np.bincount(self.group_of_step[steps], weights, self.n_groups)
        return Joint(self.cell, group_weights[self.group, None] * self.joint)

    @cached_property
    def _one_hot(self) -> Array:
        return np.eye(self.n_groups)[:, self.group_of_step].copy()


def _unique_rows(table: Array) -> tuple[Array, Array]:
    """Return the index and the inverse of `np.unique(table, axis=0)`, which is slow on many rows.

    Comparing the rows as bytes first leaves it few to sort.
    """
    as_bytes = np.ascontiguousarray(table).view(f"V{table[0].nbytes}").ravel()
    _, first, inverse = np.unique(as_bytes, return_index=True, return_inverse=True)
    _, order, rank = np.unique(table[first], axis=0, return_index=True, return_inverse=True)
    return first[order], rank[inverse]
