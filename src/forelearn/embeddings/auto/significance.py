"""Tests of a spectral peak or a trend. Evidence is in nats, and exp(-evidence) is a p-value."""

from dataclasses import replace

import numpy as np

from forelearn.embeddings.auto.folding import BOX, GRID_SIZE, Folding, PeriodEstimate
from forelearn.embeddings.auto.null_models import log_bayes_factor, smoothing_errors
from forelearn.embeddings.auto.pattern import Cycle, harmonics_of
from forelearn.embeddings.auto.peaks import MIN_CYCLES, Peak
from forelearn.embeddings.auto.residual_products import ResidualProducts
from forelearn.embeddings.auto.ticks import Ticks
from forelearn.risk import step_means
from forelearn.rows import Array

CROSS_FITTING_BLOCKS = 8
SIDE_FREQUENCIES = 10
TREND_BINS = 64
MANY_CYCLES = 4
POINTS_PER_CYCLE = 100
# Floors on the share of the variance that is noise, so that no single row decides a test.
LABEL_NOISE_SHARE = 0.2
MIN_NOISE_SHARE = 0.1
BAYES_TO_P = 3.0
"""At the levels that matter, -log p exceeds the log Bayes factor by about this much."""


def fit_cycle(
    peak: Peak, products: ResidualProducts, time: Array, ticks: Ticks, known: list[float]
) -> list[Cycle]:
    """Fit a cycle at the peak, and test it against white noise and the null models.

    For classes, the same cycle follows at any whole periods that fit nearly as well. If the peak
    holds a shorter cycle, as a week may hold the day, that is fitted instead, and the peak can come
    up again.
    """
    if peak.prespecified:
        ticks = replace(ticks, natural=(*ticks.natural, peak.period))
    signal = _signal(peak, products, time)
    noise_share = LABEL_NOISE_SHARE if products.classify else 1e-4
    series = Folding(np.unique(time), signal[:, 0].copy(), noise_share)
    for period in known:
        series = _without_cycle(series, period, peak)
    best, harmonics = _estimate(series, peak, ticks)
    on_calendar = best.period in ticks.natural
    if harmonic := series.subcycle(best.period, harmonics):
        shorter = best.period / harmonic
        if not on_calendar or np.isclose(ticks.natural, shorter).any():
            # Fitted as a harmonic, the shorter cycle would force the two into an exact ratio.
            return fit_cycle(Peak(shorter, 1, peak.evidence), products, time, ticks, known)
    evidence = _cycle_evidence(series, best, peak.harmonic / best.period, on_calendar)
    evidence = float(min(evidence, peak.evidence))
    alternatives = best.alternatives if products.classify and not on_calendar else []
    return [
        Cycle(period, harmonics, series.edges(period, signal), evidence)
        for period in (best.period, *alternatives)
    ]


def _cycle_evidence(
    series: Folding, estimate: PeriodEstimate, frequency: float, on_calendar: bool
) -> float:
    """Return the stronger of two tests. The Bayes factor has little power if another cycle also
    makes the series jump, and the periodogram of the smoothing errors needs many cycles."""
    residuals = series.residuals(estimate.period, estimate.harmonics)
    span = series.time[-1] - series.time[0]
    # Binning a long cycle leaves only slow change, for which a local level is a fair null.
    bin_size = max(int(len(residuals) * estimate.period / span) // POINTS_PER_CYCLE, 1)
    time_bin = np.arange(len(residuals)) // bin_size
    before, after = (step_means(values, time_bin)[1] for values in (series.values, residuals))
    noise_share = max(series.noise_share, MIN_NOISE_SHARE)
    against_nulls = log_bayes_factor(before, after, noise_share, segment_cost=0.0)
    against_noise = estimate.log_likelihood / _noise_floor(residuals, series.time, frequency)
    evidence = min(against_noise, against_nulls) - estimate.cost + BAYES_TO_P
    if span < MANY_CYCLES * estimate.period:
        return evidence
    errors = smoothing_errors(series.values)
    power = np.abs(errors @ np.exp(2j * np.pi * frequency * series.time)) ** 2
    power /= (errors @ errors + 1e-300) * _noise_floor(errors, series.time, frequency)
    bonferroni = np.log(3 if on_calendar else 3 * len(series.time))
    return max(evidence, power - bonferroni)


def _signal(peak: Peak, products: ResidualProducts, time: Array) -> Array:
    """Return the products' two combinations, centred, with one row for each distinct time."""
    cycle = np.floor((time - time[0]) / peak.period)
    block = cycle * CROSS_FITTING_BLOCKS // max(cycle[-1] + 1, CROSS_FITTING_BLOCKS)
    combined = products.combined(np.exp(2j * np.pi * peak.harmonic / peak.period * time), block)
    signal = np.column_stack([step_means(column, time)[1] for column in combined.T])
    return signal - signal.mean(axis=0)


def _without_cycle(series: Folding, known: float, peak: Peak) -> Folding:
    """Remove a known cycle, whose higher harmonics would bias the new period towards them."""
    harmonics, ratio = series.best_harmonics(known)[0], known * peak.harmonic / peak.period
    if abs(ratio - round(ratio)) * np.ptp(series.time) / known < 2:
        # A harmonic this close to the peak would absorb part of it.
        harmonics = min(harmonics, round(ratio) - 1)
    return replace(series, values=series.residuals(known, harmonics)) if harmonics > 0 else series


def _estimate(series: Folding, peak: Peak, ticks: Ticks) -> tuple[PeriodEstimate, int]:
    """Return the better of a Fourier series and a box, and the Fourier series' harmonics."""
    span, frequency = np.ptp(series.time) + 1, peak.harmonic / peak.period
    low = max(peak.harmonic / (frequency + 0.6 / span), 2.0)
    high = min(peak.harmonic / (frequency - 0.6 / span), span / MIN_CYCLES)
    trials = np.linspace(low, high, GRID_SIZE)
    start = trials[series.fit(trials, peak.harmonic).argmax()]
    harmonics, fourier_cost = series.best_harmonics(start)

    def estimate(shape: int, dispersion: float) -> PeriodEstimate:
        found = series.estimate_period(low, high, shape, dispersion, ticks)
        return found if shape == BOX else found._replace(cost=found.cost + fourier_cost)

    best = max(estimate(harmonics, 1), estimate(BOX, 1), key=lambda e: e.log_likelihood - e.cost)
    # The period's error depends on the noise at the nearest frequencies, not on its average.
    residuals = series.residuals(best.period, best.harmonics)
    dispersion = _side_power(residuals, series.time, frequency)[:3].mean()
    return estimate(best.harmonics, dispersion) if dispersion > 1 else best, harmonics


def _noise_floor(residuals: Array, time: Array, frequency: float) -> float:
    """Return the spectral density near a frequency, relative to white noise, and at least 1."""
    return max(float(np.median(_side_power(residuals, time, frequency)) / np.log(2)), 1.0)


def _side_power(residuals: Array, time: Array, frequency: float) -> Array:
    """Return the normalised periodogram at 1, 2, ... Fourier frequencies above and below."""
    demodulated = residuals * np.exp(2j * np.pi * frequency * time)
    shifts = harmonics_of(time / (np.ptp(time) + 1), SIDE_FREQUENCIES)
    sums = np.column_stack([demodulated @ shifts, demodulated.conj() @ shifts])
    return np.abs(sums) ** 2 / (residuals @ residuals + 1e-300)


def trend_evidence(products: ResidualProducts, time: Array, threshold: float) -> float:
    """Return the evidence that some coefficient is linear in time, or a bound below `threshold`."""
    against_noise = products.trend_evidence(time)
    if against_noise <= threshold:
        return against_noise
    block = np.arange(len(time)) * CROSS_FITTING_BLOCKS // len(time)
    signal = products.combined((time - time.mean()) / time.std(), block)[:, 0]
    return min(against_noise, line_evidence(signal, time))


def line_evidence(values: Array, time: Array) -> float:
    """Return a line's log Bayes factor against the null models, with BIC's cost for its slope."""
    # Binning leaves only slow change, for which a local level is a fair null.
    time_bin = np.searchsorted(time, time) * TREND_BINS // len(time)
    times, means = (step_means(column, time_bin)[1] for column in (time, values))
    if len(times) < TREND_BINS / 8:
        return 0.0
    centred = times - times.mean()
    line = centred * (centred @ means) / (centred @ centred)
    gain = log_bayes_factor(means, means - line, noise_share=1e-4, segment_cost=2.0)
    return gain - np.log(len(times)) / 2
