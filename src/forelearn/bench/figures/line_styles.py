"""Each entrant's colour, line and marker, which hold across all the figures of a study."""

import math
from collections.abc import Mapping
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from forelearn.bench.figures.names import NAMES
from forelearn.figures import style
from forelearn.summary import curve_columns

MARKERS = "osD^vP<X>*h"
DASHES = ["-", (0, (4, 1.5)), (0, (6, 1, 1, 1)), (0, (2, 2))]
DOTTED = (0, (1.2, 1.2))
LineStyles = dict[str, dict[str, Any]]
REFERENCES: dict[str, tuple[str, dict[str, Any]]] = {
    "bayes": ("Bayes risk", {"color": style.BLACK, "linestyle": "--", "linewidth": 0.8}),
    "chance": ("chance", {"color": style.GREY, "linestyle": "-.", "linewidth": 0.8}),
}


def line_styles(study: pd.DataFrame, shown: pd.DataFrame, by_pair: Mapping[str, str]) -> LineStyles:
    """Return the line styles of the `shown` entrants. `study` has one row of each of its curves.

    The dashes tell embeddings apart in print, and only an entrant without time is dotted.
    """
    entrants = study.drop_duplicates("entrant").set_index("entrant")
    pairs = (entrants["learner"] + " + " + entrants["embedding"]).drop_duplicates(keep=False)
    fixed = {str(name): by_pair[pair] for name, pair in pairs.items() if pair in by_pair}
    colours = style.distinct_colours(entrants.index, fixed)
    dashes = dict(zip(entrants["embedding"][entrants["timed"]].unique(), cycle(DASHES)))

    def linestyle(row: pd.Series) -> Any:
        if row["timed"]:
            return dashes[row["embedding"]]
        return DOTTED if dashes else "-"

    styles = {
        name: {
            "color": colours[str(name)],
            "linestyle": linestyle(row),
            "linewidth": 1.4,
            "marker": marker,
            "markersize": 3.2,
        }
        for (name, row), marker in zip(entrants.iterrows(), cycle(MARKERS))
    }
    # A line along a swept setting joins several entrants, and has the first one's style.
    keys = [name for name in curve_columns(study) if name not in NAMES]
    first = shown.drop_duplicates("entrant").merge(study, on=keys, suffixes=("", " in study"))
    names = zip(first["entrant"], first["entrant in study"], strict=True)
    return {name: styles[name_in_study] for name, name_in_study in names}


def add_legend(figure: Figure, risks: pd.DataFrame, entries: LineStyles) -> None:
    """Add these entries, and the known reference levels, in as few rows as fit under the figure."""
    entries = dict(entries)
    for level, (label, line_style) in REFERENCES.items():
        if risks[f"{level}_risk"].notna().any():
            entries[label] = line_style
    handles = [Line2D([], [], label=label, **line_style) for label, line_style in entries.items()]
    for rows in range(1, len(handles) + 1):
        columns = math.ceil(len(handles) / rows)
        legend = figure.legend(
            handles=handles, loc="outside lower center", ncols=columns, handlelength=2.6
        )
        if columns == 1 or legend.get_window_extent().width < figure.bbox.width:
            figure.set_figheight(figure.get_figheight() + 0.19 * (rows - 1))
            return
        legend.remove()
