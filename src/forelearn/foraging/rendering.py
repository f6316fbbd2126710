"""Pictures of a world after `t` steps, with what is left of the last step's rewards."""

import numpy as np

from forelearn.foraging.habitat import Habitat
from forelearn.rows import Array

CELL = 48
GROUND, PATCH, FOOD, FORAGER = (238, 238, 238), (204, 232, 222), (0, 158, 115), (40, 40, 40)


def _offered(world: Habitat, t: int, state: int) -> Array:
    return world.payouts[max(t - 1, 0) % world.cycle] * world.dynamics.left(state)


def as_text(world: Habitat, t: int, state: int) -> str:
    """Draw the forager as @, the patch that pays as *, and the other patches as o."""
    offered, position = _offered(world, t, state), world.dynamics.cell[state]
    cells = ["."] * len(offered)
    for patch in world.patch_cells:
        cells[patch] = "*" if offered[patch] else "o"
    cells[position] = "@"
    rows = "\n".join(f"|{' '.join(row)}|" for row in np.reshape(cells, world.shape))
    return f"{rows} t={t} on offer: {offered.max():.3g}\n"


def as_pixels(world: Habitat, t: int, state: int) -> Array:
    """Draw the forager as a disc, under a bar on each patch that shows what it pays."""
    offered, position = _offered(world, t, state), world.dynamics.cell[state]
    cells = np.full((len(offered), 2 * CELL, CELL, 3), 255, dtype=np.uint8)
    cells[:, CELL + 2 : -2, 2:-2] = GROUND
    for patch in world.patch_cells:
        cells[patch, CELL + 2 : -2, 2:-2] = PATCH
        height = round(CELL * max(offered[patch], 0) / np.abs(world.payouts).max())
        cells[patch, CELL - height : CELL, 8:-8] = FOOD
    across = np.arange(CELL) - (CELL - 1) / 2
    cells[position, CELL:][np.hypot(across, across[:, None]) < CELL / 4] = FORAGER
    return np.vstack([np.hstack(list(row)) for row in np.split(cells, world.shape[0])])


RENDERERS = {"ansi": as_text, "rgb_array": as_pixels}
