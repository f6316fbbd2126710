"""The data that every part of the package exchanges."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows in time order. Times may repeat, and `X` may hold NaN or have no columns."""

    X: Array
    y: Array
    t: Array
    n_classes: int
    """Labels are 0 to `n_classes - 1`; zero classes means that `y` is a number to regress."""
    categorical: tuple[int, ...] = ()
    """The columns of `X` that hold categories' numbers, which fitting encodes on the past."""
    input_shape: tuple[int, ...] = ()
    """The shape of one row's inputs before any embedding, such as an image's (1, 28, 28)."""
    predictions: Array | None = field(default=None, kw_only=True)
    """Where predictions change the later rows, the class that was predicted for each row."""

    def __post_init__(self) -> None:
        if not self.input_shape:
            object.__setattr__(self, "input_shape", np.shape(self.X)[1:])

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, index: slice | Array) -> Self:
        logged = None if self.predictions is None else self.predictions[index]
        return replace(self, X=self.X[index], y=self.y[index], t=self.t[index], predictions=logged)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Return consecutive stretches of one sequence as one."""
        names = ["X", "y", "t", *["predictions"] * (parts[0].predictions is not None)]
        columns: Any = {name: np.concatenate([getattr(p, name) for p in parts]) for name in names}
        return replace(parts[0], **columns)

    def count_before(self, cutoff: float) -> int:
        return int(np.searchsorted(self.t, cutoff))

    def before(self, cutoff: float) -> Self:
        return self[: self.count_before(cutoff)]

    def since(self, cutoff: float) -> Self:
        return self[self.count_before(cutoff) :]
