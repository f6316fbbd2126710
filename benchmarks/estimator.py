"""What a default `fit` costs beside a default XGBoost fit, and how that grows.

    python benchmarks/estimator.py

Each fit runs in a process of its own, on one thread, so that its peak memory is its own.
"""

import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

from forelearn import ProspectiveClassifier, ProspectiveRegressor

FEATURES, DAYS = 20, 365
Job = tuple[object, pd.DataFrame, object]


def flips(rows: int) -> Job:
    """A label that flips with a period of 168."""
    rng, t = np.random.default_rng(0), np.arange(rows)
    X = pd.DataFrame(rng.normal(size=(rows, FEATURES))).add_prefix("x")
    y = (X["x0"] + X["x1"] * X["x2"] + rng.normal(0, 0.5, rows) > 0) ^ (t % 168 < 84)
    return ProspectiveClassifier(), X.assign(t=t), y


def flips_for_xgboost(rows: int) -> Job:
    return XGBClassifier(n_jobs=1), *flips(rows)[1:]


def readings(rows: int) -> Job:
    """A value every five minutes, with a daily cycle and a random-walk level."""
    rng, t = np.random.default_rng(0), pd.date_range("2015", periods=rows, freq="5min")
    X = pd.DataFrame(rng.normal(size=(rows, FEATURES))).add_prefix("x")
    y = (
        X["x0"] * X["x1"]
        + (t.hour > 8)
        + rng.normal(size=rows)
        + rng.normal(0, 0.01, rows).cumsum()
    )
    return ProspectiveRegressor(), X.assign(t=t), y


def shops(count: int) -> Job:
    """A year of daily counts for each shop."""
    rng, (shop, day) = np.random.default_rng(0), np.divmod(np.arange(count * DAYS), DAYS)
    X = pd.DataFrame({"t": pd.date_range("2023", periods=DAYS)[day], "shop": shop})
    mean = rng.lognormal(3, 1, count)[shop] * (1 + (day % 7 > 4) + day / 900)
    return ProspectiveRegressor(series="shop"), X, rng.poisson(mean)


def measure(job: Callable[[int], Job], size: int) -> tuple[float, float]:
    """Return CPU seconds and peak GB."""
    estimator, X, y = job(size)
    with threadpool_limits(1):
        start = time.process_time()
        estimator.fit(X, y)
        seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (1e9 if sys.platform == "darwin" else 1e6)


def main() -> None:
    rows = (10_000, 100_000, 1_000_000)
    jobs = {flips_for_xgboost: rows[1:2], flips: rows, readings: rows, shops: (30, 300, 3000)}
    for job, sizes in jobs.items():
        for size in sizes:
            with ProcessPoolExecutor(1) as pool:
                seconds, memory = pool.submit(measure, job, size).result()
            print(f"{job.__name__:18} {size:9,} {seconds:6.1f} CPU s {memory:5.2f} GB", flush=True)


if __name__ == "__main__":
    main()
