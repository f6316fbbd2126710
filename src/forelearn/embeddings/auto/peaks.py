"""The periodogram's peaks, which are the candidates for a period."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.fft import next_fast_len

from forelearn.embeddings.auto.folding import MAX_HARMONICS
from forelearn.embeddings.auto.residual_products import ResidualProducts
from forelearn.rows import Array

OVERSAMPLING = 4
MIN_CYCLES = 1.9
BACKGROUND_WINDOW = 32
"""In Fourier frequencies."""
MAX_PEAK_HARMONIC = 8
SIDEBANDS = 3.5
"""In cycles a year, either side of a harmonic of the day or the week."""
MAX_MULTIPLE = 12


@dataclass(frozen=True)
class Peak:
    period: float
    harmonic: int
    """Which of the period's harmonics the peak is."""
    evidence: float
    """-log p against white noise, Bonferroni-corrected for the periods searched."""
    prespecified: bool = False
    """Whether the period was named beforehand, rather than read from the spectrum."""


class Spectrum:
    """-log p by frequency. Index i of the oversampled FFT is the period `length / i`."""

    def __init__(self, products: ResidualProducts, time: Array, bin_width: float) -> None:
        time_bin = np.round((time - time[0]) / bin_width).astype(int)
        self.bins = time_bin[-1] + 1
        size = 2 * next_fast_len(OVERSAMPLING * self.bins // 2, real=True)
        self.length = size * bin_width
        self.resolution = size / self.bins
        self.evidence = products.periodogram_evidence(time_bin, size)
        self.background = 1 + _local_medians(self.evidence, BACKGROUND_WINDOW * OVERSAMPLING)
        self.excess = np.maximum(self.evidence - 3 * self.background, 0)

    def peaks(
        self, known: list[float], calendar: tuple[float, ...], strongest: float
    ) -> Iterator[Peak]:
        """Yield candidates, likeliest first, but no harmonic of a `known` period.

        `strongest` is the largest evidence among the known periods' peaks.
        """
        padded, bonferroni = np.concatenate([[0], self.evidence, [0]]), np.log(3 * self.bins)
        maxima = (self.evidence > padded[:-2]) & (self.evidence >= padded[2:])
        index = np.flatnonzero(maxima & (self.evidence > bonferroni / 2))
        index = index[index >= MIN_CYCLES * self.resolution]
        for period in known:
            index = index[~self._is_harmonic(index, period, strongest, calendar)]
        # Red noise makes the highest peaks, so those that stand out locally are tried too.
        highest = index[np.argsort(-self.evidence[index], kind="stable")]
        sharpest = index[np.argsort(-self.evidence[index] / self.background[index], kind="stable")]
        if known and len(index):
            yield from self._multiple(known, to_beat=self.excess[sharpest[0]])
        for i in dict.fromkeys([*highest[:2], *sharpest[:3]]):
            period, harmonic = self._fundamental(self.length / i)
            yield Peak(period, harmonic, self._harmonic_sum(period, harmonic) - bonferroni)
        for period in calendar:
            if self._in_range(period):
                yield Peak(period, 1, self._harmonic_sum(period, 1) - np.log(3), prespecified=True)

    def _is_harmonic(
        self, index: Array, period: float, strongest: float, calendar: tuple[float, ...]
    ) -> Array:
        """Say which frequencies are harmonics of the period, or sidebands of one.

        A cycle that changes with the seasons has sidebands, far weaker than the `strongest` peak.
        """
        spacing, evidence = self.length / period, self.evidence[index]
        harmonic = np.round(index / spacing)
        widest = max(12, spacing / self.resolution / 100)
        tolerance = np.select([evidence < 0.05 * strongest, harmonic >= 5], [widest, 2], 0.4)
        # The harmonics of a long period lie close together, and must not cover everything.
        tolerance = np.minimum(tolerance * self.resolution, max(spacing / 8, 0.4 * self.resolution))
        if np.isclose(period, calendar[:2]).any():
            yearly = SIDEBANDS * self.length / calendar[-1]
            tolerance = np.where(evidence < strongest / 2, np.maximum(tolerance, yearly), tolerance)
        return np.abs(index - harmonic * spacing) <= tolerance

    def _in_range(self, period: float) -> bool:
        return MIN_CYCLES * self.resolution <= self.length / period <= len(self.evidence) - 0.6

    def _comb(self, period: float | Array, harmonics: int) -> Array:
        """Return the evidence above the background at each harmonic, along the last axis."""
        index = np.rint(np.arange(1, harmonics + 1) * self.length / period).astype(int)
        return np.where(index < len(self.excess), self.excess.take(index, mode="clip"), 0)

    def _harmonic_sum(self, period: float, harmonic: int) -> float:
        """Return the evidence at one harmonic, with what the others add."""
        comb = self._comb(period, 3 * harmonic)
        others = comb.sum() - comb[harmonic - 1]
        own = self.evidence[round(harmonic * self.length / period)]
        return float(own + max(others - 2 * (harmonic - 1), 0))

    def _fundamental(self, period: float) -> tuple[float, int]:
        """Return the shortest multiple whose harmonic sum is near the largest, and its factor."""
        multiples = np.arange(1, MAX_PEAK_HARMONIC + 1)
        combs = self._comb(multiples[:, None] * period, 3 * MAX_PEAK_HARMONIC)
        sums = np.zeros(len(multiples))
        for m, comb in enumerate(combs, start=1):
            # Any two peaks are harmonics of some long period, so that needs its fundamental.
            if self._in_range(m * period) and (m <= 3 or comb[0] > 0):
                sums[m - 1] = comb[: 3 * m].sum()
        multiple = 1 + int(np.argmax(sums >= 0.6 * sums.max()))
        return multiple * period, multiple

    def _multiple(self, known: list[float], to_beat: float) -> Iterator[Peak]:
        """Yield the best multiple of a known period, as the week is of the day, if it is strong.

        Its power is spread over many harmonics, none of which would be significant alone.
        """
        order = np.arange(1, MAX_HARMONICS + 1)
        combs = {
            m * period: np.where(np.gcd(order, m) == 1, self._comb(m * period, MAX_HARMONICS), 0)
            for period in known
            for m in range(2, MAX_MULTIPLE + 1)
            if self._in_range(m * period) and not np.isclose(m * period, known).any()
        }
        if combs:
            period, comb = max(combs.items(), key=lambda item: item[1].sum())
            if comb.sum() > 1.5 * max(to_beat, comb.max()):
                evidence = comb.sum() - np.log(3 * len(combs))
                yield Peak(period, int(comb.argmax()) + 1, evidence, prespecified=True)


def _local_medians(values: Array, window: int) -> Array:
    """Split the values into nearly equal windows, and give each value its window's median."""
    size, longer = divmod(len(values), max(len(values) // window, 1))
    parts = np.split(values, [longer * (size + 1)])
    return np.concatenate(
        [
            np.median(part.reshape(-1, width), axis=1).repeat(width)
            for part, width in zip(parts, (size + 1, size), strict=True)
            if len(part)
        ]
    )
