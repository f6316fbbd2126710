"""Figure 7 and the 2 x 2 comparison: learning curves, final gaps and last actions."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, NullFormatter

from forelearn.figures import style
from forelearn.foraging.habitat import ACTION_NAMES, Habitat
from forelearn.foraging.kinds import REPAIRED
from forelearn.foraging.optimum import camping_rate, optimal_rate, random_rate
from forelearn.foraging.references import OptimalTrajectory

COLOURS = {
    "retrospective": style.PURPLE,
    "prospective": style.ORANGE,
    "prospective_time": style.BLUE,
    "planner": style.GREEN,
    "repaired_uniform": style.ORANGE,
    "repaired_prospective": style.PURPLE,
    "repaired_uniform_time": style.SKY,
    "repaired_prospective_time": style.INDIGO,
    "ppo": style.WINE,
    "random": style.GREY,
    "optimal": style.BLACK,
}
ACTION_COLOURS = ("#E4E4E4", "#222222", "#CC6677", style.TEAL, "#DDCC77")
GAP = "gap (reward per step)"
# A curve is averaged down to about this many points, which a printed panel can still resolve.
MAX_POINTS = 100
# About this many characters fit across a figure.
LEGEND_CHARACTERS = 100


def figure7(lives: pd.DataFrame, actions: pd.DataFrame, world: Habitat) -> Figure:
    colours, references = _colours(lives), _reference_gaps(world)
    strips = 0.6 + 0.2 * len({*colours, "optimal"})
    figure = Figure(figsize=(7.2, 3.1 + strips))
    grid = figure.add_gridspec(2, height_ratios=[3.1, strips])
    above, below = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    linear, logarithmic, frozen = above.subplots(1, 3, sharey=True)
    _draw_gaps(linear, lives, "gap", colours, references, log=False)
    _draw_gaps(logarithmic, lives, "gap", colours, references, log=True)
    _draw_gaps(frozen, lives, "prospective_gap", colours, references, log=True)
    linear.set_ylabel(GAP)
    _label_references(frozen, references, world)
    last = below.subplots()
    _draw_last_actions(last, lives, actions, colours, world)
    titles = (
        "(a) Lived",
        "(b) Lived, on log time",
        "(c) Frozen policy",
        "(d) End of the median life",
    )
    for ax, title in zip((linear, logarithmic, frozen, last), titles, strict=True):
        ax.set_title(title, loc="left")
    _add_legend(above, colours)
    return figure


def comparison(lives: pd.DataFrame, world: Habitat) -> Figure:
    colours, references = _colours(lives), _reference_gaps(world)
    figure = Figure(figsize=(7.2, 3.0))
    curves, ends = figure.subplots(1, 2, sharey=True)
    _draw_gaps(curves, lives, "gap", colours, references, log=False)
    finals = _final_windows(lives).astype({"agent": str})
    for index, (agent, colour) in enumerate(colours.items()):
        gaps = finals.gap[finals.agent == agent]
        ends.plot(index + np.linspace(-0.22, 0.22, len(gaps)), gaps, "o", ms=3, mew=0, c=colour)
        ends.hlines(gaps.median(), index - 0.32, index + 0.32, color=style.BLACK, zorder=3)
    names = {
        label: f"{loss}\n{'with time' if time else 'no time'}"
        for (loss, time), label in REPAIRED.items()
    }
    ends.set_xticks(range(len(colours)), [names[agent] for agent in colours])
    _draw_references(ends, references)
    _label_references(ends, references, world)
    curves.set_ylabel(GAP)
    curves.set_title("(a) Lived", loc="left")
    ends.set_title("(b) Final gap of each seed", loc="left")
    _add_legend(figure, {names[agent].replace("\n", ", "): c for agent, c in colours.items()})
    return figure


def _colours(lives: pd.DataFrame) -> dict[str, str]:
    agents = set(lives.agent)
    known = {agent: colour for agent, colour in COLOURS.items() if agent in agents}
    return style.distinct_colours([*known, *sorted(agents - set(known))], known)


def _add_legend(figure: Figure | SubFigure, colours: dict[str, str]) -> None:
    widths = [len(label) + 5 for label in colours]
    columns = (
        len(widths)
        if sum(widths) <= LEGEND_CHARACTERS
        else max(LEGEND_CHARACTERS // max(widths), 1)
    )
    handles = [Line2D([], [], color=colour, lw=2) for colour in colours.values()]
    layout = {"ncols": columns, "columnspacing": 1.2, "handlelength": 1.2}
    figure.legend(handles, list(colours), loc="outside upper center", **layout)


def _final_windows(lives: pd.DataFrame) -> pd.DataFrame:
    return lives[lives.step == lives.groupby("agent", observed=True).step.transform("max")]


def _draw_gaps(
    ax: Axes,
    lives: pd.DataFrame,
    column: str,
    colours: dict[str, str],
    references: dict[str, float],
    log: bool,
) -> None:
    for agent, colour in colours.items():
        gaps = lives[lives.agent == agent].pivot(index="step", columns="seed", values=column)
        if gaps.isna().all(axis=None):
            continue
        curve = gaps.quantile([0.25, 0.5, 0.75], axis=1).T.reset_index()
        x = np.log(curve.step + 1) if log else curve.step
        bins = MAX_POINTS * x // x.max()
        step, low, median, high = curve.groupby(bins).mean().T.to_numpy()
        ax.fill_between(step, low, high, color=colour, alpha=0.18, lw=0)
        marker = "o" if len(step) == 1 else None
        zorder = 4 if agent == "planner" else 3
        ax.plot(step, median, color=colour, marker=marker, mec="white", mew=0.75, zorder=zorder)
    _draw_references(ax, references)
    ax.set(xscale="log" if log else "linear", xlabel="step")
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.xaxis.set_minor_formatter(NullFormatter())


def _reference_gaps(world: Habitat) -> dict[str, float]:
    best = optimal_rate(world)
    return {
        "random": best - random_rate(world),
        "camping": best - camping_rate(world),
        "optimal": 0,
    }


def _draw_references(ax: Axes, references: dict[str, float]) -> None:
    for gap in references.values():
        ax.axhline(gap, color=style.GREY, lw=0.6, ls=":", zorder=1)


def _label_references(ax: Axes, references: dict[str, float], world: Habitat) -> None:
    # Where camping is optimal, the two lines are one and take the later name.
    names = {
        round(gap / (np.abs(world.payouts).max() or 1), 3): (gap, name)
        for name, gap in references.items()
    }
    for gap, name in names.values():
        transform = ax.get_yaxis_transform()
        ax.text(1.02, gap, name, transform=transform, va="center", color=style.GREY, size="small")


def _draw_last_actions(
    ax: Axes, lives: pd.DataFrame, actions: pd.DataFrame, colours: dict[str, str], world: Habitat
) -> None:
    finals = _final_windows(lives).sort_values(["gap", "seed"])
    strips = {}
    for agent in colours:
        seeds = finals.seed[finals.agent == agent].to_numpy()
        life = actions[(actions.agent == agent) & (actions.seed == seeds[len(seeds) // 2])]
        strips[agent] = life.t.to_numpy(), life.action.to_numpy()
    t = max((t for t, _ in strips.values()), key=np.max)
    strips.setdefault("optimal", (t, OptimalTrajectory(world).actions(t)))
    for row, (times, chosen) in enumerate(strips.values()):
        # Lives of different lengths are lined up by their phase in the cycle.
        before_end = times - times.max() + (times.max() - t.max()) % world.cycle
        fill = np.take(ACTION_COLOURS, chosen, mode="wrap")
        bars = [(step - 0.425, 0.85) for step in before_end]
        ax.broken_barh(bars, (row - 0.35, 0.7), facecolors=fill, lw=0)
    ax.set_yticks(range(len(strips)), list(strips))
    ax.set_ylim(len(strips) - 0.4, -0.35)
    ax.margins(x=0.005)
    ax.tick_params(left=False)
    ax.spines["left"].set_visible(False)
    ax.set_xlabel("steps before the end")
    actions_named = zip(ACTION_NAMES[: world.moves.shape[1]], ACTION_COLOURS, strict=False)
    handles = [Patch(color=colour, label=name) for name, colour in actions_named]
    ax.legend(
        handles=handles,
        ncols=len(handles),
        handlelength=0.8,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        borderaxespad=0,
    )
