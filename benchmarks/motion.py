"""The default model's false positives for a motion, and what the search costs.

python benchmarks/motion.py claims [RUNS]
python benchmarks/motion.py cost
"""

import sys
import time

import numpy as np
from mechanisms import switched_off
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

from forelearn.embeddings import NoTime
from forelearn.fitting import Method
from forelearn.processes import (
    CreepingOptimum,
    Crossing,
    Homogeneous,
    Hyperplane,
    Inflation,
    Markov,
    Moons,
    RandomSwitch,
    SlidingDisc,
)
from forelearn.rows import Rows
from forelearn.terms import Terms

DEFAULT = Method(NoTime(), Terms())
SIZES = (200, 600, 2000)


def static_tables(seed):
    """Yield tables in which time matters, or seems to, but no rule moves."""
    rng, n = np.random.default_rng(seed), SIZES[seed % len(SIZES)]
    t, x = np.arange(n), rng.normal(size=(n, 3))
    s, noise = t / n, rng.normal(size=n)
    drifting = x + np.outer(s, rng.uniform(-3, 3, 3))
    wandering = lfilter([0.2], [1, -0.98], x, axis=0) + 0.3 * x[::-1]
    season = np.sin(2 * np.pi * rng.uniform(1, 6) * s)

    def table(X, y):
        return Rows(X, y * 1, t, 2 * (y.dtype == bool))

    yield "noise", table(x, noise > 0)
    yield "inputs drift across a boundary", table(drifting, drifting @ [1, -1, 0] > 0.5)
    yield "inputs drift under a noisy rule", table(drifting, drifting[:, 0] > 2 * noise)
    yield "inputs drift under a curve", table(drifting, np.sin(drifting[:, 0]) + 0.3 * noise)
    yield "inputs wander", table(wandering, wandering[:, 0] * wandering[:, 1] > 0.2 * noise)
    yield "a trend and a season", table(x, x[:, 0] ** 2 + x[:, 1] + 2 * s + season + 0.3 * noise)
    yield "a seasonal base rate", table(x, x[:, 0] + season > 1.5 * noise)
    yield "effects grow", table(x, np.abs(x[:, 0]) * (1 + 2 * s) + 0.3 * noise)
    yield "labels flip in a cycle", table(x, (x[:, 0] > x[:, 1]) ^ (season > 0))
    yield "the rule jumps once", table(x, np.where(s < rng.uniform(0.2, 0.8), *x.T[:2]) > 0)
    for name, process in [("random switches", RandomSwitch), ("the Markov process", Markov)]:
        yield name, process(steps=n).rows(Homogeneous(), seed)


def claims(runs):
    counts = {}
    for seed in range(1000, 1000 + runs):
        for name, rows in static_tables(seed):
            counts[name] = counts.get(name, 0) + bool(DEFAULT.fit(rows).model.finding_.motion)
    for name, count in counts.items():
        print(f"{name}: {count} of {runs}")
    print(f"In all: {sum(counts.values())} of {runs * len(counts)}")


def seconds(rows):
    start = time.process_time()
    DEFAULT.fit(rows)
    return time.process_time() - start


def seconds_without_search(rows):
    with switched_off("motion"):
        return seconds(rows)


def cost():
    tables = [rows for seed in range(1000, 1006) for _, rows in static_tables(seed)]
    for process in (Crossing(), CreepingOptimum()):  # The first fits load and compile.
        seconds(process.rows(Homogeneous(rows_per_step=3), 0))
    ratio = sum(map(seconds, tables)) / sum(map(seconds_without_search, tables))
    print(f"Where no rule moves, the search makes a fit take {ratio:.2f} times as long.")
    print(
        "| process | static | moving | ratio | moving, ten times the rows |\n|---|--:|--:|--:|--:|"
    )
    for process in (Moons, Hyperplane, SlidingDisc, Inflation, Crossing, CreepingOptimum):

        def mean(speed, rows_per_step, seeds, process=process):
            sampling = Homogeneous(rows_per_step=rows_per_step)
            instance = process(speed=speed, steps=200)
            return np.mean([seconds(instance.rows(sampling, 1000 + k)) for k in range(seeds)])

        static, moving, larger = mean(0, 10, 3), mean(1, 10, 3), mean(1, 100, 1)
        cells = f"{static:.2f} | {moving:.2f} | {moving / static:.1f} | {larger:.1f}"
        print(f"| {process.__name__} | {cells} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        cost() if sys.argv[1] == "cost" else claims(int(sys.argv[2]) if sys.argv[2:] else 50)
