"""A sparse model of the label as a sum of terms g(x) f(t)."""

from dataclasses import dataclass

import numpy as np

from forelearn.embeddings.auto.basis import LINEAR, Target
from forelearn.glm import Glm
from forelearn.rows import Array

MOST_TERMS = 100
SHORTLIST = 60
PASSES = 3
# A needless term that grows with time would swamp the others in the end.
TREND_SURCHARGE = 4.0


@dataclass
class Score:
    of_x: Array
    of_t: Array
    """Term i is column `of_x[i]` of g times column `of_t[i]` of f. Both start with a constant."""
    glm: Glm

    @classmethod
    def fit(cls, g: Array, kinds: Array, f: Array, target: Target, trend: bool) -> Score:
        """`trend` says that the last column of `f` grows without bound."""
        of_x, of_t, _ = select_terms(g, kinds, f, target, trend)
        penalty = 0.003
        glm = Glm.fit(g[:, of_x] * f[:, of_t], target.y, target.classify, penalty)
        return cls(of_x, of_t, glm)

    def __call__(self, g: Array, f: Array) -> Array:
        return self.glm.predict(g[:, self.of_x] * f[:, self.of_t])


def select_terms(
    g: Array, kinds: Array, f: Array, target: Target, trend: bool
) -> tuple[Array, Array, float]:
    """Return the terms that pay for themselves in least squares, and the nats that they save."""
    timed = np.arange(f.shape[1]) > 0
    family = (2 * kinds[:, None] + timed).ravel()
    cost = np.log(np.bincount(family)[family]).reshape(len(kinds), -1) + target.freedom
    if trend:
        cost[1:, -1] += np.where(kinds[1:] == LINEAR, TREND_SURCHARGE, np.inf)
        cost[0, -1] = target.freedom
    variance = (g * g).T @ (f * f) - (g.T @ f) ** 2 / len(g) + 1e-6
    residual = centred = target.columns - target.columns.mean(axis=0)
    chosen, saved = np.zeros(0, dtype=int), 0.0
    for _ in range(PASSES):
        explained = sum((g.T @ (f * column[:, None])) ** 2 for column in residual.T) / variance
        gain = explained * residual.size / (2 * np.sum(residual**2) + 1e-12)
        listed = np.union1d(chosen, np.argsort(cost - gain, axis=None, kind="stable")[:SHORTLIST])
        design = g[:, listed // f.shape[1]] * f[:, listed % f.shape[1]]
        design -= design.mean(axis=0)
        gram, moments = design.T @ design, design.T @ centred
        picks, gained = _forward(
            gram, moments, centred, cost.ravel()[listed], family[listed], target
        )
        if gained <= saved:
            break
        chosen, saved = listed[picks], gained
        weights = np.linalg.solve(gram[np.ix_(picks, picks)], moments[picks])
        residual = centred - design[:, picks] @ weights
    of_x, of_t = np.divmod(np.append(0, chosen), f.shape[1])
    return of_x, of_t, saved


def _forward(
    gram: Array, moments: Array, centred: Array, cost: Array, family: Array, target: Target
) -> tuple[list[int], float]:
    """Add the best column for as long as it shortens the code for the label."""
    gram, moments, cost = gram.copy(), moments.copy(), cost.copy()
    smallest = 1e-6 * np.diag(gram) + 1e-9
    left = np.sum(centred**2) + 1e-12
    floor = 1e-9 * left
    picks: list[int] = []
    saved = 0.0
    while len(picks) < min(MOST_TERMS, len(centred) // 4):
        variance = np.where(np.diag(gram) > smallest, np.diag(gram), np.inf)
        after = np.maximum(left - np.sum(moments**2, axis=1) / variance, floor)
        gain = (len(centred) - len(picks)) * target.freedom / 2 * np.log(left / after) - cost.clip(
            target.freedom
        )
        best = int(np.argmax(np.where(np.isfinite(variance), gain, -np.inf)))
        if gain[best] <= 0 or np.isinf(variance[best]):
            break
        # Each term makes others of its family likelier, so a dense rule is affordable.
        kin = np.sum(family[picks] == family[best])
        cost[family == family[best]] -= np.log((kin + 2) / (kin + 1))
        picks.append(best)
        saved, left = saved + gain[best], after[best]
        share = gram[:, [best]] / variance[best]
        moments -= share * moments[best]
        gram -= share * gram[best]
    return picks, saved
