"""The average-reward optimal policy of a periodic world, and the reference policies' rates."""

from typing import NamedTuple

import numpy as np

from forelearn.errors import InputError
from forelearn.foraging.dynamics import Dynamics
from forelearn.foraging.habitat import Habitat, grid_moves, is_line
from forelearn.rows import Array
lazy from forelearn.foraging.value_iteration import relative_value_iteration

# The target and the largest accepted error of the optimal rate, relative to the largest reward.
TOLERANCE, MAX_ERROR = 1e-10, 1e-4


class Plan(NamedTuple):
    """A deterministic policy of the cycle's phase and the state, and its average reward."""

    actions: Array
    """The action to take at each (phase, state)."""
    rate: float
    """The long-run reward per step."""
    values: Array | None = None
    """Where moves slip or patches deplete, the relative value of each (phase, state)."""
    error: float = 0.0
    """A bound on the error of `rate`."""


def best_plan(payouts: Array, moves: Array | None = None) -> Plan:
    """Return the optimal plan of a deterministic world, given the reward at each (phase, cell).

    Without `moves`, the cells form a line.
    """
    cycle, length = payouts.shape
    moves = grid_moves(length) if moves is None else moves
    values, per_cycle = _solve_line(payouts) if is_line(moves) else _solve_graph(payouts, moves)
    q_values = np.empty((cycle, *moves.shape))
    for phase in reversed(range(cycle)):
        q_values[phase] = (values + payouts[phase])[moves]
        values = q_values[phase].max(axis=1)
    return Plan(q_values.argmax(axis=2), float(per_cycle / cycle))


def _max_plus_identity(size: int) -> Array:
    return np.where(np.eye(size, dtype=bool), 0.0, -np.inf)


def _solve_line(payouts: Array) -> tuple[Array, float]:
    """Return each cell's relative value at phase 0, and the optimal reward per cycle.

    Two routes that cross on a line can swap ends at no loss, so the optimal route repeats with the
    rewards: it is the best round trip of one cycle. Every other state heads for that trip.
    """
    length = payouts.shape[1]
    terminal_values = _max_plus_identity(length)
    round_trips = _line_backup(payouts, terminal_values).diagonal()
    values, per_cycle = terminal_values[round_trips.argmax()], round_trips.max()
    for _ in range(length):
        updated = np.maximum(values, _line_backup(payouts, values) - per_cycle)
        if (updated <= values + 1e-13 * abs(per_cycle)).all():
            break
        values = updated
    return values, per_cycle


def _line_backup(payouts: Array, values: Array) -> Array:
    """Apply Bellman backups through one cycle. The first axis of `values` is the cell."""
    padded = np.full((len(values) + 2, *values.shape[1:]), -np.inf)
    left, here, right = padded[:-2], padded[1:-1], padded[2:]
    for payout in payouts[::-1] if values.ndim == 1 else payouts[::-1, :, None]:
        np.add(values, payout, out=here)
        values = np.maximum(np.maximum(left, right), here)
    return values


def _solve_graph(payouts: Array, moves: Array) -> tuple[Array, float]:
    """As `_solve_line`, but the optimal route may take several cycles to close."""
    n_cells = len(moves)
    # An edge's weight is the most reward on a path of one cycle between its two cells.
    edges = _max_plus_identity(n_cells)
    for payout in payouts[::-1, :, None]:
        edges = (edges + payout)[moves].max(axis=1)

    # Karp's algorithm for the maximum mean cycle.
    best_walks = np.zeros((n_cells + 1, n_cells))
    for length in range(n_cells):
        best_walks[length + 1] = (edges + best_walks[length]).max(axis=1)
    means = (best_walks[-1] - best_walks[:-1]) / np.arange(n_cells, 0, -1)[:, None]
    per_cycle = means.min(axis=0).max()

    # Floyd-Warshall on the reduced weights. The margin keeps rounding from making a positive cycle.
    paths = edges - per_cycle - 1e-12 * len(payouts) * (np.abs(payouts).max() or 1)
    for via in range(n_cells):
        paths = np.maximum(paths, paths[:, via, None] + paths[via])
    return paths[:, paths.diagonal().argmax()], per_cycle


def plan_for(payouts: Array, dynamics: Dynamics, slip: float, tolerance: float = TOLERANCE) -> Plan:
    """Return the optimal plan of a world in which moves may slip and patches may deplete."""
    if not (slip or dynamics.depletes):
        return best_plan(payouts, dynamics.moves)
    actions, values, low, high = relative_value_iteration(payouts, dynamics, slip, tolerance)
    return Plan(actions, (low + high) / 2, values, (high - low) / 2)


def optimal_plan(world: Habitat) -> Plan:
    """Return the world's optimal plan, which is cached on the world."""
    if "_plan" not in vars(world):
        world.check()
        plan = plan_for(world.payouts, world.dynamics, world.slip)
        if plan.error > MAX_ERROR * np.abs(world.payouts).max():
            raise InputError(f"world {type(world).__name__} is too large for an exact optimum")
        vars(world)["_plan"] = plan
    return vars(world)["_plan"]


def disadvantages(world: Habitat, t: Array, states: Array, actions: Array) -> Array:
    """Return each action's negative advantage under the optimal policy: V*(s) - Q*(s, a).

    Its mean along a life is a low-variance estimate of the gap. The world must slip or deplete.
    """
    values = optimal_plan(world).values
    assert values is not None
    t = t[:, None]
    next_states, rewards = world.step(t, states[..., None], np.arange(world.moves.shape[1]))
    q_values = rewards + values[(t + 1) % world.cycle, next_states]
    q_values[..., 1:] += world.slip * (q_values.mean(axis=-1, keepdims=True) - q_values[..., 1:])
    return q_values.max(axis=-1) - np.take_along_axis(q_values, actions[..., None], -1)[..., 0]


def optimal_rate(world: Habitat) -> float:
    """Return the highest long-run reward per step."""
    return optimal_plan(world).rate


def camping_rate(world: Habitat) -> float:
    """Return the reward per step of staying on the best patch, which is 0 if patches deplete."""
    return 0.0 if world.regrowth else float(world.payouts.mean(axis=0).max())


def random_rate(world: Habitat) -> float:
    """Return the reward per step of the uniformly random policy."""
    dynamics, (n_cells, n_actions) = world.dynamics, world.moves.shape
    # The probability that each action is executed: chosen and not slipped, or reached by a slip.
    slip_from = np.where(np.arange(n_actions) > 0, world.slip, 0)
    executed = (1 - slip_from + world.slip * (1 - 1 / n_actions)) / n_actions

    # The cells' stationary distribution solves the balance equations, one replaced by "sums to 1".
    balance = -np.eye(n_cells)
    np.add.at(balance, (world.moves, np.arange(n_cells)[:, None]), executed)
    balance[0] = 1
    stationary = np.zeros(len(dynamics.cell))
    stationary[:n_cells] = np.linalg.solve(balance, np.eye(n_cells)[0])

    # Power iteration from full patches extends it to the deficits.
    for _ in range(100 * world.regrowth):
        previous, flows = stationary, np.outer(stationary, executed).ravel()
        stationary = np.bincount(dynamics.next_state.ravel(), flows, len(stationary))
        if np.abs(stationary - previous).sum() < 1e-9:
            break
    full_rewards = world.payouts.mean(axis=0)[dynamics.cell[dynamics.next_state]]
    return float(stationary @ (full_rewards * dynamics.reward_fraction) @ executed)
