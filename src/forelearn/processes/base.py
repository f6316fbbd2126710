"""The contract of a process, and the part that all simulated ones share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from forelearn.processes.chain import Chain, Filter
from forelearn.processes.sampling import Sampling
from forelearn.rows import Array, Rows
from forelearn.settings import Count, Probability, settings

FRESH_SAMPLES = 500
# Tasks that are the same on this many seeds count as a schedule.
PATHS = 20
# Separate streams, so that (say) label noise leaves a seed's inputs as they were.
_TASKS, _COUNTS, _ROWS, _FRESH = range(4)


class Process(ABC):
    """What emits rows (x, y, t). A subclass gives `steps` and `rows`; the rest is optional.

    `Simulated` is the easier base for a process that you draw yourself.
    """

    steps: int
    """Times run from 0 to below `steps`."""
    scale_inputs: bool = False
    """Whether learners get x min-max scaled on their past."""

    @abstractmethod
    def rows(self, sampling: Sampling, seed: int) -> Rows:
        """Return the whole sequence, past and future."""

    def scored_rows(self, rows: Rows, seed: int) -> Rows:
        """Return the rows whose future is scored: the sequence, or a twin on unseen inputs."""
        return rows

    def fresh_rows(self, seed: int) -> Callable[[int], Rows] | None:
        """Return a function that draws new rows at a step of that seed's sequence, if one can."""
        return None

    def bayes_risk(self) -> Array | None:
        """Return the lowest risk at each step for one who has seen no rows, if it is known."""
        return None

    def bayes_risk_given(self, rows: Rows) -> Callable[[int], Array] | None:
        """Return the function from a cutoff to the lowest risk at each step from there on, for one
        who has seen this sequence up to the cutoff. Override it if the past tells of the future.
        """
        risk = self.bayes_risk()
        return None if risk is None else lambda cutoff: risk[cutoff:]

    def chance(self) -> float | None:
        """Return the lowest risk without time over the whole sequence, if it is known."""
        return None


class Law(NamedTuple):
    """The marginal at each time, as arrays that broadcast to (steps, outcomes).

    An outcome is a label and a cell: a region of x inside which x says no more about y.
    """

    cell: Array
    label: Array
    probability: Array


@settings
class Simulated(Process):
    """A process with a hidden task at each step.

    A subclass gives `tasks` and `emit`, and `law` if it wants a Bayes risk.

    Parameters
    ----------
    steps : int, default 10000
        The length of the sequence, past and future.
    noise_columns : int, default 0
        Further columns of x, standard normal, that say nothing of y.
    label_noise : float, default 0
        The chance that a label is replaced by another class.
    scale_inputs : bool, default False
        Whether learners get x min-max scaled on their past.

    Examples
    --------
    >>> import numpy as np
    >>> from forelearn.processes import Homogeneous, Simulated
    >>> class Alternating(Simulated):
    ...     def tasks(self, rng):
    ...         return np.arange(self.steps) % 2
    ...
    ...     def emit(self, task, rng):
    ...         return rng.normal(size=(len(task), 3)), task
    >>> rows = Alternating(steps=4).rows(Homogeneous(), seed=0)
    >>> rows.X.shape, rows.y
    ((4, 3), array([0, 1, 0, 1]))
    """

    steps: Count = 10_000
    noise_columns: Annotated[int, Field(ge=0, le=1000)] = 0
    label_noise: Probability = 0.0
    scale_inputs: bool = False

    @property
    def n_classes(self) -> int:
        """The number of classes, or 0 if y is a number."""
        return 2

    @abstractmethod
    def tasks(self, rng: np.random.Generator) -> Array:
        """Return the task at each step."""

    @abstractmethod
    def emit(self, task: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Draw one row of X and one label for each entry of `task`."""

    def law(self) -> Law | None:
        """Return the marginal before label noise, from which Bayes risk and chance follow."""
        return None

    def chain(self) -> Chain | None:
        """Return the law of tasks that are random. Without it, their Bayes risk is unknown."""
        return None

    def task_path(self, seed: int) -> Array:
        """Return the task at each step of this seed's sequence."""
        return self.tasks(np.random.default_rng([seed, _TASKS]))

    def rows(self, sampling: Sampling, seed: int) -> Rows:
        counts = sampling.counts(self.steps, np.random.default_rng([seed, _COUNTS]))
        t = np.repeat(np.arange(self.steps), counts)
        return self._draw(self.task_path(seed), t, np.random.default_rng([seed, _ROWS]))

    def fresh_rows(self, seed: int) -> Callable[[int], Rows]:
        tasks = self.task_path(seed)
        return lambda step: self._draw(
            tasks, np.full(FRESH_SAMPLES, step), np.random.default_rng([seed, _FRESH, step])
        )

    def bayes_risk(self) -> Array | None:
        return self._lowest_risk(np.arange(self.steps))

    def bayes_risk_given(self, rows: Rows) -> Callable[[int], Array] | None:
        if self._filter:
            return self._filter.along(rows)
        risk = self._scheduled_risk
        return None if risk is None else lambda cutoff: risk[cutoff:]

    @cached_property
    def _scheduled_risk(self) -> Array | None:
        """The past says nothing new about tasks that follow a schedule, so the marginal will do."""
        first = self.task_path(0)
        scheduled = all(np.array_equal(first, self.task_path(seed)) for seed in range(1, PATHS))
        return self.bayes_risk() if scheduled else None

    @cached_property
    def _filter(self) -> Filter | None:
        if (chain := self.chain()) is None or (marginal := self.bayes_risk()) is None:
            return None
        return Filter(chain._replace(outcomes=self._with_noise(chain.outcomes)), marginal)

    def chance(self) -> float | None:
        risk = self._lowest_risk(np.zeros(self.steps, dtype=int))
        return None if risk is None else float(risk[0] / self.steps)

    def _draw(self, tasks: Array, t: Array, rng: np.random.Generator) -> Rows:
        X, y = self.emit(tasks[t], rng)
        X = np.hstack([X, rng.standard_normal((len(t), self.noise_columns))])
        if self.label_noise:
            flipped = rng.random(len(t)) < self.label_noise
            y = (y + flipped * rng.integers(1, self.n_classes, len(t))) % self.n_classes
        return Rows(X, y.astype(np.int64 if self.n_classes else float), t, self.n_classes)

    def _lowest_risk(self, group_of_step: Array) -> Array | None:
        """Sum the loss of the best rule in each group of steps that must share one rule."""
        if (law := self.law()) is None:
            return None
        group, cell, label, probability = map(
            np.ravel, np.broadcast_arrays(group_of_step[:, None], *law)
        )
        cells = cell.max() + 1
        pairs, pair = np.unique(group * cells + cell, return_inverse=True)
        joint = np.zeros((len(pairs), self.n_classes))
        np.add.at(joint, (pair, label), probability)
        return np.bincount(pairs // cells, joint.sum(axis=1) - self._with_noise(joint).max(axis=1))

    def _with_noise(self, joint: Array) -> Array:
        """Apply the label noise to probabilities whose last axis is the label."""
        others = (joint.sum(axis=-1, keepdims=True) - joint) / (self.n_classes - 1)
        return (1 - self.label_noise) * joint + self.label_noise * others
