"""The false-positive rate of `check`, and its power against changes of several kinds and sizes.

    python benchmarks/check.py [SEEDS [FIRST_SEED]]

Each table has 400 times of history and 28 new ones, or three times as many if they are hours.
Without a change, the first 1, 7 and 28 twenty-eighths of the new rows are each checked.
"""

import sys
import warnings
from multiprocessing import Pool

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

from forelearn.assess import assess

PAST, NEW = 400, 28


def daily(y, **features):
    return pd.DataFrame({"t": pd.date_range("2022", periods=len(y)), "y": y, **features})


def weekly(n):
    return np.arange(n) % 7 > 4


def sales(rng):
    x = rng.normal(size=PAST + NEW)
    return daily(rng.normal(100 + 20 * weekly(len(x)) + 10 * x, 5), x=x)


def heavy_tails(rng):
    return daily(100 + 20 * weekly(PAST + NEW) + 5 * rng.standard_t(3, PAST + NEW))


def random_walk(rng):
    return daily(200 + rng.normal(size=PAST + NEW).cumsum() + rng.normal(size=PAST + NEW))


def growth(rng):
    return daily(50 * np.exp(np.arange(PAST + NEW) / 300 + rng.normal(0, 0.1, PAST + NEW)))


def slow_seller(rng):
    return daily(rng.poisson(0.7, PAST + NEW))


def temperature(rng):
    hours = np.arange(3 * (PAST + NEW))
    y = (
        50
        + 5 * np.sin(hours * np.pi / 12)
        + lfilter([1], [1, -1.5, 0.55], rng.normal(size=len(hours)))
    )
    return pd.DataFrame({"t": pd.date_range("2022", periods=len(y), freq="h"), "y": y})


def rare_event(rng):
    t = pd.date_range("2022", periods=PAST + NEW).repeat(15)
    x = rng.normal(size=len(t))
    return pd.DataFrame({"t": t, "x": x, "y": rng.binomial(1, expit(x - 3.5))})


def shops(rng, count=12):
    """Counts from 1 to 300 a day, whose log levels are correlated AR(1) processes."""
    day, shop = np.divmod(np.arange((PAST + NEW) * count), count)
    steps = rng.normal(0, 0.03, (PAST + NEW, count)) + rng.normal(0, 0.02, (PAST + NEW, 1))
    level = np.exp(lfilter([1], [1, -0.95], steps, axis=0).ravel())
    y = rng.poisson(np.geomspace(1, 300, count)[shop] * level * (1 + 0.4 * (day % 7 > 4)))
    return pd.DataFrame({"t": pd.date_range("2022", periods=PAST + NEW)[day], "shop": shop, "y": y})


def many_shops(rng):
    return shops(rng, 300)


def thinned(new, size, rng, where=True):
    return new["y"].mask(where & (new["y"] > 0), rng.binomial(new["y"], 1 - size))


def ramp(new):
    return np.linspace(0, 1, len(new))


SIGMAS, SHARES = (0.5, 1, 2, 4), (0.1, 0.3, 0.7, 1.0)
CHANGES = {
    sales: {
        "a step, in sd": (SIGMAS, lambda new, size, rng: new["y"] + 5 * size),
        "a step in the last 5 days, in sd": (
            SIGMAS,
            lambda new, s, rng: new["y"] + 5 * s * (ramp(new) > 0.84),
        ),
        "a ramp, to so many sd": (SIGMAS, lambda new, size, rng: new["y"] + 5 * size * ramp(new)),
        "more noise, in sd": (SIGMAS, lambda new, size, rng: rng.normal(new["y"], 5 * size)),
        "a feature's effect, in sd": (
            SIGMAS,
            lambda new, size, rng: new["y"] + 5 * size * new["x"],
        ),
        "the weekend's effect, in sd": (
            SIGMAS,
            lambda new, s, rng: new["y"] + 5 * s * (new["t"].dt.day_of_week < 2),
        ),
    },
    heavy_tails: {},
    random_walk: {
        "a fall of a random walk": (SHARES, lambda new, size, rng: new["y"] * (1 - size))
    },
    growth: {},
    slow_seller: {"a fall of a slow seller": (SHARES, thinned)},
    temperature: {},
    rare_event: {
        "more events, by this share of rows": (
            (0.02, 0.04, 0.08, 0.16),
            lambda new, size, rng: new["y"] | (rng.random(len(new)) < size),
        )
    },
    shops: {
        "a fall in 12 shops": (SHARES, thinned),
        "a fall in one, of 5 a day": (
            SHARES,
            lambda new, s, rng: thinned(new, s, rng, new["shop"] == 3),
        ),
    },
    many_shops: {"a fall in 300 shops": (SHARES, thinned)},
}
SEEDS_PER_LARGE_RUN = 5


def alarms(make, seed):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(seed)
    table = make(rng)
    cut = len(table) * PAST // (PAST + NEW)
    series = "shop" if "shop" in table else None
    result, new = assess(table[:cut], time="t", target="y", series=series), table[cut:]
    results = [
        (f"none: {make.__name__}", days, not result.check(new[: len(new) * days // NEW]).within)
        for days in (1, 7, NEW)
    ]
    for name, (sizes, change) in CHANGES[make].items():
        changed = (new.assign(y=change(new, size, rng)) for size in sizes)
        results += [
            (name, size, not result.check(rows).within)
            for size, rows in zip(sizes, changed, strict=True)
        ]
    return results


def main(count=20, first=0):
    seeds = range(first, first + count)
    large_seeds = seeds[: -(-count // SEEDS_PER_LARGE_RUN)]
    jobs = [
        (make, seed) for make in CHANGES for seed in (large_seeds if make is many_shops else seeds)
    ]
    with Pool() as pool:
        results = [row for rows in pool.starmap(alarms, jobs[::-1], 1)[::-1] for row in rows]
    results = pd.DataFrame(results, columns=["change", "size", "alarm"])
    for name, rows in results.groupby("change", sort=False):
        shares = rows.groupby("size")["alarm"].mean()
        print(
            f"| {name} |", *(f"{size:g}: {100 * share:.0f} % |" for size, share in shares.items())
        )
    false_alarms = results["alarm"][results["change"].str.startswith("none")]
    print(f"false alarms: {false_alarms.sum()} of {len(false_alarms)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
