"""Figure 6: the track, the reward schedule and the network."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, Rectangle

from forelearn.figures import style
from forelearn.foraging.references import OptimalLife
from forelearn.foraging.world import World

PATCH_COLOURS = (style.TEAL, style.WINE, style.OLIVE, style.INDIGO)
PALE = "#EEEEEE"


def figure6(world: World) -> Figure:
    figure = Figure(figsize=(7.2, 3.5))
    axes = figure.subplot_mosaic("ac;bc", width_ratios=[3, 2], height_ratios=[1, 2])
    _track(axes["a"], world)
    _schedule(axes["b"], world)
    _network(axes["c"])
    for name, title in {"a": "Track", "b": "Rewards", "c": "Actor-critic"}.items():
        axes[name].set_title(f"({name}) {title}", loc="left")
    return figure


def _colour(turn: int) -> str:
    return PATCH_COLOURS[turn % len(PATCH_COLOURS)]


def _track(ax: Axes, world: World) -> None:
    colours = {patch: _colour(turn) for turn, patch in enumerate(world.patches)}
    roomy = world.length <= 15
    for cell in range(world.length):
        ax.add_patch(Rectangle((cell - 0.47, 0), 0.94, 1, color=colours.get(cell, PALE), lw=0))
        if roomy or cell in colours:
            ax.text(cell, -0.12, str(cell), ha="center", va="top")
    start = world.patches[0]
    ax.plot(start, 0.5, "o", color=style.BLACK, ms=11 if roomy else 5, mec="white")
    ax.text(start, 1.08, "start", ha="center", va="bottom")
    ax.set(xlim=(-0.5, world.length - 0.5), ylim=(-0.5, 1.5))
    ax.set_axis_off()


def _schedule(ax: Axes, world: World) -> None:
    t = np.arange(2 * world.cycle)
    for turn, patch in enumerate(world.patches):
        paying = t[world.payout(t, patch) > 0]
        ax.bar(
            paying, world.payout(paying, patch), color=_colour(turn), lw=0, label=f"cell {patch}"
        )
    collected = OptimalLife(world).rewards(t)
    size = min(3.5, 200 / len(t))
    ax.plot(t, collected, "o", color=style.BLACK, ms=size, clip_on=False, label="optimal forager")
    ax.set(xlabel="step", ylabel="reward", xlim=(-1, len(t)), ylim=(0, 1.3 * world.peak))
    ax.legend(loc="upper center", ncols=5, borderaxespad=0, columnspacing=1.2, handlelength=1)


def _network(ax: Axes) -> None:
    def box(x: float, y: float, width: float, words: str, line: str = "-") -> None:
        shape = FancyBboxPatch((x - width / 2, y - 0.07), width, 0.14, "round,pad=0.01", ls=line)
        shape.set(facecolor=PALE, edgecolor=style.GREY)
        ax.add_patch(shape)
        ax.text(x, y, words, ha="center", va="center", size="small")

    def arrow(x: float, low: float, high: float) -> None:
        look = {"arrowstyle": "-|>", "color": style.GREY}
        ax.annotate("", (x, high - 0.08), (x, low + 0.08), arrowprops=look)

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
