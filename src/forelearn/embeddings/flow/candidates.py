"""Candidate motions: fitted to the class-conditional densities of the inputs, or to the labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from forelearn.embeddings.flow import priors
from forelearn.embeddings.flow.affine import Flow
from forelearn.embeddings.flow.class_densities import density_change, fit_mixture
from forelearn.embeddings.flow.gauss_newton import Fit
from forelearn.embeddings.flow.motions import ClassMotions, SharedMotion
from forelearn.embeddings.flow.movements import movements
from forelearn.embeddings.flow.null_model import NullModel, TableMotion
from forelearn.embeddings.flow.paths import Path
from forelearn.embeddings.flow.rule import Rule
from forelearn.embeddings.flow.sample import Sample, enough_history
from forelearn.embeddings.flow.screening import Spectrum


class Candidate(NamedTuple):
    motion: TableMotion
    cost: float
    """The penalty for its parameters, in nats."""


@dataclass
class InputMotions:
    """The motion of the inputs within each class. The `larger` sample refines the estimates."""

    sample: Sample
    larger: Sample

    @cached_property
    def change(self) -> Spectrum:
        return _change(self.sample)

    @cached_property
    def marginal_moves(self) -> bool:
        """Whether the inputs move when the classes are pooled."""
        one_group = np.ones((len(self.sample.t), 1), dtype=bool)
        return density_change(self.sample.x, one_group, self.sample.t).narrowband

    @cached_property
    def fit(self) -> Fit | None:
        """Of one flow for all the classes."""
        return _fit_flow(self.sample, self.larger, self.change) if self.change.narrowband else None

    @cached_property
    def residual_change(self) -> Spectrum:
        """The change that remains once that flow is undone."""
        return _change(self.sample, self.fit.flow) if self.fit else self.change

    @property
    def share_explained(self) -> float:
        return self.change.share_explained(self.residual_change) if self.fit else 0.0

    @cached_property
    def shared(self) -> Candidate | None:
        return _shared_motion(self.sample, self.fit) if self.fit else None

    @cached_property
    def by_class(self) -> Candidate | None:
        """A flow for each class, if a shared one leaves change, and each can be forecast."""
        sample = self.sample
        if not (sample.labels and self.change.narrowband and self.marginal_moves):
            return None
        if not self.residual_change.significant:
            return None
        d, cost = sample.x.shape[1], 0.0
        motion = ClassMotions(sample.frame, [], [], [], priors.MAX_LOGIT)
        for k, label in enumerate(sample.labels):
            group = sample.group(k)
            flows = [Flow(np.zeros((d, d + 1)), Path())] * (1 + 2 * priors.DRAWS)
            if enough_history(group.t) and (change := _change(group)).significant:
                fit = _fit_flow(group, self.larger.group(k), change)
                if not fit or change.share_explained(_change(group, fit.flow)) < priors.EXPLAINED:
                    return None
                flows, cost = fit.with_draws(group.t), cost + fit.cost
            mixture = fit_mixture(flows[0].undo(group.x, group.t), len(group.t) / len(sample.t))
            motion.movements += movements(flows[0], sample.frame, label)
            motion.flows += flows
            motion.clouds.append(mixture)
            cost += mixture.whitenings.size
        return Candidate(motion, cost) if motion.movements else None


def fit_to_labels(null: NullModel, larger: Sample, start: Fit | None) -> Candidate | None:
    """Fit one flow to the labels, from a `start` or else by searching."""
    sample = null.sample
    change = null.target_change if null.target_change.significant else null.change

    def share_explained(fit: Fit) -> float:
        assert isinstance(fit.objective, Rule)
        return null.share_explained(fit.objective)

    if not start and null.change.narrowband:
        start = sample.rule_registration(change, least_squares=True).search(share_explained)
    fit = start and sample.rule_registration(change).warm_start(start)
    fit = fit and larger.rule_registration(change).refine(fit)
    return _shared_motion(sample, fit) if fit else None


def _shared_motion(sample: Sample, fit: Fit) -> Candidate:
    mean, parts = fit.flow.undo(sample.x, sample.t).mean(axis=0), movements(fit.flow, sample.frame)
    return Candidate(SharedMotion(sample.frame, parts, fit.with_draws(sample.t), mean), fit.cost)


def _change(sample: Sample, flow: Flow | None = None) -> Spectrum:
    u = flow.undo(sample.x, sample.t) if flow else sample.x
    return density_change(u, sample.members, sample.t)


def _fit_flow(sample: Sample, larger: Sample, change: Spectrum) -> Fit | None:
    def share_explained(fit: Fit) -> float:
        return change.share_explained(_change(sample, fit.flow))

    fit = sample.density_registration(change).search(share_explained)
    return fit and larger.density_registration(change).refine(fit)
