"""The embedding that undoes the motion of a decision rule. docs/flow.md explains the method."""

import math
from dataclasses import replace
from typing import Self

from forelearn.embeddings.auto.finding import Finding
from forelearn.embeddings.base import Embedding
from forelearn.errors import InputError
from forelearn.rows import Array
from forelearn.settings import Count, Whole, settings
from forelearn.threads import one_blas_thread


@settings
class Flow(Embedding):
    """Learns how the rule turns, slides, stretches or shears, and undoes that.

    If nothing moves, it leaves X as it is. After `fit`, `finding_` says what it found.

    Parameters
    ----------
    fixed : tuple of int, default ()
        The positions of columns that must not move. Categories never do.
    image : tuple of int, optional
        If a row is an image, its height and width, perhaps after its channels. The flow then
        moves the pixels. A study's process gives this by itself.

    Examples
    --------
    >>> import numpy as np
    >>> t, x = np.arange(1000), np.random.default_rng(0).uniform(0, 10, (1000, 1))
    >>> y = (abs(x[:, 0] - 2 - t / 200) < 1).astype(int)
    >>> [found] = Flow().fit(x, y, t).finding_.motion
    >>> found.kind, round(found.rate, 3), found.course
    ('slides', 0.005, 'goes on')
    """

    fixed: tuple[Whole, ...] = ()
    image: tuple[Count, Count] | tuple[Count, Count, Count] | None = None

    def for_inputs(self, shape: tuple[int, ...], categories: tuple[int, ...]) -> Self:
        image = self.image or (shape if len(shape) in (2, 3) else None)
        return replace(self, fixed=(*self.fixed, *categories), image=image)  # type: ignore[arg-type]

    def fit(self, X: Array, y: Array, t: Array) -> Self:
        # Not lazy imports: SciPy's BLAS must be loaded before its threads are limited.
        from forelearn.embeddings.flow.sample import enough_history
        from forelearn.embeddings.flow.search import find_motion

        if self.image and (size := math.prod(self.image)) > X.shape[1]:
            raise InputError(f"An image of {self.image} needs {size} columns, not {X.shape[1]}.")
        with one_blas_thread():
            found = find_motion(X, y, t, self.fixed, self.image or (), trends=False)
        self.motion_ = found and found.motion
        movements = found.motion.movements if found else []
        self.finding_ = Finding(too_little_history=not enough_history(t), motion=movements)
        return self

    def transform(self, X: Array, t: Array) -> Array:
        return self.motion_.undo(X, t) if self.motion_ else X
