"""How large each motion is, learned from the past."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from forelearn.rows import Array
from forelearn.terms.kriging import Solved, Track, solve_each
from forelearn.terms.motions import NOISE, Motion

TAILS = 4
MOST_STEPS = 12
CLOSE_ENOUGH = 0.1
"""Twice the nats that another step is expected to gain."""
WIDEST_RATIO = 18.0
"""The most, as a log, by which one variance may lie below the largest."""


class Prior:
    """Motions on a grid of cells, and their variances. The last variance is the noise's."""

    def __init__(self, motions: Sequence[Motion], centres: Array, scale: float | None) -> None:
        """`scale` is the walk's likeliest log variance. Without it only ratios have a prior."""
        self.motions, self.centres = list(motions), centres
        shape = (len(motions), len(centres), len(centres))
        self.kernels = np.reshape([motion.between(centres, centres) for motion in motions], shape)
        self.expected = np.array([*(motion.expected for motion in motions), NOISE[0]])
        self.doubts = np.array([*(motion.doubt for motion in motions), NOISE[1]])
        self.scale, self.expected = scale, self.expected + (scale or 0)
        self.logs = np.zeros(0)
        self._last: tuple[Array, tuple[Array, Array]] | None = None

    @property
    def variances(self) -> Array:
        return np.exp(self.logs)

    def signal(self) -> Array:
        return np.tensordot(self.variances[:-1], self.kernels, 1)

    def solve(self, tracks: Sequence[Track]) -> list[Solved]:
        return list(solve_each(tracks, self.signal(), self.variances[-1]))

    def learn(self, tracks: Sequence[Track], least_noise: float) -> list[Solved]:
        """Find the likeliest variances by Newton's method, from the last ones found."""
        if not len(self.logs):
            jumps = np.concatenate([np.diff(track.values) for track in tracks])
            noise = np.log(jumps @ jumps / max(2 * len(jumps), 1) + least_noise)
            self.logs = np.append(self.expected[:-1] + noise * (self.scale is None), noise)
        self.logs = _bounded(self.logs, least_noise)
        solved = self._climb(tracks, self.solve(tracks), least_noise)
        swapped = self._swap(tracks, solved)
        return self._climb(tracks, swapped, least_noise) if swapped else solved

    def _swap(self, tracks: Sequence[Track], solved: list[Solved]) -> list[Solved] | None:
        """Try each other trend in the largest one's place, which small steps would not reach."""
        names, logs = np.array([*(motion.name for motion in self.motions), "noise"]), self.logs
        trends = np.flatnonzero(names == "trend")
        if min(len(each.cells) for each in tracks) < 3 or logs[trends].max(initial=-np.inf) <= logs[
            names == "level"
        ].max(initial=-np.inf):
            return None
        largest, best, kept, lowest = trends[logs[trends].argmax()], None, logs, self.cost(solved)
        rises = [np.polyfit(self.centres[each.cells], each.values, 1)[0] for each in tracks]
        for other in trends[trends != largest]:
            self.logs = logs.copy()
            self.logs[[largest, other]] = logs[other], np.log(np.mean(np.square(rises)) + 1e-300)
            if (cost := self.cost(trial := self.solve(tracks))) < lowest:
                best, kept, lowest = trial, self.logs, cost
        self.logs = kept
        return best

    def _climb(
        self, tracks: Sequence[Track], solved: list[Solved], least_noise: float
    ) -> list[Solved]:
        for _ in range(MOST_STEPS):
            logs, cost = self.logs, self.cost(solved)
            slope, curvature = self._derivatives(solved)
            moving = (logs > _bounded(logs - 1, least_noise) + 1e-9) | (slope > 0)
            step = np.zeros(len(logs))
            step[moving] = np.linalg.lstsq(curvature[np.ix_(moving, moving)], slope[moving])[0]
            if step @ slope < CLOSE_ENOUGH:
                break
            step *= min(1, 3 / np.abs(step).max())
            for share in (1, 0.3, 0.1):
                self.logs = _bounded(logs + share * step, least_noise)
                if self.cost(trial := self.solve(tracks)) < cost:
                    solved = trial
                    break
            else:
                self.logs = logs
                break
        return solved

    def evidence(self, name: str, solved: Solved, least_noise: float) -> float:
        """Return the nats by which the motions of one name make a track likelier."""
        kept = np.array([motion.name != name for motion in self.motions], dtype=bool)
        if kept.all():
            return 0.0
        rival = copy(self)
        rival.kernels, rival.logs = self.kernels * kept[:, None, None], self.logs
        return rival.cost(rival.learn([solved.track], least_noise)) - self.cost([solved])

    def cost(self, solved: Sequence[Solved]) -> float:
        """Return minus the log of the likelihood times the prior."""
        off = self._offsets()[0] / self.doubts
        surprise = (TAILS + 1) * np.log1p(off**2 / TAILS).sum()
        return float(surprise + sum(each.misfit + each.log_size for each in solved)) / 2

    def _offsets(self) -> tuple[Array, Array]:
        """Return how far each log is from where it is expected, and how firmly it is pulled back.

        The prior is Student's, so that one motion can dwarf the others without lifting them.
        """
        if self._last and np.array_equal(self._last[0], self.logs):
            return self._last[1]
        off, centre = self.logs - self.expected, 0.0
        firmness = 1 / self.doubts**2
        for _ in range(1 if self.scale is not None else 20):
            centre = 0.0 if self.scale is not None else firmness @ off / firmness.sum()
            firmness = (TAILS + 1) / (TAILS * self.doubts**2 + (off - centre) ** 2)
        self._last = self.logs.copy(), (off - centre, firmness)
        return self._last[1]

    def _derivatives(self, solved: Sequence[Solved]) -> tuple[Array, Array]:
        """Return the slope of the log posterior, and its average information."""
        variances, n = self.variances, len(self.centres)
        off, firmness = self._offsets()
        slope, curvature = -firmness * off, np.diag(firmness + 0.01)
        if self.scale is None:
            curvature -= np.outer(firmness, firmness) / firmness.sum()
        precision = np.zeros((n, n))
        for each in solved:
            cells, weights = each.track.cells, np.zeros(n)
            weights[cells] = each.weights
            moved = np.vstack(
                [(self.kernels @ weights)[:, cells], each.track.noise * weights[cells]]
            )
            moved *= variances[:, None]
            slope += moved @ weights[cells] / 2
            slope[-1] -= np.diag(each.precision) @ each.noise / 2
            curvature += moved @ each.precision @ moved.T / 2
            precision[np.s_[:] if len(cells) == n else np.ix_(cells, cells)] += each.precision
        slope[:-1] -= variances[:-1] * np.tensordot(self.kernels, precision, 2) / 2
        return slope, curvature


def _bounded(logs: Array, least_noise: float) -> Array:
    logs = np.append(logs[:-1], max(logs[-1], np.log(least_noise)))
    return np.maximum(logs, logs.max() - WIDEST_RATIO)
