"""Scenario 4: performative prediction, with self-fulfilling or self-defeating predictions."""

from typing import Annotated

import numpy as np
from pydantic import Field

from forelearn.processes.performative import MAX_STATES, Performative
from forelearn.rows import Array
from forelearn.settings import Probability, settings


@settings
class Feedback(Performative):
    """A level that predictions push up or down. x is the level plus a uniform fraction.

    At the default rates, the likelier label at a low level is 0. Predicting it keeps the level low,
    where labels are hard to predict; erring a few times instead leads to where they are easy.

    Parameters
    ----------
    rates : tuple of float, default (0.3, 0.35, 0.4, 0.8, 0.95)
        The probability of label 1 at each level.
    strength : float, default 0.6
        The probability that the level moves up after a prediction of 1, and down after a 0. If it
        is negative, the moves are the other way. Otherwise the level goes up, down or nowhere.
    noise_columns : int, default 0
        The other parameters are `Performative`'s.
    """

    rates: Annotated[tuple[Probability, ...], Field(min_length=2, max_length=MAX_STATES)] = (
        0.3,
        0.35,
        0.4,
        0.8,
        0.95,
    )
    strength: Annotated[float, Field(ge=-1, le=1)] = 0.6
    noise_columns: Annotated[int, Field(ge=0, le=1000)] = 0

    def labels(self) -> Array:
        return np.column_stack([1 - np.array(self.rates), self.rates])

    def moves(self) -> Array:
        n_levels = len(self.rates)
        levels = np.arange(n_levels)
        down, same, up = (
            np.eye(n_levels)[np.clip(levels + shift, 0, n_levels - 1)] for shift in (-1, 0, 1)
        )
        pushed = np.stack([down, up] if self.strength > 0 else [up, down], axis=1)
        any_direction, weight = (down + same + up)[:, None], abs(self.strength)
        return weight * pushed + (1 - weight) * any_direction / 3

    def inputs(self, state: Array, rng: np.random.Generator) -> Array:
        noise = rng.standard_normal((len(state), self.noise_columns))
        return np.column_stack([state + rng.random(len(state)), noise])
