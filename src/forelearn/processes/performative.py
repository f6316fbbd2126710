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

MOST_STATES = 256
ROWS_AT_ONCE = 100_000
_LUCK, _LOGGING, _INPUTS, _ROLLED, _FRESH = range(5)


@settings
class Performative(Process):
    """A process whose state moves with each step's prediction. It has one row at each step.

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
    """Whether x and t tell the state. If not, the optimum is unknown."""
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
        state, y, prediction = (each[cutoff - 1] for each in self._logged(seed))
        return moves[state, prediction, y]

    def optimum(self, weights: Array) -> Array:
        """Return the lowest weighted sum of errors over the next steps, from each state.

        Backward induction gives the best h(x, t), which allows for its own effect.
        """
        if (key := sha256(weights.tobytes()).digest()) not in self._optima:
            labels, moves = self._tables
            onward, value = np.einsum("sy,spyn->spn", labels, moves), np.zeros(len(labels))
            for weight in np.trim_zeros(weights, "b")[::-1]:
                value = (weight * (1 - labels) + onward @ value).min(axis=1)
            self._optima[key] = value
        return self._optima[key]

    @cached_property
    def _optima(self) -> dict[bytes, Array]:
        """Every seed has the same weights at a cutoff."""
        return {}

    def rollout(self, seed: int, cutoff: int) -> Callable[[Predictor, int], Rows]:
        """Return a function that lets a predictor act up to a step, and gives those rows.

        Each call goes on from the last, and the first from the logged past at the cutoff.
        """
        state, start = int(self._logged(seed)[0][cutoff]), cutoff
        luck, count = self._luck(seed), len(self._tables[0])

        def advance(predictor: Predictor, stop: int) -> Rows:
            nonlocal state, start
            pieces = []
            while start < stop:
                # One batch answers for every state that might come, which spares a call a step.
                t = np.arange(start, min(stop, start + ROWS_AT_ONCE // count))
                rng = np.random.default_rng([seed, _ROLLED, start])
                X = self.inputs(np.tile(np.arange(count), len(t)), rng)
                decided = np.zeros(len(X))
                if not predictor.model.diverged:
                    decided = np.nan_to_num(predictor.decide(X, t.repeat(count)))
                rule = decided.astype(int).reshape(len(t), count)
                state, states, y, predictions = self._walk(state, rule, luck[t])
                pieces.append((X[(t - start) * count + states], y, t, predictions))
                start += len(t)
            X, y, t, predictions = map(np.concatenate, zip(*pieces, strict=True))
            return Rows(X, y, t, self.n_classes, predictions=predictions)

        return advance

    def _luck(self, seed: int) -> Array:
        """Every predictor meets the same random numbers, which pairs their risks."""
        return np.random.default_rng([seed, _LUCK]).random((self.steps, 2))

    def _logged(self, seed: int) -> list[Array]:
        if seed not in self._latest_log:
            rng = np.random.default_rng([seed, _LOGGING])
            drawn = rng.integers(self.n_classes, size=self.steps)
            redrawn = np.arange(self.steps) * (rng.random(self.steps) < self.explore)
            predictions = drawn[np.maximum.accumulate(redrawn), None]
            rule = np.broadcast_to(predictions, (self.steps, len(self._tables[0])))
            self._latest_log.clear()
            self._latest_log[seed] = list(self._walk(0, rule, self._luck(seed))[1:])
        return self._latest_log[seed]

    @cached_property
    def _latest_log(self) -> dict[int, list[Array]]:
        return {}

    def _walk(self, state: int, rule: Array, luck: Array) -> tuple[int, Array, Array, Array]:
        """Follow a prediction for each (step, state). Return the state that is reached, and each
        step's state, label and prediction.
        """
        labels, moves = self._thresholds
        path = []
        for step, (for_label, for_move) in enumerate(luck.tolist()):
            y, prediction = bisect(labels[state], for_label), rule.item(step, state)
            path.append((state, y, prediction))
            state = bisect(moves[state][prediction][y], for_move)
        states, labelled, predictions = np.array(path).T
        return state, states, labelled, predictions

    @cached_property
    def _thresholds(self) -> list[list]:
        return [table.cumsum(axis=-1)[..., :-1].tolist() for table in self._tables]

    @cached_property
    def _tables(self) -> tuple[Array, Array]:
        def require(holds: object, expected: str) -> None:
            if not holds:
                raise InputError(f"process {type(self).__name__} must give {expected}")

        labels, moves = np.asarray(self.labels(), float), np.asarray(self.moves(), float)
        require(labels.ndim == 2 and labels.shape[1] > 1, "`labels` shaped (states, classes)")
        states, classes = labels.shape
        require(states <= MOST_STATES, f"at most {MOST_STATES} states")
        shapes = (states, classes, states), (states, classes, classes, states)
        require(moves.shape in shapes, "`moves` shaped {} or {}".format(*shapes))
        for name, table in ("labels", labels), ("moves", moves):
            sound = table.min() >= 0 and np.allclose(table.sum(axis=-1), 1)
            require(sound, f"`{name}` whose last axis holds probabilities that sum to one")
        return labels, np.broadcast_to(moves.reshape(states, classes, -1, states), shapes[1])
