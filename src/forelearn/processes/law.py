"""The joint law of x and y over a weighted future, from which the lowest risks follow."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from forelearn.rows import Array

FEW_KINDS = 4


class Law(NamedTuple):
    """The marginal at each time, as arrays that broadcast to (steps, outcomes).

    An outcome is a label and a cell: a region of x inside which x says no more about y.
    """

    cell: Array
    label: Array
    probability: Array


class Joint(NamedTuple):
    """The probability of each (situation, class). A situation is a cell at some times."""

    cell: Array
    mass: Array

    def without_time(self) -> Array:
        """Return the probability of each (cell, class)."""
        return np.array([np.bincount(self.cell, column) for column in self.mass.T]).T


JointAfter = Callable[[int, Array, Array], Joint]
"""From a cutoff, some later steps and their weights to the law of a row drawn from those steps."""


class Marginals:
    """A `Law`, with the steps that share a marginal taken together."""

    def __init__(self, law: Law, steps: int, n_classes: int, noisy: Callable[[Array], Array]):
        *parts, _ = np.broadcast_arrays(*law, np.empty((steps, 1)))
        _, first, self.kind_of_step = np.unique(
            np.hstack(parts), axis=0, return_index=True, return_inverse=True
        )
        cell, label, probability = (part[first] for part in parts)
        cells = cell.max() + 1
        pairs, pair = np.unique(np.arange(len(first))[:, None] * cells + cell, return_inverse=True)
        joint = np.zeros((len(pairs), n_classes))
        np.add.at(joint, (pair, label), probability)
        self.kinds, self.joint = len(first), noisy(joint)
        self.kind, self.cell = np.divmod(pairs, cells)

    def errors(self) -> Array:
        """Return the lowest 0-1 risk at each step."""
        lost = self.joint.sum(axis=1) - self.joint.max(axis=1)
        return np.bincount(self.kind, lost)[self.kind_of_step]

    @cached_property
    def _is_kind(self) -> Array:
        return np.eye(self.kinds)[:, self.kind_of_step].copy()

    def over(self, steps: Array, weights: Array) -> Joint:
        if len(steps) and self.kinds <= FEW_KINDS and steps[-1] - steps[0] == len(steps) - 1:
            # Figure 4 asks this of 30,000 futures, and a product is ten times quicker than a count.
            of_kind = self._is_kind[:, steps[0] : steps[-1] + 1] @ weights
        else:
            of_kind = np.bincount(self.kind_of_step[steps], weights, self.kinds)
        return Joint(self.cell, of_kind[self.kind, None] * self.joint)
