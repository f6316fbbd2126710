"""What each use of a fitted model or a file costs, in CPU milliseconds, beside another checkout's.

    python benchmarks/interfaces.py [--against CHECKOUT]

A blank means that the other checkout lacks the feature. Commands are whole processes.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from assess import ASSESS, cpu_seconds, demand, series

import forelearn

Case = tuple[str, Callable[[], object]]


def answers(name: str, model, X) -> Iterator[Case]:
    for method in ("predict", "predict_interval", "components"):
        if hasattr(model, method):
            yield f"`{method}`, {name}", partial(getattr(model, method), X)


def estimators(folder: Path) -> Iterator[Case]:
    import polars

    table, rng = demand(100_000, 0), np.random.default_rng(0)
    X, y = table.drop(columns="demand"), table["demand"]
    model = forelearn.ProspectiveRegressor(time="when").fit(X[:3000], y[:3000])
    yield from answers("1 row of 10 features", model, X[-1:])
    yield "`predict`, the same in polars", partial(model.predict, polars.from_pandas(X[-1:]))
    yield from answers("100,000 rows", model, X)
    yield "`save`", partial(forelearn.save, model, folder / "model")
    yield "`load`", partial(forelearn.load, folder / "model")

    wide = np.column_stack([np.arange(500), rng.normal(size=(500, 1000))])
    y = wide[:, 1] + rng.normal(size=500)
    for kind, X in [("a frame", pd.DataFrame(wide).add_prefix("x")), ("an array", wide)]:
        model = forelearn.ProspectiveRegressor(time=0).fit(X, y)
        yield f"`predict`, 1 row of 1,000 columns in {kind}", partial(model.predict, X[-1:])

    if hasattr(model, "forecast"):
        hours = series(3000)
        model = forelearn.ProspectiveRegressor(time="when").fit(hours[["when"]], hours["demand"])
        for steps in (24, 100_000):
            yield f"`forecast`, {steps:,} steps", partial(model.forecast, steps)
        shop, day = np.divmod(np.arange(300 * 200), 200)
        X = pd.DataFrame({"t": pd.date_range("2023", periods=200)[day], "shop": shop})
        model, y = forelearn.ProspectiveRegressor(series="shop"), rng.poisson(5 + shop % 30)
        yield "`fit`, 300 series of 200 days", partial(model.fit, X, y)
        yield "`forecast`, 28 days of those", partial(model.forecast, 28)


def files(folder: Path) -> Iterator[Case]:
    from forelearn.tables.options import Reading
    from forelearn.tables.reader import read_table

    table, reading = demand(100_000, 0), Reading(time="when", target="demand")
    table.to_csv(folder / "plain.csv", index=False)
    table.to_csv(folder / "commas.csv", index=False, sep=";", decimal=",")
    table.to_parquet(folder / "table.parquet")
    kinds = {
        "plain.csv": "CSV",
        "commas.csv": "CSV with decimal commas",
        "table.parquet": "Parquet",
    }
    for file, kind in kinds.items():
        yield f"reading 100,000 rows of {kind}", partial(read_table, folder / file, reading)


def milliseconds(case: Callable[[], object]) -> float:
    """Return the least of several runs, which together take about half a second."""
    times: list[float] = []
    while sum(times) < 0.5 and len(times) < 30:
        start = time.process_time()
        case()
        times.append(time.process_time() - start)
    return 1000 * min(times)


def commands(folder: Path, forecasts: bool) -> Iterator[tuple[str, float]]:
    table = series(1100)
    table[:1000].to_csv(folder / "table.csv", index=False)
    table[1000:].to_csv(folder / "new.csv", index=False)
    lines = {"`--help`": "--help", "`assess`, 1,000 rows": ASSESS}
    lines["`predict`, 100 rows"] = "predict out new.csv"
    if forecasts:
        lines["`check`, 100 rows"] = "check out new.csv"
        lines["`forecast`"] = "forecast out --horizon 7d"
        lines["`forecast`, with its chart"] = "forecast out --horizon 7d --out ahead.csv"
    for name, line in lines.items():
        yield f"command {name}", 1000 * cpu_seconds(line, str(folder), None)


def measure() -> dict[str, float]:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        costs = dict(commands(folder, hasattr(forelearn.ProspectiveRegressor, "forecast")))
        for cases in (estimators, files):
            costs |= {name: milliseconds(case) for name, case in cases(folder)}
    return costs


def in_checkout(checkout: Path) -> dict[str, float]:
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve() / "src")}
    return json.loads(subprocess.check_output([sys.executable, __file__, "--raw"], env=environment))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--against", type=Path)
    parser.add_argument("--raw", action="store_true", help="measure in this process, as JSON")
    args = parser.parse_args()
    if args.raw:
        print(json.dumps(measure()))
        return
    ours = in_checkout(Path(__file__).parents[1])
    others = in_checkout(args.against) if args.against else {}
    print("| use | CPU ms | other | ratio |\n|---|--:|--:|--:|")
    for name, own in ours.items():
        other = f"{others[name]:,.1f} | {own / others[name]:.2f}" if name in others else " | "
        print(f"| {name} | {own:,.1f} | {other} |")


if __name__ == "__main__":
    main()
