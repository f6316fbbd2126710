"""What a default `fit` costs beside a default XGBoost fit, and how that grows.

    python benchmarks/estimator.py

Each fit runs in a process of its own, on one thread, so that its peak memory is its own.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

from forelearn import ProspectiveClassifier

FEATURES = 20


def measure(rows: int, model: str, sparse: bool = False) -> tuple[float, float]:
    """Return CPU seconds and peak GB for a label that flips with a period of 168."""
    rng = np.random.default_rng(0)
    t = np.sort(rng.integers(10**12, size=rows)) if sparse else np.arange(rows)
    X = pd.DataFrame(rng.normal(size=(rows, FEATURES))).add_prefix("x")
    y = (X["x0"] + X["x1"] * X["x2"] + rng.normal(0, 0.5, rows) > 0) ^ (t % 168 < 84)
    estimator = XGBClassifier(n_jobs=1)
    if model == "forelearn":
        estimator, X["t"] = ProspectiveClassifier(), t
    with threadpool_limits(1):
        start = time.process_time()
        estimator.fit(X, y)
        seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (1e9 if sys.platform == "darwin" else 1e6)


def main() -> None:
    def run(label: str, *arguments: object) -> float:
        with ProcessPoolExecutor(1) as pool:
            seconds, memory = pool.submit(measure, *arguments).result()
        print(f"{label:48} {seconds:6.1f} CPU s {memory:5.2f} GB", flush=True)
        return seconds

    xgboost = run("XGBoost, 100,000 rows", 100_000, "xgboost")
    small = run("forelearn, 100,000 rows", 100_000, "forelearn")
    run("forelearn, 100,000 rows over a span of 10^12", 100_000, "forelearn", True)
    large = run("forelearn, 1,000,000 rows", 1_000_000, "forelearn")
    print(f"A default fit costs {small / xgboost:.1f} XGBoost fits (target: at most 15).")
    print(f"Ten times the rows cost {large / small:.1f} times as much (target: at most 12).")


if __name__ == "__main__":
    main()
