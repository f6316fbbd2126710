"""Conditional probability tables, with Dirichlet priors: the parts of a Bayesian network."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
lazy from scipy.special import gammaln

from forelearn.rows import Array

Variable = tuple[Array, int]
"""Its value in each row, and how many values it can take."""


class Conditional:
    """P(child | parents). The prior is worth one row of the child's marginal."""

    def __init__(self, child: Variable, parents: Mapping[str, Variable]) -> None:
        columns, sizes = zip(*parents.values(), child, strict=True)
        counts = np.zeros(sizes)
        np.add.at(counts, columns, 1)
        prior = np.bincount(child[0], minlength=child[1]) + 1.0
        prior /= prior.sum()
        totals = counts.sum(axis=-1, keepdims=True)
        self.parents, self.table = list(parents), (counts + prior) / (totals + 1)
        self.evidence = np.sum(gammaln(counts + prior) - gammaln(prior)) - gammaln(totals + 1).sum()
        """The log marginal likelihood."""

    def given(self, **sizes: int) -> Array:
        """Return the table with an axis for each of these variables, which include its parents."""
        shape = [size if name in self.parents else 1 for name, size in sizes.items()]
        return np.broadcast_to(
            self.table.reshape(*shape, -1), (*sizes.values(), self.table.shape[-1])
        )


def best_conditional(child: Variable, candidates: Mapping[str, Variable]) -> Conditional:
    """Choose the parents by their evidence."""
    subsets = (
        names for size in range(len(candidates) + 1) for names in combinations(candidates, size)
    )
    tried = (Conditional(child, {name: candidates[name] for name in names}) for names in subsets)
    return max(tried, key=lambda conditional: conditional.evidence)
