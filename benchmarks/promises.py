"""The error that `assess` promises against the error on later rows, and the intervals of totals.

    python benchmarks/promises.py FOLDER [TABLE ...]

FOLDER is as `public_tables.py` writes it. The first 80 % of each series or panel is assessed at a
planner's horizon. The rest is forecast one horizon at a time, with an update after each.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from updates import series_and_panels

from forelearn.assess import assess

HORIZONS = {"1h": "24h", "1D": "14d", "7D": "28d", "31D": "3mo", "92D": "1y"}
"""For rows at most so far apart."""


def evaluate(about, table):
    times, series = np.unique(table["t"]), "series" if "series" in table else None
    step, last = pd.Series(times).diff().median(), times[int(0.8 * len(times))]
    horizon = next(
        (length for max_step, length in HORIZONS.items() if step <= pd.Timedelta(max_step)), "3y"
    )
    options = {"series": series, "holidays": about.country or None, "horizon": horizon}
    result = assess(table[table["t"] <= last], time="t", target="y", **options)
    model, squared_errors, series_covered, panel_covered = result.model, [], [], []
    while (forecast := model.forecast(horizon))["t"].max() <= times[-1]:
        rows = table[(table["t"] > last) & (table["t"] <= forecast["t"].max())]
        if not len(rows):
            break
        X, last = rows.drop(columns="y"), rows["t"].max()
        squared_errors += list((rows["y"] - model.predict(X)) ** 2)
        # Paths are drawn for the rows that came, since some tables skip a day.
        paths = pd.DataFrame(model.sample(X, 1000).T, rows.index)
        one_group = np.zeros(len(rows))
        for covered, groups in (
            (series_covered, rows[series] if series else one_group),
            (panel_covered, one_group),
        ):
            lower, upper = np.quantile(paths.groupby(groups).sum(), [0.05, 0.95], axis=1)
            covered += list(rows["y"].groupby(groups).sum().between(lower, upper))
        model.update(X, rows["y"])
    return {
        "horizons": len(panel_covered),
        "promised / later": (result.summary["recommended"]["risk"] / np.mean(squared_errors))
        ** 0.5,
        "each series' total": np.mean(series_covered),
        "all series' total": np.mean(panel_covered) if series else np.nan,
    }


def main(folder, names):
    warnings.simplefilter("ignore")
    tables = series_and_panels(folder, names)
    results = pd.DataFrame({about.name: evaluate(about, table) for about, table in tables}).T
    print(results.to_string(float_format="%.2f", na_rep=""))
    print(f"median gap {(results['promised / later'] - 1).abs().median():.1%}")
    print(results.iloc[:, 2:].mean().to_string(float_format="%.3f"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
