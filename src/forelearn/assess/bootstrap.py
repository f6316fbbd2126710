"""Intervals for risks, and for differences between risks, when losses are autocorrelated."""

from collections.abc import Mapping

import numpy as np

from forelearn.rows import Array

DRAWS = 2000
BLOCKS = 20


class Paired:
    """A circular block bootstrap in which every model is scored on the same resampled steps."""

    def __init__(self, step_losses: Mapping[str, Array]) -> None:
        self.risk = {name: float(loss.mean()) for name, loss in step_losses.items()}
        steps = len(next(iter(step_losses.values())))
        length = -(-steps // BLOCKS)
        starts = np.random.default_rng(0).integers(steps, size=(DRAWS, round(steps / length)))
        self._draws = {}
        for name, loss in step_losses.items():
            total = np.cumsum(np.r_[0.0, loss, loss[:length]])
            self._draws[name] = (total[starts + length] - total[starts]).mean(axis=1) / length

    def interval(self, name: str, minus: str | None = None) -> tuple[float, float]:
        """Return the 95 % interval of a risk, or of its difference from another."""
        draws = self._draws[name] - (self._draws[minus] if minus else 0)
        low, high = np.quantile(draws, [0.025, 0.975])
        return float(low), float(high)

    def beats(self, name: str, other: str, by: float = 0.0) -> bool:
        """Say whether a risk is surely below another, and lower by at least that share."""
        return self.interval(name, other)[1] < 0 and self.risk[name] <= (1 - by) * self.risk[other]
