"""The directions in which many classes' logits move together: a reduced-rank regression."""

from collections.abc import Iterator

import numpy as np

from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.components.base import Block, Blocks
from forelearn.terms.timeline import Points


def class_directions(blocks: Blocks, points: Points, y: Array) -> Array:
    """Return directions as rows, each as long as the components seem to move the classes that way.

    They are the canonical axes of a correspondence analysis. Ordered classes need only a few.
    """
    n, classes = y.shape
    if classes == 1:
        return np.ones((1, 1))
    shares = y.mean(axis=0)
    # A rare class shows little of its place along a direction.
    std = np.sqrt(shares + 3 / n)
    scores, edf = [np.zeros((classes, classes))], 0.0
    for each in _scores(blocks, points, (y - shares) / std):
        excess = np.sum(each**2) / (len(each) * (classes - 1)) - 1
        if excess * np.sqrt(each.size / 2) > 2:
            scores.append(each * np.sqrt(excess / (1 + excess)))
            edf += len(each) * excess / (1 + excess)
    stacked = np.vstack(scores)
    squares, axes = (each[..., :0:-1] for each in np.linalg.eigh(stacked.T @ stacked))
    # Below Marchenko and Pastur's edge, an axis is the noise of these very rows.
    signal = (squares - (np.sqrt(edf) + np.sqrt(classes)) ** 2).clip(min=0)
    kept = classes - 1 if classes <= priors.FULL_RANK_CLASSES else np.count_nonzero(signal)
    if not signal.any():
        return np.eye(classes)[np.argsort(-shares, kind="stable")[: max(kept + 1, 2)]]
    lengths = (signal / signal[0] + 1e-4) ** 0.25
    directions = (axes / std[:, None] * lengths).T[: min(kept, priors.MAX_RANK)]
    return directions / np.ptp(directions[0])


def _scores(blocks: Blocks, points: Points, residuals: Array) -> Iterator[Array]:
    """Yield for each component the residuals' sums on an orthonormal basis: N(0, 1) under noise."""
    for by, proposals in blocks.items():
        groups = [Block(by, []).codes(points)] * (by is not None)
        if by is None and np.ptp(points.t):
            # Stretches of time that get shorter towards the end stand for the level.
            groups.append(
                np.floor(12 * np.sqrt(1 - np.searchsorted(points.t, points.t) / len(points)))
            )
        for codes in groups:
            _, group, counts = np.unique(codes, return_inverse=True, return_counts=True)
            sums = np.add.reduceat(residuals[np.argsort(group)], counts.cumsum() - counts)
            yield sums / np.sqrt(counts)[:, None]
        for basis in (each.basis(points) for each, _ in proposals if not each.kernel):
            basis = basis - basis.mean(axis=0)
            sizes, axes = np.linalg.eigh(basis.T @ basis)
            if (kept := sizes > 1e-9 * max(sizes[-1], 1)).any():
                yield (axes[:, kept] / np.sqrt(sizes[kept])).T @ (basis.T @ residuals)
