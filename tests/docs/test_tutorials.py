"""The tutorials run, print what they show but for the numbers, and say what is true."""

import re

import pandas as pd
from tutorials import DOCS, follow, pictures

from forelearn.bench.inside import findings


def followed(name, folder):
    def words(text):
        return re.sub(r"-?\d+([.,]\d+)*(e-\d+)?( min \d+)?", "0", text).split()

    page = DOCS / f"tutorial-{name}.md"
    text = follow(page, folder)
    assert words(text) == words(page.read_text()), "run `python tests/tutorials.py`"
    assert all(shown.exists() for shown, _ in pictures(page, folder))
    return text


def test_a_researchers_first_study(tmp_path):
    assert r"MLP + auto, tuned & \textbf" in followed("study", tmp_path)
    flips, rota = (
        pd.read_csv(tmp_path / "results" / name / "leaderboard.csv").query("learner == 'mlp'")
        for name in ("flips", "rota")
    )
    flips, rota = flips.set_index("embedding"), rota.set_index("embedding")
    assert flips["settling_time"]["auto"] <= 100 < flips["settling_time"]["fourier"]
    assert flips["last_risk"]["none"] > 0.45
    assert rota["last_risk"]["auto"] < 0.05 < 0.2 < rota["last_risk"]["fourier"]
    found = findings(tmp_path / "results" / "rota", learner="mlp", embedding="auto")
    assert set(found.query("cutoff == 400")["length"]) == {33}


def test_a_week_of_daily_use(tmp_path):
    text = followed("daily", tmp_path)
    assert text.count("and updated the model.") == 7 and "\nexit status 3\n" in text
    history = pd.read_parquet(tmp_path / "births" / "history.parquet")
    assert history["date"].max() == pd.Timestamp("1988-10-09")
    plan = pd.read_csv(tmp_path / "plan.csv", index_col="region").query("date == '1988-10-10'")
    actual = pd.read_csv(tmp_path / "later.csv").query("date <= '1988-10-16'")
    totals = actual.groupby("region")["births"].sum()
    assert ((plan["prediction"] / totals - 1).abs() < 0.04).all()


def test_a_data_scientists_table(tmp_path):
    assert "\nexit status 3\n" in followed("table", tmp_path)
    forecast = pd.read_csv(tmp_path / "forecast.csv", index_col="date")["prediction"]
    assert forecast["2016-07-04"] < 0.6 * forecast["2016-07-11"]
    summer = pd.read_csv(tmp_path / "predicted.csv")
    assert summer["ridership"].between(summer["lower"], summer["upper"]).mean() > 0.8
