"""The default model's error on each table of a folder.

    python benchmarks/suites.py FOLDER [TABLE ...]

FOLDER is as `public_tables.py` writes it, and the protocol is that of docs/real.md. If its index
has the columns `horizon`, `season` and `aligned`, each table is a competition's series, scored by
MASE. Those that are not aligned on one calendar are fitted one by one.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from forelearn import ProspectiveClassifier, ProspectiveRegressor

ORIGINS = (0.5, 0.65, 0.8)


def error(about, table, origins=ORIGINS):
    """Return the mean over the origins of the RMSE, in which a panel's series count equally."""
    times, errors = np.unique(table["t"]), []
    steps = min(len(times) // 5, 1000 if about.family in ("series", "panel") else len(times))
    kind = ProspectiveClassifier if about.family == "classification" else ProspectiveRegressor
    series = "series" if "series" in table else None
    for cut in (int(origin * len(times)) for origin in origins):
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


def mase(about, table):
    later = table.groupby("series").cumcount(ascending=False) < about.horizon
    past, future, medians = table[~later], table[later], []
    scales = past.groupby("series")["y"].diff(about.season).abs().groupby(past["series"]).mean()
    series = "series" if about.aligned else None
    for _, rows in [(None, table)] if series else table.groupby("series"):
        known, ahead = rows[~later[rows.index]].dropna(), rows[later[rows.index]]
        columns = ["t", series] if series else ["t"]
        model = ProspectiveRegressor(series=series).fit(known[columns], known["y"])
        medians.append(pd.Series(model.predict_quantiles(ahead[columns], [0.5])[:, 0], ahead.index))
    misses = (future["y"] - pd.concat(medians)).abs()
    return (misses / future["series"].map(scales[scales > 0])).mean()


def main(folder, names):
    warnings.simplefilter("ignore")
    start = time.process_time()
    for about in pd.read_csv(folder / "index.csv", keep_default_na=False).itertuples():
        if about.name in names or not names:
            score = mase if hasattr(about, "horizon") else error
            table = pd.read_parquet(folder / f"{about.name}.parquet")
            print(f"{about.name:20}{score(about, table):.5g}", flush=True)
    print(f"{time.process_time() - start:.0f} CPU s")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
