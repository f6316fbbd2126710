"""A process that answers its predictions. `alarms.yaml` runs it."""

import numpy as np

from forelearn.processes import Performative
from forelearn.settings import Probability, settings


@settings
class Alarms(Performative):
    """A machine is sound, worn or failing, and the label says whether it will be faulty today.

    Predicting a fault brings a service, which sets it back by one stage. A fault that was missed
    wears it further. x is a noisy gauge of the wear, and a column that says nothing.
    """

    faults: tuple[Probability, Probability, Probability] = (0.02, 0.3, 0.45)
    wear: Probability = 0.1

    def labels(self):
        return np.column_stack([1 - np.array(self.faults), self.faults])

    def moves(self):
        same, better, worse = np.eye(3)[[[0, 1, 2], [0, 0, 1], [1, 2, 2]]]
        moves = np.empty((3, 2, 2, 3))  # State, prediction, label and next state.
        moves[:, 0, 0] = (1 - self.wear) * same + self.wear * worse
        moves[:, 0, 1] = worse
        moves[:, 1] = better[:, None]
        return moves

    def inputs(self, state, rng):
        return np.column_stack([state + rng.uniform(0, 0.9, len(state)), rng.random(len(state))])
