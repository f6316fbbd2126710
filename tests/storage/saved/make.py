"""Save the models of a new format version, with their answers. Never replace older ones.

Run it with the release that writes that format: python make.py FOLDER
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from forelearn import ProspectiveClassifier, ProspectiveRegressor, load, save

PAST = 280
TREE = ["sklearn.tree._tree.Tree"]


def table(name):
    """Return X and y. No random generator is used, since NumPy may change its streams."""
    step = np.arange(360)
    noise, other, third = (np.sin(step**2 * k) for k in (1.0, 1.7, 2.3))
    later = np.where(step < 340, step, step * 9)
    if name in ("dates", "dates_classes"):
        X = pd.DataFrame(
            {
                "t": pd.Timestamp("2024-03-25", tz="Europe/Rome") + pd.to_timedelta(later, "h"),
                "x": np.where(step % 17, noise, np.nan) * np.where(step == 350, 50, 1),
                "shop": np.array(["north", "south", "east"])[step**2 % 7 % 3],
                "item": [f"item {k}" for k in step**3 % np.where(step < 330, 23, 29)],
            }
        )
        y = 2 * np.sin(step * np.pi / 12) + noise**2 + (X["shop"] == "east") + step / 200
        labels = np.array(["low", "middle", "high"])[np.digitize(y, [1, 2.5])]
        return X, y if name == "dates" else labels
    if name == "shops":
        day, shop = np.divmod(step, 3)
        when = pd.Timestamp("2023-10-20") + pd.to_timedelta(day, "D")
        y = (10 + 30 * shop) * (1 + day / 200 + (day % 7 == shop) + (day > 60)) * (1 + noise / 30)
        return pd.DataFrame({"t": when, "shop": np.where(step < 350, shop, 9)}), y
    if name == "grades":
        when = pd.Timestamp("2023-01-01") + pd.to_timedelta(step // 2 * 2, "D")
        X = pd.DataFrame({"t": when, "x": noise, "z": other, "school": step % 2})
        return X, np.digitize(noise * other + step / 900 + step % 2 / 4, [-0.2, 0.1, 0.3, 0.5, 0.8])
    if name == "days":
        when = pd.date_range("2020", periods=1080, freq="D")
        kept = when[(when.day < 10) | (when.day == 24)]
        y = 50 + 4 * np.sin(kept.month) + 30 * ((kept.month == 3) & (kept.day == 24))
        return pd.DataFrame({"t": kept}), y + noise[: len(kept)]
    if name == "spectra":
        waves = np.sin(np.outer(noise, np.linspace(0, 3, 130)) + other[:, None])
        return pd.DataFrame(waves).add_prefix("x").assign(t=later), noise * other
    t = later + 0.03 * third
    x, y = {
        "flips": (noise, (noise > 0) ^ (step % 20 < 10)),
        "slides": (noise + t / 20, (noise > 0).astype(int)),
        "steps_up": (noise, noise + 3 * (step > 170) + 0.3 * other),
        "line": (noise, 2 * noise + step / 50 + 0.1 * other),
        "bends": (noise, np.abs(noise) * other + 3 * other + step / 40),
        "corners": (noise, (noise * other > 0).astype(int)),
        "mixed": (noise, (np.abs(noise) + other + 0.8 * np.sin(step**2 * 3.1) > 0.6) * 1),
        "one_class": (noise, np.zeros(360, int)),
    }[name]
    X = pd.DataFrame({"t": t, "x": x, "z": other})
    return (X.to_numpy() if name == "corners" else X), y


def models():
    """Yield each model's name, its table and the estimator."""
    from sklearn.linear_model import LogisticRegression, Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from xgboost import XGBRegressor

    from forelearn.embeddings.auto import Auto
    from forelearn.embeddings.calendar import Calendar
    from forelearn.embeddings.fourier import Fourier
    from forelearn.embeddings.monomial import Monomial
    from forelearn.embeddings.none import NoTime
    from forelearn.embeddings.periods import Periods
    from forelearn.learners.auto import AutoLearner
    from forelearn.learners.cart import Cart
    from forelearn.learners.forest import Forest
    from forelearn.learners.gbt import BoostedTrees
    from forelearn.learners.mlp import Mlp
    from forelearn.learners.one_pass import OnePass
    from forelearn.learners.online_mlp import OnlineMlp

    classes, values = ProspectiveClassifier, ProspectiveRegressor
    few, forest = BoostedTrees(trees=4), Forest(trees=3, depth=4)
    yield "auto_dates", "dates", values()
    yield "auto_three_classes", "dates_classes", classes(learner=few)
    yield "auto_flips", "flips", classes(learner=AutoLearner(), embedding=Auto())
    yield "terms_panel", "shops", values(series="shop", holidays="US")
    yield "terms_special_days", "days", values()
    yield "terms_classes", "dates_classes", classes()
    yield "terms_many_classes", "grades", classes(series="school")
    yield "terms_flips", "flips", classes()
    yield "terms_wide", "spectra", values()
    yield "auto_slides", "slides", classes()
    yield "auto_held_ramp", "steps_up", values()
    yield "auto_trend", "line", values()
    yield "line_then_trees", "bends", values(embedding=Monomial(degree=1))
    yield "trees", "corners", classes(time=0, embedding=NoTime())
    yield "average", "mixed", classes(embedding="none")
    yield "constant", "one_class", classes()
    yield "gbt_periods", "dates", values(learner=few, embedding=["24h", "1y"], clock="elapsed")
    yield "gbt_calendar", "line", values(learner=few, embedding=Calendar(unit=3600, origin=5))
    yield "cart_classes", "dates_classes", classes(learner="cart", embedding="calendar")
    yield "cart_values", "line", values(learner=Cart(depth=5), embedding="monomial")
    yield "forest_classes", "flips", classes(learner=forest, embedding=Periods(periods=(20,)))
    yield "forest_values", "dates", values(learner=forest)
    yield "mlp_auto", "dates", values(learner=Mlp(epochs=2, hidden=(4, 3), rate=0.01))
    yield "online_mlp", "flips", classes(learner=OnlineMlp(hidden=(4,)), embedding=Fourier(size=20))
    yield "one_pass_classes", "flips", classes(learner=OnePass(longest=30), embedding="none")
    yield "one_pass_values", "line", values(learner="one_pass", embedding="monomial")
    yield "own_logistic", "flips", classes(learner=LogisticRegression(), embedding=[20])
    yield "own_seed", "line", values(learner=Ridge(), random_state=np.random.RandomState(0))
    boosted = make_pipeline(StandardScaler(), XGBRegressor(n_estimators=3, max_depth=2))
    yield "own_pipeline", "dates", values(learner=boosted, embedding="calendar")


def answers(model, name):
    return getattr(model, "predict_proba", model.predict)(table(name)[0][PAST:][::3])


def details(model, name):
    """Return what only the default model answers: components, intervals and a forecast."""
    X = table(name)[0][PAST - 8 :][::12]
    tables = {"components": model.components(X)}
    if hasattr(model, "predict_interval"):
        tables["interval"] = pd.DataFrame(model.predict_interval(X, 0.8))
    if not model.encoding_.names:
        tables["forecast"] = model.forecast(3).select_dtypes(float)
    return {
        f"{kind} {label}": column.round(7).tolist()
        for kind, each in tables.items()
        for label, column in each.items()
    }


def write(path, kept):
    lines = [f"{json.dumps(name)}: {json.dumps(each)}" for name, each in kept.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main(folder):
    kept = {}

    def keep(name, data, model):
        kept[name] = {
            "table": data,
            "answers": answers(model, data).round(7).tolist(),
            "periods": list(map(str, model.periods_)),
        }
        if hasattr(model.predictor_.model, "components"):
            kept[name]["details"] = details(model, data)

    for name, data, model in models():
        X, y = table(data)
        save(model.fit(X[:PAST], y[:PAST]), folder / f"{name}.forelearn", trusted=TREE)
        keep(name, data, model)
    with tempfile.TemporaryDirectory() as work:
        X, y = table("dates")
        X.assign(y=y)[:PAST].to_csv(f"{work}/past.csv", index=False, sep=";", decimal=",")
        words = ["assess", f"{work}/past.csv", "--time", "t", "--target", "y", "--out", work]
        subprocess.run([sys.executable, "-m", "forelearn", *words], check=True)
        (folder / "assessed.forelearn").write_bytes(Path(work, "model.forelearn").read_bytes())
        keep("assessed", "dates", load(work))
    write(folder / "kinds.json", kept)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
