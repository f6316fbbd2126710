"""Neyman's smooth test of which columns, alone or in pairs, predict a target, and when."""

from typing import NamedTuple

import numpy as np
from scipy.fft import dct, idct
from scipy.special import chdtrc

from forelearn.embeddings.flow import priors
from forelearn.rows import Array

MIN_P = 1e-300


class Spectrum(NamedTuple):
    """Score statistics by frequency: a discrete cosine transform over time of per-row terms.

    Frequency 0 is the effect that is constant in time, and the others are its change.
    """

    scores: Array
    """Shaped (frequencies, groups, terms of a group). Each group is tested on its own."""
    variance: Array
    """Of each term's score under the null, at any frequency."""
    times: Array
    """The median of each time bin."""

    @classmethod
    def of_bins(cls, sums: Array, variance: Array, t: Array) -> Spectrum:
        """Take the terms' `sums` in the `time_bins`, and the `variance` of their total."""
        starts, counts = time_bins(t)
        equalised = sums * np.sqrt(counts.mean() / counts, dtype=sums.dtype)[:, None, None]
        scores = dct(equalised, axis=0, norm="ortho")
        return cls(scores, variance / len(starts), t[starts + counts // 2])

    @classmethod
    def of_rows(cls, terms: Array, t: Array) -> Spectrum:
        """`terms` is shaped (rows, groups, terms of a group)."""
        return cls.of_bins(np.add.reduceat(terms, time_bins(t)[0]), np.sum(terms**2, axis=0), t)

    def evidence(self, first: int) -> Array:
        """Return each group's -log p for any effect from the `first` frequency on: the best of
        chi-square tests on 1, 2, 4, ... frequencies, with Bonferroni's correction."""
        squares = np.sum(self.scores[first:] ** 2 / self.variance.clip(1e-12), axis=2)
        orders = np.unique(np.minimum(2 ** np.arange(7), len(squares)))
        dof = orders[:, None] * np.count_nonzero(self.variance > 1e-12, axis=1).clip(1)
        statistic = squares.cumsum(axis=0)[orders - 1]
        p = chdtrc(dof, statistic)
        # Where the tail underflows, the statistic itself orders the effects.
        evidence = np.where(p < MIN_P, 700 + (statistic - dof) / 2, -np.log(p + MIN_P))
        return evidence.max(axis=0) - np.log(len(orders) * squares.shape[1])

    @property
    def significant(self) -> bool:
        """Whether anything changes with time."""
        return bool(self.evidence(1).max() > priors.SIGNIFICANT)

    @property
    def excess_power(self) -> Array:
        """The power less its expectation under the null, from frequency 1 on."""
        return np.sum(self.scores[1:] ** 2 - self.variance, axis=(1, 2))

    @property
    def frequency(self) -> int:
        """That of the strongest change, in half cycles during the past."""
        return int(self.excess_power.argmax()) + 1

    @property
    def narrowband(self) -> bool:
        """Whether there is change, mostly in a few frequencies, unlike weather or a step."""
        if not self.significant or self.is_step:
            return False
        power = np.sort(self.excess_power)[::-1]
        rest = power[priors.FREQUENCIES :]
        standard_error = np.sqrt(2 * len(rest) * np.sum(self.variance**2))
        return bool(rest.sum() - standard_error < (1 - priors.EXPLAINED) * power.sum())

    @property
    def is_step(self) -> bool:
        """Whether one change point explains nearly all the power, and more than two cosines do."""
        bins, power = len(self.scores), self.excess_power
        steps = np.tri(bins)[:-1] - np.arange(1, bins)[:, None] / bins
        steps = dct(steps / np.linalg.norm(steps, axis=1, keepdims=True), norm="ortho")
        explained = np.sum((steps @ self.scores.reshape(bins, -1)) ** 2, axis=1)
        explained -= self.variance.sum()
        threshold = max(priors.NEARLY_ALL * power.sum(), np.sort(power)[-2:].sum())
        return bool(np.any((explained > threshold) & (np.diff(self.times) < priors.JUMP_DURATION)))

    def share_explained(self, residual: Spectrum) -> float:
        """Return the share of this change that is absent from a model's `residual` spectrum."""
        band = slice(2 * self.frequency + 2)
        return float(1 - residual.excess_power[band].sum() / self.excess_power[band].sum())

    def vanishes_in(self, residual: Spectrum) -> bool:
        return not residual.significant or self.share_explained(residual) > priors.NEARLY_ALL

    def principal_component(self) -> tuple[Array, Array]:
        """Return the scores' first one: its value in each time bin, and its loadings."""
        flat = self.scores.reshape(len(self.scores), -1)
        by_frequency = np.linalg.eigh(flat @ flat.T)[1][:, -1]
        loadings = by_frequency @ flat
        return idct(by_frequency, norm="ortho"), loadings / (np.linalg.norm(loadings) or 1)

    def without(self, loadings: Array) -> Spectrum:
        """Project out a direction of unit length."""
        projection = np.outer(self.scores.reshape(len(self.scores), -1) @ loadings, loadings)
        return self._replace(scores=self.scores - projection.reshape(self.scores.shape))

    def trajectory(self) -> Array:
        """Return the first principal component of the change alone, in each time bin."""
        change = self.scores[1 : 2 * self.frequency + 3]
        first = np.linalg.svd(change.reshape(len(change), -1), full_matrices=False)[0][:, 0]
        return idct(np.append(0, first), n=len(self.scores), norm="ortho")


def time_bins(t: Array, bins: int | None = None) -> tuple[Array, Array]:
    """Return each bin's first row and size. Sizes are about equal, but tied times stay together."""
    bins = bins or min(priors.TIME_BINS, len(t) // 4)
    starts = np.unique(t.searchsorted(t[np.arange(bins) * len(t) // bins]))
    return starts, np.diff(starts, append=len(t))


def demeaned(values: Array, t: Array) -> Array:
    """Subtract the mean of each time bin."""
    starts, counts = time_bins(t)
    return values - np.repeat(np.add.reduceat(values, starts) / counts[:, None], counts, axis=0)


def cosines(x: Array, degree: int = priors.DEGREE) -> Array:
    """Return centred cosines of the columns' ranks, shaped (rows, columns, degree). NaN gives 0."""
    basis = np.zeros((*x.shape, degree), np.float32)
    for j, column in enumerate(x.T):
        present = ~np.isnan(column)
        _, value, counts = np.unique(column[present], return_inverse=True, return_counts=True)
        shares = counts / len(value)
        ranks = shares.cumsum() - shares / 2
        by_value = np.cos(np.outer(np.pi * ranks, np.arange(1, degree + 1)).astype(np.float32))
        basis[present, j] = (by_value - shares @ by_value)[value]
    return basis


def demeaned_cosines(x: Array, t: Array) -> Array:
    """Once demeaned, the cosines of a column that only drifts carry no information on time."""
    basis = cosines(x)
    return demeaned(basis.reshape(len(t), -1), t).reshape(basis.shape).astype(np.float32)


def marginal_spectrum(basis: Array, residuals: Array, t: Array) -> Spectrum:
    """Return a group for each column."""
    terms = basis[..., None] * residuals[:, None, None, :].astype(np.float32)
    return Spectrum.of_rows(terms.reshape(*basis.shape[:2], -1), t)


def pair_spectrum(basis: Array, residuals: Array, t: Array) -> Spectrum:
    """Return a group for each pair of columns, in the order of `np.triu_indices`. A column's pair
    with itself is that column alone."""
    rows, columns, degree = basis.shape
    flat = basis.reshape(rows, -1)
    weighted = residuals.T.astype(np.float32)[:, None] * flat.T
    bins = [slice(start, start + count) for start, count in zip(*time_bins(t), strict=True)]
    sums = np.array([weighted[..., in_bin] @ flat[in_bin] for in_bin in bins])
    first, second = np.triu_indices(columns)

    def by_pair(products: Array) -> Array:
        blocks = products.reshape(len(products), -1, columns, degree, columns, degree)
        pairs = blocks.transpose(0, 2, 4, 1, 3, 5)[:, first, second]
        pairs[:, first == second] = 0
        return pairs.reshape(len(products), len(first), -1)

    pairs = Spectrum.of_bins(by_pair(sums), by_pair((weighted**2 @ flat**2)[None])[0], t)
    marginal = marginal_spectrum(basis, residuals, t)
    diagonal = np.s_[first == second, : marginal.variance.shape[1]]
    pairs.scores[:, *diagonal], pairs.variance[diagonal] = marginal.scores, marginal.variance
    return pairs


def informative_columns(x: Array, z: Array, t: Array) -> tuple[Array, Array]:
    """Return the columns that predict `z`, and for each whether its effect changes with time.

    Those whose effect changes come first, and within each kind the most significant.
    """
    basis, z = demeaned_cosines(x, t), demeaned(z, t)
    kept = np.arange(x.shape[1])
    if len(kept) > priors.MAX_SCREENED:
        kept = np.argsort(-marginal_spectrum(basis, z, t).evidence(0))[: priors.MAX_SCREENED]
    spectrum = pair_spectrum(basis[:, kept], z, t)

    def best_pair(first_frequency: int) -> Array:
        evidence = np.zeros((len(kept), len(kept)))
        evidence[np.triu_indices(len(kept))] = spectrum.evidence(first_frequency)
        return np.maximum(evidence, evidence.T).max(axis=1)

    any_effect, change = best_pair(0), best_pair(1)
    changing = change > priors.SIGNIFICANT
    order = np.lexsort((-np.where(changing, change, any_effect), ~changing))
    order = order[(changing | (any_effect > priors.SIGNIFICANT))[order]]
    return kept[order], changing[order]
