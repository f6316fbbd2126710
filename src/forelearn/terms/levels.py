"""Fitting the slow terms: what all the series share, and what each one does by itself."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from forelearn.rows import Array
from forelearn.terms.base import Term
from forelearn.terms.cells import Cells
from forelearn.terms.kriging import Solved, Track, solve_each
from forelearn.terms.motions import Motion
from forelearn.terms.prior import Prior
from forelearn.terms.slow import HORIZONS, Shocks, Slow
from forelearn.terms.timeline import Timeline

MOST_SERIES_LEARNED = 16
MOST_KEPT = 10_000_000
ODDS_SCALE = -2.0
"""Log odds have no unit, so how far they usually walk can be known beforehand."""
SETTLING = 0.05
"""After this share of the past, a step is unlikely to be one more passing shock."""


class Levels:
    """Arrays of cells are shaped (series, stretches). A cell without rows has no weight."""

    def __init__(self, timeline: Timeline, motions: list[Motion], cells: Cells, odds: bool) -> None:
        self.timeline, self.cells, self.odds = timeline, cells, odds
        centres = (cells.centres - timeline.end) / timeline.span
        self.shared = Prior(motions, centres, ODDS_SCALE if odds else None)
        self.own = (
            Prior(motions, centres, ODDS_SCALE if odds else None) if cells.shape[0] > 1 else None
        )

    def learn_own(
        self, means: Array, weight: Array, shortest: float, least: float, sharp: bool
    ) -> None:
        """`shortest` is the fewest cells that a shock may have, and `least` the least noise."""
        self.weight, self.shortest, self.least, self.sharp = weight, shortest, least, sharp
        if self.own:
            self.apart = self.split(means)[1]
            self.sizes = _sizes(self.apart, weight, self.odds)
            count = np.count_nonzero(weight, axis=1)
            longest = np.flatnonzero(count >= np.median(count))
            chosen = np.random.default_rng(0).permutation(longest)[:MOST_SERIES_LEARNED]
            self.usual = float(np.median(weight[weight > 0]))
            self._learn(self.own, [self._track(each) for each in chosen], self.usual)
            # The shapes and then the values need each series' solution, so keep those that fit.
            self._kept = []
            if np.sum(count**2) <= MOST_KEPT:
                self._kept = list(self._without_shocks(self.own))

    def learn_shared(self, common: Array, unsure: Array) -> None:
        total = self.weight.sum(axis=0)
        track = Track(np.arange(len(total)), common, np.median(total) / total, unsure=unsure)
        [self.learned] = self._learn(self.shared, [track], np.median(total))
        [self.common] = self.shared.solve([replace(track, unsure=0.0)])

    def settle(self, means: Array) -> None:
        """Take new values, under the variances and the shared shocks already found."""
        self.common.track.values, self.apart = self.split(means)

    def _learn(self, prior: Prior, tracks: list[Track], usual: float) -> list[Solved]:
        least = self._least_noise(usual)
        solved = prior.learn(tracks, least)
        if any([each.find_shocks(self.shortest, self.sharp) for each in solved]):  # noqa: C419
            solved = prior.learn(tracks, least)
        return solved

    def _least_noise(self, usual_weight: float) -> float:
        """Labels are never less noisy than coins."""
        return 1 / usual_weight if self.odds else self.least

    def split(self, means: Array) -> tuple[Array, Array]:
        """Return the series' common path, unmoved by their coming and going, and the rest."""
        if not self.own:
            return means[0], means[:0]
        weight, per_series = self.weight, self.weight.sum(axis=1)
        heights = np.einsum("sn,sn...->s...", weight / per_series[:, None], means)
        moved = np.einsum("sn,sn...->n...", weight, means) - weight.T @ heights
        linked = np.diag(weight.sum(axis=0)) - weight.T @ (weight / per_series[:, None])
        common = np.linalg.solve(linked + 1e-8 * weight.max() * np.eye(len(linked)), moved)
        common = common - common.mean(axis=0) + heights.mean(axis=0)
        return common, means - common

    def _track(self, series: int) -> Track:
        cells = np.flatnonzero(self.weight[series])
        values = self.apart[series, cells] / self.sizes[series]
        return Track(cells, values, self.usual / self.weight[series, cells])

    def _without_shocks(self, own: Prior) -> Iterator[Solved]:
        tracks = map(self._track, range(len(self.sizes)))
        return solve_each(tracks, own.signal(), own.variances[-1])

    def _own_solutions(self) -> Iterator[tuple[Solved, float]]:
        if self.own:
            for series, plain in enumerate(self._kept or self._without_shocks(self.own)):
                solved = plain.for_track(self._track(series))
                solved.find_shocks(self.shortest, self.sharp)
                yield solved, self.sizes[series]

    def own_gram(self, apart: Array) -> Array:
        """Return the products of columns, less what each series' own terms could explain."""
        gram = np.zeros((apart.shape[-1],) * 2)
        for (solved, size), columns in zip(self._own_solutions(), apart, strict=True):
            seen = columns[solved.track.cells] / size
            gram += seen.T @ solved.precision @ seen
        return gram

    def evidence(self, name: str) -> float:
        least = self._least_noise(np.median(self.weight.sum(axis=0)))
        return self.shared.evidence(name, self.learned, least)

    def freeze(self) -> tuple[list[Term], Array]:
        """Return the fitted terms, and their sum in each cell."""
        terms, fitted = self._frozen(self.shared, [(self.common, 1.0)], 1)
        if self.own:
            own, apart = self._frozen(self.own, self._own_solutions(), len(self.sizes))
            terms, fitted = terms + own, fitted + apart
        return terms, fitted

    def _frozen(
        self, prior: Prior, solutions: Iterable[tuple[Solved, float]], count: int
    ) -> tuple[list[Term], Array]:
        centres, tick = prior.centres, self.timeline.tick / self.timeline.span
        slow = Slow(
            prior.motions,
            prior.variances[:-1],
            centres,
            weights=np.zeros((count, len(centres))),
            heights=np.zeros(count),
            doubts=np.zeros((count, len(HORIZONS))),
            horizons=HORIZONS,
            unseen=0.0,
            step=max(tick, float(np.diff(centres).min(initial=1))),
        )
        shocks = Shocks((centres[1:] + centres[:-1]) / 2, slow.weights.copy(), np.zeros((count, 2)))
        shocks.passing[:, 1] = 1
        ahead, at_once = (
            slow.between(HORIZONS, centres),
            slow.between(centres[:1], centres[:1]).item(),
        )
        for series, (solved, size) in enumerate(solutions):
            track, weights = solved.track, solved.weights
            rest = track.values - solved.signal @ weights - solved.noise * weights
            height, *jumps = size * np.linalg.lstsq(track.free, rest)[0]
            slow.weights[series, track.cells], slow.heights[series] = size * weights, height
            # The series' own misfit counts once it has a few cells to show it.
            unruly = size**2 * (solved.misfit + 8) / (len(weights) + 7)
            slow.doubts[series] = unruly * solved.uncertainty(ahead[:, track.cells], at_once)
            ended = sum(end < len(weights) for _, end in track.shocks)
            for (first, end), jump in sorted(zip(track.shocks, jumps, strict=True)):
                start, is_step = track.cells[first], end == len(weights)
                shocks.heights[series, start : None if is_step else track.cells[end]] += jump
                if is_step:
                    age = tick - centres[start]
                    passes = _passing(age, end - first, ended)
                    shocks.passing[series] = passes * jump, age
                    slow.doubts[series] += jump**2 * (HORIZONS / 2 + passes * (1 - passes))
        slow.unseen = float(slow.heights.var() + np.median(slow.doubts[:, 0]))
        fitted = slow.weights @ prior.signal() + slow.heights[:, None] + shocks.heights
        return [slow, shocks] if shocks.heights.any() else [slow], fitted


def _passing(age: float, cells: int, ended: int) -> float:
    """Return the chance that a step passes: high while it is new, more so if others have."""
    return max(1 / (1 + (cells / 2) ** 2), ended / (ended + 1) / (1 + (age / SETTLING) ** 2))


def _sizes(apart: Array, weight: Array, odds: bool) -> Array:
    """Return how restless each series is beside the others, from its jumps between cells."""
    if odds:
        return np.ones(len(apart))
    both = (weight[:, 1:] > 0) & (weight[:, :-1] > 0)
    squares = np.sum(both * np.diff(apart) ** 2, axis=1)
    usual = np.median(squares / np.maximum(both.sum(axis=1), 1)) or 1.0
    return np.sqrt((squares / usual + 4) / (both.sum(axis=1) + 4))
