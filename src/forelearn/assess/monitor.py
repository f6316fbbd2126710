"""Monte Carlo tests of new rows against the paths that a model would have drawn for them.

The paths say how far chance takes a sum of errors, with all that neighbouring rows and series
share. Comparing largest values allows for the many sums tried (Westfall and Young, 1993).
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from forelearn.estimator.frozen import Frozen, FrozenClassifier
from forelearn.rows import Array
from forelearn.tables.times import Times

PATHS, PATHS_TO_CALIBRATE, STARTS, MOST_CLASSES = 500, 60, 8, 6
CLIP, ONE_ROW, LEAST_SCORE = 5.0, 4.0, 3.0
"""With this variance added to a sum's, no single clipped row reaches the least score."""
TESTS = ("series bias", "bias", "series spread", "spread")


@dataclass
class Alarm:
    test: str
    series: Array
    """The numbers of those at fault, worst first. For a test of all rows, those tested."""
    since: int
    """The first row after the change."""
    label: int
    """The class whose share is off."""


class Scan:
    """Sums of standardised errors since each of a few times, for the truth and for each path."""

    def __init__(
        self, model: Frozen, features: pd.DataFrame, times: Times, truth: Array, paths: int = PATHS
    ) -> None:
        """The rows are in order of time."""
        self.known, self.series = np.unique(model.series_numbers(features), return_inverse=True)
        self.step = np.unique(times.elapsed, return_inverse=True)[1]
        count = self.step[-1] + 1
        starts = np.unique(count - np.geomspace(1, count, STARTS).round())
        cell = self.series * len(starts) + np.searchsorted(starts, self.step, "right") - 1
        self.labels = np.zeros(0, int)
        if isinstance(model, FrozenClassifier):
            shares = np.bincount(truth) / len(truth)
            expected = np.pad(model.output(features, times).mean(axis=0), (0, 1))
            expected[: len(shares)] += shares
            likeliest = np.argsort(-expected, kind="stable")[: np.count_nonzero(expected)]
            self.labels = likeliest[1:] if len(likeliest) == 2 else likeliest[:MOST_CLASSES]
        width = max(len(self.labels), 1) + 1
        sums = np.zeros((len(self.known) * len(starts), width, paths + 1), np.float32)
        self.errors = np.zeros((len(truth), width))
        """The truth's, less the paths' mean. The last column is about their size."""
        for rows, draws in model.draws("check", features, times, paths, np.random.default_rng(0)):
            errors = self._standardised(np.column_stack([truth[rows], draws]))
            self.errors[rows] = errors[..., 0] - errors.mean(axis=-1)
            order = np.argsort(cell[rows], kind="stable")
            cells, firsts = np.unique(cell[rows][order], return_index=True)
            sums[cells] += np.add.reduceat(errors[order], firsts)
        self.sums = sums.reshape(len(self.known), len(starts), width, -1)[:, ::-1].cumsum(axis=1)
        self.sums -= self.sums.mean(axis=-1, keepdims=True)

    def scores(self, test: str, series: Array | slice = slice(None)) -> Array:
        """Return the test's sums in standard deviations, as (series, starts, columns, paths)."""
        sums = self.sums[series][:, :, -1:] if "spread" in test else self.sums[series][:, :, :-1]
        sums = sums if "series" in test else sums.sum(axis=0, keepdims=True)
        scores = sums / np.sqrt(sums[..., 1:].var(axis=-1, keepdims=True) + ONE_ROW)
        return scores.clip(min=0) if "spread" in test else scores

    @property
    def tests(self) -> tuple[str, ...]:
        return TESTS if len(self.known) > 1 else TESTS[1::2]

    def _standardised(self, values: Array) -> Array:
        """The truth is treated as one more path, so that the test is exact if it is one."""
        if len(self.labels):
            values = values[:, None] == self.labels[:, None]
        else:
            # A square root evens out a count's two tails.
            positive = values[:, 1:].min(axis=1, keepdims=True) >= 0
            values = np.where(positive, np.sign(values) * np.sqrt(np.abs(values)), values)[:, None]
        mean, spread = (each(values, axis=-1, keepdims=True) for each in (np.mean, np.std))
        z = ((values - mean) / (spread + 1e-9 * np.abs(mean) + 1e-300)).clip(-CLIP, CLIP)
        return np.concatenate([z, np.abs(z).mean(axis=1, keepdims=True)], axis=1)

    def alarms(self, overdispersion: dict[str, float]) -> Iterator[Alarm]:
        everyone = series = np.arange(len(self.known))
        for test in self.tests:
            # A few series that are at fault by themselves are not held against the others.
            few = "series" not in test and 2 * len(series) < len(everyone)
            series = np.setdiff1d(everyone, series) if few else everyone
            scores = self.scores(test, series)
            largest = np.abs(scores).max(axis=(1, 2))
            limit = max(largest[:, 1:].max(), LEAST_SCORE) * overdispersion.get(test, 1.0)
            worst = np.argsort(-largest[:, 0], kind="stable")[: np.sum(largest[:, 0] > limit)]
            series = worst if "series" in test else series
            if len(worst):
                own = scores[worst[0], ..., 0]
                start, column = np.unravel_index(np.abs(own).argmax(), own.shape)
                errors = self.errors[:, -1 if "spread" in test else column]
                since = self._since(errors * np.sign(own[start, column]), series)
                label = int(self.labels[column]) if len(self.labels) else 0
                yield Alarm(test, self.known[series], since, label)

    def _since(self, errors: Array, series: Array) -> int:
        """Return the likeliest start of a rise in these series' errors."""
        own = np.isin(self.series, series)
        sums, counts = (np.bincount(self.step, each)[::-1].cumsum() for each in (errors * own, own))
        step = len(sums) - 1 - np.argmax(sums / np.sqrt(counts.clip(min=1)))
        return int(np.searchsorted(self.step, step))


def overdispersion(scans: Iterable[Scan]) -> dict[str, float]:
    """Return how many times larger the scores of held-out rows were than the paths', if larger."""
    squares = {test: np.zeros(2) for test in TESTS}
    for scan in scans:
        for test in scan.tests:
            scores = scan.scores(test)
            squares[test] += np.mean(scores[..., 0] ** 2), np.mean(scores[..., 1:] ** 2)
    # A score that chance could hardly move is not held against the model.
    return {test: float(max((a + 1) / (b + 1), 1) ** 0.5) for test, (a, b) in squares.items()}
