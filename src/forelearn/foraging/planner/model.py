"""What a forager has learned of its world, and the best plan for that."""

import math
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache

import numpy as np

from forelearn.errors import InputError
from forelearn.foraging.dynamics import Dynamics
from forelearn.foraging.habitat import STAY, fits, is_line
from forelearn.foraging.optimum import plan_for
from forelearn.foraging.references import PlanPolicy
from forelearn.rows import Array
lazy from forelearn.foraging.planner import patches

# Exact rewards get this much noise, as a share of the largest, so that their evidence is finite.
RESOLUTION = 1e-5
# The noise counts as known after this many steps.
STEADY = 20
# How many of its latest steps tell the forager how much each patch has left.
RECENT = 200
LARGEST_MODEL = 4_000_000
PLAN_TOLERANCE = 1e-4


class WorldModel:
    """The slip, the noise, the depletion, and each patch's period and profile."""

    def __init__(self, moves: Array, longest_cycle: int, longest_regrowth: int) -> None:
        self.moves = moves
        self.longest_cycle, self.longest_regrowth = longest_cycle, longest_regrowth
        self.seen: list[deque[tuple[int, float]]] = [deque(maxlen=4 * longest_cycle) for _ in moves]
        self.path: deque[int] = deque(maxlen=RECENT)
        self.errors: deque[float] = deque(maxlen=1000)
        self.exact, self.largest = False, 0.0
        self.slips, self.chances_to_slip = 0, 0.0
        self.regrowth, self.bite, self.unseen_phases = 0, 0, False
        self.profiles: dict[int, patches.Profile] = {}
        self._plans: dict[bool, tuple[Array, Dynamics]] = {}
        self._dynamics = lru_cache(maxsize=4)(lambda *settings: Dynamics(moves, *settings))

    def record(self, t: int, start: int, action: int, position: int, reward: float) -> None:
        self.seen[position].append((t, reward))
        self.path.append(position)
        self.largest = max(self.largest, abs(reward))
        if action != STAY:
            ends = self.moves[start].tolist()
            self.slips += position != ends[action]
            self.chances_to_slip += 1 - ends.count(ends[action]) / len(ends)

    def visits(self, cell: int) -> patches.Visits:
        t, rewards = map(np.array, zip(*self.seen[cell], strict=True))
        return t, rewards

    def note_error(self, error: float) -> None:
        # Noise never gives the same number twice.
        self.exact = self.exact or abs(error) in self.errors
        self.errors.append(abs(error))

    @property
    def noise(self) -> float:
        """Most rewards are as expected, so the median error measures it. At first, infinite."""
        if not self.exact and len(self.errors) < STEADY:
            return np.inf
        measured = 0 if self.exact else 1.48 * sorted(self.errors)[len(self.errors) // 2]
        return max(measured, RESOLUTION * self.largest) or 1.0

    @property
    def uncertain(self) -> bool:
        """Whether further steps can still sharpen what is known of the patches and the moves."""
        return bool(self.bite or self.slips or self.unseen_phases or not self.exact)

    def expected(self, cell: int) -> tuple[float, float]:
        """Return the mean and the standard deviation of the cell's latest reward, before noise."""
        if cell not in self.profiles:
            return 0.0, 0.0
        seen, profile = self.seen[cell], self.profiles[cell]
        t = np.array([seen[-age][0] for age in range(min(len(seen), 1 + 3 * self.regrowth), 0, -1)])
        left, phase = patches.shares(t, self.regrowth, self.bite)[-1], t[-1] % len(profile.mean)
        return left * profile.mean[phase], left * profile.deviation[phase]

    def fit(self, cells: Collection[int]) -> None:
        """Look for these cells' periods anew, and fit all else to them by coordinate ascent."""
        known = {cell: len(profile.mean) for cell, profile in self.profiles.items()}
        visits = {cell: self.visits(cell) for cell in {*known, *cells}}
        fitter = patches.Fitter(visits, self.noise, self.longest_cycle)
        lengths = range(1, self.longest_regrowth + 1)
        kinds = [patches.Depletion(n, bite) for n in lengths for bite in range(1, n + 1)]
        never = patches.Depletion()

        def periods_under(depletion: patches.Depletion) -> dict[int, int]:
            found = {cell: fitter.period(cell, depletion) for cell in cells}
            kept = {cell: period for cell, period in known.items() if cell not in cells}
            return kept | {cell: period for cell, (period, odds) in found.items() if odds > 0}

        def log_odds(periods: dict[int, int], depletion: patches.Depletion) -> float:
            # The prior gives no depletion as much as all its kinds together.
            prior = 1 / len(kinds) if depletion.bite else 1
            return fitter.log_odds(periods, depletion) + math.log(prior)

        tried = [(periods_under(never), never)]
        starts = {kinds[len(kinds) // 8], patches.Depletion(self.regrowth, self.bite)} - {never}
        for start in sorted(starts):
            periods = periods_under(start)
            best = max(kinds, key=lambda kind: log_odds(periods, kind))
            tried.append((periods if best == start else periods_under(best), best))
        fitted = []
        for periods, depletion in tried:
            profiles = {c: fitter.profile(c, period, depletion) for c, period in periods.items()}
            # One patch whose period has yet to show must not outvote those that are explained.
            misfits = sum(profile.misfits for profile in profiles.values())
            fitted.append(((misfits, -log_odds(periods, depletion)), depletion, profiles))
        _, (self.regrowth, self.bite), self.profiles = min(fitted, key=lambda each: each[0])
        self.unseen_phases = any(
            p.deviation.max() > 3 * fitter.noise for p in self.profiles.values()
        )
        self._plans = {}

    def policy(self, optimistic: bool = False) -> PlanPolicy:
        """Return the best policy from here on. Optimism adds three deviations to each reward."""
        if optimistic not in self._plans:
            self._plans[optimistic] = self._plan(optimistic)
        policy = PlanPolicy(*self._plans[optimistic], np.array([self.path[0]]))
        for position in self.path:
            policy.arrive(np.array([position]))
        return policy

    def _plan(self, optimistic: bool) -> tuple[Array, Dynamics]:
        """Plan for the richest patches, as far as their periods and states fit in one table."""
        cycle, dynamics = 1, self._dynamics()
        kept: list[int] = []
        for cell in sorted(self.profiles, key=lambda cell: -self.profiles[cell].mean.mean()):
            longer = math.lcm(cycle, len(self.profiles[cell].mean))
            with suppress(InputError):
                larger = self._dynamics(tuple(sorted([*kept, cell])), self.regrowth, self.bite)
                small = longer * len(larger.cell) <= LARGEST_MODEL
                if small and fits(longer, len(self.moves), is_line(self.moves)):
                    cycle, dynamics, kept = longer, larger, [*kept, cell]
        payouts = np.zeros((cycle, len(self.moves)))
        for cell in kept:
            profile = self.profiles[cell]
            payouts[:, cell] = np.resize(profile.mean + 3 * optimistic * profile.deviation, cycle)
        slip = min(self.slips / self.chances_to_slip, 1) if self.slips else 0.0
        return plan_for(payouts, dynamics, slip, PLAN_TOLERANCE).actions, dynamics
