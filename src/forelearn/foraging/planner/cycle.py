"""Finding the number of steps after which one cell's rewards repeat."""

import numpy as np

from forelearn.rows import Array

# Noise is taken to be at least this share of the largest reward, so that exact fits stay finite.
RESOLUTION = 1e-6
# The log of the odds that a cycle needs over the one that it replaces.
CONVINCING = 8.0


def find_cycle(t: Array, rewards: Array, current: int, longest: int) -> int:
    """Return the cycle that explains the rewards convincingly better than `current`, or `current`.

    A cycle of 1 stands for no pattern.
    """
    if np.ptp(rewards) == 0:
        return current
    centred = (rewards - rewards.mean()) / np.abs(rewards).max()
    evidence, noise = _evidence(t, centred, current)
    if noise <= RESOLUTION**2:
        return current
    candidates = range(2, min(longest, int(t[-1] - t[0])) + 1)
    gains = [_evidence(t, centred, cycle)[0] - evidence for cycle in candidates]
    return candidates[int(np.argmax(gains))] if max(gains, default=0) > CONVINCING else current


def _evidence(t: Array, centred: Array, cycle: int) -> tuple[float, float]:
    """Return the log likelihood and the noise variance, if each phase has a normal mean of its own.

    The means are integrated out, so a multiple of the true cycle pays for its extra phases.
    """
    phases = t % cycle
    visits = np.bincount(phases)
    seen = visits > 0
    visits, sums = visits[seen], np.bincount(phases, centred)[seen]
    repeats, total = len(t) - len(visits), centred @ centred
    if not repeats:
        return -np.inf, np.inf
    means = sums / visits
    noise = max((total - means @ sums) / repeats, RESOLUTION**2)
    spread = max(total / len(t) - noise, 0) + noise / visits
    between = np.log(spread * visits) + means**2 / spread
    return -0.5 * (repeats * (np.log(noise) + 1) + between.sum()), noise
