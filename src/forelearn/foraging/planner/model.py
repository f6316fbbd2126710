"""The planner's estimate of a world, and the optimal plan under that estimate."""

import math
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache, partial

import numpy as np

from forelearn.errors import InputError
from forelearn.foraging.dynamics import STAY, Dynamics
from forelearn.foraging.habitat import is_line, is_tractable
from forelearn.foraging.optimum import plan_for
from forelearn.rows import Array
lazy from forelearn.foraging.planner import patches

# A floor on the noise's standard deviation, relative to the largest reward. It keeps the Bayes
# factors of noiseless rewards finite.
NOISE_FLOOR = 1e-5
# The fewest observations from which the noise or a profile is estimated.
MIN_SAMPLES = 20
# The normal standard deviation per median absolute deviation.
MAD_TO_STD = 1.48
# The latest positions, from which the patches' deficits are reconstructed.
PATH_LENGTH = 200
# The most (phase, state) pairs in a plan.
MAX_PLAN_SIZE = 4_000_000
PLAN_TOLERANCE = 1e-4
# An optimistic reward is this many posterior standard deviations above the mean.
UCB_WIDTH = 3


class PlanFollower:
    """Follows a plan in one life, and tracks the state from the positions."""

    def __init__(self, actions: Array, dynamics: Dynamics, position: int) -> None:
        self.actions, self.dynamics, self.state = actions, dynamics, position

    def act(self, t: int) -> int:
        return self.actions.item(t % len(self.actions), self.state)

    def arrive(self, position: int) -> None:
        """As `Dynamics.after`, on scalars, which are several times faster for one life."""
        dynamics = self.dynamics
        if not dynamics.depletes:
            self.state = position
            return
        neighbours = dynamics.moves[dynamics.cell[self.state]].tolist()
        action = neighbours.index(position) if position in neighbours else STAY
        self.state = dynamics.next_state.item(self.state, action)


class WorldModel:
    """Estimates of the slip, the noise, the depletion, and each patch's period and profile."""

    def __init__(self, moves: Array, longest_cycle: int, longest_regrowth: int) -> None:
        self.moves = moves
        self.longest_cycle, self.longest_regrowth = longest_cycle, longest_regrowth
        self.history: list[deque[tuple[int, float]]] = [
            deque(maxlen=4 * longest_cycle) for _ in moves
        ]
        """Each cell's latest (time, reward) pairs."""
        self.path: deque[int] = deque(maxlen=PATH_LENGTH)
        self.abs_residuals: deque[float] = deque(maxlen=1000)
        self.noiseless, self.max_reward = False, 0.0
        # The slip probability is estimated by the ratio of these two.
        self.slips, self.slip_exposure = 0, 0.0
        self.regrowth, self.consumption, self.has_unobserved_phases = 0, 0, False
        self.profiles: dict[int, patches.Profile] = {}
        self._plans: dict[bool, tuple[Array, Dynamics]] = {}
        self._dynamics = lru_cache(maxsize=4)(lambda *settings: Dynamics(moves, *settings))

    def record(self, t: int, origin: int, action: int, position: int, reward: float) -> None:
        self.history[position].append((t, reward))
        self.path.append(position)
        self.max_reward = max(self.max_reward, abs(reward))
        if action != STAY:
            neighbours = self.moves[origin].tolist()
            self.slips += position != neighbours[action]
            # A slip is visible only if it leads to another cell.
            self.slip_exposure += 1 - neighbours.count(neighbours[action]) / len(neighbours)

    def visits(self, cell: int) -> patches.Visits:
        t, rewards = map(np.array, zip(*self.history[cell], strict=True))
        return t, rewards

    def record_residual(self, residual: float) -> None:
        # Continuous noise never gives the same value twice.
        self.noiseless = self.noiseless or abs(residual) in self.abs_residuals
        self.abs_residuals.append(abs(residual))

    @property
    def noise_std(self) -> float:
        """A robust estimate, from the median absolute residual. It is infinite at first."""
        if self.noiseless:
            estimate = 0.0
        elif len(self.abs_residuals) < MIN_SAMPLES:
            return np.inf
        else:
            estimate = MAD_TO_STD * sorted(self.abs_residuals)[len(self.abs_residuals) // 2]
        return max(estimate, NOISE_FLOOR * self.max_reward) or 1.0

    @property
    def uncertain(self) -> bool:
        """Whether more data can still improve the estimates."""
        exact = self.noiseless and not self.has_unobserved_phases
        return bool(self.consumption or self.slips or not exact)

    def predict_latest(self, cell: int) -> tuple[float, float]:
        """Return the posterior mean and standard deviation of the cell's latest expected reward."""
        if cell not in self.profiles:
            return 0.0, 0.0
        history, profile = self.history[cell], self.profiles[cell]
        # Older visits hardly affect the deficit.
        recent = min(len(history), 1 + 3 * self.regrowth)
        t = np.array([history[i][0] for i in range(-recent, 0)])
        remaining = patches.remaining_fractions(t, self.regrowth, self.consumption)[-1]
        phase = t[-1] % len(profile.mean)
        return remaining * profile.mean[phase], remaining * profile.std[phase]

    def fit(self, cells: Collection[int]) -> None:
        """Estimate these cells' periods and the depletion by coordinate ascent on the posterior,
        from a few starts, and then every patch's profile. Other patches keep their periods.
        """
        visits = {cell: self.visits(cell) for cell in {*self.profiles, *cells}}
        fitter = patches.PatchFitter(visits, self.noise_std, self.longest_cycle)
        fixed = {cell: len(p.mean) for cell, p in self.profiles.items() if cell not in cells}
        no_depletion = patches.Depletion()
        grid = [
            patches.Depletion(regrowth, consumption)
            for regrowth in range(1, self.longest_regrowth + 1)
            for consumption in range(1, regrowth + 1)
        ]

        def best_periods(depletion: patches.Depletion) -> dict[int, int]:
            found = {cell: fitter.best_period(cell, depletion) for cell in cells}
            return fixed | {cell: period for cell, (period, logit) in found.items() if logit > 0}

        def log_posterior(periods: dict[int, int], depletion: patches.Depletion) -> float:
            # No depletion has as much prior mass as the whole grid.
            prior = 1 / len(grid) if depletion.consumption else 1
            return fitter.log_odds(periods, depletion) + math.log(prior)

        candidates = [(best_periods(no_depletion), no_depletion)]
        starts = {grid[len(grid) // 8], patches.Depletion(self.regrowth, self.consumption)}
        for start in sorted(starts - {no_depletion}):
            periods = best_periods(start)
            best = max(grid, key=partial(log_posterior, periods))
            candidates.append((periods if best == start else best_periods(best), best))

        fits = []
        for periods, depletion in candidates:
            profiles = {c: fitter.profile(c, period, depletion) for c, period in periods.items()}
            # Lack of fit ranks first, or one patch of unknown period could dominate the posterior.
            misfits = sum(profile.lack_of_fit for profile in profiles.values())
            fits.append(((misfits, -log_posterior(periods, depletion)), depletion, profiles))
        _, (self.regrowth, self.consumption), self.profiles = min(fits, key=lambda fit: fit[0])
        self.has_unobserved_phases = any(
            profile.std.max() > 3 * fitter.noise_std for profile in self.profiles.values()
        )
        self._plans = {}

    def policy(self, optimistic: bool = False) -> PlanFollower:
        """Return the optimal policy for the posterior means, or for upper confidence bounds."""
        if optimistic not in self._plans:
            self._plans[optimistic] = self._plan(optimistic)
        follower = PlanFollower(*self._plans[optimistic], self.path[0])
        for position in self.path:
            follower.arrive(position)
        return follower

    def _plan(self, optimistic: bool) -> tuple[Array, Dynamics]:
        """Plan for the richest patches, adding each while the plan stays small enough."""
        cycle, dynamics, on_line = 1, self._dynamics(), is_line(self.moves)
        included: list[int] = []
        for cell in sorted(self.profiles, key=lambda cell: -self.profiles[cell].mean.mean()):
            longer = math.lcm(cycle, len(self.profiles[cell].mean))
            with suppress(InputError):  # Too many states.
                cells = tuple(sorted([*included, cell]))
                larger = self._dynamics(cells, self.regrowth, self.consumption)
                small = longer * len(larger.cell) <= MAX_PLAN_SIZE
                if small and is_tractable(longer, len(self.moves), on_line):
                    cycle, dynamics, included = longer, larger, [*included, cell]
        payouts = np.zeros((cycle, len(self.moves)))
        for cell in included:
            profile = self.profiles[cell]
            rewards = profile.mean + UCB_WIDTH * profile.std if optimistic else profile.mean
            payouts[:, cell] = np.resize(rewards, cycle)
        slip = min(self.slips / self.slip_exposure, 1) if self.slips else 0.0
        return plan_for(payouts, dynamics, slip, PLAN_TOLERANCE).actions, dynamics
