"""The planner and PPO on random grids: `python benchmarks/foraging_grids.py [SEED] [NAME ...]`

The names are agents and kinds of world; by default, all of each.
"""

import sys
import time

import numpy as np
import pandas as pd

from forelearn.foraging import Grid, Patch, summarise_lives
from forelearn.foraging.kinds import AGENTS
from forelearn.foraging.optimum import optimal_rate
from forelearn.plugins import load_class

PPO_WORLDS = 15
KINDS = {
    "plain": lambda rng: {},
    "slip": lambda rng: {"slip": rng.uniform(0.05, 0.4)},
    "noise": lambda rng: {"noise": rng.uniform(0.2, 2)},
    "depletion": lambda rng: {
        "regrowth": int(rng.integers(3, 13)),
        "depletion": rng.uniform(0.3, 1),
    },
    "all_three": lambda rng: KINDS["slip"](rng) | KINDS["noise"](rng) | KINDS["depletion"](rng),
}
STEPS = {"plain": 3000} | dict.fromkeys(list(KINDS)[1:], 6000)


def random_grid(rng, kind):
    rows, columns = rng.integers(2, 7, size=2).tolist()
    patches, max_patches = [], rows * columns - (kind in ("depletion", "all_three"))
    for cell in rng.choice(
        rows * columns, min(rng.integers(2, 5), max_patches), replace=False
    ).tolist():
        period = int(rng.choice([6, 8, 10, 12, 15, 20, 24, 30, 40, 60]))
        patches.append(
            Patch(
                cell=divmod(cell, columns),
                period=period,
                first=int(rng.integers(period)),
                lasts=int(rng.integers(1, period // 2 + 1)),
                peak=rng.uniform(2, 20),
                decay=rng.uniform(0.3, 1),
            )
        )
    birthplace = divmod(int(rng.integers(rows * columns)), columns)
    return Grid(
        rows=rows, columns=columns, patches=patches, birthplace=birthplace, **KINDS[kind](rng)
    )


def scores(agent, worlds, steps):
    """Give each world one life. Gaps and regret are shares of what the optimal forager earns."""
    started, ends = time.process_time(), []
    for seed, world in enumerate(worlds):
        lives, _ = summarise_lives(load_class(AGENTS[agent])(), world, steps, [seed])
        ends.append(lives.iloc[-1] / optimal_rate(world))
    gaps, regret = (pd.DataFrame(ends)[name] for name in ("prospective_gap", "regret"))
    return {
        "median frozen gap": f"{gaps.median():z.1%}",
        "worst frozen gap": f"{gaps.max():z.1%}",
        "worlds within 5 %": f"{(gaps <= 0.05).sum()} of {len(gaps)}",
        "median regret": f"{regret.median() / steps:z.0%}",
        "CPU s": round(time.process_time() - started),
    }


if __name__ == "__main__":
    seed, names = int(sys.argv[1]) if sys.argv[1:] else 2027, sys.argv[2:]
    for kind in [name for name in names if name in KINDS] or KINDS:
        rng = np.random.default_rng(seed)
        worlds = [random_grid(rng, kind) for _ in range(50)]
        for agent in [name for name in names if name in AGENTS] or ["planner", "ppo", "random"]:
            used = worlds[:PPO_WORLDS] if agent == "ppo" else worlds
            print(kind, agent, scores(agent, used, STEPS[kind]), flush=True)
