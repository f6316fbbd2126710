"""Terms for what the search finds: periods that no calendar knows, and rules that change."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array

from forelearn.embeddings.auto.features import CycleFeatures
from forelearn.embeddings.auto.pattern import Cycle
from forelearn.embeddings.auto.ticks import Ticks
from forelearn.rows import Array
from forelearn.tables.times import show_duration
from forelearn.terms.shapes import Shape, drifting
from forelearn.terms.timeline import Points, Timeline

LEAST_SHARE = 0.3
"""Below this share of the search's model, a changing rule is left to the trees."""
SUREST = 1e-9


@dataclass
class FoundCycle(Shape):
    name: ClassVar[str] = "cycle"
    title: str
    ticks: Ticks
    cycle: Cycle

    @property
    def label(self) -> str:
        return self.title

    @property
    def length(self) -> float:
        return self.cycle.period * self.ticks.length

    def blocks(self, points: Points) -> Iterator[csr_array]:
        shapes = self.cycle.shapes(self.ticks.count(points.t))
        arcs, waves = np.hsplit(shapes, [shapes.shape[1] - 2 * self.cycle.harmonics])
        yield csr_array(arcs)
        yield csr_array(waves)
        yield drifting(waves, points, 3 if self.cycle.harmonics < 13 else 0)


@dataclass
class ChangingRule(Shape):
    """The search's own model, in which features act differently at different times."""

    name: ClassVar[str] = "changing rule"
    found: CycleFeatures
    output: int | list[int]

    @classmethod
    def fit(cls, found: CycleFeatures, points: Points, z: Array) -> Self:
        """Take the output that follows this target: the search numbers classes its own way."""
        assert found.score
        answers = found.score(*_factors(found, points))
        if z.ndim == 2:
            return cls(found, list(range(answers.shape[1])))
        return cls(found, int(np.argmax((z - z.mean()) @ answers / (answers.std(axis=0) + 1e-9))))

    def blocks(self, points: Points) -> Iterator[csr_array]:
        assert self.found.score
        answer = self.found.score(*_factors(self.found, points))[:, np.ravel(self.output)]
        if self.found.score.glm.classify:
            answer = np.log(answer + SUREST) - np.log(1 - answer + SUREST)
        yield csr_array(answer)


def own_cycles(found: CycleFeatures, timeline: Timeline) -> list[FoundCycle]:
    """Return a term for each cycle found that the calendar's terms do not cover."""
    if not (ticks := found.ticks):
        return []
    span = (timeline.end - max(timeline.start, found.since)) / ticks.length
    # On months, the year's term holds all the shorter seasons too.
    harmonics = range(1, 7 if timeline.monthly else 2)
    return [
        FoundCycle(
            f"cycle {show_duration(cycle.period * ticks.length, timeline.dated)}", ticks, cycle
        )
        for cycle in found.pattern.cycles
        if not any(ticks.is_natural(cycle.period * each, span * each) for each in harmonics)
    ]


def rule_changes(found: CycleFeatures, points: Points) -> bool:
    """Say whether products of a feature and a cycle carry much of the search's model."""
    if not (score := found.score):
        return False
    g, f = _factors(found, points)
    g, f, weights = (
        g[:, score.of_x],
        f[:, score.of_t],
        score.glm.weights / score.glm.spread[:, None],
    )
    cyclic = score.of_t < 1 + sum(
        cycle.shapes(np.zeros(1)).shape[1] for cycle in found.pattern.cycles
    )
    # Uncentred, a product would also hold each factor's effect by itself.
    part, whole = (g - g.mean(axis=0)) * (f - f.mean(axis=0)) * cyclic @ weights, g * f @ weights
    return bool(part.var(axis=0).sum() > LEAST_SHARE * whole.var(axis=0).sum())


def _factors(found: CycleFeatures, points: Points) -> tuple[Array, Array]:
    assert found.basis and found.ticks
    return found.basis(points.X), found.pattern.shapes(found.ticks.count(points.t))
