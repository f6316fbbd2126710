"""Steps lived per CPU second by the published actor-critics, beside a plain one-life loop.

    python benchmarks/foraging.py

The package runs the workflow's job for each agent at full size, and is charged for the whole
process, imports included. The plain loop is charged for its loop alone.
"""

import tempfile
import time

import foraging_plain
import torch
from processes import job_seconds

from forelearn.foraging.kinds import AGENTS
from forelearn.plugins import load_class

SEEDS, STEPS, PLAIN_STEPS = 20, 500_000, 100_000


def package_seconds(kind, steps, folder):
    settings = {
        "agent": {"target": AGENTS[kind], "settings": {}},
        "world": {"target": "forelearn.foraging.world:World", "settings": {}},
        "steps": steps,
        "seeds": list(range(SEEDS)),
    }
    files = {table: f"{folder}/{table}.parquet" for table in ("lives", "actions")}
    return job_seconds("forage", files, settings)


def plain_seconds(kind, steps):
    start = time.process_time()
    foraging_plain.live(load_class(AGENTS[kind])(), steps)
    return time.process_time() - start


def main(folder):
    torch.set_num_threads(1)
    plain_seconds("retrospective", 100)
    # The first job after installing also compiles the loops, once for all later jobs.
    start_up = package_seconds("retrospective", 100, folder)
    print(f"A job of 100 steps, which is nearly all start-up: {start_up:.1f} CPU seconds")
    costs = {
        kind: (
            plain_seconds(kind, PLAIN_STEPS) / PLAIN_STEPS,
            package_seconds(kind, STEPS, folder) / (SEEDS * STEPS),
        )
        for kind in ("retrospective", "prospective", "prospective_time")
    }
    costs["all three"] = tuple(sum(side) / 3 for side in zip(*costs.values(), strict=True))
    print(f"{'steps per CPU second':<22}{'plain':>8}{'forelearn':>12}{'ratio':>8}")
    for kind, (plain, package) in costs.items():
        print(f"{kind:<22}{1 / plain:>8,.0f}{1 / package:>12,.0f}{plain / package:>8.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
