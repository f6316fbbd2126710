"""The default model's error on a folder of tables, and what each of its mechanisms is worth there.

    python benchmarks/suites.py FOLDER [--ablate] [TABLE ...]

FOLDER is as `public_tables.py` writes it, and the protocol is that of docs/real.md. With --ablate,
each figure is the error without a mechanism over the error with it.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from forelearn import ProspectiveClassifier, ProspectiveRegressor


def error(about, table):
    """Return the mean over three origins of the RMSE, in which a panel's series count equally."""
    times, errors = np.unique(table["t"]), []
    steps = min(len(times) // 5, 1000 if about.family in ("series", "panel") else len(times))
    kind = ProspectiveClassifier if about.family == "classification" else ProspectiveRegressor
    series = "series" if "series" in table else None
    for cut in (int(origin * len(times)) for origin in (0.5, 0.65, 0.8)):
        past = table[table["t"] < times[cut]]
        future = table[table["t"].between(times[cut], times[cut + steps - 1])]
        model = kind(time="t", series=series, holidays=about.country or None)
        model.fit(past.drop(columns="y"), past["y"])
        X = future.drop(columns="y")
        labels = kind is ProspectiveClassifier
        squares = (
            future["y"] - (model.predict_proba(X)[:, 1] if labels else model.predict(X))
        ) ** 2
        if series:
            sizes = past["y"].abs().groupby(past[series]).mean()
            errors.append((squares.groupby(future[series]).mean() ** 0.5 / sizes).mean())
        else:
            errors.append(squares.mean() ** 0.5)
    return np.mean(errors)


def errors(folder, names):
    index = pd.read_csv(folder / "index.csv", keep_default_na=False)
    chosen = [about for about in index.itertuples() if about.name in names or not names]
    return pd.Series(
        {
            each.name: error(each, pd.read_parquet(folder / f"{each.name}.parquet"))
            for each in chosen
        }
    )


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--ablate", action="store_true")
    args = parser.parse_intermixed_args()
    warnings.simplefilter("ignore")
    start, whole = time.process_time(), errors(args.folder, args.tables)
    print(whole.to_string(), f"{time.process_time() - start:.0f} CPU s", sep="\n")
    if args.ablate:
        from mechanisms import SWITCHES, switched_off

        print("| without | geometric mean | worst table |\n|---|--:|---|")
        for name in SWITCHES:
            with switched_off(name):
                ratios = errors(args.folder, args.tables) / whole
            mean, worst = np.exp(np.log(ratios).mean()), f"{ratios.max():.2f} `{ratios.idxmax()}`"
            print(f"| `{name}` | {mean:.3f} | {worst} |", flush=True)


if __name__ == "__main__":
    main()
