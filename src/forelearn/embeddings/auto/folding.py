"""Epoch folding: fitting a series at many trial periods, for a cycle's exact period and shape.

The shape is a Fourier series, or a box (two levels) as in box least squares.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from forelearn.compiled import compiled
from forelearn.embeddings.auto.null_models import change_points
from forelearn.embeddings.auto.pattern import OFFSET, harmonics_of, phase_of
from forelearn.embeddings.auto.ticks import Ticks
from forelearn.rows import Array

BOX = 0
"""In place of a number of harmonics."""
MAX_HARMONICS = 24
MAX_ARCS = 8
GRID_SIZE = 33
REFINEMENTS = 4
PLAUSIBLE = 10.0
"""A period within so many nats of the best is not ruled out."""
PHASE_NOISE_COST = 1.5
# The prior on the period: the mass on multiples of so many ticks, on each of the calendar's
# periods, and on a log-uniform density.
ROUND_PRIORS = {1.0: 0.6, 0.5: 0.04, 0.1: 0.08, 10.0: 0.04, 12.0: 0.04}
CALENDAR_PRIOR = 0.3
CONTINUOUS_PRIOR = 0.2


class PeriodEstimate(NamedTuple):
    period: float
    harmonics: int
    log_likelihood: float
    """Relative to no cycle."""
    cost: float
    """The code length of the period and the shape."""
    alternatives: list[float]
    """Whole periods that the series cannot rule out."""


@dataclass(frozen=True)
class Folding:
    """A series with one value for each distinct time."""

    time: Array
    values: Array
    """Centred."""
    noise_share: float
    """The share of their variance that counts as noise however good the fit."""

    @cached_property
    def total_squares(self) -> float:
        return float(self.values @ self.values)

    @property
    def bins(self) -> int:
        return min(max(2 * len(self.time), 256), 2048)

    def log_likelihood(self, explained: Array) -> Array:
        """Return the Gaussian log-likelihood ratio of explained sums of squares."""
        unexplained = np.maximum(1 - explained / (self.total_squares + 1e-300), 0)
        ratio = (unexplained + self.noise_share) / (1 + self.noise_share)
        return -len(self.values) / 2 * np.log(ratio)

    def fit_box(self, periods: Array) -> tuple[Array, Array, Array]:
        """Return each period's log-likelihood, and the phase bins after which its edges lie.

        The likelihood is averaged over the edges' positions, which penalises a fit that depends
        on exactly where they are.
        """
        folded = _fold(self.time, self.values, periods, OFFSET, self.bins)
        counts, cusum = folded.cumsum(axis=2)
        rows, trough, crest = np.arange(len(periods)), cusum.argmin(axis=1), cusum.argmax(axis=1)
        inside = np.abs(counts[rows, crest] - counts[rows, trough])
        variance = np.maximum(inside * (1 - inside / len(self.values)), 0.5)
        rise = cusum[rows, crest] - cusum[rows, trough]
        best = self.log_likelihood(rise**2 / variance)
        # Moving an edge loses a share of the rise, in which the log-likelihood is linearised.
        gradient = (best - self.log_likelihood((0.99 * rise) ** 2 / variance))[:, None] / 0.01
        height = (cusum - cusum[rows, trough, None]) / (rise[:, None] + 1e-300)
        lower, upper = (np.exp(-gradient * lost).mean(axis=1) for lost in (height, 1 - height))
        return best + np.log(2 * lower * upper), trough, crest

    def fit_fourier(self, periods: Array, harmonics: int) -> Array:
        """Return the log-likelihoods of least squares with 0 to `harmonics` harmonics."""
        folded = _fold(self.time, self.values, periods, OFFSET, self.bins)
        half = np.fft.rfft(folded)[..., : 2 * harmonics + 1]
        # A negative index is then a negative frequency.
        counts, sums = np.concatenate([half, half[..., :0:-1].conj()], axis=2)
        order = np.array(sorted(range(-harmonics, harmonics + 1), key=abs))
        # With the moments as a last row, one Cholesky factorisation solves all nested models.
        size = len(order)
        gram = np.empty((len(periods), size + 1, size + 1), dtype=complex)
        gram[:, :size, :size] = counts[:, order[:, None] - order]
        gram[:, :size, :size] += 1e-6 * len(self.values) * np.eye(size)
        gram[:, size, :size] = sums[:, -order]
        gram[:, :size, size] = gram[:, size, :size].conj()
        gram[:, size, size] = 2 * self.total_squares + 1
        effects = np.linalg.cholesky(gram)[:, size, :size]
        return self.log_likelihood(np.cumsum(np.abs(effects) ** 2, axis=1)[:, ::2])

    def fit(self, periods: Array, harmonics: int) -> Array:
        """Return each period's log-likelihood."""
        if harmonics == BOX:
            return self.fit_box(periods)[0]
        return self.fit_fourier(periods, harmonics)[:, -1]

    def best_harmonics(self, period: float) -> tuple[int, float]:
        """Return the number of harmonics with the shortest code, and their own code length."""
        limit = int(max(min(period / 2, len(self.values) / 8, MAX_HARMONICS), 1))
        fits = self.fit_fourier(np.array([period]), limit)[0]
        costs = np.cumsum(1.5 + np.log1p(np.diff(fits)))
        best = int(np.argmax(fits[1:] - costs))
        return best + 1, float(costs[best])

    def subcycle(self, period: float, harmonics: int) -> int | None:
        """Return a harmonic that looks like a cycle of its own, as the day does in the week.

        Its multiples hold most of the fit, or it is isolated beside a strong fundamental.
        """
        fits = self.fit_fourier(np.array([period]), harmonics + 2)[0]
        # Shares of the variance, unlike log-likelihoods, do not depend on the order of fitting.
        explained = -np.diff(np.exp(-2 * fits / len(self.values)))
        gains = explained * fits[-1] / (explained.sum() + 1e-300)
        strong = max(0.05 * gains.sum(), 10)
        for k in range(3, harmonics + 1):
            gain = gains[k - 1]
            dominant = gains[k - 1 :: k].sum() > 0.75 * gains.sum() and gain > strong
            isolated = gain > 4 * max(*gains[k - 3 : k - 1], *gains[k : k + 2])
            if dominant or (isolated and min(gains[0], gain) > max(strong, gain / 4)):
                return k
        return None

    def residuals(self, period: float, harmonics: int) -> Array:
        phase = phase_of(self.time, period)
        if harmonics == BOX:
            _, trough, crest = self.fit_box(np.array([period]))
            phase_bin = (phase * self.bins).astype(int)
            inside = (phase_bin > trough) != (phase_bin > crest)
            design = np.column_stack([inside, ~inside]).astype(float)
        else:
            fourier = harmonics_of(phase, harmonics)
            design = np.column_stack([np.ones(len(phase)), fourier.real, fourier.imag])
        gram = design.T @ design + 1e-6 * np.eye(design.shape[1])
        return self.values - design @ np.linalg.solve(gram, design.T @ self.values)

    def refined_grid(
        self, low: float, high: float, harmonics: int, dispersion: float
    ) -> tuple[Array, Array]:
        """Return a grid that covers the plausible periods, and its log-likelihoods."""
        for _ in range(REFINEMENTS):
            periods = np.linspace(low, high, GRID_SIZE)
            fits = self.fit(periods, harmonics)
            plausible = np.flatnonzero(fits > fits.max() - PLAUSIBLE * dispersion)
            first, last = max(plausible[0] - 1, 0), min(plausible[-1] + 1, GRID_SIZE - 1)
            if last - first > GRID_SIZE / 2:
                break
            low, high = periods[first], periods[last]
        return periods, fits

    def estimate_period(
        self, low: float, high: float, harmonics: int, dispersion: float, ticks: Ticks
    ) -> PeriodEstimate:
        """Estimate the period between `low` and `high`, under a spike-and-slab prior.

        A round period wins if it has more posterior mass than the slab, whose mean is the answer
        otherwise. Log-likelihoods are divided by `dispersion`, to allow for autocorrelated noise.
        """
        periods, fits = self.refined_grid(low, high, harmonics, dispersion)
        step, fits = periods[1] - periods[0], fits / dispersion
        log_range = np.log(max((self.time[-1] - self.time[0]) / 4, 3))
        slab = fits + np.log(CONTINUOUS_PRIOR * step / (periods * log_range))
        log_marginal = np.logaddexp.reduce(slab)
        period = float(np.exp(slab - log_marginal) @ periods)
        low, high = max(periods[0] - 8 * step, low), min(periods[-1] + 8 * step, high)
        alternatives = []
        if priors := _round_periods(low, high, log_range, ticks):
            rounds = np.array(list(priors))
            spikes, whole = self.fit(rounds, harmonics) / dispersion, rounds % 1 == 0
            if harmonics != BOX:
                # A real cycle has phase noise, which would pass for a slightly different period.
                noisy = spikes + 0.75 * (fits.max() - spikes) - PHASE_NOISE_COST
                usual = whole | np.isin(rounds, ticks.natural)
                spikes = np.where(usual, np.maximum(spikes, noisy), spikes)
            spikes += np.log(list(priors.values()))
            if spikes.max() > log_marginal:
                period = float(rounds[spikes.argmax()])
            log_marginal = np.logaddexp(np.logaddexp.reduce(spikes), log_marginal)
            others = np.flatnonzero(
                whole & (rounds != period) & (spikes > log_marginal - PLAUSIBLE)
            )
            alternatives = rounds[others[np.argsort(-spikes[others])[:4]]].tolist()
        best = self.log_likelihood((self.values - self.residuals(period, harmonics)) @ self.values)
        cost = float(max(best / dispersion - log_marginal, 0))
        return PeriodEstimate(period, harmonics, float(best), cost, alternatives)

    def edges(self, period: float, signal: Array) -> Array:
        """Return the phases at which the folded signal jumps, each midway between observed ones."""
        phases, group = np.unique(phase_of(self.time, period).round(7), return_inverse=True)
        counts = np.bincount(group)
        means = np.column_stack([np.bincount(group, column) / counts for column in signal.T])
        cusum = np.cumsum(np.bincount(group, self.values))
        start, end = cusum.argmin() + 1, cusum.argmax() + 1
        # The circle is cut open at one edge of the box. Repeats restore each phase's weight.
        position = np.roll(np.arange(len(phases)), -start)
        position = np.repeat(position, counts[position])
        within = np.sum((signal - means[group]) ** 2) + 0.02 * np.sum(signal**2) + 1e-300
        cuts, _ = change_points(means[position], within, MAX_ARCS, segment_cost=3.0)
        after = np.unique(np.append(position[cuts] if len(cuts) else end, start) % len(phases))
        gaps = (phases[after] - phases[after - 1]) % 1
        return np.sort((phases[after] - gaps / 2) % 1)


@compiled
def _fold(time: Array, values: Array, periods: Array, offset: float, bins: int) -> Array:
    """Return the counts and the sums of the values, shaped (2, periods, phase bins)."""
    folded = np.zeros((2, len(periods), bins))
    for p in range(len(periods)):
        for i in range(len(time)):
            turns = (time[i] + offset) / periods[p]
            phase_bin = min(int((turns - np.floor(turns)) * bins), bins - 1)
            folded[0, p, phase_bin] += 1
            folded[1, p, phase_bin] += values[i]
    return folded


def _round_periods(low: float, high: float, log_range: float, ticks: Ticks) -> dict[float, float]:
    """Return the prior probability of each round period between `low` and `high`."""
    priors = {period: CALENDAR_PRIOR for period in ticks.natural if low <= period <= high}
    for spacing, mass in ROUND_PRIORS.items():
        if ticks.regular and high - low < GRID_SIZE * spacing:
            for multiple in range(int(np.ceil(low / spacing)), int(high / spacing) + 1):
                period = round(multiple * spacing, 6)
                priors[period] = priors.get(period, 0) + mass / (multiple * log_range)
    return priors
