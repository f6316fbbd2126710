"""Scenario 4 for supervised learners: predictions that change the later data."""

from abc import abstractmethod
from bisect import bisect
from collections.abc import Callable
from functools import cached_property
from hashlib import sha256
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from forelearn.errors import InputError
from forelearn.fitting import Predictor
from forelearn.processes.base import FRESH_SAMPLES, Process
from forelearn.processes.sampling import Sampling
from forelearn.rows import Array, Rows
from forelearn.settings import Count, settings

MAX_STATES = 256
BATCH_ROWS = 100_000
_UNIFORMS, _LOGGING, _INPUTS, _ROLLOUT, _FRESH = range(5)


@settings
class Performative(Process):
    """A Markov decision process whose action is the prediction. It has one row at each step.

    A subclass gives `labels`, `moves` and `inputs`. The past's predictions come from a logging
    policy, which repeats its last one or, with probability `explore`, draws a class at random.

    Parameters
    ----------
    steps : int, default 10000
    explore : float, default 0.3
    scale_inputs : bool, default False

    Examples
    --------
    >>> import numpy as np
    >>> from forelearn.processes import Homogeneous, Performative
    >>> class Echo(Performative):
    ...     "The next label is this prediction."
    ...
    ...     def labels(self):
    ...         return np.eye(2)
    ...
    ...     def moves(self):
    ...         return np.array([np.eye(2), np.eye(2)])
    ...
    ...     def inputs(self, state, rng):
    ...         return state[:, None]
    >>> rows = Echo(steps=50).rows(Homogeneous(), seed=0)
    >>> np.array_equal(rows.y[1:], rows.predictions[:-1])
    True
    """

    shows_state: ClassVar[bool] = True
    """Whether x and t determine the state. If not, the optimum is unknown."""
    steps: Count = 10_000
    explore: Annotated[float, Field(gt=0, le=1)] = 0.3
    scale_inputs: bool = False

    @abstractmethod
    def labels(self) -> Array:
        """Return the probability of each (state, label). Step 0 is in state 0."""

    @abstractmethod
    def moves(self) -> Array:
        """Return the probability of each (state, prediction, next state) or, if the true label
        matters too, of each (state, prediction, label, next state).
        """

    @abstractmethod
    def inputs(self, state: Array, rng: np.random.Generator) -> Array:
        """Draw one row of X for each entry of `state`."""

    @property
    def n_classes(self) -> int:
        return self._tables[0].shape[1]

    def rows(self, sampling: Sampling, seed: int) -> Rows:
        """Return the whole sequence as the logging policy would have it, with its predictions."""
        self.check(sampling)
        states, y, predictions = self._logged(seed)
        X = self.inputs(states, np.random.default_rng([seed, _INPUTS]))
        return Rows(X, y, np.arange(self.steps), self.n_classes, predictions=predictions)

    def check(self, sampling: Sampling) -> None:
        """Refuse tables that break the contract, and any sampling but one row at each step."""
        _ = self._tables
        if (sampling.counts(self.steps, np.random.default_rng(0)) != 1).any():
            raise InputError(
                f"{type(self).__name__} answers each prediction before the next row, so it needs "
                "sampling 'homogeneous' with one row per step"
            )

    def fresh_rows(self, seed: int) -> Callable[[int], Rows]:
        def draw(step: int) -> Rows:
            rng = np.random.default_rng([seed, _FRESH, step])
            joint = self.belief(seed, step)[:, None] * self._tables[0]
            drawn = rng.choice(joint.size, FRESH_SAMPLES, p=joint.ravel() / joint.sum())
            state, y = np.divmod(drawn, self.n_classes)
            return Rows(self.inputs(state, rng), y, np.full(len(y), step), self.n_classes)

        return draw

    def belief(self, seed: int, cutoff: int) -> Array:
        """Return the probability of each state at the cutoff, given the logged step before it."""
        labels, moves = self._tables
        if not cutoff:
            return np.eye(len(labels))[0]
        state, y, prediction = (column[cutoff - 1] for column in self._logged(seed))
        return moves[state, prediction, y]

    def optimum(self, weights: Array) -> Array:
        """Return the lowest weighted sum of errors over the next steps, from each state.

        Backward induction gives the best h(x, t), which accounts for its own effect.
        """
        if (key := sha256(weights.tobytes()).digest()) not in self._optima:
            labels, moves = self._tables
            transitions = np.einsum("sy,spyn->spn", labels, moves)
            errors, value = 1 - labels, np.zeros(len(labels))
            for weight in np.trim_zeros(weights, "b")[::-1].tolist():
                value = np.minimum.reduce(weight * errors + transitions @ value, axis=1)
            self._optima[key] = value
        return self._optima[key]

    @cached_property
    def _optima(self) -> dict[bytes, Array]:
        """A cache by the weights, which all seeds share at a cutoff."""
        return {}

    def rollout(self, seed: int, cutoff: int) -> Callable[[Predictor, int], Rows]:
        """Return a function that lets a predictor act up to a step, and gives those rows.

        Each call continues from the last, and the first from the logged past at the cutoff.
        """
        state, start = int(self._logged(seed)[0][cutoff]), cutoff
        uniforms, n_states = self._uniforms(seed), len(self._tables[0])

        def advance(predictor: Predictor, stop: int) -> Rows:
            nonlocal state, start
            batches = []
            while start < stop:
                # Predicting for every state in one batch is far cheaper than a call at each step.
                t = np.arange(start, min(stop, start + BATCH_ROWS // n_states))
                rng = np.random.default_rng([seed, _ROLLOUT, start])
                X = self.inputs(np.tile(np.arange(n_states), len(t)), rng)
                decisions = np.zeros(len(X))
                if not predictor.model.diverged:
                    decisions = np.nan_to_num(predictor.decide(X, t.repeat(n_states)))
                policy = decisions.astype(int).reshape(len(t), n_states)
                state, states, y, predictions = self._simulate(state, policy, uniforms[t])
                batches.append((X[(t - start) * n_states + states], y, t, predictions))
                start += len(t)
            X, y, t, predictions = map(np.concatenate, zip(*batches, strict=True))
            return Rows(X, y, t, self.n_classes, predictions=predictions)

        return advance

    def _uniforms(self, seed: int) -> Array:
        """Return common random numbers, so that the predictors' risks are paired."""
        return np.random.default_rng([seed, _UNIFORMS]).random((self.steps, 2))

    def _logged(self, seed: int) -> list[Array]:
        """Return the states, labels and predictions under the logging policy."""
        if seed not in self._log_cache:
            rng = np.random.default_rng([seed, _LOGGING])
            drawn = rng.integers(self.n_classes, size=self.steps)
            explores = rng.random(self.steps) < self.explore
            last_draw = np.maximum.accumulate(np.where(explores, np.arange(self.steps), 0))
            predictions = drawn[last_draw, None]
            policy = np.broadcast_to(predictions, (self.steps, len(self._tables[0])))
            self._log_cache.clear()
            self._log_cache[seed] = list(self._simulate(0, policy, self._uniforms(seed))[1:])
        return self._log_cache[seed]

    @cached_property
    def _log_cache(self) -> dict[int, list[Array]]:
        return {}

    def _simulate(
        self, state: int, policy: Array, uniforms: Array
    ) -> tuple[int, Array, Array, Array]:
        """Simulate a prediction for each (step, state). Return the final state, and each
        step's state, label and prediction.
        """
        labels, moves = self._cdfs
        path: list[int] = []
        for step, (u_label, u_move) in enumerate(zip(*uniforms.T.tolist(), strict=True)):
            y, prediction = bisect(labels[state], u_label), policy.item(step, state)
            path += state, y, prediction
            state = bisect(moves[state][prediction][y], u_move)
        states, ys, predictions = np.array(path).reshape(-1, 3).T
        return state, states, ys, predictions

    @cached_property
    def _cdfs(self) -> list[list]:
        return [table.cumsum(axis=-1)[..., :-1].tolist() for table in self._tables]

    @cached_property
    def _tables(self) -> tuple[Array, Array]:
        def require(holds: object, expected: str) -> None:
            if not holds:
                raise InputError(f"process {type(self).__name__} must give {expected}")

        labels, moves = np.asarray(self.labels(), float), np.asarray(self.moves(), float)
        require(labels.ndim == 2 and labels.shape[1] > 1, "`labels` shaped (states, classes)")
        states, classes = labels.shape
        require(states <= MAX_STATES, f"at most {MAX_STATES} states")
        shapes = (states, classes, states), (states, classes, classes, states)
        require(moves.shape in shapes, "`moves` shaped {} or {}".format(*shapes))
        for name, table in ("labels", labels), ("moves", moves):
            stochastic = table.min() >= 0 and np.allclose(table.sum(axis=-1), 1)
            require(stochastic, f"`{name}` whose last axis holds probabilities that sum to one")
        return labels, np.broadcast_to(moves.reshape(states, classes, -1, states), shapes[1])
