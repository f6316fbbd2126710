"""Scenario 3: four tasks under a hierarchical Markov chain."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from forelearn.processes.base import Simulated
from forelearn.processes.chain import Chain
from forelearn.processes.distributions import Law
from forelearn.rows import Array
from forelearn.settings import Count, Probability, settings

QUADRANT_SIGNS = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
Task = Annotated[int, Field(ge=0, le=3)]


def _quadrant(X: Array) -> Array:
    return (X[:, :2] @ QUADRANT_SIGNS.T).argmax(axis=1)


@settings
class Markov(Simulated):
    """Four tasks under a hidden chain. In task k, class y lies in quadrant (k + y) mod 4.

    Parameters
    ----------
    partners : tuple of four int, default (2, 3, 0, 1)
        The task to which each task jumps.
    restarts : tuple of int, default (0, 1)
        The tasks at which the blocks start, in turn.
    block : int, default 10
        The steps in a block.
    jump : float, default 0.2
        The probability of a jump at each step.
    """

    partners: tuple[Task, Task, Task, Task] = (2, 3, 0, 1)
    restarts: Annotated[tuple[Task, ...], Field(min_length=1)] = (0, 1)
    block: Count = 10
    jump: Probability = 0.2

    def tasks(self, rng: np.random.Generator) -> Array:
        blocks = math.ceil(self.steps / self.block)
        jumps = rng.random((blocks, self.block)) < self.jump
        path = np.empty(jumps.shape, dtype=int)
        task = np.resize(self.restarts, blocks)
        for step in range(self.block):
            task = path[:, step] = np.where(jumps[:, step], np.take(self.partners, task), task)
        return path.ravel()[: self.steps]

    def emit(self, task: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        y = rng.integers(2, size=len(task))
        return QUADRANT_SIGNS[(task + y) % 4] * rng.uniform(1, 2, (len(task), 2)), y

    def law(self) -> Law:
        marginals = [
            np.linalg.matrix_power(self._transition_matrix(), step + 1)[restart]
            for restart in self.restarts
            for step in range(self.block)
        ]
        task, label = np.divmod(np.arange(8), 2)
        return Law((task + label) % 4, label, np.resize(marginals, (self.steps, 4))[:, task] / 2)

    def chain(self) -> Chain:
        moves = np.tile(self._transition_matrix(), (len(self.restarts) * self.block, 1, 1))
        moves[:: self.block] = self._transition_matrix()[list(self.restarts), None]
        task, label = np.divmod(np.arange(8), 2)
        outcomes = np.zeros((4, 4, 2))
        outcomes[task, (task + label) % 4, label] = 0.5
        return Chain(np.full(4, 0.25), moves, outcomes, _quadrant)

    def _transition_matrix(self) -> Array:
        return (1 - self.jump) * np.eye(4) + self.jump * np.eye(4)[list(self.partners)]


@settings
class PublishedMarkov(Markov):
    """The chain behind the paper's Figure 5, in which task 3 never occurs."""

    partners: tuple[Task, Task, Task, Task] = (2, 1, 2, 3)
