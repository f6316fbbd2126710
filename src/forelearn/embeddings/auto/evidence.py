"""Judging a peak or a trend. Evidence is in nats, and exp(-evidence) serves as a p-value."""

from dataclasses import replace

import numpy as np

from forelearn.embeddings.auto.fold import GRID, Fold, Settled
from forelearn.embeddings.auto.pattern import Cycle
from forelearn.embeddings.auto.peaks import FEWEST_CYCLES, Peak
from forelearn.embeddings.auto.probes import Probes
from forelearn.embeddings.auto.rivals import saving, surprises
from forelearn.embeddings.auto.ticks import Ticks
from forelearn.risk import step_means
from forelearn.rows import Array

BLOCKS = 8
SIDE_CELLS = 10
TREND_BLOCKS = 64
MANY_CYCLES = 4
POINTS_PER_CYCLE = 100
# Labels are noisy, so however clean they look, no single row may decide the matter.
LABEL_NOISE = 0.2
LEAST_NOISE = 0.1
# A Bayes factor understates significance, by about this many nats at the levels that matter.
BAYES_TO_P = 3.0


def judge_peak(
    peak: Peak, probes: Probes, time: Array, ticks: Ticks, known: list[float]
) -> list[Cycle]:
    """Fit a cycle at the peak, and weigh it against noise and against aimless change.

    The same cycle follows at any whole periods that fit nearly as well. If the peak holds a
    shorter cycle, as a week may hold the day, that is fitted instead, and the peak can come again.
    """
    if peak.expected:
        ticks = replace(ticks, natural=(*ticks.natural, peak.period))
    signal = _signal(peak, probes, time)
    fold = Fold(np.unique(time), signal[:, 0], LABEL_NOISE if probes.classify else 1e-4)
    for other in known:
        fold = _without(fold, other, peak)
    best, harmonics = _settle(fold, peak, ticks)
    inner = fold.inner(best.period, harmonics)
    named = np.isclose(ticks.natural, best.period / max(inner, 1)).any()
    if inner and (named or best.period not in ticks.natural):
        # Fitted as a harmonic, the shorter cycle would force the two into an exact ratio.
        return judge_peak(Peak(best.period / inner, 1, peak.evidence), probes, time, ticks, known)
    period, frequency = best.period, peak.harmonic / best.period

    # Two tests, since each has a blind spot. The code length is weak if another cycle makes the
    # series jump elsewhere too. The tracker's errors need many cycles.
    residual = fold.residual(period, best.harmonics)
    # Averaging a long cycle leaves only slow change, for which a wandering level is a fair rival.
    run = max(int(len(residual) * period / np.ptp(time)) // POINTS_PER_CYCLE, 1)
    before, after = (
        step_means(each, np.arange(len(each)) // run)[1] for each in (fold.values, residual)
    )
    saved = saving(before, after, max(fold.floor, LEAST_NOISE), level_cost=0.0)
    floor = _noise_floor(residual, fold.ticks, frequency)
    evidence = min(best.fit / floor, saved) - best.cost + BAYES_TO_P
    if np.ptp(time) >= MANY_CYCLES * period:
        searched = np.log(3 if period in ticks.natural else 3 * len(fold.ticks))
        evidence = max(evidence, _rhythm(surprises(fold.values), fold.ticks, frequency) - searched)
    evidence = float(min(evidence, peak.evidence))
    periods = [period] if period in ticks.natural else [period, *best.runners_up]
    return [Cycle(each, harmonics, fold.edges(each, signal), evidence) for each in periods]


def _signal(peak: Peak, probes: Probes, time: Array) -> Array:
    """Return the two blends of the probes, centred, with one row for each distinct time."""
    turn = np.floor((time - time[0]) / peak.period)
    block = turn * BLOCKS // max(turn[-1] + 1, BLOCKS)
    blends = probes.signal(np.exp(2j * np.pi * peak.harmonic / peak.period * time), block)
    signal = np.column_stack([step_means(blend, time)[1] for blend in blends.T])
    return signal - signal.mean(axis=0)


def _without(fold: Fold, known: float, peak: Peak) -> Fold:
    """Remove a known cycle, whose higher harmonics would pull the new one into step with it."""
    harmonics, place = fold.best_harmonics(known)[0], known * peak.harmonic / peak.period
    if abs(place - round(place)) * np.ptp(fold.ticks) / known < 2:
        # A harmonic this close to the peak would take part of it along.
        harmonics = min(harmonics, round(place) - 1)
    return replace(fold, values=fold.residual(known, harmonics)) if harmonics > 0 else fold


def _settle(fold: Fold, peak: Peak, ticks: Ticks) -> tuple[Settled, int]:
    """Return the better of a smooth and a sharp cycle, and how many harmonics the smooth has."""
    span, frequency = np.ptp(fold.ticks) + 1, peak.harmonic / peak.period
    low, high = (peak.harmonic / (frequency + side * 0.6 / span) for side in (1, -1))
    low, high = max(low, 2.0), min(high, span / FEWEST_CYCLES)
    trials = np.linspace(low, high, GRID)
    harmonics, shape_cost = fold.best_harmonics(trials[fold.fit(trials, peak.harmonic).argmax()])

    def settle(shape: int, noise: float) -> Settled:
        found = fold.settle(low, high, shape, noise, ticks)
        return found._replace(cost=found.cost + shape_cost) if shape else found

    best = max(settle(harmonics, 1), settle(0, 1), key=lambda each: each.fit - each.cost)
    # Noise at the nearest frequencies pulls the estimate, and can be far above the average.
    pull = _side_power(fold.residual(best.period, best.harmonics), fold.ticks, frequency)[:3].mean()
    return settle(best.harmonics, pull) if pull > 1 else best, harmonics


def _rhythm(errors: Array, times: Array, frequency: float) -> float:
    """Return -log p that a level tracker's errors would keep time with this frequency so well."""
    power = np.abs(errors @ np.exp(2j * np.pi * frequency * times)) ** 2
    return power / (errors @ errors + 1e-300) / _noise_floor(errors, times, frequency)


def _noise_floor(residual: Array, times: Array, frequency: float) -> float:
    return max(float(np.median(_side_power(residual, times, frequency)) / np.log(2)), 1.0)


def _side_power(residual: Array, times: Array, frequency: float) -> Array:
    """Return the power, relative to white noise, 1, 2, ... cycles per span above and below."""
    demodulated = residual * np.exp(2j * np.pi * frequency * times)
    step = np.exp(2j * np.pi * times / (np.ptp(times) + 1))
    shifts = np.cumprod(np.tile(step, (SIDE_CELLS, 1)), axis=0)
    sums = np.column_stack([shifts @ demodulated, shifts.conj() @ demodulated])
    return np.abs(sums) ** 2 / (residual @ residual + 1e-300)


def judge_trend(probes: Probes, time: Array) -> float:
    """Return the evidence that some coefficient moves along a straight line."""
    ramp = (time - time.mean()) / time.std()
    against_noise = probes.trend_evidence(time)
    if against_noise <= 0:
        return against_noise
    block = np.arange(len(time)) * BLOCKS // len(time)
    return min(against_noise, line_evidence(probes.signal(ramp, block)[:, 0], time))


def line_evidence(values: Array, time: Array) -> float:
    """Return the nats that a straight line saves, less the cost of its slope."""
    # Averaging leaves only slow change, for which a wandering level is a fair rival.
    block = np.searchsorted(time, time) * TREND_BLOCKS // len(time)
    times, means = (step_means(column, block)[1] for column in (time, values))
    if len(times) < TREND_BLOCKS / 8:
        return 0.0
    ramp = times - times.mean()
    line = ramp * (ramp @ means) / (ramp @ ramp)
    return saving(means, means - line, noise_share=1e-4, level_cost=2.0) - np.log(len(times)) / 2
