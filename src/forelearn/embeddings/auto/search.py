"""The greedy search: add the trend or cycle that the residual shows, until it shows none."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from forelearn.embeddings.auto.evidence import judge_peak, judge_trend
from forelearn.embeddings.auto.pattern import Cycle, Pattern, Ramp
from forelearn.embeddings.auto.peaks import Peak, Spectrum
from forelearn.embeddings.auto.probes import Probes
from forelearn.embeddings.auto.sample import Sample
from forelearn.embeddings.auto.ticks import Ticks
from forelearn.rows import Array

MOST_CELLS = 2**16
MOST_CYCLES = 6
# Nats of evidence that it takes to use something as a feature, and to claim it.
USE = 4.0
CLAIM = float(np.log(1000))
ODD_PERIOD_COST = 2.0


def search(X: Array, y: Array, time: Array, ticks: Ticks) -> Pattern:
    pattern = Pattern()
    for rows, width in _views(time):
        sample = Sample(X[rows], y[rows], time[rows])
        if sample.searchable:
            _extend(pattern, sample, width, ticks, whole=rows == slice(None))
    return pattern


def _views(time: Array) -> Iterator[tuple[slice, float]]:
    """Yield rows and a cell width. A long past gets its densest stretch, then a coarse whole."""
    cells = min(MOST_CELLS, 64 * len(time))
    if time[-1] > cells:
        ends = np.searchsorted(time, time + cells)
        start = int(np.argmax(ends - np.arange(len(time))))
        yield slice(start, ends[start]), 1.0
    yield slice(None), float(np.ceil(time[-1] / cells))


def _extend(pattern: Pattern, sample: Sample, width: float, ticks: Ticks, whole: bool) -> None:
    """Add to `pattern` what the sample shows. Only the `whole` past can show a trend."""
    peaks: dict[int, Peak] = {}
    while (probes := sample.probes(pattern)) and len(pattern.cycles) < MOST_CYCLES:
        evidence = judge_trend(probes, sample.time) if whole and not pattern.ramp else 0.0
        if evidence > USE:
            pattern.ramp = Ramp(float(sample.time[-1]), evidence, held=False)
        elif found := _next_cycle(pattern, probes, sample, width, ticks, list(peaks.values())):
            peaks[len(pattern.cycles)] = found[0]
            pattern.cycles.append(found[1])
        else:
            break
    if len(pattern.cycles) + bool(pattern.ramp) > 1:
        for index, peak in peaks.items():
            _measure_again(pattern, index, peak, sample, ticks)
    # Beside a cycle, a level that has moved is best left where it ended, though it is no trend.
    if whole and probes and pattern.cycles and not pattern.ramp:
        moved = probes.trend_evidence(sample.time) > CLAIM
        pattern.ramp = Ramp(float(sample.time[-1]), 0.0, held=True) if moved else None


def _next_cycle(
    pattern: Pattern,
    probes: Probes,
    sample: Sample,
    width: float,
    ticks: Ticks,
    earlier: list[Peak],
) -> tuple[Peak, Cycle] | None:
    known, time = pattern.periods, sample.time
    strongest = max((peak.evidence for peak in earlier), default=0.0)
    for peak in Spectrum(probes, time, width).peaks(known, ticks.natural, strongest):
        # What an imperfect first cycle leaves behind is not noise, so later ones need more.
        needed = CLAIM if known and not peak.expected else USE
        if peak.evidence > needed and _is_new(peak.period, known, time):
            cycles = judge_peak(peak, probes, time, ticks, known)
            if cycles[0].evidence > needed and _is_new(cycles[0].period, known, time):
                if cycles[0].period < peak.period / 2:  # a cycle within the peak's own
                    peak = Peak(cycles[0].period, 1, peak.evidence)
                return peak, _likeliest(cycles, pattern, sample)
    return None


def _likeliest(cycles: list[Cycle], others: Pattern, sample: Sample) -> Cycle:
    """Let the labels settle a close call, since they say more than the one blended series."""
    if len(cycles) == 1 or not sample.target.classify:
        return cycles[0]

    def code_length(cycle: Cycle) -> float:
        pattern = replace(others, cycles=[*others.cycles, cycle])
        length = sample.code_length(sample.best_score(pattern), pattern)
        return length + ODD_PERIOD_COST * (cycle.period % 1 != 0) - (cycle is cycles[0])

    return min(cycles, key=code_length)


def _is_new(period: float, known: list[float], time: Array) -> bool:
    """Say whether, during the past, the period slips against each known one and its harmonics."""
    turns, known_turns = np.ptp(time) / period, np.ptp(time) / np.array(known)
    harmonic = np.maximum(np.round(turns / known_turns), 1)
    return bool(np.all(np.abs(turns - harmonic * known_turns) >= np.where(harmonic > 1, 0.3, 1)))


def _measure_again(pattern: Pattern, index: int, peak: Peak, sample: Sample, ticks: Ticks) -> None:
    """Refit a cycle without the later finds, which were noise when it was first measured."""
    first = pattern.cycles[index]
    others = replace(pattern, cycles=[cycle for cycle in pattern.cycles if cycle is not first])
    turns = np.array(others.periods) / first.period
    nested = np.isclose(turns, turns.round()).any()
    if not nested and (probes := sample.probes(others)):
        again = judge_peak(peak, probes, sample.time, ticks, others.periods)
        same = abs(1 / again[0].period - 1 / first.period) * np.ptp(sample.time) < 1
        if same and again[0].evidence > USE:
            evidence = max(again[0].evidence, first.evidence)
            pattern.cycles[index] = replace(_likeliest(again, others, sample), evidence=evidence)
