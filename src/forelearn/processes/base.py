"""The contract of a process, and the part that all simulated ones share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field

from forelearn.losses import LOSSES
from forelearn.processes.chain import Chain, Filter, Prior
from forelearn.processes.distributions import JointAfter, Law, Marginals
from forelearn.processes.sampling import Sampling
from forelearn.rows import Array, Rows
from forelearn.settings import Count, Probability, settings

FRESH_SAMPLES = 500
# Tasks that are the same on this many seeds count as deterministic.
DETERMINISM_SEEDS = 20
# Separate streams, so that (say) label noise leaves a seed's inputs as they were.
_TASKS, _COUNTS, _ROWS, _FRESH = range(4)


class Process(ABC):
    """A data-generating process. A subclass gives `steps` and `rows`; the rest is optional.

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
        """Return the rows whose future is scored: the sequence, or one with held-out inputs."""
        return rows

    def fresh_rows(self, seed: int) -> Callable[[int], Rows] | None:
        """Return a function that draws new rows at a step of that seed's sequence, if one can."""
        return None

    def bayes_risk(self) -> Array | None:
        """Return the Bayes risk at each step, not conditioned on any rows, if it is known."""
        return None

    def bayes_risk_given(self, rows: Rows) -> Callable[[int], Array] | None:
        """Return the function from a cutoff to the Bayes risk at each later step, conditioned on
        the rows before the cutoff. Override it if the future depends on the past.
        """
        risk = self.bayes_risk()
        return None if risk is None else lambda cutoff: risk[cutoff:]

    def bayes_risk_under(self, loss: str) -> Array | None:
        """Return the Bayes risk at each step under a loss other than the default, if it is known.

        Where the Bayes risk is always 0, y is certain and so every loss is 0.
        """
        risk = self.bayes_risk()
        return None if risk is None or risk.any() else risk

    def joint_given(self, rows: Rows) -> JointAfter | None:
        """Return the distribution of the future given the rows before a cutoff, if it is known.

        It gives chance, and the Bayes risk under every loss.
        """
        return None

    def chance(self) -> float | None:
        """Return the lowest risk without time over the whole sequence, if it is known."""
        return None


@settings
class Simulated(Process):
    """A process with a hidden task at each step.

    A subclass gives `tasks` and `emit`, and `law` if it wants a Bayes risk.

    Parameters
    ----------
    steps : int, default 10000
        The length of the sequence, past and future.
    noise_columns : int, default 0
        Further columns of x, standard normal, independent of y.
    label_noise : float, default 0
        The probability that a label is replaced by another class.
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
        """Return each step's distribution before label noise, for the Bayes risk and chance."""
        return None

    def chain(self) -> Chain | None:
        """Return the Markov model of random tasks. Without it, their Bayes risk is unknown."""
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
        return None if self._marginals is None else self._marginals.bayes_errors()

    def bayes_risk_given(self, rows: Rows) -> Callable[[int], Array] | None:
        if self._prior:
            return Filter(self._prior, rows).bayes_errors
        risk = self._deterministic_risk
        return None if risk is None else lambda cutoff: risk[cutoff:]

    def bayes_risk_under(self, loss: str) -> Array | None:
        return super().bayes_risk_under(loss) if self._deterministic else None

    def joint_given(self, rows: Rows) -> JointAfter | None:
        if self._prior:
            return Filter(self._prior, rows).joint
        if (marginals := self._marginals) is None or not self._deterministic:
            return None
        return lambda cutoff, steps, weights: marginals.mixture(steps, weights)

    def chance(self) -> float | None:
        if self._marginals is None:
            return None
        joint = self._marginals.mixture(np.arange(self.steps), np.full(self.steps, 1 / self.steps))
        return LOSSES["error"].lowest(joint.without_time())

    @cached_property
    def _deterministic(self) -> bool:
        """Whether the tasks are deterministic, so that conditioning on the past changes nothing."""
        first = self.task_path(0)
        return all(
            np.array_equal(first, self.task_path(seed)) for seed in range(1, DETERMINISM_SEEDS)
        )

    @cached_property
    def _deterministic_risk(self) -> Array | None:
        return self.bayes_risk() if self._deterministic else None

    @cached_property
    def _marginals(self) -> Marginals | None:
        law = self.law()
        if law is None:
            return None
        return Marginals(law, self.steps, self.n_classes, self._add_label_noise)

    @cached_property
    def _prior(self) -> Prior | None:
        if (chain := self.chain()) is None:
            return None
        return Prior(chain._replace(outcomes=self._add_label_noise(chain.outcomes)), self.steps)

    def _draw(self, tasks: Array, t: Array, rng: np.random.Generator) -> Rows:
        X, y = self.emit(tasks[t], rng)
        X = np.hstack([X, rng.standard_normal((len(t), self.noise_columns))])
        if self.label_noise:
            flipped = rng.random(len(t)) < self.label_noise
            shift = np.where(flipped, rng.integers(1, self.n_classes, len(t)), 0)
            y = (y + shift) % self.n_classes
        return Rows(X, y.astype(np.int64 if self.n_classes else float), t, self.n_classes)

    def _add_label_noise(self, joint: Array) -> Array:
        """Apply the label noise to probabilities whose last axis is the label."""
        others = (joint.sum(axis=-1, keepdims=True) - joint) / (self.n_classes - 1)
        return (1 - self.label_noise) * joint + self.label_noise * others
