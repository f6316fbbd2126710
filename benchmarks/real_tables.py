"""The default classifier's error on real tables, beside fixed time features.

    python benchmarks/real_tables.py FOLDER

FOLDER holds any of the files in TABLES; docs/assess.md says where they are from.
Each model learns from the first 25, 50 and 75 % of the rows, and is scored on all the rest. The
label is "target above the training median". Fixed features get XGBoost with depth 5, 120 rounds.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from xgboost import XGBClassifier

from forelearn import ProspectiveClassifier
from forelearn.tables.options import Reading
from forelearn.tables.reader import read_table

SENSORS = ["PT08.S1(CO)", "PT08.S2(NMHC)", "PT08.S3(NOx)", "PT08.S4(NO2)", "PT08.S5(O3)"]
TABLES = {
    "bike.csv": Reading(
        time=["dteday", "hr"],
        target="cnt",
        features=["holiday", "weathersit", "temp", "atemp", "hum", "windspeed"],
    ),
    "metro.csv": Reading(
        time="date_time",
        target="traffic_volume",
        features=["temp", "rain_1h", "snow_1h", "clouds_all", "weather_main"],
    ),
    "air_quality.csv": Reading(
        time=["Date", "Time"], target="NO2(GT)", features=[*SENSORS, "T", "RH", "AH"], missing=-200
    ),
    "flights.csv": Reading(time="time_hour", target="dep_delay", time_zone="America/New_York"),
}
TREES = XGBClassifier(n_estimators=120, max_depth=5, learning_rate=0.1)
MODELS = {
    **{
        embedding: ProspectiveClassifier(learner=TREES, embedding=embedding)
        for embedding in ("none", "fourier", "calendar")
    },
    "default": ProspectiveClassifier(),
}


def main(folder: Path) -> None:
    for file, reading in TABLES.items():
        if not (folder / file).exists():
            print(f"{file:16} is not in {folder}")
            continue
        table = read_table(folder / file, reading)
        X = table.features.assign(t=pd.to_datetime(table.times.wall, unit="s"))
        if file == "metro.csv":  # It repeats an hour for each kind of weather seen in it.
            X = X.sort_index().drop_duplicates("t").sort_values("t")
        target = table.target[X.index]
        for name, model in MODELS.items():
            errors = []
            for cut in len(X) * np.arange(1, 4) // 4:
                y = target > target.iloc[:cut].median()
                model.fit(X.iloc[:cut], y.iloc[:cut])
                errors.append(100 * (1 - model.score(X.iloc[cut:], y.iloc[cut:])))
            each = " / ".join(f"{error:4.1f}" for error in errors)
            periods = ", ".join(f"{p / pd.Timedelta('1h'):.5g} h" for p in model.periods_)
            periods += ", a trend" if model.finding_ and model.finding_.trend else ""
            print(f"{file:16} {name:9} {each}  mean {np.mean(errors):4.1f}  {periods}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
