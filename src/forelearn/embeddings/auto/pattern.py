"""The functions of time f(t) that have been accepted. Time is counted in ticks."""

from dataclasses import dataclass, field

import numpy as np

from forelearn.rows import Array

# Keeps whole ticks off the point where the phase wraps round, and off the edges of its bins.
OFFSET = 0.4871


def phase_of(ticks: Array, period: float | Array, offset: float = OFFSET) -> Array:
    turns = (ticks + offset) / period
    return turns - np.floor(turns)


def harmonics_of(phase: Array, count: int) -> Array:
    """Return exp(2 pi i k phase) for k from 1 to `count`. Powers are far quicker than sines."""
    first = np.exp(2j * np.pi * phase)
    return np.cumprod(np.broadcast_to(first, (count, len(phase))), axis=0).T


@dataclass
class Cycle:
    period: float
    """In ticks."""
    harmonics: int
    edges: Array
    """The sorted phases at which the signal jumps."""
    evidence: float
    """-log p."""
    offset: float = OFFSET

    def shapes(self, ticks: Array) -> Array:
        """Return the functions f(t): a sign for each arc between edges, then the harmonics."""
        phase, arcs = phase_of(ticks, self.period, self.offset), len(self.edges)
        arc = np.searchsorted(self.edges, phase) % arcs
        # Of two arcs, one's sign is minus the other's.
        one_hot = arc[:, None] == np.arange(arcs if arcs > 2 else 1)
        fourier = harmonics_of(phase, self.harmonics)
        return np.hstack([2.0 * one_hot - 1, fourier.imag, fourier.real])


@dataclass
class Ramp:
    """A linear trend that runs from -1 to 1 over the past."""

    span: float
    evidence: float
    held: bool
    """Whether it stops at the end of the past, rather than carrying on."""

    def shape(self, ticks: Array) -> Array:
        line = 2 * ticks / self.span - 1
        return line.clip(-1, 1) if self.held else line


@dataclass
class Pattern:
    cycles: list[Cycle] = field(default_factory=list)
    ramp: Ramp | None = None

    def __bool__(self) -> bool:
        return bool(self.cycles or self.ramp)

    @property
    def periods(self) -> list[float]:
        return [cycle.period for cycle in self.cycles]

    def shapes(self, ticks: Array) -> Array:
        """Return a constant, each cycle's basis functions, and last the ramp."""
        cycles = [cycle.shapes(ticks) for cycle in self.cycles]
        ramp = [self.ramp.shape(ticks)] if self.ramp else []
        return np.column_stack([np.ones(len(ticks)), *cycles, *ramp])
