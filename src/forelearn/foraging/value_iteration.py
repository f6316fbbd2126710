"""Relative value iteration, for the best long-run rate where moves slip or patches deplete."""

import numpy as np

from forelearn.compiled import compiled
from forelearn.foraging.dynamics import Dynamics
from forelearn.rows import Array

MOST_BACKUPS = 2e9


def iterate(
    payouts: Array, dynamics: Dynamics, slip: float, tolerance: float
) -> tuple[Array, Array, float, float]:
    """Return the best action and its value at each (phase, state), and bounds on the best rate.

    It stops once the bounds are within `tolerance` of each other, as a share of the largest reward.
    """
    cycle, states = len(payouts), len(dynamics.cell)
    actions, values = np.empty((cycle, states), np.int16), np.empty((cycle, states))
    tables = dynamics.following, dynamics.cell, dynamics.share
    later, payouts = np.zeros(states), payouts.astype(float)
    for lap in range(int(MOST_BACKUPS / (values.size + 10_000))):
        _back_up(payouts, *tables, float(slip), later, values, actions)
        gains = (values[0] - later) / cycle
        if np.ptp(gains) <= tolerance * np.abs(payouts).max():
            break
        # A route that takes several cycles to close would make the values swing for ever.
        later = (later + values[0]) / 2 if lap % 2 else values[0].copy()
        later -= later[0]
    return actions, values, float(gains.min()), float(gains.max())


@compiled
def _back_up(
    payouts: Array,
    following: Array,
    cell: Array,
    share: Array,
    slip: float,
    later: Array,
    values: Array,
    actions: Array,
) -> None:
    """Go back through one cycle, from the values at its end."""
    count = following.shape[1]
    options = np.empty(count)
    for phase in range(len(payouts) - 1, -1, -1):
        for state in range(len(cell)):
            total = 0.0
            for action in range(count):
                to = following[state, action]
                options[action] = payouts[phase, cell[to]] * share[state, action] + later[to]
                total += options[action]
            best, highest = 0, options[0]
            for action in range(1, count):
                value = (1 - slip) * options[action] + slip * total / count
                if value > highest:
                    best, highest = action, value
            actions[phase, state], values[phase, state] = best, highest
        later = values[phase]
