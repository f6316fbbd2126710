"""How often `assess` gives the correct verdict, and the coverage of its expected error's interval.

    python benchmarks/verdicts.py [--seeds FIRST LAST] [--workers N] [KIND ...]

Each kind makes a small table. An eighth as many rows again are held out as fresh ones.
"""

import argparse
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

from forelearn.assess import assess

VERDICTS = ("no_time_effect", "periodic", "trend", "drift", "too_little_history")
KINDS = {}


def kind(truth, rows, step="h"):
    def register(make):
        KINDS[make.__name__] = truth, rows, step, make
        return make

    return register


# Each takes a generator, the times, their share `u` of the past, and a feature. It returns y.
@kind("no_time_effect", 400)
def stable_number(rng, t, u, x):
    return rng.normal(x + np.abs(x), 0.7)


@kind("no_time_effect", 500)
def stable_classes(rng, t, u, x):
    return rng.binomial(1, expit(2 * x))


@kind("no_time_effect", 2000)
def stable_rare_event(rng, t, u, x):
    return rng.binomial(1, expit(x - 3.5))


@kind("no_time_effect", 400, "D")
def correlated_noise(rng, t, u, x):
    return x + lfilter([1], [1, -0.4], rng.normal(size=len(t)))


@kind("periodic", 400)
def daily_cycle(rng, t, u, x):
    return rng.normal(x + np.sin(t.hour * np.pi / 12 + rng.uniform(0, 6)))


@kind("periodic", 500)
def label_flips(rng, t, u, x):
    flipped = np.arange(len(t)) / rng.uniform(15, 40) % 1 < 0.5
    return rng.binomial(1, expit(np.where(flipped, -3, 3) * x))


@kind("periodic", 60, "MS")
def growing_months(rng, t, u, x):
    return (100 + 40 * u) * (1 + rng.normal(0, 0.1, 12)[t.month - 1] + rng.normal(0, 0.02, len(t)))


@kind("periodic", 32, "QS")
def quarters(rng, t, u, x):
    return rng.normal(50 + rng.permutation([-6, -2, 1, 7])[t.quarter - 1])


@kind("trend", 400)
def straight_trend(rng, t, u, x):
    return rng.normal(x + 4 * u)


@kind("trend", 300, "D")
def exponential_growth(rng, t, u, x):
    return 10 * np.exp(2 * u) * rng.normal(1, 0.1, len(t))


@kind("drift", 400)
def random_walk(rng, t, u, x):
    return rng.normal(x + np.cumsum(rng.normal(0, 0.2, len(t))), 0.5)


@kind("drift", 400)
def step(rng, t, u, x):
    return rng.normal(x + 1.5 * (u > rng.uniform(0.25, 0.85)))


@kind("drift", 600)
def late_step(rng, t, u, x):
    return rng.normal(x + 3 * (u > 0.97))


@kind("drift", 600)
def effect_reverses(rng, t, u, x):
    return rng.binomial(1, expit(np.where(u > rng.uniform(0.4, 0.8), -2, 2) * x))


@kind("drift", 2000)
def rare_event_grows(rng, t, u, x):
    return rng.binomial(1, np.where(u > rng.uniform(0.4, 0.7), 0.1, 0.01))


def table(name, seed):
    """Return the past and the fresh rows."""
    _, rows, step, make = KINDS[name]
    rng, n = np.random.default_rng([seed, list(KINDS).index(name)]), rows + rows // 8
    t, x = pd.date_range("2016-01-01", periods=n, freq=step), rng.normal(size=n)
    frame = pd.DataFrame({"t": t, "x": x, "y": np.asarray(make(rng, t, np.arange(n) / rows, x))})
    return frame[:rows], frame[rows:]


def run(job):
    past, fresh = table(*job)
    result = assess(past, time="t", target="y")
    check, (low, high) = result.check(fresh), result.summary["recommended"]["interval"]
    risk = check.measures.get("log-loss", check.measures.get("rmse", 0) ** 2)
    return job[0], result.verdict, low <= risk <= high, check.within


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("kinds", nargs="*", default=list(KINDS))
    parser.add_argument("--seeds", nargs=2, type=int, default=[100, 119])
    parser.add_argument("--workers", type=int, default=1)
    args = parser.parse_args()
    with ProcessPoolExecutor(args.workers) as pool:
        jobs = product(args.kinds, range(args.seeds[0], args.seeds[1] + 1))
        runs = pd.DataFrame(pool.map(run, jobs), columns=["kind", "verdict", "covered", "passed"])
    runs["truth"] = [KINDS[name][0] for name in runs["kind"]]
    counts = {name: Counter(group["verdict"]) for name, group in runs.groupby("kind", sort=False)}
    matrix = pd.DataFrame(counts, index=VERDICTS).T.fillna(0).astype(int)
    print(matrix.assign(truth=[KINDS[name][0] for name in matrix.index]).to_string())
    accuracy = (runs["verdict"] == runs["truth"]).groupby(runs["kind"]).mean()
    unpatterned, stable = (
        runs[~runs["truth"].isin(VERDICTS[1:3])],
        runs[runs["truth"] == VERDICTS[0]],
    )
    print(f"Least often right: {accuracy.idxmin()}, {accuracy.min():.0%}")
    false_positives = unpatterned["verdict"].isin(VERDICTS[1:3])
    print(f"False periodic or trend: {false_positives.sum()} of {len(false_positives)}")
    print(f"Stable runs covered by their interval: {stable['covered'].sum()} of {len(stable)}")
    print(f"Stable runs that check fails: {(~stable['passed']).sum()} of {len(stable)}")


if __name__ == "__main__":
    main()
