"""The planner, with its one setting, in other worlds: `python benchmarks/foraging_worlds.py`."""

import numpy as np
import pandas as pd

from forelearn.foraging.lives import summarise_lives
from forelearn.foraging.planner.agent import Planner
from forelearn.foraging.world import World

STEPS = 3000


def random_world(rng, noise):
    length, peak = int(rng.integers(3, 21)), 10 ** rng.uniform(-6, 6)
    return World(
        length=length,
        patches=rng.choice(length, rng.integers(2, 4), replace=False).tolist(),
        switch_every=int(rng.integers(5, 41)),
        peak=peak,
        decay=rng.uniform(0, 1),
        noise=noise * peak / 10,
    )


def scores(worlds):
    """Give each world one life, and scale its rewards to a peak of 10."""
    ends = pd.DataFrame(
        summarise_lives(Planner(), world, STEPS, [seed])[0].iloc[-1] * 10 / world.peak
        for seed, world in enumerate(worlds)
    )
    return {
        "lives": len(ends),
        "median regret": round(ends.regret.median()),
        "worst regret": round(ends.regret.max()),
        "median frozen gap": f"{ends.prospective_gap.median():z.3f}",
        "worst frozen gap": f"{ends.prospective_gap.max():z.3f}",
    }


if __name__ == "__main__":
    rng = np.random.default_rng(2025)
    rows = {
        "the paper's, noise 1": scores([World(noise=1)] * 20),
        "the paper's, noise 3": scores([World(noise=3)] * 20),
        "random, no noise": scores([random_world(rng, 0) for _ in range(200)]),
        "random, noise 1": scores([random_world(rng, 1) for _ in range(50)]),
    }
    print(pd.DataFrame(rows).T.to_string())
