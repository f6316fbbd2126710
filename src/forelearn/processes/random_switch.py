"""Change that cannot be anticipated."""

import numpy as np

from forelearn.processes.chain import Chain
from forelearn.processes.distributions import Law
from forelearn.processes.periodic import Iid
from forelearn.rows import Array
from forelearn.settings import Probability, settings


@settings
class RandomSwitch(Iid):
    """The labels flip at random times, which cannot be predicted.

    Parameters
    ----------
    switch : float, default 0.05
        The probability of a flip at each step. The first task is random too.
    """

    switch: Probability = 0.05

    def tasks(self, rng: np.random.Generator) -> Array:
        return (rng.integers(2) + np.cumsum(rng.random(self.steps) < self.switch)) % 2

    def law(self) -> Law:
        positive, label = np.divmod(np.arange(4), 2)
        return Law(positive, label, np.array(0.25))

    def chain(self) -> Chain:
        identity = np.eye(2)
        transition = (1 - self.switch) * identity + self.switch * identity[::-1]
        outcomes = np.array([identity, identity[::-1]]) / 2
        return Chain(
            np.full(2, 0.5), transition[None], outcomes, lambda X: (X[:, 0] > 0).astype(int)
        )
