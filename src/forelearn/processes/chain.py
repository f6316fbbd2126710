"""The future under a hidden Markov chain, given the rows before a cutoff."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from forelearn.processes.law import Joint
from forelearn.rows import Array, Rows

FORGOTTEN = 1e-12


class Chain(NamedTuple):
    start: Array
    """The probability of each task just before step 0."""
    moves: Array
    """Step t moves from task i to task j with probability `moves[t % len(moves), i, j]`."""
    outcomes: Array
    """The probability of each (task, cell, label), given the task and before label noise."""
    cell: Callable[[Array], Array]
    """The cell of each row of X."""


class Prior:
    """What is known of a chain's tasks before any row is seen."""

    def __init__(self, chain: Chain, steps: int) -> None:
        self.chain, self.tasks = chain, np.empty((steps, len(chain.start)))
        belief = chain.start
        for t in range(steps):
            belief = self.tasks[t] = belief @ chain.moves[t % len(chain.moves)]
        self.errors = self.errors_under(self.tasks)
        self._products: dict[int, Array] = {}

    def errors_under(self, beliefs: Array) -> Array:
        joint = np.tensordot(beliefs, self.chain.outcomes, 1)
        return (joint.sum(axis=2) - joint.max(axis=2)).sum(axis=1)

    def remembered(self, cutoff: int) -> Array:
        """Return the moves over 1, 2, ... steps from a cutoff, while the start still matters."""
        moves = self.chain.moves
        if (phase := cutoff % len(moves)) not in self._products:
            products = [moves[phase]]
            for t in range(phase + 1, len(self.tasks)):
                if np.ptp(products[-1], axis=0).max() < FORGOTTEN:
                    break
                products.append(products[-1] @ moves[t % len(moves)])
            self._products[phase] = np.array(products)
        return self._products[phase][: len(self.tasks) - cutoff]


class Filter:
    """Follows the hidden task along a sequence, and carries that belief into the future."""

    def __init__(self, prior: Prior, rows: Rows) -> None:
        self.prior, self.chain, self.beliefs = prior, prior.chain, [prior.chain.start]
        evidence = np.zeros(prior.tasks.shape)
        with np.errstate(divide="ignore"):
            seen = self.chain.outcomes[:, self.chain.cell(rows.X), rows.y]
            np.add.at(evidence, rows.t, np.log(seen.T))
        self.likelihoods = np.exp(evidence - evidence.max(axis=1, keepdims=True))

    def errors(self, cutoff: int) -> Array:
        """Return the lowest 0-1 risk at each step from the cutoff on."""
        near = self.prior.errors_under(self._belief(cutoff) @ self.prior.remembered(cutoff))
        return np.concatenate([near, self.prior.errors[cutoff + len(near) :]])

    def joint(self, cutoff: int, steps: Array, weights: Array) -> Joint:
        beliefs, moves = self.prior.tasks[steps], self.prior.remembered(cutoff)
        near = steps - cutoff < len(moves)
        beliefs[near] = self._belief(cutoff) @ moves[steps[near] - cutoff]
        mass = np.tensordot(weights[:, None] * beliefs, self.chain.outcomes, 1)
        return Joint(np.tile(np.arange(mass.shape[1]), len(steps)), mass.reshape(-1, mass.shape[2]))

    def _belief(self, cutoff: int) -> Array:
        moves = self.chain.moves
        for t in range(len(self.beliefs) - 1, cutoff):
            belief = self.beliefs[t] @ moves[t % len(moves)] * self.likelihoods[t]
            self.beliefs.append(belief / belief.sum())
        return self.beliefs[cutoff]
