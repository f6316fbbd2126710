"""Summaries as `booktabs` tables."""

from collections.abc import Iterable, Sequence

import numpy as np

SPECIAL = {"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum"}
SPECIAL |= {"<": "textless", ">": "textgreater", "|": "textbar"}
ESCAPES = str.maketrans(
    {sign: rf"\{sign}" for sign in "&%$#_{}"} | {sign: rf"\{n}{{}}" for sign, n in SPECIAL.items()}
)


def text(value: object) -> str:
    return " ".join(str(value).split()).translate(ESCAPES)


def number(value: float) -> str:
    if not np.isfinite(value):
        return "--" if np.isnan(value) else "diverged"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:z.3f}"


def spread(median: float, low: float, high: float, bold: bool) -> str:
    shown = rf"\textbf{{{number(median)}}}" if bold else number(median)
    return shown if np.isnan(low) else f"{shown} [{number(low)}, {number(high)}]"


def tabular(
    header: Sequence[str], groups: Iterable[Iterable[Sequence[str]]], notes: Iterable[str]
) -> str:
    """Rule off each group of rows, whose cells are LaTeX already. The rest is plain text."""

    def line(cells: Iterable[str]) -> str:

        row = " & ".join(cells)
        # LaTeX would read a bracket at the start of a row as an option.
        return "{}" * row.startswith(("[", "*")) + row + r" \\"

    lines = [rf"\begin{{tabular}}{{{'l' * len(header)}}}", r"\toprule", line(map(text, header))]
    for rows in groups:
        lines += [r"\midrule", *map(line, rows)]
    lines.append(r"\bottomrule")
    lines += [rf"\multicolumn{{{len(header)}}}{{l}}{{\footnotesize {text(n)}}} \\" for n in notes]
    return "\n".join(["% It needs the package booktabs.", *lines, r"\end{tabular}", ""])
