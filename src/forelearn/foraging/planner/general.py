"""The strategy that assumes only that each cell's rewards are periodic."""

from functools import cache

import numpy as np

from forelearn.foraging.dynamics import STAY
from forelearn.foraging.habitat import distances_to
from forelearn.foraging.planner.model import MIN_SAMPLES, PlanFollower, WorldModel

# The visits to each cell in the first round of screening.
FIRST_BUDGET = 5
# The z-scores at which one residual, or the mean of a cell's residuals, is significant.
OUTLIER_Z, MEAN_Z = 4.5, 3.5
# After this many visits with no period, a cell may be empty or depleted.
LONG_STAY = 130
# The typical steps between visits while the regrowth is unknown.
DEFAULT_ABSENCE = 8
# Depletion is accepted once a patch has paid on this many returns to it.
MIN_PAID_RETURNS = 8


class GeneralStrategy:
    """Alternates rounds of exploration with ever longer periods of exploitation.

    A round screens each cell for a budget of visits, which doubles. A cell with a significant
    residual is sampled until its period and profile are identified. Exploitation follows the
    optimal plan for upper confidence bounds. Where staying would deplete a patch, the visits to it
    are spaced at random.
    """

    def __init__(self, model: WorldModel) -> None:
        self.model, n_cells = model, len(model.moves)
        self.distances = cache(lambda goal: distances_to(goal, model.moves))
        self.rng = np.random.default_rng(0)
        self.budget = FIRST_BUDGET
        self.screening = dict.fromkeys(range(n_cells), FIRST_BUDGET)
        """The visits that each cell has yet to get in this round."""
        self.identifying: dict[int, int] = {}
        """The visits so far to each cell whose period is being identified."""
        self.aperiodic: set[int] = set()
        self.residual_sums, self.residual_counts, self.next_visit = np.zeros((3, n_cells))
        self.noise_std, self.depletion_known = np.inf, False
        self.complete_rounds = self.round_start = self.exploit_until = self.next_fit = 0
        self.follower: PlanFollower | None = None
        self.action = STAY

    def act(self, t: int, position: int) -> int:
        return self.action

    def update(self, t: int, position: int, reward: float) -> None:
        """Take in the step that the model has just recorded, and choose the next action."""
        if position not in self.identifying and self._test_residual(t, position, reward):
            self.identifying[position] = 0
            self.screening.pop(position, None)
        if position in self.identifying:
            self._identify(position)
        elif position in self.screening:
            self.screening[position] -= 1
            if not self.screening[position]:
                del self.screening[position]
        self.next_visit[position] = t + 1 + self._draw_absence(position)
        if not (self.identifying or self.screening) and t >= self.exploit_until:
            self._end_round(t)
        if self.identifying or (self.screening and t >= self.exploit_until):
            self.follower, self.action = None, self._explore(t + 1, position)
        else:
            self.action = self._exploit(t + 1, position)

    def _test_residual(self, t: int, cell: int, reward: float) -> bool:
        """Record the reward's residual, and return whether it or the cell's mean is significant."""
        model = self.model
        mean, std = model.predict_latest(cell)
        residual = reward - mean
        model.record_residual(residual)
        # The estimate needs a sort, so it is refreshed less often once it is stable.
        if model.noiseless or t < 10 * MIN_SAMPLES or t % MIN_SAMPLES == 0:
            self.noise_std = model.noise_std
        if cell not in model.profiles:
            self.residual_sums[cell] += residual
        self.residual_counts[cell] += 1
        limit = MEAN_Z * self.noise_std * self.residual_counts[cell] ** 0.5
        biased = abs(self.residual_sums[cell]) > limit
        outlier = abs(residual) > OUTLIER_Z * np.hypot(self.noise_std, std)
        return cell not in self.aperiodic and bool(biased or outlier)

    def _identify(self, cell: int) -> None:
        """Count a visit, refit when that is due, and stop once the cell is identified."""
        model, visits = self.model, self.identifying[cell] + 1
        self.identifying[cell] = visits
        # A fit's cost grows with the visits, so the interval between fits grows with them too.
        interval = 2 ** (visits // 8).bit_length()
        if visits < MIN_SAMPLES or visits % interval:
            return
        model.fit(self.identifying)
        if profile := model.profiles.get(cell):
            fits = profile.replicated and not profile.lack_of_fit and visits >= len(profile.mean)
            if fits and not self.depletion_known:
                self.depletion_known = self._confirms_depletion_estimate(cell)
            # Under noise, a poor patch may never confirm it.
            timed_out = not model.noiseless and visits > 2 * LONG_STAY
            done = fits and (self.depletion_known or timed_out)
        else:
            # No period fits yet, but a cell that has clearly paid is not empty.
            largest = max(abs(reward) for _, reward in model.history[cell])
            done = visits > LONG_STAY + MIN_SAMPLES and largest < (OUTLIER_Z + 0.5) * self.noise_std
        if not done and visits > 2 * model.longest_cycle + LONG_STAY:
            self.aperiodic.add(cell)
        if done or cell in self.aperiodic:
            del self.identifying[cell]
            self.residual_sums[cell] = self.residual_counts[cell] = 0

    def _confirms_depletion_estimate(self, cell: int) -> bool:
        """A patch that depletes must pay on returns to it; one that does not, late in a stay."""
        model = self.model
        t, rewards = model.visits(cell)
        paid = np.abs(rewards) > MEAN_Z * self.noise_std
        if model.consumption:
            is_return = np.diff(t) > 1
            return bool(np.sum(paid[1:] & is_return) >= MIN_PAID_RETURNS)
        stay = model.longest_regrowth
        ends_a_stay = t[stay:] - t[:-stay] == stay
        return model.noiseless or bool(np.sum(paid[stay:] & ends_a_stay) >= 2)

    def _draw_absence(self, cell: int) -> int:
        """Return the steps for which to keep off a cell, so that it can regrow."""
        if self.depletion_known:
            stay, typical = not self.model.consumption, self.model.regrowth
        else:
            # Staying reveals a long period, and leaving reveals depletion. The two alternate, in
            # spells that double.
            spell = (self.identifying.get(cell, LONG_STAY) // LONG_STAY).bit_length()
            stay, typical = spell % 2 == 0, DEFAULT_ABSENCE
        return 0 if stay else int(self.rng.integers(typical + typical // 2 + 1))

    def _end_round(self, t: int) -> None:
        model = self.model
        longest = max((len(profile.mean) for profile in model.profiles.values()), default=0)
        # A budget that covers every period found so far has probably missed no patch.
        if 1 < longest <= self.budget or self.budget >= model.longest_cycle:
            self.complete_rounds += 1
            self.exploit_until = t + self.complete_rounds * t
        elif longest and model.uncertain:
            # Exploiting also improves the profiles, at the phases that matter most.
            self.exploit_until = t + (t - self.round_start) // 2
        self.budget = min(max(2 * self.budget, longest), model.longest_cycle)
        empty = [cell for cell in range(len(model.moves)) if cell not in model.profiles]
        self.screening = dict.fromkeys(empty, self.budget)
        self.round_start = max(t, self.exploit_until)

    def _explore(self, t: int, position: int) -> int:
        """Head for the cell that can be visited soonest. Identifying comes before screening."""
        moves, distance = self.model.moves, self.distances(position)

        def steps_until_visit(cell: int) -> tuple[float, int]:
            return max(self.next_visit[cell] - t + 1, distance[cell], 0.5), cell

        ready = [c for c in self.identifying if self.next_visit[c] - t < max(distance[c], 1)]
        goal = min(ready or [*self.identifying, *self.screening], key=steps_until_visit)
        # While it waits, it keeps off any patch that is regrowing.
        neighbours = moves[position]
        regrowing = [c in self.identifying and self.next_visit[c] > t for c in neighbours.tolist()]
        return int(np.argmin(self.distances(goal)[neighbours] + np.where(regrowing, len(moves), 0)))

    def _exploit(self, t: int, position: int) -> int:
        model = self.model
        if t >= self.next_fit and model.uncertain:
            model.fit(list(model.profiles))
            self.follower, self.next_fit = None, t + max(t // 20, 5 * MIN_SAMPLES)
        if self.follower:
            self.follower.arrive(position)
        else:
            self.follower = model.policy(optimistic=model.uncertain)
        return self.follower.act(t)
