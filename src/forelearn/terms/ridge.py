"""Fitting the shapes' weights together, with the slow terms allowed for."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.sparse import csr_array, hstack

from forelearn.rows import Array
from forelearn.terms.shapes import Shape
from forelearn.terms.timeline import Points

UPDATES = 4
FIRST_GUESS, REVIVED = 0.05, 1e-3
"""A block's variance, as shares of the target's."""
VANISHED = 0.02
THRIFT = 0.3
"""Makes a block vanish unless the past gives some reason for it."""
DENSE_ROWS = 4000


def posterior_root(gram: Array, spread: Array) -> Array:
    """Return a root of the covariance of weights that have that `spread` under their prior."""
    if not len(gram):
        return gram
    # In units of the prior the matrix stays well-behaved, however small a variance gets.
    scaled = gram * spread
    scaled *= spread[:, None]
    scaled[np.diag_indices_from(scaled)] += 1 + 1e-10 * np.diag(scaled).max()
    lower = dpotrf(scaled.T, lower=True, overwrite_a=True)[0]
    root = dtrtri(lower, lower=True, overwrite_c=True)[0]
    root *= spread
    return root


def block_evidence(root: Array, weights: Array) -> float:
    """Return the log of Savage and Dickey's ratio: the prior's density at 0 over the posterior's.

    The `weights` have a column for each target. They and the root are in units of the prior.
    """
    posterior = root.T @ root
    size = weights.shape[1] * np.linalg.slogdet(posterior)[1]
    return float(np.vdot(weights, np.linalg.solve(posterior, weights)) + size) / 2


class Ridge:
    """Ridge regression in which each block of columns has a prior variance of its own."""

    def __init__(self, shapes: list[Shape], points: Points) -> None:
        self.shapes = shapes
        blocks = [list(shape.blocks(points)) for shape in shapes]
        self.widths = [[block.shape[1] for block in each] for each in blocks]
        flat = [block for each in blocks for block in each]
        every = hstack([csr_array((len(points), 0)), *flat], format="csr")
        self.used = np.bincount(every.indices, minlength=every.shape[1]) > 0
        self.columns = every[:, self.used]
        widths = np.array([block.shape[1] for block in flat], dtype=int)
        self.block = np.repeat(np.arange(len(flat)), widths)[self.used]
        owners = np.repeat(np.arange(len(shapes)), [sum(each) for each in self.widths])
        self.owner = owners[self.used]
        self.variances, self.settled = np.zeros(len(flat)), np.zeros(len(self.block))
        self.weights = np.zeros(len(self.block))
        self.root = np.zeros((0, len(self.block)))
        self._last: tuple[Array, Array] | None = None

    def products(self, weight: Array) -> Array:
        """Return the columns' weighted products."""
        if self._last is None or not np.array_equal(self._last[0], weight):
            gram = np.zeros((len(self.block),) * 2)
            for start in range(0, len(weight), DENSE_ROWS):
                rows = slice(start, start + DENSE_ROWS)
                part = self.columns[rows].toarray()
                part *= np.sqrt(weight[rows, None])
                gram += part.T @ part
            self._last = weight, gram
        return self._last[1]

    def given(self, gram: Array, moments: Array) -> tuple[Array, Array]:
        """Return the weights' mean under the present variances, and a root of their covariance."""
        root = posterior_root(gram, np.sqrt(self.variances[self.block]))
        return root.T @ (root @ moments), root

    def revive(self, scale: float) -> None:
        """Give each block another chance: one that has vanished could never come back."""
        least = (REVIVED if self.variances.any() else FIRST_GUESS) * scale
        self.variances = np.maximum(self.variances, least)

    def prune(self) -> None:
        """Drop for good the blocks that have vanished, which makes later rounds cheap."""
        kept = (np.bincount(self.block, self.settled) > VANISHED)[self.block]
        self.used[self.used] = kept
        self.columns, self.root = self.columns[:, kept], self.root[:, kept]
        self.block, self.owner = self.block[kept], self.owner[kept]
        self.weights, self.settled = self.weights[kept], self.settled[kept]
        if self._last:
            self._last = self._last[0], self._last[1][np.ix_(kept, kept)]

    @property
    def freedom(self) -> float:
        """How many weights the past has settled, in effect."""
        return float(self.settled.sum())

    def solve(self, gram: Array, moments: Array) -> None:
        """Alternate between the weights and, by MacKay's rule, the blocks' variances."""
        for update in range(UPDATES + 1):
            self.weights, self.root = self.given(gram, moments)
            self.settled = 1 - np.sum(self.root**2, axis=0) / self.variances[self.block]
            if update < UPDATES:
                size, count = (
                    np.bincount(self.block, each, len(self.variances))
                    for each in (self.weights**2, self.settled)
                )
                self.variances = np.maximum(size / (count + THRIFT), 1e-9 * self.variances + 1e-100)
                for shape, own in zip(self.shapes, self._by_shape(), strict=True):
                    main, others = np.split(own, [shape.main_blocks])
                    np.maximum(main, others.max(initial=0), out=main)

    def _by_shape(self) -> list[Array]:
        """Return views of each shape's variances."""
        return np.split(self.variances, np.cumsum([len(each) for each in self.widths], dtype=int))[
            :-1
        ]

    def explained(self, moments: Array) -> Array:
        """Return the sum of squares that the columns explain in each of some other targets."""
        return np.sum((self.root @ moments) ** 2, axis=0)

    def owned(self, shape: Shape, block: int | None) -> Array:
        """Mark the columns of a shape, or of one of its blocks."""
        place = next(i for i, each in enumerate(self.shapes) if each is shape)
        own = self.owner == place
        if block is not None:
            first = sum(map(len, self.widths[:place]))
            own &= self.block == first + block % len(self.widths[place])
        return own

    def evidence(self, shape: Shape, block: int | None = None) -> float:
        """Return the nats that a shape, or one block, adds to the likelihood."""
        own = self.owned(shape, block)
        spread = np.sqrt(self.variances[self.block[own]])
        nats = block_evidence(self.root[:, own] / spread, (self.weights[own] / spread)[:, None])
        # Each block's variance was chosen to suit the past.
        return nats - len(np.unique(self.block[own]))

    def freeze(self) -> None:
        """Hand the shapes their weights."""
        weights, start = np.zeros((len(self.used), *self.weights.shape[1:]), self.weights.dtype), 0
        weights[self.used] = self.weights
        for shape, widths, own in zip(self.shapes, self.widths, self._by_shape(), strict=True):
            shape.variances = own.tolist()
            shape.weights = np.split(weights[start : start + sum(widths)], np.cumsum(widths)[:-1])
            start += sum(widths)
