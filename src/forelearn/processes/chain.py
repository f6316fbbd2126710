"""Filtering and prediction in a hidden Markov model, given the rows before a cutoff."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from forelearn.processes.distributions import Joint
from forelearn.rows import Array, Rows

# The chain has mixed once the rows of its n-step transition matrix differ by less than this.
MIXING_TOLERANCE = 1e-12


class Chain(NamedTuple):
    """A hidden Markov model whose state is the task."""

    start: Array
    """The probability of each task just before step 0."""
    moves: Array
    """Step t moves from task i to task j with probability `moves[t % len(moves), i, j]`."""
    outcomes: Array
    """The probability of each (task, cell, label), given the task and before label noise."""
    cell: Callable[[Array], Array]
    """The cell of each row of X."""


class Prior:
    """The marginal distribution of the task at each step, before any row is observed."""

    def __init__(self, chain: Chain, steps: int) -> None:
        self.chain, self.marginals = chain, np.empty((steps, len(chain.start)))
        belief = chain.start
        for t in range(steps):
            belief = self.marginals[t] = belief @ chain.moves[t % len(chain.moves)]
        self.bayes_errors = self.bayes_errors_under(self.marginals)
        self._transitions: dict[int, Array] = {}

    def bayes_errors_under(self, beliefs: Array) -> Array:
        joint = np.tensordot(beliefs, self.chain.outcomes, 1)
        return (joint.sum(axis=2) - joint.max(axis=2)).sum(axis=1)

    def transitions_from(self, cutoff: int) -> Array:
        """Return the 1, 2, ...-step transition matrices from a cutoff, until the chain mixes."""
        moves = self.chain.moves
        if (phase := cutoff % len(moves)) not in self._transitions:
            products = [moves[phase]]
            for t in range(phase + 1, len(self.marginals)):
                if np.ptp(products[-1], axis=0).max() < MIXING_TOLERANCE:
                    break
                products.append(products[-1] @ moves[t % len(moves)])
            self._transitions[phase] = np.array(products)
        return self._transitions[phase][: len(self.marginals) - cutoff]


class Filter:
    """The forward algorithm along one sequence, and its predictive distributions."""

    def __init__(self, prior: Prior, rows: Rows) -> None:
        self.prior, self.chain, self.beliefs = prior, prior.chain, [prior.chain.start]
        log_likelihoods = np.zeros(prior.marginals.shape)
        with np.errstate(divide="ignore"):
            emissions = self.chain.outcomes[:, self.chain.cell(rows.X), rows.y]
            np.add.at(log_likelihoods, rows.t, np.log(emissions.T))
        self.likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=1, keepdims=True))

    def bayes_errors(self, cutoff: int) -> Array:
        """Return the lowest 0-1 risk at each step from the cutoff on."""
        beliefs = self._belief(cutoff) @ self.prior.transitions_from(cutoff)
        unmixed = self.prior.bayes_errors_under(beliefs)
        return np.concatenate([unmixed, self.prior.bayes_errors[cutoff + len(unmixed) :]])

    def joint(self, cutoff: int, steps: Array, weights: Array) -> Joint:
        beliefs, moves = self.prior.marginals[steps], self.prior.transitions_from(cutoff)
        unmixed = steps - cutoff < len(moves)
        beliefs[unmixed] = self._belief(cutoff) @ moves[steps[unmixed] - cutoff]
        mass = np.tensordot(weights[:, None] * beliefs, self.chain.outcomes, 1)
        return Joint(np.tile(np.arange(mass.shape[1]), len(steps)), mass.reshape(-1, mass.shape[2]))

    def _belief(self, cutoff: int) -> Array:
        moves = self.chain.moves
        for t in range(len(self.beliefs) - 1, cutoff):
            belief = self.beliefs[t] @ moves[t % len(moves)] * self.likelihoods[t]
            self.beliefs.append(belief / belief.sum())
        return self.beliefs[cutoff]
