"""The contract of a world. Every environment, simulator and score follows from what it declares."""

from abc import ABC, abstractmethod
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from forelearn.errors import InputError
from forelearn.foraging.dynamics import STAY, Dynamics
from forelearn.rows import Array

ACTION_NAMES = ("stay", "left", "right", "up", "down")
# The limit on cycle x cells, the size of the reward table.
MAX_TABLE_SIZE = 2_000_000
# The limit on cycle x cells x cells, the cost of the optimal plan off a line.
MAX_GRAPH_COST = 200_000_000
# The limit on cycle x states, the size of the value function where patches deplete.
MAX_VALUES = 20_000_000
MAX_REGROWTH = 200


def grid_moves(columns: int, rows: int = 1) -> Array:
    """Return the cell that each (cell, action) leads to. Walls block, and a line has 3 actions."""
    row, column = np.divmod(np.arange(rows * columns)[:, None], columns)
    row = np.clip(row + np.array([0, 0, 0, -1, 1]), 0, rows - 1)
    column = np.clip(column + np.array([0, -1, 1, 0, 0]), 0, columns - 1)
    return np.ascontiguousarray((row * columns + column)[:, : 3 if rows == 1 else 5])


def is_line(moves: Array) -> bool:
    return np.array_equal(moves, grid_moves(len(moves)))


def is_tractable(cycle: int, cells: int, line: bool) -> bool:
    """Return whether the optimal plan for a world of this size can be computed."""
    return cycle * cells <= MAX_TABLE_SIZE and (line or cycle * cells**2 <= MAX_GRAPH_COST)


class Habitat(ABC):
    """Cells with periodic rewards. Cache `moves` and `payouts`, since every step reads them."""

    noise: float = 0.0
    """The standard deviation of the normal noise on every step's reward, on or off a patch."""
    slip: float = 0.0
    """The probability that a move is replaced by any of the actions. Staying never slips."""
    regrowth: int = 0
    """The steps in which an empty patch refills while the agent is elsewhere. With 0, patches
    never deplete. Otherwise a patch pays its reward times the fraction of it that remains."""
    depletion: float = 1.0
    """The fraction of a full patch that a step on it consumes, in whole steps of regrowth."""

    @property
    @abstractmethod
    def moves(self) -> Array:
        """The cell that each (cell, action) leads to. Action 0 stays."""

    @property
    @abstractmethod
    def payouts(self) -> Array:
        """The expected reward at each (phase of the cycle, cell)."""

    @property
    def start(self) -> int:
        return 0

    @property
    def shape(self) -> tuple[int, int]:
        """The rows and columns in which pictures lay out the cells."""
        return 1, len(self.moves)

    @property
    def cycle(self) -> int:
        """The number of steps after which the rewards repeat."""
        return len(self.payouts)

    @property
    def patch_cells(self) -> list[int]:
        return np.flatnonzero(self.payouts.any(axis=0)).tolist()

    @cached_property
    def dynamics(self) -> Dynamics:
        """The states and their transitions. Without depletion, the states are the cells."""
        consumption = max(1, round(self.depletion * self.regrowth))
        return Dynamics(self.moves, self.patch_cells, self.regrowth, consumption)

    @property
    def is_plain(self) -> bool:
        """Whether no move slips and no patch depletes."""
        return not (self.slip or self.dynamics.depletes)

    def payout(self, t: int | Array, positions: int | Array) -> Array:
        return self.payouts[t % self.cycle, positions]

    def step(self, t: Any, states: Any, actions: Any) -> tuple[Array, Array]:
        """Move without slipping, then collect. Return the states and the rewards before noise."""
        dynamics = self.dynamics
        next_states = dynamics.next_state[states, actions]
        full_rewards = self.payout(t, dynamics.cell[next_states])
        return next_states, full_rewards * dynamics.reward_fraction[states, actions]

    def check(self) -> None:
        """Refuse tables that break this contract."""

        def require(holds: object, expected: str) -> None:
            if not holds:
                raise InputError(f"world {type(self).__name__} must give {expected}")

        for name in ("step", "payout", "dynamics"):
            require(
                getattr(type(self), name) is getattr(Habitat, name),
                f"no `{name}` of its own, which the optimum and the scores could not honour; "
                "set `slip`, `regrowth` and `depletion` instead",
            )
        require(0 <= self.slip <= 1 and 0 < self.depletion <= 1, "a `slip` and `depletion` up to 1")
        in_range = isinstance(self.regrowth, Integral) and 0 <= self.regrowth <= MAX_REGROWTH
        require(in_range, f"a whole `regrowth` from 0 to {MAX_REGROWTH}")
        moves, payouts = self.moves, self.payouts
        require(
            isinstance(moves, np.ndarray) and moves.ndim == 2 and moves.dtype.kind == "i",
            "`moves` as integers shaped (cells, actions)",
        )
        cells = np.arange(len(moves))
        require(np.isin(moves, cells).all() and self.start in cells, "only cells that exist")
        require(np.array_equal(moves[:, STAY], cells), "`moves` in which action 0 stays")
        require(
            isinstance(payouts, np.ndarray) and payouts.shape[1:] == cells.shape and payouts.size,
            f"`payouts` shaped (cycle, {len(cells)})",
        )
        require(np.isfinite(payouts).all(), "finite `payouts`")
        require(
            is_tractable(self.cycle, len(cells), is_line(moves)), "a shorter cycle or fewer cells"
        )
        require(
            _is_connected(moves, self.start), "`moves` that lead from every cell to every other"
        )
        if self.regrowth:
            require(len(self.patch_cells) < len(cells), "an empty cell, where patches can regrow")
            values = self.cycle * len(self.dynamics.cell)
            require(values <= MAX_VALUES, "a shorter cycle, fewer patches or a quicker `regrowth`")


def _is_connected(moves: Array, start: int) -> bool:
    """Return whether every cell can be reached from `start`, and can reach it."""
    reached = np.arange(len(moves)) == start
    for _ in moves:
        reached[moves[reached]] = True
    return bool(reached.all() and np.isfinite(distances_to(start, moves)).all())


def distances_to(goal: int, moves: Array) -> Array:
    """Return the fewest steps from each cell to the goal."""
    steps = np.where(np.arange(len(moves)) == goal, 0, np.inf)
    while not np.array_equal(steps, relaxed := np.minimum(steps, 1 + steps[moves].min(axis=1))):
        steps = relaxed
    return steps
