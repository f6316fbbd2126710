"""Diagnostic plots of one fitted model."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from forelearn.embeddings.auto.finding import Finding
from forelearn.embeddings.auto.pattern import Pattern
from forelearn.embeddings.auto.peaks import Spectrum
from forelearn.embeddings.auto.sample import Sample
from forelearn.embeddings.auto.search import MAX_TIME_BINS
from forelearn.errors import InputError
from forelearn.figures import style
from forelearn.fitting import Predictor, embed
from forelearn.rows import Array, Rows

ROWS_EACH_SIDE = 400
MAX_PANELS = 8


def spectrum(past: Rows, finding: Finding | None) -> Figure:
    """Draw the evidence for each period with which the search starts, and mark what it found."""
    sample = Sample(past.X, past.y, (past.t - past.t[0]).astype(float)) if len(past) else None
    if not (
        sample and sample.searchable and (residual_products := sample.residual_products(Pattern()))
    ):
        raise InputError("this past is too short for a spectrum, or its features explain it all")
    found = Spectrum(residual_products, sample.time, np.ceil(sample.time[-1] / MAX_TIME_BINS))
    periods = found.length / np.arange(1, len(found.evidence))
    shown = periods <= sample.time[-1]
    with style.styled():
        figure = Figure(figsize=(5.5, 2.6))
        axes = figure.subplots()
        axes.plot(periods[shown], found.evidence[1:][shown], color=style.BLUE, linewidth=0.8)
        for period in finding.periods if finding else ():
            dashes = "--" if period.claimed else ":"
            axes.axvline(period.length, color=style.RED, linestyle=dashes, linewidth=0.8, zorder=1)
            transform = axes.get_xaxis_transform()
            axes.text(period.length, 1.02, f"{period.length:.4g}", transform=transform, ha="center")
        axes.set(xscale="log", xlabel="Period (steps)", ylabel="Evidence")
        axes.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    return figure


def components(past: Rows, future: Rows, predictor: Predictor) -> Figure:
    """Draw each of the model's terms or, without terms, each feature, around the cutoff."""
    before, after = past[-ROWS_EACH_SIDE:], future[:ROWS_EACH_SIDE]
    X, t = np.vstack([before.X, after.X]), np.concatenate([before.t, after.t])
    parts = _parts(predictor, embed(predictor.embedding, X, t), t)
    if not parts:
        raise InputError("this model has no terms and no features")
    shown = list(parts)[:MAX_PANELS]
    with style.styled():
        figure = Figure(figsize=(5.5, 0.6 + 0.95 * len(shown)))
        panels = figure.subplots(len(shown), sharex=True, squeeze=False)[:, 0]
        for axes, name in zip(panels, shown, strict=True):
            colours = np.repeat([style.BLUE, style.ORANGE], [len(before), len(after)])
            axes.scatter(t, parts[name], s=3, c=colours, linewidths=0)
            axes.set_title(name, loc="left")
        panels[-1].set_xlabel("Time (blue: the past; orange: the future)")
    return figure


def _parts(predictor: Predictor, features: Array, t: Array) -> dict[str, Array]:
    if not hasattr(predictor.model, "components"):
        return {f"feature {index}": column for index, column in enumerate(features.T)}
    terms = predictor.model.components(features, t)
    if not any(isinstance(term, dict) for term in terms.values()):
        return terms
    return {
        f"{name} (log odds of class {label})": values
        for label, of_class in terms.items()
        for name, values in of_class.items()
    }


def losses(by_epoch: Sequence[float]) -> Figure:
    with style.styled():
        figure = Figure(figsize=(4, 2.6))
        axes = figure.subplots()
        axes.plot(range(1, len(by_epoch) + 1), by_epoch, color=style.BLUE, marker=".")
        axes.set(xlabel="Epoch", ylabel="Training loss", ylim=(0, None))
    return figure
