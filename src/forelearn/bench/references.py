"""The Bayes risk and chance of one sequence, on the future that is scored. NaN means unknown."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from forelearn.losses import LOSSES, default_loss
from forelearn.processes.base import Process
from forelearn.processes.performative import Performative
from forelearn.refitting import Span
from forelearn.rows import Array, Rows


class References:
    def __init__(self, process: Process, rows: Rows, seed: int) -> None:
        self.process, self.seed, self.default = process, seed, default_loss(rows.n_classes)
        bayes_after = process.bayes_risk_given(rows)
        self.bayes_after = bayes_after and lru_cache(maxsize=1)(bayes_after)
        self.joint_after = process.joint_given(rows)
        self.under = lru_cache(process.bayes_risk_under)

    def chance(self, loss: str, cutoff: int, steps: Array, weights: Array) -> float:
        """Return the lowest risk of any h(x). The steps' `weights` sum to one."""
        if self.joint_after is None:
            return np.nan
        return LOSSES[loss].lowest(self.joint_after(cutoff, steps, weights).without_time())

    def bayes(self, loss: str, spans: Sequence[Span], steps: Array, weights: Array) -> float:
        """Return the lowest risk of any h(x, t) that knows what each span's model could."""
        process = self.process
        if isinstance(process, Performative):
            if loss != self.default or not process.shows_state:
                return np.nan
            return float(process.belief(self.seed, spans[0].cutoff) @ process.optimum(weights))
        if loss == self.default and self.bayes_after is None:
            return np.nan
        edges = steps.searchsorted([span.stop for span in spans]).tolist()
        parts = [
            (span.known, steps[start:stop], weights[start:stop])
            for span, start, stop in zip(spans, [0, *edges], edges, strict=False)
        ]
        if loss == self.default and self.bayes_after:
            return sum(float(w @ self.bayes_after(known).take(t - known)) for known, t, w in parts)
        if self.joint_after:
            return LOSSES[loss].lowest(np.vstack([self.joint_after(*part).mass for part in parts]))
        risks = self.under(loss)
        return np.nan if risks is None else float(weights @ risks[steps])
