"""A flow in the user's block units: what turns, stretches, shears or slides, and how fast."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse.csgraph import connected_components

from forelearn.embeddings.auto.finding import Movement
from forelearn.embeddings.flow.affine import Flow
from forelearn.embeddings.flow.motions import Frame
from forelearn.rows import Array

ONGOING = ("goes on", "speeds up", "changed pace")


def movements(flow: Flow, frame: Frame, label: int | None = None) -> list[Movement]:
    """Give the latest rates of a motion that goes on, and the fastest of any other."""
    path, t = flow.path, np.linspace(-0.5, 0.5, 201)
    speeds = np.diff(path(t) - np.interp(t, path.knots, path.walk)) * 200
    speed = speeds[-1] if path.shape in ONGOING else speeds[np.abs(speeds).argmax()]
    period = float(2 * np.pi * frame.span / path.parameters[0]) if path.shape == "swings" else None
    order = np.argsort(frame.columns)
    generator = flow.generator[np.ix_(order, [*order, -1])] * speed / frame.span
    return [
        Movement(
            kind, frame.columns[order][columns].tolist(), float(rate), path.shape, period, label
        )
        for kind, columns, rate in _parts(generator, frame.spread[order])
    ]


def _parts(generator: Array, spread: Array) -> Iterator[tuple[str, list[int], float]]:
    linear, offset = generator[:, :-1], generator[:, -1]
    linear = np.where(np.abs(linear) > np.abs(linear).max() / 10, linear, 0)  # Omit minor entries.
    # Columns that drive each other form a block. An entry between two blocks is a shear.
    count, group = connected_components(linear != 0, connection="strong")
    for columns in sorted(np.flatnonzero(group == k).tolist() for k in range(count)):
        block = linear[np.ix_(columns, columns)]
        eigenvalues = np.linalg.eigvals(block)
        rotation, growth = eigenvalues.imag.max(), np.trace(block) / len(block)
        if rotation:
            yield "turns", columns, np.copysign(np.degrees(rotation), block[1, 0] - block[0, 1])
        if growth and (rotation or len(block) == 1) and abs(growth) > rotation / 20:
            yield "stretches", columns, growth
        if not rotation and len(block) > 1:
            yield "stretches", columns, eigenvalues.real[np.abs(eigenvalues).argmax()]
        for i in columns:
            for j in np.flatnonzero((linear[i] != 0) & (group != group[i])).tolist():
                yield "shears", [i, j], linear[i, j] * spread[i] / spread[j]
            if offset[i] and not generator[i, :-1].any():
                yield "slides", [i], offset[i] * spread[i]
