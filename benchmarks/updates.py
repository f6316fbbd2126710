"""Updates of one step against a refit at each origin, and against statsforecast's updated models.

    python benchmarks/updates.py FOLDER [TABLE ...]

FOLDER is as `public_tables.py` writes it. Each series or panel is fitted without its last 100
times, which are then predicted one step ahead. The peers need the extra `peers`.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from forelearn import ProspectiveRegressor

ORIGINS = 100
PEER_ROWS = 2000
"""The peers filter all that they are given at each origin, so they get the latest rows."""
SEASONS = {"30min": [48, 336], "1h": [24, 168], "1D": [7], "7D": [52], "31D": [12], "92D": [4]}


def fitted(about, past):
    series = "series" if "series" in past else None
    model = ProspectiveRegressor(series=series, holidays=about.country or None)
    return model.fit(past.drop(columns="y"), past["y"])


def steps(table):
    for now in np.unique(table["t"])[-ORIGINS:]:
        yield table[table["t"] < now], table[table["t"] == now]


def updated(about, table):
    """Return the predictions, and the CPU seconds of the fit and of the median update."""
    past, predicted, seconds = next(steps(table))[0], [], []
    start = time.process_time()
    model = fitted(about, past)
    fit = time.process_time() - start
    for _, rows in steps(table):
        X = rows.drop(columns="y")
        predicted.append(pd.Series(model.predict(X), rows.index))
        start = time.process_time()
        model.update(X, rows["y"])
        seconds.append(time.process_time() - start)
    return pd.concat(predicted), fit, np.median(seconds)


def refitted(about, table):
    return pd.concat(
        pd.Series(fitted(about, past).predict(rows.drop(columns="y")), rows.index)
        for past, rows in steps(table)
    )


def peers(table):
    """Return the predictions of AutoETS and AutoTheta, fitted once and then given each new row."""
    from statsforecast.models import MSTL, AutoETS, AutoTheta

    times, predicted = np.unique(table["t"]), []
    step = pd.Series(times).diff().median()
    cycles = next(
        (lengths for max_step, lengths in SEASONS.items() if step <= pd.Timedelta(max_step)), [1]
    )
    for _, rows in table.groupby("series") if "series" in table else [(None, table)]:
        y = rows.set_index("t")["y"].reindex(times).ffill().dropna()[-PEER_ROWS - ORIGINS :]
        periods = [cycle for cycle in cycles if 2 * cycle < len(y) - ORIGINS] or [1]
        models = {"AutoETS": AutoETS(periods[0]), "AutoTheta": AutoTheta(periods[0])}
        if periods[-1] > 24:
            trends = {"AutoETS": AutoETS(model="ZZN"), "AutoTheta": AutoTheta()}
            models = {name: MSTL(periods, trend) for name, trend in trends.items()}
        values, forecasts = y.to_numpy(float), {}
        for name, model in models.items():
            model.fit(values[:-ORIGINS])
            forecasts[name] = [
                model.forward(values[:now], 1)["mean"][0] for now in range(-ORIGINS, 0)
            ]
        later = rows[rows["t"] >= times[-ORIGINS]]
        predicted.append(
            pd.DataFrame(forecasts, times[-ORIGINS:]).loc[later["t"]].set_axis(later.index)
        )
    return pd.concat(predicted).assign(mean=lambda both: both.mean(axis="columns"))


def error(table, predicted):
    """Return the RMSE, in which a panel's series count equally."""
    squares = (table["y"][predicted.index] - predicted) ** 2
    if "series" not in table:
        return squares.mean() ** 0.5
    sizes = table["y"].abs().groupby(table["series"]).mean()
    return (squares.groupby(table["series"]).mean() ** 0.5 / sizes).mean()


def series_and_panels(folder, names):
    for about in pd.read_csv(folder / "index.csv", keep_default_na=False).itertuples():
        if about.family in ("series", "panel") and (about.name in names or not names):
            yield about, pd.read_parquet(folder / f"{about.name}.parquet")


def main(folder, names):
    warnings.simplefilter("ignore")
    results = {}
    for about, table in series_and_panels(folder, names):
        if table["t"].nunique() < ORIGINS + 24:
            continue
        updated(about, table)  # The first call loads the compiled loops.
        ours, fit, update = updated(about, table)
        others = peers(table).assign(refit=refitted(about, table))
        ratios = {name: error(table, ours) / error(table, other) for name, other in others.items()}
        results[about.name] = {
            "rows": len(table),
            "ms": 1e3 * update,
            "cost": update / fit,
        } | ratios
    results = pd.DataFrame(results).T
    results.loc["geometric mean"] = np.exp(np.log(results).mean())
    print(results.to_string(float_format="%.3f"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
