"""A world's states: the forager's cell, and how much each patch lacks of being full."""

from collections.abc import Sequence

import numpy as np

from forelearn.errors import InputError
from forelearn.rows import Array

STAY = 0
MOST_STATES = 300_000


def slipped(actions: Array, draws: Array, slip: float, count: int) -> Array:
    """Return the actions that take effect, given uniform draws. A move that slips becomes any of
    the `count` actions, and staying never slips.
    """
    if not slip:
        return actions
    return np.where((draws < slip) & (actions != STAY), draws / slip * count, actions).astype(
        np.intp
    )


class Dynamics:
    """The states that a forager can reach. The first are the cells, with every patch full.

    A patch holds `regrowth` portions. It pays its reward times the share that is left, loses `bite`
    portions in each step that the forager ends on it, and regains one in any other.
    """

    def __init__(
        self, moves: Array, patches: Sequence[int] = (), regrowth: int = 0, bite: int = 0
    ) -> None:
        self.moves, self.regrowth, self.bite = moves, regrowth, bite
        self.patches = np.array(patches if regrowth else (), dtype=np.intp)
        if len(moves) * (regrowth + 1) ** len(self.patches) >= 2**63:
            raise InputError("too many patches for so slow a regrowth")
        # A state's key has its cell as the last digit, and each patch's lack as a further one.
        self._places = len(moves) * (regrowth + 1) ** np.arange(len(self.patches))
        keys = frontier = np.arange(len(moves))
        while len(frontier := np.setdiff1d(self._onward(frontier)[0], keys)):
            if len(keys := np.union1d(keys, frontier)) > MOST_STATES:
                raise InputError(
                    f"over {MOST_STATES:,} states; give fewer patches or a quicker regrowth"
                )
        self.keys, self.cell = keys, keys % len(moves)
        onward, self.share = self._onward(keys)
        self.following = np.searchsorted(keys, onward)
        """The state that each (state, action) leads to. `share` is that of the reward there."""

    @property
    def depletes(self) -> bool:
        return len(self.patches) > 0

    def after(self, states: Array, positions: Array) -> Array:
        """Return the states that follow from arriving at these cells."""
        if not self.depletes:
            return positions
        leads_there = self.moves[self.cell[states]] == positions[:, None]
        return self.following[states, leads_there.argmax(axis=1)]

    def left(self, state: int) -> Array:
        """Return the share that each cell has left."""
        shares = np.ones(len(self.moves))
        shares[self.patches] -= self._lacks(self.keys[[state]])[0] / max(self.regrowth, 1)
        return shares

    def _lacks(self, keys: Array) -> Array:
        return keys[:, None] // self._places % (self.regrowth + 1)

    def _onward(self, keys: Array) -> tuple[Array, Array]:
        arrived, lacks = self.moves[keys % len(self.moves)], self._lacks(keys)[:, None]
        here = arrived[:, :, None] == self.patches
        later = np.clip(lacks + np.where(here, self.bite, -1), 0, self.regrowth)
        return arrived + later @ self._places, 1 - (here * lacks).sum(axis=2) / max(
            self.regrowth, 1
        )
