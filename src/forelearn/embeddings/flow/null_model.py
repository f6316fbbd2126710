"""The null model, in which the decision rule is static, and the tests of a motion against it."""

from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from forelearn.embeddings.flow import priors
from forelearn.embeddings.flow.motions import ClassMotions, SharedMotion
from forelearn.embeddings.flow.rule import FULL_ITERATIONS, Rule
from forelearn.embeddings.flow.sample import Sample, later_rows
from forelearn.embeddings.flow.screening import Spectrum, demeaned, demeaned_cosines, pair_spectrum
from forelearn.rows import Array

type TableMotion = SharedMotion | ClassMotions


class NullModel:
    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.quick_rule = Rule(sample.target, sample.x)
        self.basis = demeaned_cosines(sample.x, sample.t)
        self.change = self.spectrum(self.quick_rule.residuals)

    @cached_property
    def rule(self) -> Rule:
        """The static rule, fitted further. Most tables are rejected without it."""
        return copy(self.quick_rule).iterate(FULL_ITERATIONS)

    @cached_property
    def log_evidence(self) -> float:
        return self.rule.log_evidence()

    def spectrum(self, values: Array) -> Spectrum:
        """Test whether the way in which `values` depend on the inputs changes with time."""
        return pair_spectrum(self.basis, demeaned(values, self.sample.t), self.sample.t)

    @cached_property
    def target_change(self) -> Spectrum:
        """The target's own spectrum, which shows a large motion better than the residuals' does."""
        return self.spectrum(self.sample.target.z)

    @cached_property
    def changes_shape(self) -> bool:
        """Whether the rule changes by more than a factor, unlike one that flips or fades."""
        if not self.change.significant:
            return False
        return self.change.without(self.target_change.principal_component()[1]).significant

    @property
    def changes_sign(self) -> bool:
        """Whether the rule keeps its shape, and flips."""
        factor = self.target_change.principal_component()[0]
        return not self.changes_shape and bool(abs(factor.sum()) < 0.8 * np.abs(factor).sum())

    @property
    def deterministic(self) -> bool:
        """Whether the inputs all but determine the class, apart from labels flipped at random."""
        if not self.sample.target.classify:
            return False
        p, variance = self.rule.clean_probabilities, self.sample.target.z.var(axis=0).mean()
        return bool(np.mean(p * (1 - p)) < priors.DETERMINISTIC * variance)

    @property
    def has_margin(self) -> bool:
        """Whether a gap lies between the classes, within which labels cannot locate a boundary."""
        if not self.sample.target.classify:
            return False
        classes, margins = _decisions(self.quick_rule)
        minority = len(classes) - np.bincount(classes).max()
        return bool(np.sum(margins < 0.2 * np.median(margins)) < 0.02 * minority)

    def rule_after(self, motion: TableMotion) -> Rule:
        """Fit a static rule to the inputs with the motion undone."""
        u = motion.aligned(self.sample.x, self.sample.t)
        return Rule(self.sample.target, u).iterate(FULL_ITERATIONS)

    def share_explained(self, rule: Rule) -> float:
        return self.change.share_explained(self.spectrum(rule.residuals))

    def excess_error(self, rule: Rule) -> float:
        """Return a rule's training error rate less the static rule's."""
        z = self.sample.target.z
        labels = z.argmax(axis=1) if z.shape[1] > 1 else z[:, 0]
        moving, static = (np.mean(_decisions(model)[0] != labels) for model in (rule, self.rule))
        return float(moving - static)

    def wins_holdout(self, motion: TableMotion) -> bool:
        """Say whether a rule from the earlier rows predicts the latest better with the motion."""
        sample, later = self.sample, later_rows(self.sample.t)
        training = replace(sample.target, weight=np.where(later, 0.0, 1.0)[:, None])
        u = motion.known_until(sample.t[~later].max()).aligned(sample.x, sample.t)
        moving, static = (np.sum(Rule(training, x).residuals[later] ** 2) for x in (u, sample.x))
        return bool(moving < static)


def _decisions(rule: Rule) -> tuple[Array, Array]:
    """Return each row's likeliest class, and its margin in logits."""
    logits = rule.f[0]
    if len(logits) == 1:
        logits = np.vstack([np.zeros_like(logits), logits])
    second, first = np.sort(logits, axis=0)[-2:]
    return logits.argmax(axis=0), first - second
