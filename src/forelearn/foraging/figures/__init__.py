"""Figures 6 and 7, and the 2 x 2 comparison."""

import pandas as pd
from matplotlib.figure import Figure

from forelearn.errors import InputError
from forelearn.foraging.figures.results import comparison, figure7
from forelearn.foraging.figures.task import figure6
from forelearn.foraging.habitat import Habitat
from forelearn.foraging.kinds import REPAIRED

CAPTIONS = {
    "figure6": (
        "The foraging task. (a) The world. (b) What each patch pays, and what the optimal forager "
        "collects. It leaves a patch that still pays, to reach another at its peak. "
        "(c) The actor-critic's network."
    ),
    "figure7": (
        "Foraging in one life: medians and quartiles over seeds. The gap is the optimal reward per "
        "step minus the agent's. (a) The gap as lived. (b) The same on a log-time axis. (c) The "
        "gap of the policy when it is frozen and rolled forward on a copy of the world. (d) The "
        "last steps of each agent's median life, by final gap, beside the optimal policy."
    ),
    "foraging_comparison": (
        "The repaired actor-critic at equal settings, with each loss and with and without time. "
        "(a) The gap as lived: medians and quartiles over seeds. (b) Each seed's final gap, and "
        "the median."
    ),
}


def draw(name: str, lives: pd.DataFrame, actions: pd.DataFrame, world: Habitat) -> Figure:
    """Draw one of the figures in `CAPTIONS`. Figure 7 leaves the repaired agents to their own."""
    repaired = lives.agent.isin(REPAIRED.values())
    if name == "figure6":
        return figure6(world)
    if name == "figure7":
        return figure7(lives if repaired.all() else lives[~repaired], actions, world)
    if name != "foraging_comparison":
        raise InputError(f"unknown figure {name!r}: give one of {', '.join(CAPTIONS)}")
    if not repaired.any():
        raise InputError(f"{name} needs the lives of one of {', '.join(REPAIRED.values())}")
    return comparison(lives[repaired], world)
