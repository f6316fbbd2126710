"""The transition tables of a world. A state is the agent's cell and each patch's deficit."""

from collections.abc import Sequence

import numpy as np

from forelearn.errors import InputError
from forelearn.rows import Array

STAY = 0
MAX_STATES = 300_000


def apply_slip(actions: Array, uniforms: Array, slip: float, n_actions: int) -> Array:
    """Return the actions that are executed. With probability `slip`, any action but staying is
    replaced by a uniformly random one.
    """
    slipped = (uniforms < slip) & (actions != STAY)
    # Given a slip, `uniforms / slip` is again uniform on [0, 1).
    return np.where(slipped, uniforms / slip * n_actions, actions).astype(np.intp)


class Dynamics:
    """The reachable states and their transitions, without slip.

    A full patch holds `regrowth` units, and its deficit is the number that it lacks. It pays its
    reward times the fraction that remains. It loses `consumption` units in each step that the agent
    ends on it, and regains one in any other. The first states are the cells, with every patch full.
    """

    def __init__(
        self, moves: Array, patches: Sequence[int] = (), regrowth: int = 0, consumption: int = 0
    ) -> None:
        self.moves, self.regrowth, self.consumption = moves, regrowth, consumption
        self.patches = np.array(patches if regrowth else (), dtype=np.intp)
        if len(moves) * (regrowth + 1) ** len(self.patches) >= 2**63:
            raise InputError("too many patches for so slow a regrowth")
        # A state's key is a mixed-radix number: the cell, then one digit for each patch's deficit.
        self._place_values = len(moves) * (regrowth + 1) ** np.arange(len(self.patches))
        self.keys = self._reachable_keys()
        self.cell = self.keys % len(moves)
        next_keys, fractions = self._transitions(self.keys)
        self.next_state = np.searchsorted(self.keys, next_keys)
        """The state that each (state, action) leads to."""
        self.reward_fraction = fractions
        """The fraction of the full reward that each (state, action) collects."""

    @property
    def depletes(self) -> bool:
        return len(self.patches) > 0

    def after(self, states: Array, positions: Array) -> Array:
        """Return the states that follow from arriving at these cells."""
        if not self.depletes:
            return positions
        leads_there = self.moves[self.cell[states]] == positions[:, None]
        return self.next_state[states, leads_there.argmax(axis=1)]

    def remaining(self, state: int) -> Array:
        """Return the fraction of each cell's food that remains."""
        fractions = np.ones(len(self.moves))
        fractions[self.patches] -= self._deficits(self.keys[[state]])[0] / max(self.regrowth, 1)
        return fractions

    def _reachable_keys(self) -> Array:
        """Return the sorted keys that a breadth-first search finds."""
        keys = frontier = np.arange(len(self.moves))
        while len(frontier):
            # Sorting and bisecting is several times faster here than `np.setdiff1d`.
            found = np.sort(self._transitions(frontier)[0], axis=None)
            found = found[np.diff(found, prepend=-1) > 0]
            frontier = found[keys.take(keys.searchsorted(found), mode="clip") != found]
            keys = np.insert(keys, keys.searchsorted(frontier), frontier)
            if len(keys) > MAX_STATES:
                raise InputError(
                    f"over {MAX_STATES:,} states; give fewer patches or a quicker regrowth"
                )
        return keys

    def _deficits(self, keys: Array) -> Array:
        return keys[:, None] // self._place_values % (self.regrowth + 1)

    def _transitions(self, keys: Array) -> tuple[Array, Array]:
        """Return the next key and the reward fraction of each (key, action)."""
        next_cell, deficits = self.moves[keys % len(self.moves)], self._deficits(keys)[:, None]
        on_patch = next_cell[:, :, None] == self.patches
        change = np.where(on_patch, self.consumption, -1)
        next_deficits = np.clip(deficits + change, 0, self.regrowth)
        deficit_there = np.where(on_patch, deficits, 0).sum(axis=2)
        fractions = 1 - deficit_there / max(self.regrowth, 1)
        return next_cell + next_deficits @ self._place_values, fractions
