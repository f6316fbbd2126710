"""Hundreds of columns that move together, as an image's or a spectrum's do.

No few of them tell much, so a row is judged by its likeness to earlier rows at like phases.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from forelearn.embeddings.auto.pattern import Pattern
from forelearn.embeddings.auto.ticks import Ticks
from forelearn.rows import Array
from forelearn.terms.features import MOST_STRAIGHT
from forelearn.terms.shapes import Shape
from forelearn.terms.timeline import Points

MOST_ANCHORS, AXES = 3000, 40
TOGETHER = 0.6
"""The share of the columns' variance that the axes must hold."""
PENALTY = 0.03
ANY_PHASE = 0.2
"""How much a row at another phase counts."""
ROWS_AT_ONCE = 2000


@dataclass
class Likeness(Shape):
    """Kernel ridge regression on the columns' principal axes."""

    name: ClassVar[str] = "features"
    centre: Array
    axes: Array
    ticks: Ticks | None
    pattern: Pattern
    anchors: Array
    phases: Array
    any_phase: float
    loads: Array
    left_out: Array
    """Each anchor's answer from the others alone, so that it cannot vouch for itself."""

    def locate(self, points: Points) -> tuple[Array, Array]:
        time = self.ticks.count(points.t) if self.ticks else points.t
        return np.nan_to_num(points.X - self.centre) @ self.axes, self.pattern.shapes(time)

    def kernel(self, places: Array, phases: Array) -> Array:
        in_step = np.exp(-2 * _squared_distances(phases, self.phases))
        near = np.exp(-_squared_distances(places, self.anchors))
        return near * (self.any_phase + (1 - self.any_phase) * in_step)

    def blocks(self, points: Points) -> Iterator[csr_array]:
        yield csr_array(self.answers(points)[:, None])

    def answers(self, points: Points) -> Array:
        answers = np.zeros((len(points), *self.loads.shape[1:]))
        for start in range(0, len(points), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            kernel = self.kernel(*self.locate(points[rows]))
            own = (kernel.max(axis=1) > 1 - 1e-9) & (points.t[rows] <= points.timeline.end)
            answers[rows] = kernel @ self.loads
            answers[rows][own] = self.left_out[kernel[own].argmax(axis=1)]
        return answers


def likeness_for(
    points: Points, ticks: Ticks | None, pattern: Pattern
) -> Callable[[Array], Likeness] | None:
    """Return what fits the term to a target, if the columns call for it. Targets share the work."""
    from sklearn.utils.extmath import randomized_svd

    if points.X.shape[1] <= MOST_STRAIGHT or len(points) < 4 * AXES:
        return None
    rows = np.linspace(0, len(points) - 1, min(len(points), MOST_ANCHORS)).astype(int)
    X = points.X[rows].astype(float)
    centre = np.nansum(X, axis=0) / np.maximum(np.sum(~np.isnan(X), axis=0), 1)
    centred = np.nan_to_num(X - centre)
    reach = np.where(centred.any(axis=0), np.ptp(centred, axis=0), np.inf)
    _, sizes, axes = randomized_svd(centred / reach, AXES, random_state=0)
    if sizes @ sizes <= TOGETHER * np.sum((centred / reach) ** 2):
        return None
    nothing = np.zeros(0)
    term = Likeness(
        centre, (axes / reach).T, ticks, pattern, nothing, nothing, ANY_PHASE, nothing, nothing
    )
    term.anchors, term.phases = term.locate(points[rows])
    inverse = np.linalg.inv(term.kernel(term.anchors, term.phases) + PENALTY * np.eye(len(rows)))

    def fitted(z: Array) -> Likeness:
        loads = inverse @ z[rows]
        return replace(term, loads=loads, left_out=z[rows] - (loads.T / np.diag(inverse)).T)

    return fitted


def _squared_distances(rows: Array, anchors: Array) -> Array:
    """In units of the anchors' own variance."""
    squares = np.sum(rows**2, axis=1)[:, None] + np.sum(anchors**2, axis=1) - 2 * rows @ anchors.T
    return squares / (anchors.var(axis=0).sum() or 1)
