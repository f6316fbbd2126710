"""Monte Carlo tests for bias and overdispersion, against sample paths of the model.

The paths give the null distribution of a sum of residuals, including the correlation between
times and between series. Comparing maxima corrects for the many sums tested: this is the max-T
method of Westfall and Young (1993).
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from forelearn.estimator.frozen import Frozen, FrozenClassifier
from forelearn.rows import Array
from forelearn.tables.times import Times

PATHS, CALIBRATION_PATHS = 500, 60
START_TIMES, MAX_CLASSES = 8, 6
CLIP, EXTRA_VARIANCE, MIN_CRITICAL_VALUE = 5.0, 4.0, 3.0
"""With the extra variance added to a sum's, no single clipped row reaches the critical value."""
TESTS = ("series bias", "bias", "series spread", "spread")
"""These are keys in saved models. "series" tests each series alone, and "spread" the dispersion."""


@dataclass
class Alarm:
    test: str
    series: Array
    """The numbers of those that failed, worst first. For a pooled test, those that were pooled."""
    since: int
    """The first row after the change."""
    label: int
    """The class whose frequency is biased."""

    @property
    def bias(self) -> bool:
        return "bias" in self.test

    @property
    def per_series(self) -> bool:
        return "series" in self.test


class ResidualScan:
    """Sums of standardised residuals from each of a few times to the end.

    `sums` is (series, start times, columns, 1 + paths). The columns are the signed residuals, one
    for each class tested, and last their mean absolute value. Path 0 is the observed one.
    """

    def __init__(
        self, model: Frozen, features: pd.DataFrame, times: Times, y: Array, paths: int = PATHS
    ) -> None:
        """The rows are in order of time."""
        numbers = model.series_numbers(features)
        self.series_numbers, self.series = np.unique(numbers, return_inverse=True)
        self.step = np.unique(times.elapsed, return_inverse=True)[1]
        self.labels = _classes_to_test(model, features, times, y)
        n_series, n_steps = len(self.series_numbers), self.step[-1] + 1
        n_columns = max(len(self.labels), 1) + 1
        starts = np.unique(n_steps - np.geomspace(1, n_steps, START_TIMES).round())
        # A bin is the rows of one series between two start times.
        bins = self.series * len(starts) + np.searchsorted(starts, self.step, "right") - 1
        sums = np.zeros((n_series * len(starts), n_columns, 1 + paths), np.float32)
        self.residuals = np.zeros((len(y), n_columns))
        for rows, draws in model.draws("check", features, times, paths, np.random.default_rng(0)):
            residuals = self._standardise(np.column_stack([y[rows], draws]))
            self.residuals[rows] = residuals[..., 0] - residuals.mean(axis=-1)
            order = np.argsort(bins[rows], kind="stable")
            present, first_rows = np.unique(bins[rows][order], return_index=True)
            sums[present] += np.add.reduceat(residuals[order], first_rows)
        self.sums = sums.reshape(n_series, len(starts), n_columns, -1)[:, ::-1].cumsum(axis=1)
        self.sums -= self.sums.mean(axis=-1, keepdims=True)

    def z_scores(self, test: str, series: Array | slice = slice(None)) -> Array:
        """Return the test's `sums` in standard deviations. The test of spread is one-sided."""
        sums = self.sums[series][:, :, -1:] if "spread" in test else self.sums[series][:, :, :-1]
        sums = sums if "series" in test else sums.sum(axis=0, keepdims=True)
        z = sums / np.sqrt(sums[..., 1:].var(axis=-1, keepdims=True) + EXTRA_VARIANCE)
        return z.clip(min=0) if "spread" in test else z

    @property
    def tests(self) -> tuple[str, ...]:
        return TESTS if len(self.series_numbers) > 1 else ("bias", "spread")

    def _standardise(self, values: Array) -> Array:
        """The observed path is pooled with the others, so under the null they are exchangeable."""
        if len(self.labels):
            values = values[:, None] == self.labels[:, None]
        else:
            # A square root makes a count's distribution nearly symmetric.
            positive = values[:, 1:].min(axis=1, keepdims=True) >= 0
            values = np.where(positive, np.sign(values) * np.sqrt(np.abs(values)), values)[:, None]
        mean, std = values.mean(axis=-1, keepdims=True), values.std(axis=-1, keepdims=True)
        z = ((values - mean) / (std + 1e-9 * np.abs(mean) + 1e-300)).clip(-CLIP, CLIP)
        return np.concatenate([z, np.abs(z).mean(axis=1, keepdims=True)], axis=1)

    def alarms(self, overdispersion: dict[str, float]) -> Iterator[Alarm]:
        """Yield the tests that reject, with each critical value scaled by its `overdispersion`."""
        all_series = series = np.arange(len(self.series_numbers))
        for test in self.tests:
            # A pooled test leaves out the series that just failed alone, if they are a minority.
            if "series" not in test and 2 * len(series) < len(all_series):
                series = np.setdiff1d(all_series, series)
            else:
                series = all_series
            z = self.z_scores(test, series)
            maxima = np.abs(z).max(axis=(1, 2))
            observed, null = maxima[:, 0], maxima[:, 1:]
            critical = max(null.max(), MIN_CRITICAL_VALUE) * overdispersion.get(test, 1.0)
            failed = np.argsort(-observed, kind="stable")[: np.sum(observed > critical)]
            if "series" in test:
                series = failed
            if len(failed):
                worst = z[failed[0], ..., 0]
                start, column = np.unravel_index(np.abs(worst).argmax(), worst.shape)
                residuals = self.residuals[:, -1 if "spread" in test else column]
                since = self._change_point(residuals * np.sign(worst[start, column]), series)
                label = int(self.labels[column]) if len(self.labels) else 0
                yield Alarm(test, self.series_numbers[series], since, label)

    def _change_point(self, residuals: Array, series: Array) -> int:
        """Return the maximum-likelihood start of a rise in these series' mean residual."""
        included = np.isin(self.series, series)
        sums = np.bincount(self.step, np.where(included, residuals, 0))[::-1].cumsum()
        counts = np.bincount(self.step, included)[::-1].cumsum()
        step = len(sums) - 1 - np.argmax(sums / np.sqrt(counts.clip(min=1)))
        return int(np.searchsorted(self.step, step))


def _classes_to_test(model: Frozen, features: pd.DataFrame, times: Times, y: Array) -> Array:
    """Return the commonest classes, observed or predicted. Of two, the rarer is enough."""
    if not isinstance(model, FrozenClassifier):
        return np.zeros(0, int)
    frequency = np.pad(model.output(features, times).mean(axis=0), (0, 1))  # For unseen classes.
    frequency += np.bincount(y, minlength=len(frequency)) / len(y)
    commonest = np.argsort(-frequency, kind="stable")[: np.count_nonzero(frequency)]
    return commonest[1:] if len(commonest) == 2 else commonest[:MAX_CLASSES]


def overdispersion(scans: Iterable[ResidualScan]) -> dict[str, float]:
    """Return, for each test, the RMS z-score on held-out rows over the paths', and at least 1."""
    squares = {test: np.zeros(2) for test in TESTS}
    for scan in scans:
        for test in scan.tests:
            z = scan.z_scores(test)
            squares[test] += np.mean(z[..., 0] ** 2), np.mean(z[..., 1:] ** 2)
    # Adding 1 shrinks the ratio towards 1 where the null variance is tiny.
    return {
        test: float(max((observed + 1) / (null + 1), 1) ** 0.5)
        for test, (observed, null) in squares.items()
    }
