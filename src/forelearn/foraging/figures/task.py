"""Figure 6: the world, the reward schedule and the network."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, Rectangle

from forelearn.figures import style
from forelearn.foraging.habitat import Habitat
from forelearn.foraging.references import OptimalTrajectory

PATCH_COLOURS = (style.TEAL, style.WINE, style.OLIVE, style.INDIGO)
MAX_STEPS_SHOWN = 240
PALE = "#EEEEEE"


def figure6(world: Habitat) -> Figure:
    figure = Figure(figsize=(7.2, 3.5 if world.shape[0] == 1 else 4.5))
    axes = figure.subplot_mosaic(
        "ac;bc", width_ratios=[3, 2], height_ratios=[min(world.shape[0], 3), 2]
    )
    _draw_world(axes["a"], world)
    _draw_rewards(axes["b"], world)
    _draw_network(axes["c"])
    for name, title in {
        "a": "Track" if world.shape[0] == 1 else "Grid",
        "b": "Rewards",
        "c": "Actor-critic",
    }.items():
        axes[name].set_title(f"({name}) {title}", loc="left")
    return figure


def _colour(index: int) -> str:
    return PATCH_COLOURS[index % len(PATCH_COLOURS)]


def _draw_world(ax: Axes, world: Habitat) -> None:
    colours = {patch: _colour(index) for index, patch in enumerate(world.patch_cells)}
    rows, columns = world.shape
    has_room = columns <= 15 and rows <= 8
    for cell in range(rows * columns):
        row, column = divmod(cell, columns)
        corner = (column - 0.47, 0.03 - row)
        ax.add_patch(Rectangle(corner, 0.94, 0.94, color=colours.get(cell, PALE), lw=0))
        if rows == 1 and (has_room or cell in colours):
            ax.text(cell, -0.12, str(cell), ha="center", va="top")
        elif has_room and cell in colours and cell != world.start:
            ax.text(column, 0.5 - row, str(cell), ha="center", va="center", color="white")
    row, column = divmod(world.start, columns)
    ax.plot(column, 0.5 - row, "o", color=style.BLACK, ms=11 if has_room else 5, mec="white")
    ax.text(column, 1.08 - row, "start", ha="center", va="bottom")
    ax.set(xlim=(-0.5, columns - 0.5), ylim=(0.5 - rows, 1.5))
    ax.set_axis_off()


def _draw_rewards(ax: Axes, world: Habitat) -> None:
    t = np.arange(min(2 * world.cycle, MAX_STEPS_SHOWN))
    for index, patch in enumerate(world.patch_cells):
        paying = t[world.payout(t, patch) != 0]
        rewards = world.payout(paying, patch)
        ax.bar(paying, rewards, color=_colour(index), lw=0, alpha=0.85, label=f"cell {patch}")
    # Where moves slip, this is a life in which none happens to.
    collected = OptimalTrajectory(world).rewards(t)
    size = min(3.5, 200 / len(t))
    ax.plot(t, collected, "o", color=style.BLACK, ms=size, clip_on=False, label="optimal forager")
    ax.set(
        xlabel="step",
        ylabel="reward",
        xlim=(-1, len(t)),
        ylim=(min(world.payouts.min(), 0), 1.3 * world.payouts.max() or 1),
    )
    ax.legend(loc="upper center", ncols=5, borderaxespad=0, columnspacing=1.2, handlelength=1)


def _draw_network(ax: Axes) -> None:
    def box(x: float, y: float, width: float, label: str, line: str = "-") -> None:
        shape = FancyBboxPatch((x - width / 2, y - 0.07), width, 0.14, "round,pad=0.01", ls=line)
        shape.set(facecolor=PALE, edgecolor=style.GREY)
        ax.add_patch(shape)
        ax.text(x, y, label, ha="center", va="center", size="small")

    def arrow(x: float, low: float, high: float) -> None:
        arrow_style = {"arrowstyle": "-|>", "color": style.GREY}
        ax.annotate("", (x, high - 0.08), (x, low + 0.08), arrowprops=arrow_style)

    box(0.28, 0.1, 0.5, "last 20 rewards,\nactions and positions")
    box(0.78, 0.1, 0.38, "time features\n(optional)", line="--")
    box(0.5, 0.5, 0.94, "shared ReLU layer")
    box(0.28, 0.9, 0.5, "actor:\nstay, left or right")
    box(0.78, 0.9, 0.38, "critic:\nvalue")
    for x in 0.28, 0.78:
        arrow(x, 0.1, 0.5)
        arrow(x, 0.5, 0.9)
    ax.set(xlim=(0, 1), ylim=(0, 1))
    ax.set_axis_off()
