"""Exploring a world about which nothing is assumed but that each cell's rewards repeat."""

from functools import cache

import numpy as np

from forelearn.foraging.habitat import STAY, distances_to
from forelearn.foraging.planner.model import STEADY, WorldModel
from forelearn.foraging.references import PlanPolicy

FIRST_PATIENCE = 5
# One reward, or the sum of a cell's, this many standard deviations from its mean is news.
SURPRISE, BIAS = 4.5, 3.5
# After this many visits with no repeat, a cell may be barren or eaten bare.
LONG_WAIT = 130
# The steps between visits while the regrowth is unknown.
USUAL_ABSENCE = 8
# A patch depletes only if it has paid on this many returns to it.
PAID_RETURNS = 8


class Survey:
    """Watches each cell a while, and studies any that surprises it until its rewards repeat.
    Between these rounds, which grow rarer and more patient, it follows an optimistic plan.

    Where staying would eat a patch bare, it comes and goes at random instead.
    """

    def __init__(self, model: WorldModel) -> None:
        self.model, cells = model, len(model.moves)
        self.distances = cache(lambda goal: distances_to(goal, model.moves))
        self.rng = np.random.default_rng(0)
        self.patience, self.unwatched = FIRST_PATIENCE, dict.fromkeys(range(cells), FIRST_PATIENCE)
        self.studied: dict[int, int] = {}
        """The visits so far to each cell that is under study."""
        self.erratic: set[int] = set()
        self.sums, self.counts, self.due = np.zeros((3, cells))
        self.noise, self.settled = np.inf, False
        """Whether a study has shown if patches deplete."""
        self.rests = self.round_start = self.rest_until = self.next_review = 0
        self.following: PlanPolicy | None = None
        self.action = STAY

    def observe(self, t: int, position: int) -> None:
        """Take in the step that the model has just recorded, and choose the next action."""
        if position not in self.studied and self._is_surprising(t, position):
            self.studied[position] = 0
            self.unwatched.pop(position, None)
        if position in self.studied:
            self._study(position)
        elif position in self.unwatched:
            self.unwatched[position] -= 1
            if not self.unwatched[position]:
                del self.unwatched[position]
        self.due[position] = t + 1 + self._absence(position)
        if not (self.studied or self.unwatched) and t >= self.rest_until:
            self._end_round(t)
        if self.studied or (self.unwatched and t >= self.rest_until):
            self.following, self.action = None, self._explore(t + 1, position)
        else:
            self.action = self._forage(t + 1, position)

    def _is_surprising(self, t: int, cell: int) -> bool:
        mean, deviation = self.model.expected(cell)
        error = self.model.seen[cell][-1][1] - mean
        self.model.note_error(error)
        if self.model.exact or t < 10 * STEADY or not t % STEADY:
            self.noise = self.model.noise
        self.sums[cell] += error * (cell not in self.model.profiles)
        self.counts[cell] += 1
        biased = abs(self.sums[cell]) > BIAS * self.noise * self.counts[cell] ** 0.5
        far = abs(error) > SURPRISE * np.hypot(self.noise, deviation)
        return cell not in self.erratic and bool(biased or far)

    def _study(self, cell: int) -> None:
        model, visits = self.model, self.studied[cell] + 1
        self.studied[cell] = visits
        # A fit costs more the longer the wait, so it is done less often.
        if visits < STEADY or visits % (1 << (visits // 8).bit_length()):
            return
        model.fit(self.studied)
        if profile := model.profiles.get(cell):
            done = profile.confirmed and not profile.misfits and visits >= len(profile.mean)
            self.settled = self.settled or (done and self._shows_whether_it_depletes(cell))
            # Under noise, a poor patch may never show it.
            done = done and (self.settled or (not model.exact and visits > 2 * LONG_WAIT))
        else:
            # No period explains its rewards yet, but a cell that has clearly paid is not barren.
            largest = max(abs(reward) for _, reward in model.seen[cell])
            done = visits > LONG_WAIT + STEADY and largest < (SURPRISE + 0.5) * self.noise
        if not done and visits > 2 * model.longest_cycle + LONG_WAIT:
            self.erratic.add(cell)
        if done or cell in self.erratic:
            del self.studied[cell]
            self.sums[cell] = self.counts[cell] = 0

    def _shows_whether_it_depletes(self, cell: int) -> bool:
        """A patch that depletes pays on returns to it, and one that does not, late in a stay."""
        model = self.model
        t, rewards = model.visits(cell)
        paid, stay = np.abs(rewards) > BIAS * self.noise, model.longest_regrowth
        if model.bite:
            return bool(np.sum(paid[1:] & (np.diff(t) > 1)) >= PAID_RETURNS)
        return model.exact or bool(np.sum(paid[stay:] & (t[stay:] - t[:-stay] == stay)) >= 2)

    def _absence(self, cell: int) -> int:
        """Return how long to keep off a cell, so that it may grow back."""
        stays = not self.model.bite
        if not self.settled:
            # Staying shows a long period, and leaving shows depletion. They take ever longer turns.
            turn = (self.studied.get(cell, LONG_WAIT) // LONG_WAIT).bit_length()
            stays = not turn % 2
        usual = self.model.regrowth if self.settled else USUAL_ABSENCE
        return 0 if stays else int(self.rng.integers(usual + usual // 2 + 1))

    def _end_round(self, t: int) -> None:
        model = self.model
        longest = max((len(profile.mean) for profile in model.profiles.values()), default=0)
        # A wait as long as every period so far has probably missed nothing.
        if 1 < longest <= self.patience or self.patience >= model.longest_cycle:
            self.rests += 1
            self.rest_until = t + self.rests * t
        elif longest and model.uncertain:
            # Foraging also sharpens the profiles, where it matters most.
            self.rest_until = t + (t - self.round_start) // 2
        self.patience = min(max(2 * self.patience, longest), model.longest_cycle)
        barren = [cell for cell in range(len(model.moves)) if cell not in model.profiles]
        self.unwatched = dict.fromkeys(barren, self.patience)
        self.round_start = max(t, self.rest_until)

    def _explore(self, t: int, position: int) -> int:
        """Head for the cell that can be visited soonest. A cell under study comes first."""
        moves, near = self.model.moves, self.distances(position)

        def wait(cell: int) -> float:
            return max(self.due[cell] - t + 1, near[cell], 0.5)

        ready = [cell for cell in self.studied if self.due[cell] - t < max(near[cell], 1)]
        goal = min(ready or [*self.studied, *self.unwatched], key=lambda cell: (wait(cell), cell))
        steps = self.distances(goal)[moves[position]]
        # Until then it waits nearby, off any patch that is growing back.
        growing = [cell in self.studied and self.due[cell] > t for cell in moves[position].tolist()]
        return int(np.argmin(steps + len(moves) * np.array(growing)))

    def _forage(self, t: int, position: int) -> int:
        model = self.model
        if t >= self.next_review and model.uncertain:
            model.fit(list(model.profiles))
            self.following, self.next_review = None, t + max(t // 20, 5 * STEADY)
        if self.following:
            self.following.arrive(np.array([position]))
        else:
            self.following = model.policy(optimistic=model.uncertain)
        return int(self.following.actions_at(t)[0])
