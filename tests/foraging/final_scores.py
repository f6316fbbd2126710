"""The gap at the end of a life, without paying to evaluate the policy in every window."""

import numpy as np

from forelearn.foraging.lives import SimulatedLives


class EvaluatedAtTheEnd(SimulatedLives):
    def prospective_gap(self, policy):
        if self.t < self.steps:
            return np.full(len(self.seeds), np.nan)
        return super().prospective_gap(policy)


def final_gap(agent, world, steps, seed=0):
    """Return the gap of the policy that is frozen at the end of one life."""
    lives = EvaluatedAtTheEnd(world, steps, [seed])
    agent.lead(lives)
    return lives.windows[-1]["prospective_gap"].item()
