"""CatBoost at its defaults on the tables of `suites.py`, with the time and calendar as features.

    python benchmarks/catboost_peer.py FOLDER [TABLE ...]

It imports nothing of forelearn's, so any Python for which CatBoost has a build can run it.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor

ORIGINS = (0.5, 0.65, 0.8)


def features(table):
    t, X = table["t"], table.drop(columns=["t", "y"])
    if pd.api.types.is_datetime64_any_dtype(t):
        X = X.assign(_hour=t.dt.hour, _weekday=t.dt.day_of_week, _day=t.dt.day_of_year)
    categories = [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]
    X[categories] = X[categories].astype("string").fillna("")
    return X.assign(_time=pd.to_numeric(t)), categories


def error(about, table):
    (X, categories), times, errors = features(table), np.unique(table["t"]), []
    classify = about.family == "classification"
    for cut in (int(origin * len(times)) for origin in ORIGINS):
        past = table["t"] < times[cut]
        future = table["t"].between(times[cut], times[cut + len(times) // 5 - 1])
        kind = CatBoostClassifier if classify else CatBoostRegressor
        model = kind(cat_features=categories, thread_count=1, verbose=0, allow_writing_files=False)
        model.fit(X[past], table["y"][past])
        predicted = model.predict_proba(X[future])[:, 1] if classify else model.predict(X[future])
        errors.append(np.mean((table["y"][future] - predicted) ** 2) ** 0.5)
    return np.mean(errors)


def main(folder, names):
    start = time.process_time()
    for about in pd.read_csv(folder / "index.csv", keep_default_na=False).itertuples():
        if about.name in names or not names:
            table = pd.read_parquet(folder / f"{about.name}.parquet")
            print(f"{about.name:20}{error(about, table):.5g}", flush=True)
    print(f"{time.process_time() - start:.0f} CPU s")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
