"""Gaussian-process regression on a few hundred cells of time."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri

from forelearn.rows import Array

MOST_SHOCKS = 6
SHOCK_COST = 12.0
"""What a shock must add to twice the log-likelihood, beyond the cost of saying where it is."""


@dataclass
class Track:
    """One series' mean in each cell that it has rows in."""

    cells: Array
    values: Array
    noise: Array
    """Each value's noise variance, up to a common factor."""
    shocks: list[tuple[int, int]] = field(default_factory=list)
    """Stretches of `values` with a level of their own. One that reaches the end is a step."""
    unsure: Array | float = 0.0
    """The covariance that other terms' unknown weights add to the values."""

    @property
    def free(self) -> Array:
        """Return the shapes whose height is free: the constant, then the shocks."""
        place = np.arange(len(self.cells))
        return np.array([(a <= place) & (place < b) for a, b in [(0, len(place)), *self.shocks]]).T


class Solved:
    """A track under given variances, with its free shapes projected out."""

    def __init__(self, track: Track, signal: Array, noise: float) -> None:
        self.track, self.noise = track, noise * track.noise
        whole = len(track.cells) == len(signal)
        self.signal = signal if whole else signal[np.ix_(track.cells, track.cells)]
        # Measured from the last cell, a covariance that lacks a constant is a proper one.
        last = self.signal[-1]
        proper = self.signal - last - (last - last[-1] - self.noise.mean())[:, None] + track.unsure
        proper[np.diag_indices_from(proper)] += self.noise + 1e-12 * np.diag(proper).max()
        root, _ = dpotrf(proper.T, lower=True, overwrite_a=True)
        self.log_size = 2 * np.log(np.diag(root)).sum()
        half, _ = dpotri(root, lower=True, overwrite_c=True)
        self.precision = half + half.T
        self.precision[np.diag_indices_from(half)] /= 2
        for shape in track.free.T:
            self._project_out(shape)

    def suits(self, track: Track) -> bool:
        """Say whether a track differs from this one in its values alone."""
        own = self.track
        alike = np.array_equal(own.cells, track.cells) and np.array_equal(own.noise, track.noise)
        return alike and np.array_equal(own.unsure, track.unsure)

    def for_track(self, track: Track) -> Self:
        """Return the solution of a track that it `suits`, which shares the matrices."""
        other = copy(self)
        other.track = track
        return other

    def _project_out(self, shape: Array) -> None:
        seen = self.precision @ shape
        self.precision = self.precision - np.outer(seen, seen / (shape @ seen))
        self._shared: dict[float, Array] = {}
        self.log_size += np.log(shape @ seen)

    @property
    def weights(self) -> Array:
        return self.precision @ (self.track.values - self.track.values[-1])

    @property
    def misfit(self) -> float:
        return max(float((self.track.values - self.track.values[-1]) @ self.weights), 0.0)

    def find_shocks(self, shortest: float, sharp: bool = False) -> bool:
        """Give a level of its own to each run of `shortest` cells or more that stands apart."""
        track, before = self.track, len(self.track.shocks)
        n = len(track.cells)
        while n > 2 * shortest and len(track.shocks) < min(MOST_SHOCKS, n // 12):
            if not (shock := self._next_shock(self._shock_variances(shortest), sharp)):
                break
            track.shocks.append(shock)
            self._project_out(track.free[:, -1])
        return len(track.shocks) > before

    def _next_shock(self, variances: Array, sharp: bool) -> tuple[int, int] | None:
        """Return the run that stands furthest apart, in units of the other cells' misfit.

        Labels may fit `sharp` odds far better than coins would, so there the noise is a floor.
        """
        n, sums = len(self.noise), np.append(0, self.weights.cumsum())
        gain = (sums - sums[:, None]) ** 2 * variances
        least_cost, most = 2 * np.log(n) + SHOCK_COST, gain.max()
        if n * most <= least_cost * (self.misfit - most):
            return None
        # A step or a single cell has one end to place, and any other shock has two.
        start, stop = np.ogrid[: n + 1, : n + 1]
        cost = least_cost + 2 * np.log(n) * ((stop > start + 1) & (stop < n))
        freedom = n - 2 - len(self.track.shocks)
        misfit = np.maximum(self.misfit - gain, 1e-6 * self.misfit + 1e-300) / freedom
        if not (worthy := gain / misfit > cost).any():
            return None
        worth = gain / (np.maximum(misfit, 1) if sharp else misfit) - cost
        first, end = divmod(int(np.where(worthy, worth, -np.inf).argmax()), n + 1)
        height = (sums[end] - sums[first]) * variances[first, end]
        luck = sharp and self._plain_gain(first, end, height) < least_cost
        return None if luck else (first, end)

    def _plain_gain(self, first: int, end: int, height: float) -> float:
        """Return what a shock adds to twice the log-likelihood, against the noise alone."""
        inside, total = np.sum(1 / self.noise[first:end]), np.sum(1 / self.noise)
        return float(height**2 * inside * (1 - inside / total))

    def _shock_variances(self, shortest: float) -> Array:
        """Return the variance of a shock's height by its two ends, or 0 where none may be."""
        if shortest not in self._shared:
            n = len(self.precision)
            corner = np.pad(self.precision.cumsum(axis=0).cumsum(axis=1), (1, 0))
            edge, (start, stop) = np.diag(corner), np.ogrid[: n + 1, : n + 1]
            size = edge + edge[:, None] - 2 * corner
            allowed = (start > 0) & (stop - start >= shortest) & (n - stop + start >= shortest)
            self._shared[shortest] = 1 / np.where(
                allowed & (size > 1e-6 * edge.max()), size, np.inf
            )
        return self._shared[shortest]

    def uncertainty(self, across: Array, own: float) -> Array:
        """Return the doubt at new times, given their covariance with the cells and their own."""
        last = self.signal[-1].copy()
        last[-1] += self.noise[-1]
        shared = across - last
        left = own - 2 * across[:, -1] + last[-1] - np.sum(shared @ self.precision * shared, axis=1)
        return np.maximum(left, 0)


def solve_each(tracks: Iterable[Track], signal: Array, noise: float) -> Iterator[Solved]:
    """Solve tracks in turn. A panel's series mostly have rows alike, and so share the work."""
    plain = None
    for track in tracks:
        if track.shocks:
            yield Solved(track, signal, noise)
            continue
        if not (plain and plain.suits(track)):
            plain = Solved(track, signal, noise)
        yield plain.for_track(track)
