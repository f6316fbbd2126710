"""Bounds, holidays and convergence, as `assess` takes and reports them."""

import json

import holidays
import numpy as np
import pandas as pd
import pytest

from forelearn import load
from forelearn.assess import assess, update
from forelearn.cli import main
from forelearn.terms import Terms


@pytest.fixture
def stock(rng):
    y = rng.normal(np.linspace(100, 10, 80))
    return pd.DataFrame({"t": pd.date_range("2024-01-01", periods=80), "y": y})


def run(table, folder, *options):
    table.to_csv(folder / "past.csv", index=False)
    words = [folder / "past.csv", "--time", "t", "--target", "y", "--out", folder / "out"]
    return main(["assess", *map(str, words), "--quiet", *options])


def test_bounds_reach_the_saved_model_and_the_summary(stock, tmp_path):
    assert run(stock, tmp_path, "--bounds", "0", "none") == 0
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["table"]["bounds"] == [0, None] and summary["converged"]
    assert load(tmp_path / "out").forecast(200)["lower"].min() >= 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--bounds -5 500", "Column 'y', line 5: '777.0' is outside --bounds"),
        ("--bounds 9 1", "--bounds must be a low end and a higher one"),
        ("--bounds 0 none --threshold 50", "--bounds is for a number"),
        ("--bounds 0 none --model fourier", "--model fourier cannot keep to --bounds"),
        ("--holidays ES-Narnia", "no region 'Narnia'"),
    ],
)
def test_a_wrong_option_gets_one_message(options, message, stock, tmp_path, capsys):
    stock.loc[3, "y"] = 777
    assert run(stock, tmp_path, *options.split()) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


def test_bounds_make_a_few_whole_numbers_a_number_to_predict(stock):
    stars = stock[:12].assign(y=[1, 2, 3, 4] * 3)
    assert (
        assess(stars, time="t", target="y", bounds=(1, 5)).summary["table"]["task"] == "regression"
    )


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        (holidays.country_holidays("US"), "US"),
        ({"closed": {"2024-01-15", "2024-01-01"}}, {"closed": ["2024-01-01", "2024-01-15"]}),
    ],
    ids=["package", "events"],
)
def test_holidays_in_other_forms_are_reported_and_saved(given, shown, stock, tmp_path):
    assess(stock, time="t", target="y", holidays=given).save(tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["table"]["holidays"] == shown
    assert update(tmp_path, stock, refit=True).refit
    assert json.loads((tmp_path / "summary.json").read_text())["table"]["holidays"] == shown


def test_a_forecast_past_the_known_holidays_gets_one_line(stock, tmp_path, capsys):
    assert run(stock, tmp_path, "--holidays", "LK", "--model", "auto") == 0
    years = holidays.country_holidays("LK").end_year - 2022
    capsys.readouterr()
    assert main(["forecast", str(tmp_path / "out"), "--horizon", f"{years}y"]) == 0
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("Warning: The holidays of LK are known only up to")


def test_a_fit_that_did_not_converge_is_reported(stock, monkeypatch):
    fit = Terms.fit

    def stopped_early(self, past):
        model = fit(self, past)
        model.converged = False
        return model

    monkeypatch.setattr(Terms, "fit", stopped_early)
    result = assess(stock, time="t", target="y")
    assert result.summary["converged"] is False
    assert "did not converge" in str(result) and "did not converge" in result.report
