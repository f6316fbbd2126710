"""Relative value iteration for the average reward, where moves slip or patches deplete."""

import numpy as np

from forelearn.compiled import compiled
from forelearn.foraging.dynamics import Dynamics
from forelearn.rows import Array

MAX_BACKUPS = 2e9
# The fixed cost of one sweep, counted in backups.
SWEEP_OVERHEAD = 10_000
MAX_UNROLLED = 8


def relative_value_iteration(
    payouts: Array, dynamics: Dynamics, slip: float, tolerance: float
) -> tuple[Array, Array, float, float]:
    """Return the greedy action and the value at each (phase, state), and a lower and an upper bound
    on the optimal average reward.

    It stops once the bounds differ by at most `tolerance` times the largest reward.
    """
    cycle, n_states = len(payouts), len(dynamics.cell)
    actions, values = np.empty((cycle, n_states), np.int16), np.empty((cycle, n_states))
    # Unsigned indices spare the compiled loop a check for negative ones.
    next_state = dynamics.next_state.astype(np.uint32)
    tables = next_state, dynamics.cell[next_state].astype(np.uint32), dynamics.reward_fraction
    next_values, payouts = np.zeros(n_states), payouts.astype(float)
    # A tuple's length is a compile-time constant, so the loops over actions are unrolled.
    n_actions = next_state.shape[1]
    action_range = tuple(range(n_actions)) if n_actions <= MAX_UNROLLED else np.arange(n_actions)
    max_span = tolerance * np.abs(payouts).max()
    for sweep in range(int(MAX_BACKUPS / (values.size + SWEEP_OVERHEAD))):
        _sweep(payouts, *tables, action_range, float(slip), next_values, values, actions)
        gains = (values[0] - next_values) / cycle
        if np.ptp(gains) <= max_span:
            break
        # Damping, since the iterates oscillate if the optimal route takes several cycles.
        next_values = (next_values + values[0]) / 2 if sweep % 2 else values[0].copy()
        next_values -= next_values[0]
    return actions, values, float(gains.min()), float(gains.max())


@compiled
def _sweep(
    payouts: Array,
    next_state: Array,
    next_cell: Array,
    reward_fraction: Array,
    action_range: tuple[int, ...] | Array,
    slip: float,
    next_values: Array,
    values: Array,
    actions: Array,
) -> None:
    """Apply Bellman backups through one cycle, backwards from the values at its end."""
    n_actions = len(action_range)
    q_values = np.empty(n_actions)
    for phase in range(len(payouts) - 1, -1, -1):
        rewards = payouts[phase]
        for state in range(len(next_state)):
            total = 0.0
            for action in range(n_actions):
                reward = rewards[next_cell[state, action]] * reward_fraction[state, action]
                q_values[action] = reward + next_values[next_state[state, action]]
                total += q_values[action]
            best_action, best_value = 0, q_values[0]
            for action in range(1, n_actions):
                value = (1 - slip) * q_values[action] + slip * total / n_actions
                if value > best_value:
                    best_action, best_value = action, value
            actions[phase, state], values[phase, state] = best_action, best_value
        next_values = values[phase]
