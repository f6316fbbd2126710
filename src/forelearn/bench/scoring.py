"""Scoring predictors on a process, frozen or as they take over from one another."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from forelearn.bench.references import References
from forelearn.blocks import BLOCKS, block_risks
from forelearn.fitting import Predictor, embed
from forelearn.losses import LOSSES, default_loss
from forelearn.processes.base import Process
from forelearn.processes.performative import Performative
from forelearn.processes.sampling import Homogeneous
from forelearn.refitting import Deployed, Span
from forelearn.risk import Steps
from forelearn.rows import Array, Rows
from forelearn.weightings import Weighting

ONE = np.ones(1)


class Score(NamedTuple):
    cutoff: float
    weighting: int
    """The position in the scorer's list."""
    loss: int
    """The position in `LOSSES`."""
    risk: float
    instant_risk: float
    bayes_risk: float
    instant_bayes_risk: float
    chance_risk: float
    diverged: bool
    selected: int
    blocks: Array
    """The risk in each block of time, or nothing where seeds draw their own rows."""


class Predictions(NamedTuple):
    """Some rows' times, labels and predictions: probabilities under True, else decisions."""

    t: Array
    y: Array
    answers: dict[bool, Array]
    diverged: bool


class Scorer:
    """Risks that are unknown, and those of a model that diverged, are NaN."""

    def __init__(
        self, process: Process, weightings: Sequence[Weighting], losses: Sequence[str] = ()
    ) -> None:
        self.process, self.weightings, self.losses = process, weightings, losses

    @cached_property
    def seeds_share_rows(self) -> bool:
        """Say whether seeds repeat or resample one table, so that they measure no error of it."""
        first, second = (
            np.nansum(rows.X, axis=1) + np.e * rows.y + np.pi * rows.t
            for rows in (self.process.rows(Homogeneous(), seed) for seed in (0, 1))
        )
        resampled = self.process.fresh_rows(0) is None and np.isin(first, second).any()
        return bool(resampled or np.array_equal(first, second))

    def scores(
        self, rows: Rows, seed: int, predictors: Iterable[tuple[int, Predictor]]
    ) -> Iterator[Score]:
        """Score one method's predictors, by cutoff, on the sequence that they were fitted on."""
        losses = self.losses or [default_loss(rows.n_classes)]
        future = _Future(self.process, rows, seed, {LOSSES[name].probabilistic for name in losses})
        references = References(self.process, rows, seed)
        running: dict[int, tuple[Predictions, list[Span], list[Predictions]]] = {}
        for known, predictor in predictors:
            served, variant = [Span(known, known, self.process.steps, known)], 0
            if isinstance(predictor, Deployed):
                served, variant = predictor.spans, predictor.variant
            for span in served:
                if span.start == span.cutoff:
                    running[span.cutoff] = future.at_cutoff(predictor, span.cutoff), [], []
                now, spans, parts = running[span.cutoff]
                spans.append(span)
                parts.append(future.during(predictor, span))
                if span.stop == self.process.steps:
                    del running[span.cutoff]
                    for name in losses:
                        yield from self._scores(
                            name, now, _joined(parts), spans, references, variant
                        )

    def _scores(
        self,
        name: str,
        now: Predictions,
        later: Predictions,
        spans: list[Span],
        references: References,
        variant: int,
    ) -> Iterator[Score]:
        loss, cutoff, steps = LOSSES[name], spans[0].cutoff, Steps(later.t)
        times, first = steps.times.astype(np.intp, copy=False), np.array([cutoff])
        diverged, instant = now.diverged or later.diverged, np.nan
        if len(now.y) and not diverged:
            instant = loss.of_rows(now.answers[loss.probabilistic], now.y).mean()
        instant_bayes = references.bayes(name, spans[:1], first, ONE)
        for index, weighting in enumerate(self.weightings):
            weights = weighting(steps.times - cutoff)
            blocks = np.full(BLOCKS * self.seeds_share_rows, np.nan)
            if (total := weights.sum()) > 0:
                weights, risk = weights / total, np.nan
                if not diverged:
                    each = steps.losses(loss, later.answers[loss.probabilistic], later.y, weights)
                    risk = weights @ each
                    blocks = block_risks(each, weights) if self.seeds_share_rows else blocks
                bayes = references.bayes(name, spans, times, weights)
                chance = references.chance(name, cutoff, times, weights)
            else:
                # No sampled step has any weight, so the cutoff's own step stands for them.
                risk, bayes = instant, instant_bayes
                chance = references.chance(name, cutoff, first, ONE)
            place, levels = list(LOSSES).index(name), (bayes, instant_bayes, chance)
            yield Score(cutoff, index, place, risk, instant, *levels, diverged, variant, blocks)


class _Future:
    """One seed's future, on which predictors are evaluated."""

    def __init__(self, process: Process, rows: Rows, seed: int, kinds: set[bool]) -> None:
        self.process, self.seed, self.kinds = process, seed, kinds
        self.rows, self.fresh_rows = process.scored_rows(rows, seed), process.fresh_rows(seed)
        self.rollouts: dict[int, Callable[[Predictor, int], Rows]] = {}
        self.shared: dict[int, Array] = {}

    def at_cutoff(self, predictor: Predictor, cutoff: int) -> Predictions:
        """Answer fresh rows at the cutoff or, where there are none, the first step with rows."""
        if self.fresh_rows:
            return self._predict(predictor, self.fresh_rows(cutoff))
        later = self.rows.since(cutoff)
        return self._predict(predictor, later[later.t == later.t[:1].sum()])

    def during(self, predictor: Predictor, span: Span) -> Predictions:
        if isinstance(self.process, Performative):
            advance = self.rollouts.pop(span.cutoff, None)
            advance = advance or self.process.rollout(self.seed, span.cutoff)
            if span.stop < self.process.steps:
                self.rollouts[span.cutoff] = advance
            return self._predict(predictor, advance(predictor, span.stop))
        part = slice(self.rows.count_before(span.start), self.rows.count_before(span.stop))
        if predictor.embedding.learns:
            return self._predict(predictor, self.rows[part])
        # An embedding that learns nothing is the same in all of a variant's predictors.
        if (variant := getattr(predictor, "variant", 0)) not in self.shared:
            self.shared = {variant: embed(predictor.embedding, self.rows.X, self.rows.t)}
        return self._predict(predictor, self.rows[part], self.shared[variant][part])

    def _predict(self, predictor: Predictor, rows: Rows, X: Array | None = None) -> Predictions:
        model = predictor.model
        if (diverged := model.diverged) or not len(rows):
            return Predictions(rows.t, rows.y, {}, diverged)
        X = embed(predictor.embedding, rows.X, rows.t) if X is None else X
        answers = {
            kind: (model.predict if kind else model.decide)(X, rows.t) for kind in self.kinds
        }
        # Squares are summed, since a value whose square overflows has no finite loss either.
        with np.errstate(over="ignore"):
            finite = all(np.isfinite(np.vdot(each, each)) for each in answers.values())
        return Predictions(rows.t, rows.y, answers, not finite)


def _joined(parts: list[Predictions]) -> Predictions:
    if len(parts) == 1:
        return parts[0]
    present = [part.answers for part in parts if part.answers]
    return Predictions(
        np.concatenate([part.t for part in parts]),
        np.concatenate([part.y for part in parts]),
        {kind: np.concatenate([each[kind] for each in present]) for kind in (present or [{}])[0]},
        any(part.diverged for part in parts),
    )
