"""A learner that allows for its own effect on the data: model-based performative risk minimisation.

It partitions the inputs into cells (state aggregation), estimates how the logged predictions moved
the later cells and labels, and returns the rule with the lowest long-run error.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from forelearn.errors import InputError
from forelearn.learners.base import Learner, Model, Past
from forelearn.learners.conditionals import Conditional, best_conditional
from forelearn.rows import Array, Rows
from forelearn.settings import settings

REFINEMENTS = 4
FORGETTING_FACTORS = (0.7, 0.9)
"""Of the exponential moving averages of past predictions."""


@dataclass
class CellRule(Model):
    tree: Any
    probabilities: Array
    """For each of the tree's nodes."""

    def predict(self, X: Array, t: Array) -> Array:
        return self.probabilities[self.tree.apply(X)]


@settings
class PerformativeLearner(Learner):
    """Minimises the error that follows once the data have answered its predictions.

    Without logged predictions, it is a pruned classification tree.

    Parameters
    ----------
    cells : int, default 64
        The most regions of the features that it tells apart.
    gamma : float, default 0.995
        What an error counts, relative to one a step earlier.
    """

    accepts_weights: ClassVar[bool] = False
    cells: Annotated[int, Field(ge=2, le=256)] = 64
    gamma: Annotated[float, Field(ge=0, lt=1)] = 0.995

    def fit(self, past: Past) -> Model:
        rows = past.rows
        if not rows.n_classes:
            raise InputError("the learner 'performative' predicts classes, not numbers")
        tree = self._partition(rows)
        leaves, cell = np.unique(tree.apply(rows.X), return_inverse=True)
        probabilities = np.full((tree.tree_.node_count, rows.n_classes), 1 / rows.n_classes)
        if rows.predictions is None or len(rows) < 2:
            probabilities[leaves] = Conditional(
                (rows.y, rows.n_classes), {"c": (cell, len(leaves))}
            ).table
        else:
            probabilities[leaves] = _best_rule(*_dynamics(rows, cell, len(leaves)), self.gamma)
        return CellRule(tree, probabilities)

    def _partition(self, rows: Rows) -> Any:
        """Refine cells until they predict the label and, for each prediction, the next cell."""
        from sklearn.tree import DecisionTreeRegressor

        def grown(*targets: Array) -> Any:
            Y = np.hstack([target[:, None] == np.unique(target) for target in targets])
            # A split must gain more than the best split would under the null (a BIC-like penalty).
            penalty = Y.var(axis=0).sum() + np.log(rows.X.size) / 2
            tree = DecisionTreeRegressor(
                min_samples_leaf=5,
                max_leaf_nodes=self.cells,
                ccp_alpha=penalty / Y.size,
                random_state=0,
            )
            return tree.fit(rows.X, Y)

        if (logged := rows.predictions) is None:
            return grown(rows.y)
        tree = grown(rows.y, np.roll(logged, 1))
        for _ in range(REFINEMENTS):
            successor = np.roll(tree.apply(rows.X), -1) * rows.n_classes + logged
            tree = grown(rows.y, np.roll(logged, 1), successor)
        return tree


def _memories(rows: Rows) -> Iterator[tuple[Array, int]]:
    """Yield summaries of the steps before each row, which may stand for a state that x hides."""
    from scipy.signal import lfilter

    assert rows.predictions is not None
    classes, last = rows.n_classes, np.roll(rows.predictions, 1)
    yield np.zeros(len(rows), dtype=int), 1
    yield last, classes
    yield last * classes + np.roll(rows.y, 1), classes**2
    yield last * classes + np.roll(last, 1), classes**2
    for forgetting in FORGETTING_FACTORS:
        shares = lfilter([1 - forgetting], [1, -forgetting], np.eye(classes)[last], axis=0)
        yield 2 * shares.argmax(axis=1) + (shares.max(axis=1) > 0.75), 2 * classes


def _dynamics(rows: Rows, cell: Array, cells: int) -> tuple[Array, Array]:
    """Fit the dynamic Bayesian network with the highest marginal likelihood.

    Return the probability of each (cell, memory, label), and of each (cell, memory, prediction,
    next cell, next memory).
    """
    assert rows.predictions is not None
    classes, models = rows.n_classes, []
    for memory, size in _memories(rows):
        known = {"c": (cell[:-1], cells), "m": (memory[:-1], size)}
        acted = known | {"p": (rows.predictions[:-1], classes), "y": (rows.y[:-1], classes)}
        label, transition = (
            best_conditional(acted["y"], known),
            best_conditional((cell[1:], cells), acted),
        )
        memory_update = Conditional((memory[1:], size), {name: acted[name] for name in "mpy"})
        models.append(
            (label.evidence + transition.evidence, label, transition, memory_update, size)
        )
    _, label, transition, memory_update, size = max(models, key=lambda model: model[0])
    labels = label.given(c=cells, m=size)
    transitions = transition.given(c=cells, m=size, p=classes, y=classes)
    return labels, np.einsum(
        "cmy,cmpyd,mpyn->cmpdn", labels, transitions, memory_update.table, optimize=True
    )


def _best_rule(labels: Array, transitions: Array, gamma: float) -> Array:
    """Return each cell's class probabilities, led by the class that it is best to predict.

    The rule sees the cell but not the memory, so it is improved one cell at a time, from several
    starts. With no memory this is policy iteration, and finds the model's optimum.
    """
    cells, memories, classes = labels.shape
    states, every = cells * memories, np.arange(cells)

    def occupancy(rule: Array) -> Array:
        chain = transitions[every, :, rule].reshape(states, states)
        visits = np.linalg.solve(np.eye(states) - gamma * chain.T, np.full(states, 1 / states))
        return (1 - gamma) * visits.reshape(cells, memories)

    def risk(rule: Array) -> float:
        return float(np.sum(occupancy(rule) * (1 - labels[every, :, rule])))

    def improved(rule: Array) -> Array:
        lowest, before = risk(rule), np.inf
        while lowest < before:
            before = lowest
            for cell, label in np.ndindex(cells, classes):
                other = np.where(every == cell, label, rule)
                if label != rule[cell] and (lower := risk(other)) < lowest - 1e-12:
                    rule, lowest = other, lower
        return rule

    starts = [labels.mean(axis=1).argmax(axis=1), *(np.full(cells, y) for y in range(classes))]
    rule = min(map(improved, starts if memories > 1 else starts[:1]), key=risk)
    probabilities = np.einsum("cm,cmy->cy", occupancy(rule), labels)
    probabilities[every, rule] = 1.001 * probabilities.max(axis=1)
    return probabilities / probabilities.sum(axis=1, keepdims=True)
