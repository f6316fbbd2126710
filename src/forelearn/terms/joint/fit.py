"""Fitting all the classes at once, on the terms that a plan calls for."""

import numpy as np
from scipy.optimize import minimize_scalar

from forelearn.embeddings.auto.search import CLAIM
from forelearn.embeddings.calendar import DAY, MONTH
from forelearn.glm import softmax
from forelearn.rows import Array
from forelearn.terms.features import STEADY_CHANGE, Numbers
from forelearn.terms.joint.boosting import boost, main_axes
from forelearn.terms.joint.model import JointSum
from forelearn.terms.joint.popularity import Trend, slow_shapes
from forelearn.terms.joint.softmax import Softmax, errors, log_losses
from forelearn.terms.plan import SURE_TREND, UNSURE_REACH, Evidence, Plan
from forelearn.terms.trees import GRAIN

AXES_SEEN = 2
BATCHES = 200
LARGEST_SCALE = 50


def fit_jointly(plan: Plan, labels: Array) -> tuple[JointSum, Evidence]:
    """`labels` are numbered from 0 without gaps."""
    points, weight = plan.some, plan.weight[plan.sample]
    classes, labels = labels.max() + 1, labels[plan.sample]
    indicators = np.eye(classes, dtype=np.float32)[labels]
    shapes = [*slow_shapes(points, bool(plan.found)), *plan.shapes(indicators, calendar=True)]
    fit = Softmax(shapes, points, labels, weight, classes)
    likeness = None
    if plan.likeness:
        centred = indicators - fit.shares
        answers = plan.likeness(centred).answers(points)
        scale = _best_scale(answers, fit.intercept, labels, weight)
        likeness, fit.given = plan.likeness(scale * centred), scale * answers
    fit.fit()
    intercept, odds = fit.freeze(), fit.odds
    left = errors(softmax(odds), labels, weight)
    alike = _alike_within(left, np.arange(len(left)) * BATCHES // len(left))
    evidence: Evidence = {}
    for shape in shapes:
        if shape.period == MONTH:
            evidence[MONTH] = fit.evidence(shape, max(alike, _alike_within(left, points.t // DAY)))
        elif shape.period:
            evidence[shape.period] = fit.evidence(shape, alike)
        elif isinstance(shape, Trend):
            evidence["trend"] = fit.evidence(shape, alike)
            shape.reach = np.inf if evidence["trend"] > SURE_TREND else UNSURE_REACH
        elif isinstance(shape, Numbers) and fit.evidence(shape, alike, STEADY_CHANGE) < CLAIM:
            shape.reach = UNSURE_REACH
    axes = main_axes(odds, fit.shares)[0][:AXES_SEEN] * fit.shares / GRAIN
    total = JointSum(fit.shares, intercept, shapes, *plan.tree_times(), axes, likeness)
    if plan.grows_trees:
        total.trees = boost(total.inputs(points, odds), labels, weight, odds, plan.seed)
    return total, evidence


def _best_scale(answers: Array, usual: Array, labels: Array, weight: Array) -> float:
    """Return the factor that turns a regression's answers into the likeliest log odds."""

    def cost(scale: float) -> float:
        return float(weight @ log_losses(softmax(usual + scale * answers), labels))

    return float(minimize_scalar(cost, bounds=(0, LARGEST_SCALE), options={"xatol": 0.05}).x)


def _alike_within(left: Array, batch: Array) -> float:
    """Return how many times as much the batches' errors vary as they would if rows were apart."""
    sums = np.add.reduceat(left, np.unique(batch, return_index=True)[1])
    return float(np.vdot(sums, sums)) / (float(np.vdot(left, left)) + 1e-300)
