"""The look that all figures share."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from forelearn.files import atomic

# Okabe and Ito's colour-blind-safe palette, followed by colours from Paul Tol's muted one.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, INDIGO, WINE = "#CC79A7", "#56B4E9", "#332288", "#882255"
OLIVE, TEAL, GREY, BLACK = "#999933", "#44AA99", "#777777", "#000000"
PALETTE = (BLUE, ORANGE, GREEN, PURPLE, RED, INDIGO, SKY, WINE, OLIVE, "#8C564B")
# Much as seaborn's "ticks" style for papers, without the second that importing it can take.
SETTINGS: Any = {
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor"], ".15"),
    **dict.fromkeys(["xtick.color", "ytick.color"], ".15"),
    **dict.fromkeys(["figure.facecolor", "axes.facecolor", "patch.edgecolor"], "white"),
    **dict.fromkeys(["font.size", "axes.labelsize", "axes.titlesize"], 9.6),
    "legend.title_fontsize": 9.6,
    **dict.fromkeys(["xtick.labelsize", "ytick.labelsize", "legend.fontsize"], 8.8),
    **dict.fromkeys(["axes.linewidth", "xtick.major.width", "ytick.major.width"], 1.0),
    **dict.fromkeys(["patch.linewidth", "xtick.minor.width", "ytick.minor.width"], 0.8),
    **dict.fromkeys(["lines.markersize", "xtick.major.size", "ytick.major.size"], 4.8),
    **dict.fromkeys(["xtick.minor.size", "ytick.minor.size"], 3.2),
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "axes.grid", "legend.frameon"], False),
    "axes.axisbelow": True,
    "figure.constrained_layout.use": True,
    "font.family": ["sans-serif"],
    "font.sans-serif": ["Arial", "DejaVu Sans", "Liberation Sans", "sans-serif"],
    "grid.color": ".8",
    "lines.linewidth": 1.2,
    "lines.solid_capstyle": "round",
    "patch.force_edgecolor": True,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    # Users' labels are text, even when they hold a dollar sign.
    "text.parse_math": False,
}


@contextmanager
def styled() -> Iterator[None]:
    """Draw and save inside this block. It leaves the caller's matplotlib settings alone."""
    with mpl.rc_context(SETTINGS):
        yield


def save(figure: Figure, stem: Path, caption: str = "") -> None:
    """Write `stem`.pdf and `stem`.png, each with the caption in its metadata."""
    formats = {".png": {"Description": caption}, ".pdf": {"Subject": caption, "CreationDate": None}}
    for suffix, metadata in formats.items():
        with atomic(stem.with_name(stem.name + suffix)) as partial:
            figure.savefig(partial, metadata=metadata)
        # The layout is now solved, and solving it again would cost as much as the drawing.
        figure.set_layout_engine("none")


def distinct_colours(names: Iterable[str], fixed: Mapping[str, str]) -> dict[str, str]:
    """Give each name its fixed colour, or else the palette's that is least like those given."""
    names = list(names)
    colours = {name: fixed[name] for name in names if name in fixed}
    for name in (name for name in names if name not in fixed):
        given = list(colours.values())
        fewest = min(map(given.count, PALETTE))
        free = [colour for colour in PALETTE if given.count(colour) == fewest]
        colours[name] = max(free, key=lambda c: min((_unlike(c, g) for g in given), default=0))
    return {name: colours[name] for name in names}


def _unlike(first: str, second: str) -> float:
    """Return how far apart two colours look. Hue counts more than shade, which thin lines hide."""
    (r, g, b), (red, green, blue) = to_rgb(first), to_rgb(second)
    r, g, b = r - red, g - green, b - blue
    return math.hypot(r - g, (r + g) / 2 - b, (r + g + b) / 3)
