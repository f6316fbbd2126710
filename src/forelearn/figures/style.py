"""The look that all figures share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import seaborn as sns
from matplotlib.figure import Figure

from forelearn.files import atomic

# Okabe and Ito's colour-blind-safe palette, followed by colours from Paul Tol's muted one.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, INDIGO, WINE = "#CC79A7", "#56B4E9", "#332288", "#882255"
OLIVE, TEAL, GREY, BLACK = "#999933", "#44AA99", "#777777", "#000000"


@contextmanager
def styled() -> Iterator[None]:
    """Draw and save inside this block. It leaves the caller's matplotlib settings alone."""
    extra: Any = {
        "axes.spines.top": False,
        "axes.spines.right": False,
        "figure.constrained_layout.use": True,
        "legend.frameon": False,
        "pdf.fonttype": 42,
        "savefig.dpi": 200,
        # Users' labels are text, even when they hold a dollar sign.
        "text.parse_math": False,
    }
    with mpl.rc_context({**sns.axes_style("ticks"), **sns.plotting_context("paper"), **extra}):
        yield


def save(figure: Figure, stem: Path, caption: str = "") -> None:
    """Write `stem`.pdf and `stem`.png, each with the caption in its metadata."""
    formats = {".png": {"Description": caption}, ".pdf": {"Subject": caption, "CreationDate": None}}
    for suffix, metadata in formats.items():
        with atomic(stem.with_name(stem.name + suffix)) as partial:
            figure.savefig(partial, metadata=metadata)
        # The layout is now solved, and solving it again would cost as much as the drawing.
        figure.set_layout_engine("none")
