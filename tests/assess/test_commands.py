import html
import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import forelearn
from forelearn.assess import outputs
from forelearn.cli import main

MARKUP = "<script>document.title='ran'</script>"
FORMULA = "=1+1"


def assess(file, out, *options):
    options = ["--time", "day", "hour", "--target", "busy", "--out", out, *options]
    return main(["assess", *map(str, [file, *options])])


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Return a folder with shop.csv and its assessment in out/."""
    folder, rng = tmp_path_factory.mktemp("shop"), np.random.default_rng(0)
    when = pd.date_range("2024-01-01", periods=480, freq="h")
    columns = {
        "Day": when.strftime("%d/%m/%Y"),
        "Hour": when.hour,
        MARKUP: rng.choice(["@home", "till"], 480),
        "temp": rng.normal(size=480).round(2),
        "Busy": np.where((when.hour >= 9) & (when.hour < 18), FORMULA, "no"),
    }
    pd.DataFrame(columns).to_csv(folder / "shop.csv", sep=";", decimal=",", index=False)
    assert assess(folder / "shop.csv", folder / "out") == 0
    return folder


def test_the_summary_names_the_day(shop):
    summary = json.loads((shop / "out/summary.json").read_text())
    assert summary["verdict"] == "periodic"
    assert summary["periods"][0]["text"] == "24 h, 20 cycles seen"
    assert summary["recommended"]["risk"] == 0


def test_predict_in_a_new_process_keeps_the_rows_and_keeps_text_as_text(shop, tmp_path):
    new = pd.DataFrame(
        {
            "day": "01/02/2025",
            "hour": [12, 3, 10],
            "temp": ["-1,5", "", "2"],
            MARKUP: ["@home", "till", "unseen"],
            "+id": ["007", "-x", "3"],
        }
    )
    new.to_csv(tmp_path / "new.csv", sep=";", index=False)
    command = ["predict", shop / "out", tmp_path / "new.csv", "--out", tmp_path / "out.csv"]
    subprocess.run([sys.executable, "-m", "forelearn", *command, "--probabilities"], check=True)
    written = pd.read_csv(tmp_path / "out.csv", dtype=str, keep_default_na=False)
    assert written["prediction"].tolist() == ["'" + FORMULA, "no", "'" + FORMULA]
    assert written["'+id"].tolist() == ["007", "'-x", "3"]
    assert written["temp"].tolist() == ["-1,5", "", "2"]
    X = new.drop(columns="+id").rename(columns={"day": "Day", "hour": "Hour"})
    here = forelearn.load(shop / "out").predict_proba(X.assign(temp=[-1.5, None, 2]))
    assert [float(cell) for cell in written["probability_no"]] == here[:, 1].tolist()


def test_predict_takes_a_model_saved_from_python(tmp_path, capsys):
    X = pd.DataFrame({"t": range(40), "code": pd.Categorical([7, 8] * 20)})
    model = forelearn.ProspectiveClassifier(embedding="none").fit(X, ["odd", "even"] * 20)
    forelearn.save(model, tmp_path / "model")
    (tmp_path / "new.csv").write_text("code,t\n8,50\n7,51\n")
    assert main(["predict", str(tmp_path / "model"), str(tmp_path / "new.csv")]) == 0
    assert capsys.readouterr().out.split() == ["code,t,prediction", "8,50,even", "7,51,odd"]


def test_predict_names_a_missing_column_and_never_replaces_its_input(shop, tmp_path, capsys):
    (tmp_path / "new.csv").write_text(f"Day,Hour,{MARKUP},tmp\n01/02/2025,1,till,1\n")
    command = ["predict", str(shop / "out"), str(tmp_path / "new.csv")]
    assert main(command) == 1
    assert "no column 'temp'. Did you mean 'tmp'?" in capsys.readouterr().err
    assert main([*command, "--out", command[-1]]) == 1
    assert "is the input" in capsys.readouterr().err


def test_a_failed_run_leaves_the_earlier_folder_whole(shop, tmp_path, monkeypatch, capsys):
    def full_disk(*args, **options):
        raise OSError("No space left on device")

    out = shutil.copytree(shop / "out", tmp_path / "out")
    before = {file.name: file.read_bytes() for file in out.iterdir()}
    (tmp_path / "short.csv").write_text("day,hour,busy\n2024-01-01,1,a\n2024-01-01,2,b\n")
    monkeypatch.setattr(outputs, "save", full_disk)
    assert assess(tmp_path / "short.csv", out) == 1
    assert "No space left" in capsys.readouterr().err
    assert {file.name: file.read_bytes() for file in out.iterdir()} == before


@pytest.mark.parametrize(
    ("out", "options", "message"),
    [
        ("shop.csv/out", [], "not a folder"),
        ("new", ["--horizon", "30"], "--horizon must be a length"),
        ("new", ["--label-delay", "soon"], "--label-delay must be"),
    ],
)
def test_bad_options_are_refused_before_any_work(shop, capsys, out, options, message):
    assert assess(shop / "shop.csv", shop / out, *options) == 1
    error = capsys.readouterr().err
    assert message in error and "Cutoff" not in error
    assert not (shop / out).exists()


BROWSER_FLAGS = """headless disable-gpu disable-quic no-first-run disable-background-networking
disable-component-update disable-sync allow-file-access-from-files dump-dom"""
PROBE = """<iframe src="report.html" onload="
  const page = this.contentDocument;
  document.body.textContent = JSON.stringify({
    title: page.title, text: page.body.innerText, scripts: page.scripts.length,
    widths: [...page.images].map(image => image.naturalWidth)})"></iframe>"""


@pytest.mark.skipif(
    not shutil.which("chromium") and os.environ.get("CI") != "true", reason="needs chromium"
)
def test_the_report_works_alone_in_a_browser(shop, tmp_path):
    shutil.copy(shop / "out/report.html", tmp_path)
    (tmp_path / "probe.html").write_text(PROBE)
    flags = [f"--{flag}" for flag in BROWSER_FLAGS.split()]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = ["chromium", *flags, f"--user-data-dir={tmp_path / 'profile'}"]
    dom = subprocess.check_output([*command, (tmp_path / "probe.html").as_uri()], timeout=120)
    page = json.loads(html.unescape(re.search("<body>(.*)</body>", dom.decode(), re.S)[1]))
    assert page["title"] == "shop.csv: forelearn assessment" and page["scripts"] == 0
    assert "Periodic: 24 h, 20 cycles seen" in page["text"] and MARKUP in page["text"]
    assert len(page["widths"]) == 3 and all(page["widths"])
