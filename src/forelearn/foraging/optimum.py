"""The best plan for any periodic table of rewards, and the rates of the reference policies."""

from typing import NamedTuple

import numpy as np

from forelearn.foraging.world import World, moves_on
from forelearn.rows import Array


class Plan(NamedTuple):
    actions: Array
    """The action to take at each (phase, cell)."""
    rate: float
    """The long-run reward per step."""


def best_plan(payouts: Array) -> Plan:
    """Return the plan with the highest long-run rate, given the reward at each (phase, cell).

    Two routes that cross on a line can swap ends at no loss, so the best route repeats with the
    rewards: it is the best round trip of one cycle. Every other state heads for that trip.
    """
    cycle, length = payouts.shape
    arrived = np.where(np.eye(length, dtype=bool), 0.0, -np.inf)
    trips = _values_before(payouts, arrived).diagonal()
    values = arrived[trips.argmax()]
    for _ in range(length):
        earlier = np.maximum(values, _values_before(payouts, values) - trips.max())
        if (earlier <= values + 1e-13 * abs(trips.max())).all():
            break
        values = earlier

    moves = moves_on(length)
    options = np.empty((cycle, length, 3))
    for phase in reversed(range(cycle)):
        options[phase] = (values + payouts[phase])[moves]
        values = options[phase].max(axis=1)
    return Plan(options.argmax(axis=2), float(trips.max() / cycle))


def _values_before(payouts: Array, values: Array) -> Array:
    """Back up the values of the cells (the first axis) through one cycle."""
    padded = np.full((len(values) + 2, *values.shape[1:]), -np.inf)
    left, here, right = padded[:-2], padded[1:-1], padded[2:]
    for payout in payouts[::-1] if values.ndim == 1 else payouts[::-1, :, None]:
        np.add(values, payout, out=here)
        values = np.maximum(np.maximum(left, right), here)
    return values


def optimal_rate(world: World) -> float:
    return best_plan(world.payouts).rate


def camping_rate(world: World) -> float:
    """Return the reward per step of staying on one patch."""
    return float(world.payouts[:, world.patches[0]].mean())


def random_rate(world: World) -> float:
    """Return the reward per step of a random walk, which visits all cells equally often."""
    return float(world.payouts.mean())
