"""From a table to the motion of its decision rule, if the evidence shows one.

A static rule is fitted first, and its residuals are tested for change over time. Then:

1. With no change, the labels cannot show a motion. That of the inputs is still used if the classes
   are separated by a margin (`_input_motion_within_margin`).
2. With a change, the motion of the inputs is used if it explains it (`_input_motion_with_rule`).
3. Otherwise a motion is fitted to the labels, and competes with a changing level (`_rule_motion`).
"""

from collections.abc import Collection
from typing import NamedTuple

from forelearn.embeddings.flow import priors
from forelearn.embeddings.flow.candidates import Candidate, InputMotions, fit_to_labels
from forelearn.embeddings.flow.images import find_pixel_motion
from forelearn.embeddings.flow.motions import Motion
from forelearn.embeddings.flow.null_model import NullModel
from forelearn.embeddings.flow.rule import Rule
from forelearn.embeddings.flow.sample import Sample, samples
from forelearn.rows import Array


class Found(NamedTuple):
    motion: Motion
    decisive: bool = False
    """Whether it needs no holdout test of whole models: the labels' evidence is decisive, or the
    inputs show it and the labels agree. A static rule may then fit the past too, and fail later."""


def find_motion(
    X: Array, y: Array, t: Array, fixed: Collection[int], shape: tuple[int, ...], trends: bool
) -> Found | None:
    """`shape` is that of a row. With `trends`, the learner follows a level and slopes by itself."""
    if len(shape) in (2, 3) and min(shape[-2:]) > 2:
        motion = find_pixel_motion(X, y, t, shape)
        return Found(motion) if motion else None
    if not (both := samples(X, y, t, fixed)):
        return None
    null, inputs = NullModel(both[0]), InputMotions(*both)
    if not null.change.significant:
        return _input_motion_within_margin(null, inputs)
    return _input_motion_with_rule(null, inputs) or _rule_motion(null, inputs, trends)


def _input_motion_within_margin(null: NullModel, inputs: InputMotions) -> Found | None:
    """Where the labels cannot locate the boundary, assume that a class keeps its label as it
    moves, provided that this classifies the past as well as the static rule."""
    if not null.has_margin:
        return None
    shared = inputs.shared if inputs.share_explained > priors.EXPLAINED else None
    for candidate in filter(None, (shared, inputs.by_class)):
        if null.excess_error(null.rule_after(candidate.motion)) <= priors.MAX_EXCESS_ERROR:
            return Found(candidate.motion, decisive=True)
    return None


def _input_motion_with_rule(null: NullModel, inputs: InputMotions) -> Found | None:
    """Return a motion of the inputs that carries the rule along, and leaves no change in it."""
    if not inputs.marginal_moves:
        return None
    one_flow_suffices = inputs.change.vanishes_in(inputs.residual_change)
    candidate = inputs.shared if one_flow_suffices else inputs.by_class
    if not candidate:
        return None
    # Classes that oscillate through each other cannot be told from labels that flip.
    if any(part.period and part.label is not None for part in candidate.motion.movements):
        return None
    rule = null.rule_after(candidate.motion)
    remaining = null.spectrum(rule.residuals)
    accepted = (
        null.change.vanishes_in(remaining)
        and null.change.share_explained(remaining) > priors.EXPLAINED
        and rule.log_evidence() > null.log_evidence + priors.RIGID_PENALTY
        and null.wins_holdout(candidate.motion)
    )
    return Found(candidate.motion, decisive=True) if accepted else None


def _rule_motion(plain: NullModel, inputs: InputMotions, trends: bool) -> Found | None:
    """Return a motion that explains the labels, beyond a change in their level or strength."""
    null, larger = NullModel(plain.sample.with_level()), inputs.larger.with_level()
    if null.deterministic:  # A change of level can then only be a boundary that moves.
        null, larger = plain, inputs.larger
    if found := _input_motion_within_margin(null, inputs):
        return found
    if null.changes_shape and (found := _best_candidate(null, inputs, larger)):
        return found

    # For a learner with no trend of its own, one column that slides or stretches can supply it.
    already_tried = null is plain and plain.changes_shape
    if trends or already_tried or plain.changes_sign:
        return None
    found = _best_candidate(plain, inputs, inputs.larger, priors.DECISIVE)
    parts = found.motion.movements if found else []
    return found if len(parts) == 1 and len(parts[0].columns) == 1 else None


def _best_candidate(
    null: NullModel, inputs: InputMotions, larger: Sample, margin: float = priors.RIGID_PENALTY
) -> Found | None:
    """Return the candidate with most evidence, if its log Bayes factor exceeds `margin`."""
    threshold = null.log_evidence + margin
    passed: list[tuple[float, Candidate, Rule]] = []

    def enter(candidate: Candidate, rule: Rule, unpaid_cost: float) -> None:
        if (evidence := rule.log_evidence()) - unpaid_cost > threshold:
            passed.append((evidence - candidate.cost, candidate, rule))

    # The inputs' own likelihood has paid for the parameters of the first two candidates.
    start = None
    if candidate := inputs.shared:
        share = null.share_explained(rule := null.rule_after(candidate.motion))
        start = inputs.fit if share > priors.PROMISING else None
        if min(share, inputs.share_explained) > priors.EXPLAINED:
            enter(candidate, rule, 0.0)
    if candidate := inputs.by_class:
        rule = null.rule_after(candidate.motion)
        if null.excess_error(rule) <= 0:
            enter(candidate, rule, 0.0)
    if candidate := fit_to_labels(null, larger, start):
        rule = null.rule_after(candidate.motion)
        if null.share_explained(rule) > priors.EXPLAINED:
            enter(candidate, rule, candidate.cost)
    if not passed:
        return None
    evidence, best, rule = max(passed, key=lambda entry: entry[0])
    if not null.wins_holdout(best.motion):
        return None
    # Whole models must decide if a cycle could explain a motion that recurs, or if drifting slopes
    # could explain one in many columns or of a numeric target.
    decisive = (
        rule.classify
        and null.sample.x.shape[1] <= priors.MAX_JOINT_COLUMNS
        and null.target_change.frequency < 4
        and evidence > threshold + priors.DECISIVE
        and null.change.vanishes_in(null.spectrum(rule.residuals))
    )
    return Found(best.motion, decisive)
