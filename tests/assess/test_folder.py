"""A model's folder in daily use: updates, refits, and what may never be lost."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from forelearn import load
from forelearn.assess import assess, update, updating
from forelearn.assess.folder import FILES
from forelearn.cli import main
from forelearn.errors import InputError
from forelearn.tables.reader import read_table

DAYS = pd.date_range("2024", periods=260)


def run(*words):
    return main(list(map(str, words)))


def contents(folder):
    return {name: (folder / name).read_bytes() for name in FILES}


@pytest.fixture(scope="module")
def assessed(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("daily"), np.random.default_rng(0)
    rows = pd.DataFrame(
        {"t": DAYS.repeat(4), "region": ["N", "N", "S", "S"] * 260, "shop": [1, 2] * 520}
    )
    rows = rows.assign(unit="boxes", price=rng.choice([8, 10], 1040))
    rows["y"] = rng.normal(
        100 * rows["shop"] + 30 * (rows["t"].dt.day_of_week > 4) - 3 * rows["price"], 2
    ).round(1)
    rows[:800].to_csv(folder / "past.csv", index=False)
    options = ["--time", "t", "--target", "y", "--series", "region", "shop", "--horizon", "7d"]
    assert run("assess", folder / "past.csv", *options, "--out", folder / "out", "--quiet") == 0
    return folder, rows


@pytest.fixture
def rows(assessed, tmp_path, monkeypatch):
    """Work in a copy of the assessed folder, and return all the rows."""
    shutil.copytree(assessed[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return assessed[1]


def test_the_command_gives_the_model_that_python_does(rows, capsys):
    model = load("out").update(rows[800:820].drop(columns="y"), rows["y"][800:820])
    rows[790:820][::-1].drop(columns="unit").rename(columns=str.upper).to_csv(
        "new.csv", sep=";", decimal=",", index=False
    )
    assert run("update", "out", "new.csv") == 0
    assert (
        "already holds them: 10.\nAdded 20 rows, up to 2024-07-23, and updated"
        in capsys.readouterr().out
    )
    X = rows[820:].drop(columns="y")
    np.testing.assert_allclose(load("out").predict(X), model.predict(X))
    assert len(pd.read_parquet("out/history.parquet")) == 820
    before = contents(Path("out"))
    assert run("update", "out", "new.csv") == 0 and contents(Path("out")) == before
    assert run("check", "out", "new.csv") == 1


def test_newness_is_judged_for_each_series(rows):
    new = rows[800:820]
    results = [update("out", new[new["region"] == region]) for region in "NS"]
    assert [(each.rows, each.refit) for each in results] == [(10, None)] * 2


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda rows: rows[800:], "enough time"),
        (lambda rows: rows[800:820].assign(y=lambda new: new["y"] / 2), "worse than promised"),
        (lambda rows: rows[800:820].query("region == 'N'").assign(region="W"), "new series"),
        (lambda rows: rows[:4].assign(t=pd.Timestamp("2023-12-31")), "older"),
    ],
)
def test_a_refit_says_why_and_gets_the_whole_history(rows, change, why, monkeypatch):
    tables, new = [], change(rows)
    monkeypatch.setattr(updating, "_refit", lambda saved, table, *_: tables.append(table) or "")
    assert why in update("out", new).refit
    [table] = tables
    expected = read_table(pd.concat([rows[:800], new]), table.reading)
    assert table.features.to_dict("list") == expected.features.to_dict("list")
    assert table.target.tolist() == expected.target.tolist()
    assert table.times.wall.tolist() == expected.times.wall.tolist()


def test_a_refit_is_an_assessment_of_the_whole_history(rows):
    older = rows[:4].assign(t=pd.Timestamp("2023-12-31"))
    new = pd.concat([older, rows[800:820], rows[800:820].query("region == 'N'").assign(region="W")])
    assert update("out", new).refit
    fresh = assess(
        pd.concat([rows[:800], new]), time="t", target="y", series=["region", "shop"], horizon="7d"
    )
    X = rows[-8:].drop(columns="y")
    np.testing.assert_allclose(load("out").predict(X), fresh.model.predict(X))
    assert json.loads(Path("out/summary.json").read_text())["table"]["rows"] == 800 + len(new)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda rows: rows[799:804].assign(y=5),
            r"Row 0 contradicts the history: .* in 'S / 2', 'y' is 5",
        ),
        (lambda rows: rows[799:804].assign(price=9), "'price' is 9"),
        (lambda rows: rows.iloc[[800, 800]].assign(y=[1, 2]), "Row 1 contradicts row 0"),
        (lambda rows: rows[800:801].assign(t=pd.Timestamp("2042-07-19")), "far from all others"),
        (lambda rows: rows[800:802].assign(shop=None), "needs the name of its series"),
        (lambda rows: rows[800:804].drop(columns="y"), "no column 'y'"),
    ],
)
def test_wrong_rows_are_refused_and_nothing_changes(rows, change, message):
    before = contents(Path("out"))
    with pytest.raises(InputError, match=message):
        update("out", change(rows))
    assert contents(Path("out")) == before


def test_events_that_share_a_time_are_told_apart_by_their_content(tmp_path, rng):
    events = pd.DataFrame({"t": DAYS[:61].repeat(5), "y": rng.choice(["won", "lost"], 305)})
    assess(events[:298], time="t", target="y").save(tmp_path)
    assert update(tmp_path, events[290:]).rows == 7
    assert (
        update(tmp_path, events[-1:].assign(t=DAYS[61], y="drawn")).refit == "there is a new class"
    )
    assert load(tmp_path).classes_.tolist() == ["drawn", "lost", "won"]


@pytest.mark.parametrize("zone", [None, "Europe/Rome"])
def test_the_history_keeps_offsets_holidays_and_thresholds(tmp_path, rng, zone):
    t = pd.date_range("2024-10-20", periods=240, freq="h", tz="Europe/Rome")
    rows = pd.DataFrame({"t": list(map(str, t)), "y": rng.normal(np.sin(t.hour * np.pi / 12), 0.3)})
    options = {
        "time": "t",
        "target": "y",
        "time_zone": zone,
        "threshold": "median",
        "holidays": "IT",
    }
    assess(rows[:165], **options).save(tmp_path)
    assert update(tmp_path, rows[160:175]).rows == 10
    assert update(tmp_path, rows, refit=True).rows == 65
    expected = assess(rows, **options).model.predict_proba(rows[["t"]])
    np.testing.assert_allclose(load(tmp_path).predict_proba(rows[["t"]]), expected)


KILLED = """
import os, sys
from forelearn.cli import main

def count(event, arguments, renames=[]):
    if event == "os.rename" and ".forelearn-" in str(arguments[1]) + str(arguments[0]):
        renames.append(arguments)
        if len(renames) == int(sys.argv[1]):
            os._exit(9)

sys.addaudithook(count)
main(["update", "out", "new.csv"])
"""


@pytest.mark.parametrize(("renames", "held"), [(2, 800), (3, 804), (5, 804)])
def test_a_killed_update_leaves_one_whole_run(rows, renames, held):
    rows[800:804].to_csv("new.csv", index=False)
    assert subprocess.run([sys.executable, "-c", KILLED, str(renames)]).returncode == 9
    assert load("out").latest_.max() == rows["t"][held - 1].timestamp()
    assert len(pd.read_parquet("out/history.parquet")) == held
    assert update("out", rows[800:808]).rows == 808 - held
    assert {each.name for each in Path("out").iterdir() if "lock" not in each.name} == set(FILES)


def test_out_replaces_nothing_that_was_read_or_saved(rows, capsys):
    rows[800:804].to_csv("new.csv", index=False)
    rows[804:].to_csv("plan.csv", index=False)
    assert run("update", "out", "new.csv") == 0
    rows[:808].to_csv("new.csv", index=False)
    for out in [*(f"out/{name}" for name in FILES), "past.csv", "new.csv", "plan.csv"]:
        before = Path(out).read_bytes()
        assert run("forecast", "out", "--horizon", 2, "--features", "plan.csv", "--out", out) == 1
        assert run("predict", "out/model.forelearn", "plan.csv", "--out", out) == 1
        assert Path(out).read_bytes() == before and len(capsys.readouterr().err.splitlines()) == 2


def test_forecast_takes_a_plan_and_totals_it(rows, capsys):
    rows[800:].drop(columns=["y", "unit"]).to_csv("plan.csv", index=False)
    words = ["forecast", "out", "--horizon", "14d", "--features", "plan.csv"]
    options = ["--by", "Region", "--every", "1w", "--quantiles", "0.5,0.99", "--out", "totals.csv"]
    assert run(*words, *options) == 0
    totals = pd.read_csv("totals.csv")
    assert list(totals)[:3] + list(totals)[5:] == [
        "t",
        "region",
        "prediction",
        "quantile_0.5",
        "quantile_0.99",
        "partial",
    ]
    actual = rows[800:856].groupby(["region", np.arange(56) // 28])["y"].sum()
    np.testing.assert_allclose(totals["prediction"], actual, rtol=0.02)
    assert Path("totals.png").exists()
    assert run(*words[:3], "90d", *words[4:]) == 1
    assert "no row for the time 2024-09-17 00:00:00 of 'N / 1'" in capsys.readouterr().err


def edit_promise():
    with zipfile.ZipFile("out/model.forelearn") as file:
        members = {name: file.read(name) for name in file.namelist()}
    manifest = json.loads(members["manifest.json"])
    manifest["promise"]["error"]["risk"] = 1e9
    with zipfile.ZipFile("out/model.forelearn", "w") as file:
        for name, content in (members | {"manifest.json": json.dumps(manifest)}).items():
            file.writestr(name, content)


def garble_model():
    with Path("out/model.forelearn").open("r+b") as file:
        file.seek(60)
        file.write(bytes(200))


@pytest.mark.parametrize(
    ("damage", "command", "message"),
    [
        (edit_promise, "check out new.csv", "has changed since it was saved"),
        (
            lambda: os.truncate("out/summary.json", 50),
            "update out new.csv",
            "summary.json is damaged",
        ),
        (
            lambda: os.truncate("out/summary.json", 50),
            "forecast out --horizon 1 --features new.csv --out a.csv",
            "is damaged",
        ),
        (lambda: os.truncate("out/history.parquet", 50), "update out new.csv", "not the history"),
        (garble_model, "assess new.csv --time t --target y --out out", "is damaged"),
        (lambda: None, "forecast out --horizon 1000y", "beyond the year 2999"),
        (lambda: None, "assess out/history.parquet --time t --target y --out out", "is the input"),
        (lambda: None, "update nowhere new.csv", "No such file"),
    ],
)
def test_damage_gets_one_message(rows, damage, command, message, capsys):
    rows[800:804].to_csv("new.csv", index=False)
    damage()
    assert run(*command.split()) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize("earlier", ["format_1", "format_2"])
def test_a_folder_of_an_earlier_release_is_told_to_refit(tmp_path, earlier):
    saved = Path(__file__).parents[1] / "storage/saved" / earlier / "assessed.forelearn"
    shutil.copy(saved, tmp_path / "model.forelearn")
    with pytest.raises(InputError, match="To refit the model"):
        update(tmp_path, pd.DataFrame())


def test_a_forecast_starts_after_rows_that_have_no_target(rng):
    rows = pd.DataFrame({"t": DAYS[:40], "y": np.append(rng.normal(size=37), [np.nan] * 3)})
    assert assess(rows, time="t", target="y").forecast(1)["t"].tolist() == [DAYS[40]]


def test_a_mistyped_date_without_a_target_does_not_move_the_forecast(rows):
    typo = rows[804:805].assign(t=pd.Timestamp("2042-07-20"), y=np.nan)
    update("out", pd.concat([rows[800:804], typo]))
    forecast = load("out").forecast(1, features=rows[804:808].drop(columns="y"))
    assert forecast["t"].tolist() == [rows["t"][804]] * 4
