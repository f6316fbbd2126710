"""Pictures of a world after `t` steps, with what remains of the last step's rewards."""

import numpy as np

from forelearn.foraging.habitat import Habitat
from forelearn.rows import Array

CELL_PIXELS = 48
GROUND, PATCH, FOOD, FORAGER = (238, 238, 238), (204, 232, 222), (0, 158, 115), (40, 40, 40)


def _available_rewards(world: Habitat, t: int, state: int) -> Array:
    return world.payouts[max(t - 1, 0) % world.cycle] * world.dynamics.remaining(state)


def as_text(world: Habitat, t: int, state: int) -> str:
    """Draw the forager as @, the patch that pays as *, and the other patches as o."""
    available, position = _available_rewards(world, t, state), world.dynamics.cell[state]
    cells = ["."] * len(available)
    for patch in world.patch_cells:
        cells[patch] = "*" if available[patch] else "o"
    cells[position] = "@"
    rows = "\n".join(f"|{' '.join(row)}|" for row in np.reshape(cells, world.shape))
    return f"{rows} t={t} on offer: {available.max():.3g}\n"


def as_pixels(world: Habitat, t: int, state: int) -> Array:
    """Draw the forager as a disc, under a bar on each patch that shows what it pays."""
    available, position = _available_rewards(world, t, state), world.dynamics.cell[state]
    cells = np.full((len(available), 2 * CELL_PIXELS, CELL_PIXELS, 3), 255, dtype=np.uint8)
    cells[:, CELL_PIXELS + 2 : -2, 2:-2] = GROUND
    for patch in world.patch_cells:
        cells[patch, CELL_PIXELS + 2 : -2, 2:-2] = PATCH
        height = round(CELL_PIXELS * max(available[patch], 0) / np.abs(world.payouts).max())
        cells[patch, CELL_PIXELS - height : CELL_PIXELS, 8:-8] = FOOD
    offsets = np.arange(CELL_PIXELS) - (CELL_PIXELS - 1) / 2
    cells[position, CELL_PIXELS:][np.hypot(offsets, offsets[:, None]) < CELL_PIXELS / 4] = FORAGER
    return np.vstack([np.hstack(list(row)) for row in np.split(cells, world.shape[0])])


RENDERERS = {"ansi": as_text, "rgb_array": as_pixels}
