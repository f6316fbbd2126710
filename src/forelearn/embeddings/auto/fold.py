"""Folding a series on trial periods, to find the exact period and the shape of a cycle."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from forelearn.embeddings.auto.pattern import harmonics_of, phase_of
from forelearn.embeddings.auto.rivals import find_steps
from forelearn.embeddings.auto.ticks import Ticks
from forelearn.rows import Array

MOST_HARMONICS = 24
MOST_ARCS = 8
GRID = 33
ZOOMS = 4
CLOSE = 10.0
WANDERING_COST = 1.5
# Prior shares of periods that are a multiple of so many ticks, and of each calendar period.
ROUND_SHARES = {1.0: 0.6, 0.5: 0.04, 0.1: 0.08, 10.0: 0.04, 12.0: 0.04}
NATURAL_SHARE = 0.3
ANY_SHARE = 0.2


class Settled(NamedTuple):
    period: float
    harmonics: int
    """How many the shape has, or 0 for a box."""
    fit: float
    """The log-likelihood, relative to no cycle."""
    cost: float
    """The nats that it takes to state the period and the shape."""
    runners_up: list[float]
    """Whole periods that the series cannot rule out."""


@dataclass(frozen=True)
class Fold:
    """A series of one value for each distinct time, to be fitted at many trial periods."""

    ticks: Array
    values: Array
    """Centred."""
    floor: float
    """The share of their variance that counts as noise however good the fit."""

    def _binned(self, periods: Array) -> tuple[Array, Array, Array]:
        bins = int(np.clip(2 * len(self.ticks), 256, 2048))
        index = (phase_of(self.ticks, periods[:, None]) * bins).astype(int)
        flat = (index + bins * np.arange(len(periods))[:, None]).ravel()
        counts = np.bincount(flat, minlength=bins * len(periods))
        sums = np.bincount(flat, np.tile(self.values, len(periods)), bins * len(periods))
        return index, counts.reshape(-1, bins), sums.reshape(-1, bins)

    def log_likelihood(self, explained: Array) -> Array:
        left = np.maximum(1 - explained / (self.values @ self.values + 1e-300), 0)
        return -len(self.values) / 2 * np.log((left + self.floor) / (1 + self.floor))

    def box(self, periods: Array) -> tuple[Array, Array]:
        """Fit two levels with sharp edges. Return the log-likelihoods and who is inside.

        The likelihood is averaged over where the edges may lie, so a fit on a knife's edge counts
        for less than one with room to spare.
        """
        index, counts, sums = self._binned(periods)
        each, running, seen = np.arange(len(periods)), sums.cumsum(axis=1), counts.cumsum(axis=1)
        start, end = np.sort([running.argmin(axis=1), running.argmax(axis=1)], axis=0)
        inside = seen[each, end] - seen[each, start]
        weight = np.maximum(inside * (1 - inside / len(self.values)), 0.5)
        rise = np.ptp(running, axis=1, keepdims=True)
        fits = self.log_likelihood(rise[:, 0] ** 2 / weight)
        slope = (fits - self.log_likelihood((0.99 * rise[:, 0]) ** 2 / weight))[:, None] / 0.01
        height = (running - running.min(axis=1, keepdims=True)) / (rise + 1e-300)
        room = np.exp(-slope * height).mean(axis=1) * np.exp(slope * (height - 1)).mean(axis=1)
        return fits + np.log(2 * room), (index > start[:, None]) & (index <= end[:, None])

    def waves(self, periods: Array, harmonics: int) -> Array:
        """Return the log-likelihoods of exact least squares with 0 to `harmonics` harmonics."""
        _, counts, sums = self._binned(periods)
        order = np.array(sorted(range(-harmonics, harmonics + 1), key=abs))
        # With the moments as a last row, one factorisation also solves for them.
        size = len(order)
        gram = np.empty((len(periods), size + 1, size + 1), dtype=complex)
        gram[:, :size, :size] = _spectrum(counts, 2 * harmonics)[:, order[:, None] - order]
        gram[:, size, :size] = _spectrum(sums, harmonics)[:, -order]
        gram[:, :size, size] = gram[:, size, :size].conj()
        gram[:, size, size] = 2 * self.values @ self.values + 1
        gram[:, range(size), range(size)] += 1e-6 * len(self.values)
        parts = np.linalg.cholesky(gram)[:, size, :size]
        return self.log_likelihood(np.cumsum(np.abs(parts) ** 2, axis=1)[:, ::2])

    def best_harmonics(self, period: float) -> tuple[int, float]:
        """Return how many harmonics pay for themselves, and their cost in nats."""
        most = int(np.clip(min(period / 2, len(self.values) / 8), 1, MOST_HARMONICS))
        fits = self.waves(np.array([period]), most)[0]
        costs = np.cumsum(1.5 + np.log1p(np.diff(fits)))
        best = int(np.argmax(fits[1:] - costs))
        return best + 1, float(costs[best])

    def inner(self, period: float, harmonics: int) -> int:
        """Return a harmonic that looks like a cycle of its own, or 0.

        Its own harmonics hold most of the fit, or it stands alone beside a strong first harmonic.
        """
        fits = self.waves(np.array([period]), harmonics + 2)[0]
        # Shares of the variance, unlike log-likelihoods, do not depend on the order of fitting.
        explained = -np.diff(np.exp(-2 * fits / len(self.values)))
        gains = explained * fits[-1] / (explained.sum() + 1e-300)
        strong = max(0.05 * gains.sum(), 10)
        for k in range(3, harmonics + 1):
            alone = gains[k - 1] > 4 * np.delete(gains[k - 3 : k + 2], 2).max()
            holds_most = gains[k - 1 :: k].sum() > 0.75 * gains.sum() and gains[k - 1] > strong
            if holds_most or (
                alone and min(gains[0], gains[k - 1]) > max(strong, gains[k - 1] / 4)
            ):
                return k
        return 0

    def fit(self, periods: Array, harmonics: int) -> Array:
        """Return the log-likelihoods of so many harmonics, or of the box for none."""
        return self.waves(periods, harmonics)[:, -1] if harmonics else self.box(periods)[0]

    def residual(self, period: float, harmonics: int) -> Array:
        if harmonics:
            turns = harmonics_of(phase_of(self.ticks, period), harmonics)
            design = np.column_stack([np.ones(len(turns)), turns.real, turns.imag])
        else:
            inside = self.box(np.array([period]))[1][0]
            design = np.column_stack([inside, ~inside]).astype(float)
        gram = design.T @ design + 1e-6 * np.eye(design.shape[1])
        return self.values - design @ np.linalg.solve(gram, design.T @ self.values)

    def zoom(self, low: float, high: float, harmonics: int, noise: float) -> tuple[Array, Array]:
        """Return a grid that covers the likely periods, and its log-likelihoods."""
        for _ in range(ZOOMS):
            periods = np.linspace(low, high, GRID)
            fits = self.fit(periods, harmonics)
            likely = np.flatnonzero(fits > fits.max() - CLOSE * noise)
            first, last = max(likely[0] - 1, 0), min(likely[-1] + 1, GRID - 1)
            if last - first > GRID / 2:
                break
            low, high = periods[first], periods[last]
        return periods, fits

    def settle(
        self, low: float, high: float, harmonics: int, noise: float, ticks: Ticks
    ) -> Settled:
        """Choose the period between `low` and `high`.

        A round period wins if it is likelier than all the odd ones together. Otherwise the answer
        is the posterior mean. `noise` is how much correlated noise overstates the likelihood.
        """
        periods, fits = self.zoom(low, high, harmonics, noise)
        step = periods[1] - periods[0]
        octaves = np.log(max(np.ptp(self.ticks) / 4, 3))
        odd = fits / noise + np.log(ANY_SHARE * step / (periods * octaves))
        total = np.logaddexp.reduce(odd)
        period = float(np.exp(odd - total) @ periods)
        priors = _round_periods(
            max(periods[0] - 8 * step, low), min(periods[-1] + 8 * step, high), octaves, ticks
        )
        runners_up = []
        if priors:
            rounds = np.array(list(priors))
            mass = self.fit(rounds, harmonics) / noise
            if harmonics:
                # A real cycle's phase wanders, which would pass for a slightly odd period.
                wandering = mass + (fits.max() / noise - mass) * 0.75 - WANDERING_COST
                plain = (rounds % 1 == 0) | np.isin(rounds, ticks.natural)
                mass = np.where(plain, np.maximum(mass, wandering), mass)
            mass += np.log(list(priors.values()))
            if mass.max() > total:
                period = float(rounds[mass.argmax()])
            total = np.logaddexp.reduce(np.append(mass, total))
            close = np.where((rounds % 1 == 0) & (rounds != period), mass - total + CLOSE, 0)
            runners_up = [float(rounds[i]) for i in np.argsort(-close)[:4] if close[i] > 0]
        best = self.log_likelihood((self.values - self.residual(period, harmonics)) @ self.values)
        cost = float(max(best / noise - total, 0))
        return Settled(period, harmonics, float(best), cost, runners_up)

    def edges(self, period: float, signal: Array) -> Array:
        """Return the box's two edges and any others, each midway between two observed phases."""
        phases, which = np.unique(phase_of(self.ticks, period).round(7), return_inverse=True)
        counts = np.bincount(which)
        means = np.column_stack([np.bincount(which, column) / counts for column in signal.T])
        running = np.cumsum(np.bincount(which, self.values))
        start, end = running.argmin() + 1, running.argmax() + 1
        # The circle is cut open at one known edge. Repeats restore each phase's weight.
        position = np.roll(np.arange(len(phases)), -start)
        position = np.repeat(position, counts[position])
        within = np.sum((signal - means[which]) ** 2) + 0.02 * np.sum(signal**2) + 1e-300
        cuts, _ = find_steps(means[position], within, MOST_ARCS, level_cost=3.0)
        after = np.unique(np.append(position[cuts] if len(cuts) else end, start) % len(phases))
        return np.sort((phases[after] - (phases[after] - phases[after - 1]) % 1 / 2) % 1)


def _spectrum(values: Array, most: int) -> Array:
    """Return each row's Fourier transform at 0 to `most`, and then at `-most` to -1."""
    half = np.fft.rfft(values)[:, : most + 1]
    return np.hstack([half, half[:, :0:-1].conj()])


def _round_periods(low: float, high: float, octaves: float, ticks: Ticks) -> dict[float, float]:
    """Return the prior probability of each round period in a range."""
    priors = {period: NATURAL_SHARE for period in ticks.natural if low <= period <= high}
    for spacing, share in ROUND_SHARES.items():
        if ticks.regular and high - low < GRID * spacing:
            for count in range(int(np.ceil(low / spacing)), int(high / spacing) + 1):
                period = round(count * spacing, 6)
                priors[period] = priors.get(period, 0) + share / (count * octaves)
    return priors
