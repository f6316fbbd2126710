"""Pictures of the track after `t` steps, with the reward that the last step offered."""

import numpy as np

from forelearn.foraging.world import World
from forelearn.rows import Array

CELL = 48
GROUND, PATCH, FOOD, FORAGER = (238, 238, 238), (204, 232, 222), (0, 158, 115), (40, 40, 40)


def as_text(world: World, t: int, position: int) -> str:
    """Draw the forager as @, the patch that pays as *, and the other patches as o."""
    offered = world.payouts[max(t - 1, 0) % world.cycle]
    cells = ["."] * world.length
    for patch in world.patches:
        cells[patch] = "*" if offered[patch] else "o"
    cells[position] = "@"
    return f"|{' '.join(cells)}| t={t} on offer: {offered.max():.3g}\n"


def as_pixels(world: World, t: int, position: int) -> Array:
    """Draw the forager as a disc, under a bar on each patch that shows what it pays."""
    offered = world.payouts[max(t - 1, 0) % world.cycle]
    cells = np.full((world.length, 2 * CELL, CELL, 3), 255, dtype=np.uint8)
    cells[:, CELL + 2 : -2, 2:-2] = GROUND
    for patch in world.patches:
        cells[patch, CELL + 2 : -2, 2:-2] = PATCH
        cells[patch, CELL - round(CELL * offered[patch] / world.peak) : CELL, 8:-8] = FOOD
    across = np.arange(CELL) - (CELL - 1) / 2
    cells[position, CELL:][np.hypot(across, across[:, None]) < CELL / 4] = FORAGER
    return np.hstack(list(cells))


RENDERERS = {"ansi": as_text, "rgb_array": as_pixels}
