"""A component, and a block: the components that vary by the same grouping of the rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from forelearn.rows import Array
from forelearn.terms.components.kernels import DampedTrend, Kernel
from forelearn.terms.timeline import Points

SERIES = -1
"""Stands for the series where a column is expected. Lower numbers stand for their groupings."""
SHORT_TERM = "short-term"


class Basis(ABC):
    @abstractmethod
    def __call__(self, points: Points) -> Array:
        """Return the basis functions at the points, shaped (rows, functions)."""


@dataclass
class Intercept(Basis):
    def __call__(self, points: Points) -> Array:
        return np.ones((len(points), 1))


@dataclass
class Product(Basis):
    """The tensor product of two bases."""

    left: Basis
    right: Basis

    def __call__(self, points: Points) -> Array:
        product = self.left(points)[:, :, None] * self.right(points)[:, None, :]
        return product.reshape(len(points), product.shape[1] * product.shape[2])


@dataclass
class Component:
    name: str
    """Users see the sum of the components of each name."""
    basis: Basis
    kernel: Kernel | None = None
    """The Gaussian process of the coefficients in time. None stands for fixed effects."""


class Prior(NamedTuple):
    """Student's t distribution for a component's log variance, around its family's centre."""

    family: str
    mean: float
    scale: float
    cost: float = 0.5
    """The nats of evidence that the component must add, or else it is dropped."""
    low: float = -18.0
    high: float = 8.0
    """The limits of the log variance itself."""


Proposal = tuple[Component, Prior]
Blocks = dict[int | None, list[Proposal]]
"""The components of each block, by the column that groups its rows. The shared one is first."""


@dataclass
class Block:
    by: int | None
    """Each value of this column has its own coefficients. With None, all rows share them."""
    components: list[Component]

    @property
    def of_ids(self) -> bool:
        return self.by is not None and self.by > SERIES

    def undamped(self) -> Block:
        """Return the block as the filter takes it. Only a forecast's mean has a `horizon`."""
        components = [
            replace(each, kernel=replace(each.kernel, horizon=np.inf))
            if isinstance(each.kernel, DampedTrend)
            else each
            for each in self.components
        ]
        return Block(self.by, components)

    def codes(self, points: Points) -> Array:
        if self.by is None:
            return np.zeros(len(points))
        if self.by < SERIES:
            assert points.groups is not None
            return points.groups[:, SERIES - 1 - self.by]
        return points.series if self.by == SERIES else points.X[:, self.by]

    def design(self, points: Points, states: bool) -> tuple[Array, Array]:
        """Return the rows' loadings on the states or else on the fixed coefficients, and for
        each of those the position of its component."""
        places = [k for k, each in enumerate(self.components) if bool(each.kernel) == states]
        bases = [self.components[k].basis(points) for k in places]
        orders = [kernel.order if (kernel := self.components[k].kernel) else 1 for k in places]
        widths = [basis.shape[1] * order for basis, order in zip(bases, orders, strict=True)]
        design, start = np.zeros((len(points), sum(widths)), order="F"), 0
        for basis, order, width in zip(bases, orders, widths, strict=True):
            design[:, start : start + width : order] = basis
            start += width
        return design, np.repeat(np.array(places, dtype=int), widths)

    def transitions(self, gaps: Array, owners: Array) -> Array:
        """Return `Kernel.transitions` for all the states, given each one's component."""
        widths = np.bincount(owners, minlength=len(self.components))
        tables = []
        for component, width in zip(self.components, widths, strict=True):
            if kernel := component.kernel:
                tables += [kernel.transitions(gaps)] * (width // kernel.order)
        return np.ascontiguousarray(np.concatenate(tables, axis=2))
