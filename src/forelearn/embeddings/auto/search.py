"""The greedy search: add the trend or cycle that the residuals show, until they show none."""

from dataclasses import replace

import numpy as np

from forelearn.embeddings.auto.pattern import Cycle, Pattern, Ramp
from forelearn.embeddings.auto.peaks import Peak, Spectrum
from forelearn.embeddings.auto.residual_products import ResidualProducts
from forelearn.embeddings.auto.sample import Sample
from forelearn.embeddings.auto.significance import fit_cycle, trend_evidence
from forelearn.embeddings.auto.ticks import Ticks
from forelearn.rows import Array

MAX_TIME_BINS = 2**16
"""The most time bins in a periodogram."""
MAX_BINS_PER_ROW = 64
MAX_CYCLES = 6
# The -log p from which a cycle or a trend is used as a feature, and reported as significant.
USE_THRESHOLD = 4.0
SIGNIFICANCE_THRESHOLD = float(np.log(1000))
FRACTIONAL_PERIOD_COST = 2.0


def search(X: Array, y: Array, time: Array, ticks: Ticks, sample: Sample) -> Pattern:
    """`sample` is drawn from all the rows. If the past has too many ticks for one periodogram, its
    densest stretch is searched first, and then the whole on a coarser grid."""
    pattern, bins = Pattern(), min(MAX_TIME_BINS, MAX_BINS_PER_ROW * len(time))
    if time[-1] > bins:
        ends = np.searchsorted(time, time + bins)
        start = int(np.argmax(ends - np.arange(len(time))))
        rows = slice(start, ends[start])
        if (stretch := Sample(X[rows], y[rows], time[rows])).searchable:
            _extend(pattern, stretch, 1.0, ticks, allow_trend=False)
    _extend(pattern, sample, float(np.ceil(time[-1] / bins)), ticks, allow_trend=True)
    return pattern


def _extend(
    pattern: Pattern, sample: Sample, bin_width: float, ticks: Ticks, allow_trend: bool
) -> None:
    """Add to `pattern` what the sample shows."""
    peaks: dict[int, Peak] = {}
    time = sample.time
    while (products := sample.residual_products(pattern)) and len(pattern.cycles) < MAX_CYCLES:
        evidence = (
            trend_evidence(products, time, USE_THRESHOLD)
            if allow_trend and not pattern.ramp
            else 0.0
        )
        strongest = max((peak.evidence for peak in peaks.values()), default=0.0)
        if evidence > USE_THRESHOLD:
            pattern.ramp = Ramp(float(time[-1]), evidence, held=False)
        elif found := _next_cycle(pattern, products, sample, bin_width, ticks, strongest):
            peaks[len(pattern.cycles)], cycle = found
            pattern.cycles.append(cycle)
        else:
            break
    if len(pattern.cycles) + bool(pattern.ramp) > 1:
        for index, peak in peaks.items():
            _backfit(pattern, index, peak, sample, ticks)
    # Beside a cycle, a level that has moved is best held where it ended, though it is no trend.
    may_hold = allow_trend and pattern.cycles and not pattern.ramp
    if may_hold and products and products.trend_evidence(time) > SIGNIFICANCE_THRESHOLD:
        pattern.ramp = Ramp(float(time[-1]), 0.0, held=True)


def _next_cycle(
    pattern: Pattern,
    products: ResidualProducts,
    sample: Sample,
    bin_width: float,
    ticks: Ticks,
    strongest: float,
) -> tuple[Peak, Cycle] | None:
    known, time = pattern.periods, sample.time
    for peak in Spectrum(products, time, bin_width).peaks(known, ticks.natural, strongest):
        # The residuals of an imperfect first cycle are not noise, so later ones need more.
        threshold = SIGNIFICANCE_THRESHOLD if known and not peak.prespecified else USE_THRESHOLD
        if peak.evidence > threshold and _is_resolved(peak.period, known, time):
            cycles = fit_cycle(peak, products, time, ticks, known)
            if cycles[0].evidence > threshold and _is_resolved(cycles[0].period, known, time):
                if cycles[0].period < peak.period / 2:  # a subcycle of the peak's
                    peak = Peak(cycles[0].period, 1, peak.evidence)
                return peak, _best_by_labels(cycles, pattern, sample)
    return None


def _best_by_labels(cycles: list[Cycle], others: Pattern, sample: Sample) -> Cycle:
    """Choose among close periods by the labels, which say more than the one combined series."""
    if len(cycles) == 1:
        return cycles[0]

    def code_length(cycle: Cycle) -> float:
        pattern = replace(others, cycles=[*others.cycles, cycle])
        length = sample.code_length(sample.best_score(pattern), pattern)
        if cycle.period % 1:
            length += FRACTIONAL_PERIOD_COST
        return length - 1 if cycle is cycles[0] else length

    return min(cycles, key=code_length)


def _is_resolved(period: float, known: list[float], time: Array) -> bool:
    """Say whether the past is long enough to tell a period from the known ones and their
    harmonics (Rayleigh's criterion)."""
    if not known:
        return True
    cycles, known_cycles = np.ptp(time) / period, np.ptp(time) / np.array(known)
    harmonic = np.maximum(np.round(cycles / known_cycles), 1)
    return bool(np.all(np.abs(cycles - harmonic * known_cycles) >= np.where(harmonic > 1, 0.3, 1)))


def _backfit(pattern: Pattern, index: int, peak: Peak, sample: Sample, ticks: Ticks) -> None:
    """Refit a cycle to the residuals of all the others, which were noise when it was found."""
    old = pattern.cycles[index]
    others = replace(pattern, cycles=[cycle for cycle in pattern.cycles if cycle is not old])
    ratios = np.array(others.periods) / old.period
    is_harmonic = np.isclose(ratios, ratios.round()).any()
    if not is_harmonic and (products := sample.residual_products(others)):
        new = fit_cycle(peak, products, sample.time, ticks, others.periods)
        same_peak = abs(1 / new[0].period - 1 / old.period) * np.ptp(sample.time) < 1
        if same_peak and new[0].evidence > USE_THRESHOLD:
            evidence = max(new[0].evidence, old.evidence)
            pattern.cycles[index] = replace(_best_by_labels(new, others, sample), evidence=evidence)
