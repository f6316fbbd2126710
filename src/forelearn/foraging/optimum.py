"""The best plan for any periodic table of rewards, and the rates of the reference policies."""

from typing import NamedTuple

import numpy as np

from forelearn.errors import InputError
from forelearn.foraging.dynamics import Dynamics
from forelearn.foraging.habitat import Habitat, is_line, moves_on
from forelearn.rows import Array
lazy from forelearn.foraging.value_iteration import iterate

# How far apart the bounds on a rate should be, and may be, as shares of the largest reward.
TOLERANCE, LOOSEST = 1e-10, 1e-4


class Plan(NamedTuple):
    """A policy of the cycle's phase and the state, and what it earns."""

    actions: Array
    """The action to take at each (phase, state)."""
    rate: float
    """The long-run reward per step."""
    values: Array | None = None
    """Where moves slip or patches deplete, what each (phase, state) is worth, up to a constant."""
    error: float = 0.0
    """The most by which `rate` can be off."""


def best_plan(payouts: Array, moves: Array | None = None) -> Plan:
    """Return the plan with the highest long-run rate, given the reward at each (phase, cell).

    Without `moves`, the cells form a line.
    """
    cycle, length = payouts.shape
    moves = moves_on(length) if moves is None else moves
    values, total = _on_line(payouts) if is_line(moves) else _on_graph(payouts, moves)
    options = np.empty((cycle, *moves.shape))
    for phase in reversed(range(cycle)):
        options[phase] = (values + payouts[phase])[moves]
        values = options[phase].max(axis=1)
    return Plan(options.argmax(axis=2), float(total / cycle))


def _on_line(payouts: Array) -> tuple[Array, float]:
    """Return each cell's value at phase 0, and the best reward per cycle.

    Two routes that cross on a line can swap ends at no loss, so the best route repeats with the
    rewards: it is the best round trip of one cycle. Every other state heads for that trip.
    """
    length = payouts.shape[1]
    arrived = np.where(np.eye(length, dtype=bool), 0.0, -np.inf)
    trips = _values_before(payouts, arrived).diagonal()
    values = arrived[trips.argmax()]
    for _ in range(length):
        earlier = np.maximum(values, _values_before(payouts, values) - trips.max())
        if (earlier <= values + 1e-13 * abs(trips.max())).all():
            break
        values = earlier
    return values, trips.max()


def _on_graph(payouts: Array, moves: Array) -> tuple[Array, float]:
    """As on a line, but the best route may take several cycles to close.

    Karp's theorem gives the best mean of any loop in the graph of one-cycle journeys.
    """
    cells = len(moves)
    journeys = np.where(np.eye(cells, dtype=bool), 0.0, -np.inf)
    for payout in payouts[::-1, :, None]:
        journeys = (journeys + payout)[moves].max(axis=1)
    walks = np.zeros((cells + 1, cells))
    for length in range(cells):
        walks[length + 1] = (journeys + walks[length]).max(axis=1)
    total = ((walks[-1] - walks[:-1]) / np.arange(cells, 0, -1)[:, None]).min(axis=0).max()
    # The margin keeps rounding from making a loop look better than the best.
    surplus = journeys - total - 1e-12 * len(payouts) * (np.abs(payouts).max() or 1)
    for via in range(cells):
        surplus = np.maximum(surplus, surplus[:, via, None] + surplus[via])
    return surplus[:, surplus.diagonal().argmax()], total


def _values_before(payouts: Array, values: Array) -> Array:
    """Back up the values of the cells (the first axis) through one cycle."""
    padded = np.full((len(values) + 2, *values.shape[1:]), -np.inf)
    left, here, right = padded[:-2], padded[1:-1], padded[2:]
    for payout in payouts[::-1] if values.ndim == 1 else payouts[::-1, :, None]:
        np.add(values, payout, out=here)
        values = np.maximum(np.maximum(left, right), here)
    return values


def plan_for(payouts: Array, dynamics: Dynamics, slip: float, tolerance: float = TOLERANCE) -> Plan:
    """Return the plan with the highest long-run rate, where moves may slip and patches deplete."""
    if not (slip or dynamics.depletes):
        return best_plan(payouts, dynamics.moves)
    actions, values, low, high = iterate(payouts, dynamics, slip, tolerance)
    return Plan(actions, (low + high) / 2, values, (high - low) / 2)


def optimal_plan(world: Habitat) -> Plan:
    """Return the world's best plan, which the world then keeps."""
    if "_plan" not in vars(world):
        world.check()
        plan = plan_for(world.payouts, world.dynamics, world.slip)
        if plan.error > LOOSEST * np.abs(world.payouts).max():
            raise InputError(f"world {type(world).__name__} is too large for an exact optimum")
        vars(world)["_plan"] = plan
    return vars(world)["_plan"]


def disadvantages(world: Habitat, t: Array, states: Array, actions: Array) -> Array:
    """Return what each action loses in the long run against the best one, in expectation.

    Its mean along a life is the gap, without most of the luck. The world slips or depletes.
    """
    values = optimal_plan(world).values
    assert values is not None
    t = t[:, None]
    reached, rewards = world.step(t, states[..., None], np.arange(world.moves.shape[1]))
    options = rewards + values[(t + 1) % world.cycle, reached]
    options[..., 1:] += world.slip * (options.mean(axis=-1, keepdims=True) - options[..., 1:])
    return options.max(axis=-1) - np.take_along_axis(options, actions[..., None], -1)[..., 0]


def optimal_rate(world: Habitat) -> float:
    """Return the highest long-run reward per step."""
    return optimal_plan(world).rate


def camping_rate(world: Habitat) -> float:
    """Return the reward per step of staying on the best patch, which is 0 if patches deplete."""
    return 0.0 if world.regrowth else float(world.payouts.mean(axis=0).max())


def random_rate(world: Habitat) -> float:
    """Return the reward per step of a random walk."""
    dynamics, (cells, actions) = world.dynamics, world.moves.shape
    taken = (1 - world.slip * (np.arange(actions) > 0) + world.slip * (1 - 1 / actions)) / actions
    flow = -np.eye(cells)
    np.add.at(flow, (world.moves, np.arange(cells)[:, None]), taken)
    flow[0] = 1
    visits = np.pad(np.linalg.solve(flow, np.eye(cells)[0]), (0, len(dynamics.cell) - cells))
    # The cells' shares are now steady, and the patches soon forget that they started full.
    for _ in range(100 * world.regrowth):
        onward = np.outer(visits, taken).ravel()
        visits, before = np.bincount(dynamics.following.ravel(), onward, len(visits)), visits
        if np.abs(visits - before).sum() < 1e-9:
            break
    rewards = world.payouts.mean(axis=0)[dynamics.cell[dynamics.following]] * dynamics.share
    return float(visits @ rewards @ taken)
