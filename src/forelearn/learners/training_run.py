"""What an MLP learner asks of the code that trains it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from forelearn.learners.base import Past, by_stream
from forelearn.rows import Array


class Hyperparameters(Protocol):
    """What a learner's runs share: SGD's settings, and the layers."""

    rate: float
    momentum: float
    weight_decay: float

    def sizes(self, past: Past) -> tuple[int, ...]: ...


@dataclass
class TrainingRun:
    """The training of one model."""

    past: Past
    initial: Array
    batch_size: int
    batches: Callable[[], Iterator[Array]]
    """Called once, for row numbers in chunks shaped (steps, batch_size). It is a function because
    an iterator keeps its last chunk alive."""
    snapshots: dict[int, list[Past]]
    """The pasts whose model is this one after so many steps."""

    @property
    def steps(self) -> int:
        return max(self.snapshots)


def target_scale(past: Past) -> tuple[float, float] | None:
    y = past.rows.y
    return None if past.rows.n_classes else (float(y.mean()), float(y.std()) or 1.0)


def targets(past: Past) -> Array:
    """Return what each output should be for each row: an indicator, or the standardised value."""
    if (scale := target_scale(past)) is None:
        return np.eye(past.rows.n_classes, dtype=np.float32)[past.rows.y]
    return ((past.rows.y[:, None] - scale[0]) / scale[1]).astype(np.float32)


def shared_passes(pasts: Sequence[Past]) -> list[list[Past]]:
    """A regression target is standardised on each past, so those cannot share a pass."""
    return by_stream(pasts) if pasts[0].rows.n_classes else [[past] for past in pasts]
