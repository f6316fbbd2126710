"""Figure 1: samples from the paper's three processes."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from forelearn.figures import style
from forelearn.processes.base import Simulated
from forelearn.processes.linear import Linear
from forelearn.processes.markov import Markov
from forelearn.processes.periodic import Periodic
from forelearn.processes.sampling import Homogeneous

CAPTION = (
    "The three processes. (a) The labels flip every 10 steps. (b) Both classes drift, so no task "
    "recurs. (c) Four tasks put the classes in neighbouring quadrants; blocks of 10 steps "
    "alternate between two pairs of tasks, and within a block the task jumps at random. This is "
    "`markov`, the chain of the paper's text. Figure 5 uses the easier one of its code."
)
COLOURS = {0: style.INDIGO, 1: style.TEAL}
MARKERS = {0: "o", 1: "^"}


def draw() -> Figure:
    figure = Figure(figsize=(7, 5))
    halves = figure.add_gridspec(2, height_ratios=[1, 1.4])
    above, below = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
    left, right = above.subplots(1, 2)
    _scatter(left, _sample(Periodic(steps=60), 4), "t", "x")
    left.set(title="(a) Periodic", xlabel="Time", ylabel="x")
    _scatter(right, _sample(Linear(), 1)[::3], "t", "x")
    right.set(title="(b) Linear", xlabel="Time", ylabel="x")

    chain = Markov()
    samples = _sample(chain, 1)
    samples["task"] = chain.task_path(seed=0)
    panels = below.subplot_mosaic([["0", "1", "2", "3"], ["path"] * 4], height_ratios=[1.9, 1])
    below.suptitle("(c) Hierarchical Markov", fontsize=left.title.get_fontsize())
    for task, part in samples.groupby("task"):
        axes = panels[str(task)]
        _scatter(axes, part[:60], "x", "second")
        axes.set(xlim=(-2.4, 2.4), ylim=(-2.4, 2.4), xlabel="x₁", ylabel="x₂", aspect=1)
        axes.set_title(f"Task {task}", fontsize="small")
    path = samples[:80]
    panels["path"].step(path["t"], path["task"], where="post", color=style.BLACK, linewidth=1)
    for start in range(0, 80, 2 * chain.block):
        panels["path"].axvspan(start, start + chain.block, color=style.GREY, alpha=0.15, lw=0)
    panels["path"].set(xlabel="Time", ylabel="Task", yticks=range(4), xlim=(0, 80))

    handles = [
        Line2D([], [], color=colour, marker=MARKERS[y], markersize=4, ls="", label=f"class {y}")
        for y, colour in COLOURS.items()
    ]
    right.legend(handles=handles, loc="upper left", handletextpad=0)
    return figure


def _sample(process: Simulated, rows_per_step: int) -> pd.DataFrame:
    rows = process.rows(Homogeneous(rows_per_step=rows_per_step), seed=0)
    return pd.DataFrame({"t": rows.t, "x": rows.X[:, 0], "second": rows.X[:, -1], "y": rows.y})


def _scatter(axes: Axes, samples: pd.DataFrame, x: str, y: str) -> None:
    for label, colour in COLOURS.items():
        points = samples[samples["y"] == label]
        axes.scatter(points[x], points[y], s=7, c=colour, marker=MARKERS[label], linewidths=0)
